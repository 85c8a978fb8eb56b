"""The package's own errors and warnings, and the wording they share."""

from __future__ import annotations

import difflib
import inspect
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path


class VisionError(Exception):
    """Base class of every error that vision_sc raises on purpose."""


class InputError(VisionError, ValueError):
    """An argument, a file or the AnnData cannot be used as given."""


class MissingFileError(InputError, FileNotFoundError):
    """A path does not exist."""


class NotFoundError(InputError, KeyError):
    """A name or a result is not there."""

    __str__ = Exception.__str__  # KeyError would put the whole message in quotes


class StaleError(InputError):
    """A stored result no longer describes the AnnData that holds it."""


class TooLargeError(InputError, MemoryError):
    """The input is past a stated limit, or the job does not fit in memory."""


class VisionWarning(UserWarning):
    """The result is valid, but may not be what was meant."""


def warn(message: str) -> None:
    """Issue a :class:`VisionWarning` at the caller's line."""
    package = str(Path(__file__).parents[1])
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, VisionWarning, stacklevel=level)


def some(names: Iterable[object], n: int = 5) -> str:
    """Quote the first `n` names for a message."""
    first = [repr(str(name)[:80]) for name in islice(names, n + 1)]
    return ", ".join(first[:n]) + (", ..." if len(first) > n else "") or "none"


def not_found(what: str, name: object, known: Iterable[object]) -> NotFoundError:
    """Return the error for a mistyped name, with the nearest of the `known` ones."""
    folded = {str(other).casefold(): str(other) for other in known}
    wanted = str(name).casefold()
    near = [other for other in folded if wanted in other][:3]
    near += difflib.get_close_matches(wanted, list(folded), n=3)
    if near:
        hint = f"Did you mean {some(dict.fromkeys(folded[other] for other in near), 6)}?"
    else:
        hint = f"Available: {some(folded.values(), 10)}."
    return NotFoundError(f"There is no {what} {str(name)!r}. {hint}")
