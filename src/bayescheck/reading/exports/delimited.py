"""Separated text, read block by block with every line accounted for."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from bayescheck.models.errors import InputError
from bayescheck.reading.cells import TEXT
from bayescheck.reading.exports.grid import FOOTER_SEARCH_ROWS, Grid, Row
from bayescheck.reading.exports.header import HEADER_SEARCH_ROWS, find_header
from bayescheck.reading.ledger import Event, Ledger
from bayescheck.reading.records import Request
from bayescheck.reading.table import Batch, Table, locate

# The first wins a tie, so that in a table of one column 4,5 stays one cell.
SEPARATORS = "\t,;|"


def read_delimited(blocks: Iterator[str], request: Request, ledger: Ledger) -> Table:
    """The separator is the one that splits a line into the user's column names."""
    start = next(blocks)
    head = [f"{line}\n" for line in start.split("\n", HEADER_SEARCH_ROWS)[:-1]]
    splits = {separator: _split_head(head, separator) for separator in SEPARATORS}
    found = {
        separator: find_header([row.cells for row in rows[:-1]], request.wanted)
        for separator, rows in splits.items()
    }
    separator = max(found, key=lambda separator: found[separator][0])
    *title, header, below = splits[separator][: found[separator][1] + 2]

    value_columns = [locate(header.cells, name) for name in request.names.values()]
    spaced = f"{separator} " in head[header.line - 1]
    grid = Grid(len(header.cells), value_columns, "line", ledger, spaced)
    grid.note(Event.TITLE, title)
    body = chain([start[sum(map(len, head[: below.line - 1])) :]], blocks)
    batches = _Parser(grid, separator, below.line).batches(body)
    return Table(header.cells, map(grid.without_empty_rows, batches), grid.unit, separator, True)


def _split_head(lines: Sequence[str], separator: str) -> list[Row]:
    """The first rows, and an empty one that marks where they end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error:  # The wrong separator can make a cell overlong.
        rows.append(Row(line, []))
    return [*rows, Row(line, [])]


@dataclass
class _Parser:
    grid: Grid
    separator: str
    line: int
    """The number of the first line not yet parsed."""

    def batches(self, blocks: Iterator[str]) -> Iterator[Batch]:
        held, pending = self.grid.batch([]), ""
        for block in blocks:
            if len(held):
                yield held
            # The last lines wait for the next block: if there is none, they may be a footer.
            text = pending + block
            cut = len(text)
            for _ in range(FOOTER_SEARCH_ROWS + 1):
                cut = max(text.rfind("\n", 0, cut), 0)
            body, pending = (text[: cut + 1], text[cut + 1 :]) if cut else ("", text)
            if regular := self._regular(body):
                held = regular
            else:
                rows, unfinished = self._irregular(body)
                held, pending = self.grid.batch(rows), unfinished + pending
        rows, unfinished = self._irregular(pending)
        if unfinished:
            raise self._stray_quote()
        last = self.grid.batch(self.grid.without_footer(rows))
        columns = map(pa.concat_arrays, zip(held.columns, last.columns, strict=True))
        yield Batch(list(columns), np.concatenate([held.lines, last.lines]))

    def _regular(self, text: str) -> Batch | None:
        """Parse with Arrow, many times quicker, if each line is one full row."""
        last_line = text[text.rfind("\n", 0, -1) + 1 :]
        if last_line.count('"') % 2 or self._has_spaced_quotes(text):
            return None
        names = [str(i) for i in range(self.grid.width)]
        data = text.encode()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != data.count(b"\n"):
            return None
        first, self.line = self.line, self.line + len(table)
        return Batch([c.combine_chunks() for c in table.columns], np.arange(first, self.line))

    def _irregular(self, text: str) -> tuple[list[Row], str]:
        """Parse rows of any length and height. Also gives the text of an unfinished last row."""
        lines = [f"{line}\n" for line in text.split("\n")[:-1]]
        spaced = self._has_spaced_quotes(text)
        # An open quote swallows the extra line, which is how an unfinished row shows.
        reader = csv.reader([*lines, "\n"], delimiter=self.separator, skipinitialspace=spaced)
        rows, done = [], 0
        try:
            for cells in reader:
                if (end := reader.line_num) > len(lines):
                    break
                if end - done > 1:  # A stray quote would swallow rows, so allow no sloppiness.
                    next(csv.reader(lines[done:end], reader.dialect, strict=True))
                rows.append(Row(self.line, cells))
                self.line, done = self.line + end - done, end
        except csv.Error:
            raise self._stray_quote() from None
        return rows, "".join(lines[done:])

    def _has_spaced_quotes(self, text: str) -> bool:
        return '"' in text and f'{self.separator} "' in text

    def _stray_quote(self) -> InputError:
        return InputError(
            f"{self.grid.ledger.source}, line {self.line}: a quote is not closed, or a cell is "
            f"over the limit of {csv.field_size_limit():,} characters. Close or remove the quote."
        )
