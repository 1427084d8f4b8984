"""Sums by label, in memory that grows with the groups and not with the rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayescheck.models.columns import Array, Columns
from bayescheck.models.errors import InputError
from bayescheck.models.moments import Reduction
from bayescheck.reading.labels import doubts, tidied
from bayescheck.reading.ledger import Event, Ledger
from bayescheck.reading.numbering import Keys, Numbering, number_together
from bayescheck.reading.observations import Observations, observe
from bayescheck.reading.overlap import one_behind
from bayescheck.reading.records import Groups, Request
from bayescheck.reading.table import BATCH_ROWS, TEXT, Table, as_cells

MOST_GROUPS = 20_000_000

_LONGEST_ROUND = 5_000_000
"""Rows. Three rounds are in memory at a time."""
_SLICE = 2**15
"""Rows whose terms fit the processor's cache."""
_OF_LABELS = ("blank-labels", "rounded-labels", "similar-labels")
"""The caveats that are found afresh from all the groups."""
_EARLIER = "In the earlier rows: "


class Sums(NamedTuple):
    keys: Keys
    columns: dict[str, Array]

    @property
    def size(self) -> int:
        return len(self.columns["rows"])


NOTHING = Sums({}, {"rows": np.empty(0)})


def sum_tables(
    tables: Iterable[Table], request: Request, ledger: Ledger, reduction: Reduction
) -> Sums:
    """Three steps run side by side: reading rows, numbering their groups, and adding them up."""
    keys: Keys = {}
    total, known = NOTHING, 0

    def rounds() -> Iterator[list[Observations]]:
        waiting: list[Observations] = []
        for batch in observe(tables, request, ledger):
            waiting.append(batch)
            # Every known label is hashed again, so a round waits for enough rows to repay that.
            if sum(x.rows for x in waiting) >= min(max(BATCH_ROWS, 4 * known), _LONGEST_ROUND):
                yield waiting
                waiting = []
        if waiting:
            yield waiting

    def number(batches: list[Observations]) -> tuple[Numbering, list[Columns]]:
        nonlocal keys
        found = _numbering([*filter(None, [keys]), *(batch.labels for batch in batches)])
        keys = found.keys
        return found, [batch.columns for batch in batches]

    def add(numbered: tuple[Numbering, list[Columns]]) -> int:
        nonlocal total
        total = _with_rows(total, *numbered, reduction)
        return total.size

    # Taken from the results, and not from `total`, so that the threads' timing changes no bit.
    for size in one_behind(add, one_behind(number, rounds())):
        known = size
    return total


def _with_rows(
    earlier: Sums, found: Numbering, batches: Sequence[Columns], reduction: Reduction
) -> Sums:
    """`found` numbers the earlier groups, if there are any, and then each batch's rows."""
    slices = (
        (columns, groups, slice(start, start + _SLICE))
        for columns, groups in zip(batches, found.groups[-len(batches) :], strict=True)
        for start in range(0, len(groups), _SLICE)
    )
    sums, places = earlier.columns, found.groups[0]
    # A merge goes over every group, so it takes several rows for each.
    for some in batched(slices, 1 + 8 * found.size // _SLICE, strict=False):
        parts = [(sums, places)] if len(sums["rows"]) else []
        for columns, groups, rows in some:
            terms = reduction.addends({role: x[rows] for role, x in columns.items()})
            parts.append(({**terms, "rows": np.ones(len(groups[rows]))}, groups[rows]))
        sums, places = reduction.merged(parts, found.size), np.arange(found.size)
    return Sums(found.keys, dict(sums))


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
    """Add up the groups that have equal keys."""
    if not (parts := [part for part in parts if part.size]):
        return NOTHING
    found = _numbering([part.keys for part in parts])
    placed = list(zip((part.columns for part in parts), found.groups, strict=True))
    return Sums(found.keys, reduction.merged(placed, found.size))


def _numbering(parts: Sequence[Keys]) -> Numbering:
    if (found := number_together(parts)).size > MOST_GROUPS:
        raise InputError(f"--by makes over {MOST_GROUPS:,} groups. Group by something coarser.")
    return found
