"""Draws against a claimed distribution: the mean, the sd and five quantiles, in MCSE units."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from bayescheck.analysis.draws.chains import Sample, effective_size
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array

QUANTILES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
_BUDGET = {"mean": 0.45, "sd": 0.35, "quantile": 0.04}
"""Each statistic's share of a parameter's chance of a false alarm."""

STAGES = ((1, 0.05, 0.0), (4, 0.01, 1e-9), (16, 1e-3, 1e-5))
"""(Multiple of the draws, pass above this p, fail below this p). Between the two, the next stage
decides on fresh draws (Gandy and Scott, arXiv:2001.06465). A right answer fails with a chance of
about 1e-8, and is left undecided with one of 5e-7."""
SINGLE_STAGE = 1e-3
"""The chance of a false alarm where the draws are given, and no more can be had."""

_LOGITS = np.linspace(-21, 21, 85)
_LEVELS, _LEVEL_WEIGHTS = expit(_LOGITS), 0.5 * expit(_LOGITS) * expit(-_LOGITS)


@dataclass(frozen=True)
class Expected:
    """What the draws of one parameter should show."""

    name: str
    column: int
    mean: float | None
    sd: float | None
    quantiles: Mapping[float, float]
    moments: tuple[float, float] | None = None
    """The fourth and eighth, standardised. If unknown, the draws' own stand in."""
    slack: float = 0.0
    """How far off a quantile is allowed to be."""
    extremes: tuple[float, float] = (np.nan, np.nan)
    """The quantiles at about 1e-9 from either end."""

    @classmethod
    def of(
        cls,
        name: str,
        column: int,
        ppf: Callable[[Array], Array],
        mean: float | None,
        sd: float | None,
    ) -> "Expected":
        with warnings.catch_warnings(action="ignore"):  # SciPy grumbles about such far quantiles
            points = ppf(np.append(QUANTILES, _LEVELS))
        quantiles = dict(zip(QUANTILES, points, strict=False))
        points, moments = points[len(QUANTILES) :], None
        if mean is not None and sd:
            far = np.nan_to_num((points - mean) / sd).clip(-1e30, 1e30)
            moments = _LEVEL_WEIGHTS @ far**4, _LEVEL_WEIGHTS @ far**8
        return cls(name, column, mean, sd, quantiles, moments, extremes=(points[0], points[-1]))


@dataclass(frozen=True)
class Comparison:
    p: float
    """The smallest p-value, corrected for the number of comparisons."""
    worst: str
    count: int
    mean_ess: float
    parameters: int

    def detectable(self, level: float) -> float:
        """The shift, in sds, that a test at this level catches 9 times in 10."""
        critical = -ndtri(level * _BUDGET["mean"] / self.parameters / 2)
        return float((critical + ndtri(0.9)) / np.sqrt(self.mean_ess))

    def check(self, passes: float, fails: float) -> Check:
        if not self.p >= passes:
            verdict = Verdict.DISAGREE if self.p < fails else Verdict.INCONCLUSIVE
            return Check("draws", verdict, f"{self.worst} (corrected p = {self.p:.1g}).")
        return Check(
            "draws",
            Verdict.CONSISTENT,
            f"{self.count} summaries match within Monte Carlo error. A shift of "
            f"{self.detectable(passes):.2g} sd would have shown.",
        )


@dataclass(frozen=True)
class Sampled:
    sample: Sample
    checks: list[Check]
    detectable_error: float | None = None


def compare(sample: Sample, expected: Sequence[Expected], multimodal: bool = False) -> Comparison:
    tests = [test for e in expected for test in _tests(sample.of(e.column), e, multimodal)]
    ess = min(effective_size(sample.of(e.column)) for e in expected)
    if not tests:
        return Comparison(np.nan, "Nothing could be compared", 0, ess, len(expected))
    p_values = np.array([2 * ndtr(-abs(z)) * len(expected) / _BUDGET[kind] for kind, z, _ in tests])
    _, z, text = tests[int(p_values.argmin())]  # a NaN comes first
    worst = f"{text}, {abs(z):.1f} MCSE apart"
    return Comparison(float(np.minimum(p_values.min(), 1)), worst, len(tests), ess, len(expected))


def fresh_draws(
    draw: Callable[[int], tuple[Sample, Check]], expected: Sequence[Expected], multimodal: bool
) -> Sampled:
    """`draw` gives new draws, at a multiple of the usual number, with their diagnostics."""
    for multiple, passes, fails in STAGES[: 2 if multimodal else None]:
        sample, health = draw(multiple)
        if not health.passed or not expected:
            return Sampled(sample, [health])
        found = compare(sample, expected, multimodal)
        # NUTS cannot be trusted to weigh separate modes, so there a mismatch accuses nobody.
        check = found.check(passes, 0 if multimodal else fails)
        if check.verdict is not Verdict.INCONCLUSIVE or (multimodal and found.p < 1e-6):
            break
    return Sampled(sample, [health, check], found.detectable(passes))


def _tests(x: Array, expected: Expected, multimodal: bool) -> Iterator[tuple[str, float, str]]:
    """(kind, z, description) for each statistic whose error is near enough to Normal."""
    name, mean, sd = expected.name, expected.mean, expected.sd
    if mean is not None and sd:
        z = (x - mean) / sd
        fourth, eighth = expected.moments or (
            np.mean(z**4) / z.var() ** 2,
            np.mean(z**8) / z.var() ** 4,
        )
        # Where rare draws dominate a moment, its z-score is far from Normal and is skipped.
        # A rare *mode* is no excuse, though: missing it makes the summaries wrong.
        if multimodal or fourth < 100:
            spread = z.std() if multimodal else max(z.std(), 1)
            score = z.mean() * np.sqrt(effective_size(z)) / spread
            yield "mean", score, f"The draws' mean of {name} is {x.mean():.6g}, not {mean:.6g}"
        if multimodal or (fourth < 100 and eighth < 500 * fourth**2):
            squares = (z - z.mean()) ** 2
            spread = squares.std() / squares.mean()
            spread = spread if multimodal else max(spread, np.sqrt(max(fourth - 1, 0)))
            score = np.log(squares.mean()) * np.sqrt(effective_size(squares)) / spread
            yield "sd", score, f"The draws' sd of {name} is {x.std():.6g}, not {sd:.6g}"
    for level, point in expected.quantiles.items():
        # Draws that floats cannot tell from the quantile may count on either side of it.
        slack = expected.slack + 4 * np.spacing(abs(point)) + 1e-300
        share = np.clip(level, np.mean(x < point - slack), np.mean(x <= point + slack))
        # The arcsine evens out the variance, so that the far quantiles' scores are Normal too.
        gap = 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(level)))
        below = (x <= point).astype(float)
        size = effective_size(below if np.ptp(below) else x)
        text = f"{share:.1%} of the draws of {name} are below its {level:.1%} quantile"
        yield "quantile", gap * np.sqrt(size), text
