"""A conjugate update and its evidence, against the model's own density."""

from collections.abc import Sequence

import numpy as np

from bayescheck.analysis.backend import optimiser as mode
from bayescheck.analysis.checks.density import residual
from bayescheck.analysis.checks.likelihood import evidence_rounding
from bayescheck.analysis.problem import Problem, Target
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal


def check_closed_form(problem: Problem) -> Check:
    exact, target = problem.closed_form, problem.target
    assert exact is not None
    centre, scale = bulk(target, exact.marginals)
    found = residual(target.density, exact.log_density, centre, scale)
    gap = found.constant + problem.offset - exact.log_evidence
    # A strong prior adds terms as large as the data's would, at a width of 1 / sqrt(n).
    strength = (scale[target.density.curved] ** -2.0).sum()
    rounding = found.tolerance + evidence_rounding(problem, strength)
    if found.verdict is Verdict.AGREE and not abs(gap) <= rounding:
        detail = f"The log evidence differs by {gap:.3g} from the constant in Bayes' rule."
        return Check("density", Verdict.DISAGREE, detail)
    return found.check("The closed form")


def bulk(target: Target, marginals: Sequence[Marginal]) -> tuple[Array, Array]:
    """Where to put probes: a centre and a scale, in free coordinates."""
    density = target.density
    if not density.supports:
        shares = np.array([law.mean for law in marginals], dtype=float)
        centre = np.log(shares[:-1] / np.cumsum(shares[::-1])[::-1][1:])
        return centre, np.minimum(mode.local_scale(density, centre), 1)
    centres, scales = [], []
    for support, law in zip(density.supports, marginals, strict=True):
        low, middle, high = support.to_free(law.ppf(np.array([0.16, 0.5, 0.84])))
        if any(support.bounded) and not high - low < 4:  # piled up against a bound
            middle = support.to_free(law.mean if law.mean is not None else law.ppf(0.5))
            low, high = middle - 1, middle + 1
        centres.append(middle)
        scales.append(max((high - low) / 2, np.spacing(abs(middle))))
    return np.array(centres), np.array(scales)
