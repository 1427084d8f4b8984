"""From a table's sums to the record and the columns of its result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescheck.analysis.groups import rows, smoothing
from bayescheck.analysis.groups.decision import Decision, decisions
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.analysis.groups.thresholds import Screening, screen
from bayescheck.analysis.report import Report
from bayescheck.inputs.arguments import present
from bayescheck.inputs.earlier import earlier_of
from bayescheck.inputs.predictors import Described, describe, labels_among
from bayescheck.inputs.tables import Counted
from bayescheck.models.blas import one_blas_thread
from bayescheck.models.columns import Columns
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.priors.component import conjugate_text
from bayescheck.reading.labels import joined_labels
from bayescheck.reading.table import locate
from bayescheck.render.page import Record
from bayescheck.results.base import plain, record_of, whole


@dataclass(frozen=True)
class Answer:
    record: Record
    columns: Columns
    keys: dict[str, Any]
    report: Report | None


def answer(counted: Counted) -> Answer:
    """All that the options ask for."""
    with one_blas_thread():
        return _answer(counted)


def _answer(counted: Counted) -> Answer:
    options, tally = counted.options, counted.tally()
    described = describe(counted.read.keys, tally, options)
    parents, keys = described.predictors.parents, labels_among(counted.read.keys, options)
    baselines, caveats = _baselines(counted, keys, parents)
    earlier = earlier_of(counted, parents)
    smoothed = smoothing.smooth(
        tally, described.predictors, options.pooling, options.settings, earlier
    )
    screening = screen(smoothed, options.thresholds, options.check)
    caveats = [
        *counted.read.caveats,
        *tally.caveats,
        *described.caveats,
        *smoothed.caveats,
        *caveats,
    ]
    smoothed = replace(
        smoothed, checklist=smoothed.checklist + screening.checklist, caveats=caveats
    )
    found = _smoothed(counted, tally, described, smoothed, screening)
    return found if options.best is None else _ranked(found, counted, smoothed, parents, baselines)


def _smoothed(
    counted: Counted, tally: Tally, described: Described, smoothed: Smoothed, screening: Screening
) -> Answer:
    options, groups, report = counted.options, smoothed.groups, smoothed.report
    keys, data = labels_among(counted.read.keys, options), dict(tally.observed)
    body: Record = {"method": smoothed.method, "n_groups": len(groups.x)}
    if groups.population.distribution is Normal:
        data["error"] = groups.size
    else:
        totals = {name: float(data[name].sum()) for name in groups.population.fields}
        body |= {f"total_{name}": whole(total) for name, total in totals.items()}
    if (parents := described.predictors.parents) is not None:
        body["n_parents"] = parents.max() + 1
    body |= {
        "prior": None if report or isinstance(smoothed.prior, Blend) else vars(smoothed.prior),
        "population_prior": conjugate_text(smoothed.prior),
        "checked_groups": [groups.label(i) for i in smoothed.checked],
    }
    if smoothed.shape is not None:
        body["population"] = vars(smoothed.shape) | present(
            levels=described.levels, least_size=described.least_size
        )
    if report is not None:
        axes = [("logit({})", "log({})", "{}")[2 - sum(s.bounded)] for s in report.space.ranges]
        moments = zip(rows.COLUMNS, smoothed.rows[:2], strict=False)
        of_rows = [f"{name}[groups]" for name, column in moments if np.isnan(column).any()]
        body |= {
            "parameters": report.estimates(),
            "withheld": [*report.withheld, *of_rows],
            "map_coordinates": list(map(str.format, axes, report.space.names, strict=True)),
        }
    if selection := screening.selection:
        body["selection"] = {
            "count": selection.count,
            "expected_false_discoveries": selection.expected_false,
        }
    names = list(keys)
    inputs = {
        "by": list(dict.fromkeys(names[locate(names, name)] for name in options.by)),
        "columns": options.roles,
        "pool": options.pool,
        "population": options.population,
        "rows": options.rows,
        "hyperprior": smoothed.hyperprior and str(smoothed.hyperprior),
        "interval": options.settings.interval,
        **present(
            within=options.within and names[locate(names, options.within)],
            covariates=options.covariates or None,
            **vars(options.thresholds),
        ),
    }
    record = record_of("smooth", smoothed.checklist, options.seed, smoothed.caveats, inputs, **body)
    columns = data | dict(zip(rows.COLUMNS, smoothed.rows, strict=True))
    columns |= {**smoothed.parameters, **tally.allowance, **screening.columns}
    return Answer(record, columns, keys, report)


def _baselines(
    counted: Counted, keys: dict[str, Any], parents: Indices | None
) -> tuple[Indices | None, list[Caveat]]:
    """For each group, its own. They are looked for before any work is done."""
    import pyarrow.compute as pc

    options, count = counted.options, len(next(iter(keys.values())))
    if options.best is not None and (
        count < 2 or (parents is not None and parents.max() + 1 == count)
    ):
        where = "" if parents is None else " in each parent"
        raise InputError(f"There is only one group{where}, so there is nothing to compare.")
    if options.baseline is None:
        return None, []
    names = list(keys)
    parent = options.within and names[locate(names, options.within)]
    labels = joined_labels({name: key for name, key in keys.items() if name != parent})
    if not len(found := np.flatnonzero(pc.equal(labels, options.baseline))):
        raise unknown("group", options.baseline, labels[:1000].unique().to_pylist())
    if parents is None:
        return np.full(count, found[0]), []
    of_parents = np.full(parents.max() + 1, -1)
    of_parents[parents[found]] = found
    message = (
        f"{(of_parents < 0).sum():,} of {len(of_parents):,} parents have no group "
        f"{options.baseline!r}, so their groups have no lifts."
    )
    return of_parents[parents], [Caveat("no-baseline", message)] if (of_parents < 0).any() else []


def _ranked(
    found: Answer,
    counted: Counted,
    smoothed: Smoothed,
    parents: Indices | None,
    baselines: Indices | None,
) -> Answer:
    from bayescheck.analysis.groups.compare import Comparison
    from bayescheck.analysis.groups.contests.compare import Contests

    options, interval = counted.options, counted.options.settings.interval
    sign = 1 if options.best == "highest" else -1
    if parents is not None or isinstance(smoothed.joint, Structured):
        ranking = Contests(smoothed, parents, baselines, sign, interval).ranked(options.check)
    else:
        baseline = None if baselines is None else int(baselines[0])
        ranking = Comparison(smoothed, baseline, sign, interval).ranked(options.check)
    verdict, columns = ranking.checklist.verdict, {**found.columns, **ranking.columns}
    decision: Record = {"choose": None, "leader": None, "threshold": interval.tails[1]}
    if parents is None:
        one = Decision.of(columns, interval, verdict)
        leader = smoothed.groups.label(one.leader)
        decision |= {"choose": leader if one.decided else None, "leader": leader}
    else:
        columns |= decisions(columns, parents, interval, verdict)
        decision["decided"] = columns["chosen"].sum()
    changes = {
        "command": "compare",
        "verdict": verdict,
        "decision": decision,
        "checks": ranking.checklist.checks,
        "warnings": [*smoothed.caveats, *ranking.caveats],
        "inputs": found.record["inputs"] | {"best": options.best, "baseline": options.baseline},
    }
    return replace(found, record=found.record | plain(changes), columns=columns)
