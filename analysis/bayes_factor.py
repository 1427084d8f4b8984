"""The Bayes factor for one value of a parameter, against its whole prior.

It is the ratio of two evidences, and also that of the posterior's marginal density to the prior's
(Savage and Dickey). Where the first is an integral and the second a formula, each checks the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.held import Held
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.references.solve import has_a_grid
from bayescheck.analysis.report import Report
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.null import Null
from bayescheck.models.priors.joint import Separate

FIGURE = "bayes_factor"

_FACTORS = (0.25, 0.5, 2.0, 4.0)
_APART = 3
"""Error bounds, within which two routes give the same."""
_NAME = "bayes factor"


@dataclass(frozen=True)
class Odds:
    """For the null. A ratio too large for a float is infinite, and its log still holds."""

    width: float
    """Of the prior, as a multiple of the given one's."""
    prior: str
    log_bf01: float
    bf01: float
    bf10: float
    error: float
    """Of Monte Carlo, in the log."""


@dataclass(frozen=True)
class BayesFactor:
    parameter: str
    null: float
    log_bf01: float
    bf01: float
    bf10: float
    error: float
    widths: Sequence[Odds]


@dataclass(frozen=True)
class _Evidence:
    log: float
    error: float
    """Of Monte Carlo."""
    check: Check
    """What became of its confirmation."""


def with_bayes_factor(
    report: Report, model: FamilyModel, null: Null, settings: Settings
) -> tuple[Report, BayesFactor | None]:
    at_null = _of_null(model, null, settings)
    if at_null is None or (found := _odds(model, report, null, at_null, 1.0)) is None:
        return report.withholding([FIGURE], "One of its two evidences could not be found."), None
    (odds, check), others = found, list(_by_width(model, null, at_null, settings))
    if settings.check:
        failed = [one for _, one in others if one.verdict is Verdict.DISAGREE]
        report = report.checked(failed[0] if failed else check, printed=[FIGURE])
    widths = [
        odds,
        *(one for one, own in others if own.verdict is Verdict.AGREE or not settings.check),
    ]
    widths.sort(key=lambda one: one.width)
    figures = odds.log_bf01, odds.bf01, odds.bf10, odds.error
    return report, BayesFactor(null.name, null.value, *figures, widths)


def _by_width(
    model: FamilyModel, null: Null, at_null: _Evidence, settings: Settings
) -> Iterator[tuple[Odds, Check]]:
    for factor in _FACTORS:
        if (other := null.under_wider_prior(model, factor)) is None:
            continue
        only = frozenset({"log_evidence", "prior", "posterior"})
        report = crosscheck(other, settings=replace(settings, only=only, ropes={}, check=True))
        own = at_null if isinstance(model.prior, Separate) else _of_null(other, null, settings)
        if own and (found := _odds(other, report, null, own, factor)):
            yield found


def _odds(
    model: FamilyModel, report: Report, null: Null, at_null: _Evidence, width: float
) -> tuple[Odds, Check] | None:
    if (whole := _evidence(report)) is None or report.reference is None:
        return None
    log, error = at_null.log - whole.log, at_null.error + whole.error
    detail = f"Both of its evidences are confirmed. {at_null.check.detail}"
    check = Check(_NAME, Verdict.AGREE, detail, (FIGURE,))
    if report.reference.log_density is not None and np.isfinite(log):
        posterior = report.marginals[null.name].logpdf(np.float64(null.place(model)))
        ratio = posterior - null.log_prior(model)
        own = _against_savage_dickey(float(ratio), log, error, model)
        if own.passed:
            log, error, check = float(ratio), 0.0, own
        elif report.reference.method == "closed-form":  # a quadrature's may not reach the null
            check = own
    doubts = (one.check for one in (at_null, whole) if one.check.verdict is not Verdict.AGREE)
    odds = Odds(width, null.prior_text(model), log, np.exp(log), np.exp(-log), error)
    return odds, next(doubts, check)


def _against_savage_dickey(ratio: float, log: float, error: float, model: FamilyModel) -> Check:
    gap, allowed = abs(ratio - log), _APART * error + 10 * _rounding(log, model)
    verdict, relation = (
        (Verdict.AGREE, "equals") if gap <= allowed else (Verdict.DISAGREE, "is not")
    )
    detail = (
        f"The Savage-Dickey ratio {relation} that of the evidences, to {allowed:.0e} in the log."
    )
    return Check(_NAME, verdict, detail, (FIGURE,), gap, allowed)


def _rounding(log: float, model: FamilyModel) -> float:
    return FIGURE_TOLERANCE * (1 + abs(log) / 1000) + ROUNDING_MARGIN * model.evidence_rounding


def _of_null(model: FamilyModel, null: Null, settings: Settings) -> _Evidence | None:
    held = Held(model, null.name, null.place(model), null.log_prior(model))
    if model.space.names[1:]:
        only = frozenset({"log_evidence"} if has_a_grid(held) else {"log_evidence", "draws"})
        return _evidence(crosscheck(held, settings=Settings(seed=settings.seed, only=only)))
    # Both forms are taken from a point in the prior's range, since each leaves out a constant.
    points = np.array([held.point, model.landmarks[0][:1]])
    values = np.array([null.value, *model.space.to_values(points[1])])
    log = -np.diff(model.likelihood.log_likelihood(values))[0]
    if np.isneginf(log):
        return _Evidence(log, 0.0, Check(_NAME, Verdict.AGREE, "The null cannot give these data."))
    compiled, base = density_of(model).terms(points)[1].tolist()
    log += base
    check = Check(_NAME, Verdict.AGREE, "The null's is the likelihood there, in two forms.")
    if not (gap := abs(compiled - log)) <= _rounding(log, model):
        detail = f"Two forms of the likelihood differ at the null by {gap:.2g} in the log."
        check = Check(_NAME, Verdict.INCONCLUSIVE, detail, (FIGURE,))
    return _Evidence(compiled + model.offset, 0.0, check)


def _evidence(report: Report) -> _Evidence | None:
    if report.reference is None or report.log_evidence is None:
        return None
    own = [check for check in report.checklist.checks if "log_evidence" in check.covers]
    failed = [check for check in report.checklist.checks if check.applies and not check.passed]
    if failed or "log_evidence" in report.checklist.unconfirmed:
        verdict = failed[0].verdict if failed else Verdict.CONSISTENT
        detail = failed[0].detail if failed else "An evidence could not be confirmed exactly."
        check = Check(_NAME, verdict, detail, (FIGURE,))
    else:
        check = Check(_NAME, Verdict.AGREE, f"For the null: {own[0].detail}" if own else "")
    return _Evidence(report.log_evidence, report.reference.evidence_error, check)
