"""From a tally to every group's posterior, by whichever way of pooling was asked for."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from bayescheck.analysis.groups import fixed, learnt, student
from bayescheck.analysis.groups.checks.rows import check_parameters
from bayescheck.analysis.groups.structured import smoothing as structured
from bayescheck.analysis.groups.structured.search import MOST_COMPONENTS
from bayescheck.analysis.groups.structured.smoothing import Earlier
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.analysis.settings import Settings
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.populations.structured.shape import Predictors

type Pool = Literal["hierarchical", "empirical", "none"]
type PopulationShape = Literal["auto", "single", "mixture"]


@dataclass(frozen=True)
class Pooling:
    pool: Pool
    prior: str = ""
    hyperprior: str = ""
    population: PopulationShape = "auto"

    def __post_init__(self) -> None:
        if self.pool not in (pools := get_args(Pool.__value__)):
            raise unknown("--pool", str(self.pool), pools)
        if self.prior and self.pool != "none":
            raise InputError("Give --prior to fix the prior or --pool to learn it, not both.")
        if self.hyperprior and self.pool != "hierarchical":
            raise InputError("--hyperprior belongs to --pool hierarchical.")
        if self.population not in (shapes := get_args(PopulationShape.__value__)):
            raise unknown("--population", str(self.population), shapes)
        if self.population == "mixture" and (self.hyperprior or self.pool != "hierarchical"):
            raise InputError(
                "--population mixture is learnt under the default hyperpriors, so it goes with "
                "no --prior, --hyperprior or other --pool. A --prior can be a mixture itself."
            )

    @property
    def components(self) -> range:
        """How many the population may have."""
        if self.population == "single" or self.hyperprior:
            return range(1, 2)
        return range(2 if self.population == "mixture" else 1, MOST_COMPONENTS + 1)


def smooth(
    tally: Tally,
    predictors: Predictors,
    pooling: Pooling,
    settings: Settings,
    earlier: Earlier | None = None,
) -> Smoothed:
    """`earlier` takes the place of the prior."""
    if earlier is None:
        smoothed = _pooled(tally, predictors, pooling, settings)
    else:
        smoothed = structured.applied(tally.groups, predictors, earlier, settings)
    if not settings.check:
        return smoothed
    if pooling.prior and not (earlier and (earlier.shape.has_parents or earlier.shape.covariates)):
        smoothed = replace(
            smoothed, caveats=[*smoothed.caveats, *fixed.conflicts(tally.groups, smoothed.prior)]
        )
    checklist = tally.checklist + smoothed.checklist + check_parameters(smoothed, settings.interval)
    return replace(smoothed, checklist=checklist)


def _pooled(tally: Tally, predictors: Predictors, pooling: Pooling, settings: Settings) -> Smoothed:
    groups, hyperprior = tally.groups, pooling.hyperprior
    if pooling.pool == "hierarchical":
        found = structured.learnt(groups, predictors, pooling.components, hyperprior, settings)
        return found or learnt.hierarchical(groups, hyperprior, settings)
    if pooling.pool == "empirical":
        return learnt.empirical(groups, settings)
    if tally.sds is not None and not fixed.read_prior(groups.population, pooling.prior)[0].proper:
        return student.smooth(groups, tally.sds, settings)
    return fixed.smooth(groups, pooling.prior, settings)
