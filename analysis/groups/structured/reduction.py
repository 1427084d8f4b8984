"""A few weighted groups whose likelihood has the whole table's shape where the posterior lies.

The units' log likelihoods, as functions of the hyperparameters, span few dimensions to within any
tolerance. So by Caratheodory's theorem as few units, with positive weights, add up to the total.
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.groups.structured.fitting import Fit, rows_at
from bayescheck.analysis.groups.structured.thinning import candidates, sampled, stakes
from bayescheck.models.columns import Array
from bayescheck.models.linear import cholesky_from, frame_of
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.table import GroupData

AIM = 1.5e-3
"""In the log likelihood, and in its slope over one sd."""

_SMALL = 250
"""Terms. So few are not worth reducing."""
_CLOSER, _FEW_HYPERPARAMETERS = 30, 6
"""With no parents and so few hyperparameters, matching so much more closely costs little."""
_LARGE_PARENT = 25
_CANDIDATES, _CANDIDATE_GROUPS = 1200, 12_000
_BULK = 3.0
"""Where the log likelihood is so many times its typical drop below the top, errors count half."""


@dataclass(frozen=True)
class Probes:
    """The whole table's log likelihood and its slopes, at some free points."""

    points: Array
    totals: Array

    @classmethod
    def at(cls, likelihood: TableLikelihood, points: Array) -> Probes:
        """Those of the points that are possible."""
        found = cls.everywhere(likelihood, points)
        is_possible = np.isfinite(found.totals).all(axis=1)
        return cls(points[is_possible], found.totals[is_possible])

    @classmethod
    def everywhere(cls, likelihood: TableLikelihood, points: Array) -> Probes:
        weights = likelihood.data.unit_weights
        return cls(points, np.array([weights @ rows_at(likelihood, point) for point in points]))

    def __add__(self, other: Probes) -> Probes:
        return Probes(
            np.vstack([self.points, other.points]), np.vstack([self.totals, other.totals])
        )


def reduced(fit: Fit, probes: Probes) -> GroupData:
    """The table itself, if it is small. The first probe is at the fit's peak."""
    likelihood, data = fit.likelihood, fit.data
    if likelihood.work <= _SMALL:
        return data
    if len(data.unit_weights) > len(fit.point) ** 2:
        room = int(_CANDIDATE_GROUPS * len(data.unit_weights) / len(data.x))
        units = candidates(fit, min(_CANDIDATES, max(room, 60)))
        part = likelihood.on(data.of_units(units))
        rows = np.array([rows_at(part, point) for point in probes.points])
        is_cheap = not data.is_nested and len(fit.point) <= _FEW_HYPERPARAMETERS
        costs = part.data.counts if data.is_nested else np.ones(len(units))
        kept, weights = _matching(
            rows, probes.totals, frame_of(fit.root), costs, AIM / (_CLOSER if is_cheap else 1)
        )
        data = data.of_units(units[kept], weights)
    if not data.is_nested:
        return data
    values = fit.structure.space.to_values(probes.points)
    parents = (likelihood.on(data.of_units(np.array([j]))) for j in range(len(data.counts)))
    share = np.sqrt(max(int((data.counts > _LARGE_PARENT).sum()), 1))
    return GroupData.joined([smaller_parent(one, values, AIM / share) for one in parents])


def smaller_parent(likelihood: TableLikelihood, values: Array, aim: float) -> GroupData:
    """The one parent of `likelihood`, with few groups. They hold at hyperparameters like these rows
    of values, and over the effects that the parent may have."""
    structure, parent = likelihood.structure, likelihood.data
    if len(parent.x) <= _LARGE_PARENT:
        return parent
    points, typical = structure.space.to_free(values), np.median(values, axis=0)
    centre, size = structure.space.to_free(typical), len(typical)
    low, high, _ = likelihood.spans(typical[None]).ravel()
    points = np.resize(points, (12 * size, size))
    # The parent's data fix its level, wherever the population's mean is. An effect moves each mean.
    levels = (low + high) / 2 + centre[0] - points[:, 0]
    levels += (high - low) / 8 * np.random.default_rng(0).normal(size=len(points))
    points += np.outer(levels, np.arange(size) < structure.components)
    groups = likelihood.on(parent.without_parents())
    of_groups = stakes(structure, parent, structure.split(typical))
    chosen = sampled(of_groups, parent.weights, _CANDIDATES // 2)[0]
    part = groups.on(groups.data.of_units(chosen))
    rows = np.array([rows_at(part, point) for point in points])
    steps = (points - points.mean(axis=0)).T / np.sqrt(len(points))
    frame = cholesky_from(steps)
    totals, costs = Probes.everywhere(groups, points).totals, np.ones(len(chosen))
    kept, weights = _matching(rows, totals, frame, costs, aim / parent.copies[0])
    return parent.of_groups(chosen[kept], weights)


def _matching(
    rows: Array, totals: Array, frame: Array, costs: Array, aim: float
) -> tuple[Array, Array]:
    """`rows` are probe by unit by (height, slopes). Gives some units, and their weights."""
    care = care_at(totals[:, 0], len(frame))

    def equations(x: Array) -> Array:
        heights = x[..., :1] - np.tensordot(care**2 / (care**2).sum(), x[..., :1], 1)
        scaled = np.concatenate([heights, x[..., 1:] @ frame], axis=-1) * care[:, None, None]
        return np.asarray(scaled.swapaxes(1, 2).reshape(-1, x.shape[1]))

    matrix, target = equations(rows), equations(totals[:, None])[:, 0]
    return matching(matrix, target, aim * np.linalg.norm(care) * np.sqrt(frame.shape[1]), costs)


def care_at(heights: Array, size: int) -> Array:
    """How much an error counts at each point: little, where the posterior hardly goes."""
    return np.asarray(1 / (1 + ((heights.max() - heights) / (_BULK * size / 2)) ** 3))


def matching(matrix: Array, target: Array, allowed: float, costs: Array) -> tuple[Array, Array]:
    """Few columns, and positive weights, that give the target to within a distance; or else as
    nearly as can be. A column of less cost is preferred."""
    from scipy.optimize import nnls

    sizes = np.linalg.norm(matrix, axis=0).clip(1e-300) * np.sqrt(costs)
    left, values, right = np.linalg.svd(matrix / sizes, full_matrices=False)
    along = left.T @ target
    beyond = np.sqrt(np.cumsum(along[::-1] ** 2)[::-1])
    most = int((values > 1e-13 * values[0]).sum())
    rank, best = min(max(int((beyond > allowed).sum()), 1), most), (np.inf, np.ones(len(sizes)))
    while True:
        # Directions of very unequal size would slow the solver, and need not weigh by it in full.
        scale = np.minimum(values[:rank], values[rank - 1] * 1e4)
        wanted = along[:rank] / values[:rank] * scale
        weights = nnls(right[:rank] * scale[:, None], wanted, maxiter=50 * len(sizes))[0] / sizes
        error = float(np.linalg.norm(matrix @ weights - target))
        best = min(best, (error, weights), key=lambda pair: pair[0])
        if error <= allowed or rank == most or (weights > 0).sum() < 0.8 * rank:
            kept = np.flatnonzero(best[1])
            return kept, best[1][kept]
        rank = min(rank + 1 + rank // 3, most)
