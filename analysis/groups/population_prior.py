"""The one conjugate prior that stands for a hierarchy's population."""

from typing import Literal

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups.rows import NEGLIGIBLE, TOLERANCE
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.errors import Caveat
from bayescheck.models.priors.interval import with_quantiles

type Matched = Literal["moments", "quantiles"]

CENTRAL = Interval(0.9)
"""The interval that is matched where the moments will not do."""

_MOST_MISPLACED = 0.15
"""The error in the probability beyond an end of that interval: a Normal twice too wide has it."""
_LEAST_RATIO = 1e-100
"""Of the lower end to the upper. Any less is as good as zero, and no Gamma could be solved for."""


def population_prior(
    family: type[GroupDistribution], new_group: Array
) -> tuple[GroupDistribution, Matched, list[Caveat]]:
    """From the mean, sd and `CENTRAL` interval of a group with no data."""
    mean, sd, lower, upper = new_group
    by_moments = family.matching(mean, sd**2)
    if np.isfinite(sd):
        misplaced = np.abs(by_moments.cdf(new_group[2:]) - CENTRAL.tails).max()
        if misplaced <= _MOST_MISPLACED:
            return by_moments, "moments", []
        reason = "its sd comes from a far tail and does not describe it"
    else:
        reason = "it has no sd that can be found"
        if family.support.lower == 0:
            upper = max(upper, NEGLIGIBLE * TOLERANCE**2)
            lower = max(lower, upper * _LEAST_RATIO)
    by_quantiles = with_quantiles(family.support, lower, upper, CENTRAL.tails[0])
    if by_quantiles is None and np.isfinite(sd):
        return by_moments, "moments", []  # so piled against a bound that only they tell of it
    if by_quantiles is None:  # too narrow to solve for, and so as good as Normal
        width = max((upper - lower) / (2 * ndtri(CENTRAL.tails[1])), NEGLIGIBLE)
        by_quantiles = family.matching((lower + upper) / 2, width**2)
    message = (
        f"The population prior has the population's central {CENTRAL.mass:.0%} interval, not its "
        f"mean and sd, because {reason}."
    )
    return by_quantiles, "quantiles", [Caveat("population-by-quantiles", message)]
