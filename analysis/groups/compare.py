"""Rank smoothed groups: by integration if they are independent, else by joint draws.

`sign` is 1 if the highest is best and -1 if the lowest is.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.groups import joint_ranking, lifts, ranking
from bayescheck.analysis.groups.checks.joint_ranking import check_joint_ranking
from bayescheck.analysis.groups.checks.lifts import check_lifts
from bayescheck.analysis.groups.checks.ranking import check_best
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Checklist
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat, InputError

MOST_LIFTS = 110_000
MOST_JOINT_GROUPS = 50_000

_COLUMNS = ("prob_best", "expected_loss", "lift", "lift_lower", "lift_upper", "prob_beats_baseline")
_FIGURES = {"lift_lower": "lift_interval", "lift_upper": "lift_interval"}


@dataclass(frozen=True)
class Ranking:
    columns: Mapping[str, Array]
    checklist: Checklist
    """The whole table's."""
    caveats: tuple[Caveat, ...] = ()


def ranked(
    groups: Groups, smoothed: Smoothed, baseline: int | None, sign: int, settings: Settings
) -> Ranking:
    rng, report = np.random.default_rng([settings.seed, 1]), smoothed.hyperparameters
    columns = rank(groups, smoothed, baseline, sign, settings.interval, rng)
    if not settings.check:
        return Ranking(columns, smoothed.checklist)
    draws = report.trusted_draws if report else None
    checks = check_ranking(groups, smoothed, columns, baseline, sign, settings.interval, draws, rng)
    given = (name for name, column in columns.items() if not np.isnan(column).all())
    printed = tuple(dict.fromkeys(_FIGURES.get(name, name) for name in given))
    checklist = smoothed.checklist + Checklist(tuple(checks), printed)
    if report is None:
        return Ranking(columns, checklist)
    message = "A hierarchy is ranked by joint draws, so its ranking has Monte Carlo error."
    return Ranking(columns, checklist, (Caveat("limited-check", message),))


def rank(
    groups: Groups,
    smoothed: Smoothed,
    baseline: int | None,
    sign: int,
    interval: Interval,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """The printed columns. A lift too large for a float is infinite; a missing loss is NaN."""
    count, levels = len(groups.x), np.array([0.5, *interval.tails])
    if smoothed.hyperparameters is None:
        if baseline is not None and count > MOST_LIFTS:
            raise InputError(f"{count:,} groups are too many to give each a lift. Compare fewer.")
        figures = _by_integration(groups, smoothed, baseline, sign, levels)
    elif count > MOST_JOINT_GROUPS:
        raise InputError(
            f"{count:,} groups are too many to rank by joint draws. Use --pool empirical."
        )
    else:
        figures = joint_ranking.by_draws(groups, smoothed, baseline, sign, levels, rng)
    if baseline is not None:
        figures[2:, baseline] = 0, 0, 0, np.nan
    return dict(zip(_COLUMNS, figures, strict=False))


def check_ranking(
    groups: Groups,
    smoothed: Smoothed,
    columns: Mapping[str, Array],
    baseline: int | None,
    sign: int,
    interval: Interval,
    hyperparameter_draws: Array | None,
    rng: np.random.Generator,
) -> list[Check]:
    """Hold the printed columns to second routes. The draws are NUTS's: chain by draw by 2."""
    if hyperparameter_draws is not None:
        draws = joint_ranking.draw_count(len(groups.x))
        return check_joint_ranking(
            groups, smoothed, columns, baseline, sign, interval, draws, hyperparameter_draws, rng
        )
    if smoothed.hyperparameters is not None:
        return [
            Check.not_applicable("ranking", "NUTS's draws of the hyperparameters cannot be trusted")
        ]
    posteriors = groups.population.update(smoothed.prior, groups.x, groups.size)
    checks = check_best(posteriors, columns, sign)
    if baseline is not None:
        checks += check_lifts(posteriors, columns, baseline, sign, interval)
    return checks


def _by_integration(
    groups: Groups, smoothed: Smoothed, baseline: int | None, sign: int, levels: Array
) -> Array:
    """One row for each column. Groups with the same data are computed once."""
    data, inverse, copies = np.unique(
        groups.x + 1j * groups.size, return_inverse=True, return_counts=True
    )
    posteriors = groups.population.update(smoothed.prior, data.real, data.imag)
    figures = ranking.by_integration(posteriors, copies, sign)
    if baseline is not None:
        quantiles, lower = lifts.over(posteriors, posteriors[inverse[baseline]], levels)
        figures = np.vstack([figures, quantiles, 1 - lower if sign > 0 else lower])
    return figures.take(inverse, axis=1)
