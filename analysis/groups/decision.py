"""What a ranking says to do."""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.columns import Array, Columns


@dataclass(frozen=True)
class Decision:
    leader: int
    """The group of least expected loss, unless another is all but sure to be best."""
    threshold: float
    """The chance of being best that decides: 97.5%, beside 95% intervals."""
    decided: bool

    @classmethod
    def of(cls, columns: Columns, interval: Interval, verdict: Verdict) -> Decision:
        """Figures that failed a check decide nothing, and nor does a prior alone."""
        best, loss, threshold = columns["prob_best"], columns["expected_loss"], interval.tails[1]
        clear = bool(best.max() >= threshold)
        leader = np.argmax(best) if clear or np.isnan(loss).all() else np.nanargmin(loss)
        seen = bool(np.isfinite(columns["raw"][leader]))
        return cls(int(leader), threshold, clear and seen and verdict.exit_status == 0)


def decisions(columns: Columns, parents: Array, interval: Interval, verdict: Verdict) -> Columns:
    """`Decision.of` in every parent at once: which groups lead, and which of those to choose."""
    best = columns["prob_best"]
    is_clear = best >= interval.tails[1]
    order = np.lexsort(
        (-best, np.nan_to_num(columns["expected_loss"], nan=np.inf), ~is_clear, parents)
    )
    leader = np.zeros(len(best), bool)
    leader[order[np.flatnonzero(np.diff(parents[order], prepend=-1))]] = True
    can_win = np.isfinite(columns["raw"]) & (np.bincount(parents)[parents] > 1)
    return {"leader": leader, "chosen": leader & is_clear & can_win & (verdict.exit_status == 0)}
