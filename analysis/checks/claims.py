"""Claimed posteriors against a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayescheck.analysis.checks.draws import Expected
from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.checks.spill import impossible_row
from bayescheck.analysis.density import Bulk
from bayescheck.analysis.residual import MULTIVARIATE_PRECISION, Residual, residual
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.analysis.verdicts import Check, Verdict, figures_of
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior, product_of

UNIVARIATE_PRECISION = 1e-12

_INDEPENDENT = 1e-10
"""A standardised gradient that moves by less than this has only been rounded differently."""
_CONSTANT_ROUNDING = 1e-13
"""Relative to a log evidence."""
_LEVELS = np.array([0.001, 0.025, 0.16, 0.5, 0.84, 0.975, 0.999])
_APART = 5.5
"""Standard errors, between two distribution functions of which one rests on random points."""
_SPILL_DRAWS = 400
_SWAPS = 200


def whole_among(claims: Sequence[Posterior], space: ParameterSpace) -> list[Posterior]:
    """Claims that name each parameter once, if there are such. Any others are about marginals."""
    chosen, left = [], set(space.variables)
    for claim in sorted(claims, key=lambda claim: -len(claim.space.variables)):
        if left.issuperset(claim.space.variables):
            chosen.append(claim)
            left -= set(claim.space.variables)
    return [] if left else chosen


def check_joint(
    routes: UserRoutes, claims: Sequence[Posterior], reference: Posterior | None
) -> Check:
    """The claims' product against prior times likelihood."""
    model = routes.model
    parts = whole_among(claims, model.space)
    is_factorised = any(part.given for part in parts)
    blocks = _blocks(parts, model.space) if parts else None
    if blocks is not None and (is_factorised or _are_independent(routes, blocks)):
        simple = all(p.elementwise or (len(p.space.names) == 1 and not p.given) for p in parts)
        precision = UNIVARIATE_PRECISION if simple else MULTIVARIATE_PRECISION
        also = [*(peak.point for peak in model.peaks[1:]), *model.starts]
        product = Posterior("claim", model.space, log_density=product_of(parts, model.outputs))
        normalised = all(part.draw or part.given for part in parts)
        check, found = check_whole(
            routes,
            product,
            routes.bulk(None),
            reference if normalised else None,
            precision=max(precision, model.precision),
            also=also,
        )
        if found.verdict is not Verdict.DISAGREE or is_factorised or _is_a_product(routes, blocks):
            _require_checkable([claim for claim in claims if claim not in parts])
            return _unless_it_spills(check, routes, parts)
    _require_checkable(claims)
    return Check.not_applicable("density", "the claim is about marginals")


def check_whole(
    routes: Routes, claim: Posterior, bulk: Bulk, reference: Posterior | None, **probing: Any
) -> tuple[Check, Residual]:
    """A claim about every parameter. With a `reference`, it must also hold all of its mass."""
    assert claim.log_density is not None
    found = residual(routes.density, claim.log_density, bulk, rounding=claim.rounding, **probing)
    return _with_mass(routes, found, reference), found


def _with_mass(routes: Routes, found: Residual, reference: Posterior | None) -> Check:
    """A normalised claim of the right shape has the evidence as its constant, unless it spills."""
    check, model = found.check("The claim", "claim"), routes.model
    if not check.passed or reference is None or reference.log_evidence is None:
        return check
    spill = found.constant + (model.offset or 0) - reference.log_evidence
    allowed = FIGURE_TOLERANCE + 10 * reference.error + found.tolerance
    allowed += _CONSTANT_ROUNDING * abs(found.constant) + ROUNDING_MARGIN * model.evidence_rounding
    allowed += 3 * reference.evidence_error + reference.evidence_rounding
    if spill <= allowed:
        return check
    detail = (
        f"The claim has the right shape, but {-np.expm1(-spill):.2g} of its mass lies where the "
        "model has none."
    )
    return Check("density", Verdict.DISAGREE, detail, check.covers, spill, allowed)


def check_support(space: ParameterSpace, expected: Sequence[Expected]) -> list[Check]:
    """A claim can match the density everywhere inside a parameter's range, and spill past it."""
    for one in expected:
        if one.column < len(space.names):
            support, ends = space.ranges[one.column], np.sort(one.quantiles)
            slack = _CONSTANT_ROUNDING * np.abs(ends[[0, -1]])  # a wall is found to a few floats
            if ends[0] + slack[0] < support.lower or ends[-1] - slack[1] > support.upper:
                detail = f"The claim gives probability to values of {one.name} outside {support}."
                return [Check("support", Verdict.DISAGREE, detail, ("claim",))]
    return []


def check_marginals(
    claims: Sequence[Posterior], marginals: Mapping[str, Marginal], error: float
) -> Check:
    """Claimed distribution functions against the reference's, whose own error is `error`."""
    pairs = [
        (name, owner, claimed, FIGURE_TOLERANCE + 10 * (error + claim.error))
        for claim in claims
        for name, owner, claimed in zip(
            claim.space.names, claim.space.owners, claim.marginals, strict=False
        )
        if name in marginals
    ]
    if not pairs:
        return Check.not_applicable("marginals", "it needs a reference, and a claim with marginals")
    covers = figures_of("marginal", dict.fromkeys(owner for _, owner, *_ in pairs))
    largest, widest, is_exact = 0.0, 0.0, True
    for name, _, claimed, least in pairs:
        noise = 1 / claimed.size + 1 / marginals[name].size
        levels = _LEVELS[1:-1] if noise else _LEVELS
        tolerances = least + _APART * np.sqrt(noise * levels * (1 - levels))
        points = marginals[name].ppf(levels)
        slack = 8 * np.spacing(np.abs(points)) + np.finfo(float).tiny
        found = np.clip(levels, *claimed.cdf(points + np.outer([-1, 1], slack)))
        gaps = np.abs(found - levels)
        if not gaps[i := (gaps / tolerances).argmax()] <= tolerances[i]:
            detail = (
                f"The claim puts {found[i]:.6g} of {name} below {points[i]:.6g}, where "
                f"the reference puts {levels[i]:g}."
            )
            return Check("marginals", Verdict.DISAGREE, detail, covers, gaps[i], tolerances[i])
        largest, widest = max(largest, gaps.max()), max(widest, tolerances.max())
        is_exact &= not noise
    detail = f"The claimed marginals match the reference's, to {widest:.0e} in probability."
    verdict = Verdict.AGREE if is_exact else Verdict.CONSISTENT
    return Check("marginals", verdict, detail, covers, largest, widest)


def _require_checkable(marginal_claims: Sequence[Posterior]) -> None:
    for claim in marginal_claims:
        if claim.given or (not claim.marginals and len(claim.space.names) > 1):
            raise InputError(
                f"A log density for {', '.join(claim.space.variables)} can be checked only as "
                "the whole posterior. Claim every parameter in it, or give a distribution."
            )


def _blocks(parts: Sequence[Posterior], space: ParameterSpace) -> Array | None:
    """For each free coordinate, the independent part that the claims put it in."""
    blocks, count = np.empty(space.free_size, dtype=int), 0
    for claim in parts:
        own = space.coordinates(claim.space.variables)
        split = claim.elementwise and len(claim.space.names) > 1
        if split and len(own) != len(claim.space.names):  # a simplex
            return None
        blocks[own] = count + np.arange(len(own)) * split
        count = blocks[own].max() + 1
    return blocks


def _halves(blocks: Array) -> list[Array]:
    """Any two blocks differ in some binary digit, so a few splits try every pair."""
    return [(blocks >> digit) % 2 == 1 for digit in range(int(blocks.max()).bit_length())]


def _are_independent(routes: UserRoutes, blocks: Array) -> bool:
    """Separate claims state the whole posterior only if the model makes them independent: the
    right marginals of mu and sigma do not multiply to their joint density."""
    peak = routes.peaks[0]
    step = peak.scale * np.random.default_rng(0).uniform(0.5, 1.5, len(blocks))
    for moved in _halves(blocks):
        points = peak.point + step * np.array([0.7 * ~moved, 0.7 * ~moved + moved])
        before, after = routes.density.natural.log_and_gradient(points)[1] * peak.scale
        if (np.abs(after - before)[~moved] > max(_INDEPENDENT, routes.model.precision)).any():
            return False
    return True


def _is_a_product(routes: UserRoutes, blocks: Array) -> bool:
    """Whether the support is. If not, parameters can depend on each other through it alone."""
    model, peak, space = routes.model, routes.peaks[0], routes.model.space
    steps = 2 * np.minimum(peak.scale, np.where(space.curved, 1, np.inf))
    points = peak.point + steps * np.random.default_rng(0).normal(size=(_SWAPS, len(blocks)))
    heights, values = routes.density.log_and_values(points)
    values = values[np.isfinite(heights), : len(space.names)]
    by_scalar = np.concatenate(
        [np.resize(blocks[space.coordinates([one.name])], one.size) for one in space]
    )
    swapped = (np.where(moved, values, np.roll(values, 1, axis=0)) for moved in _halves(by_scalar))
    return all(np.isfinite(model.log_density_of(rows)).all() for rows in swapped)


def _unless_it_spills(check: Check, routes: UserRoutes, parts: Sequence[Posterior]) -> Check:
    model, space = routes.model, routes.model.space
    draws = [(part, part.draw) for part in parts if part.draw]
    if not check.passed or len(draws) < len(parts) or space.is_box:
        return check
    rng, rows = np.random.default_rng(0), np.tile(model.typical, (_SPILL_DRAWS, 1))
    for part, draw in draws:
        rows[:, space.columns(part.space.variables)] = draw(_SPILL_DRAWS, rng)
    if (outside := impossible_row(model, rows, product_of(parts, model.outputs))) is None:
        return check
    place = ", ".join(f"{x:.6g}" for x in outside[: min(len(space.names), 6)])
    detail = (
        f"The claim has the right shape, but gives probability to {place}, which is impossible."
    )
    return Check("density", Verdict.DISAGREE, detail, check.covers)
