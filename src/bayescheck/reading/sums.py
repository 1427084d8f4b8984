"""Sums by label, in memory that grows with the groups and not with the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.moments import Reduction
from bayescheck.reading.labels import doubts, tidied
from bayescheck.reading.ledger import Event, Ledger
from bayescheck.reading.observations import observe
from bayescheck.reading.records import Groups, Request
from bayescheck.reading.table import BATCH_ROWS, TEXT, Indices, Table, as_cells, as_text

MOST_GROUPS = 20_000_000

_OF_LABELS = ("blank-labels", "rounded-labels")
"""The caveats that are found afresh from all the groups."""
_EARLIER = "In the earlier rows: "


class Sums(NamedTuple):
    keys: dict[str, pa.Array]
    columns: dict[str, Array]

    @property
    def size(self) -> int:
        return len(self.columns["rows"])


NOTHING = Sums({}, {"rows": np.empty(0)})


def sum_tables(
    tables: Iterable[Table], request: Request, ledger: Ledger, reduction: Reduction
) -> Sums:
    total, waiting, rows_waiting = NOTHING, [], 0
    for labels, columns, rows in observe(tables, request, ledger):
        terms = reduction.addends(columns)
        waiting.append(Sums(labels, {**terms, "rows": np.ones(rows)}))
        rows_waiting += rows
        # A merge hashes every known label again, so it waits for enough rows to repay that.
        if rows_waiting >= max(BATCH_ROWS, min(3 * total.size, MOST_GROUPS // 4)):
            total, waiting, rows_waiting = merge([total, *waiting], reduction), [], 0
    return merge([total, *waiting], reduction) if waiting else total


def finished(sums: Sums, reduction: Reduction, request: Request, ledger: Ledger) -> Groups:
    caveats = list(ledger.close())
    keys = {name: tidied(labels) for name, labels in sums.keys.items()}
    if any(keys[name] != labels for name, labels in sums.keys.items() if labels.type == TEXT):
        sums = merge([Sums(keys, sums.columns)], reduction)
    are_screened = request.options.keep_totals or not ledger.has_typed_rows
    for name, labels in sums.keys.items():
        caveats += doubts(name, labels, sums.columns["rows"], are_screened)
    keys = {name: x.cast(pa.string()) if x.type == TEXT else x for name, x in sums.keys.items()}
    return Groups(
        keys, sums.columns, tuple(caveats), ledger.unless_counts, ledger.examples.get(Event.LATE)
    )


def continued(
    earlier: Groups, sums: Sums, reduction: Reduction, request: Request, ledger: Ledger
) -> Groups:
    """As `finished`, after the rows of an earlier read, whose caveats still hold."""
    old = Sums({name: as_cells(labels) for name, labels in earlier.keys.items()}, earlier.sums)
    both = finished(merge([old, sums], reduction), reduction, request, ledger)
    carried = [
        replace(caveat, message=_EARLIER + caveat.message.removeprefix(_EARLIER))
        for caveat in earlier.caveats
        if caveat.code not in _OF_LABELS
    ]
    return replace(
        both,
        caveats=(*dict.fromkeys(carried), *both.caveats),
        unless_counts=earlier.unless_counts or both.unless_counts,
    )


def merge(parts: Sequence[Sums], reduction: Reduction) -> Sums:
    """Add up rows with equal keys from first to last, so that batch sizes change no total."""
    if not (parts := [part for part in parts if part.size]):
        return NOTHING
    # By position, since files may differ in the case of a name.
    pieces = zip(*(part.keys.values() for part in parts), strict=True)
    keys = dict(zip(parts[0].keys, map(_joined, pieces), strict=True))
    groups = numbered(keys.values())
    # Groups are numbered as they appear, so each starts where the running maximum rises.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    if len(firsts) > MOST_GROUPS:
        raise InputError(f"--by makes over {MOST_GROUPS:,} groups. Group by something coarser.")
    columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns}
    labels = {name: labels.take(firsts) for name, labels in keys.items()}
    return Sums(
        labels, columns if len(firsts) == len(groups) else reduction.merged(columns, groups)
    )


def _joined(labels: Sequence[pa.Array]) -> pa.Array:
    """As text if the parts' types differ, so that 7 in one file is "7" in another."""
    alike = all(some.type == labels[0].type for some in labels)
    return pa.concat_arrays(labels if alike else list(map(as_text, labels)))


def numbered(keys: Iterable[pa.Array]) -> Indices:
    """Each row's group, numbered in order of first appearance."""
    groups, *others = map(_codes, keys)
    for codes in others:
        groups = _codes(pa.array(groups * (codes.max() + 1) + codes))
    return groups


def _codes(array: pa.Array) -> Indices:
    stored = getattr(array, "storage", array)
    # Arrow hashes no nested value, and tells 0.0 from -0.0.
    is_awkward = pa.types.is_nested(stored.type) or pa.types.is_floating(stored.type)
    hashable = as_text(array) if is_awkward else stored
    return np.asarray(hashable.dictionary_encode(null_encoding="encode").indices, np.int64)
