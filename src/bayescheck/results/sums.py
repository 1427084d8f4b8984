"""What `update` needs, as one Parquet file: labels, sums, and the rest as JSON in its metadata."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayescheck.inputs.group_options import GroupOptions
from bayescheck.inputs.stamps import Stamp
from bayescheck.inputs.tables import Counted
from bayescheck.models.errors import Caveat
from bayescheck.reading import Groups
from bayescheck.results.base import plain

_NOTES = b"bayescheck"


def write_sums(counted: Counted, path: Path) -> None:
    import pyarrow.parquet

    read = counted.read
    notes = {
        "options": counted.options,
        "keys": list(read.keys),
        "caveats": read.caveats,
        "unless_counts": read.unless_counts,
        "stamps": counted.stamps,
    }
    # By position, since a column of labels may have the name of a sum.
    labels = {f"key {i}": key for i, key in enumerate(read.keys.values())}
    table = pa.table(labels | read.sums, metadata={_NOTES: json.dumps(plain(notes))})
    with path.open("wb") as file:
        pyarrow.parquet.write_table(table, file, use_dictionary=False)


def read_sums(path: Path) -> Counted:
    from bayescheck.reading.typed import open_parquet

    with path.open("rb") as file:
        table = open_parquet(file).read()
    notes = json.loads(table.schema.metadata[_NOTES])
    keys = {name: table.column(i).combine_chunks() for i, name in enumerate(notes["keys"])}
    sums = {name: np.array(table[name], float) for name in table.column_names[len(keys) :]}
    caveats = tuple(Caveat(**caveat) for caveat in notes["caveats"])
    return Counted(
        GroupOptions(**notes["options"]),
        Groups(keys, sums, caveats, notes["unless_counts"]),
        tuple(Stamp(*stamp) for stamp in notes["stamps"]),
    )
