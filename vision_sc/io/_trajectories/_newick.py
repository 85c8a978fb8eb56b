"""Read a Newick tree into arrays."""

from __future__ import annotations

import gc
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._core.graph.lineage import Tree
from ..._utils._errors import InputError, some
from .._tabular import _text

_QUOTED_OR_COMMENT = re.compile(r"'((?:[^']++|'')*+)'|\[[^\]\[]*+\]")
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[(),:;])|(?<=[(),:;]) ")
#: What cannot stand in a tree once its quoted names and comments are out.
_OUT_OF_PLACE = re.compile(r"[^(,]\(|['\[\]]")
_TO_IGNORE_LENGTHS = "Give branch_lengths=False to count each branch as 1."


def read_newick(
    newick: str | PathLike[str], *, branch_lengths: bool = True
) -> tuple[Tree, pd.Index]:
    """Return the tree in a file or string, and its leaves' names, which `Tree.cell` numbers."""
    if not isinstance(newick, str | PathLike):
        raise InputError(f"Give a Newick string or a path, not {type(newick).__name__}.")
    if isinstance(newick, str) and re.match(r"\s*[(\[]", newick) and not _is_file(newick):
        text, where = newick, "The Newick text"
    else:
        text = _text.decode(_text.read_bytes(newick), Path(newick).name)
        where = repr(Path(newick).name)
    root, quoted = _parse(text, where)

    parent: list[int] = []
    lengths, leaves, names = [], [], []
    pending = [(root, -1)]
    while pending:
        node, above = pending.pop()
        if node.children:
            pending += [(child, len(parent)) for child in reversed(node.children)]
        elif node.label:
            leaves.append(len(parent))
            names.append(quoted.get(node.label, node.label))
        parent.append(above)
        lengths.append(node.edge_length)

    cells = pd.Index(names, dtype=object)
    if len(cells) < 2:
        raise InputError(f"{where} has fewer than two named leaves. Name them as the cells are.")
    if not cells.is_unique:
        raise InputError(
            f"{where} has several leaves named {some(cells[cells.duplicated()].unique())}. "
            "Each cell must be one leaf."
        )
    cell = np.full(len(parent), -1)
    cell[leaves] = np.arange(len(leaves))
    length = _lengths(lengths[1:], where) if branch_lengths else np.ones(len(parent) - 1)
    return Tree(np.array(parent), np.append(0.0, length), cell), cells


def _is_file(text: str) -> bool:
    return len(text) < 250 and Path(text).is_file()


def _parse(text: str, where: str) -> tuple[Any, dict[str, str]]:
    """Return treeswift's root, and the quoted names by the labels that stand in for them.

    treeswift takes spaces for names and drops a doubled quote, so it is given neither.
    """
    import treeswift

    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if match[1] is None:
            return ""
        label = f"\0{len(quoted)}"
        quoted[label] = match[1].replace("''", "'")
        return label

    text = " ".join(_QUOTED_OR_COMMENT.sub(stand_in, text).split())
    text = _SPACE_AT_PUNCTUATION.sub("", text).rstrip(";")
    if not text.startswith("("):
        raise InputError(
            f"{where} is not a Newick tree, which starts with '(': it starts with {text[:20]!r}. "
            "Export the tree as Newick."
        )
    if ";" in text:
        raise InputError(f"{where} goes on after the ';' that ends a tree. Keep one tree.")
    if text.count("(") != text.count(")"):
        raise InputError(
            f"{where} has {text.count('('):,} opening and {text.count(')'):,} closing brackets. "
            "Check that it is complete."
        )
    remedy = "Put single quotes around names that hold any of ( ) [ ] , : ; and double a name's '."
    if stray := _OUT_OF_PLACE.search(text):
        around = text[max(stray.start() - 20, 0) : stray.end() + 20]
        raise InputError(f"{where} is not valid Newick near {around!r}. {remedy}")
    collecting = gc.isenabled()
    gc.disable()  # it would walk the growing tree again and again, and find no garbage
    try:
        return treeswift.read_tree_newick(text + ";").root, quoted
    except RuntimeError as error:
        raise InputError(f"{where} is not valid Newick: {error.__context__}. {remedy}") from None
    finally:
        if collecting:
            gc.enable()


def _lengths(given: list[float | None], where: str) -> Any:
    missing = given.count(None)
    if missing == len(given):
        return np.ones(missing)
    if missing:
        raise InputError(
            f"{where} gives no length for {missing:,} of its {len(given):,} branches. "
            f"{_TO_IGNORE_LENGTHS}"
        )
    length = np.array(given)
    if len(bad := length[~np.isfinite(length) | (length < 0)]):
        raise InputError(
            f"{where} has branch lengths that are negative or not finite: {some(bad)}. "
            f"{_TO_IGNORE_LENGTHS}"
        )
    # Lengths that are all 0 say nothing, and would make every cell as near as any other.
    return length if length.any() else np.ones(len(length))
