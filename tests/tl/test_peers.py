"""ULM, AUCell and UCell against the packages that people take them from."""

import warnings

import numpy as np
import oracle
import pandas as pd
import pytest

import vision_sc as vs

pytestmark = pytest.mark.filterwarnings("ignore:::decoupler")  # its own use of pandas


def peer(name):
    with warnings.catch_warnings(action="ignore"):
        return pytest.importorskip(name)


def network_of(signatures):
    rows = [
        (name, *pair) for name, one in signatures.items() for pair in one.coefficients().items()
    ]
    return pd.DataFrame(rows, columns=["source", "target", "weight"])


def assert_same(adata, theirs):
    ours = vs.get.scores(adata)
    assert ours.shape[1] >= 10
    assert (ours.max() - ours.min() > 0.01).mean() > 0.5
    np.testing.assert_allclose(ours, theirs[ours.columns], rtol=0, atol=1e-3)


@pytest.fixture(params=["simulated", "lupus"])
def case(request):
    """Log-normalised cells and signed sets. The real ones have weights and absent genes."""
    if request.param == "simulated":
        adata, signatures = request.getfixturevalue("cells"), request.getfixturevalue("library")
    else:
        adata, shared = request.getfixturevalue("kang"), request.getfixturevalue("shared")
        signatures = vs.io.read_signatures(shared / "data/signatures/progeny_human.csv")
    adata = adata[:150].copy()
    adata.X = oracle.log_normalise(adata.X).astype(np.float32)
    return adata, signatures


def test_ulm_is_decouplers(case):
    adata, signatures = case
    vs.tl.score(adata, signatures, method="ulm")
    peer("decoupler").mt.ulm(adata, network_of(signatures), empty=False)
    assert_same(adata, adata.obsm["score_ulm"])


def test_aucell_is_decouplers_where_nothing_ties(case):
    adata, signatures = case
    signatures = {name: vs.io.Signature(one.up + one.down) for name, one in signatures.items()}
    order = adata.X + 1e-3 * np.random.default_rng(0).random(adata.shape)
    adata.X = (order.argsort().argsort() / adata.n_vars).astype(np.float32)
    vs.tl.score(adata, signatures, method="aucell", transform="none")
    peer("decoupler").mt.aucell(adata, network_of(signatures), empty=False)
    assert_same(adata, adata.obsm["score_aucell"])


@pytest.mark.parametrize("max_rank", [None, 300])
def test_ucell_is_pyucells(case, max_rank):
    adata, signatures = case
    vs.tl.score(adata, signatures, method="ucell", max_rank=max_rank)
    marked = {name: [*one.up, *(f"{g}-" for g in one.down)] for name, one in signatures.items()}
    peer("pyucell").compute_ucell_scores(
        adata, marked, max_rank=max_rank or 1500, suffix="", n_jobs=1
    )
    assert_same(adata, adata.obs)
