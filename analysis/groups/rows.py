"""Each group's mean, sd and interval, under one prior or averaged over many."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.figures import Interval
from bayescheck.models.columns import Array
from bayescheck.models.laws import GroupLaw
from bayescheck.models.pooled.population import Population

if TYPE_CHECKING:
    from bayescheck.analysis.quadrature import Quadrature

COLUMNS = ("mean", "sd", "lower", "upper")
TOLERANCE = 0.005
"""For rows that carry the hyperparameters' uncertainty, in the row's own sd."""

_LEVELS = (1, 4, 8, 16, 32, 64, 128)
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
    def of(cls, quadrature: "Quadrature", per_axis: int) -> "Cells":
        from bayescheck.analysis.panels import nodes_and_weights

        # Even steps in normal scores, so that the tails get cells of their own.
        # The far ones matter little to a quantile, but can carry much of an unseen group's sd.
        scores = np.linspace(-3, 3, per_axis + 1)[1:-1]
        levels = ndtr(
            np.append(scores, np.outer([-1, 1], np.arange(3, 7.1, 0.5)) if per_axis > 4 else [])
        )
        laws, masses = quadrature.marginals, quadrature.masses
        starts = [
            np.union1d(0, np.searchsorted(np.cumsum(law.masses)[:-1], levels)) for law in laws
        ]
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

    def rows(self, population: Population, x: Array, size: Array, interval: Interval) -> Array:
        from scipy.optimize.elementwise import find_root

        each = population.update(
            population.prior(*self.points), x[:, None, None], size[:, None, None]
        )
        means = each.mean.mean(axis=-1)
        variances = (each.sd**2).mean(axis=-1) + each.mean.var(axis=-1)
        laws = population.law.matching(means, variances)
        if len(self.weights) == 1:
            return of_law(laws[:, 0], interval)
        mean = means @ self.weights
        sd = np.sqrt((variances + (means - mean[:, None]) ** 2) @ self.weights)

        def excess(z: Array, row: Array, p: Array) -> Array:
            return np.asarray(
                laws[row].cdf((mean[row] + sd[row] * z)[..., None]) @ self.weights - p
            )

        # Cantelli's inequality brackets every quantile of any distribution.
        p = np.array(interval.tails)[:, None]
        floor, ceiling = ((bound - mean) / sd for bound in (laws.support.lower, laws.support.upper))
        bracket = (
            np.maximum(-np.sqrt(1 / p), floor - 1e-9),
            np.minimum(np.sqrt(1 / (1 - p)), ceiling + 1e-9),
        )
        z = find_root(excess, bracket, args=(np.arange(len(x)), p), tolerances={"xatol": 1e-5}).x
        return np.vstack([mean, sd, np.clip(mean + sd * z, laws.support.lower, laws.support.upper)])


def of_law(law: GroupLaw, interval: Interval) -> Array:
    """One row for each of `COLUMNS`."""
    return np.array([law.mean, law.sd, *map(law.ppf, interval.tails)])


def fine_enough(
    quadrature: "Quadrature", population: Population, x: Array, size: Array, interval: Interval
) -> tuple[Cells, float]:
    """The fewest cells at which these groups' rows have settled, and how far they then move."""
    cells = Cells.of(quadrature, _LEVELS[0])
    rows = cells.rows(population, x, size, interval)
    for level in _LEVELS[1:]:
        finer = Cells.of(quadrature, level)
        better = finer.rows(population, x, size, interval)
        change = float(np.max(np.abs(better - rows) / better[1]))
        if change <= TOLERANCE / 10:
            break
        cells, rows = finer, better
        if change <= TOLERANCE / 2:
            break
    return cells, change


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
