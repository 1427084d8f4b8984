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
        found = decisions(columns, np.zeros(len(columns["raw"]), int), interval, verdict)
        return cls(int(found["leader"].argmax()), interval.tails[1], bool(found["chosen"].any()))


def decisions(columns: Columns, parents: Array, interval: Interval, verdict: Verdict) -> Columns:
    """Which group leads in each parent, and which of those to choose.

    Figures that failed a check decide nothing, and nor does a prior alone.
    """
    best, loss = columns["prob_best"], columns["expected_loss"]
    is_clear, has_losses = best >= interval.tails[1], np.bincount(parents, ~np.isnan(loss)) > 0
    costs = np.nan_to_num(np.where(has_losses[parents], loss, -best), nan=np.inf)
    costs[is_clear] = -np.inf
    least = np.full(len(has_losses), np.inf)
    np.minimum.at(least, parents, costs)
    ties, leader = np.flatnonzero(costs == least[parents]), np.zeros(len(best), bool)
    leader[ties[np.unique(parents[ties], return_index=True)[1]]] = True
    can_win = np.isfinite(columns["raw"]) & (np.bincount(parents)[parents] > 1)
    return {"leader": leader, "chosen": leader & is_clear & can_win & (verdict.exit_status == 0)}
