"""The form that every source is brought to: a header, and batches of cells as Arrow arrays."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescheck.models.errors import InputError, unknown
from bayescheck.reading.ledger import quote
from bayescheck.reading.records import LONE, Request

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.int64]

TEXT = pa.large_string()
BATCH_ROWS = 250_000


class UnknownColumnError(InputError):
    """Its message does not name the file."""


@dataclass(frozen=True)
class Batch:
    """Some rows, by column. Text has the type `TEXT` and no nulls, except that labels which are
    to be summed by may stay as a dictionary."""

    columns: Sequence[pa.Array]
    lines: Indices
    """Where each row starts in its source, counting from 1."""
    is_last: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def only(self, keep: Mask) -> Batch:
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: Indices | list[int]) -> Batch:
        return Batch([column.take(rows) for column in self.columns], self.lines[rows], self.is_last)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    batches: Iterable[Batch]
    unit: str = "row"
    """What goes before a row's number in a message."""
    separator: str | None = None
    """Hints at the decimal mark: semicolons are used where commas are taken."""
    is_export: bool = False
    """Whether it was laid out for people to read, and so may hold totals."""


def locate(header: Sequence[str], name: str) -> int:
    """The column called `name`. Case and spaces count only where they tell columns apart."""
    if name == LONE:
        if len(header) == 1:
            return 0
        raise InputError(
            f"The table has {len(header)} columns: {quote(', '.join(header))}. Name the one to "
            "read, as with --values."
        )
    alike = [i for i, title in enumerate(header) if fold(title) == fold(name)]
    found = [i for i in alike if header[i].strip() == name.strip()] or alike
    if not found:
        titles = filter(None, (title.strip() for title in header))
        raise UnknownColumnError(unknown("column", name, titles))
    if len(found) > 1:
        places = " and ".join(str(i + 1) for i in found)
        raise InputError(f"Columns {places} are each named {name!r}. Rename all but one.")
    return found[0]


def value_columns(header: Sequence[str], request: Request) -> list[int]:
    return [locate(header, name) for name in request.names.values()]


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).strip("\ufeff")


def texts(strings: Iterable[str]) -> pa.Array:
    return pa.array(strings, TEXT)


def matches(cells: pa.Array, pattern: str) -> Mask:
    """Which cells match the pattern from end to end, in either case."""
    return np.array(pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$"))


def mentions(cells: pa.Array, pattern: str) -> bool:
    """Whether the pattern occurs in the cells run together: far quicker than asking each."""
    if not len(cells):
        return False
    data, ends = _bytes_of(cells)
    joined = pa.Array.from_buffers(TEXT, 1, [None, pa.py_buffer(ends), data])
    return bool(pc.match_substring_regex(joined, f"(?i){pattern}")[0].as_py())


def has_letters(cells: pa.Array) -> bool:
    """Other than an exponent's. It is many times quicker than a pattern."""
    if not len(cells):
        return False
    data, (start, stop) = _bytes_of(cells)
    own = np.frombuffer(data, np.uint8)[start:stop]
    return bool(((own > ord("9")) & (own | 0x20 != ord("e"))).any())


def _bytes_of(cells: pa.Array) -> tuple[pa.Buffer, Indices]:
    """The buffer, and where in it these cells start and stop."""
    _, offsets, data = cells.buffers()
    return data, np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]


def line_ends(data: bytes) -> int:
    """Twenty times as quick as `count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def lengths(cells: pa.Array) -> Indices:
    """In bytes."""
    return np.asarray(pc.binary_length(cells))


def is_empty(cells: pa.Array) -> Mask:
    return np.array(pc.or_(pc.utf8_is_space(cells), lengths(cells) == 0))


def label_text(value: object) -> str:
    """A value as a person would have typed it."""
    match value:
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        # A larger float has lost digits, and must not pass for an exact id.
        case float() if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        case datetime() if value.time() == time():
            return str(value.date())
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value).encode(errors="backslashreplace").decode()


def number_text(value: object) -> str:
    """As `label_text`, with an exponent on fractions so that 1.204 cannot pass for 1204."""
    text = label_text(value)
    return f"{text}e0" if isinstance(value, float) and "." in text and "e" not in text else text


def from_objects(values: Sequence[object], are_numbers: bool) -> pa.Array:
    """Python's or pandas' values in their own type, or as text if they have several."""
    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:
        import pandas as pd

        text = number_text if are_numbers else label_text
        return texts("" if pd.isna(value) is True else text(value) for value in values)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def as_cells(array: pa.Array) -> pa.Array:
    """An Arrow column in the form that a `Batch` holds."""
    if pa.types.is_dictionary(array.type):
        array = as_cells(array.dictionary).take(array.indices)
    is_text = array.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
    return array.cast(TEXT).fill_null("") if is_text else array


def as_text(array: pa.Array) -> pa.Array:
    if (array := as_cells(array)).type == TEXT or pa.types.is_integer(array.type):
        return array.cast(TEXT).fill_null("")
    if isinstance(array.type, pa.BaseExtensionType):  # Only pandas can spell its periods.
        return texts(map(label_text, array.to_pandas().astype(object).fillna("")))
    if pa.types.is_nested(array.type):
        return texts(map(label_text, array.to_pylist()))
    distinct = array.dictionary_encode(null_encoding="encode")
    return texts(map(label_text, distinct.dictionary.to_pylist())).take(distinct.indices)
