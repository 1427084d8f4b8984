"""The true value of a single figure, such as a mean or a log evidence, in one case."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.checks.mode import MODE_TOLERANCE
from bayescheck.analysis.checks.points import EVIDENCE_UNIT, Truth
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.density import EPSILON
from bayescheck.analysis.formulas import modes
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.rescaled import Rescaled
from bayescheck.analysis.formulas.scales import Scale
from bayescheck.analysis.printed import EVIDENCE_TOLERANCE
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.models.distributions.base import Marginal, Mode
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.posterior import Posterior

POWERS_OF_SD = {"sd": 1, "var": 2, "precision": -2}
MOMENTS = ("mean", *POWERS_OF_SD)
MODES = ("map", "marginal_mode")

_ROUNDING = 1e-12
"""Relative: what a few dozen operations in floats can lose."""
_SMALLEST = 1e-280
"""A smaller moment is a sum of terms that have underflowed."""
_CLOSED_FORM_TOLERANCE = 1e-9
"""In sds. Special functions and their inverses are good to about this."""


def figure(case: Case, quantity: str, scale: Scale) -> Truth | None:
    """None where it is undefined, or cannot be pinned down."""
    if not (scale.is_defined if quantity in (*MOMENTS, "mle") else scale.direction):
        return None
    if quantity == "mle":
        mle = float(case.model.mle[scale.index])
        return carried(Truth(mle, _ROUNDING * abs(mle) + 4 * EPSILON, abs(mle) or 1.0), scale)
    if (reference := case.reference) is None:
        return None
    marginal, share = reference.marginals[scale.index], _share(reference)
    if isinstance(marginal, Mixture):  # its weights are ratios of evidences
        share += ROUNDING_MARGIN * case.model.evidence_rounding
    if quantity in MOMENTS:
        moments = _moments if scale.subject.is_plain else _rescaled_moments
        return moments(marginal, quantity, scale, share)
    if quantity == "median":
        return carried(_at(marginal, marginal.ppf(0.5), share), scale)
    if quantity == "marginal_mode" and len(reference.marginals) > 1:
        mode, index = modes.marginal_mode(marginal, scale), 0
        share += MODE_TOLERANCE * (reference.method != "closed-form")
    else:
        mode, index = modes.joint_mode(case, reference, scale) or Mode("none"), scale.index
    if mode.point is None:
        return None
    truth = _at(marginal, mode.point[index], share)
    error = truth.error + modes.blur(scale, truth.value)
    return carried(replace(truth, error=error, on_bound=mode.kind == "boundary"), scale)


def carried(truth: Truth, scale: Scale) -> Truth | None:
    """The function's value at a figure of its parameter."""
    if not scale.subject.is_plain:
        steps = np.outer([truth.error, truth.unit], [-1, 1])
        nearby = np.clip(truth.value + steps, scale.support.lower, scale.support.upper)
        value = float(scale(truth.value))
        errors, units = np.abs(scale(nearby) - value)
        unit = float(np.max(units, where=np.isfinite(units), initial=0))
        truth = Truth(value, float(errors.max()) + _ROUNDING * abs(value), unit, truth.on_bound)
        if not errors.max() <= 10 * MODE_TOLERANCE * unit + _ROUNDING * abs(value):
            return None
    return truth if np.isfinite(truth.value + truth.error) else None


def evidence(model: FamilyModel, reference: Posterior | None) -> Truth | None:
    """The log evidence. Under an improper prior, it is known only up to that prior's constant."""
    if reference is None or reference.log_evidence is None:
        return None
    value, rounding = reference.log_evidence, ROUNDING_MARGIN * model.evidence_rounding
    if rounding > EVIDENCE_TOLERANCE + _ROUNDING * abs(value):
        return None
    return Truth(value, _share(reference) + rounding + _ROUNDING * abs(value), EVIDENCE_UNIT)


def log_constant(model: FamilyModel) -> float:
    """The factor of the likelihood that books drop, such as a binomial coefficient."""
    stats = model.statistics
    return model.family.log_base(stats) if isinstance(model.family, Categorical) else stats.log_base


def _share(reference: Posterior) -> float:
    """The error allowed, in sds."""
    if reference.method == "closed-form":
        return _CLOSED_FORM_TOLERANCE
    return FIGURE_TOLERANCE + 10 * reference.error


def _at(marginal: Marginal, value: float, share: float) -> Truth:
    spread = marginal.sd or float(np.ptp(marginal.ppf(np.array([0.25, 0.75]))))
    return Truth(float(value), _ROUNDING * abs(value) + share * spread, spread)


def _moments(marginal: Marginal, quantity: str, scale: Scale, share: float) -> Truth | None:
    if quantity != "mean":
        return _power_of(marginal.sd, POWERS_OF_SD[quantity], share)
    return None if marginal.mean is None else carried(_at(marginal, marginal.mean, share), scale)


def _rescaled_moments(base: Marginal, quantity: str, scale: Scale, share: float) -> Truth | None:
    marginal = Rescaled(base, scale)
    if quantity != "mean":
        variance = marginal.second
        error = np.divide(variance.error, variance.value)
        sd = variance.value**0.5 if error <= ROUGH / 10 and variance.value > _SMALLEST else None
        return _power_of(sd, POWERS_OF_SD[quantity], share + 10 * float(error))
    mean, unit = marginal.first, marginal.deviation
    if not (mean.error <= ROUGH / 10 * unit and _SMALLEST < unit < np.inf):
        return None
    return Truth(mean.value, _ROUNDING * abs(mean.value) + share * unit + 10 * mean.error, unit)


def _power_of(sd: float | None, power: int, share: float) -> Truth | None:
    value = float(np.float64(sd or np.nan) ** power)
    return Truth(value, abs(power) * share * value, value) if _SMALLEST < value < np.inf else None
