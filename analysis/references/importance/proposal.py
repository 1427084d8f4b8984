"""A mixture of Normals that covers a posterior, with a heavy-tailed copy of each for safety."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln, ndtri

from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.models.columns import Array

EXTRA_AXES = 2
"""Of the unit cube, beyond the free coordinates: one picks the component, and one its tail."""

_DEFENSIVE = 0.2
"""The share of the points that come from Student's t with two degrees of freedom."""
_LEAST_SHARE = 0.05
"""Of an even split. A light component still gets points enough to be weighed."""
_FLATTEST = 1e-12
"""Relative curvature. A direction that bends less, or the wrong way, is given this much."""
_KEPT = 2.0
"""Points for each dimension that a component's old shape counts as, when it is refitted."""


@dataclass(frozen=True)
class Component:
    centre: Array
    root: Array
    """Its covariance is root @ root.T."""

    @classmethod
    def at(cls, density: Density, peak: Optimum) -> Self:
        """Laplace's approximation. A second pass, in its own units, mends a narrow ridge's."""
        if density.stiffness is not None:
            return cls(peak.point, density.local_frame(peak.point))
        root = np.diag(peak.scale)
        for step, widest in ((1e-2, 1 / _FLATTEST), (1.0, 9.0)):
            precision = density.precision(peak.point, step * root) / step**2
            if not np.isfinite(precision).all():
                break
            curvatures, axes = np.linalg.eigh(precision)
            if curvatures.min() > -0.1 and curvatures.max() < 100:
                root = root @ axes / np.sqrt(np.maximum(np.abs(curvatures), 1 / widest))
        return cls(peak.point, root)

    @cached_property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.root)[1])

    @cached_property
    def _inverse(self) -> Array:
        scale = np.abs(self.root).max(axis=1, keepdims=True)  # rows may be in any units
        return np.asarray(np.linalg.inv(self.root / scale) / scale.T)

    def whitened(self, points: Array) -> Array:
        return np.asarray((points - self.centre) @ self._inverse.T)

    def refitted(self, points: Array, weights: Array) -> Component:
        size, z = len(self.centre), self.whitened(points)
        count = effective_count(weights)
        trust, weights = count / (count + _KEPT * size), weights / weights.sum()
        shift = weights @ z
        z -= shift
        covariance = trust * (z.T * weights) @ z + (1 - trust) * np.eye(size)
        root = self.root @ np.linalg.cholesky(covariance)
        return Component(self.centre + self.root @ (trust * shift), root)

    def halves(self, points: Array, weights: Array) -> list[Component]:
        """Split across the way that the points are most skewed, or that their spread most grows."""
        z = self.whitened(points)
        radii = np.minimum((z**2).sum(axis=1), 10 * z.shape[1])
        way = (weights * (radii - z.shape[1] - 2)) @ z
        side = 1 / (1 + np.exp(-2 * (z @ way / np.linalg.norm(way)).clip(-20, 20)))
        return [self.refitted(points, weights * share) for share in (side, 1 - side)]


@dataclass(frozen=True)
class Proposal:
    components: Sequence[Component]
    masses: Array

    @classmethod
    def around(cls, density: Density, peaks: Sequence[Optimum]) -> Self:
        components = [Component.at(density, peak) for peak in peaks]
        logs = np.array([p.height + c.log_volume for p, c in zip(peaks, components, strict=True)])
        return cls(components, np.exp(logs - logs.max()))

    @property
    def size(self) -> int:
        return len(self.components[0].centre)

    @cached_property
    def shares(self) -> Array:
        floored = np.maximum(self.masses / self.masses.sum(), _LEAST_SHARE / len(self.masses))
        return np.asarray(floored / floored.sum())

    def place(self, cube: Array) -> Array:
        """Points of the unit cube, as points of this distribution."""
        edges = np.cumsum(np.append((1 - _DEFENSIVE) * self.shares, _DEFENSIVE * self.shares))
        is_heavy, chosen = np.divmod(np.searchsorted(edges[:-1], cube[:, 0]), len(self.shares))
        points = ndtri(cube[:, 1:-1])
        points[is_heavy > 0] /= np.sqrt(-np.log(cube[is_heavy > 0, -1:]))
        for i, component in enumerate(self.components):
            points[chosen == i] = component.centre + points[chosen == i] @ component.root.T
        return np.asarray(points)

    def log_density(self, points: Array) -> Array:
        radii = self._radii(points)
        heavy = gammaln(self.size / 2 + 1) - (self.size / 2 + 1) * np.log1p(radii / 2)
        light = np.log1p(-_DEFENSIVE) - radii / 2
        logs = np.vstack([light + self._heights, np.log(_DEFENSIVE) + heavy + self._heights])
        top = logs.max(axis=0)
        return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))

    def refitted(self, points: Array, weights: Array) -> Proposal:
        """One step of expectation-maximisation (Cappé et al., arXiv:0710.4242)."""
        owned = self._owned(points, weights)
        components = [
            component.refitted(points, own) if own @ own > 0 else component
            for component, own in zip(self.components, owned, strict=True)
        ]
        return Proposal(components, owned.sum(axis=1))

    def split(self, points: Array, weights: Array) -> Proposal:
        """With two in place of the component whose points' weights are the most uneven."""
        owned = self._owned(points, weights)
        i = int((owned @ weights - owned.sum(axis=1) * np.median(weights)).argmax())
        others = [*self.components[:i], *self.components[i + 1 :]]
        masses = np.append(np.delete(self.masses, i), [self.masses[i] / 2] * 2)
        return Proposal([*others, *self.components[i].halves(points, owned[i])], masses)

    @cached_property
    def _heights(self) -> Array:
        volumes = np.array([component.log_volume for component in self.components])
        return np.asarray(np.log(self.shares) - volumes - self.size / 2 * np.log(2 * np.pi))[
            :, None
        ]

    def _radii(self, points: Array) -> Array:
        """Squared; component by point."""
        whitened = (component.whitened(points) for component in self.components)
        return np.array([np.einsum("ij,ij->i", z, z) for z in whitened])

    def _owned(self, points: Array, weights: Array) -> Array:
        """Each point's weight, shared among the components."""
        logs = self._heights - self._radii(points) / 2
        odds = np.exp(np.maximum(logs - logs.max(axis=0), -50))
        return np.asarray(weights * odds / odds.sum(axis=0))


def effective_count(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))
