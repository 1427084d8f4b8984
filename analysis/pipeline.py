"""The one pipeline: a model's posterior by every route, each printed figure held to another."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Any, cast

from bayescheck.analysis.checks import claims as claim_checks
from bayescheck.analysis.checks import points, premises
from bayescheck.analysis.checks.claimed_mode import check_claimed_mode
from bayescheck.analysis.checks.draws import expected_by_name, with_marginals
from bayescheck.analysis.checks.evidence import check_evidence
from bayescheck.analysis.checks.mle import check_mle
from bayescheck.analysis.checks.mode import check_mode
from bayescheck.analysis.checks.sampler import Sampler, check_sampler
from bayescheck.analysis.checks.summaries import DISPENSABLE, check_summaries
from bayescheck.analysis.checks.weighed import check_by_weighing, with_weighed
from bayescheck.analysis.criticism.approximation import measure
from bayescheck.analysis.density import Bulk
from bayescheck.analysis.draws.chains import Draws, Effort
from bayescheck.analysis.held import Held
from bayescheck.analysis.printed import unchecked_report, without_infinite_moments
from bayescheck.analysis.references.solve import quadrature_reaches, with_local_modes
from bayescheck.analysis.report import Report
from bayescheck.analysis.residual import EXACT, MULTIVARIATE_PRECISION, residual
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.settings import PointClaims, Settings
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.analysis.verdicts import Check, Verdict, figures_of, in_words, kind_of
from bayescheck.analysis.weighed_routes import WeighedRoutes, routes_to
from bayescheck.models.blas import one_blas_thread
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.model import BuiltInModel, Model
from bayescheck.models.posterior import Posterior

_DEFAULTS = Settings()
_PILOT = Effort(draws=200)


class NoReferenceError(InputError):
    """Only NUTS can give this posterior, and it was not asked to."""


def crosscheck(
    model: Model,
    claims: Sequence[Posterior] = (),
    settings: Settings = _DEFAULTS,
    reference: Posterior | None = None,
) -> Report:
    """`reference` stands in for the closed form or quadrature."""
    if isinstance(model, BuiltInModel | Held) or model.closed_form is not None:
        routes = routes_to(model, settings.seed, settings.interval.tails[0])
        return crosscheck_along(routes, claims, settings, reference)
    with one_blas_thread():
        routes = UserRoutes.to(cast(Any, model), settings.seed)
        report = _along(routes, claims, settings)
        is_settled = report.trusted_draws is not None or report.verdict is Verdict.DISAGREE
        if is_settled or routes.non_centred is None:
            return report
        second = _along(routes.non_centred, claims, settings)
    return report if second.trusted_draws is None else second


def crosscheck_along(
    routes: Routes,
    claims: Sequence[Posterior] = (),
    settings: Settings = _DEFAULTS,
    reference: Posterior | None = None,
) -> Report:
    """Routes keep what they find, so a second call with checks on does not repeat the reference."""
    with one_blas_thread():
        return _along(routes, claims, settings, reference)


def _along(
    routes: Routes,
    claims: Sequence[Posterior],
    settings: Settings,
    reference: Posterior | None = None,
) -> Report:
    model = routes.model
    with ExitStack() as stack:

        @cache
        def sampler() -> Sampler:
            effort = replace(settings.effort, correlated=routes.is_correlated)
            return Sampler(routes, settings.seed, stack, effort)

        if isinstance(routes, UserRoutes):  # NUTS runs while the reference is worked out
            sampler()
        # For a built-in model this comes first, so that a refusal need not wait for PyMC.
        reference = reference or routes.reference
        if not settings.check:
            return without_infinite_moments(_unchecked(routes, reference, settings), model)
        if reference and reference.method == "closed-form" and not isinstance(routes, UserRoutes):
            reference = with_local_modes(reference, model, routes.density)
        report = unchecked_report(model, reference, settings)
        if settings.wants("mle") and isinstance(model, FamilyModel):
            report = report.checked(check_mle(model))
        if settings.only == frozenset({"mle"}):  # it needs no posterior, and there may be none
            return report
        bulk = routes.bulk(reference)
        if settings.wants("draws"):
            sampler()
        report = report.checked(*_of_premises(routes, bulk, settings))
        report = replace(_with_reference_checked(report, routes, bulk, settings), routes=routes)
        if isinstance(routes, UserRoutes):
            report = _with_claims_checked(report, routes, sampler(), claims, settings.approximate)
        if settings.wants("draws"):
            report = _with_draws_checked(report, sampler(), settings.approximate)
    if isinstance(routes, UserRoutes):
        report = _with_points_checked(report, routes, settings.points)
        report = replace(report, caveats=routes.model.notes + report.caveats)
        if settings.approximate:
            whole = claim_checks.whole_among(report.claims, model.space)
            report = replace(report, approximation=measure(report, routes, whole))
    return _with_shortfalls(without_infinite_moments(report, model))


def _unchecked(routes: Routes, reference: Posterior | None, settings: Settings) -> Report:
    report = replace(unchecked_report(routes.model, reference, settings), routes=routes)
    if not isinstance(routes, WeighedRoutes):
        return report
    if reference is None:
        raise NoReferenceError(
            f"This model has no reference answer, as importance sampling is not trusted: "
            f"{routes.doubt}. Leave out --no-check, and NUTS will sample it."
        )
    report = with_weighed(report, routes)
    return replace(report, checklist=replace(report.checklist, checks=()))


def _of_premises(routes: Routes, bulk: Bulk, settings: Settings) -> Iterator[Check]:
    model, density = routes.model, routes.density
    if isinstance(model, BuiltInModel):
        if settings.wants("prior"):
            yield premises.check_prior(model, density, bulk, [p.point for p in routes.peaks])
        if settings.wants("likelihood"):
            yield premises.check_likelihood(model, density, bulk)
        if settings.wants("statistics") and model.subsample is not model:
            yield premises.check_statistics(model, density, bulk)
        weighed = routes if isinstance(routes, WeighedRoutes) and routes.is_weighed else None
        if weighed and weighed.heights is not density:
            yield premises.check_batched(weighed.heights, density, bulk)
    if settings.wants("model"):
        yield premises.check_model(model, density, bulk)


def _with_reference_checked(
    report: Report, routes: Routes, bulk: Bulk, settings: Settings
) -> Report:
    model, reference = routes.model, report.reference
    user = routes if isinstance(routes, UserRoutes) else None
    if reference is None:
        assert isinstance(routes, WeighedRoutes)
        reason = f"no closed form was found, and importance sampling is not trusted: {routes.doubt}"
        return report.checked(Check.not_applicable("importance", reason))
    is_integrated = reference.method != "importance"
    if user:
        is_integrated = quadrature_reaches(model.space) and bool(reference.marginals)
    if user and user.form and reference.log_density is not None:
        # SciPy gives the figures of the very distribution that is held to the density.
        figures = [f for f in report.checklist.printed if kind_of(f) not in ("model", "map")]
        check = user.form.check
        report = report.checked(check if is_integrated else replace(check, covers=tuple(figures)))
    elif settings.wants("posterior") and reference.log_density is not None:
        precision = EXACT if routes.density.stiffness is None else MULTIVARIATE_PRECISION
        found = residual(
            routes.density, reference.log_density, bulk, precision, rounding=reference.rounding
        )
        what = "The closed form" if reference.method == "closed-form" else "The reference"
        report = report.checked(found.check(what, "posterior"))
    if not user and is_integrated and not (model.space.is_box or model.space.is_simplex):
        assert isinstance(routes, WeighedRoutes)
        report = report.checked(check_by_weighing(report, routes))
    elif is_integrated and settings.wants("mean", "sd", "median", "interval", "log_evidence"):
        check = check_summaries(
            routes,
            reference,
            report.summaries,
            report.interval,
            report.log_evidence,
            bulk,
            report.ropes,
        )
        if user and not check.passed:  # A user's claim is not marked down for an integral of ours.
            checks = [one for one in report.checklist.checks if one.name != "closed form"]
            other = unchecked_report(model, user.by_importance, settings).checked(*checks)
            return _with_reference_checked(other, routes, bulk, settings)
        report = report.checked(check)
        if reference.method == "quadrature":
            doubts = report.checklist.unconfirmed if check.passed else check.covers
            figures_in_doubt = (f for f in doubts if kind_of(f) in DISPENSABLE)
            report = report.withholding(figures_in_doubt, "A second integral could not confirm it.")
    if isinstance(routes, WeighedRoutes):
        report = with_weighed(report, routes)
    if settings.wants("map"):
        report = _with_mode_checked(report, routes, bulk, is_dispensable=not is_integrated)
    return report


def _with_mode_checked(report: Report, routes: Routes, bulk: Bulk, is_dispensable: bool) -> Report:
    """Many posteriors of many parameters have no highest point, and are none the worse for it."""
    model, reference = routes.model, report.reference
    assert reference is not None
    if reference.mode is not None:
        of_free = model.mode_is_of_free_coordinates and reference.method != "search"
        density = routes.density if of_free else routes.density.natural
        if is_dispensable:
            reference = replace(reference, local_modes=(), marginals=())
        check, find_map = check_mode(routes, density, reference, bulk)
        if check.passed or not is_dispensable:
            return replace(report.checked(check), find_map=find_map)
    elif not is_dispensable:
        return report
    reason = "Two searches found no one highest point. There may be a pole, a tie or a kink."
    return report.withholding(figures_of("map", model.space.variables), reason)


def _with_claims_checked(
    report: Report,
    routes: UserRoutes,
    sampler: Sampler,
    claims: Sequence[Posterior],
    approximate: bool,
) -> Report:
    model, reference = routes.model, report.reference
    if not claims:
        return report
    if approximate:
        check = Check.not_applicable("density", "an approximation is measured, and not tested")
        return replace(report.checked(check, printed=["claim"]), claims=claims)
    joint = claim_checks.check_joint(routes, claims, reference)
    whole = claim_checks.whole_among(claims, model.space) if joint.applies else []
    further = [name for claim in claims if claim not in whole for name in claim.space.variables]
    claims = with_marginals(claims, model.outputs, lambda: routes.nuts(sampler.rng, _PILOT))
    report = replace(report, claims=claims)
    return report.checked(
        joint,
        *claim_checks.check_support(model.space, expected_by_name(report.claimed, model.outputs)),
        claim_checks.check_marginals(claims, report.marginals, reference.error if reference else 0),
        printed=["claim", *figures_of("marginal", further if whole else ())],
    )


def _with_draws_checked(report: Report, sampler: Sampler, approximate: bool) -> Report:
    routes, reference = sampler.routes, report.reference
    outputs, claims = routes.model.outputs, () if approximate else report.claims
    marginals = report.marginals | (report.claimed if claims else {})
    expected = expected_by_name(marginals, outputs)
    sampled = check_sampler(sampler, expected, claims, reference, report.interval)
    checks = list(sampled.checks)
    if reference is not None and reference.method == "importance":
        if checks[0].passed:
            offset = routes.model.offset or 0.0
            checks.append(
                check_evidence(
                    cast(WeighedRoutes, routes).heights, reference, sampled.sample, offset
                )
            )
    elif reference is not None and not claims and report.verdict is Verdict.AGREE:
        checks = list(map(_pointing_to_the_reference, checks))
    draws = Draws(sampled.sample, outputs)
    report = replace(
        report.checked(*checks), draws=draws, detectable_error=sampled.detectable_error
    )
    if sampled.lacks_a_mode:
        reason = "A mode has too little mass to get its share of the draws, which are in `idata`."
        return report.withholding(figures_of("draws", outputs.variables), reason)
    return report


def _with_points_checked(report: Report, routes: UserRoutes, claimed: PointClaims) -> Report:
    checks = [check_claimed_mode(report, routes, claimed.map)] if claimed.map else []
    for kind, figures in (("mean", claimed.mean), ("sd", claimed.sd)):
        checks += [points.check_moments(report, kind, figures)] if figures else []
    if claimed.log_evidence is not None:
        checks.append(points.check_log_evidence(report, claimed.log_evidence))
    printed = [figure for check in checks for figure in check.covers]
    return replace(report.checked(*checks, printed=printed), points=claimed)


def _with_shortfalls(report: Report) -> Report:
    """Say what kept a result from `agree`; and under `agree`, print nothing that went unchecked."""
    if report.reference is None and not report.claims:
        message = "No closed form or integral was found, so only the diagnostics ran on the draws."
        return report.checked(printed=["posterior"]).warning("limited-check", message)
    if report.verdict is Verdict.CONSISTENT and report.approximation is None:
        if "claim" in (unconfirmed := report.checklist.unconfirmed):
            message = (
                "The claim is about marginals, so it cannot be compared with the joint density."
            )
        else:
            message = f"No second route could confirm {in_words(unconfirmed)}."
        return report.warning("limited-check", message)
    if report.verdict is Verdict.AGREE and report.draws is not None:
        compared = {figure for check in report.checklist.checks for figure in check.covers}
        alone = [f for f in figures_of("draws", report.space.variables) if f not in compared]
        reason = "There is no marginal to compare them with. The draws are in `idata`."
        return report.withholding([f for f in alone if f not in report.withheld], reason)
    return report


def _pointing_to_the_reference(check: Check) -> Check:
    if check.verdict is not Verdict.INCONCLUSIVE:
        return check
    return replace(check, detail=f"{check.detail} Use the reference figures, which were confirmed.")
