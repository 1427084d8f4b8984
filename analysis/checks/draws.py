"""Draws against a claimed distribution: the mean, the sd and five quantiles, in MCSE units."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri

from bayescheck.analysis.checks.dependence import Joint, dependence_tests
from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.draws.mixing import ess_mean, largest_ess
from bayescheck.analysis.references import summaries
from bayescheck.analysis.references.quadrature.bare_density import ERROR, tabulate
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Figure, Verdict, figures_of
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior

QUANTILES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
_BUDGET = {"mean": 0.45, "sd": 0.35, "quantile": 0.04}
"""Each statistic's share of a parameter's chance of a false alarm."""

_FOR_DEPENDENCE = 0.2
"""The share of the whole chance that is spent on it, where it is tested."""

SINGLE_STAGE = 1e-3
"""The chance of a false alarm where the draws are given, and no more can be had."""

_MOST_KURTOSIS, _MOST_KURTOSIS_OF_SQUARES = 100, 500
"""Past these, a mean of a few thousand draws, or of their squares, is far from Normal."""
_LEAST_VARIANCE = 0.5
"""If the grid of quantiles holds less of the variance, the rest is further out than draws go."""
_SUMMED = 1e-9
"""In sds: more than summing draws in another order can move their mean or sd."""
_LOGITS = np.linspace(-21, 21, 85)
_LEVELS, _LEVEL_WEIGHTS = expit(_LOGITS), 0.5 * expit(_LOGITS) * expit(-_LOGITS)


class _Test(NamedTuple):
    """Its z-score is the gap times the root of its effective sample size."""

    gap: float
    size: Callable[[], float]
    most: float
    """The largest that the size can be."""
    correction: float
    text: str
    """What it would mean if the z-score were large."""

    def p_value(self, size: float) -> float:
        return float(2 * ndtr(-abs(self.gap) * np.sqrt(size)) * self.correction)


@dataclass(frozen=True)
class Expected:
    """What one column of the draws should show."""

    name: str
    variable: str
    column: int
    marginal: Marginal

    @cached_property
    def quantiles(self) -> Array:
        """At `QUANTILES`, and then on a grid from about 1e-9 to 1 - 1e-9."""
        with warnings.catch_warnings(action="ignore"):  # SciPy grumbles about such far quantiles
            return np.asarray(self.marginal.ppf(np.append(QUANTILES, _LEVELS)))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The fourth and eighth, standardised."""
        far = (self.quantiles[len(QUANTILES) :] - self.marginal.mean) / (self.marginal.sd or 1.0)
        far = np.nan_to_num(far).clip(-1e30, 1e30)
        if _LEVEL_WEIGHTS @ far**2 < _LEAST_VARIANCE:
            return np.inf, np.inf
        return _LEVEL_WEIGHTS @ far**4, _LEVEL_WEIGHTS @ far**8

    @property
    def blur(self) -> float:
        """In sds: how far rounding alone can part the draws' mean from this one."""
        mean, sd = self.marginal.mean, self.marginal.sd
        return float(2 * np.spacing(abs(mean)) / sd) if mean and sd else 0.0


@dataclass(frozen=True)
class Comparison:
    p: float
    """The smallest p-value, corrected for the number of comparisons."""
    worst: str
    count: int
    mean_ess: float
    parameters: float
    covers: tuple[Figure, ...]
    blur: float = 0.0

    def detectable(self, level: float) -> float:
        """The shift, in sds, that a test at this level catches 9 times in 10."""
        critical = -ndtri(level * _BUDGET["mean"] / self.parameters / 2)
        return float((critical + ndtri(0.9)) / np.sqrt(self.mean_ess) + self.blur)

    def check(self, passes: float, fails: float) -> Check:
        if not self.p >= passes:
            verdict = Verdict.DISAGREE if self.p < fails else Verdict.INCONCLUSIVE
            return Check(
                "draws", verdict, f"{self.worst} (corrected p = {self.p:.1g}).", self.covers
            )
        return Check(
            "draws",
            Verdict.CONSISTENT,
            f"{self.count} summaries match within Monte Carlo error. A shift of "
            f"{self.detectable(passes):.2g} sd would have shown.",
            self.covers,
        )


def compare(
    sample: Sample,
    expected: Sequence[Expected],
    joints: Sequence[Joint] = (),
    multimodal: bool = False,
) -> Comparison:
    together = [dependence_tests(sample, joint) for joint in joints]
    screened = sum(count for _, count in together)
    parameters = len(expected) / (1 - _FOR_DEPENDENCE * bool(screened))
    tests = [
        _Test(z, lambda: 1, 1, screened / _FOR_DEPENDENCE, text)
        for found, _ in together
        for z, text in found
    ]
    columns = [_Column(sample, one, parameters) for one in expected]
    for column in columns:
        tests += [*column.of_moments(multimodal), *column.of_quantiles()]
    ess = min((column.size_of_mean() for column in columns), default=np.inf)
    covers = figures_of("draws", dict.fromkeys(e.variable for e in expected))
    if not tests:
        return Comparison(np.nan, "Nothing could be compared", 0, ess, parameters, covers)
    p, test, size = _worst(tests)
    worst = f"{test.text}, {abs(test.gap) * np.sqrt(size):.1f} MCSE apart"
    blur = max((one.blur for one in expected), default=0.0)
    return Comparison(float(np.minimum(p, 1)), worst, len(tests), ess, parameters, covers, blur)


def _worst(tests: Sequence[_Test]) -> tuple[float, _Test, float]:
    """The smallest p-value, or a NaN, with its test and size. An ESS is slow to find, so it is
    found only for the tests that it could make the worst."""
    floors = np.nan_to_num([test.p_value(test.most) for test in tests], nan=-1)
    worst = np.inf, tests[0], np.nan
    for i in np.argsort(floors, kind="stable"):
        if not floors[i] < worst[0]:
            break
        size = tests[i].size()
        if not (p := tests[i].p_value(size)) >= worst[0]:
            worst = p, tests[i], size
    return worst


def expected_by_name(marginals: Mapping[str, Marginal], outputs: ParameterSpace) -> list[Expected]:
    scalars = enumerate(zip(outputs.names, outputs.owners, strict=True))
    return [
        Expected(name, owner, i, marginals[name])
        for i, (name, owner) in scalars
        if name in marginals
    ]


def with_marginals(
    claims: Sequence[Posterior], outputs: ParameterSpace, pilot: Callable[[], Sample]
) -> list[Posterior]:
    """A bare log density of one scalar is integrated, where `pilot`'s draws show it to lie."""
    found = []
    for claim in claims:
        if (
            claim.log_density
            and len(claim.space.names) == 1
            and not (claim.marginals or claim.given)
        ):
            (column,) = outputs.columns(claim.space.variables)
            support, draws = outputs.ranges[column], pilot().of(column)
            marginal = tabulate(claim.log_density, support, draws, claim.space.names[0])
            claim = replace(claim, marginals=(marginal,), error=ERROR)
        found.append(claim)
    return found


def misreported(x: Array, interval: Interval) -> str | None:
    """Which of the draws' printed summaries, if any, a plain count or sum does not bear out."""
    printed, flat = summaries.of_draws(x, interval), x.ravel()
    sd, rounding = flat.std(ddof=1), 8 * np.spacing(np.abs(flat).max())
    for name, given, found in (("mean", printed.mean, flat.mean()), ("sd", printed.sd, sd)):
        if given is None or abs(given - found) > _SUMMED * sd + rounding:
            return name
    stretches = [("median", -np.inf, printed.median, 0.5)]
    stretches.append(("interval", printed.lower, printed.upper, interval.mass))
    if not interval.hdi:
        stretches.append(("interval", -np.inf, printed.lower, interval.tails[0]))
    for name, low, high, share in stretches:
        fewest, most = ((low < flat) & (flat < high)).sum(), ((low <= flat) & (flat <= high)).sum()
        if not fewest - 2 <= share * flat.size <= most + 2:  # an end may fall between two draws
            return name
    return None


@dataclass(frozen=True)
class _Column:
    """The tests of one scalar's draws."""

    sample: Sample
    expected: Expected
    parameters: float

    def of_moments(self, multimodal: bool) -> Iterator[_Test]:
        """For each moment whose error is near enough to Normal."""
        name, mean, sd = self.expected.name, self.expected.marginal.mean, self.expected.marginal.sd
        if mean is None or not sd:
            return
        z, (fourth, eighth) = (self._draws - mean) / sd, self.expected.moments
        centre = z.mean()
        squares = (z - centre) ** 2
        ratio = np.sqrt(variance := squares.mean())
        # Where rare draws dominate a moment, its z-score is far from Normal and is skipped.
        # A rare *mode* is no excuse, though: missing it makes the summaries wrong.
        has_mean = fourth < _MOST_KURTOSIS
        if multimodal or has_mean:
            shift = np.maximum(abs(centre) - self.expected.blur, 0)
            gap = shift / (ratio if multimodal else max(ratio, 1))
            text = f"The draws' mean of {name} is {mean + centre * sd:.6g}, not {mean:.6g}"
            yield self._test("mean", gap, self.size_of_mean, text)
        if multimodal or (has_mean and eighth < _MOST_KURTOSIS_OF_SQUARES * fourth**2):
            spread = squares.std() / variance
            spread = spread if multimodal else max(spread, np.sqrt(max(fourth - 1, 0)))
            text = f"The draws' sd of {name} is {ratio * sd:.6g}, not {sd:.6g}"
            yield self._test("sd", np.log(variance) / spread, self._size_of_sd, text)

    def of_quantiles(self) -> Iterator[_Test]:
        ordered = np.sort(self._draws, axis=None)
        name, points = self.expected.name, self.expected.quantiles[: len(QUANTILES)]
        # Draws that floats cannot tell from the quantile may count on either side of it.
        slack = 4 * np.spacing(np.abs(points)) + np.finfo(float).tiny
        fewest = ordered.searchsorted(points - slack) / len(ordered)
        most = ordered.searchsorted(points + slack, "right") / len(ordered)
        shares = np.where(np.isfinite(points), QUANTILES.clip(fewest, most), 0)
        # The arcsine evens out the variance, so that the far quantiles' scores are Normal too.
        gaps = 2 * (np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(QUANTILES)))
        for level, share, gap, point in zip(QUANTILES, shares, gaps, points, strict=True):
            text = f"{share:.1%} of the draws of {name} are below its {level:.1%} quantile"
            yield self._test("quantile", gap, partial(self._size_below, point), text)

    @np.errstate(all="ignore")
    def size_of_mean(self) -> float:
        """From the MCSE, which the diagnostics have found already."""
        x, error = self._draws, self.sample.mixing(self.expected.column).mcse_mean
        size = (x.std(ddof=1) / error) ** 2
        return self._allowing(np.nan_to_num(size if np.isfinite(size) else ess_mean(x), nan=x.size))

    @np.errstate(all="ignore")
    def _size_of_sd(self) -> float:
        x = self._draws
        return self._allowing(ess_mean(((x - x.mean()) / np.ptp(x)) ** 2))

    def _size_below(self, point: float) -> float:
        size = ess_mean(1.0 * (self._draws <= point))
        return self.size_of_mean() if np.isnan(size) else self._allowing(size)

    def _allowing(self, size: Array) -> float:
        """For any Monte Carlo error in the marginal itself."""
        return float(1 / (1 / size + 1 / self.expected.marginal.size))

    def _test(self, kind: str, gap: float, size: Callable[[], float], text: str) -> _Test:
        most = largest_ess(self._draws.size)
        return _Test(gap, size, most, self.parameters / _BUDGET[kind], text)

    @property
    def _draws(self) -> Array:
        return self.sample.of(self.expected.column)
