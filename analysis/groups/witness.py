"""A pooled model's likelihood and update, against SciPy on a sample of the groups."""

import numpy as np

from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.libraries import log_probability


def check_update(groups: Groups, prior: GroupDistribution) -> Check:
    """Bayes' rule for each group: likelihood times prior over posterior is its marginal."""
    population, (x, size) = groups.population, groups.witnesses(2000)
    posterior = population.update(prior, x, size)
    family, data = population.as_family(x, size)
    marginal = log_probability(population.marginal(prior, size), x)
    # Halfway to the prior's mean, an error in the update is far larger than in the bulk.
    rates = np.array([posterior.mean, (posterior.mean + prior.mean) / 2, 0.9 * posterior.mean])
    parts = np.array(
        [family.log_likelihoods(data, rates), prior.logpdf(rates), -posterior.logpdf(rates)]
    )
    gaps = np.abs(parts.sum(axis=0) - marginal)
    grain = np.spacing(np.abs(rates)) * (np.abs(posterior.score(rates)) + 1 / posterior.sd)
    allowed = _rounding(prior, x, size) + 1e-12 * np.abs(parts).sum(axis=0) + 100 * grain
    if (gaps <= allowed).all():
        return Check("density", Verdict.AGREE, f"Bayes' rule holds for {len(x):,} of the groups.")
    return Check(
        "density", Verdict.DISAGREE, f"A group's update is off by {gaps.max():.3g} in the log."
    )


def _rounding(prior: GroupDistribution, x: Array, size: Array) -> Array:
    """SciPy takes differences of log-gamma functions, which lose digits as their arguments grow."""
    if isinstance(prior, Beta):
        return np.asarray(1e-9 + 1e-13 * (prior.alpha + prior.beta + size))
    # Its negative binomial also takes 1 - p, which is inexact where exposure is small.
    odds = (
        prior.alpha + x * (1 + prior.beta / size)
        if isinstance(prior, Gamma)
        else 0 * prior.mean * x
    )
    return np.asarray(1e-9 + 1e-13 * odds)
