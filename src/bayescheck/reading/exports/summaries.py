"""Rows that sum up other rows, and so would count them twice.

A row is left out only on firm evidence, and a doubtful one stops the run. The evidence is kept in
running tallies, so it does not depend on the size of the file.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.reading.exports.evidence import Reading, Tally
from bayescheck.reading.exports.suspects import TOTALS, Layout, Search, Suspect, totals_in
from bayescheck.reading.ledger import Event, Ledger, quote
from bayescheck.reading.records import Request
from bayescheck.reading.table import Batch, Mask, Table

type Numbers = dict[str, Array]


class Summaries:
    """Screens one table, batch by batch."""

    def __init__(self, table: Table, request: Request, ledger: Ledger) -> None:
        self.table, self.ledger, self.layout = table, ledger, Layout(table.header, request)
        self.data = Tally.of(np.empty((len(request.names), 0)))
        self.left_out: dict[str, Suspect] = {}
        self.counted: dict[str, Suspect] = {}

    def without(self, batch: Batch, read: Callable[[Batch], Numbers]) -> tuple[Batch, Numbers]:
        """The batch and its numbers, less the rows that so far do not look like data."""
        is_first = not (self.data.rows or self.left_out)
        certain, named = totals_in(batch, self.layout.keys)
        batch, named = self._less(certain, batch), named[~certain]
        try:
            columns = read(batch)
        except InputError:  # A total that cannot be read as an observation needs no more proof.
            if named.sum() != 1 or not ((is_first and named[0]) or (batch.is_last and named[-1])):
                raise
            batch, named = self._less(named, batch), named[~named]
            columns = read(batch)
        if not len(batch):
            return batch, columns
        numbers = np.reshape(list(columns.values()), (len(columns), len(batch)))
        search = Search(self.layout, batch, numbers, named, is_first)
        out = self._screen(search)
        self._watch(search, ~out)
        if not out.any():
            return batch, columns
        return self._less(out, batch), {role: x[~out] for role, x in columns.items()}

    def close(self) -> None:
        """Stop, unless the whole table bears out what was done with each suspect."""
        for suspects, taken_for in ((self.left_out, Reading.SUMMARY), (self.counted, Reading.DATA)):
            for suspect in suspects.values():
                if suspect.judge(suspect.tally, self.data) is not taken_for:
                    raise self._doubt(suspect)

    def _screen(self, search: Search) -> Mask:
        """The rows to leave out. Those called totals go the way that the first of them went."""
        suspects = list(search.at_ends())
        if TOTALS not in self.left_out and (lone := search.lone_total()):
            suspects.append(lone)
        elif search.named.any() and (TOTALS in self.left_out or TOTALS not in self.counted):
            suspects.append(search.totals())
        out = np.zeros(len(search.batch), np.bool_)
        for suspect in suspects:
            out |= suspect.rows
        self.data += Tally.of(search.numbers[:, ~out] if suspects else search.numbers)
        for suspect in suspects:
            is_new = suspect.name not in self.left_out
            if is_new and suspect.judge(suspect.tally, self.data) is Reading.DATA:
                self.data += Tally.of(search.numbers[:, suspect.rows])
                out &= ~suspect.rows
            else:
                _add(self.left_out, suspect)
        return out

    def _watch(self, search: Search, counted: Mask) -> None:
        for suspect in search.possible_halves(counted):
            _add(self.counted, suspect)
            if suspect.name == TOTALS:
                self.ledger.record(Event.KEPT, suspect.tally.rows, self._shown(suspect.first))
        if counted.any():
            new = search.largest(counted)
            old = self.counted.get("largest", new)
            self.counted["largest"] = max(old, new, key=lambda one: one.tally.total.sum())

    def _less(self, rows: Mask, batch: Batch) -> Batch:
        if rows.any():
            self.ledger.record(Event.SUMMARY, int(rows.sum()), self._shown(batch.only(rows)))
        return batch.only(~rows)

    def _shown(self, rows: Batch) -> str:
        cells = ",".join(column[0].as_py() for column in rows.columns)
        return f"{self.table.unit} {rows.lines[0]}, {quote(cells)}"

    def _doubt(self, suspect: Suspect) -> InputError:
        fix = "delete it"
        if (i := suspect.column) is not None:
            rule = f"{self.table.header[i].strip()}={suspect.first.columns[i][0].as_py().strip()}"
            fix = f"leave it out with --exclude {rule!r}"
        return InputError(
            f"{self.ledger.source}, {self._shown(suspect.first)}: this may be a total or an "
            f"average of other rows. If it is, {fix}. If it is an observation, add --keep-totals."
        )


def _add(suspects: dict[str, Suspect], new: Suspect) -> None:
    old = suspects.get(new.name)
    suspects[new.name] = replace(old, tally=old.tally + new.tally) if old else new
