"""Claimed posteriors against a model."""

from collections.abc import Sequence

import numpy as np

from bayescheck.analysis.checks.draws import Expected
from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.residual import Residual, residual
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.verdicts import Check, Verdict, figures_of
from bayescheck.models.distributions.given import FromScipy
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior, product_of

MULTIVARIATE_PRECISION = 1e-7
"""The relative error allowed in a claim whose parameters may come from a matrix inverse."""
UNIVARIATE_PRECISION = 1e-12

_INDEPENDENT = 1e-10
"""A standardised gradient that moves by less than this has only been rounded differently."""
_CONSTANT_ROUNDING = 1e-13
"""Relative to a log evidence."""
_LEVELS = np.array([0.001, 0.025, 0.16, 0.5, 0.84, 0.975, 0.999])


def check_joint(routes: Routes, claims: Sequence[Posterior], reference: Posterior | None) -> Check:
    """The claims' product against prior times likelihood."""
    if not _state_the_whole(routes, claims):
        for claim in claims:
            if not claim.marginals and len(claim.space.names) > 1:
                raise InputError(
                    f"A log density for {', '.join(claim.space.variables)} can be checked only as "
                    "the whole posterior. Claim every parameter in it, or give a distribution."
                )
        return Check.not_applicable("density", "the claim is about marginals")

    log_density = product_of(claims, routes.model.outputs)
    simple = all(claim.elementwise or len(claim.space.names) == 1 for claim in claims)
    precision = UNIVARIATE_PRECISION if simple else MULTIVARIATE_PRECISION
    normalised = all(claim.marginals for claim in claims)
    also = [*(peak.point for peak in routes.peaks[1:]), *routes.model.starts]
    found = residual(routes.density, log_density, routes.bulk(None), precision, also)
    return check_mass(routes, found, reference if normalised else None)


def check_mass(routes: Routes, found: Residual, reference: Posterior | None) -> Check:
    """A normalised claim of the right shape has the evidence as its constant, unless it spills."""
    check, model = found.check("The claim", "claim"), routes.model
    if not check.passed or reference is None or reference.log_evidence is None:
        return check
    spill = found.constant + (model.offset or 0) - reference.log_evidence
    allowed = FIGURE_TOLERANCE + 10 * reference.error + found.tolerance
    allowed += _CONSTANT_ROUNDING * abs(found.constant) + ROUNDING_MARGIN * model.evidence_rounding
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
        if one.column < len(space.names) and space.is_box:
            support, ends = space.ranges[one.column], np.sort(one.quantiles)
            if ends[0] < support.lower or ends[-1] > support.upper:
                detail = f"The claim gives probability to values of {one.name} outside {support}."
                return [Check("support", Verdict.DISAGREE, detail, ("claim",))]
    return []


def check_marginals(expected: Sequence[Expected], reference: Posterior | None) -> Check:
    """Claimed distribution functions against the reference's."""
    marginals = reference.marginals if reference else ()
    exact = [e for e in expected if isinstance(e.marginal, FromScipy) and e.column < len(marginals)]
    if reference is None or not exact:
        reason = "it needs quadrature, and a parameter's marginal claimed as a SciPy distribution"
        return Check.not_applicable("marginals", reason)
    covers = figures_of("marginal", dict.fromkeys(one.variable for one in exact))
    tolerance, largest = FIGURE_TOLERANCE + 10 * reference.error, 0.0
    for one in exact:
        points = marginals[one.column].ppf(_LEVELS)
        slack = 8 * np.spacing(np.abs(points)) + np.finfo(float).tiny
        claimed = np.clip(_LEVELS, *one.marginal.cdf(points + np.outer([-1, 1], slack)))
        gaps = np.abs(claimed - _LEVELS)
        if not (largest := np.maximum(largest, gaps.max())) <= tolerance:
            i = gaps.argmax()
            detail = (
                f"The claim puts {claimed[i]:.6g} of {one.name} below {points[i]:.6g}, where "
                f"integration puts {_LEVELS[i]:g}."
            )
            return Check("marginals", Verdict.DISAGREE, detail, covers, largest, tolerance)
    detail = f"The claimed marginals match integration, to {tolerance:.0e} in probability."
    return Check("marginals", Verdict.AGREE, detail, covers, largest, tolerance)


def _state_the_whole(routes: Routes, claims: Sequence[Posterior]) -> bool:
    """Separate claims state the whole posterior only if the model makes them independent: the
    right marginals of mu and sigma do not multiply to their joint density."""
    space, peak = routes.model.space, routes.peaks[0]
    if sorted(name for claim in claims for name in claim.space.variables) != sorted(
        space.variables
    ):
        return False
    blocks, count = np.empty(space.free_size, dtype=int), 0
    for claim in claims:
        own = space.coordinates(claim.space.variables)
        split = claim.elementwise and len(claim.space.names) > 1
        if split and len(own) != len(claim.space.names):  # a simplex
            return False
        blocks[own] = count + np.arange(len(own)) * split
        count = blocks[own].max() + 1
    # Any two blocks differ in some binary digit, so a few splits try every pair.
    step = peak.scale * np.random.default_rng(0).uniform(0.5, 1.5, len(blocks))
    for digit in range(int(count - 1).bit_length()):
        moved = (blocks >> digit) % 2 == 1
        points = peak.point + step * np.array([0.7 * ~moved, 0.7 * ~moved + moved])
        before, after = routes.density.natural.log_and_gradient(points)[1] * peak.scale
        if (np.abs(after - before)[~moved] > _INDEPENDENT).any():
            return False
    return True
