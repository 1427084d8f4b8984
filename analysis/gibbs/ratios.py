"""A conditional is right exactly when it has the joint density's ratios, whatever the rest is."""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.checks.spill import impossible_row
from bayescheck.analysis.density import EPSILON, Bulk
from bayescheck.analysis.gibbs.blocks import Block
from bayescheck.analysis.objects.distributions import Stated
from bayescheck.analysis.residual import MULTIVARIATE_PRECISION, residual
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.columns import Array

_SCALAR_PRECISION = 1e-9
"""Relative. A conditional's parameters are sums over the data, in which digits may cancel."""
_FURTHEST = 10.0
"""On a log or logit axis, for the centre of the probes."""
_SITES = 12
_ALTERNATIVES = np.array([-3, -2, -1, 1, 2, 3])
_SUMMED = 256 * EPSILON
"""Relative to a log density."""
_BLUNT = 1e-3


@dataclass(frozen=True)
class Mismatch:
    """At one state, between two values of the block."""

    one: Array
    other: Array
    claimed: float
    """The log of the density at `other` over that at `one`."""
    actual: float


@dataclass(frozen=True)
class Trial:
    is_sharp: bool
    """Whether rounding left it able to show an error."""
    departure: float = 0.0
    tolerance: float = 0.0
    mismatch: Mismatch | None = None


def try_at(
    block: Block, state: Array, claim: Stated, drawn: Array, rng: np.random.Generator
) -> Trial:
    """`drawn` are rows of the block's values from the claim; or its present one, if it has none."""
    if block.is_discrete:
        return _of_labels(block, state, claim, drawn, rng)
    model, rows = block.model, block.rows(state, drawn)
    outside = impossible_row(model, rows, lambda x: claim.log_density(x[:, block.columns]))
    if outside is not None:
        values = np.array([state[block.columns], outside[block.columns]])
        rise = float(np.diff(claim.log_density(values))[0])
        return Trial(True, np.inf, 0.0, Mismatch(values[0], values[1], rise, -np.inf))
    points = model.to_free(np.vstack([rows, state]))
    own = points[:, block.axes]
    is_moderate = (np.abs(own[:, block.space.curved]) < _FURTHEST).all(axis=1)
    is_usable = np.isfinite(points).all(axis=1) & is_moderate
    is_usable[-1] = True
    points, own = points[is_usable], own[is_usable]
    centre = np.isfinite(model.density.log(points)).argmax()
    density = block.density(points[centre])
    scale = np.minimum(density.local_scale(own[centre]), np.where(block.space.curved, 1, np.inf))
    is_simple = claim.elementwise or density.size == 1
    precision = max(model.precision, _SCALAR_PRECISION if is_simple else MULTIVARIATE_PRECISION)
    bulk = Bulk(own[centre], scale)
    found = residual(density, claim.log_density, bulk, precision, list(own[:-1]), sparse=True)
    mismatch = None
    if found.at is not None and found.centre is not None:
        pair = np.array([found.centre, found.at])
        actual = float(np.diff(model.log_density_of(block.rows(state, pair)))[0])
        mismatch = Mismatch(found.centre, found.at, found.claimed, actual)
    is_sharp = found.verdict is not Verdict.INCONCLUSIVE and found.tolerance < _BLUNT
    return Trial(is_sharp, abs(found.departure), found.tolerance, mismatch)


def _of_labels(
    block: Block, state: Array, claim: Stated, drawn: Array, rng: np.random.Generator
) -> Trial:
    """Single labels changed, which make the plainest counterexample, and then whole draws."""
    base = drawn[0].astype(float)
    sites = rng.permutation(len(base))[:_SITES]
    changed = np.tile(base, (len(sites), len(_ALTERNATIVES), 1))
    changed[np.arange(len(sites)), :, sites] += _ALTERNATIVES
    own = np.vstack([base, changed.reshape(-1, len(base)), drawn[1:], state[block.columns]])
    actual, claimed = block.model.log_density_of(block.rows(state, own)), claim.log_density(own)
    if not np.isfinite(actual[0]):
        return Trial(True, np.inf, 0.0, Mismatch(own[-1], base, claimed[0] - claimed[-1], -np.inf))
    rises, claimed_rises = actual - actual[0], claimed - claimed[0]
    # A probability near 1 has few digits left for the chance of anything else.
    lost = 16 * EPSILON * np.exp(-np.fmax(rises, claimed_rises).clip(max=0))
    floor = _SUMMED * (abs(actual[0]) + abs(claimed[0])) + 1e-9
    allowed = (
        floor
        + lost
        + max(block.model.precision, _SCALAR_PRECISION) * (10 + np.abs(claimed_rises).clip(max=1e3))
    )
    gaps = np.where(rises == claimed_rises, 0, np.abs(rises - claimed_rises))
    if (is_wrong := (gaps > allowed) & (lost < _BLUNT)).any():
        i = is_wrong.argmax()
        return Trial(True, gaps[i], allowed[i], Mismatch(base, own[i], claimed_rises[i], rises[i]))
    is_tested = np.isfinite(gaps) & (lost < _BLUNT)
    return Trial(floor < _BLUNT, float(gaps[is_tested].max()), float(allowed[is_tested].max()))
