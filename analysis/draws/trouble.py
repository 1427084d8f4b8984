"""Where in the posterior a sampler's trouble lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.draws.mixing import r_hat, ranks
from bayescheck.analysis.draws.movement import Movement, movement
from bayescheck.models.columns import Array

_SUSPECTS = 3
"""How many variables are tried as a funnel's scale, for each kind of evidence."""
_END = 0.1
"""The share of the draws that stands for each end of a funnel."""
_FEWEST_AT_END = 20
_NARROWING = 3
"""Under a constant spread, the two ends differ so much less than once in a thousand times."""
_LOCKSTEP = 0.7
"""Past this rank correlation, one variable is taken for a function of the other."""
_FOLLOWS = 0.5
"""Past this rank correlation, a variable accounts for a quarter of the energy's variance."""
_FILLED = 0.1
"""Of a Normal's draws, 26% lie in the middle half of its interquartile range."""
_SLOW = 0.15
"""Effective draws a draw. A scale that NUTS crosses freely has several times as many."""
_CROWDED = 3
"""In standard errors: how far from the middle the divergences' mean rank must lie."""
_SETTLED, _APART = 1.05, 1.2
"""R-hat of one chain's halves, and of all the chains."""


@dataclass(frozen=True)
class Funnel:
    scale: int
    """The column that sets the width."""
    body: int
    """The column whose spread it sets."""
    narrowing: float
    """The spread at the wide end, over that at the neck."""
    is_low: bool
    """Whether the neck is where the scale is low."""


def _crowding(sample: Sample, columns: Sequence[int], flag: str = "diverging") -> dict[int, float]:
    """For each column, how far up (or down) the flagged draws lie, in standard errors."""
    flagged = np.ravel(sample.statistics.get(flag, False)).astype(bool)
    if not flagged.any():
        return {}
    middle, error = (flagged.size + 1) / 2, flagged.size / np.sqrt(12 * flagged.sum())
    return {i: float(ranks(sample.of(i).ravel())[flagged].mean() - middle) / error for i in columns}


def gathering(sample: Sample, columns: Sequence[int], flag: str) -> tuple[int, bool] | None:
    """The column at one end of which the flagged draws gather, and whether that end is low."""
    if not (crowded := _crowding(sample, columns, flag)):
        return None
    most = max(crowded, key=lambda i: abs(crowded[i]))
    by_chance = len(crowded) * ndtr(-abs(crowded[most])) > ndtr(-_CROWDED)
    return None if by_chance else (most, crowded[most] < 0)


def follower_of(series: Array, sample: Sample, columns: Sequence[int]) -> int | None:
    """The column whose ranks follow the series most closely, if any clearly does."""
    links = {i: _rank_correlation(series, sample.of(i)) for i in columns}
    return max((i for i in links if links[i] > _FOLLOWS), key=links.__getitem__, default=None)


def find_funnel(sample: Sample, names: Sequence[str], columns: Sequence[int]) -> Funnel | None:
    """A scale that narrows another variable, and at whose neck the sampler diverges or stalls.

    The `columns` should include stuck ones: a chain may be stuck just because of the funnel.
    """
    chains, draws, _ = sample.values.shape
    crowded = _crowding(sample, columns)
    slow = [i for i in columns if sample.mixing(i).ess_bulk < _SLOW * chains * draws]
    slow.sort(key=lambda i: sample.mixing(i).ess_bulk)
    suspects = sorted(crowded, key=lambda i: -abs(crowded[i]))[:_SUSPECTS] + slow[:_SUSPECTS]
    if not suspects:
        return None
    # A stuck chain repeats one point, which would pass for a narrow place.
    moved = np.zeros((chains, draws), np.bool_)
    for i in columns:
        moved |= np.diff(sample.of(i), prepend=np.nan) != 0
    if _END * moved.sum() < _FEWEST_AT_END:
        return None
    arrays = _arrays_among([names[i] for i in columns])
    found = []
    for scale in dict.fromkeys(suspects):
        funnel = _narrowest(sample, moved, columns, arrays, scale)
        at_neck = crowded.get(scale, 0) * (-1 if funnel.is_low else 1) > _CROWDED
        if funnel.narrowing > _NARROWING and (at_neck or scale in slow):
            found.append(funnel)
    return max(found, key=lambda funnel: funnel.narrowing, default=None)


def _arrays_among(names: Sequence[str]) -> list[Array]:
    """The places of the elements of each array that has more than two."""
    owners = np.array([name.partition("[")[0] for name in names])
    variables, sizes = np.unique(owners, return_counts=True)
    return [np.flatnonzero(owners == variable) for variable in variables[sizes > 2]]


def _narrowest(
    sample: Sample, moved: Array, columns: Sequence[int], arrays: Sequence[Array], scale: int
) -> Funnel:
    scales = sample.of(scale)[moved]
    order, count = np.argwhere(moved)[np.argsort(scales)], int(_END * len(scales))

    def residuals(draws: Array) -> Array:
        """In a hierarchy, an array's elements close in on their own mean, which still moves."""
        values = sample.values[*draws.T][:, columns]
        for places in arrays:
            values[:, places] -= values[:, places].mean(axis=1, keepdims=True)
        return np.asarray(values)

    ends = residuals(order[:count]), residuals(order[-count:])
    low, high = (np.subtract(*np.quantile(end, [0.75, 0.25], axis=0)) for end in ends)
    ratios = np.nan_to_num(np.maximum(low, high) / np.minimum(low, high), posinf=0)
    for i in np.argsort(-ratios)[: 10 * _SUSPECTS]:
        is_low = bool(low[i] < high[i])
        body = sample.of(columns[i])[moved]
        if _is_filled(ends[is_low][:, i]) and not _in_lockstep(body, scales):
            return Funnel(scale, columns[i], float(ratios[i]), is_low)
    return Funnel(scale, scale, 1, True)


def _is_filled(x: Array) -> bool:
    """A funnel's mouth has draws across its middle. The two arms of a curved ridge have none."""
    low, high = np.quantile(x, [0.25, 0.75])
    return bool(np.mean(np.abs(x - (low + high) / 2) < (high - low) / 4) > _FILLED)


def _in_lockstep(x: Array, y: Array) -> bool:
    return _rank_correlation(x, y) > _LOCKSTEP


def _rank_correlation(x: Array, y: Array) -> float:
    """Without its sign."""
    return float(abs(np.corrcoef(ranks(x.ravel()), ranks(y.ravel()))[0, 1]))


def telling_pair(sample: Sample, names: Sequence[str]) -> list[int]:
    """The funnel's two columns, or else those that best place the divergences; or none."""
    varying = Movement.MOVING, Movement.STUCK
    columns = [i for i in range(len(names)) if movement(sample.of(i)) in varying]
    if funnel := find_funnel(sample, names, columns):
        return [funnel.body, funnel.scale]
    crowded = _crowding(sample, columns)
    if len(leading := sorted(crowded, key=lambda i: -abs(crowded[i]))) < 2:
        return []
    first, *others = leading
    free = (i for i in others if not _in_lockstep(sample.of(first), sample.of(i)))
    return [next(free, others[0]), first]


def stay_apart(x: Array) -> bool:
    """Whether chains that differ are each settled, as they are in separate modes."""
    return bool(len(x) > 1 and (r_hat(x[:, None]) < _SETTLED).all() and r_hat(x) > _APART)
