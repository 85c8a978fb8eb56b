"""Decide which columns of a long table hold the names, the genes and their values, or ask."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from ..._utils._errors import InputError, not_found, some
from .._tabular._table import keyword, number
from . import _layouts as known
from ._layouts import Layout, named
from ._members import MISSING, NO_VALUE, Options, direction, weight

#: These could as well grade a gene's confidence or its level.
_VAGUE = frozenset({"high", "low"})
#: The names of flags and ratios, whose values do not show that they are directions.
_DIRECTIONAL = "(is|consensus)?(up|down|neg|inhibit|repress)(ion|or|ed|ative|regulated)? f(old)?c.*"


class Reading(NamedTuple):
    """The columns that are read. An empty role has none."""

    name: list[str]
    gene: str
    #: Numbers or directions.
    value: str
    #: Words that overrule the sign of the value.
    direction: str
    #: Whether the values are weights, rather than signs alone.
    weighted: bool

    def describe(self) -> str:
        """Spell the reading for the log."""
        signs = self.direction or self.value
        roles = {"names": self.name, "genes": [self.gene], "signs": [signs] if signs else []}
        roles["weights"] = [self.value] if self.weighted else []
        return ", ".join(f"{role} from {some(found)}" for role, found in roles.items() if found)


def question(label: str, problem: str, columns: Iterable[str], **choice: object) -> str:
    """Word the error for a table that has no single reading, with the call for a likely one."""
    arguments = ", ".join(f"{role}={column!r}" for role, column in choice.items())
    return (
        f"In {label!r}, {problem}. Its columns are {some(columns, 30)}. Say which to read, as in "
        f"vs.io.read_signatures(source, {arguments}), or with --name, --gene and --weight. "
        "name='' reads one signature, and weight='' counts every gene as up."
    )


@dataclass
class Roles:
    """Finds the reading of a table: the user's choice, then the layout's, then the only one."""

    table: pd.DataFrame
    layout: Layout
    options: Options
    label: str

    def reading(self) -> Reading:
        names, name_problem = self._names()
        value, words, value_problem = self._values(names)
        if problem := ", and ".join(filter(None, (name_problem, value_problem))):
            name = names if names[1:] else "".join(names)
            choice = {"name": name, "gene": self.gene}
            # A fold change is not named without need, since that makes weights of it.
            choice |= {"weight": value} if value_problem else {}
            raise self._ask(problem, **choice)
        weighted = bool(self.options.weight or named(known.WEIGHT, [value]))
        return Reading(names, self.gene, value, words, weighted)

    @cached_property
    def levels(self) -> dict[str, set[str]]:
        """The different values of each column that has any."""
        return {c: found for c in self.table if (found := set(self.table[c].unique()) - NO_VALUE)}

    @cached_property
    def numeric(self) -> list[str]:
        return [c for c, found in self.levels.items() if all(number(v) is not None for v in found)]

    @cached_property
    def others(self) -> list[str]:
        """The columns that could name the sets or give directions."""
        taken = {self.gene, *named(f"{known.GENE} {known.ANNOTATION}", self.table)}
        return [column for column in self.levels if column not in taken]

    @cached_property
    def worded(self) -> list[str]:
        """The columns of nothing but up and down."""
        return [
            column
            for column in self.others
            if all(direction(v) and keyword(v) not in _VAGUE for v in self.levels[column])
        ]

    @cached_property
    def gene(self) -> str:
        if self.options.gene:
            return self._given(self.options.gene)
        if found := named(self.layout.gene, self.table):
            return found[0]
        if found := named(known.GENE, self.levels) or named(known.GENE, self.table):
            # A symbol and an ID go one to one; a regulator and its targets do not.
            both = self.table[found][~self.table[found].isin(MISSING).any(axis=1)].nunique()
            if both.max() > 2 * both.min():
                problem = f"each of {some(found)} could hold the genes"
                raise self._ask(problem, name=both.idxmin(), gene=both.idxmax())
            return found[0]
        varied = [c for c, found in self.levels.items() if 2 * len(found) > len(self.table)]
        text = [c for c in varied if c not in (*self.numeric, *named(known.VALUE, varied))]
        # Row names that are numbers are Entrez IDs, unless they only count the rows.
        ids = [c for c in named(known.ROW_NAMES, varied) if c in text or not self._counts(c)]
        found = named(f"{known.ROW_NAMES} id", text)[:1] or text or ids
        if found[1:]:
            most = max(found, key=self._distinct)
            raise self._ask(f"each of {some(found)} could hold the genes", gene=most)
        if found:
            return found[0]
        raise InputError(
            f"{self.label!r} has no column of genes, only {some(self.table, 30)}. "
            "Save it again with its row names, or name the column with gene=."
        )

    def _ask(self, problem: str, **choice: object) -> InputError:
        return InputError(question(self.label, problem, self.table, **choice))

    def _given(self, column: str) -> str:
        found = [column] if column in self.table else named(keyword(column), self.table)
        if not found:
            raise not_found(f"column of {self.label!r} named", column, self.table)
        return found[0]

    def _counts(self, column: str) -> bool:
        return all(v.isdecimal() and int(v) <= len(self.table) for v in self.levels[column])

    def _distinct(self, *columns: str) -> int:
        return len(self.table) - int(self.table.duplicated(list(columns)).sum())

    def _groups(self, column: str) -> bool:
        """Tell whether a column puts the genes in sets, rather than describing each."""
        cells = self.table[column]
        filled = cells.mask(cells == "").ffill()  # merged cells
        pairs = pd.DataFrame({"set": filled, "gene": self.table[self.gene]}).drop_duplicates()
        several = len(pairs) > 1.1 * filled.nunique() or pairs["gene"].str.contains("[,; ]").any()
        return bool(cells.iloc[0] and several and len(self.levels[column]) > 1)

    def _names(self) -> tuple[list[str], str]:
        """Return the columns that name the sets, and what speaks against them."""
        if self.options.name is not None:
            return [self._given(column) for column in self.options.name], ""
        values = [*named(known.VALUE, self.table), *self.worded, self.options.weight]
        free = [c for c in self.others if c not in values and not named(_DIRECTIONAL, [c])]
        own = named(self.layout.name, free)
        if own and not self.layout.value:
            return own, ""
        familiar = named(known.NAME, free)
        text = [c for c in free if c not in self.numeric and not self._is_directional(c)]
        numbered = [c for c in free if all(map(str.isdecimal, self.levels[c]))]
        numbered = [c for c in numbered if 2 * len(self.levels[c]) <= len(self.table)]
        candidates = dict.fromkeys(familiar + text if familiar else text + numbered)
        rivals = [c for c in candidates if c not in own and self._groups(c)]

        if own:
            # A test lists a gene once. Another column matters if it tells stacked tests apart.
            once = self._distinct(self.gene, *own)
            repeats = len(self.table) - once
            rivals = [c for c in rivals if self._distinct(self.gene, *own, c) - once > repeats / 2]
            return own + rivals[:1], f"{rivals[0]!r} tells several tests apart" if rivals else ""
        if not rivals:
            empty = [c for c in named(known.NAME, self.table) if c not in self.levels]
            if familiar and len(self.levels[familiar[0]]) > 2:  # such as the genes' full names
                return [], f"{familiar[0]!r} may or may not name signatures of one gene each"
            return [*familiar, *empty][:1], ""
        first, n_sets = rivals[0], self._distinct(rivals[0])
        if first in familiar:  # a set's own details, such as its ID, are no rivals
            details = [c for c in rivals if self._distinct(c) == self._distinct(c, first) == n_sets]
            rivals = [c for c in rivals if c in familiar or c not in details]
        if len(rivals) > 1:
            return [first], f"each of {some(rivals)} could name the signatures"
        # Beside a statistic, an unfamiliar column is as often a note on the gene.
        alone = first in text and all(self.table[first]) and not named(known.STATISTIC, self.table)
        sure = first in familiar or alone
        return [first], "" if sure else f"{first!r} may or may not name the signatures"

    def _signs(self, column: str) -> pd.Series:
        values = {cell: weight(cell) or 0.0 for cell in self.table[column].unique()}
        return self.table[column].map({cell: (v > 0) - (v < 0) for cell, v in values.items()})

    def _is_directional(self, column: str) -> bool:
        if column in self.numeric:
            return bool((self._signs(column) < 0).any())
        levels = self.levels[column]
        leading = [direction(re.split(r"[\s_]", cell)[0]) for cell in levels]  # "Down in tumour"
        mostly = 2 * leading.count(None) < len(levels)
        return -1 in leading and (mostly or -1 in map(direction, levels))

    def _values(self, names: list[str]) -> tuple[str, str, str]:
        """Return the column of values, that of directions, and what speaks against them."""
        given = self.options.weight
        if given == "":
            return "", "", ""
        free = [column for column in self.others if column not in names]
        found = [self._given(given)] if given else named(self.layout.value, free)
        found = found or named(f"{known.WEIGHT} {known.STATISTIC}", free)
        worded = named(known.DIRECTION, free) + [c for c in self.worded if c in free]
        value = next(iter(found + worded), "")
        if not value:
            value, problem = self._overlooked(free, is_named=bool(names))
            return value, "", problem
        unsigned = value in self.numeric and not self._is_directional(value)
        words = worded[0] if worded and unsigned and worded[0] != value else ""
        signs = self._signs(words or value)
        # A known tool's other numbers, such as a log of expression, are no directions.
        for other in [] if given else worded if self.layout.value else free:
            against = self._is_directional(other) and (self._signs(other) * signs < 0).mean() > 0.1
            if against and not set(map(keyword, self.levels[other])) & _VAGUE:
                problem = f"{words or value!r} and {other!r} give different directions"
                return [*worded, value][0], "", problem
        return value, words, ""

    def _overlooked(self, free: list[str], *, is_named: bool) -> tuple[str, str]:
        """Return a column that could give signs, and the objection to counting all genes as up."""
        if doubts := [c for c in free if self._is_directional(c)] + named(_DIRECTIONAL, free):
            column = doubts[0]
            problem = f"{column!r} looks like a direction"
            if self._is_directional(column) and None not in map(weight, self.levels[column]):
                return column, problem
            return "", f"{problem} (to use it, rewrite it as up and down, or as a log)"
        unread = [c for c in free if c in self.numeric and not named(known.ROW_NAMES, [c])]
        if unread and not is_named and self.options.name is None:
            return "", f"{some(unread)} could be weights, or could name the signatures"
        return "", ""
