"""The scoring methods. Each is a transform of the cell, a weighted sum and a last step."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..expression.blocks import CellBlock
from . import transforms
from .sets import Totals
from .transforms import Transformed

if TYPE_CHECKING:
    from .scorer import Scorer

MethodName = Literal[
    "vision",
    "ulm",
    "aucell",
    "ucell",
    "none",
    "znorm_columns",
    "znorm_rows",
    "znorm_rows_then_columns",
    "rank_norm_columns",
]


@dataclass(frozen=True)
class Method:
    """A score is last(Σ_up w·x / divisor_up − Σ_down w·x / divisor_down), x being transformed."""

    name: MethodName
    #: What the numbers are, for the axes of figures.
    unit: str
    transform: Callable[[CellBlock, Scorer], Transformed]
    #: For each set one divisor, or one for its up and one for its down genes.
    divisor: Callable[[Totals, Scorer], NDArray[np.float64]]
    #: Changes an array of scores in place.
    last: Callable[[NDArray[np.float32], Scorer], object] | None = None
    #: Whether each gene is standardised over the cells before the transform.
    standardises_genes: bool = False
    #: Whether the sizes of the weights count, or only their signs.
    weighted: bool = True
    #: Whether the transform ranks each cell's genes.
    ranks: bool = False
    #: Whether swapping up and down only changes the sign of a score.
    symmetric: bool = True
    #: The default rank beyond which genes count for nothing, given the number of genes.
    max_rank: Callable[[int], int] | None = None
    #: The default share of the cells in which a member must be detected.
    min_detected: float = 0.001


def _unchanged(block: CellBlock, _: Scorer) -> Transformed:
    return transforms.unchanged(block)


def _standardised(block: CellBlock, scorer: Scorer) -> Transformed:
    return transforms.standardised(block, scorer.offset)


def _lowest_rank(block: CellBlock, scorer: Scorer) -> Transformed:
    n = scorer.n_genes
    return transforms.ranked(block, n, lambda above, tied: n - above - tied + 1)


def _root_of_squares(totals: Totals, _: Scorer) -> NDArray[np.float64]:
    return np.sqrt(totals.squares)


def _total_weight(totals: Totals, _: Scorer) -> NDArray[np.float64]:
    return totals.up + totals.down


def _ulm_divisor(totals: Totals, scorer: Scorer) -> NDArray[np.float64]:
    """Make the sum Pearson's r between expression and weights, which are 0 for other genes."""
    spread = totals.squares - (totals.up - totals.down) ** 2 / scorer.n_genes
    return np.sqrt((scorer.n_genes - 1) * np.maximum(spread, 0))


def _t_value(r: NDArray[np.float32], scorer: Scorer) -> None:
    r *= np.sqrt(np.float32(max(scorer.n_genes - 2, 0)) / np.maximum(1 - r * r, 1e-7))


def _area(n_top: Any, max_rank: int) -> NDArray[np.float64]:
    """Return Σ (`max_rank` − rank) over the first `n_top` ranks, as far as it is positive."""
    n = np.minimum(n_top, max_rank)
    return np.asarray(n * max_rank - n * (n + 1) / 2)


def _aucell_worth(block: CellBlock, scorer: Scorer) -> Transformed:
    """AUCell orders tied genes at random. This is the mean over all those orders."""
    top = scorer.max_rank

    def worth(above: NDArray[np.float64], tied: NDArray[np.float64]) -> NDArray[np.float64]:
        return (_area(above + tied, top) - _area(above, top)) / tied

    return transforms.ranked(block, scorer.n_genes, worth)


def _aucell_divisor(totals: Totals, scorer: Scorer) -> NDArray[np.float64]:
    return _area([totals.up, totals.down], scorer.max_rank)


def _ucell_worth(block: CellBlock, scorer: Scorer) -> Transformed:
    """UCell gives tied genes their mean rank, and undetected genes the last."""

    def worth(above: NDArray[np.float64], tied: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.maximum(scorer.max_rank - above - (tied + 1) / 2, 0)

    return transforms.ranked(block, scorer.n_genes, worth, zeros=False)


def _ucell_divisor(totals: Totals, scorer: Scorer) -> NDArray[np.float64]:
    """UCell counts the genes that the matrix lacks as undetected."""
    return _area(np.array([totals.up, totals.down]) + totals.missing.T, scorer.max_rank)


def _not_below_zero(scores: NDArray[np.float32], _: Scorer) -> None:
    np.maximum(scores, 0, out=scores)


def _top_twentieth(n_genes: int) -> int:
    return max(2, math.ceil(0.05 * n_genes))


def _ucell_max_rank(_: int) -> int:
    return 1500


_ALL = (
    Method("vision", "z-score", _standardised, _root_of_squares),
    Method("ulm", "ULM t-value", _standardised, _ulm_divisor, _t_value, min_detected=0),
    Method(
        "aucell",
        "AUCell score",
        _aucell_worth,
        _aucell_divisor,
        weighted=False,
        ranks=True,
        max_rank=_top_twentieth,
        min_detected=0,
    ),
    Method(
        "ucell",
        "UCell score",
        _ucell_worth,
        _ucell_divisor,
        _not_below_zero,
        weighted=False,
        ranks=True,
        symmetric=False,
        max_rank=_ucell_max_rank,
        min_detected=0,
    ),
    # R VISION's sig_norm_method. Its rows are genes, and its columns cells.
    Method("none", "log expression", _unchanged, _total_weight),
    Method("znorm_columns", "cell-wise z-score", _standardised, _total_weight),
    Method("znorm_rows", "gene-wise z-score", _unchanged, _total_weight, standardises_genes=True),
    Method(
        "znorm_rows_then_columns",
        "two-way z-score",
        _standardised,
        _total_weight,
        standardises_genes=True,
    ),
    Method("rank_norm_columns", "rank", _lowest_rank, _total_weight, ranks=True),
)
METHODS: dict[str, Method] = {method.name: method for method in _ALL}
