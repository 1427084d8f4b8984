"""Separated text, read block by block with every line accounted for."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from bayescheck.models.errors import InputError
from bayescheck.reading.exports.dialect import Dialect, choose_dialect
from bayescheck.reading.exports.grid import FOOTER_SEARCH_ROWS, Grid
from bayescheck.reading.exports.header import HEADER_SEARCH_ROWS, Row, count_named, find_header
from bayescheck.reading.ledger import Event, Ledger
from bayescheck.reading.numerals import is_value
from bayescheck.reading.overlap import one_behind
from bayescheck.reading.records import LONE, Request
from bayescheck.reading.table import TEXT, Batch, Table, fold, line_ends

_THREAD_BYTES = 2**19


def read_delimited(blocks: Iterator[str], request: Request, ledger: Ledger) -> Table:
    lines = _lines(next(blocks))
    dialect, head = _head(lines, request)
    header = find_header(head, request, f"{ledger.source}, line")
    above = [Row(i, [line.strip()]) for i, line in enumerate(lines[: head[0].line - 1], 1)]
    grid = Grid(header._replace(title=[*above, *header.title]), request, "line", ledger)
    top, below = head[max(header.body - 1, 0)], head[header.body :]
    grid.spaced = f"{dialect.separator} " in lines[top.line - 1]
    grid.is_aligned = dialect.padding is not None
    grid.note(Event.ROW_NAMES, below[:1] if dialect.has_row_names else [])
    first = below[0].line if below else top.line + 1 + "".join(top.cells).count("\n")
    body = chain(["".join(lines[first - 1 :])], blocks)
    batches = _Parser(grid, dialect, first).batches(map(dialect.separated, body))
    return grid.table(batches, dialect.separator)


def _lines(text: str) -> list[str]:
    """Unlike `splitlines`, this ends them only at a line feed."""
    return StringIO(text, newline="\n").readlines()


def _head(lines: Sequence[str], request: Request) -> tuple[Dialect, list[Row]]:
    """The first rows, or later ones if the user's table follows a long one."""
    names = set(map(fold, request.wanted)) - {LONE}
    merit, dialect, rows = choose_dialect(lines, 0, request)
    # NumPy writes its header as a comment.
    bare = [re.sub(r"^# *", "", line) for line in lines[:HEADER_SEARCH_ROWS]]
    if names and bare != lines[:HEADER_SEARCH_ROWS]:
        found = choose_dialect(bare, 0, request)
        if found[0].named == len(names) and found[0][:2] > merit[:2]:
            return found[1:]
    if merit.named < len(names):
        for start, line in enumerate(lines[HEADER_SEARCH_ROWS:], HEADER_SEARCH_ROWS):
            may_name = all(name in line.casefold() for name in names)
            if may_name and count_named(re.split(r'[\t;|,"]', line), names) == len(names):
                return choose_dialect(lines, start, request)[1:]
    return dialect, rows


def _parted(text: str) -> tuple[str, str]:
    """Before the lines that are searched for a footer."""
    cut = len(text)
    for _ in range(FOOTER_SEARCH_ROWS + 1):
        cut = max(text.rfind("\n", 0, cut), 0)
    return (text[: cut + 1], text[cut + 1 :]) if cut else ("", text)


@dataclass
class _Parser:
    grid: Grid
    dialect: Dialect
    line: int
    """The number of the first line not yet parsed."""

    def batches(self, blocks: Iterator[str]) -> Iterator[Batch]:
        tail = unfinished = ""

        def bodies() -> Iterator[str]:
            """The last lines wait for the next block: if there is none, they may be a footer."""
            nonlocal tail
            for block in blocks:
                body, tail = _parted(tail + block)
                yield body

        for body, columns in one_behind(lambda body: (body, self._regular(body)), bodies()):
            if unfinished:
                body, columns = unfinished + body, None
            lines = self.line + np.arange(len(columns[0]) if columns else 0)
            if columns and (own := self.grid.whole(Batch(columns, lines))):
                self.line += len(lines)
                yield own
            else:
                rows, unfinished = self._irregular(body)
                yield self.grid.batch(rows)
        rows, unfinished = self._irregular(unfinished + tail)
        if unfinished:
            raise self._stray_quote()
        yield self.grid.batch(rows, is_last=True)

    def _regular(self, text: str) -> list[pa.Array] | None:
        """Parse with Arrow, many times quicker, if each line is one full row."""
        last_line = text[text.rfind("\n", 0, -1) + 1 :]
        if last_line.count('"') % 2 or self._has_spaced_quotes(text):
            return None
        names = [str(i) for i in range(self.grid.width)]
        data = text.encode()
        # Arrow's threads part the text at any line's end, which must not lie within quotes.
        size = len(data) + 1 if '"' in text else _THREAD_BYTES
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(block_size=size, column_names=names),
                arrow_csv.ParseOptions(delimiter=self.dialect.separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != line_ends(data):
            return None
        return [column.combine_chunks() for column in table.columns]

    def _irregular(self, text: str) -> tuple[list[Row], str]:
        """Parse rows of any length and height. Also gives the text of an unfinished last row."""
        lines = _lines(text)
        spaced = self._has_spaced_quotes(text)
        # An open quote swallows the extra line, which is how an unfinished row shows.
        reader = csv.reader(
            [*lines, "\n"], delimiter=self.dialect.separator, skipinitialspace=spaced
        )
        rows, done = [], 0
        try:
            for cells in reader:
                if (end := reader.line_num) > len(lines):
                    break
                if end - done > 1:  # A stray quote would swallow rows, so allow no sloppiness.
                    next(csv.reader(lines[done:end], reader.dialect, strict=True))
                    if sum(map(self._is_whole_row, lines[done:end])) > 1:
                        raise self._stray_quote()
                rows.append(Row(self.line, cells))
                self.line, done = self.line + end - done, end
        except csv.Error:
            raise self._stray_quote() from None
        return rows, "".join(lines[done:])

    def _is_whole_row(self, line: str) -> bool:
        """Whether a line within quotes would be a row of data without them."""
        cells = line.split(self.dialect.separator)
        values = self.grid.value_columns
        is_row = len(cells) == self.grid.width and (bool(values) or self.grid.width > 1)
        return is_row and all(is_value(cells[i]) for i in values)

    def _has_spaced_quotes(self, text: str) -> bool:
        return '"' in text and f'{self.dialect.separator} "' in text

    def _stray_quote(self) -> InputError:
        return InputError(
            f"{self.grid.ledger.source}, line {self.line}: a quote is not closed on its row, or "
            f"a cell has over {csv.field_size_limit():,} characters. Close or remove the quote."
        )
