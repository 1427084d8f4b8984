"""What text files and worksheets share: a title above, a footer below, and rows of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescheck.models.errors import InputError
from bayescheck.reading.cells import is_empty, texts
from bayescheck.reading.ledger import Event, Ledger, quote
from bayescheck.reading.numerals import is_value
from bayescheck.reading.table import Batch

FOOTER_SEARCH_ROWS = 50


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


@dataclass(frozen=True)
class Grid:
    width: int
    value_columns: Sequence[int]
    unit: str
    ledger: Ledger
    spaced: bool = False
    """Whether a space follows the separators of the header."""

    def note(self, event: Event, rows: Sequence[Row]) -> None:
        if rows := [row for row in rows if row.filled]:
            first = f"{self.unit} {rows[0].line}, {quote(','.join(rows[0].filled))}"
            self.ledger.record(event, len(rows), first)

    def without_footer(self, rows: list[Row]) -> list[Row]:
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

    def batch(self, rows: Sequence[Row]) -> Batch:
        for line, cells in rows:
            if len(cells) > self.width and "".join(cells[self.width :]).strip():
                raise InputError(
                    f"{self.ledger.source}, {self.unit} {line}: {quote(','.join(cells))} has "
                    f"{len(cells)} cells, but the header has {self.width}. "
                    "Put quotes around any value that contains the separator."
                )
        self.note(Event.SHORT, [row for row in rows if len(row.cells) < self.width])
        if any(len(row.cells) == self.width and row.filled for row in rows):
            self.note(Event.LONG, [row for row in rows if len(row.cells) > self.width])
        columns = [
            texts(cells[i] if i < len(cells) else "" for _, cells in rows)
            for i in range(self.width)
        ]
        return Batch(columns, np.array([row.line for row in rows], np.int64))

    def without_empty_rows(self, batch: Batch) -> Batch:
        if self.width == 1:  # Here an empty row is a blank observation, and is counted as one.
            return batch
        empty = np.ones(len(batch), np.bool_)
        for column in batch.columns:
            if empty.any():
                empty &= is_empty(column)
        return batch.only(~empty)
