"""A right density can still be summarised wrongly, so quadrature checks what is printed."""

from collections.abc import Sequence

import numpy as np

from bayescheck.analysis.references.solve import Reference
from bayescheck.analysis.references.summaries import Figures, Interval
from bayescheck.analysis.verdicts import Check, Verdict, listed
from bayescheck.models.distributions.base import Marginal, Mode

FIGURE_TOLERANCE = 1e-6
"""In sds for a moment, and in probability for a quantile."""


TRUSTED_ERROR = 1e-3
"""Quadrature whose own error estimate is above this settles nothing."""


def check_quadrature(numeric: Reference) -> Check:
    """Quadrature as the reference: its own error estimate has to be small."""
    if numeric.error <= TRUSTED_ERROR:
        return Check(
            "quadrature", Verdict.AGREE, f"Converged, with error below {numeric.error:.0e} sd."
        )
    detail = (
        f"Quadrature did not converge (error {numeric.error:.1g} sd), so its figures are rough."
    )
    return Check("quadrature", Verdict.INCONCLUSIVE, detail)


def check_figures(
    names: Sequence[str],
    printed: Sequence[Figures],
    peak: Mode,
    numeric: Reference,
    interval: Interval,
) -> Check:
    """Every figure printed from a closed form, against quadrature on the model."""
    if not (converged := check_quadrature(numeric)).passed:
        return converged
    tolerance = FIGURE_TOLERANCE + 10 * numeric.error
    for i, (name, figures, law) in enumerate(zip(names, printed, numeric.marginals, strict=True)):
        wrong = wrong_figure(figures, law, interval, tolerance)
        if not wrong and not _same_mode(peak, numeric.mode, i, law):
            wrong = f"mode is {_mode_text(peak)}, but the density's is {_mode_text(numeric.mode)}"
        if wrong:
            return Check("quadrature", Verdict.DISAGREE, f"For {name}, the {wrong}.")
    detail = f"Integrating the model gives the same figures, to {tolerance:.0e} sd."
    return Check("quadrature", Verdict.AGREE, detail)


def wrong_figure(
    figures: Figures, law: Marginal, interval: Interval, tolerance: float
) -> str | None:
    spread = _spread(law)
    grain = 8 * np.spacing(abs(figures.median))
    for label, given, actual in (("mean", figures.mean, law.mean), ("sd", figures.sd, law.sd)):
        if given is None or actual is None:
            same = given is actual
        else:
            same = abs(given - actual) <= tolerance * spread + grain
        if not same:
            return f"{label} is given as {given}, but integration gives {actual}"
    # Quantiles are judged by the probability below them, give or take their last digits.
    points = np.append(figures.median, figures.region)
    slack = 8 * np.spacing(np.abs(points)) + 1e-300
    least, most = law.cdf(points - slack) - tolerance, law.cdf(points + slack) + tolerance
    if not least[0] <= 0.5 <= most[0]:
        return f"median is given as {figures.median}, but integration gives {law.ppf(0.5)}"
    holds = (least[2::2] - most[1::2]).sum() <= interval.mass <= (most[2::2] - least[1::2]).sum()
    if not (holds and (interval.hdi or least[1] <= interval.tails[0] <= most[1])):
        actual = law.cdf(points[1:])
        return f"interval {listed(points[1:])} has probabilities {listed(actual)} below its ends"
    return None


def _same_mode(one: Mode, other: Mode, index: int, law: Marginal) -> bool:
    if one.point is None or other.point is None:
        return one.point is other.point
    allowed = 1e-4 * _spread(law) + 8 * np.spacing(abs(one.point[index]))
    return bool(abs(one.point[index] - other.point[index]) <= allowed)


def _spread(law: Marginal) -> float:
    """The sd, or the width of the bulk where there is none."""
    return law.sd or float(np.ptp(law.ppf(np.array([0.16, 0.84]))))


def _mode_text(peak: Mode) -> str:
    return "missing" if peak.point is None else listed(np.array(peak.point))
