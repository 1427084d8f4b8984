"""Group labels, which keep their type. The work is done once a group, and not once a row."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.reading.exports.suspects import named_totals
from bayescheck.reading.ledger import quote
from bayescheck.reading.table import (
    TEXT,
    as_text,
    fold,
    is_empty,
    label_text,
    matches,
    mentions,
    texts,
)

if TYPE_CHECKING:
    import pandas as pd

_INVISIBLE = r"[\x00\x{a0}\x{202f}\x{feff}]"
"""Padding, no-break spaces and byte-order marks, which show as a space or as nothing."""
_FOLDABLE = r"(?-i)[^!-~]|[A-Z.]"
"""Without these, labels that differ look different."""


def joined_labels(keys: Mapping[str, pa.Array]) -> pa.Array:
    """One string a group."""
    return pc.binary_join_element_wise(*map(as_text, keys.values()), pa.scalar(" / ", TEXT))


def labeller(keys: Mapping[str, pa.Array]) -> Callable[[int], str]:
    return lambda i: " / ".join(as_text(key.slice(i, 1))[0].as_py() for key in keys.values())


def tidied(labels: pa.Array) -> pa.Array:
    """Text that looks the same is made the same."""
    if labels.type != TEXT:
        return labels
    if mentions(labels, r"\pM|[\x{1100}-\x{11ff}]"):  # An é can be stored as one character or two.
        labels = texts(unicodedata.normalize("NFC", label) for label in labels.to_pylist())
    if mentions(labels, _INVISIBLE):
        labels = pc.replace_substring_regex(labels, _INVISIBLE, " ")
    return pc.utf8_trim_whitespace(labels)


def doubts(name: str, labels: pa.Array, rows: Array, are_screened: bool) -> Iterator[Caveat]:
    """About labels that may have lost their meaning. `are_screened`: totals were looked for."""
    labels = as_text(labels)
    if blank := int(rows[is_empty(labels)].sum()):
        yield Caveat(
            "blank-labels",
            f"Column {name!r} is blank in {blank:,} of the rows, which are grouped under an "
            "empty label. Check that they are not totals or merged cells.",
        )
    if mentions(labels, r"e\+") and (rounded := matches(labels, r"\d[.,]\d+e\+\d\d")).any():
        yield Caveat(
            "rounded-labels",
            f"Column {name!r} has labels like {quote(labels.filter(rounded)[0].as_py())}. "
            "A spreadsheet may have rounded different ids to one; export them as text.",
        )
    yield from look_alikes(name, labels)
    if not are_screened and (totals := named_totals(labels)).any():
        rule = f"{name}={labels.filter(totals)[0].as_py()}"
        yield Caveat(
            "totals-kept",
            f"Every row of typed data is counted. If {quote(rule)} sums up the others, leave it "
            "out with --exclude.",
        )


def look_alikes(name: str, labels: pa.Array) -> Iterator[Caveat]:
    """About the first two that differ only in case, spacing, width or a final full stop."""
    if not mentions(labels, _FOLDABLE):
        return
    seen: dict[str, str] = {}
    for label in labels.to_pylist():
        folded = fold(label).replace(" ", "").rstrip(".")
        if (twin := seen.setdefault(folded, label)) != label:
            yield Caveat(
                "similar-labels",
                f"Column {name!r} has both {quote(twin)} and {quote(label)}, which are kept "
                "apart. If they are one, spell them alike.",
            )
            return


def doubts_of_last_row(frame: pd.DataFrame) -> Iterator[Caveat]:
    """A margin is put in a pandas frame by `frame.loc["Total"] = frame.sum()`."""
    if named_totals(labels := texts(map(label_text, frame.index[-1:]))).any():
        yield Caveat(
            "totals-kept",
            f"Every row of typed data is counted. If row {quote(labels[0].as_py())} sums up the "
            "others, drop it first.",
        )
