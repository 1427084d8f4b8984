"""Fit a `Patch` to a likelihood's heights and slopes, at the lowest degree that holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.groups.structured.reduction import AIM, Probes, care_at
from bayescheck.models.columns import Array
from bayescheck.models.linear import cholesky_from
from bayescheck.models.populations.structured.model import StructuredModel
from bayescheck.models.populations.structured.patch import Patch, stretched, unstretched

_MOST_TERMS = 1400
_DEGREES = 4, 5, 6, 8, 10
_OF_A_COEFFICIENT = 1.5
"""The degrees that a power of one uses up: the likelihood is all but Normal in them."""
_BEYOND = 3.5
"""Sds, from the typical distance to the edge of the patch."""
_WIDER, _JITTER = 1.5, 0.2
"""Half the points are moved out, so that the tails are held too."""
_EQUATIONS_A_TERM = 4
_HELD_OUT = 80
_SCOUTS, _SUSPECTS, _MOST_REPAIRS = 6000, 30, 4
_FALSE_RISE = 1.0
"""In the log."""


@dataclass(frozen=True)
class _Known:
    z: Array
    totals: Array
    """The log likelihood and its slopes in z."""
    heights: Array
    """Of the posterior; or of a fit to it, where that was the higher."""

    def __add__(self, other: _Known) -> _Known:
        return _Known(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class _Region:
    """A patch's ellipsoid, which is a ball in z."""

    model: StructuredModel
    patch: Patch
    frame: Array

    def inside(self, z: Array) -> Array:
        """With those beyond the edge moved onto it, and without the impossible."""
        z = z * np.minimum(self.patch.radius / np.linalg.norm(z, axis=1, keepdims=True), 1)
        z = z[(1 + self.patch.powers * (z @ self.frame.T) > 1e-3).all(axis=1)]
        return np.asarray(z[np.isfinite(self.log_prior(z))])

    def log_prior(self, z: Array) -> Array:
        """As a density of z."""
        space, steps = self.model.structure.space, unstretched(z @ self.frame.T, self.patch.powers)
        free = self.patch.centre + steps
        jacobians = sum(
            support.log_jacobian(u) for support, u in zip(space.ranges, free.T, strict=True)
        )
        heights = self.model.prior.twin_logpdf(*space.to_values(free).T)
        return np.asarray(heights + jacobians - steps @ self.patch.powers)

    def at(self, z: Array) -> _Known:
        t, powers = z @ self.frame.T, self.patch.powers
        points = self.patch.centre + unstretched(t, powers)
        totals = Probes.everywhere(self.model.unpatched, points).totals
        totals = np.column_stack([totals[:, 0], totals[:, 1:] / (1 + powers * t) @ self.frame])
        kept = np.isfinite(totals).all(axis=1)
        return _Known(z[kept], totals[kept], (totals[:, 0] + self.log_prior(z))[kept])


def interpolated(
    model: StructuredModel, points: Array, weights: Array, rng: np.random.Generator
) -> Patch:
    """`points` are a weighted sample of the posterior."""
    size, region = points.shape[1], _region_of(model, points, weights)
    sample = stretched(points - region.patch.centre, region.patch.powers) @ region.patch.root.T

    def probed(count: int) -> _Known:
        z = sample[rng.choice(len(sample), count, p=weights)]
        z += _JITTER / 2 * rng.normal(size=z.shape)
        return region.at(region.inside(z * np.where(np.arange(count) % 2, _WIDER, 1)[:, None]))

    held, known, tried = probed(_HELD_OUT), probed(_HELD_OUT // 2), []
    is_plain = np.arange(size) < size - len(model.structure.covariates)
    for factors in _bases(np.where(is_plain, 1, _OF_A_COEFFICIENT)):
        known += probed(max(_EQUATIONS_A_TERM * len(factors) // (1 + size) - len(known.z), 10))
        for _ in range(_MOST_REPAIRS):
            patch = replace(region.patch, factors=factors, coefficients=_fitted(known, factors))
            found, rise = _scouted(region, patch, known.heights.max(), rng)
            known += found
            if rise < _FALSE_RISE:
                break
        gaps = (_heights(patch, held.z) - held.totals[:, 0]) * care_at(held.heights, size) ** 2
        tried.append((float(gaps.std()) + max(rise - _FALSE_RISE, 0), patch))
        if tried[-1][0] <= AIM:
            break
    return min(tried, key=lambda pair: pair[0])[1]


def _region_of(model: StructuredModel, points: Array, weights: Array) -> _Region:
    """Its z is in units of 2 sds, which keeps high powers small."""
    structure, size = model.structure, points.shape[1]
    last, powers = size - len(structure.covariates) - 1, np.zeros(size)
    # Only the spreads that may be 0, as the further components' priors keep theirs from it.
    powers[[structure.components, *[last] * structure.is_nested]] = 1
    centre = weights @ points
    centre += unstretched(weights @ stretched(points - centre, powers), powers)
    # With the coefficients last in a lower triangle, no other axis of z depends on them.
    frame = 2 * cholesky_from(stretched(points - centre, powers).T * np.sqrt(weights))
    radius, none = (np.sqrt(size) + _BEYOND) / 2, np.empty(0)
    return _Region(model, Patch(centre, powers, np.linalg.inv(frame), radius, none, none), frame)


def _fitted(known: _Known, factors: Array) -> Array:
    """By weighted least squares."""
    size, top = known.z.shape[1], known.totals[:, 0].max()
    care = care_at(known.heights, size)[:, None] / np.append(1, np.full(size, 2))
    targets = (known.totals - top * np.eye(1, 1 + size)) * care
    matrix = (_monomials(known.z, factors, size) * care).reshape(1 + len(factors), -1)
    products = matrix @ matrix.T
    products += 1e-13 * np.diag(np.diag(products))
    return np.asarray(
        np.linalg.solve(products, matrix @ targets.ravel()) + top * np.eye(1, len(matrix))[0]
    )


def _scouted(
    region: _Region, patch: Patch, top: float, rng: np.random.Generator
) -> tuple[_Known, float]:
    """A polynomial can rise where it has no points. This probes its highest places far out, and
    gives the most that it falsely rises there, where that is high enough to matter."""
    z = rng.normal(size=(_SCOUTS, len(patch.centre)))
    z = region.inside(
        z
        / np.linalg.norm(z, axis=1, keepdims=True)
        * patch.radius
        * rng.uniform(0.6, 1.1, (_SCOUTS, 1))
    )
    fitted = _heights(patch, z) + region.log_prior(z)
    found = region.at(z[np.argsort(-fitted)[:_SUSPECTS]])
    fitted = _heights(patch, found.z) + region.log_prior(found.z)
    rise = (fitted - np.maximum(found.heights, top - 2 * patch.radius**2)).max(initial=0)
    return replace(
        found, heights=np.maximum(found.heights, np.minimum(fitted, top - patch.radius**2))
    ), float(rise)


def _heights(patch: Patch, z: Array) -> Array:
    return np.asarray(patch.coefficients @ _monomials(z, patch.factors, 0)[..., 0])


def _bases(costs: Array) -> Iterator[Array]:
    """For each degree, as `Patch.factors`."""
    for degree in _DEGREES:
        terms = [(0, 0, 0.0)]
        for earlier, (_, last, used) in enumerate(terms):  # it grows as it is gone through
            axes = (axis for axis in range(last, len(costs)) if used + costs[axis] <= degree)
            terms += [(earlier, axis, used + costs[axis]) for axis in axes]
            if len(terms) > _MOST_TERMS:
                return
        yield np.array(terms)[1:, :2].astype(int)


def _monomials(z: Array, factors: Array, slopes: int) -> Array:
    """Term by point by (value, so many slopes)."""
    found = np.zeros((1 + len(factors), len(z), 1 + slopes))
    found[0, :, 0] = 1
    for k, (earlier, axis) in enumerate(factors, 1):
        found[k] = found[earlier] * z[:, [axis]]
        if slopes:
            found[k, :, 1 + axis] += found[earlier, :, 0]
    return found
