"""Draws from any sampler, examined alone or against a claim."""

from dataclasses import dataclass
from typing import Any

from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks import draws as check_draws
from bayescheck.analysis.claims.objects import claimed_names, expectations, read_claims
from bayescheck.analysis.draws.reading import Draws, read_draws
from bayescheck.analysis.references.solve import Reference
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError


@dataclass(frozen=True)
class Examined:
    draws: Draws
    checks: list[Check]
    detectable_error: float | None = None
    reference: Reference | None = None
    find_map: Array | None = None
    scope: str = ""
    """What could not be examined, and why."""


def check_given(source: Any, given: Any) -> Examined:
    draws = read_draws(source, claimed_names(given) or None)
    claims = read_claims(given, draws.shapes, list(draws.shapes))
    if not claims or any(not claim.normalised and len(claim.names) > 1 for claim in claims):
        raise InputError("Give a claim: a distribution, or the log density of one scalar.")
    health = diagnostics.healthy(draws.sample, draws.names)
    if not health.passed:
        return Examined(draws, [health])
    values = draws.sample.values
    rows = values.reshape(-1, len(draws.names))
    expected, derive = expectations(claims, lambda: rows, [], len(draws.names))
    found = check_draws.compare(draws.sample.joined(derive(values)), expected)
    level = check_draws.SINGLE_STAGE
    return Examined(draws, [health, found.check(level, level)], found.detectable(level))
