"""`smooth` and `compare`: a table of groups in, a table of estimates out."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from bayescheck.analysis.groups import fixed, learnt
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.inputs.arguments import column_names, layout_for, path_of, present, quietly, seed_of
from bayescheck.inputs.observations import as_table
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.populations.registry import POPULATIONS
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.reading import ReadOptions, read_groups
from bayescheck.results.groups import GroupsResult, labeller
from bayescheck.results.storage import read_record

type Pool = Literal["hierarchical", "empirical", "none"]


@quietly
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
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    **reading: Any,
) -> GroupsResult:
    """Estimate every group's rate, borrowing strength from the others.

    Args:
        data: A path, or a pandas or Dask DataFrame. Rows with the same labels are summed.
        by: The column, or columns, of group labels.
        successes, trials: Columns of counts. `successes` alone is an event log: one trial a row.
        values, exposure: Columns of counts over an exposure.
        values, errors: Columns of estimates and their standard errors.
        prior: A fixed prior; or an earlier result, or the `Path` it was saved to, whose
            population prior is then applied to these groups.
        pool: How to learn the prior if none is given: `hierarchical` (default) or `empirical`.
        hyperprior: For a hierarchy, such as `"spread ~ HalfNormal(0.1)"`.
        interval, check, seed, missing, reading: As for `fit`.
    """
    roles = present(
        successes=successes, trials=trials, values=values, exposure=exposure, errors=errors
    )
    options = ReadOptions(missing, **reading)
    settings = Settings(Interval(interval), seed_of(seed), check)
    return _estimate(data, by, roles, options, prior, pool, hyperprior, settings)[0]


@quietly
def compare(
    data: Any,
    *,
    by: str | Sequence[str],
    baseline: Any = None,
    best: Literal["highest", "lowest"] = "highest",
    prior: PriorLike | GroupsResult | PathLike[str] = None,
    pool: Pool | None = None,
    hyperprior: PriorLike = None,
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    **columns: Any,
) -> GroupsResult:
    """As `smooth`, with each group's probability of being best and the loss from choosing it.

    With `baseline`, a group's label, each group also gets its lift over that one.
    """
    from bayescheck.analysis.groups.compare import Comparison

    if best not in ("highest", "lowest"):
        raise unknown("--best", best, ("highest", "lowest"))
    names = ("successes", "trials", "values", "exposure", "errors")
    roles = present(**{role: columns.pop(role, None) for role in names})
    settings = Settings(Interval(interval), seed_of(seed), check)
    result, groups, smoothed = _estimate(
        data,
        by,
        roles,
        ReadOptions(**columns),
        prior,
        pool,
        hyperprior,
        settings,
    )
    if len(groups.x) < 2:
        raise InputError("There is only one group, so there is nothing to compare.")
    index = None if baseline is None else result.index_of(baseline)
    ranking = Comparison(smoothed, index, 1 if best == "highest" else -1, settings.interval).ranked(
        check
    )
    inputs = {"best": best, "baseline": None if index is None else groups.label(index)}
    return result.ranked(ranking, inputs)


def _estimate(
    data: Any,
    by: str | Sequence[str],
    roles: dict[str, str],
    options: ReadOptions,
    prior: Any,
    pool: Pool | None,
    hyperprior: PriorLike,
    settings: Settings,
) -> tuple[GroupsResult, Groups, Smoothed]:
    pool = pool or ("hierarchical" if prior is None else "none")
    if pool not in (pools := get_args(Pool.__value__)):
        raise unknown("--pool", str(pool), pools)
    if pool != "none" and prior is not None:
        raise InputError("Give --prior to fix the prior or --pool to learn it, not both.")
    if hyperprior is not None and pool != "hierarchical":
        raise InputError("--hyperprior belongs to --pool hierarchical.")
    kinds = layout_for(roles, [layout for one in POPULATIONS for layout in one.layouts], "A table")
    if (source := as_table(data)) is None:
        raise InputError("Give a table: a path, or a pandas or Dask DataFrame.")
    population = next(one for one in POPULATIONS if kinds in one.layouts)
    text = _prior_text(prior)
    if pool == "none":
        fixed.read_prior(population, text)  # refuse a bad prior before reading a large file
    by = [by] if isinstance(by, str) else list(by)
    read = read_groups(source, by, column_names(roles), kinds, options, population.addends)
    keys = read.keys
    groups = Groups(population, *population.totals(read.sums), labeller(keys))
    if pool == "none":
        smoothed = fixed.smooth(groups, text, settings)
        if settings.check:
            smoothed = replace(smoothed, caveats=fixed.conflicts(groups, smoothed.prior))
    elif pool == "empirical":
        smoothed = learnt.empirical(groups, settings)
    else:
        smoothed = learnt.hierarchical(groups, prior_text(hyperprior), settings)
    result = GroupsResult.of(smoothed, keys, settings, read.caveats, roles)
    return replace(result, source=path_of(source)), groups, smoothed


def _prior_text(prior: Any) -> str:
    if isinstance(prior, GroupsResult):
        return prior.population_prior
    if not isinstance(prior, PathLike):
        return prior_text(prior)
    if "population_prior" not in (record := read_record(Path(prior))):
        raise InputError(f"{prior} holds no population prior: it is not a result of smooth.")
    return str(record["population_prior"])
