"""Between Arrow, NumPy and Python by way of buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than most reads.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.int64]

TEXT = pa.large_string()


def texts(strings: Iterable[str]) -> pa.Array:
    encoded = [string.encode(errors="backslashreplace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers)


def to_arrow(indices: Indices) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(indices), [None, pa.py_buffer(indices)])


def to_numpy(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """A read-only view. What stands in the place of a null is arbitrary."""
    array = array.cast(pa.from_numpy_dtype(dtype), safe=False)
    values = np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))
    return values[array.offset :]


def to_mask(flags: pa.Array) -> Mask:
    return to_numpy(flags, np.uint8).astype(np.bool_)


def select(array: pa.Array, keep: Mask) -> pa.Array:
    return array if keep.all() else array.take(to_arrow(np.flatnonzero(keep)))


def matches(cells: pa.Array, pattern: str) -> Mask:
    """Which cells match the pattern from end to end, in either case."""
    return to_mask(pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$"))


def mentions(cells: pa.Array, pattern: str) -> bool:
    """Whether the pattern occurs in the cells run together: far quicker than asking each."""
    if not len(cells):
        return False
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    joined = pa.Array.from_buffers(TEXT, 1, [None, pa.py_buffer(ends), data])
    return bool(pc.match_substring_regex(joined, f"(?i){pattern}")[0].as_py())


def is_empty(cells: pa.Array) -> Mask:
    return np.logical_not(to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells)), np.int64))
