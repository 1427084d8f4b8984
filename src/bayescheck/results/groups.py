"""The result of `smooth` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.groups import fixed, rows, smoothing, student
from bayescheck.analysis.groups.decision import Decision
from bayescheck.analysis.groups.table import Groups, Hierarchy, Smoothed
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.analysis.groups.thresholds import Screening, screen
from bayescheck.inputs.arguments import entry_point, present, seed_of
from bayescheck.inputs.group_options import GroupOptions, plain_label
from bayescheck.inputs.tables import Counted
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.populations.registry import POPULATIONS
from bayescheck.models.priors.component import conjugate_text
from bayescheck.models.priors.text import PriorText
from bayescheck.reading.labels import joined_labels, labeller
from bayescheck.render import group_pages
from bayescheck.render.group_view import View
from bayescheck.render.page import Page, Record
from bayescheck.results import parameters, storage, tables
from bayescheck.results.base import Result, plain, record_of, whole
from bayescheck.results.sums import write_sums

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_DRAWS = 200_000_000


@dataclass(frozen=True, repr=False, eq=False)
class GroupsResult(Result):
    counted: Counted | None = None
    """None in a result that was saved in format 1."""

    @classmethod
    def of(cls, counted: Counted) -> GroupsResult:
        """All that the options ask for, from the sums."""
        options, tally = counted.options, counted.tally()
        smoothed = smoothing.smooth(tally, options.pooling, options.settings)
        screening = screen(smoothed, options.thresholds, options.check)
        smoothed = replace(smoothed, checklist=smoothed.checklist + screening.checklist)
        result = cls._smoothed(counted, tally, smoothed, screening)
        return result if options.best is None else result._ranked(smoothed, options)

    @entry_point
    def update(self, data: Any, *, seed: int | None = None, **reading: Any) -> GroupsResult:
        """Add further rows. The result is that of one call, with the same options, on them all.

        Args:
            data: A path, a list of paths, or a data frame, with the same columns as before.
            seed: In place of this result's.
            reading: Options such as `decimal` or `exclude`, in place of the first call's.
        """
        if self.counted is None:
            raise InputError(
                "This result was saved without the sums that an update adds to. Run "
                f"{self.record['command']} once on all the rows; that result can be updated."
            )
        counted = self.counted.with_more(data, reading)
        if seed is not None:
            counted = replace(counted, options=replace(counted.options, seed=seed_of(seed)))
        return self.of(counted)

    @classmethod
    def _smoothed(
        cls, counted: Counted, tally: Tally, smoothed: Smoothed, screening: Screening
    ) -> GroupsResult:
        options, keys = counted.options, counted.read.keys
        groups, population = smoothed.groups, smoothed.groups.population
        hierarchy = smoothed.joint if isinstance(smoothed.joint, Hierarchy) else None
        report, data = hierarchy.report if hierarchy else None, dict(tally.observed)
        body: Record = {"method": smoothed.method, "n_groups": len(groups.x)}
        if population.distribution is Normal:
            data["error"] = groups.size
        else:
            body |= {f"total_{name}": whole(float(data[name].sum())) for name in population.fields}
        body |= {
            "prior": None if report else vars(smoothed.prior),
            "population_prior": conjugate_text(smoothed.prior),
            "checked_groups": [groups.label(i) for i in smoothed.checked],
        }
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
        inputs = {
            "by": list(keys),
            "columns": options.roles,
            "pool": options.pool,
            "rows": options.rows,
            "hyperprior": hierarchy and str(hierarchy.hyperprior),
            "interval": options.settings.interval,
            **present(**vars(options.thresholds)),
        }
        record = record_of(
            "smooth",
            smoothed.checklist,
            options.seed,
            [*counted.read.caveats, *tally.caveats, *smoothed.caveats],
            inputs,
            **body,
        )
        columns = data | dict(zip(rows.COLUMNS, smoothed.rows, strict=True))
        columns |= {**smoothed.parameters, **tally.allowance, **screening.columns}
        draws = report.draws if report else None
        return cls(record, draws, columns, keys, sources=counted.sources, counted=counted)

    def _ranked(self, smoothed: Smoothed, options: GroupOptions) -> GroupsResult:
        from bayescheck.analysis.groups.compare import Comparison

        if len(smoothed.groups.x) < 2:
            raise InputError("There is only one group, so there is nothing to compare.")
        baseline = None if options.baseline is None else self.index_of(options.baseline)
        sign = 1 if options.best == "highest" else -1
        comparison = Comparison(smoothed, baseline, sign, options.settings.interval)
        ranking = comparison.ranked(options.check)
        verdict = ranking.checklist.verdict
        columns = {**self.columns, **ranking.columns}
        decision = Decision.of(columns, self._view.interval, verdict)
        leader = labeller(self.keys)(decision.leader)
        changes = {
            "command": "compare",
            "verdict": verdict,
            "decision": {
                "choose": leader if decision.decided else None,
                "leader": leader,
                "threshold": decision.threshold,
            },
            "checks": ranking.checklist.checks,
            "warnings": [*self.warnings, *ranking.caveats],
            "inputs": self.record["inputs"] | {"best": options.best, "baseline": options.baseline},
        }
        return replace(self, record=self.record | plain(changes), columns=columns)

    @property
    def method(self) -> str:
        return str(self.record["method"])

    @property
    def choice(self) -> str | None:
        """The group that `compare` says to choose; None if it is too early to tell."""
        chosen: str | None = self.record.get("decision", {}).get("choose")
        return chosen

    @property
    def population_prior(self) -> str:
        """The prior for a new group. For a hierarchy, it is matched to the population."""
        return str(self.record["population_prior"])

    @property
    def table(self) -> pd.DataFrame:
        """One row a group: its labels, its data, and its raw and smoothed estimates."""
        return tables.to_frame(tables.to_arrow(self.keys, self.columns))

    def summary(self) -> pd.DataFrame:
        return self.table

    def write(self, path: str | PathLike[str]) -> None:
        """The table as CSV, or as Parquet if the name ends in `.parquet`."""
        tables.write(tables.to_arrow(self.keys, self.columns), Path(path), self.sources)

    def to_dict(self, *, groups: bool = True) -> Record:
        if not groups:
            return super().to_dict()
        table = tables.to_arrow({"group": joined_labels(self.keys)}, self.columns)
        return super().to_dict() | {"groups": table.to_pylist()}

    @property
    def model(self) -> Any:
        """A new, plain `pm.Model`: of the hyperparameters if learnt, else of every group's rate."""
        from bayescheck.analysis.backend.plain_model import plain_means, plain_model, plain_table

        groups, text = self._groups, self.record["inputs"]["hyperprior"]
        if text:
            return plain_model(groups.pooled(PriorText(text, groups.population.space).bind({})))
        if self._view.is_student:
            return plain_means(groups.rows, groups.x, groups.size)
        prior, _ = fixed.read_prior(groups.population, self.population_prior)
        return plain_table(prior, *groups.population.as_family(groups.x.copy(), groups.size.copy()))

    def sample(self, groups: Sequence[Any] | None = None, *, seed: int | None = None) -> Any:
        """Joint draws of the chosen groups' rates, or of all, as ArviZ takes them."""
        from arviz_base import from_dict

        table, labels = self._groups, joined_labels(self.keys)
        chosen = list(range(len(labels))) if groups is None else [self.index_of(g) for g in groups]
        shape = self.draws.sample.values.shape[:2] if self.draws else (4, 1000)
        if len(chosen) * shape[0] * shape[1] > MOST_DRAWS:
            raise InputError(
                f"Draws for {len(chosen):,} groups would not fit in memory. Choose fewer."
            )
        rng = np.random.default_rng(self.seed if seed is None else seed)
        if self._view.is_student:
            rates = student.posteriors(table)[chosen].draw(rng, (*shape, len(chosen)))
        elif self.method != "hierarchical":
            distribution = fixed.read_prior(table.population, self.population_prior)[1]
            posterior = table.population.update(distribution, table.x[chosen], table.size[chosen])
            rates = posterior.draw(rng, (*shape, len(chosen)))
        elif self.draws is None:
            raise InputError("An unchecked hierarchy has no draws. Run it again with check=True.")
        else:
            rates = table.draw(self.draws.sample.values, rng, chosen)
        (name,) = table.population.family.space.variables
        coords = {"group": labels.take(chosen).to_pylist()}
        return from_dict({"posterior": {name: rates}}, dims={name: ["group"]}, coords=coords)

    def index_of(self, label: Any) -> int:
        wanted, labels = plain_label(label), joined_labels(self.keys)
        if (index := labels.index(wanted).as_py()) < 0:
            raise unknown("group", wanted, labels[:1000].to_pylist())
        return int(index)

    def page(self) -> Page:
        return group_pages.groups(self._view)

    @property
    def _groups(self) -> Groups:
        population = next(one for one in POPULATIONS if one.fields[0] in self.columns)
        population = population.naming(self.record.get("parameters", ()))
        x, size = (
            self.columns.get(f"effective_{name}", self.columns[name]) for name in population.fields
        )
        return Groups(population, x, size, labeller(self.keys), self.columns.get("rows", 1.0))

    @property
    def _view(self) -> View:
        return View(self.record, self.columns, labeller(self.keys))

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.counted is not None:
            write_sums(self.counted, folder / storage.SUMS)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return parameters.flattened(self.parameters)

    def _figures(self) -> list[Figure]:
        from bayescheck.render import chain_figures, group_figures

        prior = fixed.read_prior(self._groups.population, self.population_prior)[1]
        figures = group_figures.figures(self._view, prior)
        # The hyperparameters' chains say nothing of a decision, unless they are why it is in doubt.
        if self.draws and (self.record["command"] == "smooth" or self.verdict.exit_status):
            figures.append(chain_figures.chains(self.draws.sample, self.draws.names))
        return figures
