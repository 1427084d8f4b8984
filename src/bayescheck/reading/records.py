"""What the reader is asked for, and what it gives back."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bayescheck.models.columns import Array, Kind
from bayescheck.models.errors import Caveat, InputError

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    import pyarrow as pa

type File = str | os.PathLike[str]
"""A path, or `-` for standard input."""
type Source = File | Sequence[File] | pd.DataFrame | dd.DataFrame | pa.Table

LONE = ""
"""In place of a name, the only column of a table."""
PARQUET_SUFFIXES = ("", ".parquet", ".parq", ".pq")
"""Of the files that are read from a folder."""
READS_TWO_WAYS = (
    "reads two ways, as its mark may group thousands or start the decimals. "
    "Name the file's decimal mark with --decimal . or --decimal ,"
)


@dataclass(frozen=True)
class ReadOptions:
    """The user's answers to what a file leaves open."""

    missing: Literal["zero", "drop"] | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    header: bool = False
    keep_totals: bool = False
    exclude: str | Sequence[str] | Mapping[str, object] | None = None

    def __post_init__(self) -> None:
        if self.missing not in (None, "zero", "drop"):
            raise InputError(f"--missing is {self.missing!r}. It must be zero or drop.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. It must be '.' or ','.")

    @cached_property
    def exclusions(self) -> list[tuple[str, object]]:
        """Each column and value that marks a row to leave out."""
        if isinstance(self.exclude, Mapping):
            return [
                (str(column), value)
                for column, given in self.exclude.items()
                for value in (given if isinstance(given, list | tuple | set) else [given])
            ]
        rules = [self.exclude] if isinstance(self.exclude, str) else self.exclude or []
        for rule in rules:
            if not isinstance(rule, str) or "=" not in rule:
                raise InputError(f"--exclude is {rule!r}. It must be COLUMN=VALUE, as in Team=TOT.")
        return [(rule.partition("=")[0], rule.partition("=")[2]) for rule in rules]


@dataclass(frozen=True)
class Request:
    """The columns to read, named as the user typed them."""

    by: tuple[str, ...]
    names: Mapping[str, str]
    kinds: Mapping[str, Kind]
    options: ReadOptions
    is_summed: bool = True
    """Rows with the same labels will be added up, and are not used one by one."""

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*self.by, *self.names.values(), *(name for name, _ in self.options.exclusions))


@dataclass(frozen=True)
class Rows:
    """Validated observations by role."""

    columns: dict[str, Array]
    caveats: tuple[Caveat, ...]


@dataclass(frozen=True)
class Groups:
    """Labels in order of first appearance, and each group's sums and number of `rows`."""

    keys: dict[str, pa.Array]
    sums: dict[str, Array]
    caveats: tuple[Caveat, ...]
    unless_counts: str | None = None
    """Why the table must be refused, if it turns out to hold measurements."""
    first_late: str | None = None
    """The first row with more events than it has room for. Its group's total is still unchecked."""


def paths_in(source: Any) -> list[str]:
    """The files and folders that a source names; none if it is anything else."""
    items = source if isinstance(source, list | tuple) else [source]
    are_paths = all(isinstance(item, str | os.PathLike) for item in items)
    return list(map(os.fspath, items)) if are_paths else []


def expanded(path: str) -> Path:
    """Unlike `Path.expanduser`, this leaves alone a name such as `~data.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def refuse_repeats(paths: Iterable[str]) -> None:
    for path, count in Counter(map(os.path.realpath, paths)).items():
        if count > 1:
            raise InputError(f"{path} is named twice, so it would count twice. Name it once.")
