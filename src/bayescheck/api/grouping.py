"""`smooth` and `compare`: a table of groups in, a table of estimates out."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from bayescheck.analysis.groups.smoothing import Pool
from bayescheck.inputs.arguments import entry_point, present, seed_of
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
from bayescheck.results.groups import GroupsResult
from bayescheck.results.storage import read_record

_ROLES = ("successes", "trials", "values", "exposure", "errors")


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
    above: float | None = None,
    below: float | None = None,
    fdr: float | None = None,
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
        above, below: Thresholds. Each adds every group's probability of lying beyond it.
        fdr: With one threshold, select the most groups of which no more than this share are
            expected to be false.
        interval, check, seed, missing, reading: As for `fit`.
    """
    options = _options(locals(), ReadOptions(missing, **reading))
    return GroupsResult.of(Counted.of(data, options))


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
    above: float | None = None,
    below: float | None = None,
    fdr: float | None = None,
    interval: float = 0.95,
    check: bool = True,
    seed: int | None = None,
    **reading: Any,
) -> GroupsResult:
    """As `smooth`, with each group's probability of being best and the loss from choosing it.

    With `baseline`, a group's label, each group also gets its lift over that one.
    """
    if best not in ("highest", "lowest"):
        raise unknown("--best", best, ("highest", "lowest"))
    options = _options(locals(), ReadOptions(**reading))
    label = None if baseline is None else plain_label(baseline)
    return GroupsResult.of(Counted.of(data, replace(options, best=best, baseline=label)))


def _options(given: dict[str, Any], reading: ReadOptions) -> GroupOptions:
    """`given` are the arguments that both functions take, from `locals()`."""
    by, prior = given["by"], given["prior"]
    default: Pool = "hierarchical" if prior is None else "none"
    return GroupOptions(
        by=[by] if isinstance(by, str) else list(by),
        roles=present(**{role: given[role] for role in _ROLES}),
        rows=given["rows"],
        reading=plain_reading(reading),
        pool=given["pool"] or default,
        prior=_prior_text(prior),
        hyperprior=prior_text(given["hyperprior"]),
        above=plain_number("above", given["above"]),
        below=plain_number("below", given["below"]),
        fdr=plain_number("fdr", given["fdr"]),
        interval=given["interval"],
        check=given["check"],
        seed=seed_of(given["seed"]),
    )


def _prior_text(prior: Any) -> str:
    if isinstance(prior, GroupsResult):
        return prior.population_prior
    if not isinstance(prior, PathLike):
        return prior_text(prior)
    if "population_prior" not in (record := read_record(Path(prior))):
        raise InputError(f"{prior} holds no population prior: it is not a result of smooth.")
    return str(record["population_prior"])
