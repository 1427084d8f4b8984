"""Columns of cells as Arrow arrays: how they are spelt as text, and how text is searched."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.int64]

TEXT = pa.large_string()


def texts(strings: Iterable[str]) -> pa.Array:
    return pa.array(strings, TEXT)


def matches(cells: pa.Array, pattern: str) -> Mask:
    """Which cells match the pattern from end to end, in either case."""
    return np.array(pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$"))


def mentions(cells: pa.Array, pattern: str) -> bool:
    """Whether the pattern occurs in the cells run together: far quicker than asking each."""
    if not len(cells):
        return False
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    joined = pa.Array.from_buffers(TEXT, 1, [None, pa.py_buffer(ends), data])
    return bool(pc.match_substring_regex(joined, f"(?i){pattern}")[0].as_py())


def is_empty(cells: pa.Array) -> Mask:
    return np.array(pc.equal(pc.utf8_trim_whitespace(cells), ""))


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
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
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
