"""What text files and worksheets share: one table among titles, remarks and other tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.errors import InputError
from bayescheck.reading.exports.header import (
    COMMENT,
    Header,
    Row,
    count_named,
    is_heading,
    two_tables,
)
from bayescheck.reading.exports.suspects import named_totals
from bayescheck.reading.ledger import Event, Ledger, quote
from bayescheck.reading.numerals import NUMBER, is_number, is_value
from bayescheck.reading.records import Request
from bayescheck.reading.table import (
    Batch,
    Mask,
    Table,
    fold,
    is_empty,
    matches,
    mentions,
    texts,
    value_columns,
)

FOOTER_SEARCH_ROWS = 50


class Grid:
    """Takes the rows below a header in order, and gives those that belong to its table."""

    def __init__(self, header: Header, request: Request, unit: str, ledger: Ledger) -> None:
        self.header, self.request, self.unit, self.ledger = header, request, unit, ledger
        self._place = f"{ledger.source}, {unit}"
        self.width = len(header.names)
        self.value_columns = value_columns(header.names, request)
        self.spaced = False
        """Whether a space follows the separators of the header."""
        self.is_aligned = False
        """Whether spaces are the separators."""
        self.between: list[Row] = []
        """A gap and the rows of words after it, which may turn out to start another table."""
        self.is_inside = True
        self.note(Event.TITLE, header.title)

    def table(self, batches: Iterable[Batch], separator: str | None = None) -> Table:
        tidy = (batch.only(~self._repeats(batch)) for batch in batches)
        return Table(self.header.names, _ended(tidy), self.unit, separator, is_export=True)

    def whole(self, batch: Batch) -> Batch | None:
        """Full rows less the empty ones, if they are simply more of the table. None if one of
        them may start another, so that each must be looked at."""
        if self.width == 1:
            return batch
        empty = np.ones(len(batch), np.bool_)
        for column in batch.columns:
            if empty.any():
                empty &= is_empty(column)
        wordy = np.append(bool(self.between), empty[:-1]) & ~empty
        for column in batch.columns:
            if wordy.any():
                wordy[wordy] = ~matches(column.filter(wordy), NUMBER)
        has_comments = mentions(batch.columns[0], "#") and matches(batch.columns[0], COMMENT).any()
        if (
            wordy.any()
            or has_comments
            or not self.is_inside
            or any(row.filled for row in self.between)
        ):
            return None
        self.between = [Row(batch.lines[-1], [])] if empty[-1] else []
        return batch.only(~empty)

    def batch(self, rows: list[Row], is_last: bool = False) -> Batch:
        if self.width > 1:
            rows = list(self._own(rows))
        rows = self._without_footer(rows + self.between) if is_last else rows
        # In a lone column an empty row is a blank observation, and is counted as one.
        rows = [row for row in rows if (self.width == 1 or row.filled) and self._fits(row)]
        self.note(Event.SHORT, [row for row in rows if len(row.cells) < self.width])
        if any(len(row.cells) == self.width and row.filled for row in rows):
            self.note(Event.LONG, [row for row in rows if len(row.cells) > self.width])
        columns = [
            texts(cells[i] if i < len(cells) else "" for _, cells in rows)
            for i in range(self.width)
        ]
        return Batch(columns, np.array([row.line for row in rows], np.int64))

    def note(self, event: Event, rows: Sequence[Row]) -> None:
        if rows := [row for row in rows if row.filled]:
            self.ledger.record(event, len(rows), f"{self.unit} {rows[0].line}, {rows[0]}")

    def _own(self, rows: list[Row]) -> Iterator[Row]:
        for row in rows:
            if self.between and self._starts_table(row):
                *above, heading = self.between
                self.between, self.is_inside = [], False
                self.note(Event.OTHER_TABLE, list(filter(self._is_title, above)))
                yield from filterfalse(self._is_title, above)
                self._pass_over(heading)
            if not self.is_inside:
                self._pass_over(row)
                continue
            is_between = row.is_gap or (self.between and not any(map(is_number, row.cells)))
            self.between.append(row)
            if not is_between or len(self.between) > FOOTER_SEARCH_ROWS:
                yield from self.between
                self.between = []

    def _is_title(self, row: Row) -> bool:
        return bool(row.filled) and (row.is_gap or self._may_be_remark(row))

    def _starts_table(self, row: Row) -> bool:
        """Whether the row before this one is a header. A mistyped row must not pass for one."""
        *above, heading = self.between
        if not above or not is_heading(heading, row):
            return False
        has_title = any(map(self._is_title, above))
        has_own_width = self.width != len(heading.filled) == len(row.filled)
        return has_title or has_own_width or count_named(heading.cells, self.header.names) > 0

    def _pass_over(self, row: Row) -> None:
        """Skip a row of another table, or go on with this one where its header comes again."""
        if count_named(row.cells, self.request.wanted) == len(set(map(fold, self.request.wanted))):
            if list(map(fold, row.filled)) != [fold(name) for name in self.header.written]:
                raise two_tables(self._place, row)
            self.is_inside = True
        self.note(Event.HEADER if self.is_inside else Event.OTHER_TABLE, [row])

    def _fits(self, row: Row) -> bool:
        """False for a total that is named in an extra cell. Any other extra cell is refused."""
        if self.is_aligned and len(row.cells) < self.width and not row.is_gap:
            raise InputError(
                f"{self._place} {row.line}: {row} is short of a cell, and spaces do not show "
                "which. Write NA for a blank."
            )
        if not (extra := [cell for cell in row.cells[self.width :] if cell.strip()]):
            return True
        is_unlabelled = len(row.filled) - len(extra) < self.width
        if (
            is_unlabelled
            and named_totals(texts(extra)).all()
            and not self.request.options.keep_totals
        ):
            self.note(Event.SUMMARY, [row])
            return False
        raise InputError(
            f"{self._place} {row.line}: {quote(','.join(row.cells))} has "
            f"{len(row.cells)} cells, but the table has {self.width}. "
            "Put quotes around any value that contains the separator."
        )

    def _repeats(self, batch: Batch) -> Mask:
        """Rows that name the columns again, as in files joined end to end."""
        repeats = np.full(len(batch), bool(self.telling))
        for i in self.telling:
            name, cells = self.header.names[i], batch.columns[i]
            if repeats.any():
                repeats &= np.array(pc.ends_with(cells, name))  # which is quicker than `is_in`
            if repeats.any():
                repeats &= np.array(pc.is_in(cells, texts([name, f"\ufeff{name}"])))
        if repeats.any():
            first = f"{self.unit} {batch.lines[repeats.argmax()]}"
            self.ledger.record(Event.HEADER, int(repeats.sum()), first)
        return repeats

    @cached_property
    def telling(self) -> list[int]:
        """The columns that show a repeated header; none if a row of data could match them all."""
        names = self.header.names
        words = [
            i for i, name in enumerate(names) if name in self.header.written and not is_number(name)
        ]
        if self.width == 1 and (self.request.options.header or not self.value_columns):
            return []
        return [i for i in words if i in self.value_columns] or words

    def _without_footer(self, rows: list[Row]) -> list[Row]:
        """The last rows of a table, less the remarks and empty rows that end it."""
        end = len(rows)
        for index in reversed(range(len(rows))[-FOOTER_SEARCH_ROWS:]):
            row = rows[index]
            if not row.filled or (index + 1 == end and self._is_bare_remark(row)):
                end = index
            elif not self._may_be_remark(row):
                break
        self.note(Event.FOOTER, rows[end:])
        return rows[:end]

    def _is_bare_remark(self, row: Row) -> bool:
        """Whether a row is text with no separators, which needs no gap to set it off."""
        bare = len(row.cells) == 1 and (self.width > 1 or row.cells[0].startswith("```"))
        return bare and self._may_be_remark(row)

    def _may_be_remark(self, row: Row) -> bool:
        first, *rest = row.cells
        if is_value(first) or not first.strip():
            return False
        # In "Exported on March 7, 2026" the comma is punctuation and 2026 is no observation.
        punctuated = rest and not self.spaced and all(cell.startswith(" ") for cell in rest)
        if punctuated and len(first.split()) > 2:
            return True
        values = [row.cells[i] for i in self.value_columns if i < len(row.cells)]
        complete = len(row.filled) == self.width and (self.width > 1 or not values)
        return not complete and not any(map(is_value, values)) and (bool(values) or not any(rest))


def _ended(batches: Iterable[Batch]) -> Iterator[Batch]:
    """With the last one marked, and short ones joined, so that each end has rows beside it."""
    held: list[Batch] = []
    short: list[Batch] = []
    for batch in batches:
        short += [batch] if len(batch) else []
        if sum(map(len, short)) > 2 * FOOTER_SEARCH_ROWS:
            if held:
                yield _joined(held)
            held, short = short, []
    if held or short:
        yield _joined(held + short, is_last=True)


def _joined(batches: Sequence[Batch], is_last: bool = False) -> Batch:
    if len(batches) == 1:
        return replace(batches[0], is_last=is_last)
    columns = map(pa.concat_arrays, zip(*(batch.columns for batch in batches), strict=True))
    return Batch(list(columns), np.concatenate([batch.lines for batch in batches]), is_last)
