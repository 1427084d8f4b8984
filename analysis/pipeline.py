"""The one pipeline: a model's posterior by every route, each printed figure held to another."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from bayescheck.analysis.checks import claims as claim_checks
from bayescheck.analysis.checks import premises
from bayescheck.analysis.checks.draws import expected_of, with_marginals
from bayescheck.analysis.checks.gaps import TRUSTED_ERROR
from bayescheck.analysis.checks.mode import check_mode
from bayescheck.analysis.checks.sampler import Sampler, check_sampler
from bayescheck.analysis.checks.summaries import DISPENSABLE, check_summaries
from bayescheck.analysis.density import Bulk
from bayescheck.analysis.draws.chains import Draws, Effort
from bayescheck.analysis.printed import unchecked_report
from bayescheck.analysis.references.solve import with_local_modes
from bayescheck.analysis.report import Report
from bayescheck.analysis.residual import residual
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Checklist, Verdict, figures_of, kind_of
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.model import BuiltInModel, Model
from bayescheck.models.posterior import Posterior

_DEFAULTS = Settings()
_PILOT = Effort(draws=200)


def crosscheck(
    model: Model,
    claims: Sequence[Posterior] = (),
    settings: Settings = _DEFAULTS,
    reference: Posterior | None = None,
) -> Report:
    """`reference` stands in for the closed form or quadrature."""
    routes = Routes(model)
    reference = reference or routes.reference  # first, so that a refusal need not wait for PyMC
    if not settings.check:
        return unchecked_report(model, reference, settings)
    if reference is not None and reference.method == "closed-form":
        reference = with_local_modes(reference, model, routes.density)
    if not isinstance(model, BuiltInModel) and reference and reference.error > TRUSTED_ERROR:
        reference = None
    report = unchecked_report(model, reference, settings)
    if settings.wants("mle") and isinstance(model, FamilyModel):
        report = _with(report, premises.check_mle(model))
    if settings.only == frozenset({"mle"}):  # it needs no posterior, and there may be none
        return report
    bulk = routes.bulk(reference)
    with ExitStack() as stack:
        sampler = (
            Sampler(routes, settings.seed, stack) if claims or settings.wants("draws") else None
        )
        report = _with(report, *_of_premises(routes, bulk, settings))
        report = _with_reference_checked(report, routes, bulk, settings)
        if sampler is not None:
            report = _with_claims_and_draws_checked(report, sampler, claims)
    return _with_shortfalls(report, claims)


def _of_premises(routes: Routes, bulk: Bulk, settings: Settings) -> Iterator[Check]:
    model, density = routes.model, routes.density
    if isinstance(model, BuiltInModel):
        if settings.wants("prior"):
            yield premises.check_prior(model, density, bulk, [p.point for p in routes.peaks])
        if settings.wants("likelihood"):
            yield premises.check_likelihood(model, density, bulk)
        if settings.wants("statistics") and model.subsample is not model:
            yield premises.check_statistics(model, density, bulk)
    if settings.wants("model"):
        yield premises.check_model(model, density, bulk)


def _with_reference_checked(
    report: Report, routes: Routes, bulk: Bulk, settings: Settings
) -> Report:
    model, reference = routes.model, report.reference
    if reference is None:
        reason = "no closed form is known, and quadrature does not reach this model"
        return _with(report, Check.not_applicable("quadrature", reason))
    if settings.wants("posterior") and reference.log_density is not None:
        found = residual(routes.density, reference.log_density, bulk)
        report = _with(report, found.check("The closed form", "posterior"))
    if settings.wants("mean", "sd", "median", "interval", "log_evidence"):
        figures = report.summaries, report.interval, report.log_evidence
        check = check_summaries(routes, reference, *figures, bulk)
        if not (check.passed or isinstance(model, BuiltInModel) or model.closed_form):
            # A user's claim is not to be marked down for an integral of ours.
            without = _with(unchecked_report(model, None, settings), *report.checklist.checks)
            return _with_reference_checked(without, routes, bulk, settings)
        report = _with(report, check)
        if reference.method == "quadrature":
            doubts = report.checklist.unconfirmed if check.passed else check.covers
            figures_in_doubt = (f for f in doubts if kind_of(f) in DISPENSABLE)
            report = report.withholding(figures_in_doubt, "A second integral could not confirm it.")
    if settings.wants("map") and reference.mode is not None:
        of_free = model.mode_is_of_free_coordinates and reference.method != "search"
        density = routes.density if of_free else routes.density.natural
        check, find_map = check_mode(routes, density, reference, bulk)
        report = replace(_with(report, check), find_map=find_map)
    return report


def _with_claims_and_draws_checked(
    report: Report, sampler: Sampler, claims: Sequence[Posterior]
) -> Report:
    routes, reference = sampler.routes, report.reference
    model, expected = routes.model, []
    if claims:
        joint = claim_checks.check_joint(routes, claims, reference)
        claims = with_marginals(claims, model.outputs, lambda: routes.nuts(sampler.rng, _PILOT))
        expected = [one for claim in claims for one in expected_of(claim, model.outputs)]
        support = claim_checks.check_support(model.space, expected)
        marginals = claim_checks.check_marginals(expected, reference)
        found = Checklist((joint, *support, marginals), ("claim",))
        report = replace(report, checklist=report.checklist + found)
    if reference is not None:
        claimed = {one.column for one in expected}
        expected += [e for e in expected_of(reference, model.outputs) if e.column not in claimed]
    modes = reference.local_modes if reference else ()
    sampled = check_sampler(sampler, expected, claims, modes, report.interval)
    checks = sampled.checks
    if reference is not None and not claims and report.verdict is Verdict.AGREE:
        checks = tuple(map(_pointing_to_the_reference, checks))
    draws = Draws(sampled.sample, model.outputs)
    return replace(_with(report, *checks), draws=draws, detectable_error=sampled.detectable_error)


def _with_shortfalls(report: Report, claims: Sequence[Posterior]) -> Report:
    """Say what kept a result from `agree`; and under `agree`, print nothing that went unchecked."""
    if report.reference is None and not claims:
        report = replace(report, checklist=report.checklist + Checklist(printed=("posterior",)))
        message = "With no claim and no quadrature for this model, only the diagnostics ran."
        return report.warning("limited-check", message)
    if report.verdict is Verdict.CONSISTENT:
        if "claim" in (unconfirmed := report.checklist.unconfirmed):
            message = "The claim is about marginals, so the density check does not apply."
        else:
            message = f"No second route could confirm {', '.join(unconfirmed)}."
        return report.warning("limited-check", message)
    if report.verdict is Verdict.AGREE and report.draws is not None:
        compared = {figure for check in report.checklist.checks for figure in check.covers}
        alone = [f for f in figures_of("draws", report.space.variables) if f not in compared]
        reason = "There is no marginal to hold their summaries to. The draws are in `idata`."
        return report.withholding(alone, reason)
    return report


def _with(report: Report, *checks: Check) -> Report:
    return replace(report, checklist=report.checklist + Checklist(checks))


def _pointing_to_the_reference(check: Check) -> Check:
    if check.verdict is not Verdict.INCONCLUSIVE:
        return check
    return replace(check, detail=f"{check.detail} Use the reference figures, which were confirmed.")
