"""Everything that a call of `smooth` or `compare` asks for, apart from its rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

from bayescheck.analysis.groups.smoothing import Pool, Pooling, PopulationShape
from bayescheck.analysis.groups.thresholds import Thresholds
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.regression.syntax import Formula
from bayescheck.reading import ReadOptions
from bayescheck.reading.table import fold, label_text

type Rows = Literal["auto", "independent"]


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """`update` replays these. Each is a plain JSON value, so that it is saved as it stands."""

    by: list[str]
    roles: dict[str, str]
    rows: Rows
    reading: dict[str, Any]
    """The fields of `ReadOptions`."""
    pool: Pool
    prior: str
    hyperprior: str
    population: PopulationShape
    within: str | None
    covariates: list[str]
    learnt: dict[str, Any] | None
    """The `population` of an earlier result's record, if that is the prior."""
    above: float | None
    below: float | None
    fdr: float | None
    interval: float
    check: bool
    seed: int
    best: Literal["highest", "lowest"] | None = None
    """None unless the groups are to be compared."""
    baseline: str | None = None

    def __post_init__(self) -> None:
        if self.rows not in ("auto", "independent"):
            raise unknown("--rows", str(self.rows), ("auto", "independent"))
        _ = self.settings, self.pooling, self.thresholds, self.formula  # each may refuse
        if self.within is not None and {fold(name) for name in self.by} == {fold(self.within)}:
            raise InputError(
                "--within names the groups' parents, so --by must name something finer."
            )
        if self.pool == "hierarchical" or self.learnt:
            return
        if self.covariates or (self.within is not None and self.best is None):
            option = "--covariate" if self.covariates else "--within"
            raise InputError(
                f"{option} belongs to --pool hierarchical, or to a --prior-from that was learnt "
                "with it."
            )

    @cached_property
    def formula(self) -> Formula | None:
        if not self.covariates:
            return None
        if any("~" in term for term in self.covariates):
            raise InputError("A covariate is a column or a term such as log(age), with no '~'.")
        terms = (f"`{x}`" if re.fullmatch(r"\w+( \w+)+", x) else x for x in self.covariates)
        formula = Formula.parse(f"` rate` ~ {' + '.join(terms)}")
        outcome = fold(self.roles.get("successes") or self.roles.get("values") or "")
        if outcome in map(fold, formula.columns[1:]):
            raise InputError(
                f"A covariate cannot use {outcome!r}, which is what is being smoothed."
            )
        if () not in formula.terms or len(formula.terms) < 2:
            raise InputError("Covariates are added to the population's mean, and cannot remove it.")
        return formula

    @property
    def labels(self) -> list[str]:
        """The columns that tell the groups apart."""
        is_apart = self.within is not None and fold(self.within) not in map(fold, self.by)
        return [str(self.within), *self.by] if is_apart else self.by

    @property
    def keys(self) -> list[str]:
        """The columns by which rows are summed. A covariate that is itself summed is not one."""
        used = {fold(name) for name in (*self.labels, *self.roles.values())}
        columns = self.formula.columns[1:] if self.formula else ()
        return [*self.labels, *(name for name in columns if fold(name) not in used)]

    @property
    def settings(self) -> Settings:
        return Settings(Interval(self.interval), self.seed, self.check)

    @property
    def pooling(self) -> Pooling:
        return Pooling(self.pool, self.prior, self.hyperprior, self.population)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.above, self.below, self.fdr)


def plain_reading(options: ReadOptions) -> dict[str, Any]:
    """With the values to exclude as the text that they are matched by."""
    excluded: dict[str, list[str]] = {}
    for column, value in options.exclusions:
        excluded.setdefault(column, []).append(label_text(value))
    fields = {name: getattr(options, name) for name in options.__dataclass_fields__}
    return fields | {"exclude": excluded or None}


def plain_number(name: str, given: Any) -> float | None:
    if given is None:
        return None
    if isinstance(given, bool) or not isinstance(given, Real):
        raise InputError(f"--{name} is {given!r}; it must be one number.")
    return float(given)


def plain_label(label: Any) -> str:
    """A group's label, or a tuple with one for each column, as the table spells it."""
    return " / ".join(map(label_text, label if isinstance(label, tuple) else [label]))
