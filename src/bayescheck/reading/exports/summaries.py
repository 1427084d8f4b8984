"""Rows that sum up other rows, and so would count them twice.

A row is left out only on firm evidence, and a doubtful one stops the run. The evidence is kept in
running tallies, so it does not depend on the size of the file.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.reading.exports import evidence
from bayescheck.reading.exports.evidence import Reading, Tally
from bayescheck.reading.ledger import Event, Ledger, quote
from bayescheck.reading.records import Request
from bayescheck.reading.table import (
    Batch,
    Mask,
    Table,
    is_empty,
    locate,
    matches,
    mentions,
    value_columns,
)
from bayescheck.reading.values import COUNTS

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

type Numbers = dict[str, Array]


def named_totals(cells: pa.Array) -> Mask:
    return matches(cells, _NAMED) if mentions(cells, _STEMS) else np.zeros(len(cells), np.bool_)


@dataclass(frozen=True)
class _Suspect:
    tally: Tally
    row: Batch
    """The one to show."""
    column: int | None
    """Where its label is."""
    judge: Callable[[Tally, Tally], Reading]
    """From its tally and that of the data."""


class Summaries:
    """Screens one table, batch by batch."""

    def __init__(self, table: Table, request: Request, ledger: Ledger) -> None:
        self.table, self.ledger = table, ledger
        numeric = value_columns(table.header, request)
        others = [i for i in range(len(table.header)) if i not in numeric]
        self.keys = [locate(table.header, name) for name in request.by] or others[:1]
        self.labels = list(dict.fromkeys([*self.keys, *others[:_LABEL_COLUMNS]]))
        self.is_measured = not any(kind in COUNTS for kind in request.kinds.values())
        self.is_partial = bool(request.options.exclusions)
        self.data = Tally.of(np.empty((len(numeric), 0)))
        self.left_out: dict[str, _Suspect] = {}
        self.counted: dict[str, _Suspect] = {}

    def without(self, batch: Batch, read: Callable[[Batch], Numbers]) -> tuple[Batch, Numbers]:
        """The batch and its numbers, less the rows that so far do not look like data."""
        certain, named, column = _totals_in(batch, self.keys)
        batch, named = self._less(certain, batch), named[~certain]
        try:
            columns = read(batch)
        except InputError:  # A total that cannot be read as an observation needs no more proof.
            if named.sum() != 1 or named.argmax() not in self._ends(batch, np.arange(len(batch))):
                raise
            batch, named = self._less(named, batch), named[~named]
            columns = read(batch)
        if not len(batch):
            return batch, columns
        numbers = np.reshape(list(columns.values()), (len(columns), len(batch)))
        out = self._screen(batch, numbers, named, column)
        self._watch(batch, numbers, named & ~out, column, out)
        if not out.any():
            return batch, columns
        return self._less(out, batch), {role: x[~out] for role, x in columns.items()}

    def close(self) -> None:
        """Stop, unless the whole table bears out what was done with each suspect."""
        for suspect in self.left_out.values():
            if suspect.judge(suspect.tally, self.data) is not Reading.SUMMARY:
                raise self._doubt(suspect)
        for suspect in self.counted.values():
            if evidence.is_half(suspect.tally, self.data):
                raise self._doubt(suspect)

    def _screen(self, batch: Batch, numbers: Array, named: Mask, column: int | None) -> Mask:
        suspects = list(self._suspects(batch, numbers, named, column))
        out = np.zeros(len(batch), np.bool_)
        for _, rows, _ in suspects:
            out |= rows
        self.data += Tally.of(numbers[:, ~out] if suspects else numbers)
        for name, rows, suspect in suspects:
            is_new = name not in self.left_out
            if is_new and suspect.judge(suspect.tally, self.data) is Reading.DATA:
                self.data += Tally.of(numbers[:, rows])
                out &= ~rows
            else:
                _add(self.left_out, name, suspect)
        return out

    def _suspects(
        self, batch: Batch, numbers: Array, named: Mask, column: int | None
    ) -> Iterator[tuple[str, Mask, _Suspect]]:
        """Each with a name that is the same in every batch, and its rows."""
        suspect, index = partial(_suspect, batch, numbers), np.arange(len(batch))
        is_void = np.isnan(numbers).all(axis=0) & bool(len(numbers))
        named, ends = named & ~is_void, self._ends(batch, np.flatnonzero(~is_void))
        unlabelled = {row: self._unlabelled(batch, row) for row in ends if not named[row]}
        aside = (
            named
            | is_void
            | np.isin(index, [row for row in unlabelled if unlabelled[row] is not None])
        )
        block, place = self._statistics(batch, named, aside)
        for row, blank in unlabelled.items():
            if blank is not None and not block[row]:
                judge = partial(evidence.of_unlabelled, lacks_key=blank in self.keys)
                yield f"line {batch.lines[row]}", index == row, suspect(index == row, blank, judge)
            elif (
                self.keys
                and not block[row]
                and matches(batch.columns[self.keys[0]][row : row + 1], _CENTRE)[0]
            ):
                yield (
                    f"line {batch.lines[row]}",
                    index == row,
                    suspect(index == row, self.keys[0], evidence.of_opening_mean),
                )
        if block.any():
            centre = np.flatnonzero(block & matches(batch.columns[place], _CENTRE))[:1]
            judge = partial(evidence.of_statistics, count=int(block.sum()))
            found = replace(suspect(block, place, judge), tally=Tally.of(numbers[:, centre]))
            yield "statistics", block, found
        if column is not None and named.any():
            row = int(named.argmax())
            is_at_end = row in ends or (batch.is_last and (aside | block)[row:].all())
            if named.sum() == 1 and is_at_end and "totals" not in self.left_out:
                judge = self._judge_of_lone_total(batch, named, column)
                yield f"line {batch.lines[row]}", named, suspect(named, column, judge)
            elif "totals" not in self.counted or "totals" in self.left_out:
                judge = self._judge_of_totals(batch, named, column)
                yield "totals", named, suspect(named, column, judge)

    def _judge_of_lone_total(self, batch: Batch, named: Mask, column: int) -> "partial[Reading]":
        is_hollow = self._lacks_a_label(batch, named)
        return partial(
            evidence.of_lone_total,
            leads=is_hollow or column in (0, *self.keys),
            is_measured=self.is_measured,
            is_apart=is_hollow or self.is_partial,
        )

    def _judge_of_totals(self, batch: Batch, named: Mask, column: int) -> "partial[Reading]":
        is_hollow, ids = self._lacks_a_label(batch, named), batch.columns[0]
        have_ids = 0 in self.labels and column > 0 and len(ids.unique()) == len(ids)
        return partial(
            evidence.of_totals,
            have_ids=have_ids and not is_hollow,
            are_hollow=is_hollow,
            are_mixed=batch.is_last or not named[: named.sum()].all(),
        )

    def _watch(
        self, batch: Batch, numbers: Array, named: Mask, column: int | None, out: Mask
    ) -> None:
        """Of the rows that are counted, tally those that could yet prove to be half of all."""
        suspect = partial(_suspect, batch, numbers, judge=lambda *_: Reading.DATA)
        if named.any():
            _add(self.counted, "totals", suspect(named, column))
            self.ledger.record(Event.KEPT, int(named.sum()), self._shown(batch.only(named)))
        for key in self.keys:
            if (blank := np.array(pc.equal(batch.columns[key], "")) & ~out).any():
                _add(self.counted, f"blank {key}", suspect(blank, key))
        if len(numbers) and not out.all():
            row = np.where(out, -np.inf, np.nansum(numbers, axis=0)).argmax()
            new = suspect(np.arange(len(batch)) == row, next(iter(self.keys), None))
            old = self.counted.get("largest", new)
            self.counted["largest"] = max(old, new, key=lambda one: one.tally.total.sum())

    def _ends(self, batch: Batch, rows: Array) -> set[int]:
        """The table's first and last, if they are among these rows of a batch."""
        is_first = not (self.data.rows or self.left_out)
        return {*(rows[:1] if is_first else ()), *(rows[-1:] if batch.is_last else ())}

    def _unlabelled(self, batch: Batch, row: int) -> int | None:
        """The column in which the row, unlike the others, has no name of its own."""
        for i in self.labels:
            if matches(batch.columns[i][row : row + 1], f"{_BLANK}|{_ALL}")[0]:
                alike = pc.sum(pc.equal(batch.columns[i], batch.columns[i][row])).as_py()
                if alike == 1 or (i in self.keys and 2 * alike < len(batch)):
                    return i
        return None

    def _lacks_a_label(self, batch: Batch, rows: Mask) -> bool:
        for column in (batch.columns[i] for i in self.labels):
            if matches(column.filter(rows), _BLANK).all() and not is_empty(column)[~rows].any():
                return True
        return False

    def _statistics(self, batch: Batch, named: Mask, aside: Mask) -> tuple[Mask, int]:
        """The last rows, if they have labels such as Mean and SD. Others set `aside` may follow."""
        block = np.zeros(len(batch), np.bool_)
        start = max(2, len(batch) - _MOST_STATISTICS)
        for i in self.labels if batch.is_last and len(self.data.total) else ():
            labels = batch.columns[i]
            fits = matches(labels[start:], _STATISTIC)
            block[start:] = fits & np.logical_and.accumulate((fits | aside[start:])[::-1])[::-1]
            block &= ~named
            # One that other rows have too is a grade or a state, unless it can only be a mean.
            own = labels.filter(block).unique()
            is_category = len(own) < pc.sum(pc.is_in(labels, own)).as_py()
            if not matches(own, _ALL).all() and (not is_category or matches(own, _ONLY_MEAN).any()):
                return block, i
        return np.zeros(len(batch), np.bool_), 0

    def _less(self, rows: Mask, batch: Batch) -> Batch:
        if rows.any():
            self.ledger.record(Event.SUMMARY, int(rows.sum()), self._shown(batch.only(rows)))
        return batch.only(~rows)

    def _shown(self, rows: Batch) -> str:
        cells = ",".join(column[0].as_py() for column in rows.columns)
        return f"{self.table.unit} {rows.lines[0]}, {quote(cells)}"

    def _doubt(self, suspect: _Suspect) -> InputError:
        fix = "delete it"
        if (i := suspect.column) is not None:
            rule = f"{self.table.header[i].strip()}={suspect.row.columns[i][0].as_py().strip()}"
            fix = f"leave it out with --exclude {rule!r}"
        return InputError(
            f"{self.ledger.source}, {self._shown(suspect.row)}: this may be a total or an average "
            f"of other rows. If it is, {fix}. If it is an observation, add --keep-totals."
        )


def _totals_in(batch: Batch, keys: Sequence[int]) -> tuple[Mask, Mask, int | None]:
    """The rows that must be totals, all that are called so, and the column that calls them so."""
    certain, named = np.zeros((2, len(batch)), np.bool_)
    places = []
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
            places += [i] if (found & ~sure).any() else []
    return certain, named, next(iter(places), None)


def _suspect(
    batch: Batch,
    numbers: Array,
    rows: Mask,
    column: int | None,
    judge: Callable[[Tally, Tally], Reading],
) -> _Suspect:
    return _Suspect(Tally.of(numbers[:, rows]), batch.take([int(rows.argmax())]), column, judge)


def _add(suspects: dict[str, _Suspect], name: str, new: _Suspect) -> None:
    old = suspects.get(name)
    suspects[name] = replace(old, tally=old.tally + new.tally) if old else new
