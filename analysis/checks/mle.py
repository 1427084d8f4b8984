"""Whether the likelihood peaks at the MLE that is printed."""

import numpy as np

from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.verdicts import Check, Verdict, figures_of
from bayescheck.models.columns import Array
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.linear import frame_of
from bayescheck.models.maximum import blur_of

_COMPLEX_STEP = 1e-9
"""Relative: so a formula's MLE is confirmed to nine digits."""
_WAYS = 4
_STEP = 0.03
"""In standard errors. Skew then moves the top of a parabola by under 2e-4."""
_TOLERANCE = 1e-3
"""In standard errors."""
_TWINS = 1e-10
"""Of a log likelihood: what SciPy's and ours may differ by."""


def check_mle(model: FamilyModel) -> Check:
    if not np.isfinite(model.mle).any():
        return Check.not_applicable("mle", "the likelihood has no maximum")
    covers = figures_of("mle", model.space.variables)
    if _tops_a_parabola(model) if hasattr(model.likelihood, "stiffness") else _slopes_back(model):
        return Check("mle", Verdict.AGREE, "The likelihood peaks at the MLE.", covers)
    return Check("mle", Verdict.DISAGREE, "The likelihood does not peak at the MLE.", covers)


def _slopes_back(model: FamilyModel) -> bool:
    """From just either side of it, along each axis."""
    space, exists = model.family.space, np.isfinite(model.mle)
    best = np.where(exists, model.mle, 1.0)
    steps = _COMPLEX_STEP * np.abs(best) + 1e-100
    for sign in (-1, 1):
        # A complex step gives the slope with no subtraction, and so no cancellation.
        points = best + np.diag(steps * (sign + 1e-3j))
        heights = model.likelihood.log_likelihood(*space.split(points))
        slopes = heights.imag / (1e-3 * steps)
        slopes = np.where(np.isneginf(heights.real), np.inf, slopes)  # the data rule it out
        if space.is_simplex:  # the multiplier for shares that add up to 1
            slopes -= model.statistics.n
        beside = zip(space.ranges, best + sign * steps, strict=True)
        inside = exists & [support.lower < x < support.upper for support, x in beside]
        if (sign * slopes[inside] > 0).any():
            return False
    return True


def _tops_a_parabola(model: FamilyModel) -> bool:
    """Along random ways through it, by a likelihood that is held to SciPy's on those ways."""
    space, kernel, part = model.family.space, model.likelihood, model.subsample
    best, frame = space.to_free(model.mle), frame_of(kernel.stiffness)  # type: ignore[attr-defined]
    ways = np.random.default_rng(0).normal(size=(_WAYS, len(best))) @ frame.T

    def falls(heights: Array) -> Array:
        return np.asarray(heights[0] - heights[1:]).reshape(2, _WAYS)

    def height(points: Array) -> Array:
        return np.asarray(kernel.log_likelihood(*space.split(space.to_values(points))))

    blur = blur_of(height, best, frame)
    length = max(_STEP, 100 * blur)
    steps = ways * length / np.sqrt(len(best))
    for _ in range(3):  # until they are so many standard errors long
        ahead, behind = falls(height(points := best + np.vstack([0 * best, steps, -steps])))
        steps = steps * (length / np.sqrt(np.abs(ahead + behind))).clip(0.01, 100)[:, None]
    is_level = np.abs(ahead - behind) <= 2 * (_TOLERANCE + 3 * blur) * np.sqrt(ahead + behind)
    values = space.to_values(points)
    twin = part.twin_log_likelihoods(values)
    gaps = falls(part.likelihood.log_likelihood(*space.split(values)) - twin.sum(axis=1))
    response = np.abs(part.twin_log_likelihoods(np.nextafter(values, np.inf)) - twin).sum(axis=1)
    allowed = _TWINS * np.abs(twin[0]).sum() + ROUNDING_MARGIN * blur**2
    allowed += ROUNDING_MARGIN * (part.rounding(values).max() + response.max())
    return bool(is_level.all() and not (np.abs(gaps) > allowed).any())
