"""Which group each row belongs to. Groups are numbered in order of first appearance."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.reading.table import TEXT, Indices, as_cells, as_text, lengths

type Keys = dict[str, pa.Array]
"""Columns of labels, by name."""

_MANY = 50_000
"""Groups. With more, a hash table of their text outgrows the processor's cache."""
_MOST_DIGITS = 18
"""Of a number that is sure to fit 64 bits."""


class Numbering(NamedTuple):
    keys: Keys
    """With one entry a group."""
    size: int
    groups: list[Indices]
    """Of each part's rows."""


def number_together(parts: Sequence[Keys]) -> Numbering:
    """Columns are matched by position, since files may differ in the case of a name."""
    rows = [len(next(iter(part.values()))) for part in parts]
    pieces = zip(*(part.values() for part in parts), strict=True)
    keys = dict(zip(parts[0], map(_joined, pieces), strict=True))
    groups = numbered(keys.values())
    # Each group starts where the running maximum rises.
    highest = np.maximum.accumulate(groups[: groups.argmax() + 1])
    firsts = np.flatnonzero(np.append(True, highest[1:] > highest[:-1]))
    distinct = {name: as_cells(labels.take(firsts)) for name, labels in keys.items()}
    return Numbering(distinct, len(firsts), np.split(groups, np.cumsum(rows)[:-1]))


def numbered(keys: Iterable[pa.Array]) -> Indices:
    groups, *others = map(_codes, keys)
    for codes in others:
        groups = _codes(pa.array(groups * (codes.max() + 1) + codes))
    return groups


def _joined(pieces: Sequence[pa.Array]) -> pa.Array:
    """As text if their types differ, so that 7 in one file is "7" in another."""
    if any(pa.types.is_dictionary(piece.type) for piece in pieces):
        entries = [as_cells(getattr(piece, "dictionary", piece)) for piece in pieces]
        starts = accumulate(map(len, entries[:-1]), initial=0)
        indices = pa.concat_arrays(list(map(_indices, pieces, starts, strict=True)))
        return pa.DictionaryArray.from_arrays(indices, _joined(entries), safe=False)
    are_alike = all(piece.type == pieces[0].type for piece in pieces)
    return pa.concat_arrays(pieces if are_alike else list(map(as_text, pieces)))


def _indices(labels: pa.Array, start: int) -> pa.Array:
    """Into a dictionary that has their own entries from `start` on."""
    own = labels.indices if pa.types.is_dictionary(labels.type) else pa.arange(0, len(labels))
    return pc.add(own.cast(pa.int32()), pa.scalar(start, pa.int32()))


def _codes(labels: pa.Array) -> Indices:
    if pa.types.is_dictionary(labels.type):
        return _codes(pa.array(_codes(labels.dictionary), pa.int32()).take(labels.indices))
    stored = getattr(labels, "storage", labels)
    # Arrow hashes no nested value, and tells 0.0 from -0.0.
    if pa.types.is_nested(stored.type) or pa.types.is_floating(stored.type):
        stored = as_text(labels)
    if stored.type == TEXT and _are_many(stored) and _are_plain_numbers(stored):
        stored = stored.cast(pa.int64())  # which is three times as quick to hash
    return np.asarray(stored.dictionary_encode(null_encoding="encode").indices, np.int64)


def _are_many(labels: pa.Array) -> bool:
    return len(labels) > _MANY and len(labels[:_MANY].unique()) > _MANY / 2


def _are_plain_numbers(labels: pa.Array) -> bool:
    """Whether each is the one way to write a whole number, as 7 is and 007 is not."""
    if not pc.all(pc.ascii_is_decimal(labels)).as_py():
        return False
    digits = lengths(labels)
    is_padded = np.asarray(pc.starts_with(labels, "0")) & (digits > 1)
    return bool(digits.max() <= _MOST_DIGITS and not is_padded.any())
