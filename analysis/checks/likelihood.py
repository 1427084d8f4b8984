"""Every route shares the sufficient statistics, so they are held to SciPy on raw observations."""

import numpy as np

from bayescheck.analysis.backend.density import EPSILON, Density
from bayescheck.analysis.problem import Problem
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array, Columns
from bayescheck.models.parameters import UNIT


def evidence_rounding(problem: Problem, strength: float = 0.0) -> float:
    """Log evidence is a small difference of terms as large as n log n."""
    size = (
        problem.stats.n + np.sum(problem.stats.total) * (problem.stats.exposure > 0) + strength + 1
    )
    return float(1e-8 + 1e-14 * (abs(problem.offset) + size * np.log1p(size)))


def check_likelihood(problem: Problem, witness: Columns, points: Array) -> Check:
    """`points` are free coordinates in the posterior's bulk."""
    family = problem.family
    if not mle_is_highest(problem):
        return Check("likelihood", Verdict.DISAGREE, "The likelihood does not peak at the MLE.")
    stats = family.statistics(witness)
    with_data, without = problem.given(stats), problem.given(type(stats)())
    prior = Density.of(without.spec).log(points) + without.offset
    density = Density.of(with_data.spec)
    ours = density.log(points) + with_data.offset + family.log_base(stats) - prior
    values = density.values(points)
    terms = np.array(
        [np.ravel(family.log_likelihoods(witness, *family.arguments(row))) for row in values]
    )
    # SciPy sees the values only after rounding, which matters close to a bound or far from zero.
    nudged = family.log_likelihoods(witness, *family.arguments(values[0] * (1 - 8 * EPSILON)))
    allowed = evidence_rounding(with_data) + 1e-14 * (abs(family.log_base(stats)) + np.abs(prior))
    allowed += 1e-9 * np.abs(terms).sum(axis=1) + 10 * np.abs(nudged - terms[0]).sum()
    return likelihood_verdict(
        ours,
        terms.sum(axis=1),
        allowed,
        f"{terms.shape[1]:,} row{'s' * (terms.shape[1] != 1)} of the data",
    )


def mle_is_highest(problem: Problem) -> bool:
    """Whether the likelihood slopes back towards the MLE from a hair away on each side."""
    family, stats = problem.family, problem.stats
    best, kernel = np.array(family.mle(stats), dtype=float), family.kernel(stats)
    if not np.isfinite(best).all():
        return True
    supports = [UNIT] * len(best) if np.ndim(stats.total) else list(family.domains.values())
    hairs = 1e-9 * np.abs(best) + 1e-100
    for sign in (-1, 1):
        # A complex step gives the slope with no subtraction, and so no cancellation.
        points = best + np.diag(hairs * (sign + 1e-3j))
        with np.errstate(all="ignore"):
            slopes = kernel.log_likelihood(*family.arguments(points)).imag / (1e-3 * hairs)
        slopes -= stats.n * np.ndim(stats.total)  # the multiplier for shares that add up to 1
        inside = [s.lower < x < s.upper for s, x in zip(supports, best + sign * hairs, strict=True)]
        if (sign * slopes[inside] > 0).any():
            return False
    return True


def likelihood_verdict(ours: Array, scipys: Array, allowed: Array, rows: str) -> Check:
    gaps = np.abs(ours - scipys)
    if (gaps <= allowed).all():
        return Check("likelihood", Verdict.AGREE, f"It equals SciPy's on {rows}.")
    if not np.isfinite(gaps).all():
        return Check("likelihood", Verdict.INCONCLUSIVE, f"SciPy gives no finite value on {rows}.")
    detail = f"The log likelihood differs from SciPy's by {gaps.max():.3g} on {rows}."
    return Check("likelihood", Verdict.DISAGREE, detail)
