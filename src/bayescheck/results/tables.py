"""A table of groups as Arrow, CSV or Parquet."""

import codecs
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

_COUNTS = ("successes", "trials", "count", "rows")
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


def check_destination(path: Path, sources: Sequence[Path]) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"--output {path} must end in .csv, .tsv or .parquet.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--output {path} must be a file in a folder that exists.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise InputError(f"--output {path} is the input file. Choose another name.")


def write(table: Any, path: Path, sources: Sequence[Path]) -> None:
    """An earlier file of that name stays whole until the new one is complete."""
    import pyarrow.parquet

    check_destination(path, sources)
    try:
        with tempfile.TemporaryDirectory(prefix=".bayescheck-", dir=path.parent) as scratch:
            staged = Path(scratch) / path.name
            if path.suffix.lower() == ".parquet":
                pyarrow.parquet.write_table(table, staged)
            else:
                _write_text(table, staged)
            staged.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _arrow(x: Array) -> Any:
    """Null where not finite."""
    import pyarrow as pa

    return pa.array(x.copy(), mask=~np.isfinite(x))


def _write_text(table: Any, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    from bayescheck.reading.cells import as_text

    def inert(column: Any) -> Any:
        return pc.replace_substring_regex(as_text(column), f"(?s){_FORMULA}", r"'\1")

    def is_number(column: Any) -> bool:
        return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))

    names = pa.array(table.column_names)
    columns = [c if is_number(c) else inert(c.combine_chunks()) for c in table.columns]
    texts = [column for column in columns if not is_number(column)]
    options = pyarrow.csv.WriteOptions(delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    with path.open("wb") as file:
        if not all(pc.all(pc.string_is_ascii(column)).as_py() for column in (names, *texts)):
            file.write(codecs.BOM_UTF8)  # without it, Excel misreads accents and Chinese
        pyarrow.csv.write_csv(pa.table(columns, names=inert(names).to_pylist()), file, options)
