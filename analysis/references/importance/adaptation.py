"""Fit a proposal to a density by rounds of weighted points. None of them enters the answer."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.references.importance.proposal import (
    EXTRA_AXES,
    Component,
    Proposal,
    effective_count,
)
from bayescheck.analysis.references.importance.warps import Warp, unchanged, warps_for
from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats

_ROUNDS = 14
_GOOD_ENOUGH = 0.85
"""Effective points a point."""
_CHEAPLY_REFINED, _FAIR = 8, 0.6
"""In more dimensions, a warp this efficient gains less from refining than that costs."""
_MOST_SPLITS = 7
_PATIENCE = 4
"""Rounds without a gain."""
_GAIN, _CLEARLY = 1.03, 1.4
_STEPS = 3
"""Of expectation-maximisation, on each round's points."""
_FEWEST_EFFECTIVE = 15
"""For each dimension. Weights that leave fewer are flattened before a fit."""
_REMEMBERED = 3
"""Rounds whose points a fit uses."""
_FOR_A_COMPONENT = 4
"""Effective points for each entry of its covariance."""
_EMPHASIS = 1.3
"""A power of the weights. Above 1, it spends more on what the proposal covers too thinly."""
_TILT, _FAR = 0.1, 400.0
"""The tilt is about 1 within two sds, and then grows as the squared distance, up to 20 sds."""
_HOPELESS = 200.0
"""In the log weight. Such points change no fit, and arithmetic near underflow is slow."""
_BITS = 30


def sobol(size: int, rng: np.random.Generator) -> Callable[[int], Array]:
    """The next points of one scrambled sequence, for a proposal in so many dimensions."""
    engine = scipy_stats().qmc.Sobol(size + EXTRA_AXES, bits=_BITS, rng=rng)
    return lambda count: engine.random(count) + 0.5 ** (_BITS + 1)  # so that none is 0


@dataclass(frozen=True)
class Source:
    """A proposal, in the coordinates of a warp."""

    density: Density
    proposal: Proposal
    warp: Warp = unchanged

    def weigh(self, z: Array) -> tuple[Array, Array, Array]:
        """For points of the proposal: their free coordinates, values and log weights."""
        points, log_jacobian = self.warp(z)
        heights, values = self.density.log_and_values(points)
        logs = heights + log_jacobian - self.proposal.log_density(z)
        return points, values, np.where(np.isnan(logs), -np.inf, logs)


def adapted(
    density: Density, heights: Density, peaks: Sequence[Optimum], rng: np.random.Generator
) -> Source:
    """`heights` is the same density, perhaps without its gradient."""
    plain = Source(heights, Proposal.around(density, peaks))
    count = 2 ** int(np.log2(max(4096, 600 * density.size, 1024 * len(peaks))))
    if len(peaks) > 1:
        return _refined(plain, count, rng)
    standard = Proposal([Component(np.zeros(density.size), np.eye(density.size))], np.ones(1))
    warps = warps_for(density, heights, plain.proposal.components[0])
    cube, best, highest = sobol(density.size, rng)(count // 2), plain, 0.0
    # A later one must do clearly better: a ladder reaches into a neck that a trial cannot see.
    for source in chain((Source(heights, standard, warp) for warp in warps), [plain]):
        logs = source.weigh(source.proposal.place(cube))[2]
        if (
            efficiency := effective_count(np.exp(logs - logs.max())) / len(cube)
        ) > _CLEARLY * highest:
            best, highest = source, efficiency
        if _CLEARLY * highest > 1:
            break
    is_enough = density.size > _CHEAPLY_REFINED and highest > _FAIR and best is not plain
    return best if is_enough else _refined(best, count, rng)


def _refined(source: Source, count: int, rng: np.random.Generator) -> Source:
    """With the best proposal that was tried."""
    density, proposal, first = source.density, source.proposal, len(source.proposal.components)
    cube, best, highest, idle = sobol(density.size, rng), proposal, 0.0, 0
    recent: deque[tuple[Array, Array]] = deque(maxlen=_REMEMBERED)
    for _ in range(_ROUNDS):
        points, logs = _tilted(replace(source, proposal=proposal), cube(count))
        if not len(logs):
            break
        efficiency = effective_count(np.exp(logs - logs.max())) / count
        idle = 0 if efficiency > _GAIN * highest else idle + 1
        if efficiency > highest:
            best, highest = proposal, efficiency
        if highest > _GOOD_ENOUGH or idle == _PATIENCE:
            break
        weights = _flattened(_EMPHASIS * logs, _FEWEST_EFFECTIVE * density.size)
        recent.append((points, weights * effective_count(weights) / weights.sum()))
        points, weights = map(np.concatenate, zip(*recent, strict=True))
        parts = len(proposal.components)
        can_afford = weights.sum() > _FOR_A_COMPONENT * density.size**2 * parts
        if len(recent) > 1 and can_afford and parts < first + _MOST_SPLITS:
            proposal = proposal.split(points, weights)
        for _ in range(_STEPS):
            proposal = proposal.refitted(points, weights)
    return replace(source, proposal=best)


def _tilted(source: Source, cube: Array) -> tuple[Array, Array]:
    """Points and their log weights, tilted towards the tails, on which an sd depends."""
    density, points = source.density, source.proposal.place(cube)
    _, values, logs = source.weigh(points)
    values = values[:, : len(density.space.names)]
    kept = (logs > logs.max() - _HOPELESS) & np.isfinite(values).all(axis=1)
    if kept.sum() < _FEWEST_EFFECTIVE * density.size:
        kept = np.isfinite(logs) & np.isfinite(values).all(axis=1)
    points, logs, values = points[kept], logs[kept], values[kept]
    if not len(logs):
        return points, logs
    weights = _flattened(logs, _FEWEST_EFFECTIVE * density.size)
    squares = (values - np.average(values, 0, weights)) ** 2
    furthest = np.nan_to_num(squares / np.average(squares, 0, weights)).max(axis=1)
    return points, logs + np.log1p(_TILT * np.minimum(furthest, _FAR) ** 2) / 2


def _flattened(logs: Array, fewest: int) -> Array:
    for power in 0.7 ** np.arange(60):
        if effective_count(weights := np.exp(power * (logs - logs.max()))) >= fewest:
            break
    return np.asarray(weights)
