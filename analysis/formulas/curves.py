"""A claim and the truth in one case, as curves to draw."""

from dataclasses import dataclass, field

import numpy as np

from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.arithmetic import Arithmetic
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, FIGURES, Claim
from bayescheck.analysis.formulas.distributions import Written
from bayescheck.analysis.formulas.outcome import Outcome
from bayescheck.analysis.formulas.predictions import Prediction
from bayescheck.analysis.formulas.rescaled import rescaled
from bayescheck.analysis.formulas.shapes import Shape
from bayescheck.models import formula
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import InvalidParameterError
from bayescheck.models.posterior import Posterior

_POINTS = 300
_NEW_VALUES = 60
_LEVELS = np.array([1e-3, 0.25, 0.75, 1 - 1e-3])
_REACH = 4
"""Interquartile ranges: a heavy tail is cut there, and a claim further off is not followed."""


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Curve:
    """Without `x`, there is nothing to draw but the two figures."""

    axis: str
    x: Array = field(default_factory=_nothing)
    actual: Array = field(default_factory=_nothing)
    claimed: Array = field(default_factory=_nothing)
    """Densities; or probabilities, if `is_discrete`."""
    actual_marks: Array = field(default_factory=_nothing)
    claimed_marks: Array = field(default_factory=_nothing)
    is_discrete: bool = False


def curve_of(claim: Claim, case: Case, outcome: Outcome) -> Curve | None:
    try:
        if claim.quantity in (*FIGURES, *EVIDENCES):
            return _of_figure(claim, case, outcome)
        assert case.reference is not None
        if claim.quantity == "predictive":
            return _of_prediction(claim, case)
        return _of_shape(claim, case, case.reference)
    except InvalidParameterError, formula.UndeterminedError:  # the claim is no distribution
        return None


def _of_figure(claim: Claim, case: Case, outcome: Outcome) -> Curve:
    both = np.array([[outcome.actual], [outcome.claimed]], dtype=float)
    scale = claim.subjects[0].at(case) if claim.subjects else None
    if scale is None or case.reference is None or not scale.direction:
        return Curve(claim.quantity, actual_marks=both[0], claimed_marks=both[1])
    marginal = rescaled(case.reference.marginals[scale.index], scale)
    if claim.quantity in figures.POWERS_OF_SD:
        both = (marginal.mean or 0) + both ** (1 / figures.POWERS_OF_SD[claim.quantity]) * [-1, 1]
    x = _across(marginal, both.ravel())
    return Curve(claim.about, x, np.exp(marginal.logpdf(x)), _nothing(), *both)


def _of_shape(claim: Claim, case: Case, reference: Posterior) -> Curve:
    scales = [subject.at(case) for subject in claim.subjects]
    stated = Shape(claim, case, reference, scales).posterior(Arithmetic(case, is_precise=True))
    assert stated.log_density is not None
    if isinstance(written := stated.source, Written):
        true = rescaled(reference.marginals[scales[0].index], scales[0])
        x = _across(true, written.marginal.ppf(_LEVELS) if written.marginal else _nothing())
        return Curve(claim.about, x, np.exp(true.logpdf(x)), np.exp(written.logpdf(x)))
    curves = []
    for scale in scales[:2]:  # with several, a slice through the middle along each
        marginal = reference.marginals[scale.index]
        y = _across(rescaled(marginal, scale), _nothing())
        rows = np.tile([one.central[1] for one in reference.marginals], (len(y), 1))
        rows[:, scale.index] = 0
        x = y if scale.subject.is_plain else scale.inverse(y)
        if case.model.space.is_simplex:
            rows *= ((1 - x) / rows.sum(axis=1))[:, None]
        rows[:, scale.index] = x
        if scales[1:]:
            true_logs = case.routes.density.natural.log(case.model.space.to_free(rows))
            axis = f"{scale.subject}, along a slice through the middle"
        else:
            true_logs, axis = marginal.logpdf(x), str(scale.subject)
        both = true_logs, stated.log_density(rows)
        actual, claimed = (_normalised(logs - scale.log_slope(x), y) for logs in both)
        curves.append(Curve(axis, y, actual, claimed))
    return max(curves, key=lambda one: np.trapezoid(np.abs(one.actual - one.claimed), one.x))


def _of_prediction(claim: Claim, case: Case) -> Curve:
    arithmetic = Arithmetic(case, is_precise=True)
    prediction = Prediction.of(claim, arithmetic)
    assert prediction is not None
    likely = prediction.points(np.linspace(0.02, 0.98, 200))
    low, high = np.quantile(likely, [0, 1] if prediction.is_discrete else [0.01, 0.97])
    x = np.linspace(low, high, _NEW_VALUES)
    x = np.unique(x.round()) if prediction.is_discrete else x
    actual, claimed = prediction.true_logs(x)[0], prediction.claimed_logs(claim, arithmetic, x)
    return Curve(
        "a new observation", x, np.exp(actual), np.exp(claimed), is_discrete=prediction.is_discrete
    )


def _across(marginal: Marginal, marks: Array) -> Array:
    """Over the bulk, and out to the marks unless the bulk would shrink to a spike."""
    lowest, low, high, highest = marginal.ppf(_LEVELS)
    reach = _REACH * (high - low)
    ends = np.clip([lowest, highest], low - reach, high + reach)
    ends = np.append(ends, marks[np.isfinite(marks)].clip(low - 5 * reach, high + 5 * reach))
    start, stop = np.clip([ends.min(), ends.max()], marginal.support.lower, marginal.support.upper)
    return np.asarray(np.linspace(start, stop, _POINTS + 2)[1:-1])


def _normalised(logs: Array, x: Array) -> Array:
    density = np.nan_to_num(np.exp(logs - np.nanmax(np.append(logs, -np.inf))))
    return np.asarray(density / (np.trapezoid(density, x) or 1))
