"""A table's rows: each group's mean, sd and interval, and how closely they are held."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Groupwise
from bayescheck.models.errors import InputError
from bayescheck.models.populations.population import Population
from bayescheck.models.priors.component import conjugate_text

COLUMNS = ("mean", "sd", "lower", "upper")

TOLERANCE = 0.005
"""For rows that carry the hyperparameters' uncertainty, in units of `spreads`. It is half a unit
in the last digit that the page prints, at best."""
NEGLIGIBLE = 1e-150
"""A spread that counts as none, because its square is about to underflow."""

_FLOAT_STEPS = 16
"""The floats by which any figure may be off: a few operations, each of which rounds."""
_PILED = 1e-6
"""An interval narrower than this share of its distance from the mean is a point on a bound."""
_CHUNK = 200_000
"""Numbers in an array that still fits a core's cache."""
_WORTH_A_THREAD = 2000
"""Evaluations of a distribution function that outlast the start of a thread."""
_MOST_THREADS = 8
_NARROWING = 4
"""In sds: about where the best of many groups lies, and so how far a change of scale moves it."""


@dataclass(frozen=True)
class Posteriors:
    """Some groups' posteriors, as a function of the prior."""

    population: Population
    data: tuple[Array, Array] | None = None
    """Their x and size. With none, this is one new group, whose posterior is the prior."""

    @classmethod
    def of(cls, groups: Groups, which: Indices) -> Posteriors:
        return cls(groups.population, (groups.x[which], groups.size[which]))

    def __len__(self) -> int:
        return 1 if self.data is None else len(self.data[0])

    def __getitem__(self, which: Indices) -> Posteriors:
        if self.data is None:
            return self
        x, size = self.data
        return Posteriors(self.population, (x[which], size[which]))

    def given(self, priors: GroupDistribution) -> GroupDistribution:
        """Group by prior."""
        if self.data is None:
            return priors[None]
        x, size = self.data
        return self.population.update(priors, x[:, None], size[:, None])

    def points(self, hyperparameters: Array) -> Array:
        """Axis by group: where each one's data put its posterior, and how far they narrow it.

        Under typical hyperparameters, a step of 1 on either axis changes a tail about as much.
        """
        if self.data is None:
            return np.zeros((2, 1))
        (x, size), prior = self.data, self.population.prior(*hyperparameters)
        # With x left out, groups of one size lie on a line, which takes fewer nodes.
        own, blank = (self.population.update(prior, seen, size) for seen in (x, 0 * x))
        return np.array([(own.mean - prior.mean) / own.sd, _NARROWING * np.log(blank.sd)])

    def extremes(self, count: int) -> Indices:
        """The places of the groups that are likely to be the hardest, and of some others."""
        if self.data is None or len(self) <= count:
            return np.arange(len(self))
        x, size = self.data
        return np.array(spread_of(self.population.raw(x, size), size, count))


def fixed_rows(groups: Groups, prior: GroupDistribution, interval: Interval) -> Array:
    """One row for each of `COLUMNS`, with one entry a group."""
    first = groups.distinct.first
    posterior = groups.population.update(prior, groups.x[first], groups.size[first])
    if not posterior.proper:
        group = first[np.minimum(*vars(posterior).values()) <= 0].min()
        raise InputError(
            f"Under {conjugate_text(prior)}, the posterior of group {groups.label(group)!r} is "
            "improper, as it has too little data. Give a proper --prior, or --pool hierarchical."
        )
    table = in_chunks(lambda part: summarise(posterior[part], interval), len(first))
    return table[:, groups.distinct.inverse]


def summarise(distribution: Groupwise, interval: Interval) -> Array:
    """One row for each of `COLUMNS`."""
    ends = [distribution.support.to_value(distribution.free_ppf(p)) for p in interval.tails]
    return np.array([distribution.mean, distribution.sd, *ends])


def spreads(table: Array, interval: Interval, tolerance: float = TOLERANCE) -> Array:
    """The unit in which each figure's error is measured.

    A heavy tail can make the sd huge, so the ends take the smaller of it and the sd of a Normal
    with the same interval. So does the mean, unless it lies further than that from the interval.
    """
    mean, sd, lower, upper = table
    width = (upper - lower) / (2 * ndtri(interval.tails[1]))
    outside = np.maximum(lower - mean, mean - upper)
    for_ends = np.fmin(sd, np.fmax(width, _PILED * outside))
    units = np.array([np.fmin(sd, np.fmax(width, outside)), sd, for_ends, for_ends])
    rounding = _FLOAT_STEPS * np.spacing(np.abs(table)) / tolerance
    return np.asarray(np.fmax(units, np.fmax(rounding, NEGLIGIBLE)))


def in_chunks(compute: Callable[[Indices], Array], count: int, cost: int = 1) -> Array:
    """`compute` on `count` places, on every core. Each place takes `cost` evaluations."""
    threads, work = min(cpu_count() or 1, _MOST_THREADS), count * cost
    chunks = min(max(work // _CHUNK, min(threads, work // _WORTH_A_THREAD)), count)
    if chunks <= 1:
        return compute(np.arange(count))

    def quietly(part: Indices) -> Array:
        with np.errstate(all="ignore"):  # a new thread does not inherit its caller's setting
            return compute(part)

    with ThreadPoolExecutor(threads) as pool:  # SciPy's special functions release the GIL
        return np.hstack(list(pool.map(quietly, np.array_split(np.arange(count), chunks))))


def spread_of(raw: Array, size: Array, count: int) -> list[int]:
    """Groups to check: the extremes of the raw rate and of the size, then some between."""
    if len(raw) <= count:
        return list(range(len(raw)))
    # Of groups with the same raw rate, such as none, both the largest and the smallest stand out.
    ties = [np.flatnonzero(raw == end) for end in (np.fmin.reduce(raw), np.fmax.reduce(raw))]
    ties = [tie for tie in ties if len(tie)]
    chosen = [
        *(tie[size[tie].argmin()] for tie in ties),
        size.argmin(),
        size.argmax(),
        *(tie[size[tie].argmax()] for tie in ties),
        *np.random.default_rng(0).choice(len(raw), count, replace=False),
    ]
    return sorted(list(dict.fromkeys(map(int, chosen)))[:count])


def systematic(chances: Array) -> Array:
    """Whether each is in a systematic sample with these chances, which are at most 1."""
    return np.asarray(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0)
