"""The real coordinates as one Normal, whose spread may follow some positive scalars."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayescheck.analysis.density import Density
from bayescheck.analysis.objects.wording import written
from bayescheck.analysis.recognition.factor import Factor, NoClosedFormError
from bayescheck.analysis.recognition.scalars import Gammas
from bayescheck.models.columns import Array
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.linear import cholesky_from
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior

_PASSES = 6
_LINEAR = 1e-4
"""Relative. A gradient that bends more along a line is not a Normal's, even in float32."""
_FLATTEST = 1e-14
"""Relative: a curvature that is lost in rounding until the next pass."""
_UNRELATED = 1e-11
"""A correlation."""
_WHOLE = 1e-3


@dataclass(frozen=True)
class Gaussian:
    mean: Array
    root: Array
    """Its covariance is root @ root.T."""

    @classmethod
    def fit(cls, density: Density, point: Array, axes: Array) -> Self:
        """A Normal's gradient is linear. Each pass steps in the units that the last one found."""
        point, steps = point.copy(), np.zeros((density.size, len(axes)))
        steps[axes] = np.diag(np.maximum(1, 1e-3 * np.abs(point[axes])))
        _require_linear(density, point, axes, steps)
        for _ in range(_PASSES):
            precision = density.precision(point, steps)
            if not np.isfinite(precision).all() or (np.diag(precision) < 0).any():
                break
            units = np.diag(precision) ** -0.5
            if not np.isfinite(units).all():  # the steps were too short to change the slope
                steps *= np.where(np.isfinite(units), 1, 1e6)
                continue
            curvatures, ways = np.linalg.eigh(precision * np.outer(units, units))
            steps = steps @ (units[:, None] * ways / np.sqrt(np.maximum(curvatures, _FLATTEST)))
            move = density.log_and_gradient(point)[1][0] @ steps
            point += steps @ move
            if np.abs(precision - np.eye(len(axes))).max() < 0.01 and np.abs(move).max() < 1:
                return cls(point[axes], steps[axes])
        raise NoClosedFormError

    @cached_property
    def covariance(self) -> Array:
        return np.asarray(self.root @ self.root.T)

    def exponents(self, density: Density, point: Array, axes: Array, scales: Array) -> Array:
        """Real by positive: the power of each positive scalar that a real's precision follows."""
        points = np.tile(point, (1 + len(scales), 1))
        points[:, axes] = self.mean + self.root @ np.random.default_rng(0).uniform(1, 2, len(axes))
        points[1 + np.arange(len(scales)), scales] += 1
        before, *after = density.log_and_gradient(points)[1][:, axes]
        found = np.log(np.reshape(after, (len(scales), len(axes))) / before).T
        is_whole = (np.abs(found - found.round()) < _WHOLE).all()
        if not is_whole or (np.count_nonzero(found.round(), axis=1) > 1).any():
            raise NoClosedFormError
        return np.asarray(found.round())

    def blocks(self, space: ParameterSpace) -> Iterator[ParameterSpace]:
        """The groups of variables that are independent of each other."""
        starts = [space.columns([name])[0] for name in space.variables]
        linked = np.logical_or.reduceat(np.logical_or.reduceat(self._related, starts), starts, 1)
        count, labels = connected_components(linked, directed=False)
        for label in range(count):
            yield space.select(np.array(space.variables)[labels == label].tolist())

    def part(self, own: Array) -> Gaussian:
        return Gaussian(self.mean[own], self.root[own])

    def frozen(self, space: ParameterSpace, stretch: Array | float = 1.0) -> Any:
        stats, stretch = scipy_stats(), np.broadcast_to(stretch, self.mean.shape)
        if self._is_elementwise(space):
            shape = space.parameters[0].shape
            return stats.norm(self.mean.reshape(shape)[()], (self.sd * stretch).reshape(shape)[()])
        covariance = stats.Covariance.from_cholesky(stretch[:, None] * self._cholesky)
        return stats.multivariate_normal(self.mean, covariance)

    def factor(self, space: ParameterSpace) -> Factor:
        marginals = list(map(Normal, self.mean.tolist(), self.sd.tolist(), strict=True))
        return Factor.of(self.frozen(space), space, self.written(space), marginals)

    def written(self, space: ParameterSpace, given: str = "") -> str:
        subject = space.subject + given
        mean = np.where(np.abs(self.mean) > _UNRELATED * self.sd, self.mean, 0)
        if self._is_elementwise(space):
            shape = space.parameters[0].shape
            return written(subject, "Normal", mu=mean.reshape(shape), sigma=self.sd.reshape(shape))
        return written(
            subject, "MvNormal", mu=mean, cov=np.where(self._related, self.covariance, 0)
        )

    @cached_property
    def sd(self) -> Array:
        return np.asarray(np.linalg.norm(self.root, axis=1))

    @cached_property
    def _related(self) -> Array:
        return np.asarray(np.abs(self.covariance) > _UNRELATED * np.outer(self.sd, self.sd))

    @cached_property
    def _cholesky(self) -> Array:
        return cholesky_from(self.root)

    def _is_elementwise(self, space: ParameterSpace) -> bool:
        return not space.variables[1:] and self._related.sum() == len(self.mean)


def scaled_factor(
    unit: Gaussian,
    own: ParameterSpace,
    exponents: Array,
    gammas: Gammas,
    positive: ParameterSpace,
    whole: ParameterSpace,
) -> Factor:
    """`unit` is the Normal where every positive scalar is 1. Over them, it is Student's t."""
    used = exponents.any(axis=0)
    parents = positive.select(list(dict.fromkeys(np.array(positive.owners)[used].tolist())))
    halves = -exponents[:, positive.columns(parents.variables)].T / 2
    standard = Factor.of(unit.frozen(own), own, "", ()).posterior.log_density
    assert standard is not None

    def claim(**given: Any) -> Any:
        scales = np.hstack([np.ravel(given[name]) for name in parents.variables])
        return unit.frozen(own, np.exp(np.log(scales) @ halves))

    def log_density(rows: Array) -> Array:
        logs = np.log(rows[:, whole.columns(parents.variables)]) @ halves
        x = unit.mean + (rows[:, whole.columns(own.variables)] - unit.mean) * np.exp(-logs)
        return np.asarray(standard(x) - logs.sum(axis=1))

    arguments = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in parents.variables]
    claim.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    marginals = tuple(
        StudentT(2 * gammas.shape[j], mean, sd * np.sqrt(gammas.rate[j] / gammas.shape[j]))
        if row[j := np.abs(row).argmax()]
        else Normal(mean, sd)
        for mean, sd, row in zip(unit.mean.tolist(), unit.sd.tolist(), exponents, strict=True)
    )
    pairs = zip(np.array(positive.owners)[used], gammas.power[used], strict=True)
    powers = dict.fromkeys(f"{name}^{-power:g}".removesuffix("^1") for name, power in pairs)
    text = unit.written(own, f" | {', '.join(parents.variables)}")
    text += f", with its variance multiplied by {' or '.join(powers)}"
    posterior = Posterior("closed-form", own, marginals, log_density=log_density, text=text)
    return Factor(claim, replace(posterior, given=parents.variables))


def _require_linear(density: Density, point: Array, axes: Array, steps: Array) -> None:
    """So that most other densities cost three evaluations."""
    way = steps @ np.random.default_rng(0).uniform(0.5, 1.5, len(axes))
    heights, gradients = density.log_and_gradient(point + np.outer([-1, 0, 1], way))
    bends, sizes = np.diff(gradients[:, axes], 2, axis=0), np.abs(gradients[:, axes]).max(axis=0)
    if not np.isfinite(heights).all() or (np.abs(bends) > _LINEAR * sizes).any():
        raise NoClosedFormError
