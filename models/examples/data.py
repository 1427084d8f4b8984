"""The worked examples' data, from NumPy's legacy generator so that they match the textbook's."""

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats

SEED = 42
TRUE_RATES = np.linspace(0.1, 0.9, 10)
IMPRESSIONS = 1000


def tosses(count: int = 1000) -> Array:
    """Of a coin that lands heads 70% of the time."""
    return np.asarray(scipy_stats().bernoulli.rvs(0.7, size=count, random_state=SEED), dtype=float)


def measurements(count: int) -> Array:
    """From Normal(6, 2)."""
    return np.asarray(scipy_stats().norm.rvs(6, 2, size=count, random_state=SEED))


def clicks() -> Array:
    state = np.random.RandomState(SEED)
    draw = scipy_stats().bernoulli.rvs
    return np.array(
        [draw(p, size=IMPRESSIONS, random_state=state).sum() for p in TRUE_RATES], float
    )
