"""Confirm the truth that a claim was held to in one case, on the PyMC model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescheck.analysis.checks.mode import MODE_TOLERANCE, check_mode
from bayescheck.analysis.formulas import figures, modes
from bayescheck.analysis.formulas.arithmetic import Arithmetic
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, FIGURES, Claim
from bayescheck.analysis.formulas.predictions import Prediction
from bayescheck.analysis.formulas.scales import Scale
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.references.summaries import spread_of
from bayescheck.analysis.residual import residual
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Verdict, kind_of, lowest
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.mixture import TIE
from bayescheck.models.errors import InvalidParameterError
from bayescheck.models.parameters import EDGE
from bayescheck.models.posterior import Posterior

MOST_TRIES = 12
"""Cases on which a confirmation is tried, before giving up."""

_ENOUGH = 2
_CUTS = np.array([1e-6, 0.01, 0.16, 0.5, 0.84, 0.99, 1 - 1e-6])


def are_confirmed(claim: Claim, cases: Sequence[Case]) -> bool:
    verdicts: list[Verdict] = []
    for case in spread(cases, MOST_TRIES):
        if verdicts.count(Verdict.AGREE) < _ENOUGH:
            verdicts.append(confirmed(claim, case))
    return Verdict.AGREE in verdicts and Verdict.DISAGREE not in verdicts


def spread[T](cases: Sequence[T], count: int) -> list[T]:
    """The first is of middling complexity, since the simplest are too symmetric to show a fault.
    The most complex are left out: a second route may not reach them."""
    shares = (0.45 + 0.382 * np.arange(count)) % 1  # golden steps, which never bunch
    return [cases[i] for i in dict.fromkeys((0.8 * len(cases) * shares).astype(int))]


def confirmed(claim: Claim, case: Case) -> Verdict:
    return lowest([_by_pipeline(claim, case), *_by_second_rules(claim, case)])


def _verdict(matches: bool | np.bool_, is_sharp: bool | np.bool_ = True) -> Verdict:
    if not is_sharp:
        return Verdict.INCONCLUSIVE
    return Verdict.AGREE if matches else Verdict.DISAGREE


def _by_pipeline(claim: Claim, case: Case) -> Verdict:
    """From the routes of any fit."""
    kinds = {_kind(claim, case)}
    if claim.quantity != "mle":
        kinds |= {"posterior", "prior"}
        if case.model.rows:
            kinds.add("likelihood")
    # An MLE can exist where the posterior does not.
    reference = case.reference or Posterior("search", case.model.space)
    report = crosscheck(case.model, settings=Settings(only=frozenset(kinds)), reference=reference)
    is_withheld = any(kind_of(figure) in kinds for figure in report.withheld)
    return Verdict.INCONCLUSIVE if is_withheld else report.verdict


def _kind(claim: Claim, case: Case) -> str:
    """The printed figure that the truth rests on. A median vouches for a marginal."""
    quantity, is_plain = claim.quantity, all(subject.is_plain for subject in claim.subjects)
    if quantity in EVIDENCES:
        return "log_evidence"
    if quantity == "mle" or (is_plain and quantity in ("mean", "map")):
        return quantity
    if is_plain and quantity in figures.POWERS_OF_SD:
        return "sd"
    is_whole = quantity not in FIGURES and len(claim.subjects) in (0, len(case.variables))
    return "posterior" if is_whole else "median"


def _by_second_rules(claim: Claim, case: Case) -> Iterator[Verdict]:
    """For what no fit prints."""
    if (reference := case.reference) is None:
        return
    if case.joint is not None and claim.held is not None:
        yield _is_the_conditional(case, reference, claim.held)
    if claim.quantity == "predictive":
        yield _predicts_alike(claim, case)
    if claim.quantity not in (*figures.MOMENTS, *figures.MODES):
        return
    scale = claim.subjects[0].at(case)
    marginal = reference.marginals[scale.index]
    if claim.quantity == "marginal_mode" and len(reference.marginals) > 1:
        yield _peaks_there(marginal, scale)
    elif claim.quantity in figures.MODES and (
        claim.quantity != "map" or not scale.subject.is_plain
    ):
        moved = replace(reference, mode=modes.joint_mode(case, reference, scale), local_modes=())
        density = modes.on_scale(case.routes.density.natural, scale)
        yield check_mode(case.routes, density, moved, case.routes.bulk(reference))[0].verdict
    elif not scale.subject.is_plain:
        yield _averages_alike(claim.quantity, case, marginal, scale)


def _is_the_conditional(case: Case, reference: Posterior, held: str) -> Verdict:
    """The smaller model's density, against the joint model's with one parameter held."""
    assert case.joint is not None
    space, own = case.joint.space, case.routes.density.natural
    through = np.full(space.free_size, space[held].ranges[0].to_free(case.scope[held]))
    line = density_of(case.joint).given(own.space.variables, through)
    found = residual(
        line, lambda rows: own.log(own.space.to_free(rows)), case.routes.bulk(reference)
    )
    return found.verdict


def _predicts_alike(claim: Claim, case: Case) -> Verdict:
    try:
        prediction = Prediction.of(claim, Arithmetic(case, is_precise=True))
    except InvalidParameterError:  # the claim is no distribution, whatever the truth is
        return Verdict.AGREE
    assert prediction is not None
    x = prediction.points()
    (first, first_errors), (second, errors) = prediction.true_logs(x), prediction.second_logs(x)
    sharp = first_errors + errors <= 10 * ROUGH
    return _verdict((np.abs(first - second) <= first_errors + errors)[sharp].all(), sharp.any())


def _peaks_there(marginal: Marginal, scale: Scale) -> Verdict:
    """By the density's height, where the mode was found by its slope."""
    point = modes.marginal_mode(marginal, scale).point
    assert point is not None
    beside = point[0] + 10 * MODE_TOLERANCE * spread_of(marginal) * np.array([-1, 0, 1])
    beside = beside[(marginal.support.lower < beside) & (beside < marginal.support.upper)]
    nearest = np.abs(beside - point[0]).argmin()  # the mode, unless that is on a bound
    x = np.append(beside, marginal.central)
    heights = marginal.logpdf(x) - scale.log_slope(x)
    return _verdict(heights[nearest] >= heights.max() - TIE)


def _averages_alike(quantity: str, case: Case, marginal: Marginal, scale: Scale) -> Verdict:
    """By tanh-sinh between quantiles and kinks, where the moment was found on Gauss panels."""
    from scipy.integrate import tanhsinh

    truth, support = figures.figure(case, quantity, scale), marginal.support
    assert truth is not None
    kinks = case.model.landmarks[scale.index] if case.model.space.is_box else np.empty(0)
    quantiles = support.to_free(marginal.ppf(_CUTS))
    reach = EDGE if any(support.bounded) else np.inf
    cuts = np.unique(np.clip([-reach, *quantiles, *kinks, reach], -reach, reach))
    unit = np.ptp(quantiles[np.isfinite(quantiles)])

    def average(function: Callable[[Array], Array], level: int) -> Any:
        def integrand(z: Array) -> Any:
            x = support.to_value(unit * z)
            density = np.exp(marginal.logpdf(x) + support.log_jacobian(unit * z))
            return np.nan_to_num(unit * density * function(scale(x)), posinf=0, neginf=0)

        ends = cuts[:-1] / unit, cuts[1:] / unit
        return tanhsinh(integrand, *ends, minlevel=level, maxlevel=level).integral.sum()

    def moment(level: int) -> Any:
        origin = scale(marginal.ppf(0.5))
        mean = origin + average(lambda y: y - origin, level)
        if quantity == "mean":
            return mean
        return average(lambda y: (y - mean) ** 2, level) ** (figures.POWERS_OF_SD[quantity] / 2)

    coarse, fine, allowed = moment(4), moment(5), truth.error + ROUGH * truth.unit
    return _verdict(abs(fine - truth.value) <= 2 * allowed, abs(fine - coarse) <= allowed)
