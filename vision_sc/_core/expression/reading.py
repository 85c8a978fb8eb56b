"""Check and log-normalise stored values, block by block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import sources
from .blocks import CellBlock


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

    def read(self, cells: slice) -> CellBlock:
        with self.explaining():
            return self.steps(sources.read(self.source, cells), cells)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Raise the error for the user in place of a :class:`BadValueError`."""
        try:
            yield
        except BadValueError as error:
            raise self.explain(*error.args) from None
