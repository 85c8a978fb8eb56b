"""The type of one gene signature."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from .._utils._errors import InputError, some
from .._utils._settings import logger

#: A gene's name, or its column in a matrix.
Gene = TypeVar("Gene", str, int)


@dataclass(frozen=True, slots=True)
class Signature:
    """The genes that go up and down with one biological state.

    Examples
    --------
    >>> import vision_sc as vs
    >>> effector = vs.io.Signature(up=("GZMB", "PRF1"), down=("CCR7",), weights=(2, 1, 0.5))
    >>> effector.coefficients()
    {'GZMB': 2.0, 'PRF1': 1.0, 'CCR7': -0.5}
    """

    #: Genes with a positive coefficient.
    up: tuple[str, ...]
    #: Genes with a negative coefficient.
    down: tuple[str, ...] = ()
    #: Free text, such as the second field of a GMT line.
    description: str = ""
    #: The name of the file that the signature came from, without its folder.
    source: str = ""
    #: The size of the coefficient of each gene of ``up + down``. It is empty if all are 1.
    weights: tuple[float, ...] = ()
    #: A GMT's second field where it may be a gene, with the coefficient that it would have.
    #: Only the genes of the data can tell, so scoring decides.
    doubtful: tuple[tuple[str, float], ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        for half in ("up", "down"):
            genes = getattr(self, half)
            if isinstance(genes, str):
                raise InputError(f"{half}={genes!r} is one string. Give a list of genes.")
            object.__setattr__(self, half, tuple(genes))
        weights, n_genes = tuple(map(float, self.weights)), len(self.up) + len(self.down)
        if len(weights) not in (0, n_genes) or not all(0 < w < math.inf for w in weights):
            raise InputError(
                f"`weights` holds {some(weights)}. Give a positive number for each of the "
                f"{n_genes} genes of `up` and then `down`, which give the signs."
            )
        object.__setattr__(self, "weights", weights if set(weights) != {1.0} else ())

    def coefficients(self) -> dict[str, float]:
        """Return each gene's weight with its sign."""
        signs = [1.0] * len(self.up) + [-1.0] * len(self.down)
        sizes = self.weights or [1.0] * len(signs)
        return {g: s * w for g, s, w in zip(self.up + self.down, signs, sizes, strict=True)}


def merge_members(members: Iterable[tuple[Gene, float]]) -> tuple[dict[Gene, float], list[Gene]]:
    """Return each gene once with its largest weight, and apart from them those listed both ways."""
    found: dict[Gene, float] = {}
    both: dict[Gene, None] = {}
    for gene, value in members:
        if value and (old := found.setdefault(gene, value)) != value:
            found[gene] = max(old, value, key=abs)
            if old * value < 0:
                both[gene] = None
    for gene in both:
        del found[gene]
    return found, list(both)


def from_coefficients(
    coefficients: Mapping[str, float],
    description: str = "",
    source: str = "",
    doubtful: Iterable[tuple[str, float]] = (),
) -> Signature:
    """Make a signature of signed weights. A gene with the weight 0 is left out."""
    if set(coefficients.values()) == {1}:
        return Signature(tuple(coefficients), (), description, source, (), tuple(doubtful))
    up = tuple(gene for gene, value in coefficients.items() if value > 0)
    down = tuple(gene for gene, value in coefficients.items() if value < 0)
    weights = tuple(abs(coefficients[gene]) for gene in up + down)
    return Signature(up, down, description, source, weights, tuple(doubtful))


def settle_doubtful(
    library: Mapping[str, Signature], are_genes: Callable[[list[str]], Iterable[object]]
) -> dict[str, Signature]:
    """Make members of the second fields of a GMT file that was written without descriptions.

    `are_genes` tells for each name whether the data have that gene. A file is judged as a whole:
    its second fields are genes if they are found at least half as often as the fields after them.
    """
    files = defaultdict(list)
    for name, signature in library.items():
        if signature.doubtful:
            files[signature.source].append(name)

    def share(genes: list[str]) -> float:
        return sum(map(bool, are_genes(genes))) / len(genes) if genes else 0.0

    settled = dict(library)
    for source, names in files.items():
        fields = [gene for name in names for gene, _ in library[name].doubtful]
        found = share(fields)
        if found and 2 * found >= share([gene for name in names for gene in library[name].up[:5]]):
            logger.info(f"{source!r} has no descriptions: {some(fields, 3)} are read as genes.")
            for name in names:
                members = dict(library[name].doubtful) | library[name].coefficients()
                settled[name] = from_coefficients(members, source=source)
    return settled
