"""Turn users' names into labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

import matplotlib as mpl
import numpy as np
import pandas as pd

_COLLECTIONS = {"HALLMARK", "REACTOME", "KEGG", "BIOCARTA", "WP", "PID", "GOBP", "GOCC", "GOMF"}
_TINY = 1e-99


def plain(text: object) -> str:
    """Return `text` so that matplotlib prints it as it is, and not as a formula."""
    return str(text).replace("$", r"\$") if mpl.rcParams["text.parse_math"] else str(text)


def shorten(names: Iterable[object], width: int = 72) -> list[str]:
    """Return labels of about `width` characters at most, which differ wherever the names do.

    A collection prefix that all share, such as ``HALLMARK_``, goes first, and then the middle.
    Pass the labels through :func:`plain` to draw them.
    """
    full = [str(name) for name in names]
    prefixes = {name.partition("_")[0] if "_" in name[:-1] else "" for name in full}
    if len(prefixes) == 1 and prefixes <= _COLLECTIONS:
        full = [name.partition("_")[2] for name in full]
    labels = {name: _cut(name, width) for name in full}
    for label, count in Counter(labels.values()).items():
        if count > 1:
            twins = [name for name in labels if labels[name] == label]
            labels |= dict(zip(twins, _tell_apart(twins, width), strict=True))
    uses = Counter(labels.values())
    return [labels[name] if uses[labels[name]] == 1 else name for name in full]


def _cut(name: str, width: int) -> str:
    tail = width // 2
    return name if len(name) <= width else f"{name[: width - tail - 1]}…{name[-tail:]}"


def _tell_apart(names: list[str], width: int) -> list[str]:
    """Keep the stretch in which names with the same start and end differ."""
    start = max(_n_shared(names) - 6, 0)
    end = max(_n_shared([name[::-1] for name in names]) - 6, 0)
    head = min(start, width // 4)
    lead = names[0][:head] + "…" * (start > head)
    return [lead + _cut(n[start : len(n) - end], width - head) + "…" * (end > 0) for n in names]


def _n_shared(names: list[str]) -> int:
    """Count the characters that all names start with."""
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def wrap(name: object, width: int = 30) -> str:
    """Return a title or axis label, ready to draw, broken after underscores and spaces."""
    lines = [""]
    for word in re.findall(rf"[^_ ]{{1,{width}}}[_ ]?|[_ ]", _cut(str(name), 5 * width)):
        if lines[-1] and len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return plain("\n".join(line.rstrip() for line in lines))


def unit(values: pd.Series) -> str:
    """Return the unit of what :func:`vision_sc.get.values` found. An obs column has none."""
    return str(values.attrs["unit"])


def axis_label(values: pd.Series) -> str:
    """Return the name and unit of what :func:`vision_sc.get.values` found, ready to draw."""
    return wrap(f"{values.name} ({unit(values)})" if unit(values) else values.name)


def probability(name: str, value: float) -> str:
    """Return, for example, ``FDR = 0.003``."""
    if np.isnan(value):
        return "not tested"
    return f"{name} {'' if value < _TINY else '= '}{small_number(value)}"


def small_number(value: float) -> str:
    """Return a p-value or an FDR in a few characters."""
    if np.isnan(value):
        return "n/a"
    if value < _TINY:
        return f"< {_TINY:g}"
    return f"{value:.0e}".replace("e-0", "e-") if value < 1e-3 else f"{value:.2g}"
