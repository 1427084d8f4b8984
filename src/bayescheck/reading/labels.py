"""The finishing of group labels, done once for each group and not for each row."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.errors import Caveat
from bayescheck.models.moments import Reduction
from bayescheck.reading.cells import is_empty, matches, mentions, texts
from bayescheck.reading.ledger import quote
from bayescheck.reading.records import Groups
from bayescheck.reading.sums import Sums, merge

_INVISIBLE = r"[\x00\x{a0}\x{202f}\x{feff}]"
"""Padding, no-break spaces and byte-order marks, which show as a space or as nothing."""


def tidy_groups(sums: Sums, reduction: Reduction, caveats: tuple[Caveat, ...]) -> Groups:
    """Join the labels that look the same, and point out those that may have lost their meaning."""
    keys = {name: _tidy(labels) for name, labels in sums.keys.items()}
    if keys != sums.keys:
        sums = merge([Sums(keys, sums.columns)], reduction)
    for name, labels in sums.keys.items():
        if rows := int(sums.columns["rows"][is_empty(labels)].sum()):
            message = (
                f"Column {name!r} is blank in {rows:,} of the rows, which are grouped under an "
                "empty label. Check that they are not totals or merged cells."
            )
            caveats += (Caveat("blank-labels", message),)
        if mentions(labels, r"e\+") and (rounded := matches(labels, r"\d[.,]\d+e\+\d\d")).any():
            message = (
                f"Column {name!r} has labels like {quote(labels[int(rounded.argmax())].as_py())}. "
                "A spreadsheet may have rounded different ids to one; export them as text."
            )
            caveats += (Caveat("rounded-labels", message),)
    keys = {name: labels.cast(pa.string()) for name, labels in sums.keys.items()}
    return Groups(keys, sums.columns, caveats)


def _tidy(labels: pa.Array) -> pa.Array:
    if mentions(labels, r"\pM|[\x{1100}-\x{11ff}]"):  # An é can be stored as one character or two.
        labels = texts(unicodedata.normalize("NFC", label) for label in labels.to_pylist())
    if mentions(labels, _INVISIBLE):
        labels = pc.replace_substring_regex(labels, _INVISIBLE, " ")
    return pc.utf8_trim_whitespace(labels)
