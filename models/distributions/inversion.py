"""Quantiles of a distribution that has only its distribution function."""

from collections.abc import Callable

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers


def quantiles(
    cdf: Callable[[Array, Array], Array], p: Numbers, centre: Numbers, scale: Numbers
) -> Numbers:
    """`cdf` takes points, and their positions in the broadcast arguments once flattened."""
    from scipy.optimize.elementwise import bracket_root, find_root
    from scipy.special import ndtri

    shape = np.broadcast(p, centre, scale).shape
    levels, centres, scales = (np.broadcast_to(x, shape).ravel() for x in (p, centre, scale))
    scores, places = ndtri(levels).clip(-8, 8), np.arange(len(levels))

    def excess(z: Array, i: Array) -> Array:
        # In normal scores, and with the tails drawn in, it is all but a straight line.
        found = ndtri(cdf(centres[i] + scales[i] * np.sinh(z), i).clip(0, 1))
        return np.asarray(found.clip(-9, 9) - scores[i])

    guess = np.arcsinh(scores)
    ends = bracket_root(excess, guess - 0.2, guess + 0.2, args=(places,)).bracket
    z = find_root(excess, ends, args=(places,), tolerances={"xatol": 1e-11}).x
    found = np.select([levels <= 0, levels >= 1], [-np.inf, np.inf], centres + scales * np.sinh(z))
    return found.reshape(shape)[()]
