"""A hierarchy's ranking, against a second simulation: NUTS's hyperparameters, SciPy's rates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from bayescheck.analysis.checks.diagnostics import MIN_ESS
from bayescheck.analysis.draws.chains import effective_size
from bayescheck.analysis.groups.checks.ranking import ROUNDING, TOLERANCE
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.parameters import REAL, UNIT

FALSE_ALARMS = 1e-6
"""The chance that a right table fails, shared among all its figures."""

_WORK = 600_000
"""Groups times draws: a small part of what the printed figures take."""
_FEWEST_DRAWS = 400
"""Fewer could not tell a leader from the rest."""
_MOST_REPEATS = 8
"""Of the rates, for one draw of the hyperparameters, whose own error is by then the larger."""
_CHUNK = 100_000
_FIGURES = ("prob_best", "expected_loss", "lift", "lift_interval", "prob_beats_baseline")


@dataclass(frozen=True)
class _Noise:
    """The Monte Carlo error of the two simulations."""

    printed_draws: int
    effective_draws: float
    limit: float
    """In standard errors."""

    def scores(self, shares: Array, wanted: Numbers) -> Array:
        """How far shares, group by draw, lie above what was wanted, in standard errors."""
        share = shares.mean(axis=-1)
        printed = np.maximum(wanted * (1 - wanted), share * (1 - share)) / self.printed_draws
        error = np.sqrt(printed + shares.var(axis=-1) / self.effective_draws)
        # n draws can miss an event of chance limit^2 / 2n, and then show no variance at all.
        return np.asarray((share - wanted) / (error + self.limit / (2 * self.effective_draws)))

    def misses(self, surely: Array, possibly: Array, wanted: float) -> Array:
        """The same for an event, group by repeat by draw, that ties leave between two others."""
        over, under = (self.scores(event.mean(axis=1), wanted) for event in (surely, possibly))
        return np.asarray(np.maximum(over, -under).clip(0))

    def check(self, name: str, figure: Figure, scores: Numbers, error: str) -> Check:
        worst = float(np.abs(scores).max())
        verdict = Verdict.CONSISTENT if worst <= self.limit else Verdict.DISAGREE
        detail = (
            f"From {self.printed_draws:,} joint draws, with a standard error of {error}. A second "
            f"simulation, from NUTS, is {worst:.1f} standard errors off (limit {self.limit:.1f})."
        )
        discrepancy = worst if np.isfinite(worst) else None
        return Check(name, verdict, detail, (figure,), discrepancy, self.limit)


def check_joint_ranking(
    groups: Groups,
    smoothed: Smoothed,
    columns: Mapping[str, Array],
    baseline: int | None,
    sign: int,
    interval: Interval,
    printed_draws: int,
    chains: Array,
    rng: np.random.Generator,
) -> list[Check]:
    effective = float(np.min([effective_size(_ranks(chains[..., i])) for i in (0, 1)]))
    if not effective >= MIN_ESS:
        detail = "NUTS mixed too poorly to give the ranking a second simulation."
        return [
            Check(
                "ranking", Verdict.INCONCLUSIVE, detail, _FIGURES[: 2 if baseline is None else None]
            )
        ]
    count, population, (means, sds) = len(groups.x), smoothed.population, smoothed.rows[:2]
    wanted, points = max(_WORK // count, _FEWEST_DRAWS), chains.reshape(-1, 2)
    points = points[:: max(len(points) // wanted, 1)]
    shape = min(max(wanted // len(points), 1), _MOST_REPEATS), len(points)
    comparisons = 2 * count * (len(columns) + 1)
    limit = float(np.sqrt(2 * np.log(comparisons / FALSE_ALARMS)))  # by the Normal's tail bound
    noise = _Noise(printed_draws, min(effective, len(points)), limit)
    prior, leader = population.prior(*points.T), np.nan_to_num(sign * means, nan=-np.inf).argmax()
    free = np.empty((count, *shape))
    parts = np.array_split(np.arange(count), min(1 + free.size // _CHUNK, count))
    for rows in parts:
        posterior = population.update(
            prior, groups.x[rows, None, None], groups.size[rows, None, None]
        )
        free[rows] = _draw(posterior, (len(rows), *shape), rng)
    winners = free.argmax(axis=0) if sign > 0 else free.argmin(axis=0)
    top = np.take_along_axis(free, winners[None], axis=0)[0]
    shortfalls = sign * (prior.support.to_value(top) - prior.support.to_value(free[leader]))
    best = [
        noise.scores((winners == rows[:, None, None]).mean(axis=1), columns["prob_best"][rows])
        for rows in parts
    ]
    error = f"at most {0.5 / printed_draws**0.5:.1g} in probability"
    checks = [
        noise.check("P(best)", "prob_best", np.hstack(best), error),
        _check_loss(columns["expected_loss"], shortfalls, means, sds, int(leader), sign, noise),
    ]
    if baseline is None:
        return checks
    base, scores = free[baseline], []
    for rows in (part[part != baseline] for part in parts):
        logs = [log_expit(u) if prior.support == UNIT else u for u in (free[rows], base)]
        lifts = logs[0] - logs[1] if prior.support == REAL else np.expm1(logs[0] - logs[1])
        better = (sign * free[rows] > sign * base).mean(axis=1)
        beats = noise.scores(better, columns["prob_beats_baseline"][rows])
        scores.append([*_lift_scores(lifts, columns, rows, interval, noise), beats])
    median, ends, beats = np.hstack(scores)
    return [
        *checks,
        noise.check("lift", "lift", median, error),
        noise.check("lift interval", "lift_interval", ends, error),
        noise.check("P(better)", "prob_beats_baseline", beats, error),
    ]


def _ranks(chains: Array) -> Array:
    """Whose autocorrelation a heavy tail does not hide."""
    return np.asarray(scipy_stats().rankdata(chains).reshape(chains.shape))


def _draw(groups: GroupDistribution, size: tuple[int, ...], rng: np.random.Generator) -> Array:
    """On the free coordinate, where no two rates round to the same bound."""

    def log_gamma(shape: Array) -> Array:
        return np.asarray(scipy_stats().loggamma.rvs(shape, size=size, random_state=rng))

    match groups:
        case Beta():
            return log_gamma(groups.alpha) - log_gamma(groups.beta)
        case Gamma():
            return np.asarray(log_gamma(groups.alpha) - np.log(groups.beta))
    return np.asarray(groups.to_scipy().rvs(size, random_state=rng))


def _check_loss(
    printed: Array,
    shortfalls: Array,
    means: Array,
    sds: Array,
    leader: int,
    sign: int,
    noise: _Noise,
) -> Check:
    """The leader's loss is held to its shortfalls, and every other to that and the rows' means."""
    name, figure = "expected loss", "expected_loss"
    missing = np.isnan(means).any() if sign > 0 else np.isnan(means)
    behind = np.where(missing, np.nan, sign * (means[leader] - means))
    allowed = TOLERANCE * printed + ROUNDING * (np.abs(means) + abs(means[leader]))
    follows = np.abs(printed - printed[leader] - behind) <= allowed
    if not np.where(np.isnan(behind), np.isnan(printed), follows).all():
        detail = "The expected losses do not differ as the groups' means do."
        return Check(name, Verdict.DISAGREE, detail, (figure,))
    if np.isnan(behind).all():
        return Check.not_applicable(name, "the best of the groups has no mean")
    # Draws understate a heavy tail, which a group's own sd does not.
    widest = sds.max() if sign > 0 else sds[leader]
    if not np.isfinite(widest):
        detail = "A group has no variance, so draws do not settle on the expected loss."
        return Check(name, Verdict.INCONCLUSIVE, detail, (figure,))
    spread = max(shortfalls.std(), widest)
    error = spread * np.sqrt(1 / noise.printed_draws + 1 / noise.effective_draws)
    score = (printed[leader] - shortfalls.mean()) / error
    return noise.check(name, figure, score, f"about {spread / noise.printed_draws**0.5:.1g}")


def _lift_scores(
    lifts: Array, columns: Mapping[str, Array], rows: Array, interval: Interval, noise: _Noise
) -> tuple[Array, Array]:
    """For the median, and for the worst of the interval's two tails and their sum."""
    median, lower, upper = (
        columns[name][rows, None, None] for name in ("lift", "lift_lower", "lift_upper")
    )
    tail = interval.tails[0]
    below, above = (lifts < lower, lifts <= lower), (lifts > upper, lifts >= upper)
    outside = below[0] | above[0], below[1] | above[1]
    ends = noise.misses(*below, tail), noise.misses(*above, tail), noise.misses(*outside, 2 * tail)
    return noise.misses(lifts < median, lifts <= median, 0.5), np.max(ends, axis=0)
