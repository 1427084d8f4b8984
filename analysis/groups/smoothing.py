"""From a tally to every group's posterior, by whichever way of pooling was asked for."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from bayescheck.analysis.groups import fixed, learnt, student
from bayescheck.analysis.groups.checks.rows import check_parameters
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.analysis.settings import Settings
from bayescheck.models.errors import InputError, unknown

type Pool = Literal["hierarchical", "empirical", "none"]


@dataclass(frozen=True)
class Pooling:
    pool: Pool
    prior: str = ""
    hyperprior: str = ""

    def __post_init__(self) -> None:
        if self.pool not in (pools := get_args(Pool.__value__)):
            raise unknown("--pool", str(self.pool), pools)
        if self.prior and self.pool != "none":
            raise InputError("Give --prior to fix the prior or --pool to learn it, not both.")
        if self.hyperprior and self.pool != "hierarchical":
            raise InputError("--hyperprior belongs to --pool hierarchical.")


def smooth(tally: Tally, pooling: Pooling, settings: Settings) -> Smoothed:
    smoothed = _pooled(tally, pooling, settings)
    if not settings.check:
        return smoothed
    checklist = tally.checklist + smoothed.checklist + check_parameters(smoothed, settings.interval)
    return replace(smoothed, checklist=checklist)


def _pooled(tally: Tally, pooling: Pooling, settings: Settings) -> Smoothed:
    groups = tally.groups
    if pooling.pool == "hierarchical":
        return learnt.hierarchical(groups, pooling.hyperprior, settings)
    if pooling.pool == "empirical":
        return learnt.empirical(groups, settings)
    if tally.sds is not None and not fixed.read_prior(groups.population, pooling.prior)[1].proper:
        return student.smooth(groups, tally.sds, settings)
    smoothed = fixed.smooth(groups, pooling.prior, settings)
    if not (settings.check and pooling.prior):
        return smoothed
    return replace(smoothed, caveats=fixed.conflicts(groups, smoothed.prior))
