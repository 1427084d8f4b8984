"""The tolerances, and how one printed figure is held to the truth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from truth.axes import Array
from truth.law import TIE, Law, Mode
from truth.search import finite

FIGURE = 1e-3  # of the spread: the most error that the manual lets a checked reference have
HIERARCHICAL_ROW = 5e-3  # of the spread: what the manual promises for a hierarchy's rows
TAIL_PROBABILITY = 1e-5  # a quantile in a flat tail moves far for no change that matters
EVIDENCE = 1e-3  # a Bayes factor to 0.1%
EVIDENCE_RELATIVE = 1e-12  # a huge log evidence is a sum of rounded terms
PROBABILITY = 1e-4  # a hundredth of a percentage point
SLIVER = 1e-7  # the manual lets an HDI leave out a piece with less mass, such as a far pole's
ULPS = 4  # no float can be asked to do better than a few roundings
DRAWS, STANDARD_ERRORS = 300_000, 5  # of a hierarchy's ranking; chance exceeds this once in 2e6
ORACLE_ROUNDING = 1e-12  # of the sd: shared by both resolutions, so their gap cannot show it

type Cdf = Callable[[Array], Array]
type Marks = Iterator[tuple[str, "Mark"]]


@dataclass(frozen=True)
class Mark:
    got: Any  # None if withheld
    truth: Any  # None if there is no such figure
    error: float = 0.0  # signed, in tolerances; NaN if the oracle cannot tell
    doubt: float = 0.0  # in tolerances


def outcome(first: Mark, second: Mark) -> str | None:
    """From the marks at two resolutions. None where there is rightly no figure."""
    if first.got is None:
        return None if first.truth is None and second.truth is None else "withheld"
    if np.isinf(first.error) and np.isinf(second.error):
        return "wrong"
    error, doubt = abs(first.error + second.error) / 2, abs(first.error - second.error)
    doubt += second.doubt
    if error + doubt <= 1:
        return "right"
    return "wrong" if error - doubt > 1 else "unsure"


def rounding(x: float) -> float:
    return max(ULPS * np.spacing(abs(x)), np.finfo(float).tiny)


def near(got: float | None, truth: float | None, tolerance: float, doubt: float = 0.0) -> Mark:
    if got is None:
        return Mark(None, truth)
    if truth is None:
        return Mark(got, None, np.inf)
    tolerance += rounding(truth)
    return Mark(got, truth, (got - truth) / tolerance, doubt / tolerance)


def either(got: Any, right: bool, truth: Any) -> Mark:
    return Mark(got, truth, 0.0 if right else np.inf)


def _solve(cdf: Cdf, p: float) -> float:
    """Bisection on the floats' own order, which needs no bracket. Only for the report."""

    def value(rank: int) -> float:
        return float(np.copysign(np.int64(abs(rank)).view(float), rank))

    high = int(np.float64(np.inf).view(np.int64))
    low = -high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if cdf(np.array([value(middle)]))[0] < p else (low, middle)
    return value(high)


def quantile(
    got: float | None, cdf: Cdf, p: float, tolerance: float, slack: float = TAIL_PROBABILITY
) -> Mark:
    """Right within `tolerance` of the quantile, or within `slack` of its probability."""
    if got is None:
        return Mark(None, "a quantile")
    below, at, above = cdf(got + (tolerance + rounding(got)) * np.array([-1, 0, 1]))
    error = (at - p) / max(slack, at - below if at > p else above - at)
    return Mark(got, _solve(cdf, p) if abs(error) > 1 else got, error)


def tails(mass: float) -> dict[str, float]:
    return {"lower": (1 - mass) / 2, "upper": (1 + mass) / 2}


def moments(
    got: dict[str, Any], truth: tuple[Any, Any], spread: float, share: float, doubt: float = 0.0
) -> Marks:
    mean, sd = truth
    yield "mean", near(got["mean"], mean, share * spread, doubt)
    yield "sd", near(got["sd"], sd, share * (sd or 0))


def highest_density(region: list[list[float]], law: Law, mass: float) -> Mark:
    """With each end free to move by its tolerance, the mass fits and a level parts in from out."""
    ends = np.array(region, dtype=float).ravel()
    step = FIGURE * law.spread + np.array([rounding(end) for end in ends])
    at = law.cdf(ends)
    down = np.minimum(law.axis.u(ends - step), law.ppf_u(at - TAIL_PROBABILITY))
    up = np.maximum(law.axis.u(ends + step), law.ppf_u(at + TAIL_PROBABILITY))
    least = np.maximum(law.cdf_u(down[1::2]) - law.cdf_u(up[::2]), 0).sum()
    most = (law.cdf_u(up[1::2]) - law.cdf_u(down[::2])).sum()
    moved = np.clip(np.r_[down, up], *law.reach)
    u = np.r_[law.outline[0], moved][:, None]
    heights = np.r_[law.outline[1], finite(law.height(moved))]
    inside = heights[((up[::2] <= u) & (u <= down[1::2])).any(1)].min(initial=np.inf)
    below = law.cdf_u(u[:, 0])
    counts = (below > SLIVER) & (below < 1 - SLIVER)
    outside = heights[counts & ~((down[::2] < u) & (u < up[1::2])).any(1)].max(initial=-np.inf)
    held = (at[1::2] - at[::2]).sum()
    truth = f"mass {held:.7g}, and a log density outside {outside - inside:.3g} above that inside"
    return either(region, least <= mass <= most and inside >= outside - TIE, truth)


def _interval(got: dict[str, Any], law: Law, mass: float, hdi: bool) -> Marks:
    region, hull = got["region"], [got["lower"], got["upper"]]
    if not region or None in np.ravel(region):
        yield "region", Mark(None, "a region")
    elif hdi:
        yield "region", highest_density(region, law, mass)
    else:
        yield "region", either(region, region == [hull], [hull])
    for index, (key, p) in zip((0, -1), tails(mass).items(), strict=True):
        if hdi and region:
            yield key, near(got[key], region[index][index], 0)
        else:
            yield key, quantile(got[key], law.cdf, p, FIGURE * law.spread)


def _mode(got: float | None, law: Law, mode: Mode) -> Mark:
    if got is not None and mode.place is None:  # on a plateau, any of its points is a maximum
        height = law.height(np.clip(law.axis.u(np.array([got])), *law.reach))[0]
        return either(got, height >= law.outline[1].max() - TIE, None)
    return near(got, mode.place, FIGURE * law.spread)


def parameter(
    entry: dict[str, Any], law: Law, mode: Mode, mle: float | None, mass: float, hdi: bool
) -> Marks:
    got, tolerance = entry["reference"], FIGURE * law.spread
    doubt = ORACLE_ROUNDING * (law.moments[1] or 0)
    yield from moments(got, law.moments, law.spread, FIGURE, doubt)
    yield "median", quantile(got["median"], law.cdf, 0.5, tolerance)
    yield from _interval(got, law, mass, hdi)
    yield "map", _mode(got["map"], law, mode)
    yield "map_kind", either(got["map_kind"], got["map_kind"] in mode.kinds, mode.kinds[0])
    yield "mle", near(entry["mle"], mle, tolerance)
    # An optimiser cannot reach a bound, so there it owes no figure.
    if entry["find_map"] is not None or mode.kinds == ("interior",):
        yield "find_map", _mode(entry["find_map"], law, mode)


def under(prefix: str, marks: Marks) -> Marks:
    return ((f"{prefix}.{name}", mark) for name, mark in marks)
