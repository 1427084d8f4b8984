"""Rank smoothed groups: by integration if they are independent, else by joint draws."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis.groups import ranking
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError

MOST_DRAWS = 200_000


def rank(
    groups: Groups,
    smoothed: Smoothed,
    baseline: int | None,
    sign: int,
    interval: Interval,
    rng: np.random.Generator,
) -> tuple[dict[str, Array], list[Check]]:
    """`sign` is 1 if the highest is best and -1 if the lowest is."""
    if smoothed.hyperparameters is None:
        laws = groups.population.update(smoothed.prior, groups.x, groups.size)
        columns, total = ranking.by_integration(laws, sign)
        checks = [total, ranking.against_draws(laws, columns, sign, rng)]
        if baseline is not None:
            columns |= ranking.lift_by_integration(laws, baseline, interval, sign)
        return columns, checks
    count = len(groups.x)
    if count * 4000 > ranking.MOST_WORK:
        raise InputError(
            f"{count:,} groups are too many to rank by joint draws. Use --pool empirical."
        )
    draws = int(np.clip(1e7 // count, 4000, MOST_DRAWS))
    assert smoothed.hyperparameters.reference is not None
    quadrature = smoothed.hyperparameters.reference.source
    groups = replace(groups, population=smoothed.population)
    hyperparameters = quadrature.draw(rng, draws)
    columns = ranking.by_draws(
        lambda which: groups.draw(hyperparameters, rng, which),
        count,
        baseline,
        interval,
        sign,
        groups.population.law is Normal,
    )
    detail = (
        f"From {draws:,} joint draws, so each probability has a standard error of at most "
        f"{0.5 / draws**0.5:.1g}."
    )
    return columns, [Check("ranking", Verdict.CONSISTENT, detail)]
