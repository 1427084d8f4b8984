"""Draws from any sampler, examined alone or against a claim. There is no model to cross-check."""

from typing import Any

from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks.dependence import Joint
from bayescheck.analysis.checks.draws import (
    SINGLE_STAGE,
    compare,
    expected_of,
    with_marginals,
)
from bayescheck.analysis.draws.reading import read_draws
from bayescheck.analysis.objects.claims import claimed_names, read_claims
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.errors import InputError


def diagnose(source: Any, variables: list[str] | None) -> Report:
    draws = read_draws(source, variables)
    return Report(draws.space, draws=draws, checklist=Checklist(tuple(diagnostics.diagnose(draws))))


def check_draws(source: Any, given: Any) -> Report:
    draws = read_draws(source, claimed_names(given) or None)
    space = draws.space
    claims = read_claims(given, space, space.variables)
    if not claims or any(not claim.marginals and len(claim.space.names) > 1 for claim in claims):
        raise InputError("Give a claim: a distribution, or the log density of one scalar.")
    health = diagnostics.healthy(draws.sample, draws.names)
    if not health.passed:
        return Report(space, draws=draws, checklist=Checklist((health,)))
    claims = with_marginals(claims, space, lambda: draws.sample)
    expected = [one for claim in claims for one in expected_of(claim, space)]
    found = compare(draws.sample, expected, Joint.of_claims(claims, space))
    checklist = Checklist((health, found.check(SINGLE_STAGE, SINGLE_STAGE)))
    detectable = found.detectable(SINGLE_STAGE)
    return Report(space, draws=draws, detectable_error=detectable, checklist=checklist)
