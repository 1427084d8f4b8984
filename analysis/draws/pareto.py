"""How heavy a tail is: the shape k of a generalised Pareto fit (Vehtari et al., arXiv:1507.02646).

The figure is ArviZ's, without its sort of all the draws for each tail.
"""

import numpy as np

from bayescheck.models.columns import Array

_FEWEST_IN_TAIL = 5
_PRIOR_K, _PRIOR_DRAWS = 0.5, 10
"""The paper's weak prior, which steadies the shape of a short tail."""


def pareto_k(ordered: Array, efficiency: float = 1.0) -> float:
    """Of the upper tail of sorted draws, each worth `efficiency` independent ones.

    NaN if they are too few, or too tied, to fit.
    """
    size = len(ordered)
    count = max(int(min(size / 5, 3 * np.sqrt(size / efficiency))), _FEWEST_IN_TAIL)
    if count >= size or not np.isfinite(ordered[[0, -1]]).all():
        return np.nan
    k = _shape(ordered[-count:] - ordered[-count - 1])
    return (count * k + _PRIOR_DRAWS * _PRIOR_K) / (count + _PRIOR_DRAWS)


@np.errstate(all="ignore")
def _shape(excesses: Array) -> float:
    """Zhang and Stephens's estimate: k / sigma is averaged over a grid, by profile likelihood."""
    count = len(excesses)
    quartile = excesses[max(int(count / 4 - 0.5), 0)]
    if quartile <= excesses[0]:
        return np.nan
    points = 30 + int(np.sqrt(count))
    grid = (np.sqrt(points / np.arange(0.5, points)) - 1) / (3 * quartile) - 1 / excesses[-1]
    shapes = np.log1p(grid[:, None] * excesses).sum(axis=1) / count
    profile = count * (np.log(grid / shapes) - shapes)
    weights = np.exp(profile - profile.max())
    k = float(np.log1p(weights @ grid / weights.sum() * excesses).mean())
    return np.inf if np.isnan(k) else k
