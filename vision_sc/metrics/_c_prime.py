"""C′ of values that are in no AnnData."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.graph.cell_graph import CellGraph
from .._core.graph.weights import linked, row_normalised
from .._core.stats.ranks import as_rankable
from .._core.stats.scan import by_cells, rows_of, scan
from .._utils._errors import InputError


def c_prime(graph: Any, values: Any) -> float | NDArray[np.float64]:
    """Return 1 − Geary's C of the values' ranks, as :func:`vision_sc.tl.autocorr` computes it.

    Parameters
    ----------
    graph
        Cells × cells weights. The diagonal is dropped, and each row is scaled to sum to 1.
    values
        A number for each cell, or variables × cells as :func:`scanpy.metrics.gearys_c` takes them.
        Cells with no edge or no finite value are excluded. A constant variable gets NaN.

    Examples
    --------
    >>> import numpy as np
    >>> round(vs.metrics.c_prime(np.eye(50, k=1) + np.eye(50, k=-1), np.arange(50)), 3)
    0.998
    """
    weights = sparse.csr_matrix(graph)
    given = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
    if given.ndim not in (1, 2) or weights.shape != given.shape[-1:] * 2:
        raise InputError(
            f"graph has the shape {weights.shape} and values {given.shape}. Give cells × cells "
            "weights, and one value per cell or variables × cells."
        )
    weights, rows = row_normalised(weights, "graph"), np.atleast_2d(given)
    edges, out = CellGraph.of(weights), np.full(len(rows), np.nan)
    for cells, places in by_cells(linked(weights) & np.isfinite(rows)):
        if cells.sum() > 1:
            source = rows_of(np.array([as_rankable(np.nan_to_num(rows[p])) for p in places]))
            out[places] = scan(
                source, len(places), cells=cells, graphs=[edges.among(cells)]
            ).c_prime[0]
    return float(out[0]) if given.ndim == 1 else out
