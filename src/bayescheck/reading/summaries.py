"""Rows that sum up other rows, and so would count them twice."""

import numpy as np

from bayescheck.models.columns import Columns
from bayescheck.reading.arrays import Mask, is_empty, matches, mentions
from bayescheck.reading.table import Batch

_LABEL_COLUMNS = 8
_STEMS = "total|gesamt|summe|[合总總小][计計]|汇总|彙總|итого|합계"
_TOTAL = rf"(grand |sub[ -]?|overall |report )?({_STEMS})(s|e|summe|ergebnis| g[eé]n[eé]ral)?"
# "Total: Account" and "Total (3 ads)" are summaries. "Total Gym" is a name.
_QUALIFIER = r"[:：].*|[(（].*[)）]|\W*all\b.*|(of|for) (all\b|\d).*"
_SUMMARY = rf"[\pZ\s*=-]*{_TOTAL}[\pZ\s]*({_QUALIFIER})?[\pZ\s*=-]*"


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
    """A first or last row whose label could be innocent, but whose numbers sum up the rest."""
    summary = np.zeros(len(batch), np.bool_)
    # Among very few numbers, one is the sum of the others by chance.
    if (len(batch) - 1) * len(columns) < 3:
        return summary
    for row in (0, len(batch) - 1):
        cells = np.array([column[row] for column in columns.values()])
        for labels in batch.text_columns[:_LABEL_COLUMNS]:
            label = labels[row : row + 1]
            is_mean = matches(label, r"\s*(average|avg\.?|mean|平均值?)\W*")[0]
            is_sum = matches(label, r"\s*(sum|all|overall|all .+s|total .+s)\W*")[0]
            if is_mean or is_sum or (is_empty(label)[0] and is_empty(labels).sum() == 1):
                rest = np.array([np.nansum(column) for column in columns.values()]) - cells
                expected = rest / (len(batch) - 1) if is_mean else rest
                agrees = np.allclose(cells, expected, rtol=5e-3 if is_mean else 1e-9, atol=0)
                summary[row] |= agrees and cells.max() > 1
    return summary
