"""Measurements in independent groups: each mean is Student's t, under a flat prior and 1/sigma."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups import fixed, rows
from bayescheck.analysis.groups.checks.rows import ROW_FIGURES, check_fitted_rows, check_rows
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.columns import Array
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.distributions.student_t import StudentTs
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families import normal
from bayescheck.models.families.model import Data, FamilyModel

_STAND_IN_ROWS = 50
"""The rows were not kept, so the likelihood is tested on this many that resemble them."""


def posteriors(groups: Groups) -> StudentTs:
    return StudentTs(groups.rows - 1, groups.x, groups.size)


def smooth(groups: Groups, sds: Array, settings: Settings) -> Smoothed:
    """`sds` are those of each group's rows."""
    if not sds.all():
        raise InputError(
            f"Group {groups.label(int(sds.argmin()))!r} has no two different values, so by itself "
            "it does not show how uncertain its mean is. Leave out --pool none."
        )
    groups = replace(groups, size=sds / np.sqrt(groups.rows))
    each, caveats = posteriors(groups), []
    table = rows.in_chunks(lambda part: rows.summarise(each[part], settings.interval), len(sds))
    if np.isnan(table).any():
        message = (
            "A group of two rows has no posterior mean, and one of three no sd. Use the interval."
        )
        caveats.append(Caveat("withheld", message))
    smoothed = Smoothed("fixed", groups, table, Normal(0.0, np.inf), caveats=caveats, joint=each)
    if not settings.check:
        return smoothed
    chosen = rows.spread_of(groups.x, groups.rows, fixed.CHECKED_GROUPS)
    models = {i: _model(groups.rows[i], groups.x[i], sds[i]) for i in chosen}
    reports = fixed.one_by_one(groups, models, settings)
    checks = (
        check_rows(groups, each, np.arange(len(sds)), table, settings.interval),
        check_fitted_rows(groups, reports, table, settings.interval),
    )
    premises = fixed.of_premises(groups, reports)
    # The table's own `scatter` check vouches for the statistics.
    printed = tuple(figure for figure in premises.printed if figure != "statistics")
    kept = tuple(check for check in premises.checks if check.name != "statistics")
    checklist = Checklist(checks + kept, ROW_FIGURES + printed)
    return replace(smoothed, checklist=checklist, checked=chosen)


def _model(count: float, mean: float, sd: float) -> FamilyModel:
    family = normal.Normal()
    scores = ndtri(np.linspace(0.01, 0.99, int(min(count, _STAND_IN_ROWS))))
    data = Data.of(family, {"values": mean + sd * scores / scores.std(ddof=1)})
    if count > _STAND_IN_ROWS:
        base = -count * np.log(2 * np.pi) / 2
        statistics = family.record(*map(float, (count, count * mean, base, (count - 1) * sd**2)))
        data = Data(statistics, subsample=data.rows)
    return FamilyModel(family, family.prior_text("").bind({}), data)
