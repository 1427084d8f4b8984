"""How the lines of a text file split into cells: the way that shows the user's columns."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import itemgetter

from bayescheck.reading.exports.header import HEADER_SEARCH_ROWS, Merit, Row, likeliest
from bayescheck.reading.records import LONE, Request


@dataclass(frozen=True)
class Dialect:
    separator: str
    padding: str | None = None
    """The pattern of the spaces that stand for it, where columns are aligned."""
    has_row_names: bool = False

    def separated(self, text: str) -> str:
        if self.padding is None:
            return text
        text = re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]+$", "", text)
        if '"' not in text:
            return re.sub(self.padding, self.separator, text)
        return re.sub(
            rf'("[^"\n]*")|{self.padding}', lambda found: found[1] or self.separator, text
        )

    def split(self, lines: Sequence[str], first: int) -> list[Row]:
        """The rows in some lines from the head of a file."""
        reader = csv.reader(
            map(self.separated, lines), delimiter=self.separator, skipinitialspace=True
        )
        rows, line = [], first
        try:
            for cells in reader:
                rows.append(Row(line, cells))
                line = first + reader.line_num
        except csv.Error:  # The wrong separator can make a cell overlong.
            rows.append(Row(line, []))
        return rows


# The first wins a tie, so that 4,5 stays one cell in a lone column.
# In the last, a label may have a space.
_DIALECTS = [*map(Dialect, "\t;|,"), Dialect("\t", r"[ \t]+"), Dialect("\t", r"[ \t]{2,}|\t")]


def choose_dialect(
    lines: Sequence[str], start: int, request: Request
) -> tuple[Merit, Dialect, list[Row]]:
    """With the merit of its likeliest header, and the first rows from `lines[start]` on."""
    found: list[tuple[tuple[int, ...], tuple[Merit, Dialect, list[Row]]]] = []
    for dialect in _DIALECTS:
        rows = dialect.split(lines[start : start + HEADER_SEARCH_ROWS], start + 1)
        merit, top = likeliest(rows, request.wanted)
        if _has_row_names(rows[top], rows[top + 1 :], dialect, lines):
            rows[top] = Row(rows[top].line, ["", *rows[top].cells])
            merit, dialect = merit._replace(fits=True), replace(dialect, has_row_names=True)
        if dialect.padding:  # Spaces are in prose and in labels too, so they must make a table.
            is_table = merit.fits and any(row.has_value for row in rows[top + 1 :] or rows)
            is_plausible = is_table or (merit.named > 1 and merit.named == len(request.wanted))
        elif LONE in request.wanted and found:  # A mark that makes no table is part of the cell.
            is_plausible = merit.fits and dialect.separator != request.options.decimal
        else:
            is_plausible = True
        if is_plausible:
            full = sum(len(row.cells) == len(rows[top].cells) for row in rows)
            rank = (
                merit.named,
                merit.fits,
                not dialect.padding,
                full if dialect.padding else merit.words,
            )
            found.append((rank, (merit, dialect, rows)))
    return max(found, key=itemgetter(0))[1]


def _has_row_names(
    header: Row, below: Sequence[Row], dialect: Dialect, lines: Sequence[str]
) -> bool:
    """R leaves the row names out of the header. An unquoted 1,204 makes a row longer too."""
    below = [row for row in below if row.filled]
    if not below or any(len(row.cells) != len(header.cells) + 1 for row in below):
        return False
    names = [row.cells[0] for row in below]
    if len(set(names)) < len(names) or not any(row.cells[-1].strip() for row in below):
        return False
    are_quoted = all(lines[row.line - 1].startswith('"') for row in (header, *below))
    are_counted = all(map(str.isdecimal, names)) and all(
        int(earlier) < int(later) for earlier, later in pairwise(names)
    )
    are_tabbed = dialect.separator == "\t" and not dialect.padding
    return are_quoted or are_tabbed or (are_counted and len(header.cells) > 1)
