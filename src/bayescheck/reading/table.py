"""The form that every source is brought to: a header, and batches of cells."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bayescheck.models.errors import InputError, unknown
from bayescheck.reading.cells import TEXT, Indices, Mask
from bayescheck.reading.ledger import quote
from bayescheck.reading.records import LONE, Request

BATCH_ROWS = 250_000


class UnknownColumnError(InputError):
    """Its message does not name the file."""


@dataclass(frozen=True)
class Batch:
    """Some rows, by column. Text has the type `TEXT` and no nulls."""

    columns: Sequence[pa.Array]
    lines: Indices
    """Where each row starts in its source, counting from 1."""
    is_last: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def only(self, keep: Mask) -> "Batch":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: Indices | list[int]) -> "Batch":
        return Batch([column.take(rows) for column in self.columns], self.lines[rows], self.is_last)

    @property
    def text_columns(self) -> list[pa.Array]:
        return [column for column in self.columns if column.type == TEXT]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    batches: Iterable[Batch]
    unit: str = "row"
    """What goes before a row's number in a message."""
    separator: str | None = None
    """Hints at the decimal mark: semicolons are used where commas are taken."""
    is_export: bool = False
    """Whether it was laid out for people to read, and so may hold totals."""


def locate(header: Sequence[str], name: str) -> int:
    """The column called `name`. Case and spaces count only where they tell columns apart."""
    if name == LONE:
        if len(header) == 1:
            return 0
        raise InputError(
            f"The table has {len(header)} columns: {quote(', '.join(header))}. Name the one to "
            "read, as with --values."
        )
    alike = [i for i, title in enumerate(header) if fold(title) == fold(name)]
    found = [i for i in alike if header[i].strip() == name.strip()] or alike
    if not found:
        titles = filter(None, (title.strip() for title in header))
        raise UnknownColumnError(unknown("column", name, titles))
    if len(found) > 1:
        places = " and ".join(str(i + 1) for i in found)
        raise InputError(f"Columns {places} are each named {name!r}. Rename all but one.")
    return found[0]


def value_columns(header: Sequence[str], request: Request) -> list[int]:
    return [locate(header, name) for name in request.names.values()]


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).strip("\ufeff")
