"""Check and normalise the arguments that many functions share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from ._errors import InputError, not_found


def seed(rng: int | np.random.Generator | None) -> int:
    """Return a whole number that stands for `rng` and can be stored."""
    if isinstance(rng, int | np.integer):
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**31))


def listed(names: str | Iterable[object] | None) -> list[str]:
    """Return one name, several or none as a list of text, with each name once."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def count(value: object, argument: str, least: int = 1, most: float = math.inf) -> int:
    """Return a whole number that the user gave, checked."""
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{argument}={value!r} must be a whole number {allowed}.")
    return int(value)


def choice(value: object, what: str, options: Any) -> None:
    """Refuse a value that the `Literal` type `options` does not allow."""
    if value not in get_args(options):
        raise not_found(what, value, get_args(options))


def anndata(value: object) -> None:
    """Refuse a first argument that is no AnnData."""
    if not hasattr(value, "obsm"):
        raise InputError(f"The first argument must be an AnnData, not a {type(value).__name__}.")
