"""Draws in tables, with one row a draw and one column a scalar."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from io import StringIO
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.analysis.draws.reading import ELEMENTS, ByChain
from bayescheck.inputs import cmdstan
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.reading.ledger import quote

if TYPE_CHECKING:
    import pandas as pd

_CHAIN = r"(?i)\.?(chain|walker)(__)?"
_DRAW = r"(?i)\.?(draw|iter|iteration)(__)?|step"
_WARMUP = r"(?i)warmup|tune|tuning"
_UNNAMED = r"Unnamed: \d+|"


def read_table(path: str) -> pd.DataFrame:
    import pandas as pd

    from bayescheck.reading.sources import read_whole

    content = read_whole(path)
    try:
        if not isinstance(content, str):
            return content.to_pandas(ignore_metadata=True)
        body = re.sub(r"(?m)^#.*", "", content).lstrip("\n")
        header = body.partition("\n")[0]
        separator = next((mark for mark in "\t;," if mark in re.sub(r"\[.*?]", "", header)), r"\s+")
        table = pd.read_csv(
            StringIO(body),
            sep=separator,
            decimal="," if separator == ";" and "." not in body[len(header) :] else ".",
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"{path} is not a table of draws: {str(error).strip()}") from None
    return cmdstan.after_warmup(table, content, path) if "lp__" in table else table


def from_tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, ByChain]:
    """Each variable by name. A table with no `chain` column is one chain."""
    chains = dict(found for source, table in tables.items() for found in _chains(source, table))
    if not chains:
        raise InputError("There are no posterior draws here.")
    (first_name, first), *others = chains.items()
    for name, chain in others:
        if odd := set(chain.columns) ^ set(first.columns):
            raise InputError(f"{name} and {first_name} do not both have the column {min(odd)!r}.")
        if len(chain) != len(first):
            raise InputError(
                f"{name} has {len(chain):,} draws, but {first_name} has {len(first):,}. "
                "Chains must be of one length: was one of them cut short?"
            )
    values = np.stack(
        [chain[first.columns].to_numpy(float, na_value=np.nan) for chain in chains.values()]
    )
    return dict(_variables(list(first.columns), values))


def _chains(source: str, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each with its draws in order, and a name for messages."""
    table = table.rename(columns=lambda name: str(name).strip()).dropna(how="all")
    if table.columns.has_duplicates:
        raise InputError(
            f"{source} has two columns named {table.columns[table.columns.duplicated()][0]!r}."
        )
    # A variable may be called "step" too, but it is not made of whole numbers.
    counters = [name for name, x in table.items() if x.dtype.kind != "f" or not (x % 1).any()]
    chain, draw, warmup = (
        [name for name in counters if re.fullmatch(pattern, name)]
        for pattern in (_CHAIN, _DRAW, _WARMUP)
    )
    unnamed = [name for name in table if re.fullmatch(_UNNAMED, name)]
    for name in warmup:
        table = table[~table[name].astype(bool)]
    if draw and table.duplicated(chain + draw).any():
        raise InputError(
            f"{source} has several rows for one chain and draw. It needs one row a draw, and one "
            "column a variable."
        )
    scalars = table.sort_values(draw).drop(columns=chain + draw + warmup + unnamed)
    scalars = _numeric(source, scalars, may_have_labels=bool(chain + draw))
    if not chain:
        yield source, scalars
    for label, rows in scalars.groupby(table[chain[0]], dropna=False) if chain else ():
        yield f"{source}, chain {label}", rows


def _numeric(source: str, table: pd.DataFrame, may_have_labels: bool) -> pd.DataFrame:
    """Less any column of labels, such as the model's name."""
    import pandas as pd

    from bayescheck.reading.numerals import is_number

    for name, column in list(table.items()):
        if is_number(name):
            raise InputError(f"{source} has no header. A table of draws names its variables.")
        if column.dtype.kind in "biuf":
            continue
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if not (odd := column[numbers.isna() & column.notna()]).size:
            table[name] = numbers
        elif may_have_labels and not column.astype(str).str.fullmatch(r"\W*\d[\d\W]*").any():
            del table[name]
        else:
            raise InputError(
                f"{source}, column {quote(name)}: {quote(str(odd.iloc[0]))} is not a number. A "
                "table of draws has one header row, and then one column of numbers a variable."
            )
    return table


def _variables(names: list[str], values: Array) -> Iterator[tuple[str, ByChain]]:
    """Columns such as `theta[1]` and `theta[2]` are one array, unless an element is missing."""
    arrays: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for i, name in enumerate(names):
        found = re.fullmatch(r"(.+?)\[(.+)]", name)
        stem, index = (found[1], tuple(re.split(", *", found[2]))) if found else (name, ())
        arrays[stem][index] = i
    for stem, columns in arrays.items():
        axes = [_in_order(axis) for axis in zip(*columns, strict=False)]
        indices = list(product(*axes))
        if set(indices) != set(columns):
            yield from ((names[i], ByChain(values[..., i], {})) for i in columns.values())
            continue
        array = values[..., [columns[index] for index in indices]]
        labels = {ELEMENTS: list(map(",".join, indices))} if axes else {}
        yield stem, ByChain(array.reshape(*array.shape[:2], *map(len, axes)), labels)


def _in_order(axis: tuple[str, ...]) -> list[str]:
    """By number if they are numbers, so that a table with sorted names reads the same."""
    labels = list(dict.fromkeys(axis))
    return sorted(labels, key=int) if all(map(str.isdecimal, labels)) else labels
