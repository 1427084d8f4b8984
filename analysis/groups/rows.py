"""Each group's mean, sd and interval, under one prior or averaged over many."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from os import cpu_count
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.populations.population import Population

if TYPE_CHECKING:
    from bayescheck.analysis.references.quadrature.grid import Quadrature

COLUMNS = ("mean", "sd", "lower", "upper")
TOLERANCE = 0.005
"""For rows that carry the hyperparameters' uncertainty, in the row's own sd."""

_FAR_SCORES = np.outer([-1, 1], np.arange(3, 7.1, 0.5))
_MOST_CELLS = 256
_CHUNK = 200_000


@dataclass(frozen=True)
class Cells:
    """The hyperparameters' posterior, cut into cells with four points each.

    Within a cell, a group's posterior is taken to be the one law with the right mean and
    variance. One cell is plain moment matching; more cells converge on the exact mixture.
    """

    weights: Array
    points: Array
    """Hyperparameter by cell by point."""

    @classmethod
    def of(cls, quadrature: "Quadrature", counts: Sequence[int], tails: bool = False) -> "Cells":
        """`counts` gives the cells along each axis. With `tails`, the far tails get more."""
        from bayescheck.analysis.references.quadrature.panels import nodes_and_weights

        laws, masses, starts = quadrature.marginals, quadrature.masses, []
        for law, count in zip(laws, counts, strict=True):
            scores = np.linspace(-3, 3, count + 1)[1:-1]
            levels = ndtr(np.append(scores, _FAR_SCORES if tails and count > 1 else []))
            starts.append(np.union1d(0, np.searchsorted(np.cumsum(law.masses)[:-1], levels)))
        origin = np.array([law.free_ppf(0.5) for law in laws])
        u, v = np.meshgrid(
            *(nodes_and_weights(law.edges)[0] - o for law, o in zip(laws, origin, strict=True)),
            indexing="ij",
        )

        def total(x: Array | float) -> Array:
            return np.add.reduceat(
                np.add.reduceat(masses * x, starts[0]), starts[1], axis=1
            ).ravel()

        weights = total(1.0)
        kept = weights > 1e-14
        mu, mv, uu, uv, vv = (total(x)[kept] / weights[kept] for x in (u, v, u * u, u * v, v * v))
        spreads, axes = np.linalg.eigh(
            np.array([[uu - mu * mu, uv - mu * mv], [uv - mu * mv, vv - mv * mv]]).T
        )
        steps = axes * np.sqrt(2 * np.maximum(spreads, 0))[:, None, :]
        free = (origin + np.column_stack([mu, mv]))[:, :, None] + np.concatenate(
            [steps, -steps], axis=2
        )
        points = np.array([law.support.to_value(free[:, i]) for i, law in enumerate(laws)])
        return cls(weights[kept] / weights[kept].sum(), points)

    def moments(self, population: Population, x: Array, size: Array) -> tuple[Array, Array]:
        """Each group's mean and variance in each cell."""
        each = population.update(
            population.prior(*self.points), x[:, None, None], size[:, None, None]
        )
        means = each.mean
        return means.mean(axis=-1), (each.sd**2).mean(axis=-1) + means.var(axis=-1)


@dataclass(frozen=True)
class Averaging:
    """Groups' rows, averaged over the hyperparameters at one level of detail."""

    bulk: Cells
    """For the quantiles, which cost more a cell and care little for the far tails."""
    whole: Cells
    """For the moments: the far tails can carry much of an unseen group's sd."""

    @classmethod
    def of(cls, quadrature: "Quadrature", counts: Sequence[int]) -> "Averaging":
        fewer = [max(count // 2, 1) for count in counts]
        return cls(Cells.of(quadrature, counts), Cells.of(quadrature, fewer, tails=True))

    def rows(self, population: Population, x: Array, size: Array, interval: Interval) -> Array:
        from scipy.optimize.elementwise import find_root

        weights = self.bulk.weights
        laws = population.law.matching(*self.bulk.moments(population, x, size))
        if len(weights) == 1:
            return of_law(laws[:, 0], interval)
        means, variances = self.whole.moments(population, x, size)
        mean = means @ self.whole.weights
        sd = np.sqrt((variances + (means - mean[:, None]) ** 2) @ self.whole.weights)

        def excess(z: Array, row: Array, p: Array) -> Array:
            """In normal scores, where it is nearly a straight line."""
            below = laws[row].cdf((mean[row] + sd[row] * z)[..., None]) @ weights
            return np.asarray(ndtri(below.clip(1e-12, 1 - 1e-12)) - ndtri(p))

        # Cantelli's inequality brackets every quantile of any distribution.
        p, support = np.array(interval.tails)[:, None], laws.support
        low = np.maximum(-np.sqrt(1 / p - 1) - 0.1, (support.lower - mean) / sd - 1e-9)
        high = np.minimum(np.sqrt(p / (1 - p)) + 0.1, (support.upper - mean) / sd + 1e-9)
        tolerances = {"xatol": 1e-5, "fatol": 1e-4}
        z = find_root(excess, (low, high), args=(np.arange(len(x)), p), tolerances=tolerances).x
        return np.vstack([mean, sd, np.clip(mean + sd * z, support.lower, support.upper)])


def of_law(law: GroupDistribution, interval: Interval) -> Array:
    """One row for each of `COLUMNS`."""
    return np.array([law.mean, law.sd, *map(law.ppf, interval.tails)])


def fine_enough(
    quadrature: "Quadrature", population: Population, x: Array, size: Array, interval: Interval
) -> tuple[Averaging, float]:
    """The fewest cells at which these groups' rows have settled, and how far they then move."""

    @cache
    def at(*counts: int) -> Array:
        return Averaging.of(quadrature, counts).rows(population, x, size, interval)

    counts = np.array([1, 1])
    while True:  # each axis is refined only as far as it needs
        finer, rows = np.maximum(2 * counts, 4), at(*counts)
        trials = at(finer[0], counts[1]), at(counts[0], finer[1])
        changes = np.array([np.max(np.abs(trial - rows) / trial[1]) for trial in trials])
        refine = (changes > TOLERANCE / 5) & (counts < _MOST_CELLS)
        if not refine.any():
            return Averaging.of(quadrature, counts.tolist()), float(changes.sum())
        counts = np.where(refine, finer, counts)


def for_all(
    compute: Callable[[Array, Array], Array], x: Array, size: Array, cost: int = 1
) -> Array:
    """`compute` on each distinct (x, size) once, in chunks, on every core."""
    _, x_codes = np.unique(x, return_inverse=True)
    sizes, size_codes = np.unique(size, return_inverse=True)
    _, first, inverse = np.unique(
        x_codes * len(sizes) + size_codes, return_index=True, return_inverse=True
    )
    workers = min(cpu_count() or 1, 8)
    count = max(len(first) * cost // _CHUNK, min(workers, len(first) * cost // 2000), 1)
    with ThreadPoolExecutor(workers) as pool:  # SciPy's special functions release the GIL
        parts = pool.map(
            lambda rows: compute(x[rows], size[rows]), np.array_split(first, min(count, len(first)))
        )
        return np.hstack(list(parts))[:, inverse]


def spread_of(raw: Array, size: Array, count: int) -> list[int]:
    """Groups to check: the extremes of the raw rate and of the size, then some between."""
    by_rate, by_size = (
        np.argsort(np.nan_to_num(raw, nan=np.median(np.nan_to_num(raw))), kind="stable"),
        np.argsort(size, kind="stable"),
    )
    between = by_rate[np.linspace(0, len(raw) - 1, count).astype(int)]
    middle_first = between[np.argsort(np.abs(np.arange(count) - count / 2), kind="stable")]
    chosen = [by_rate[0], by_rate[-1], by_size[0], by_size[-1], *middle_first]
    return sorted(list(dict.fromkeys(map(int, chosen)))[:count])
