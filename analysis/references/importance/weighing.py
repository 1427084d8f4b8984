"""Weigh more and more points, until every figure's error is small or the budget is spent."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescheck.analysis.draws.mixing import MAX_PARETO_K, pareto_k
from bayescheck.analysis.references.importance import columns
from bayescheck.analysis.references.importance.adaptation import Source, sobol
from bayescheck.analysis.references.importance.columns import BOUND, SCRAMBLES
from bayescheck.analysis.references.importance.proposal import effective_count
from bayescheck.models.columns import Array
from bayescheck.models.distributions.weighted import Weighted
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import is_within

MOST_ERROR = 0.01
"""In sds, for a mean or an sd to be confirmed."""
MOST_SCORE_ERROR = 0.05
"""For the quantiles to be trusted. It is 0.003 in the probability at a 95% interval's end."""
MOST_QUANTILE_ERROR = 0.05
"""Relative, for one to be given. A quantile in a valley can be out by far more."""

_AIM = 0.75
"""A share of those limits, so that a lucky estimate of the error does not end the work."""
_FEWEST, _MOST = 2**10, 2**16
"""Points in each scramble."""
_MOST_NUMBERS = 2**24
_MOST_WORK = 3e10
"""Points times the numbers in the model: some tens of seconds."""
_THREADS = 2
"""For sorting columns. Each holds some 100 MB at the most points."""
_CHUNK = 2**12
_SLIGHT = 2e-4
"""If no weight has a larger share, they are bounded for all purposes, whatever their Pareto k."""
_OUT_OF_REACH = 3
"""An error that would still be this many times its limit is not worked on."""

type Stream = Callable[[int], tuple[Array, Array, Array]]
"""Gives so many further points: their free coordinates, values and log weights."""


@dataclass(frozen=True)
class Weighing:
    marginals: Mapping[str, Weighted]
    """By scalar. One that is not always finite has none."""
    log_integral: float
    log_integral_error: float
    masses: Array
    """Of the cells."""
    mass_error: float
    count: int
    effective: float
    pareto_k: float
    largest_share: float

    @property
    def has_light_weights(self) -> bool:
        return self.pareto_k <= MAX_PARETO_K or self.largest_share <= _SLIGHT

    @cached_property
    def excesses(self) -> Array:
        """Every error, as a multiple of its limit."""
        found = [marginal.errors for marginal in self.marginals.values()]
        moments = [e for one in found for e in (one.mean, one.sd)]
        moments += [self.log_integral_error, self.mass_error]
        scores = [one.score for one in found]
        quantiles = [e for one in self.marginals.values() for e in one.relative_quantile_errors]
        limits = (moments, MOST_ERROR), (scores, MOST_SCORE_ERROR), (quantiles, MOST_QUANTILE_ERROR)
        return np.concatenate([np.divide(errors, limit) for errors, limit in limits])


def stream_of(source: Source, rng: np.random.Generator) -> Stream:
    cube = sobol(source.proposal.size, rng)
    return lambda count: source.weigh(source.proposal.place(cube(count)))


def weigh(
    streams: Sequence[Stream],
    outputs: ParameterSpace,
    wanted: Array,
    cells: Sequence[Array],
    cost: int,
    tail: float,
) -> Weighing | None:
    """The `wanted` columns, from one stream a scramble. None if no point has any weight."""
    affordable = min(_MOST_NUMBERS / max(len(wanted), 1), _MOST_WORK / max(cost, 1)) / SCRAMBLES
    most = int(2 ** np.floor(np.log2(np.clip(affordable, _FEWEST, _MOST))))
    kept: list[Array] = []
    count, target = 0, _FEWEST
    while True:
        while count < target:
            step = min(_CHUNK, max(count, _FEWEST))  # Sobol points balance in powers of two
            kept.append(np.stack([_kept(*one(step), wanted, cells) for one in streams], axis=1))
            count += step
        if (found := _summarised(kept, outputs, wanted, len(cells), tail)) is None or count == most:
            return found
        reach = np.sqrt(most / count)
        within_reach = found.excesses[found.excesses < _OUT_OF_REACH * reach]
        shortfall = (within_reach.max(initial=0) / _AIM) ** 2
        is_hopeless = found.log_integral_error > _OUT_OF_REACH * reach * MOST_ERROR
        is_hopeless |= not found.has_light_weights and found.largest_share > 2 * _SLIGHT * reach**2
        if is_hopeless or (shortfall <= 1 and found.has_light_weights):
            return found
        target = min(most, count * 2 ** int(np.clip(np.ceil(np.log2(shortfall + 1e-9)), 1, 2)))


def resampled(stream: Stream, count: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Rows of values with equal weights, and how many independent draws they are worth."""
    _, values, logs = stream(2 ** int(np.log2(count)))
    weights = np.exp(logs - logs.max())
    places = (rng.random() + np.arange(len(logs))) / len(logs) * weights.sum()
    chosen = np.searchsorted(np.cumsum(weights), places).clip(max=len(logs) - 1)
    return values[chosen], effective_count(np.bincount(chosen).astype(float))


def has_quantiles(marginal: Weighted) -> bool:
    return marginal.errors.score <= MOST_SCORE_ERROR


def with_settled_moments(marginal: Weighted, limit: float) -> Weighted:
    """An sd goes with its mean."""
    has_mean = marginal.errors.mean <= limit
    has_sd = has_mean and marginal.errors.sd <= limit
    moments = marginal.mean if has_mean else None, marginal.sd if has_sd else None
    return replace(marginal, moments=moments)


def _kept(
    points: Array, values: Array, logs: Array, wanted: Array, cells: Sequence[Array]
) -> Array:
    """Rows: the log weights, the cell that each point is in, and then the values."""
    places = sum((i * is_within(points, cell) for i, cell in enumerate(cells)), np.zeros(len(logs)))
    return np.vstack([logs, places, values[:, wanted].T])


def _summarised(
    kept: Sequence[Array], outputs: ParameterSpace, wanted: Array, cells: int, tail: float
) -> Weighing | None:
    def row(i: int) -> Array:
        return np.hstack([chunk[i] for chunk in kept])

    if not np.isfinite(top := (logs := row(0)).max()):
        return None
    weights = np.exp(logs - top)
    log_integral, weights = top + np.log(weights.mean()), weights / weights.sum()
    totals, places = weights.sum(axis=1), row(1)
    parts = np.array([np.where(places == i, weights, 0).sum(axis=1) for i in range(cells)])
    parts = parts.reshape(cells, SCRAMBLES)
    masses, to_bound = parts.sum(axis=1), BOUND * np.sqrt(SCRAMBLES)

    def marginal_of(i: int, column: int) -> Weighted | None:
        with np.errstate(all="ignore"):
            return columns.weighted_marginal(row(2 + i), weights, outputs.ranges[column], tail)

    with ThreadPoolExecutor(_THREADS) as pool:
        found = pool.map(marginal_of, range(len(wanted)), wanted.tolist())
        marginals = dict(zip((outputs.names[i] for i in wanted.tolist()), found, strict=True))
    return Weighing(
        {name: marginal for name, marginal in marginals.items() if marginal is not None},
        float(log_integral),
        float(to_bound * totals.std(ddof=1)),
        masses,
        float(to_bound * (parts - np.outer(masses, totals)).std(axis=1, ddof=1).max(initial=0)),
        weights.size,
        effective_count(weights.ravel()),
        pareto_k(weights) if np.ptp(weights) else 0.0,
        float(weights.max()),
    )
