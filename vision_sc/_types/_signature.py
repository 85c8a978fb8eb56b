"""The type of one gene signature."""

from __future__ import annotations

from dataclasses import dataclass

from .._utils._errors import InputError


@dataclass(frozen=True, slots=True)
class Signature:
    """The genes that go up and down with one biological state.

    Examples
    --------
    >>> import vision_sc as vs
    >>> vs.io.Signature(up=("GZMB", "PRF1"), down=("CCR7",)).down
    ('CCR7',)
    """

    #: Genes with coefficient +1.
    up: tuple[str, ...]
    #: Genes with coefficient −1.
    down: tuple[str, ...] = ()
    #: Free text, such as the second field of a GMT line.
    description: str = ""
    #: The name of the file that the signature came from, without its folder.
    source: str = ""

    def __post_init__(self) -> None:
        for half in ("up", "down"):
            genes = getattr(self, half)
            if isinstance(genes, str):
                raise InputError(f"{half}={genes!r} is one string. Give a list of genes.")
            object.__setattr__(self, half, tuple(genes))
