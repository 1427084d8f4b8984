"""A regression's fitted values for new rows, and the range of a new observation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array, Columns
from bayescheck.models.posterior import Posterior
from bayescheck.models.regression.gaussian import LinearPosterior
from bayescheck.models.regression.regression import Regression

COLUMNS = ("mean", "sd", "median", "lower", "upper", "new_lower", "new_upper")

_MOST_NUMBERS = 2**22


def predictions(
    family: Regression[Any],
    reference: Posterior | None,
    draws: Callable[[], Array],
    rows: Columns,
    interval: Interval,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Exact under Normal or flat priors. Otherwise over `draws`, which are rows of values."""
    exact = (
        reference.source if reference and isinstance(reference.source, LinearPosterior) else None
    )
    rows = rows or {"none": np.zeros(1)}
    step, parts = _MOST_NUMBERS // len(exact.nodes if exact else draws()), []
    for start in range(0, max(map(len, rows.values())), step):
        some = {key: x[start : start + step] for key, x in rows.items()}
        if exact:
            parts.append(_exactly(exact, family.design.matrix(some), interval))
        else:
            parts.append(_by_draws(family, draws(), some, interval, rng))
    return dict(zip(COLUMNS, np.hstack(parts), strict=True))


def _exactly(posterior: LinearPosterior, matrix: Array, interval: Interval) -> Array:
    fitted, new = (posterior.of_combinations(matrix, noisy) for noisy in (False, True))
    moments = (np.full(len(matrix), np.nan) if x is None else x for x in (fitted.mean, fitted.sd))
    return np.array(
        [*moments, *map(fitted.ppf, (0.5, *interval.tails)), *map(new.ppf, interval.tails)]
    )


def _by_draws(
    family: Regression[Any],
    draws: Array,
    rows: Columns,
    interval: Interval,
    rng: np.random.Generator,
) -> Array:
    fitted, *others = family.response_values(rows, *draws.T[..., None])
    new = family.response.sampling(rows, fitted, *others).rvs(fitted.shape, random_state=rng)
    return np.vstack(
        [
            fitted.mean(axis=0),
            fitted.std(axis=0),
            np.quantile(fitted, [0.5, *interval.tails], axis=0),
            np.quantile(new, interval.tails, axis=0, method="inverted_cdf"),
        ]
    )
