"""The sums that were merged batch by batch, against plain sums of squares."""

import numpy as np

from bayescheck.analysis.groups.table import Label
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models.columns import Columns
from bayescheck.models.moments import Reduction

_PER_ROW = 8 * np.finfo(float).eps
"""Relative to a sum of squares: the most that rounding can add with each row."""


def check_moments(reduction: Reduction, sums: Columns, label: Label) -> Checklist:
    if not reduction.moments or sums["rows"].max() == 1:
        return Checklist()
    excess = np.zeros(len(sums["rows"]))
    for moments in reduction.moments:
        weight, first, second = (sums[moments.column(k)] for k in (0, "plain 1", "plain 2"))
        centre = moments.centre(sums)
        gaps = sums[moments.column(2)] - (second - centre * (2 * first - centre * weight))
        allowed = _PER_ROW * (sums["rows"] + 4) * (second + centre**2 * weight)
        excess = np.maximum(excess, np.abs(gaps) / (allowed + np.finfo(float).tiny))
    worst = int(np.nan_to_num(excess, nan=np.inf).argmax())
    if excess[worst] <= 1:
        verdict, detail = (
            Verdict.AGREE,
            "Each group's scatter equals that from plain sums of squares.",
        )
    elif np.isnan(excess[worst]):
        verdict, detail = Verdict.INCONCLUSIVE, f"The squares of {label(worst)!r} overflow."
    else:
        verdict = Verdict.DISAGREE
        detail = f"The scatter of {label(worst)!r} differs from that from plain sums of squares."
    check = Check("scatter", verdict, detail, ("scatter",), float(excess[worst]), 1.0)
    return Checklist((check,), ("scatter",))
