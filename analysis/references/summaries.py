"""The figures printed for a marginal: moments, median, and an equal-tailed or shortest region."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import InputError


@dataclass(frozen=True)
class Interval:
    """Which interval to report."""

    mass: float = 0.95
    hdi: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.mass, float | np.floating) and 0.001 <= self.mass <= 0.999999):
            raise InputError(
                f"--interval is {self.mass!r}; it must be from 0.001 to 0.999999, such as 0.95."
            )

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.mass) / 2, (1 + self.mass) / 2


@dataclass(frozen=True)
class Figures:
    mean: float | None
    sd: float | None
    median: float
    lower: float
    upper: float
    region: list[tuple[float, float]]
    """From `lower` to `upper`; a highest-density region may come in several pieces."""


def of_marginal(law: Marginal, interval: Interval) -> Figures:
    median, lower, upper = map(float, law.ppf(np.array([0.5, *interval.tails])))
    region = (interval.hdi and highest_density(law, interval.mass)) or [(lower, upper)]
    return Figures(law.mean, law.sd, median, region[0][0], region[-1][1], region)


def of_draws(x: Array, interval: Interval, like: Marginal | None = None) -> Figures:
    """A moment that the reference lacks is withheld: its estimate would mean nothing."""
    from bayescheck.analysis.draws.chains import arviz

    median, lower, upper = map(float, np.quantile(x, [0.5, *interval.tails]))
    if interval.hdi:
        lower, upper = map(float, arviz().hdi(x.ravel(), interval.mass))
    mean = float(median + (x - median).mean()) if like is None or like.mean is not None else None
    sd = float((x - median).std(ddof=1)) if like is None or like.sd is not None else None
    return Figures(mean, sd, median, lower, upper, [(lower, upper)])


def highest_density(law: Marginal, mass: float) -> list[tuple[float, float]]:
    """The pieces of the region where the density is highest; none if a flat density ties."""
    from scipy.optimize import brentq

    lower, upper = law.support.lower, law.support.upper
    grid = np.setdiff1d(law.grid(), [lower, upper])
    heights = np.maximum(law.logpdf(grid), -1e300)

    def pieces(level: float) -> Array:
        above = heights >= level
        ends = [
            brentq(
                lambda x: max(law.logpdf(x), -1e300) - level,
                *grid[i : i + 2],
                xtol=1e-300,
                disp=False,
            )
            for i in np.flatnonzero(np.diff(above))
        ]
        first = [lower if np.isfinite(lower) else grid[0]] * int(above[0])
        last = [upper if np.isfinite(upper) else grid[-1]] * int(above[-1])
        return np.reshape([*first, *ends, *last], (-1, 2))

    def excess(level: float) -> float:
        return float(np.diff(law.cdf(pieces(level))).sum() - mass)

    floor = heights[heights > -1e300].min() - 1
    level = brentq(excess, floor, np.nextafter(heights.max(), np.inf), xtol=1e-13, disp=False)
    if abs(excess(level)) > 1e-6:
        return []
    return [(float(start), float(stop)) for start, stop in pieces(level)]
