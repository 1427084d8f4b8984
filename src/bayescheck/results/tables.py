"""A table of groups as Arrow, CSV or Parquet."""

import codecs
import csv
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.results import storage

FLAGS = ("selected", "leader", "chosen")

_COUNTS = ("successes", "trials", "count", "rows")
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".parquet": None}
_OWN_COLUMN = re.compile(
    "raw|mean|sd|lower|upper|alpha|beta|widening|effective_.+|prob_(best|beats_baseline)"
    "|expected_loss|(lift|difference)(_lower|_upper)?|prob_(above|below)|selected|leader|chosen"
)
_LONGEST_HEADER = 100_000
_FORMULA = r"^([=@\t\r]|[+-].*[^\d.]|[+-]$)"
"""What a spreadsheet would evaluate; a plain signed number is harmless."""


def to_arrow(keys: Mapping[str, Any], columns: Mapping[str, Array]) -> Any:
    import pyarrow as pa

    labels = {f"{name}_label" if name in columns else name: column for name, column in keys.items()}
    numbers = {
        name: _arrow(x.astype("int64") if name in _COUNTS else x) for name, x in columns.items()
    }
    return pa.table(labels | numbers)


def to_frame(table: Any) -> Any:
    """Whole-number labels with a blank among them keep every digit."""
    return table.to_pandas(integer_object_nulls=True)


def check_destination(path: Path, sources: Sequence[Path], folder_to_come: bool = False) -> None:
    """Only an earlier table of ours, or an empty file, is ever replaced."""
    if path.suffix.lower() not in _SEPARATORS:
        raise InputError(f"--output {path} must end in .csv, .tsv or .parquet.")
    if (path.exists() and not path.is_file()) or not (
        folder_to_come or path.resolve().parent.is_dir()
    ):
        raise InputError(f"--output {path} must be a file in a folder that exists.")
    storage.refuse_input(path, sources)
    if path.name == storage.TABLE and path.with_name(storage.RECORD).exists():
        raise InputError(f"--output {path} is part of a saved result. Choose another name.")
    if path.exists() and path.stat().st_size and not _is_ours(_column_names(path)):
        raise InputError(
            f"--output {path} exists and is not a table that bayescheck wrote, so it will not be "
            "replaced. Delete it, or choose another name."
        )


def write(table: Any, path: Path, sources: Sequence[Path]) -> None:
    """An earlier file of that name stays whole until the new one is complete."""
    import pyarrow.parquet

    try:
        check_destination(path, sources)
        target = path.resolve()  # A link keeps pointing to the table.
        with storage.scratch_in(target.parent) as scratch:
            staged = scratch / path.name
            if separator := _SEPARATORS[path.suffix.lower()]:
                _write_text(table, staged, separator)
            else:
                pyarrow.parquet.write_table(table, staged)
            if target.exists():
                shutil.copymode(target, staged)
            staged.replace(target)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot write {path}: {reason}.") from error


def _column_names(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        if not (separator := _SEPARATORS[path.suffix.lower()]):
            return list(pyarrow.parquet.read_schema(path).names)
        with path.open(encoding="utf-8-sig") as file:
            return next(csv.reader([file.readline(_LONGEST_HEADER)], delimiter=separator))
    except OSError, ValueError, csv.Error:
        return []


def _is_ours(names: Sequence[str]) -> bool:
    """Whether a table has our estimates, and after them no column that someone has added."""
    own = names[names.index("raw") :] if "raw" in names else []
    return {"mean", "sd", "lower", "upper"} <= set(own) and all(map(_OWN_COLUMN.fullmatch, own))


def _arrow(x: Array) -> Any:
    """Null where not finite."""
    import pyarrow as pa

    return pa.array(x.copy(), mask=~np.isfinite(x))


def _write_text(table: Any, path: Path, separator: str) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    from bayescheck.reading.table import as_text

    def inert(column: Any) -> Any:
        return pc.replace_substring_regex(as_text(column), f"(?s){_FORMULA}", r"'\1")

    def is_number(column: Any) -> bool:
        return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))

    def is_bare(name: str) -> bool:
        return is_number(table[name]) or (name in FLAGS and table[name].type == pa.bool_())

    names = pa.array(table.column_names)
    texts = {n: inert(table[n].combine_chunks()) for n in table.column_names if not is_bare(n)}
    columns = [texts.get(name, table[name]) for name in table.column_names]
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    with path.open("wb") as file:
        if not all(
            pc.all(pc.string_is_ascii(column)).as_py() for column in (names, *texts.values())
        ):
            file.write(codecs.BOM_UTF8)  # without it, Excel misreads accents and Chinese
        pyarrow.csv.write_csv(pa.table(columns, names=inert(names).to_pylist()), file, options)
