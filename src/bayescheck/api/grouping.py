"""`smooth` and `compare`: a table of groups in, a table of estimates out."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from bayescheck.analysis.groups import smoothing
from bayescheck.analysis.groups.smoothing import Pool, Pooling
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.inputs.arguments import entry_point, paths_of, present, seed_of
from bayescheck.inputs.observations import as_table
from bayescheck.inputs.tables import Rows, Table
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.priors.objects import PriorLike, prior_text
from bayescheck.reading import ReadOptions
from bayescheck.results.groups import GroupsResult
from bayescheck.results.storage import read_record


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
    rows: Rows = "auto",
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    missing: Literal["zero", "drop"] | None = None,
    **reading: Any,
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
            population prior is then applied to these groups.
        pool: How to learn the prior if none is given: `hierarchical` (default) or `empirical`.
            With `none`, the groups are independent under the family's default prior.
        hyperprior: For a hierarchy, such as `"logit_spread ~ HalfNormal(0.3)"`.
        rows: With `auto`, a group whose rows scatter more than their noise allows gets a wider
            interval. With `independent`, rows are plain binomial or Poisson, whatever they show.
        interval, check, seed, missing, reading: As for `fit`.
    """
    roles = present(
        successes=successes, trials=trials, values=values, exposure=exposure, errors=errors
    )
    table = _table(data, by, roles, rows, ReadOptions(missing, **reading))
    settings = Settings(Interval(interval), seed_of(seed), check)
    return _estimate(table, _pooling(pool, prior, hyperprior), settings)[0]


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
    rows: Rows = "auto",
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    **reading: Any,
) -> GroupsResult:
    """As `smooth`, with each group's probability of being best and the loss from choosing it.

    With `baseline`, a group's label, each group also gets its lift over that one.
    """
    from bayescheck.analysis.groups.compare import Comparison

    if best not in ("highest", "lowest"):
        raise unknown("--best", best, ("highest", "lowest"))
    roles = present(
        successes=successes, trials=trials, values=values, exposure=exposure, errors=errors
    )
    table = _table(data, by, roles, rows, ReadOptions(**reading))
    settings = Settings(Interval(interval), seed_of(seed), check)
    result, smoothed = _estimate(table, _pooling(pool, prior, hyperprior), settings)
    if len(smoothed.groups.x) < 2:
        raise InputError("There is only one group, so there is nothing to compare.")
    index = None if baseline is None else result.index_of(baseline)
    comparison = Comparison(smoothed, index, 1 if best == "highest" else -1, settings.interval)
    inputs = {"best": best, "baseline": None if index is None else smoothed.groups.label(index)}
    return result.ranked(comparison.ranked(check), inputs)


def _table(
    data: Any, by: str | Sequence[str], roles: dict[str, str], rows: Rows, options: ReadOptions
) -> Table:
    if (source := as_table(data)) is None:
        raise InputError("Give a table: a path, a list of paths, or a data frame.")
    return Table(source, [by] if isinstance(by, str) else list(by), roles, rows, options)


def _pooling(pool: Pool | None, prior: Any, hyperprior: PriorLike) -> Pooling:
    default: Pool = "hierarchical" if prior is None else "none"
    return Pooling(pool or default, _prior_text(prior), prior_text(hyperprior))


def _estimate(table: Table, pooling: Pooling, settings: Settings) -> tuple[GroupsResult, Smoothed]:
    tally, read = table.read(pooling)
    smoothed = smoothing.smooth(tally, pooling, settings)
    inputs = {"columns": table.roles, "pool": pooling.pool, "rows": table.rows}
    result = GroupsResult.of(tally, smoothed, read.keys, settings, read.caveats, inputs)
    return replace(result, sources=paths_of(table.source)), smoothed


def _prior_text(prior: Any) -> str:
    if isinstance(prior, GroupsResult):
        return prior.population_prior
    if not isinstance(prior, PathLike):
        return prior_text(prior)
    if "population_prior" not in (record := read_record(Path(prior))):
        raise InputError(f"{prior} holds no population prior: it is not a result of smooth.")
    return str(record["population_prior"])
