"""What the reader is asked for, and what it gives back."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bayescheck.models.columns import Array, Kind
from bayescheck.models.errors import Caveat, InputError

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    import pyarrow as pa

type Source = str | os.PathLike[str] | pd.DataFrame | dd.DataFrame | pa.Table
"""A path, `-` for standard input, or a data frame."""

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
    keep_totals: bool = False

    def __post_init__(self) -> None:
        if self.missing not in (None, "zero", "drop"):
            raise InputError(f"--missing is {self.missing!r}. It must be zero or drop.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. It must be '.' or ','.")


@dataclass(frozen=True)
class Request:
    """The columns to read, named as the user typed them."""

    by: tuple[str, ...]
    names: Mapping[str, str]
    kinds: Mapping[str, Kind]
    options: ReadOptions

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*self.by, *self.names.values())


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
