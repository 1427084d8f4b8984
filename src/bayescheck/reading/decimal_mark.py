"""Whether 1,204 is about one or about a thousand: settled by evidence, or left to the user."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.reading.cells import Mask, matches
from bayescheck.reading.numerals import BY_DECIMAL_MARK

GLANCE = 1000
"""Rows enough to show a column's habits."""


def reads_two_ways(cells: pa.Array) -> Mask:
    return matches(cells, r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def votes(cells: pa.Array) -> tuple[int, int]:
    """How many cells can be read only with a decimal point, and only with a decimal comma."""
    point, comma = (matches(cells, BY_DECIMAL_MARK[mark]) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def settle(
    cells: pa.Array, are_counts: bool, separator: str | None, neighbours: Sequence[pa.Array]
) -> str | None:
    """The decimal mark of a column, or None if nothing shows it."""
    open_cells = cells.filter(reads_two_ways(cells))
    with_point = int(matches(open_cells, r".*\..*").sum())
    with_comma = len(open_cells) - with_point
    point, comma = votes(cells)
    if point > comma:
        return "."
    if comma:
        # One mistyped 1,5 must not turn a column of 1.204 into thousands.
        return "," if comma >= with_point or separator == ";" else None
    if bool(with_point) == bool(with_comma):
        return None

    nearby = _mark_nearby(neighbours)
    if with_point and separator == ",":
        # Only a count of 25.000 among counts such as 58 gives pause in a file like this.
        return None if are_counts and nearby != "." and matches(cells, r"\d+").any() else "."
    if are_counts:
        decimal, grouping = (".", ",") if with_point else (",", ".")
        whole_anyway = matches(open_cells, ".*000").all() and not matches(cells, r"\d+").any()
        if not whole_anyway and (with_comma or separator == ";"):
            return grouping if nearby != decimal or separator != ";" else None
        return nearby or ("." if separator == "," else None)
    if with_point and separator != ";":
        return None if nearby == "," else "."
    return nearby


def _mark_nearby(columns: Sequence[pa.Array]) -> str | None:
    """The mark used by the table's columns of numbers, if they agree."""
    marks = set()
    for column in columns:
        cells = pc.replace_substring_regex(column[:GLANCE], r"[\p{Z}%\p{Sc}]", "")
        if not matches(cells, r".*\pL{4}.*").any():
            marks |= {mark for mark, count in zip(".,", votes(cells), strict=True) if count}
    return marks.pop() if len(marks) == 1 else None
