"""Rows that sum up other rows, and so would count them twice."""

import numpy as np
import pyarrow as pa

from bayescheck.models.columns import Columns
from bayescheck.reading.cells import Mask, is_empty, matches, mentions
from bayescheck.reading.table import Batch

_STEMS = "total|gesamt|summe|[合总總小][计計]|汇总|彙總|итого|합계"
_TOTAL = rf"(grand |sub[ -]?|overall |report )?({_STEMS})(s|e|summe|ergebnis| g[eé]n[eé]ral)?"
# "Total: Account" and "Total (3 ads)" are summaries. "Total Gym" is a name.
_QUALIFIER = r"[:：].*|[(（].*[)）]|\W*all\b.*|(of|for) (all\b|\d).*"
_SUMMARY = rf"[\pZ\s*=-]*{_TOTAL}[\pZ\s]*({_QUALIFIER})?[\pZ\s*=-]*"

_SUM = r"\s*(sum|all|overall|all .+s|total .+s)\W*"
_MEAN = r"\s*(average|avg|mean|平均值?)\W*"
_SPREAD = r"s\.?[de]|sem|std?\.? ?(dev|err)?|standard (deviation|error)|var(iance)?|range"
_STATISTIC = rf"{_SUM}|{_MEAN}|\s*({_SPREAD}|median|mode|(min|max)(imum)?|count|n)\W*"
_MOST_STATISTICS = 12
_LABEL_COLUMNS = 8
"""How many of the first columns are searched for these labels."""


def named_totals(cells: pa.Array) -> Mask:
    return matches(cells, _SUMMARY) if mentions(cells, _STEMS) else np.zeros(len(cells), np.bool_)


def named_summaries(batch: Batch) -> Mask:
    """Rows that some cell calls a total."""
    summary = np.zeros(len(batch), np.bool_)
    for column in batch.text_columns:
        if mentions(column, _STEMS):
            summary |= matches(column, _SUMMARY)
            # Excel's subtotals, such as "East Total", always come with a grand total.
            if matches(column, "grand total").any():
                summary |= matches(column, ".+ total")
    return summary


def evident_summaries(batch: Batch, columns: Columns) -> Mask:
    """Rows at either end whose labels could be innocent, but whose numbers sum up the rest."""
    summary = np.zeros(len(batch), np.bool_)
    if len(batch) < 3 or not columns:
        return summary
    for labels in batch.text_columns[:_LABEL_COLUMNS]:
        summary[len(batch) - _closing_statistics(labels, columns) :] = True
        for row in (0, len(batch) - 1):
            label = labels[row : row + 1]
            unlabelled = is_empty(label)[0] and is_empty(labels).sum() == 1
            if unlabelled or matches(label, _SUM)[0]:
                summary[row] |= _is_sum(row, columns)
    return summary


def _is_sum(row: int, columns: Columns) -> bool:
    cells = np.array([column[row] for column in columns.values()])
    totals = np.array([np.nansum(column) for column in columns.values()])
    # Among very few or very small numbers, one is the sum of the others by chance.
    telling = sum(len(column) - 1 for column in columns.values()) >= 3 and cells.max() > 1
    return telling and np.allclose(cells, totals - cells, rtol=1e-9, atol=0)


def _closing_statistics(labels: pa.Array, columns: Columns) -> int:
    """How many last rows are a block such as Mean, SD, Max, in which the mean is the true one."""
    last = labels[2:][-_MOST_STATISTICS:]
    count = int(np.cumprod(matches(last, _STATISTIC)[::-1]).sum())
    start = len(labels) - count
    for row in start + np.flatnonzero(matches(labels[start:], _MEAN)):
        if matches(labels[:start], _MEAN).any():  # It is one of the categories.
            break
        cells = [column[row] for column in columns.values()]
        means = [np.ma.masked_invalid(column[:start]).mean() for column in columns.values()]
        if all(
            abs(cell - mean) <= 5e-3 * abs(mean) for cell, mean in zip(cells, means, strict=True)
        ):
            return count
    return 0
