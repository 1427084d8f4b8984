"""Finding the row that names the columns, or that there is none. A value is not a header."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from bayescheck.models.errors import InputError
from bayescheck.reading.ledger import quote
from bayescheck.reading.numerals import BLANKS, OUTCOME_PAIRS, is_number, is_value
from bayescheck.reading.records import LONE, Request
from bayescheck.reading.table import fold

HEADER_SEARCH_ROWS = 200
COMMENT = r"#([\s#-].*)?"
"""Not a hashtag, nor #N/A."""
_GLANCE = 20
"""Rows enough to show how wide a table is."""
_BY_POSITION = "call the columns column1, column2 and so on"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def has_value(self) -> bool:
        return any(map(is_value, self.cells))

    @property
    def is_gap(self) -> bool:
        """Empty, or a comment."""
        filled = self.filled
        return not filled or (len(filled) == 1 and bool(re.fullmatch(COMMENT, filled[0])))

    def __str__(self) -> str:
        return quote(",".join(self.filled))


class Merit(NamedTuple):
    """How like the header a row is."""

    named: int
    """How many of the user's columns it names."""
    fits: bool
    """Whether it is as wide as the rows below it. A title may name a column too."""
    words: int


class Header(NamedTuple):
    names: list[str]
    title: Sequence[Row]
    body: int
    """The index of the first row of data."""
    written: Sequence[str] = ()
    """The names that are in the file, and were not given by position."""


def count_named(row: Iterable[str], wanted: Iterable[str]) -> int:
    return len(set(map(fold, wanted)).intersection(map(fold, row)) - {LONE})


def likeliest(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[Merit, int]:
    """The best row, with its index. A tie goes to the first."""

    def merit(index: int) -> Merit:
        cells = rows[index].cells
        below = [len(row.cells) for row in rows[index + 1 : index + 1 + _GLANCE] if row.cells]
        fits = 2 * below.count(len(cells)) >= len(below) and bool(below or not index)
        words = sum(any(map(str.isalpha, cell)) for cell in cells)
        return Merit(count_named(cells, wanted), fits and len(cells) > 1, words)

    best = max(range(len(rows)), key=merit)
    return merit(best), [row.cells for row in rows].index(rows[best].cells)


def find_header(rows: Sequence[Row], request: Request, place: str) -> Header:
    """Among the first rows. `place` goes before a row's number in a message."""
    merit, top = likeliest(rows, request.wanted)
    is_wide = merit.fits and any(cell.strip() for row in rows for cell in row.cells[1:])
    if LONE in request.wanted and not is_wide:
        return _of_lone_column(rows, request, place)
    if not merit.named and all(re.fullmatch(r"column\d+", fold(name)) for name in request.wanted):
        return _by_position(rows, len(rows[top].cells))
    header = rows[top]
    below = [row for row in rows[top + 1 :] if len(row.cells) == 1 or row.cells != header.cells]
    names = [cell if cell.strip() else f"column{i + 1}" for i, cell in enumerate(header.cells)]
    wanted = set(map(fold, request.wanted))
    is_label = not request.names and (len(names) == 1 or any(map(is_number, names)))
    for i, name in enumerate(header.cells if not request.options.header else ()):
        column = [row.cells[i] for row in below if i < len(row.cells)]
        if (fold(name) in wanted or not merit.named) and _is_datum(name, header, column, is_label):
            raise InputError(
                f"{place} {header.line}, {header}: {quote(name)} is a value, so this row is not "
                f"taken for a header. If the file has none, {_BY_POSITION}; a lone column needs "
                "no name. If this is its header, add --header."
            )
    for row, after in pairwise(rows[:top]):
        if merit.named and count_named(row.cells, wanted) == merit.named and is_heading(row, after):
            raise two_tables(place, header)
    return Header(names, rows[:top], top + 1, header.filled)


def is_heading(row: Row, after: Row) -> bool:
    """Whether a row of words stands over a row with values, as a header does."""
    words = [i for i, cell in enumerate(row.cells) if cell.strip().lower() not in BLANKS]
    over = [i for i in words if i < len(after.cells) and is_value(after.cells[i])]
    return len(words) > 1 and bool(over) and not any(map(is_number, row.cells))


def two_tables(place: str, row: Row) -> InputError:
    return InputError(
        f"{place} {row.line}, {row}: a second table has the columns that were asked for, and may "
        "count the same things again. Save the one that you want in a file of its own."
    )


def _is_datum(cell: str, row: Row, below: Sequence[str], is_label: bool) -> bool:
    if is_number(cell):  # Beside a word such as "country", a year is the name of a column.
        is_year = re.fullmatch(r"\s*(19|20)\d\d\s*", cell) is not None
        return not (is_year and any(map(str.isalpha, "".join(row.cells))))
    word, others = fold(cell), set(map(fold, below))
    if is_label and word in others:
        return True
    # Over numbers, n and success are names. Over y and n, n is an outcome.
    kin = {other for pair in OUTCOME_PAIRS if word in pair for other in pair}
    return bool(kin & others) and not any(map(is_number, others))


def _by_position(rows: Sequence[Row], width: int) -> Header:
    """The data start at the first row that is full, or that has a value where a title has none."""
    starts = (not row.is_gap and (len(row.cells) >= width or row.has_value) for row in rows)
    body = next((i for i, is_start in enumerate(starts) if is_start), 0)
    width = max(width, len(rows[body].cells))
    return Header([f"column{i + 1}" for i in range(width)], rows[:body], body)


def _of_lone_column(rows: Sequence[Row], request: Request, place: str) -> Header:
    places = [i for i, row in enumerate(rows) if not row.is_gap] or [0]
    column = ["".join(rows[i].cells[:1]) for i in places]
    is_label = not request.names
    words = 1
    if not request.options.header:
        are_words = (_is_word(cell, column[i + 1 :], is_label) for i, cell in enumerate(column))
        words = len(list(takewhile(bool, are_words)))
    if not words:
        return Header(["column1"], rows[: places[0]], places[0])
    top = rows[places[words - 1]]  # Words above the last are a title.
    # Among labels, only numbers below show a header. Among numbers, "about 4.5" may be one.
    is_unclear = (
        not all(map(is_value, column[1:]))
        if is_label
        else re.search(r"\s\d[\d.,]*\s*$", top.cells[0])
    )
    if is_unclear and not request.options.header:
        first = rows[places[0]] if is_label else top
        raise InputError(
            f"{place} {first.line}: {first} may be a header or an observation. If it is the "
            "header, add --header. If it is not, add --values column1."
        )
    return Header(top.cells[:1], rows[: places[words - 1]], places[words - 1] + 1, top.cells[:1])


def _is_word(cell: str, below: Sequence[str], is_label: bool) -> bool:
    is_failed_number = fold(cell) in BLANKS or re.fullmatch(r"\W?inf(inity)?|#\S+[!?]", fold(cell))
    if is_failed_number or not re.match(r"\W*[^\W\d]", cell):
        return False
    return not _is_datum(cell, Row(0, []), below, is_label)
