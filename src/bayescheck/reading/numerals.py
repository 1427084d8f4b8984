"""The ways in which people write numbers, outcomes and "no value"."""

import math
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.reading.table import TEXT, Mask, as_cells, matches, mentions

BLANKS = ["", ".", "-", "--", "---", "–", "—", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "\\n"]
BLANKS += ["null", "none"]
OUTCOME_PAIRS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("是", "否")]
OUTCOME_PAIRS += [("ja", "nein"), ("oui", "non"), ("sí", "no"), ("si", "no"), ("wahr", "falsch")]
OUTCOME_PAIRS += [("vrai", "faux"), ("success", "failure"), ("heads", "tails")]
_OUTCOMES = {
    word: value for pair in OUTCOME_PAIRS for word, value in zip(pair, (1.0, 0.0), strict=True)
}
BLANK_WORDS = dict.fromkeys(BLANKS, math.nan)
OUTCOME_WORDS = BLANK_WORDS | _OUTCOMES

# No one groups thousands before an exponent, so either mark there is the decimal one.
SCIENTIFIC = r"[+-]?(\d+[.,]?\d*|[.,]\d+)e[+-]?\d+"
BY_DECIMAL_MARK = {
    # The groups of two are for lakhs and crores: 12,34,567.
    ".": r"[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)",
    ",": r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)",
}
NUMBER = rf"\s*({'|'.join([*BY_DECIMAL_MARK.values(), SCIENTIFIC])})\s*"

GLANCE = 1000
"""Rows enough to show a column's habits."""

_REWRITES = [
    (r"\p{Cf}|\x00+$", ""),  # Invisible direction marks, byte-order marks and padding.
    (r'^="(.*)"$|^\x27', r"\1"),  # How exports keep a spreadsheet from reformatting a cell.
    (r"[−–]", "-"),
    (r"^([(+-]?)\p{Sc} ?| ?\p{Sc}(\)?)$", r"\1\2"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # Accountants' negatives.
]
_SPACED_THOUSANDS = r"^([+-]?\d{1,3})(?:[ '’](\d{3}))" + r"(?:[ '’](\d{3}))?" * 3 + r"([.,]\d*)?$"


def is_value(cell: str) -> bool:
    """A rough test of one cell: whether it is a number or an outcome, and not prose."""
    return cell.strip().lower() in _OUTCOMES or bool(re.fullmatch(r"\W*\d[\d\W_eE]*", cell))


def is_number(cell: str) -> bool:
    """Whether a cell is a bare number, and not a date, a range or a percentage."""
    return re.fullmatch(NUMBER, cell, re.IGNORECASE) is not None


def plain(cells: pa.Array) -> pa.Array:
    """Numerals with nothing but digits, a sign, points, commas and an exponent."""
    if not mentions(cells, r"[^\d.,e+-]") and not pc.any(pc.ends_with(cells, "-")).as_py():
        return cells
    # Normalising narrows full-width digits, but would also turn 10² into 102.
    cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\p{No}", "?"), "NFKC")
    for pattern, replacement in [*_REWRITES, (_SPACED_THOUSANDS, r"\1\2\3\4\5\6")]:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def reads_two_ways(cells: pa.Array) -> Mask:
    return matches(cells, r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def votes(cells: pa.Array) -> tuple[int, int]:
    """How many cells can be read only with a decimal point, and only with a decimal comma."""
    point, comma = (matches(cells, BY_DECIMAL_MARK[mark]) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def decimal_mark(
    cells: pa.Array, are_counts: bool, separator: str | None, neighbours: Sequence[pa.Array]
) -> str | None:
    """Whether 1,204 is about one or about a thousand; None if nothing in the table shows it."""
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
    for column in (as_cells(column[:GLANCE]) for column in columns):
        if column.type != TEXT:
            continue
        cells = pc.replace_substring_regex(column, r"[\p{Z}%\p{Sc}]", "")
        if not matches(cells, r".*\pL{4}.*").any():
            marks |= {mark for mark, count in zip(".,", votes(cells), strict=True) if count}
    return marks.pop() if len(marks) == 1 else None
