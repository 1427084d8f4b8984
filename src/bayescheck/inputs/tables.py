"""A table of groups, as the user names it, read and tallied."""

from dataclasses import dataclass, replace
from typing import Literal

from bayescheck.analysis.groups import fixed
from bayescheck.analysis.groups.checks.moments import check_moments
from bayescheck.analysis.groups.smoothing import Pooling
from bayescheck.analysis.groups.table import Label
from bayescheck.analysis.groups.tallies.counts import Counts
from bayescheck.analysis.groups.tallies.estimates import Estimates
from bayescheck.analysis.groups.tallies.measurements import Measurements
from bayescheck.analysis.groups.tallies.tally import Layout, Tally
from bayescheck.inputs.arguments import column_names, layout_for
from bayescheck.models.columns import BadValueError, Columns, Kind, validate_room
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.normal_normal import NormalNormal
from bayescheck.models.priors.targets import name_in
from bayescheck.reading import Groups, ReadOptions, Source, read_groups
from bayescheck.reading.labels import labeller

type Rows = Literal["auto", "independent"]

_MEASUREMENTS = Measurements({"values": Kind.AMOUNT}, NormalNormal())
_BARE_COUNTS = Counts({"values": Kind.COUNT}, GammaPoisson())
_LAYOUTS = (
    Counts({"successes": Kind.COUNT, "trials": Kind.COUNT}, BetaBinomial()),
    # Single trials cannot scatter more than they do.
    Counts({"successes": Kind.OUTCOME}, BetaBinomial(), independent=True),
    _MEASUREMENTS,
    Counts({"values": Kind.COUNT, "exposure": Kind.NON_NEGATIVE}, GammaPoisson()),
    Estimates({"values": Kind.REAL, "errors": Kind.POSITIVE}, NormalNormal()),
)


@dataclass(frozen=True)
class Table:
    source: Source
    by: list[str]
    roles: dict[str, str]
    rows: Rows
    options: ReadOptions

    def read(self, pooling: Pooling) -> tuple[Tally, Groups]:
        layout = self._layout(pooling)
        if pooling.prior:
            fixed.read_prior(layout.population, pooling.prior)  # refuse it before a large file
        names, reduction = column_names(self.roles), layout.reduction
        read = read_groups(self.source, self.by, names, layout.kinds, self.options, reduction)
        label, sums = labeller(read.keys), read.sums
        read = replace(read, sums={})  # the moments of a million groups are not worth keeping
        if read.first_late:
            _validate_totals(layout, sums, label, read.first_late)
        if layout is _MEASUREMENTS and _are_counts(sums):
            return _BARE_COUNTS.tally(sums, label), read
        if read.unless_counts:
            raise InputError(read.unless_counts)
        tally = layout.tally(sums, label)
        return replace(tally, checklist=check_moments(reduction, sums, label)), read

    def _layout(self, pooling: Pooling) -> Layout:
        if self.rows not in ("auto", "independent"):
            raise unknown("--rows", str(self.rows), ("auto", "independent"))
        kinds = layout_for(self.roles, [layout.kinds for layout in _LAYOUTS], "A table")
        layout: Layout = next(one for one in _LAYOUTS if one.kinds is kinds)
        independent = self.rows == "independent"
        if layout is _MEASUREMENTS and (independent or _is_for_rates(pooling)):
            layout = _BARE_COUNTS
        return replace(layout, independent=True) if independent else layout


def _validate_totals(layout: Layout, sums: Columns, label: Label, first_late: str) -> None:
    try:
        validate_room(dict(zip(layout.kinds, (sums["x"], sums["size"]), strict=True)))
    except BadValueError as error:
        raise InputError(
            f"Over all the rows of {label(error.row)!r}, {error.problem} The first row with too "
            f"many is {first_late}. Correct the rows, or check that the right columns are named."
        ) from None


def _are_counts(sums: Columns) -> bool:
    """One whole number a group."""
    return bool(sums["rows"].max() == 1 and Kind.COUNT.admits(sums["x"]).all())


def _is_for_rates(pooling: Pooling) -> bool:
    """Whether the prior or hyperprior that was given says that the values are counts."""
    if pooling.hyperprior:
        names = set(map(name_in, pooling.hyperprior.split(";")))
        return names.isdisjoint(_MEASUREMENTS.population.space.names)
    try:
        fixed.read_prior(_BARE_COUNTS.population, pooling.prior)
    except InputError:
        return False
    return bool(pooling.prior)
