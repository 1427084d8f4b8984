"""From a table's cells to validated observations."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.columns import (
    Array,
    BadValueError,
    Columns,
    Kind,
    overfull,
    validate_kinds,
    validate_room,
)
from bayescheck.models.errors import InputError
from bayescheck.reading.exports.summaries import Summaries
from bayescheck.reading.labels import tidied
from bayescheck.reading.ledger import Event, Ledger, quote
from bayescheck.reading.records import READS_TWO_WAYS, Request
from bayescheck.reading.table import (
    TEXT,
    Batch,
    Mask,
    Table,
    as_text,
    is_empty,
    label_text,
    locate,
    texts,
)
from bayescheck.reading.values import RATES_ARE_NOT_COUNTS, ValueReader

MOST_ROWS = 200_000_000

_MAY_COUNT_NONE = Kind.OUTCOME, Kind.COUNT, Kind.AMOUNT


class Observations(NamedTuple):
    labels: dict[str, pa.Array]
    columns: dict[str, Array]
    rows: int


def observe(tables: Iterable[Table], request: Request, ledger: Ledger) -> Iterator[Observations]:
    for table in tables:
        yield from _Observer(table, request, ledger)


def collect(tables: Iterable[Table], request: Request, ledger: Ledger) -> dict[str, Array]:
    """All the observations of the tables, in arrays of their own."""
    parts: dict[str, list[Array]] = {role: [np.empty(0)] for role in request.names}
    for observations in observe(tables, request, ledger):
        if ledger.used > MOST_ROWS:
            raise InputError(
                f"{ledger.source} is over the limit of {MOST_ROWS:,} rows held in memory. "
                "Sum the counts first, or pass a Dask DataFrame."
            )
        for role, column in observations.columns.items():
            parts[role].append(column)
    return {role: np.concatenate(parts.pop(role)) for role in request.names}


class _Observer:
    """Goes through a table batch by batch, and enters what it leaves out in the ledger."""

    def __init__(self, table: Table, request: Request, ledger: Ledger) -> None:
        self.table, self.request, self.ledger = table, request, ledger
        self.header = [name.strip() for name in table.header]
        self.by = [locate(self.header, name) for name in request.by]
        self.places = {role: locate(self.header, name) for role, name in request.names.items()}
        self.readers = {
            role: ValueReader(role, request.kinds[role], table.separator, request.options.decimal)
            for role in request.names
        }
        is_screened = table.is_export and not request.options.keep_totals
        self.summaries = Summaries(table, request, ledger) if is_screened else None

    def __iter__(self) -> Iterator[Observations]:
        self.ledger.has_typed_rows |= not self.table.is_export
        for batch in self.table.batches:
            if (observations := self._observe(batch)).rows:
                self.ledger.used += observations.rows
                yield observations
        if self.summaries:
            self.summaries.close()
        for role, reader in self.readers.items():
            if reader.only_as_count:
                place = f"{self.ledger.source}, column {self.header[self.places[role]]!r}"
                self.ledger.unless_counts = f"{place}: {reader.only_as_count} {READS_TWO_WAYS}"
            if reader.mark and not self.table.is_export:
                self.ledger.decimal_marks.add((self.header[self.places[role]], reader.mark))

    def _observe(self, batch: Batch) -> Observations:
        batch = batch.only(~self._note(Event.EXCLUDED, batch, self._excluded(batch)))
        if self.summaries is None:
            columns = self._numbers(batch)
        else:
            batch, columns = self.summaries.without(batch, self._numbers)
        try:
            drop, zero = _resolve_blanks(columns, self.request, len(batch))
            drop |= self._unlabelled(batch, ~drop)
            zero &= ~drop
            if self._note(Event.ZERO, batch, zero).any():
                role = _count_role(columns)
                columns[role] = np.where(zero, 0.0, columns[role])
            batch, columns = _without(self._note(Event.BLANK, batch, drop), batch, columns)
            self._validate(batch, columns)
        except BadValueError as error:
            raise self._placed(error, batch) from None
        labels = {self.header[place]: batch.columns[place] for place in self.by}
        return Observations(labels, columns, len(batch))

    def _unlabelled(self, batch: Batch, kept: Mask) -> Mask:
        """A blank label names a group, but is no level of a factor."""
        blank = np.zeros(len(batch), np.bool_)
        for place in () if self.request.is_summed else self.by:
            cells = batch.columns[place]
            blank |= kept & (
                is_empty(cells) if cells.type == TEXT else np.array(cells.is_null(nan_is_null=True))
            )
            if blank.any() and self.request.options.missing != "drop":
                raise InputError(
                    f"{self.ledger.source}, {self.table.unit} {batch.lines[blank.argmax()]}, "
                    f"column {self.header[place]!r}: the label is blank. Fill it in, or leave such "
                    "rows out with --missing drop."
                )
        return blank

    def _numbers(self, batch: Batch) -> dict[str, Array]:
        try:
            return {
                role: self.readers[role].read(batch.columns[place], batch.columns)
                for role, place in self.places.items()
            }
        except BadValueError as error:
            raise self._placed(error, batch) from None

    def _placed(self, error: BadValueError, batch: Batch) -> InputError:
        place = f"{self.ledger.source}, {self._place(batch, error.row)}"
        column = self.header[self.places[error.role]]
        return InputError(f"{place}, column {column!r}: {error.problem}")

    def _excluded(self, batch: Batch) -> Mask:
        excluded = np.zeros(len(batch), np.bool_)
        for column, value in self.request.options.exclusions:
            cells = tidied(as_text(batch.columns[locate(self.header, column)]))
            rows = np.array(pc.equal(cells, tidied(texts([label_text(value)]))[0]))
            self.ledger.exclusions[f"{column}={label_text(value)}"] += int(rows.sum())
            excluded |= rows
        return excluded

    def _validate(self, batch: Batch, columns: dict[str, Array]) -> None:
        try:
            validate_kinds(columns, self.request.kinds)
            # A group's other rows may have room for this one's events.
            if self.by and self.request.is_summed:
                self._note(Event.LATE, batch, overfull(columns))
            else:
                validate_room(columns)
        except BadValueError as error:
            kind, value = self.request.kinds[error.role], columns[error.role][error.row]
            advice = "Correct the row, or check that the right column is named."
            if kind.is_whole and 0 < value < 100 and not value.is_integer():
                advice = RATES_ARE_NOT_COUNTS
            elif kind is Kind.OUTCOME and value > 1:
                advice = "If a row holds several trials, use --successes with --trials."
            raise BadValueError(error.role, error.row, f"{error.problem} {advice}") from None

    def _note(self, event: Event, batch: Batch, rows: Mask) -> Mask:
        if rows.any():
            self.ledger.record(event, int(rows.sum()), self._place(batch, int(rows.argmax())))
        return rows

    def _place(self, batch: Batch, row: int) -> str:
        labels = (
            f"{self.header[i]} {quote(as_text(batch.columns[i][row : row + 1])[0].as_py())}"
            for i in self.by
        )
        return ", ".join([f"{self.table.unit} {batch.lines[row]}", *labels])


def _without(rows: Mask, batch: Batch, columns: dict[str, Array]) -> tuple[Batch, dict[str, Array]]:
    if not rows.any():
        return batch, columns
    return batch.only(~rows), {role: column[~rows] for role, column in columns.items()}


def _resolve_blanks(columns: Columns, request: Request, rows: int) -> tuple[Mask, Mask]:
    """Which rows to drop, and in which to read the blank count as 0."""
    blank = {role: np.isnan(column) for role, column in columns.items()}
    drop, zero = np.zeros(rows, np.bool_), np.zeros(rows, np.bool_)
    for mask in blank.values():
        drop |= mask
    missing = request.options.missing
    if missing == "drop" or not drop.any():
        return drop, zero

    observed = _count_role(columns)
    size = next((role for role in ("trials", "exposure") if role in columns), None)
    if size is not None:
        # With no trials the count can only be 0, and the group keeps its place.
        zero = blank[observed] & (~blank[size] if missing == "zero" else columns[size] == 0)
        _refuse(
            blank[observed] & ~blank[size] & ~zero,
            observed,
            f"the count is blank though {request.names[size]!r} is not. "
            "Use --missing zero if a blank means none, or --missing drop if it means unknown.",
        )
    elif missing == "zero" and request.kinds.get(observed) in _MAY_COUNT_NONE:
        zero = blank[observed]

    for role in sorted(columns.keys() - {observed}):
        informative = ~blank[observed] & ((columns[observed] != 0) | (role != size))
        _refuse(
            blank[role] & informative,
            role,
            f"the cell is blank though {request.names[observed]!r} is not. "
            "Fill it in, or leave such rows out with --missing drop.",
        )
    return drop & ~zero, zero


def _count_role(columns: Columns) -> str:
    """The role of what was observed, as against how much it was observed in."""
    return next((role for role in ("successes", "values") if role in columns), next(iter(columns)))


def _refuse(rows: Mask, role: str, problem: str) -> None:
    if rows.any():
        raise BadValueError(role, int(rows.argmax()), problem)
