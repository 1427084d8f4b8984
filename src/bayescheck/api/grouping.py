"""`smooth` and `compare`: a table of groups in, a table of estimates out."""

from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from bayescheck.analysis.groups.smoothing import Pool, PopulationShape
from bayescheck.api import preview
from bayescheck.inputs.arguments import Exclusions, entry_point, present, seed_of
from bayescheck.inputs.group_options import (
    GroupOptions,
    Rows,
    plain_label,
    plain_number,
    plain_reading,
)
from bayescheck.inputs.tables import Counted
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.reading import ReadOptions
from bayescheck.render.page import Record
from bayescheck.results.groups import GroupsResult
from bayescheck.results.loading import load
from bayescheck.results.storage import read_record

_ROLES = ("successes", "trials", "values", "exposure", "errors")
_FEW = 100
"""Groups. A preview repeats their updates, which must cost nothing beside PyMC's import."""


@entry_point
def smooth(
    data: Any,
    *,
    by: str | Sequence[str],
    successes: str | None = None,
    trials: str | None = None,
    values: str | None = None,
    exposure: str | None = None,
    errors: str | None = None,
    prior: PriorLike | GroupsResult | PathLike[str] = None,
    pool: Pool | None = None,
    hyperprior: PriorLike = None,
    population: PopulationShape = "auto",
    within: str | None = None,
    covariates: str | Sequence[str] | None = None,
    rows: Rows = "auto",
    above: float | None = None,
    below: float | None = None,
    fdr: float | None = None,
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header: bool = False,
    keep_totals: bool = False,
    exclude: Exclusions = None,
) -> GroupsResult:
    """Estimate every group's rate, borrowing strength from the others.

    Args:
        data: A path, a list of paths, or a data frame. A group may have several rows.
        by: The column, or columns, of group labels.
        successes, trials: Columns of counts. `successes` alone is an event log: one trial a row.
        values: Alone, one measurement a row; or counts, if each group has one whole number.
        values, exposure: Columns of counts over an exposure.
        values, errors: Columns of estimates and their standard errors.
        prior: A fixed prior; or an earlier result, or the `Path` it was saved to, whose
            population is then applied to these groups.
        pool: How to learn the prior if none is given: `hierarchical` (default) or `empirical`.
            With `none`, the groups are independent under the family's default prior.
        hyperprior: For a hierarchy, such as `"logit_spread ~ HalfNormal(0.3)"`.
        population: With `auto`, one population is tested, and further components or a trend with
            size are added where the data clearly call for them. `single` adds nothing, and
            `mixture` has at least two components.
        within: The column of each group's parent, such as its test or campaign.
        covariates: Columns, or formula terms such as `"log(impressions)"`, that shift the mean.
        rows: With `auto`, a group whose rows scatter more than their noise allows gets a wider
            interval. With `independent`, rows are plain binomial or Poisson, whatever they show.
        above, below: Thresholds. Each adds every group's probability of lying beyond it.
        fdr: With one threshold, select the most groups of which no more than this share are
            expected to be false.
        interval, check, seed: As for `fit`.
        missing, encoding, decimal, sheet, header, keep_totals, exclude: As for `fit`.
    """
    return _result(locals())


@entry_point
def compare(
    data: Any,
    *,
    by: str | Sequence[str],
    successes: str | None = None,
    trials: str | None = None,
    values: str | None = None,
    exposure: str | None = None,
    errors: str | None = None,
    baseline: Any = None,
    best: Literal["highest", "lowest"] = "highest",
    prior: PriorLike | GroupsResult | PathLike[str] = None,
    pool: Pool | None = None,
    hyperprior: PriorLike = None,
    population: PopulationShape = "auto",
    within: str | None = None,
    covariates: str | Sequence[str] | None = None,
    rows: Rows = "auto",
    above: float | None = None,
    below: float | None = None,
    fdr: float | None = None,
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header: bool = False,
    keep_totals: bool = False,
    exclude: Exclusions = None,
) -> GroupsResult:
    """As `smooth`, with each group's probability of being best and the loss from choosing it.

    With `baseline`, a group's label, each group also gets its lift over that one. With `within`,
    the groups of each parent are compared among themselves, and `baseline` is a label in each.
    """
    if best not in ("highest", "lowest"):
        raise unknown("--best", best, ("highest", "lowest"))
    return _result(locals())


def _result(given: dict[str, Any]) -> GroupsResult:
    """`given` are the arguments, from `locals()`."""
    if (learnt := _structured(given["prior"])) is None:
        counted = Counted.of(given["data"], options := _options(given, None))
        if options.check and options.pool == "none" and len(counted.read.sums["rows"]) <= _FEW:
            unchecked = replace(counted, options=replace(options, check=False))
            preview.offer(lambda: GroupsResult.of(unchecked))
        return GroupsResult.of(counted)
    assert learnt.counted is not None
    before = learnt.counted.options
    if _listed(given["covariates"]) not in ([], before.covariates):
        terms = ", ".join(before.covariates) or "no covariates"
        raise InputError(f"That population was learnt with {terms}. Leave out --covariate.")
    given |= {"covariates": before.covariates}
    if learnt.record["population"]["has_parents"]:
        given["within"] = given["within"] or before.within
    elif given["within"] and "best" not in given:
        raise InputError("That population was learnt with no parents. Leave out --within.")
    counted = Counted.of(given["data"], _options(given, learnt.record["population"]))
    earlier = learnt.counted.earlier if before.learnt else learnt.counted
    return GroupsResult.of(replace(counted, earlier=earlier))


def _options(given: dict[str, Any], learnt: Record | None) -> GroupOptions:
    reading = ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions)})
    prior, baseline = given["prior"], given.get("baseline")
    default: Pool = "hierarchical" if prior is None else "none"
    if not isinstance(given["within"], str | None):
        raise InputError("--within is one column. For more, join them into one first.")
    return GroupOptions(
        by=_listed(given["by"]),
        roles=present(**{role: given[role] for role in _ROLES}),
        rows=given["rows"],
        reading=plain_reading(reading),
        pool=given["pool"] or default,
        prior=_prior_text(prior),
        hyperprior=prior_text(given["hyperprior"]),
        population=given["population"],
        within=given["within"],
        covariates=_listed(given["covariates"]),
        learnt=learnt,
        above=plain_number("above", given["above"]),
        below=plain_number("below", given["below"]),
        fdr=plain_number("fdr", given["fdr"]),
        interval=given["interval"],
        check=given["check"],
        seed=seed_of(given["seed"]),
        best=given.get("best"),
        baseline=None if baseline is None else plain_label(baseline),
    )


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, () if names is None else names))


def _structured(prior: Any) -> GroupsResult | None:
    """The earlier result, if its population is more than its `population_prior` can say."""
    if isinstance(prior, PathLike) and "population" in read_record(Path(prior)):
        prior = load(prior)
    return prior if isinstance(prior, GroupsResult) and "population" in prior.record else None


def _prior_text(prior: Any) -> str:
    if isinstance(prior, GroupsResult):
        return prior.population_prior
    if not isinstance(prior, PathLike):
        return prior_text(prior)
    if "population_prior" not in (record := read_record(Path(prior))):
        raise InputError(f"{prior} holds no population prior: it is not a result of smooth.")
    return str(record["population_prior"])
