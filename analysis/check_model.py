"""Check claimed posteriors against a user's own PyMC model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescheck.analysis import crosscheck
from bayescheck.analysis.backend import nuts
from bayescheck.analysis.backend.optimiser import Summit
from bayescheck.analysis.backend.user_model import UserModel, adopt
from bayescheck.analysis.checks.density import residual
from bayescheck.analysis.checks.draws import Expected
from bayescheck.analysis.checks.schedule import sample_and_check, summits_of
from bayescheck.analysis.claims.objects import Claimed, claimed_names, expectations, read_claims
from bayescheck.analysis.draws.given import Examined
from bayescheck.analysis.draws.reading import Draws
from bayescheck.analysis.references.quadrature.grid import DivergentError
from bayescheck.analysis.references.solve import Reference, by_quadrature
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

MULTIVARIATE_PRECISION = 1e-7
"""The relative error allowed in a claim whose parameters may come from a matrix inverse."""
UNIVARIATE_PRECISION = 1e-12


def check_model(model: Any, given: Any, seed: int) -> Examined:
    user = adopt(model, claimed_names(given))
    claims = read_claims(given, user.shapes, list(user.coordinates))
    target, rng = user.target, np.random.default_rng(seed)
    names = user.names[: user.parameter_count]
    summits = summits_of(user.density, target.starts)
    reference = _integrate(user, summits)
    joint = _is_joint(user, claims, summits[0])

    def pilot() -> Array:
        return nuts.sample(user.density, summits, rng, nuts.Effort(200)).values.reshape(
            -1, len(user.names)
        )

    expected, derive = expectations(claims, pilot, user.bounds, len(user.names))
    if not joint and (opaque := [c for c in claims if not c.normalised and len(c.names) > 1]):
        raise InputError(
            f"A log density for {', '.join(opaque[0].variables)} can be checked only as the whole "
            "posterior. Claim every parameter in it, or give a distribution."
        )
    checks, found = [], None
    if joint:
        checks.append(_check_density(user, claims, summits, reference))
    checks += _outside(user, expected)
    if reference:
        peak, found = crosscheck.check_mode(
            user.density.natural, [*target.starts, *(s.point for s in summits)], reference.mode
        )
        checks += [_against_quadrature(claims, reference), peak]
        laws = enumerate(reference.marginals)
        expected = expected or [
            Expected.of(names[i], i, law.ppf, law.mean, law.sd) for i, law in laws
        ]
    basins = reference.basins if reference else ()
    sampled = sample_and_check(
        user.density, summits, names, expected, rng, bool(basins), lambda x, _: derive(x)
    )
    checks += crosscheck.explained(sampled, names, basins).checks if reference else sampled.checks
    scope = ""
    if claims and not joint:
        scope = "The claim is about marginals, so the density check does not apply."
        checks = [replace(c, verdict=Verdict.CONSISTENT) if c.passed else c for c in checks]
    elif not claims and not reference:
        scope = "With no claim and no quadrature for this model, only the diagnostics ran."
    draws = Draws(sampled.sample, user.names, user.shapes)
    return Examined(draws, checks, sampled.detectable_error, reference, found, scope)


def _integrate(user: UserModel, summits: list[Summit]) -> Reference | None:
    if not user.density.supports:
        return None
    target = user.target
    marks = [
        np.append([s.point[i] for s in summits], axis) for i, axis in enumerate(target.landmarks)
    ]
    try:
        reference = by_quadrature(replace(target, landmarks=marks))
    except DivergentError:
        raise InputError("The model's posterior is improper: it has no finite integral.") from None
    return reference if reference.error <= crosscheck.TRUSTED_ERROR else None


def _is_joint(user: UserModel, claims: Sequence[Claimed], summit: Summit) -> bool:
    """Whether the claims together state the whole posterior.

    Separate claims do so only if the model makes them independent: the right marginals of
    mu and sigma do not multiply to their joint density.
    """
    if sorted(name for claim in claims for name in claim.variables) != sorted(user.coordinates):
        return False
    blocks = np.empty(user.density.size, dtype=int)
    count = 0
    for claim in claims:
        own = np.hstack([user.coordinates[name] for name in claim.variables])
        split = claim.elementwise and len(claim.names) > 1
        if split and len(own) != len(claim.names):  # a simplex
            return False
        blocks[own] = count + np.arange(len(own)) * split
        count = blocks[own].max() + 1
    # Any two blocks differ in some binary digit, so a few splits try every pair.
    step = summit.scale * np.random.default_rng(0).uniform(0.5, 1.5, len(blocks))
    for digit in range(int(count - 1).bit_length()):
        moved = (blocks >> digit) % 2 == 1
        points = summit.point + step * np.array([0.7 * ~moved, 0.7 * ~moved + moved])
        before, after = user.density.natural.log_and_gradient(points)[1] * summit.scale
        if (np.abs(after - before)[~moved] > 1e-10).any():
            return False
    return True


def _check_density(
    user: UserModel, claims: Sequence[Claimed], summits: list[Summit], reference: Reference | None
) -> Check:
    def log_density(values: Array) -> Array:
        return np.asarray(np.sum([c.log_density(values[:, c.columns]) for c in claims], axis=0))

    simple = all(claim.elementwise or len(claim.names) == 1 for claim in claims)
    precision = UNIVARIATE_PRECISION if simple else MULTIVARIATE_PRECISION
    top, others = summits[0], [*(summit.point for summit in summits[1:]), *user.seeds]
    found = residual(user.density, log_density, top.point, top.scale, precision, others)
    if found.verdict is Verdict.AGREE and reference and all(claim.normalised for claim in claims):
        gap = found.constant - reference.log_evidence
        if gap > 1e-6 + 10 * reference.error + found.tolerance + 1e-13 * abs(found.constant):
            detail = (
                f"The claim has the right shape, but {-np.expm1(-gap):.2g} of its mass lies "
                "where the model has none."
            )
            return Check("density", Verdict.DISAGREE, detail)
    return found.check("The claim")


def _outside(user: UserModel, expected: Sequence[Expected]) -> list[Check]:
    """A claim can match the density everywhere inside the parameter's range and spill past it."""
    for item in expected:
        if item.column < len(user.bounds):
            support, (low, high) = user.bounds[item.column], item.extremes
            if low < support.lower or high > support.upper:
                detail = f"The claim gives probability to values of {item.name} outside {support}."
                return [Check("support", Verdict.DISAGREE, detail)]
    return []


def _against_quadrature(claims: Sequence[Claimed], reference: Reference) -> Check:
    tolerance = crosscheck.FIGURE_TOLERANCE + 10 * reference.error
    levels = np.array([0.001, 0.025, 0.16, 0.5, 0.84, 0.975, 0.999])
    for claim in claims:
        if claim.scipy is None or claim.columns.max() >= len(reference.marginals):
            continue
        points = np.column_stack([reference.marginals[i].ppf(levels) for i in claim.columns])
        slack = 8 * np.spacing(np.abs(points)) + 1e-300
        claimed = np.clip(
            levels[:, None], claim.scipy.cdf(points - slack), claim.scipy.cdf(points + slack)
        )
        gaps = np.abs(claimed - levels[:, None])
        if not gaps.max() <= tolerance:
            row, i = np.unravel_index(gaps.argmax(), gaps.shape)
            detail = (
                f"The claim puts {claimed[row, i]:.6g} of {claim.names[i]} below "
                f"{points[row, i]:.6g}, where integration puts {levels[row]:g}."
            )
            return Check("quadrature", Verdict.DISAGREE, detail)
    return crosscheck.check_quadrature(reference)
