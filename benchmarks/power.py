"""Plant programs and decoys in any h5ad of counts, and count what each test finds.

    python benchmarks/power.py cells.h5ad --like c2.cgp.gmt --seeds 3
    python benchmarks/power.py cells.h5ad --like c2.cgp.gmt --studies decoys unrelated labels tail

X must hold counts. The map is --use-rep, or else the default latent space.

power      A program is 20 random genes, each detected in over 4% of the cells, whose counts are
           thinned by 2 or 4 outside the nearest 2, 5, 15 or 50% of the cells around a random cell.
           A decoy copies a set of --like with random genes that are detected about as often. The
           matched test bins by mean expression, so that matching is not its own. The known sets are
           --known, by default the eight lineage sets of the demo's library.
decoys     Random sets of other kinds: rare, abundant and signed genes, from 5 to 1,000 of them.
unrelated  --like on shuffled maps, and programs planted in cells that are drawn at random.
labels     Shuffled and random labels, in autocorr and in differential.
tail       The matched test's p-values against millions of random sets.
"""

import argparse
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import workload  # noqa: F401  (silences the log)
from scipy import sparse

import vision_sc as vs
from vision_sc._core.stats.bins import Bins
from vision_sc._core.stats.matched import Profiles

LINEAGES = (
    *("T_CELL", "B_CELL", "CYTOTOXICITY", "NK_CELL", "CLASSICAL_MONOCYTE"),
    *("NONCLASSICAL_MONOCYTE", "DENDRITIC_CELL", "MHC_CLASS_II"),
)
SIZES = 5, 10, 20, 50, 200, 1000


class Study:
    """Cells, and the makers of sets whose truth is known."""

    def __init__(self, args, seed):
        self.args, self.seed, self.rng = args, seed, np.random.default_rng(seed)
        self.adata = ad.read_h5ad(args.cells)
        self.adata.X = sparse.csr_matrix(self.adata.X, dtype=np.float32)
        self.adata.var_names_make_unique()
        self.genes = self.adata.var_names.to_numpy()
        vs.pp.neighbors(self.adata, use_rep=args.use_rep)
        self.space = self.adata.uns["vision_neighbors"]["params"]["use_rep"]
        demo = vs.datasets.immune_programs()
        self.known = args.known or {name: demo[name] for name in LINEAGES}

    def by_detection(self):
        """The genes that signatures may use, from the rarest."""
        counts = self.adata.X.getnnz(axis=0)
        usable = np.flatnonzero(counts >= 0.001 * self.adata.n_obs)
        return usable[np.argsort(counts[usable] + self.rng.random(len(usable)))]

    def plant(self, n, *, on_map=True):
        counts, points = self.adata.X.tocsc(), np.asarray(self.adata.obsm[self.space])
        taken = np.isin(self.genes, [g for one in self.known.values() for g in one.up + one.down])
        free = self.rng.permutation(
            np.flatnonzero((counts.getnnz(0) > 0.04 * len(points)) & ~taken)
        )
        programs = {}
        for i in range(min(n, len(free) // 20)):
            share, fold = (0.02, 0.05, 0.15, 0.5)[i % 4], (2, 4)[i // 4 % 2]
            distance = ((points - self.rng.choice(points)) ** 2).sum(axis=1)
            distance = distance if on_map else self.rng.permutation(distance)
            kept = np.where(distance <= np.quantile(distance, share), 1, 1 / fold)
            for gene in (members := free[20 * i : 20 * i + 20]):
                own = slice(*counts.indptr[gene : gene + 2])
                reads = counts.data[own].astype(int)
                counts.data[own] = self.rng.binomial(reads, kept[counts.indices[own]])
            programs[f"planted {i}"] = self.signature(members)
        counts.eliminate_zeros()
        self.adata.X = counts.tocsr()
        return programs

    def decoys(self, n):
        order = self.by_detection()
        places = pd.Index(self.genes[order]).str.upper()
        models = [
            np.flatnonzero(places.isin([gene.upper() for gene in one.up + one.down]))
            for one in self.args.like.values()
        ]
        models = [one for one in models if len(one) >= 5]
        decoys = {}
        while len(decoys) < n:
            model = models[self.rng.integers(len(models))]
            low, high = np.maximum(model - 60, 0), np.minimum(model + 60, len(order))
            if len(members := np.unique(order[self.rng.integers(low, high)])) >= 5:
                decoys[f"decoy {len(decoys)}"] = self.signature(members)
        return decoys

    def signature(self, up, down=()):
        return vs.io.Signature(tuple(self.genes[up]), tuple(self.genes[list(down)]))

    def tables(self, library):
        vs.tl.score(self.adata, library)
        for test in self.args.tests:
            vs.tl.autocorr(self.adata, obs=[], test=test, rng=self.seed)
            yield test, vs.get.autocorr(self.adata)


def rates(pvalues):
    return {f"p < {level}": (pvalues < level).mean() for level in (0.05, 0.001)}


def power(study):
    planted = study.plant(64)
    decoys = study.decoys(study.args.decoys)
    for test, table in study.tables(study.known | planted | decoys):
        hit = table["hit"]
        yield {
            "test": test,
            "known found": hit.reindex(study.known, fill_value=False).mean(),
            "planted found": hit.reindex(planted, fill_value=False).mean(),
            "decoys among hits": hit.reindex(decoys).sum() / max(hit.sum(), 1),
        } | {f"decoys at {k}": v for k, v in rates(table["pval"].reindex(decoys)).items()}


def decoys(study):
    order, library = study.by_detection(), {}
    for size in (size for size in SIZES if size < len(order)):
        ends = max(len(order) // 20, 2 * size)
        pools = {"any": order, "rare": order[:ends], "abundant": order[-ends:]}
        for kind, pool in (pools | {"signed": pools["abundant"]}).items():
            for i in range(study.args.decoys // 6):
                members = study.rng.choice(pool, size, replace=False)
                halves = np.split(members, [size // 2 if kind == "signed" else size])
                library[f"{kind}, {size:4} genes|{i}"] = study.signature(*halves)
    for test, table in study.tables(library):
        for kind, own in table["pval"].groupby(lambda name: name.split("|")[0]):
            yield {"test": test, "decoys": kind} | rates(own)


def unrelated(study):
    points = np.asarray(study.adata.obsm[study.space])
    planted = study.plant(64, on_map=False)
    for test, table in study.tables(planted):
        yield {"test": test, "case": "programs unrelated to the map", "any hit": table["hit"].any()}
    study.adata.obsm[study.space] = study.rng.permutation(points)
    for test, table in study.tables(study.args.like):
        yield {"test": test, "case": "shuffled map", "any hit": table["hit"].any()}


def labels(study):
    adata, rng = study.adata, study.rng
    groupby = max(adata.obs.select_dtypes("category"), key=lambda name: adata.obs[name].nunique())
    makers = {
        "shuffled": lambda n: rng.permutation(adata.obs[groupby]),
        "two, one rare": lambda n: rng.random(n) < 0.02,
        "clonotypes": lambda n: np.where(rng.random(n) < 0.4, rng.zipf(1.4, n) % 500, None),
    }
    columns = {
        f"{kind}|{i}": pd.Categorical(make(adata.n_obs))
        for kind, make in makers.items()
        for i in range(200)
    }
    adata.obs = pd.concat([adata.obs, pd.DataFrame(columns, adata.obs_names)], axis=1)
    for test in study.args.tests:
        vs.tl.autocorr(adata, obs=columns, test=test)
        vs.tl.differential(adata, groupby, obs=columns, test=test)
        found = {
            "autocorr": vs.get.autocorr(adata, "obs")["pval"],
            "differential": vs.get.differential(adata, groupby, "obs").set_index("name")["pval"],
        }
        for tool, pvalues in found.items():
            for kind, own in pvalues.dropna().groupby(lambda name: name.split("|")[0]):
                yield {"test": test, "tool": tool, "labels": kind} | rates(own)


def tail(study, n_draws=3_000_000):
    vs.tl.score(study.adata, study.known)
    vs.tl.autocorr(study.adata, obs=[])
    (record,) = study.adata.uns["vision"]["autocorr_signatures"].values()
    bins = Bins(record["profile_genes"], record["bin_bounds"], record["n_genes"])
    profiles = Profiles(bins, record["profiles"].astype(np.float32))
    for size in 5, 12, 20, 40:
        genes = study.rng.choice(bins.genes[-3000:], size, replace=False)
        members = bins.members(
            sparse.csr_matrix((np.ones(size), genes, [0, size]), (1, bins.n_genes))
        )
        drawn = [profiles.pairs(sets)[0] for sets in bins.draw(members, n_draws, study.rng)]
        drawn = np.sort(np.concatenate(drawn))
        for level in 1e-2, 1e-3, 1e-4, 1e-5:
            found = profiles.tail(members, drawn[[-round(level * n_draws)]], study.seed)[0]
            off = max(found / level, level / found)
            yield {"true p": f"{level:.0e}", "factor off": off, "within 2": off < 2}


STUDIES = {study.__name__: study for study in (power, decoys, unrelated, labels, tail)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cells", type=Path)
    parser.add_argument("--like", type=vs.io.read_signatures, required=True, help="a library")
    parser.add_argument("--known", type=vs.io.read_signatures, help="sets that must be found")
    parser.add_argument("--use-rep")
    parser.add_argument("--decoys", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tests", nargs="+", default=["matched", "paper"])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=["power"])
    warnings.simplefilter("ignore", vs.VisionWarning)
    args = parser.parse_args()
    for name in args.studies:
        rows = pd.DataFrame(
            row for seed in range(args.seeds) for row in STUDIES[name](Study(args, seed))
        )
        grouped = rows.groupby([c for c in rows if isinstance(rows[c].iloc[0], str)])
        print(f"\n{name}: the mean, least and most over {args.seeds} seeds")
        print(grouped.agg(["mean", "min", "max"]).astype(float).round(4).to_string(), flush=True)
