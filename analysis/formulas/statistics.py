"""Statistics for a sweep: simulated at any size, or changed to give a symbol some value."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescheck.analysis.formulas.cases import SIMPLE
from bayescheck.models.columns import LARGEST_COUNT
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.lifetimes import Lifetimes
from bayescheck.models.families.measurements import Moments
from bayescheck.models.families.statistics import Totals
from bayescheck.models.families.uniform import Largest
from bayescheck.models.parameters import UNIT

_NO_DATA = 0.06
"""The share of simulated cases."""
_LARGEST_SIZE = 1e9


def random_number(rng: np.random.Generator, simple: bool) -> float:
    if simple:
        return SIMPLE[int(rng.random() ** 2 * len(SIMPLE))]
    size = float(f"{10 ** ((2 * rng.random() - 1) * (1.2 if rng.random() < 0.6 else 5)):.3g}")
    return -size if rng.random() < 0.15 else size


def simulated(family: AnyFamily, rng: np.random.Generator) -> Totals:
    """Half have up to a few hundred observations, and one in twenty has the most."""
    n = min(round(10 ** (10 * rng.random() ** 2)), _LARGEST_SIZE) * (rng.random() > _NO_DATA)
    values: list[Any] = []
    if isinstance(family, Categorical):
        values.append(rng.dirichlet(np.full(len(family.categories), 0.5)))
    elif family.space.ranges == (UNIT,):  # the ends give all heads and all tails
        values.append(min(max(1.2 * rng.random() - 0.1, 1e-6), 1))
    else:
        numbers = ((random_number(rng, simple=False), domain) for domain in family.space.ranges)
        values = [abs(x) if domain.lower == 0 else x for x, domain in numbers]
    stats: Totals = family.simulate(family.of_size(float(n)), rng, *values)
    return replace(stats, total=stats.total * 1.0)


def with_value(family: AnyFamily, stats: Totals, symbol: str, value: float) -> Totals:
    """The rest is kept as it is, so the result may not be possible."""
    match symbol.replace("_log_x", "_x"), stats:
        case "n", _:
            return _resized(family, stats, value)
        case "k" | "sum_x" | "sum_log_ratio", _:
            return replace(stats, total=value)
        case "mean_x", _:
            return replace(stats, total=_rounded(family, value * stats.n))
        case "ss", Moments():
            return replace(stats, squares=value)
        case "sum_x2", Moments():
            return replace(stats, squares=value - stats.n * stats.mean**2)
        case "max_x", Largest():
            return replace(stats, largest=value)
        case "events" | "censored", Lifetimes():
            return replace(stats, censored=value if symbol == "censored" else stats.n - value)
    if not isinstance(family, Categorical):
        return stats
    counts = np.where(np.arange(len(stats.total)) == int(symbol[1:]) - 1, value, stats.total)
    return Totals(float(counts.sum()), counts)


def is_whole(family: AnyFamily, symbol: str) -> bool:
    is_a_total = symbol.startswith(("k", "sum_x"))
    return symbol in ("n", "events", "censored") or (is_a_total and _has_counts(family))


def are_possible(family: AnyFamily, stats: Totals) -> bool:
    """Whether some observations have these statistics."""
    total, squares = np.ravel(stats.total), getattr(stats, "squares", 0.0)
    if not (0 <= stats.n <= LARGEST_COUNT and stats.n % 1 == 0 and squares >= 0):
        return False
    if (stats.n < 2 and squares) or (_has_counts(family) and (total % 1).any()):
        return False
    if isinstance(stats, Largest):
        return bool(stats.largest > 0 if stats.n else stats.largest == 0)
    if isinstance(stats, Lifetimes) and not (
        0 <= stats.censored <= stats.n and stats.events % 1 == 0
    ):
        return False
    if not stats.n:
        return not total.any()
    means = total / stats.n
    rows = np.append(np.floor(means), np.ceil(means)) if _has_counts(family) else means
    return isinstance(stats, Moments) or bool(family.layouts[0]["values"].admits(rows).all())


def _resized(family: AnyFamily, stats: Totals, n: float) -> Totals:
    """With about the same mean and variance."""
    factor = n / (stats.n or 1.0)
    total = _rounded(family, factor * stats.total)
    if isinstance(family, Categorical):
        total[total.argmax()] += n - total.sum()
    if isinstance(stats, Moments):
        return Moments(n, total, squares=factor * stats.squares * (n > 1))
    if isinstance(stats, Largest):
        return Largest(n, largest=(stats.largest or 1.0) * (n > 0))
    resized: Totals = replace(family.of_size(n), total=total)
    return resized


def _rounded(family: AnyFamily, total: Any) -> Any:
    return np.round(total) if _has_counts(family) else total


def _has_counts(family: AnyFamily) -> bool:
    return family.layouts[0]["values"].is_whole
