"""A table of groups, as the user names it, read and tallied."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayescheck.analysis.groups import fixed
from bayescheck.analysis.groups.checks.moments import check_moments
from bayescheck.analysis.groups.smoothing import Pooling
from bayescheck.analysis.groups.table import Label
from bayescheck.analysis.groups.tallies.counts import Counts
from bayescheck.analysis.groups.tallies.estimates import Estimates
from bayescheck.analysis.groups.tallies.measurements import Measurements
from bayescheck.analysis.groups.tallies.tally import Layout, Tally
from bayescheck.inputs.arguments import column_names, layout_for, paths_of
from bayescheck.inputs.group_options import GroupOptions, plain_reading
from bayescheck.inputs.observations import as_table
from bayescheck.inputs.predictors import labels_among
from bayescheck.inputs.stamps import Stamp, refuse_counted, stamps_of
from bayescheck.models.columns import BadValueError, Columns, Kind, validate_room
from bayescheck.models.errors import InputError
from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.normal_normal import NormalNormal
from bayescheck.models.priors.targets import name_in
from bayescheck.reading import Groups, ReadOptions, read_groups
from bayescheck.reading.labels import labeller

_IDLE = "nothing-excluded"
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
class Counted:
    """The rows so far, as sums that more can be added to, and what was asked of them."""

    options: GroupOptions
    read: Groups
    stamps: tuple[Stamp, ...]
    """Of the files that they came from."""
    sources: tuple[Path, ...] = ()
    earlier: Counted | None = None
    """The rows of a result with parents, if that is the prior. They are not saved."""

    @classmethod
    def of(cls, data: Any, options: GroupOptions) -> Counted:
        source, reading = _source(data), ReadOptions(**options.reading)
        read = _read(source, options, reading, None)
        return cls(options, read, tuple(stamps_of(source, reading)), paths_of(source))

    def with_more(self, data: Any, changes: dict[str, Any]) -> Counted:
        """`changes` are to the options for reading, and hold for these rows alone."""
        source = _source(data)
        reading = ReadOptions(**plain_reading(ReadOptions(**self.options.reading | changes)))
        refuse_counted(source, reading, self.stamps)
        read = _read(source, self.options, reading, self.read)
        if "exclude" not in changes and _IDLE not in (one.code for one in self.read.caveats):
            # The rules matched earlier rows, so they are not misspelt.
            read = replace(read, caveats=tuple(one for one in read.caveats if one.code != _IDLE))
        stamps = (*self.stamps, *stamps_of(source, reading))
        return replace(self, read=read, stamps=stamps, sources=(*self.sources, *paths_of(source)))

    def tally(self) -> Tally:
        layout, read = _layout(self.options), self.read
        label, sums = labeller(labels_among(read.keys, self.options)), read.sums
        if read.first_late:
            _validate_totals(layout, sums, label, read.first_late)
        if layout is _MEASUREMENTS and _are_counts(sums):
            return _BARE_COUNTS.tally(sums, label)
        if read.unless_counts:
            raise InputError(read.unless_counts)
        tally = layout.tally(sums, label)
        return replace(tally, checklist=check_moments(layout.reduction, sums, label))


def _source(data: Any) -> Any:
    if (source := as_table(data)) is None:
        raise InputError("Give a table: a path, a list of paths, or a data frame.")
    return source


def _read(
    source: Any, options: GroupOptions, reading: ReadOptions, earlier: Groups | None
) -> Groups:
    layout = _layout(options)
    # These are refused before a large file is read.
    if options.prior:
        fixed.read_prior(layout.population, options.prior)
    options.thresholds.refuse_outside(layout.population.distribution.support)
    names = column_names(options.roles)
    return read_groups(
        source, options.keys, names, layout.kinds, reading, layout.reduction, earlier
    )


def _layout(options: GroupOptions) -> Layout:
    kinds = layout_for(options.roles, [layout.kinds for layout in _LAYOUTS], "A table")
    layout: Layout = next(one for one in _LAYOUTS if one.kinds is kinds)
    independent = options.rows == "independent"
    if layout is _MEASUREMENTS and (independent or _is_for_rates(options.pooling)):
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
        clauses = filter(str.strip, pooling.hyperprior.split(";"))
        names = {name_in(clause) or "" for clause in clauses}
        rates = {
            "",
            *(name for space in _BARE_COUNTS.population.spaces.values() for name in space.names),
        }
        return names.isdisjoint(_MEASUREMENTS.population.space.names) and bool(names & rates)
    try:
        fixed.read_prior(_BARE_COUNTS.population, pooling.prior)
    except InputError:
        return False
    return bool(pooling.prior)
