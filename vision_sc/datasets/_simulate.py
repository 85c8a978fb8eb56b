"""Simulated cells with planted programs."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._types._signature import Signature
from .._utils import _arguments, _parallel

_TYPES, _PROGRAMS, _DONORS = 6, 6, 8


def simulate(
    n_cells: int = 2000,
    *,
    n_genes: int = 2000,
    n_signatures: int = 40,
    n_proteins: int = 0,
    rng: int | np.random.Generator | None = 0,
) -> tuple[AnnData, dict[str, Signature]]:
    """Simulate droplet-like counts, and signatures of which every fifth follows a planted program.

    Cells belong to six types, and vary along six programs. ``PROGRAM_i`` follows program
    ``i % 6``: program 0 is raised by the condition, and program 1 rises with pseudotime. The
    ``RANDOM_i`` signatures are random genes. Every third signature is signed.

    Returns
    -------
    An AnnData and the signatures. X holds counts. obs has ``cell_type``, ``donor``, ``condition``,
    ``n_counts`` and ``pseudotime``. obsm has ``X_pca``, the true factors in 30 noisy dimensions;
    ``X_umap``, a simple 2-D map that stands in for a UMAP; and ``protein``, if any are asked for.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400, n_signatures=10)
    >>> adata.shape, list(signatures)[:2]
    ((400, 2000), ['PROGRAM_0', 'RANDOM_0'])
    """
    _arguments.count(n_cells, "n_cells")
    _arguments.count(n_genes, "n_genes", least=100)
    random = np.random.default_rng(rng)
    genes = np.array([f"G{i}" for i in range(n_genes)], dtype=object)
    abundance = random.normal(0, 1.7, n_genes)
    loadings = _loadings(abundance, random)

    kind = random.choice(_TYPES, n_cells, p=random.dirichlet(np.full(_TYPES, 8.0)))
    stimulated, time = random.random(n_cells) < 0.5, random.random(n_cells)
    programs = random.normal(0, 0.45, (n_cells, _PROGRAMS))
    programs[:, 0] = programs[:, 0] / 2 + stimulated - 0.5
    programs[:, 1] = 2 * time - 1
    factors = np.hstack([programs, np.eye(_TYPES)[kind]]).astype(np.float32)
    depth = random.lognormal(np.log(min(2800, 1.5 * n_genes)), 0.35, n_cells).astype(np.int64) + 1

    obs = {
        "cell_type": _labels(kind, [f"type{i}" for i in range(_TYPES)]),
        "donor": _labels(random.integers(_DONORS, size=n_cells), [f"D{i}" for i in range(_DONORS)]),
        "condition": _labels(stimulated.astype(int), ["ctrl", "stim"]),
        "n_counts": depth.astype(np.float64),
        "pseudotime": time,
    }
    adata = AnnData(
        _counts(abundance.astype(np.float32), loadings, factors, depth, random),
        obs=pd.DataFrame(obs, index=[f"cell{i}" for i in range(n_cells)]),
        var=pd.DataFrame(index=genes),
    )
    latent = random.normal(0, 0.5, (n_cells, 30))
    latent[:, : _TYPES + _PROGRAMS] += np.hstack([8 * factors[:, _PROGRAMS:], 5 * programs])
    adata.obsm["X_pca"] = (latent - latent.mean(axis=0)).astype(np.float32)
    angle = 2 * np.pi * kind / _TYPES
    ring = 5 * np.column_stack([np.cos(angle), np.sin(angle)]) + 1.3 * programs[:, :2]
    adata.obsm["X_umap"] = (ring + random.normal(0, 0.15, ring.shape)).astype(np.float32)
    if n_proteins:
        rate = np.where(kind[:, None] == np.arange(n_proteins) % _TYPES, 60, 8)
        names = [f"protein{i}" for i in range(n_proteins)]
        counts = random.poisson(rate * random.lognormal(0, 0.4, rate.shape)).astype(np.float32)
        adata.obsm["protein"] = pd.DataFrame(counts, adata.obs_names, names)
    return adata, _signatures(genes, loadings, n_signatures, random)


def _labels(codes: NDArray[np.integer], names: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, names).remove_unused_categories()


def _loadings(abundance: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float32]:
    """Give each factor genes of its own, among those that are expressed well."""
    n_each = min(200, len(abundance) // 25)
    chance = np.exp(abundance / 2)
    shape = _PROGRAMS + _TYPES, n_each
    members = random.choice(len(abundance), shape, replace=False, p=chance / chance.sum())
    loadings = np.zeros((shape[0], len(abundance)), np.float32)
    effects = random.uniform(0.6, 1.6, shape) * random.choice([1, 1, -1], shape)
    np.put_along_axis(loadings, members, effects, axis=1)
    return loadings


def _counts(
    abundance: NDArray[np.float32],
    loadings: NDArray[np.float32],
    factors: NDArray[np.float32],
    depth: NDArray[np.int64],
    random: np.random.Generator,
) -> sparse.csr_matrix:
    def draw(task: tuple[slice, np.random.Generator]) -> sparse.csr_matrix:
        cells, stream = task
        cumulative = np.exp(abundance + factors[cells] @ loadings).cumsum(axis=1, dtype=np.float64)
        reads = [
            np.searchsorted(row, np.sort(stream.random(n)) * row[-1]).astype(np.int32)
            for row, n in zip(cumulative, depth[cells], strict=True)
        ]
        indptr = np.cumsum([0, *depth[cells]])
        ones = np.ones(indptr[-1], np.float32)
        block = sparse.csr_matrix((ones, np.concatenate(reads), indptr), cumulative.shape)
        block.sum_duplicates()
        return block.copy()  # frees the room that the repeated reads took

    spans = _parallel.spans(len(depth), 500)
    tasks = list(zip(spans, random.spawn(len(spans)), strict=True))
    return sparse.vstack(list(_parallel.run(draw, tasks, "Simulating")), format="csr")


def _signatures(
    genes: NDArray[np.object_], loadings: NDArray[np.float32], n: int, random: np.random.Generator
) -> dict[str, Signature]:
    signatures = {}
    for i in range(n):
        size = int(np.clip(random.lognormal(np.log(70), 0.9), 10, min(500, len(genes) // 10)))
        members, signed = random.choice(len(genes), size, replace=False), i % 3 == 2
        signs = np.where(signed & (random.random(size) < 0.5), -1, 1)
        name, description = f"RANDOM_{i - i // 5 - 1}", "Random genes"
        if i % 5 == 0:
            program = loadings[i // 5 % _PROGRAMS]
            planted = random.permutation(np.flatnonzero(program if signed else program > 0))
            planted = planted[: size * 2 // 3]
            others = ~np.isin(members, planted)
            members = np.concatenate([planted, members[others]])[:size]
            signs = np.concatenate([np.sign(program[planted]), signs[others]])[:size]
            name, description = f"PROGRAM_{i // 5}", f"Follows program {i // 5 % _PROGRAMS}"
        up, down = tuple(genes[members[signs > 0]]), tuple(genes[members[signs < 0]])
        signatures[name] = Signature(up, down, description, "simulated")
    return signatures
