"""Where in the posterior a sampler's trouble lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.draws.chains import Sample, arviz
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


def ranks(x: Array) -> Array:
    """Among all the draws, from 0 to 1."""
    return np.asarray(arviz().compute_ranks(x.ravel(), relative=True))


def _varying(sample: Sample, count: int) -> list[int]:
    """A chain may be stuck just because of the trouble that is looked for."""
    return [i for i in range(count) if movement(sample.of(i)) in (Movement.MOVING, Movement.STUCK)]


def _crowding(sample: Sample, columns: Sequence[int]) -> dict[int, float]:
    """For each column, how far up (or down) the divergences lie, in standard errors."""
    diverging = np.ravel(sample.statistics.get("diverging", False)).astype(bool)
    if not diverging.any():
        return {}
    error = np.sqrt(1 / 12 / diverging.sum())
    return {i: float(ranks(sample.of(i))[diverging].mean() - 0.5) / error for i in columns}


def find_funnel(sample: Sample, names: Sequence[str]) -> Funnel | None:
    """A scale that narrows another variable, and at whose neck the sampler diverges or stalls."""
    chains, draws, _ = sample.values.shape
    columns = _varying(sample, len(names))
    crowded = _crowding(sample, columns)
    slow = [i for i in columns if sample.mixing(i).ess_bulk < _SLOW * chains * draws]
    slow.sort(key=lambda i: sample.mixing(i).ess_bulk)
    suspects = sorted(crowded, key=lambda i: -abs(crowded[i]))[:_SUSPECTS] + slow[:_SUSPECTS]
    # A stuck chain repeats one point, which would pass for a narrow place.
    moved = np.diff(sample.values[..., columns], axis=1, prepend=np.nan).any(axis=2)
    if not suspects or _END * moved.sum() < _FEWEST_AT_END:
        return None
    values = sample.values[moved][:, columns]
    residuals = _residuals(values, [names[i] for i in columns])
    found = []
    for scale in dict.fromkeys(suspects):
        funnel = _narrowest(values, residuals, columns, scale)
        at_neck = crowded.get(scale, 0) * (-1 if funnel.is_low else 1) > _CROWDED
        if funnel.narrowing > _NARROWING and (at_neck or scale in slow):
            found.append(funnel)
    return max(found, key=lambda funnel: funnel.narrowing, default=None)


def _residuals(values: Array, names: Sequence[str]) -> Array:
    """In a hierarchy, an array's elements close in on their own mean, and that mean still moves."""
    owners = np.array([name.partition("[")[0] for name in names])
    residuals = values.copy()
    for owner, size in zip(*np.unique(owners, return_counts=True), strict=True):
        if size > 2:
            residuals[:, owners == owner] -= values[:, owners == owner].mean(axis=1, keepdims=True)
    return residuals


def _narrowest(values: Array, residuals: Array, columns: Sequence[int], scale: int) -> Funnel:
    order = np.argsort(values[:, columns.index(scale)])
    count = int(_END * len(order))
    low, high = (
        np.subtract(*np.quantile(residuals[end], [0.75, 0.25], axis=0))
        for end in (order[:count], order[-count:])
    )
    ratios = np.nan_to_num(np.maximum(low, high) / np.minimum(low, high), posinf=0)
    for i in np.argsort(-ratios)[: 10 * _SUSPECTS]:
        wide = residuals[order[-count:] if low[i] < high[i] else order[:count], i]
        if _is_filled(wide) and not _in_lockstep(values[order, i], np.arange(len(order))):
            return Funnel(scale, columns[i], float(ratios[i]), bool(low[i] < high[i]))
    return Funnel(scale, scale, 1, True)


def _is_filled(x: Array) -> bool:
    """A funnel's mouth has draws across its middle. The two arms of a curved ridge have none."""
    low, high = np.quantile(x, [0.25, 0.75])
    return bool(np.mean(np.abs(x - (low + high) / 2) < (high - low) / 4) > _FILLED)


def _in_lockstep(x: Array, y: Array) -> bool:
    return bool(abs(np.corrcoef(ranks(x), ranks(y))[0, 1]) > _LOCKSTEP)


def telling_pair(sample: Sample, names: Sequence[str]) -> list[int]:
    """The funnel's two columns, or else those that best place the divergences; or none."""
    if funnel := find_funnel(sample, names):
        return [funnel.body, funnel.scale]
    crowded = _crowding(sample, _varying(sample, len(names)))
    if len(leading := sorted(crowded, key=lambda i: -abs(crowded[i]))) < 2:
        return []
    first, *others = leading
    free = (i for i in others if not _in_lockstep(sample.of(first), sample.of(i)))
    return [next(free, others[0]), first]


def stay_apart(x: Array) -> bool:
    """Whether chains that differ are each settled, as they are in separate modes."""
    halves = (chain[: len(chain) // 2 * 2].reshape(2, -1) for chain in x)
    are_settled = all(arviz().rhat(two) < _SETTLED for two in halves)
    return len(x) > 1 and are_settled and bool(arviz().rhat(x) > _APART)
