"""Check and log-normalise stored values, block by block, here or where a dask chunk lies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from . import sources
from .blocks import Blocks, CellBlock

T = TypeVar("T")


class BadValueError(Exception):
    """Its arguments are the broken rule, and the value with its cell and gene."""


class Steps(NamedTuple):
    """What is asked of the stored values, and what is done to them."""

    negative: bool = True
    largest: float = np.inf
    whole: bool = False
    log: bool = False
    #: The depth that cells are scaled to before the logarithm, or 0.
    depth: float = 0.0

    def __call__(self, block: CellBlock, cells: slice) -> CellBlock:
        values = block.values

        def refuse(rule: str, bad: NDArray[np.bool_]) -> BadValueError:
            at = int(bad.argmax())
            cell = cells.start + int(np.searchsorted(block.indptr, at, "right")) - 1
            return BadValueError(rule, float(values[at]), cell, int(block.genes[at]))

        low, high = values.min(initial=0), values.max(initial=0)
        if not np.isfinite([low, high]).all():
            raise refuse("finite", ~np.isfinite(values))
        if low < 0 and not self.negative:
            raise refuse("negative", values < 0)
        if high > self.largest:
            raise refuse("alike", values > self.largest)
        if self.whole and (values[::101] % 1).any():
            raise refuse("alike", values % 1 > 0)
        if self.depth:
            scale = self.depth / np.maximum(block.totals(), 1e-30)
            values = values * np.repeat(scale.astype(np.float32), np.diff(block.indptr))
        return block._replace(values=np.log1p(values)) if self.log else block


@dataclass(frozen=True)
class Reader:
    """A matrix as :func:`.sources.readable` gives it, and the steps for each block."""

    source: Any
    steps: Steps
    #: Turns a :class:`BadValueError`'s arguments into the error for the user, where the names are.
    explain: Callable[[str, float, int, int], Exception]

    def blocks(self, spans: list[slice], n_genes: int) -> Blocks:
        blocks = Blocks(self.read, spans, n_genes)
        if hasattr(self.source, "dask") and _parallel.dask_client() is not None:
            return replace(blocks, elsewhere=partial(self._on_workers, spans))
        return blocks

    def read(self, cells: slice) -> CellBlock:
        try:
            return self.steps(sources.read(self.source, cells), cells)
        except BadValueError as error:
            raise self.explain(*error.args) from None

    def _on_workers(
        self, spans: list[slice], function: Callable[[slice, CellBlock], T], label: str
    ) -> Iterator[T]:
        """Send `function` to the chunks. Only what it returns comes back."""
        items = [(span, self.source[span].to_delayed().tolist()) for span in spans]
        try:
            yield from _parallel.on_cluster(partial(_apply, function, self.steps), items, label)
        except BadValueError as error:
            raise self.explain(*error.args) from None


def _apply(function: Callable[[slice, CellBlock], T], steps: Steps, item: Any) -> T:
    cells, chunks = item
    joined = sources.joined(chunks)
    return function(cells, steps(sources.read(joined, slice(0, joined.shape[0])), cells))
