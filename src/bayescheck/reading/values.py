"""A column of cells as numbers, with NaN for a blank."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.columns import Array, BadValueError, Kind
from bayescheck.reading import numerals
from bayescheck.reading.ledger import quote
from bayescheck.reading.records import READS_TWO_WAYS
from bayescheck.reading.table import TEXT, Indices, as_text, matches, mentions, texts

RATES_ARE_NOT_COUNTS = (
    "A rate cannot stand in for a count, as it does not say how much data is behind it: "
    "name the column of counts."
)


@dataclass
class ValueReader:
    """Reads one column batch by batch, holding it to one decimal mark and one currency."""

    role: str
    kind: Kind
    separator: str | None
    mark: str | None
    currencies: set[str] = field(default_factory=set)
    only_as_count: str | None = None
    """A cell that was read on the assumption that it is a count."""

    def read(self, cells: pa.Array, neighbours: Sequence[pa.Array]) -> Array:
        if cells.type != TEXT:
            return self._typed(cells)
        if self.mark is None:
            point, comma = numerals.votes(cells[: numerals.GLANCE])
            self.mark = "." if point > comma else None
        if (bare := self._bare(cells)) is not None:
            return bare

        cells = pc.utf8_trim_whitespace(cells)
        words = numerals.OUTCOME_WORDS if self.kind is Kind.OUTCOME else numerals.BLANK_WORDS
        found = pc.index_in(pc.utf8_lower(cells), value_set=texts(words))
        numeral = np.array(found.is_null())
        values: Array = np.array(list(words.values()))[found.fill_null(0)]
        if numeral.any():
            rows = np.flatnonzero(numeral)
            values[rows] = self._numerals(cells.filter(numeral), rows, neighbours)
        return values

    def _typed(self, cells: pa.Array) -> Array:
        tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
        if pa.types.is_decimal(cells.type):  # By way of text, which rounds as a CSV would.
            cells = cells.cast(TEXT)
        elif cells.null_count < len(cells) and not any(test(cells.type) for test in tests):
            row = int(np.array(cells.is_valid()).argmax())
            shown = quote(as_text(cells[row : row + 1])[0].as_py())
            problem = f"{shown} is a {cells.type}, not a number. Convert the column first."
            raise BadValueError(self.role, row, problem)
        if cells.null_count == len(cells):
            return np.full(len(cells), np.nan)
        return _floats(cells)

    def _bare(self, cells: pa.Array) -> Array | None:
        """Numbers as programs write them; None if there is anything else."""
        if self.mark != "." and mentions(cells, r"\."):  # A point may group thousands.
            return None
        with suppress(pa.ArrowInvalid):
            _floats(cells[: numerals.GLANCE])  # Arrow is slow to fail on many cells.
            return _floats(cells)
        return None

    def _numerals(self, typed: pa.Array, rows: Indices, neighbours: Sequence[pa.Array]) -> Array:
        if (bare := self._bare(typed)) is not None:
            return bare

        def refuse(index: int | np.intp, problem: str) -> BadValueError:
            shown = quote(typed[int(index)].as_py())
            return BadValueError(self.role, int(rows[index]), f"{shown} {problem}")

        if mentions(typed, r"\p{Sc}"):
            signs = pc.replace_substring_regex(typed, r"\P{Sc}", "")
            for sign in filter(None, signs.unique().to_pylist()):
                self.currencies.add(sign)
                if len(self.currencies) > 1:
                    index = signs.to_pylist().index(sign)
                    raise refuse(index, "is in a second currency. Convert them all to one.")

        cells = numerals.plain(typed)
        if self.mark is None:
            self.mark = numerals.decimal_mark(cells, self.kind.is_whole, self.separator, neighbours)
        if self.mark is None and (two_ways := numerals.reads_two_ways(cells)).any():
            if self.kind is Kind.AMOUNT:  # whether it holds counts is known only at the end
                self.mark = numerals.decimal_mark(cells, True, self.separator, neighbours)
                self.only_as_count = quote(typed[int(two_ways.argmax())].as_py())
            if self.mark is None:
                raise refuse(two_ways.argmax(), READS_TWO_WAYS)
        mark = self.mark or "."
        readable = matches(cells, f"{numerals.BY_DECIMAL_MARK[mark]}|{numerals.SCIENTIFIC}")
        if not readable.all():
            index = int(readable.argmin())
            raise refuse(index, self._why_unreadable(cells[index : index + 1]))

        grouping = "," if mark == "." else "."
        if mentions(cells, "e"):
            cells = pc.replace_substring_regex(cells, r"[.,](\d*[eE])", rf"{mark}\1")
        cells = pc.replace_substring(pc.replace_substring(cells, grouping, ""), ",", ".")
        return _floats(cells)

    def _why_unreadable(self, cell: pa.Array) -> str:
        if matches(cell, r".*\d ?%")[0]:
            if self.kind.is_whole:
                return f"is a rate. {RATES_ARE_NOT_COUNTS}"
            return "is a percentage, which reads two ways. Write it without the % sign."
        if any(numerals.votes(cell)):
            return (
                f"does not fit the decimal mark {self.mark or '.'!r} that the column is read with. "
                "Write all its numbers one way, or name the mark with --decimal."
            )
        expected = "0 or 1, yes or no, true or false" if self.kind is Kind.OUTCOME else "a number"
        return f"is not {expected}. Correct it, or delete the row if it is not an observation."


def _floats(cells: pa.Array) -> Array:
    return np.asarray(cells.cast(pa.float64(), safe=False))
