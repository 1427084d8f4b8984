"""The evidence again, from the draws of NUTS by bridge sampling (Meng and Wong, 1996).

It shares no point and no proposal with importance sampling. Mass that one of the two has missed,
or a mode weighed wrongly, shows as a gap between them.
"""

import numpy as np
from scipy.special import expit

from bayescheck.analysis.density import Density
from bayescheck.analysis.draws.chains import Sample, effective_size
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.linear import cholesky_from
from bayescheck.models.posterior import Posterior, everywhere, is_within

_FEWEST = 20
"""Draws in a mode for each dimension, and ten times that at least."""
_APART = 6.0
"""Standard errors."""


def check_evidence(density: Density, reference: Posterior, sample: Sample, offset: float) -> Check:
    """`offset` is what the density leaves out of the log evidence."""
    assert sample.points is not None and reference.log_evidence is not None
    parts = [(mode.cell, mode.mass) for mode in reference.local_modes] or [
        (everywhere(density.size), 1.0)
    ]
    rng, found = np.random.default_rng(0), []
    for cell, mass in parts:
        points = sample.points[is_within(sample.points, cell)]
        if len(points) >= _FEWEST * max(density.size, 10):
            estimate, error = _bridged(density, points, cell, rng)
            gap = abs(estimate + offset - np.log(mass) - reference.log_evidence)
            found.append((gap, _APART * error + 2 * reference.evidence_error / np.sqrt(mass)))
    if not found:
        return Check.not_applicable("evidence", "no mode has enough draws")
    gap, allowed = max(found, key=lambda pair: np.nan_to_num(pair[0] / pair[1], nan=np.inf))
    if gap <= allowed:
        detail = (
            f"Bridge sampling on the draws gives the same evidence, to {allowed:.1g} in the log."
        )
        return Check("evidence", Verdict.CONSISTENT, detail, ("log_evidence",), gap, allowed)
    detail = (
        f"The draws and importance sampling differ by {gap:.2g} in the log evidence, so one "
        "of them has missed some of the posterior."
    )
    return Check("evidence", Verdict.INCONCLUSIVE, detail, ("log_evidence",), gap, allowed)


def _bridged(
    density: Density, points: Array, cell: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """The log integral over the cell, and its standard error. Half the draws fit a Normal."""
    from scipy.optimize import brentq

    stats, (fitting, drawn) = scipy_stats(), np.array_split(points, 2)
    root = (fitting - fitting.mean(axis=0)).T / np.sqrt(len(fitting))
    covariance = stats.Covariance.from_cholesky(cholesky_from(root))
    normal = stats.multivariate_normal(fitting.mean(axis=0), covariance)
    proposed = normal.rvs(len(drawn), random_state=rng).reshape(drawn.shape)
    of_drawn, of_proposed = (
        np.where(is_within(x, cell), density.log(x), -np.inf) - normal.logpdf(x)
        for x in (drawn, proposed)
    )

    def sides(log_integral: float) -> tuple[Array, Array]:
        return expit(log_integral - of_drawn), expit(of_proposed - log_integral)

    def imbalance(log_integral: float) -> float:
        return float(np.subtract(*sides(log_integral)).mean())

    low, high = of_drawn.min() - 50, max(of_drawn.max(), of_proposed.max()) + 50
    if not imbalance(low) < 0 < imbalance(high):
        return float(of_drawn.mean()), np.inf
    left, right = sides(estimate := brentq(imbalance, low, high))
    size = np.nan_to_num(effective_size(left[None]), nan=len(left))
    variance = left.var() / left.mean() ** 2 / size + right.var() / right.mean() ** 2 / len(right)
    return float(estimate), float(np.sqrt(variance))
