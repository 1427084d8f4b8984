"""Finding the user's columns, and the row that names them."""

from collections.abc import Iterable, Sequence

from bayescheck.reading.table import fold

HEADER_SEARCH_ROWS = 200


def count_named(row: Iterable[str], wanted: Iterable[str]) -> int:
    return len(set(map(fold, wanted)).intersection(map(fold, row)))


def find_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[str]
) -> tuple[tuple[int, bool, int], int]:
    """The merit and index of the likeliest header among the first rows of a table.

    It names the most of the user's columns. A title may name one too, so a tie goes to the row
    as wide as those below it, then to the one with the most words, then to the first.
    """

    def merit(index: int) -> tuple[int, bool, int]:
        row = rows[index]
        below = [len(other) for other in rows[index + 1 : index + 21] if other]
        fits = len(row) > 1 and 2 * below.count(len(row)) >= len(below)
        words = sum(any(map(str.isalpha, cell)) for cell in row)
        return count_named(row, wanted), fits, words

    best = max(range(len(rows)), key=merit)
    return merit(best), best
