"""Time the trajectory and tree graphs against `vs.pp.neighbors` on as many cells.

    python benchmarks/graphs.py [--cells 200000]

Each time runs from the tables or the Newick text to the stored graph.
"""

import argparse
from collections import deque
from functools import partial

import numpy as np
import pandas as pd
import workload
from anndata import AnnData

import vision_sc as vs


def milestone_tables(names, rng, *, in_region):
    """50 milestones, with a quarter of the cells on one of them, or in one divergence region."""
    n, target = len(names), np.arange(1, 50)
    edges = pd.DataFrame({"from": (target - 1) // 2, "to": target, "length": rng.uniform(1, 2, 49)})
    rows = edges.loc[rng.integers(49, size=n), ["from", "to"]].reset_index(drop=True)
    rows = rows.assign(cell_id=names, percentage=rng.random(n))
    crowd = rows.index[: n // 4]
    rows.loc[crowd, ["from", "to", "percentage"]] = 0, 1, 0
    if not in_region:
        return {"milestone_network": edges, "progressions": rows}
    shares = rng.dirichlet(np.ones(3), len(crowd))
    rows.loc[crowd, "percentage"] = shares[:, 0]
    rows = pd.concat([rows, rows.loc[crowd].assign(to=2, percentage=shares[:, 1])])
    region = pd.DataFrame({"divergence_id": "r", "milestone_id": [0, 1, 2], "is_start": [1, 0, 0]})
    return {"milestone_network": edges, "progressions": rows, "divergence_regions": region}


def newick(names, rng, *, shape):
    if shape == "star":
        return f"({','.join(names)});"
    if shape == "caterpillar":
        return "(" * (len(names) - 1) + names[0] + "".join(f",{name})" for name in names[1:]) + ";"
    if shape == "balanced":
        queue = deque(names)
        while len(queue) > 1:
            queue.append(f"({queue.popleft()},{queue.popleft()})")
        return queue[0] + ";"
    clades = list(names)

    def take():
        i = rng.integers(len(clades))
        clades[i], clades[-1] = clades[-1], clades[i]
        return f"{clades.pop()}:{rng.exponential():.6f}"

    while len(clades) > 1:
        clades.append(f"({take()},{take()})")
    return clades[0] + ";"


CASES = {
    "trajectory": (vs.pp.trajectory, partial(milestone_tables, in_region=False)),
    "trajectory with a region": (vs.pp.trajectory, partial(milestone_tables, in_region=True)),
    **{
        f"{shape} tree": (vs.pp.tree, partial(newick, shape=shape))
        for shape in ("balanced", "random", "caterpillar", "star")
    },
}


def measure(n_cells):
    """Return the seconds of each case, the latent space's first."""
    rng = np.random.default_rng(0)
    cells = vs.datasets.simulate(n_cells, n_genes=500, n_signatures=10)[0]

    def seconds(function, *arguments, **options):
        adata = AnnData(obs=cells.obs[[]], obsm={"X_pca": cells.obsm["X_pca"]})
        return workload.seconds(function, adata, *arguments, **options)

    times = {"vs.pp.neighbors": seconds(vs.pp.neighbors, use_rep="X_pca")}
    for name, (function, make) in CASES.items():
        times[name] = seconds(function, make(rng.permutation(cells.obs_names).tolist(), rng))
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=200_000)
    n_cells = parser.parse_args().cells
    measure(1000)  # compiles the kernels
    times = measure(n_cells)
    print(f"| {n_cells:,} cells | Seconds | Ratio |\n|---|---|---|")
    for name, value in times.items():
        print(f"| {name} | {value:.1f} | {value / times['vs.pp.neighbors']:.2f} |")
