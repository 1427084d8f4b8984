"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator
from itertools import chain

import numpy as np

from bayescheck.models.errors import InputError
from bayescheck.reading.cells import label_text, number_text, texts
from bayescheck.reading.ledger import Ledger, quote
from bayescheck.reading.records import Request
from bayescheck.reading.table import Batch, Table, locate

type Records = dict[int, dict[str, object]]
"""Objects by line number."""


def read_json_lines(blocks: Iterator[str], request: Request, ledger: Ledger) -> Table:
    parsed = _parse(blocks, ledger.source)
    first = next(parsed)
    header = list(dict.fromkeys(chain.from_iterable(first.values())))
    values = {header[locate(header, name)] for name in request.names.values()}

    def batch(records: Records) -> Batch:
        columns = []
        for key in header:
            text = number_text if key in values else label_text
            columns.append(texts(text(record.get(key)) for record in records.values()))
        return Batch(columns, np.fromiter(records, np.int64))

    return Table(header, map(batch, chain([first], parsed)), "line")


def _parse(blocks: Iterator[str], source: str) -> Iterator[Records]:
    number = 0
    for block in blocks:
        records = {}
        for line in block.split("\n")[:-1]:
            number += 1
            if not line.strip():
                continue
            try:
                records[number] = {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                raise InputError(
                    f"{source}, line {number}: {quote(line)} is not a JSON object. "
                    "JSON Lines has one whole object on each line."
                ) from None
        yield records
