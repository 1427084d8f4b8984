"""What a ranking says to do."""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.columns import Columns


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
