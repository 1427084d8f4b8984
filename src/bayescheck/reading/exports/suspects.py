"""Rows whose labels, or lack of them, suggest a total or an average."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.columns import Array
from bayescheck.reading.exports import evidence
from bayescheck.reading.exports.evidence import Reading, Tally
from bayescheck.reading.records import Request
from bayescheck.reading.table import (
    Batch,
    Mask,
    has_letters,
    is_empty,
    lengths,
    locate,
    matches,
    mentions,
    value_columns,
)

_SUMS = "gesamt(summe|ergebnis)|summe|[合总總小][计計]|汇总|彙總|итого|합계"
_STEMS = f"total|gesamt|{_SUMS}"
_TOTAL = rf"(grand |sub[ -]?|overall |report )?({_STEMS})(s|e| g[eé]n[eé]ral)?[\pZ\s]*"
_SCOPE = r"[:：]\s*\S.*|[(（](\d|all\b).*[)）]|\W*all\b.*|(of|for) (all\b|\d).*"
_PAD = r"[\pZ\s*=-]*"
# "Total: Account" and "Total (3 ads)" are summaries, whatever they hold. A bare "Total" may be a
# kind of knee replacement, and "Total Gym" is a name.
_CERTAIN = rf"{_PAD}({_TOTAL}({_SCOPE})|(grand total|total g[eé]n[eé]ral|{_SUMS})[:：]?){_PAD}"
_NAMED = rf"{_CERTAIN}|{_PAD}{_TOTAL}([:：]|[(（].*[)）])?{_PAD}"

_BLANK = r"[\pZ\s–—-]*"
_ALL = r"\s*(sum|all|overall|all .+s|total .+s)\W*"
_CENTRE = r"\s*((\pL+ )?(average|avg|mean|平均值?)|median)\W*"
_ONLY_MEAN = r"\s*(avg|mean|平均值)\W*"
_SPREAD = r"s\.?[de]|sem|std?\.? ?(dev|err)?|standard (deviation|error)|var(iance)?|range"
_STATISTIC = rf"{_ALL}|{_CENTRE}|\s*({_SPREAD}|mode|(min|max)(imum)?|count|n)\W*"
_MOST_STATISTICS = 12
_LABEL_COLUMNS = 8
"""How many of the first columns are searched for labels other than "Total"."""

TOTALS = "totals"

type Judge = Callable[[Tally, Tally], Reading]
"""From a suspect's tally and that of the data."""


def named_totals(cells: pa.Array) -> Mask:
    may_be = has_letters(cells) and mentions(cells, _STEMS)
    return matches(cells, _NAMED) if may_be else np.zeros(len(cells), np.bool_)


def totals_in(batch: Batch, keys: Sequence[int]) -> tuple[Mask, Mask]:
    """The rows that must be totals, and all that are called so."""
    certain, named = np.zeros((2, len(batch)), np.bool_)
    for i, column in enumerate(batch.columns):
        if (found := named_totals(column)).any():
            sure = matches(column, _CERTAIN)
            # Further along a row, "Total: 3 items" is someone's note.
            for earlier in batch.columns[:i] if i not in keys else ():
                sure &= matches(earlier, _BLANK)
            # Excel's subtotals, such as "East Total", always come with a grand total.
            if matches(column.filter(sure), "grand total").any():
                sure |= matches(column, ".+ total")
            certain, named = certain | sure, named | found
    return certain, named


@dataclass(frozen=True)
class Suspect:
    name: str
    """The same in every batch."""
    rows: Mask
    tally: Tally
    first: Batch
    column: int | None
    """Where its label is."""
    judge: Judge


class Layout:
    """What a table's columns are for."""

    def __init__(self, header: Sequence[str], request: Request) -> None:
        others = [i for i in range(len(header)) if i not in value_columns(header, request)]
        self.keys = [locate(header, name) for name in request.by] or others[:1]
        """The columns that name the rows."""
        self.labels = list(dict.fromkeys([*self.keys, *others[:_LABEL_COLUMNS]]))
        self.is_measured = not any(kind.is_whole for kind in request.kinds.values())
        self.is_partial = bool(request.options.exclusions)


class Search:
    """Of one batch. `numbers` are columns by rows, and `named` rows are called totals."""

    def __init__(
        self, layout: Layout, batch: Batch, numbers: Array, named: Mask, is_first: bool
    ) -> None:
        self.layout, self.batch, self.numbers = layout, batch, numbers
        is_void = np.isnan(numbers).all(axis=0) & bool(len(numbers))
        rows = np.flatnonzero(~is_void)
        self.named = named & ~is_void
        self.ends = {*(rows[:1] if is_first else ()), *(rows[-1:] if batch.is_last else ())}
        self.aside = named | is_void
        """Rows that may follow a closing total or average."""
        for row in self.ends:
            self.aside[row] |= self._blank_label(row) is not None
        self.block, self.block_column = self._closing_statistics()

    def at_ends(self) -> Iterator[Suspect]:
        keys = self.layout.keys
        for row in sorted(self.ends):
            if self.named[row] or self.block[row]:
                continue
            if (blank := self._blank_label(row)) is not None:
                yield self._lone(
                    row, blank, partial(evidence.of_unlabelled, lacks_key=blank in keys)
                )
            elif keys and self._is_labelled(row, keys[0], _CENTRE):
                yield self._lone(row, keys[0], evidence.of_opening_mean)
        if self.block.any():
            judge = partial(evidence.of_statistics, count=int(self.block.sum()))
            centres = self.block & matches(self.batch.columns[self.block_column], _CENTRE)
            tally = Tally.of(self.numbers[:, np.flatnonzero(centres)[:1]])
            yield replace(self._of("block", self.block, self.block_column, judge), tally=tally)

    def lone_total(self) -> Suspect | None:
        """The only row that is called a total, if it stands at an end."""
        if self.named.sum() != 1:
            return None
        row, column = int(self.named.argmax()), self._named_column()
        closes = self.batch.is_last and (self.aside | self.block)[row:].all()
        if row not in self.ends and not closes:
            return None
        is_hollow = self._are_named_hollow()
        judge = partial(
            evidence.of_lone_total,
            leads=is_hollow or column in (0, *self.layout.keys),
            is_measured=self.layout.is_measured,
            is_apart=is_hollow or self.layout.is_partial,
        )
        return self._lone(row, column, judge)

    def totals(self) -> Suspect:
        """All the rows that are called totals, of which there is at least one."""
        column, ids, are_hollow = (
            self._named_column(),
            self.batch.columns[0],
            self._are_named_hollow(),
        )
        have_ids = 0 in self.layout.labels and column > 0 and len(ids.unique()) == len(ids)
        judge = partial(
            evidence.of_totals,
            have_ids=have_ids and not are_hollow,
            are_hollow=are_hollow,
            are_mixed=self.batch.is_last or not self.named[: self.named.sum()].all(),
        )
        return self._of(TOTALS, self.named, column, judge)

    def possible_halves(self, counted: Mask) -> Iterator[Suspect]:
        """Among the rows taken for data, those that could yet prove to be half of all."""
        if (named := self.named & counted).any():
            yield self._of(TOTALS, named, self._named_column(), evidence.of_half)
        for key in self.layout.keys:
            if (blank := (lengths(self.batch.columns[key]) == 0) & counted).any():
                yield self._of(f"blank {key}", blank, key, evidence.of_half)

    def largest(self, counted: Mask) -> Suspect:
        row = np.where(counted, np.nansum(self.numbers, axis=0), -np.inf).argmax()
        return self._lone(int(row), next(iter(self.layout.keys), None), evidence.of_half)

    def _lone(self, row: int, column: int | None, judge: Judge) -> Suspect:
        rows = np.zeros(len(self.batch), np.bool_)
        rows[row] = True
        return self._of(f"line {self.batch.lines[row]}", rows, column, judge)

    def _of(self, name: str, rows: Mask, column: int | None, judge: Judge) -> Suspect:
        first = self.batch.take([int(rows.argmax())])
        return Suspect(name, rows, Tally.of(self.numbers[:, rows]), first, column, judge)

    def _is_labelled(self, row: int, column: int, pattern: str) -> bool:
        return bool(matches(self.batch.columns[column][row : row + 1], pattern)[0])

    def _named_column(self) -> int:
        row = int(self.named.argmax())
        return next(i for i in range(len(self.batch.columns)) if self._is_labelled(row, i, _NAMED))

    def _blank_label(self, row: int) -> int | None:
        """The column in which the row, unlike the others, has no name of its own."""
        for i in self.layout.labels:
            if self._is_labelled(row, i, f"{_BLANK}|{_ALL}"):
                labels = self.batch.columns[i]
                alike = pc.sum(pc.equal(labels, labels[row])).as_py()
                if alike == 1 or (i in self.layout.keys and 2 * alike < len(labels)):
                    return i
        return None

    def _are_named_hollow(self) -> bool:
        """Whether they lack a label that every other row has."""
        return any(
            matches(labels.filter(self.named), _BLANK).all()
            and not is_empty(labels.filter(~self.named)).any()
            for labels in (self.batch.columns[i] for i in self.layout.labels)
        )

    def _closing_statistics(self) -> tuple[Mask, int]:
        """The last rows, if they have labels such as Mean and SD, and the column of those."""
        block = np.zeros(len(self.batch), np.bool_)
        last = slice(max(2, len(block) - _MOST_STATISTICS), None)
        for i in self.layout.labels if self.batch.is_last and len(self.numbers) else ():
            labels = self.batch.columns[i]
            fits = matches(labels[last], _STATISTIC) & ~self.named[last]
            block[last] = fits & np.logical_and.accumulate((fits | self.aside[last])[::-1])[::-1]
            # A label that other rows have too is a grade or a state, unless it can only be a mean.
            own = labels.filter(block).unique()
            is_category = len(own) < pc.sum(pc.is_in(labels, own)).as_py()
            if not matches(own, _ALL).all() and (not is_category or matches(own, _ONLY_MEAN).any()):
                return block, i
        return np.zeros_like(block), 0
