"""The result of `smooth` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayescheck.analysis.groups import fixed, student
from bayescheck.analysis.groups.table import Groups
from bayescheck.inputs.arguments import Exclusions, entry_point, present, seed_of
from bayescheck.inputs.group_options import plain_label
from bayescheck.inputs.tables import Counted
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.populations.registry import POPULATIONS
from bayescheck.models.priors.text import PriorText
from bayescheck.reading.labels import joined_labels, labeller
from bayescheck.reading.table import as_text
from bayescheck.render import group_pages
from bayescheck.render.group_view import View
from bayescheck.render.page import Page, Record
from bayescheck.results import group_models, parameters, storage, tables
from bayescheck.results.base import Result
from bayescheck.results.group_records import answer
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
        found = answer(counted)
        draws = found.report.draws if found.report else None
        return cls(found.record, draws, found.columns, found.keys, (), counted.sources, counted)

    @entry_point
    def update(
        self,
        data: Any,
        *,
        seed: int | None = None,
        missing: Literal["zero", "drop"] | None = None,
        encoding: str | None = None,
        decimal: Literal[".", ","] | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        keep_totals: bool | None = None,
        exclude: Exclusions = None,
    ) -> GroupsResult:
        """Add further rows. The result is that of one call, with the same options, on them all.

        Args:
            data: A path, a list of paths, or a data frame, with the same columns as before.
            seed: In place of this result's.
            missing, encoding, decimal, sheet, header, keep_totals, exclude: For these rows, in
                place of the first call's. `exclude=[]` leaves nothing out.
        """
        if self.counted is None:
            raise InputError(
                "This result was saved without the sums that an update adds to. Run "
                f"{self.record['command']} once on all the rows; that result can be updated."
            )
        reading = present(missing=missing, encoding=encoding, decimal=decimal, sheet=sheet)
        reading |= present(header=header, keep_totals=keep_totals, exclude=exclude)
        counted = self.counted.with_more(data, reading)
        if seed is not None:
            counted = replace(counted, options=replace(counted.options, seed=seed_of(seed)))
        return self.of(counted)

    @property
    def method(self) -> str:
        return str(self.record["method"])

    @property
    def choice(self) -> str | None:
        """The group that `compare` says to choose; None if it is too early to tell."""
        chosen: str | None = self.record.get("decision", {}).get("choose")
        return chosen

    @property
    def choices(self) -> dict[Any, Any]:
        """With `within`: for each parent that has a clear winner, that group's label."""
        if "chosen" not in self.columns:
            raise InputError("Only compare with within= chooses in each parent. See choice.")
        chosen, parent = np.flatnonzero(self.columns["chosen"]), self.record["inputs"]["within"]
        own, *others = (key for name, key in self.keys.items() if name != parent)
        labels = [key.take(chosen).to_pylist() for key in (own, *others)]
        winners = zip(*labels, strict=True) if others else labels[0]
        return dict(zip(self.keys[parent].take(chosen).to_pylist(), winners, strict=True))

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
        labels = {"group": self._own_labels}
        if within := self.record["inputs"].get("within"):
            labels["parent"] = as_text(self.keys[within])
        table = tables.to_arrow(labels, self.columns)
        return super().to_dict() | {"groups": table.to_pylist()}

    @property
    def model(self) -> Any:
        """A new, plain `pm.Model`: of the hyperparameters if learnt, else of every group's rate."""
        from bayescheck.analysis.backend.plain_model import plain_means, plain_model, plain_table

        groups, text = self._groups, self.record["inputs"]["hyperprior"]
        if text and "population" in self.record:
            assert self.counted is not None
            return plain_model(group_models.structured_model(self.counted, self.record))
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
        if self.method == "hierarchical" and self.draws is None:
            raise InputError("An unchecked hierarchy has no draws. Run it again with check=True.")
        values, prior = self.draws.sample.values if self.draws else None, self._prior
        if self._view.is_student:
            rates = student.posteriors(table)[chosen].draw(rng, (*shape, len(chosen)))
        elif "population" in self.record or isinstance(prior, Blend):
            assert self.counted is not None
            rates = group_models.structured_draws(self.counted, self.record, values, chosen, rng)
        elif values is None:
            posterior = table.population.update(prior, table.x[chosen], table.size[chosen])
            rates = posterior.draw(rng, (*shape, len(chosen)))
        else:
            rates = table.draw(values, rng, chosen)
        (name,) = table.population.family.space.variables
        coords = {"group": labels.take(chosen).to_pylist()}
        return from_dict({"posterior": {name: rates}}, dims={name: ["group"]}, coords=coords)

    def index_of(self, label: Any) -> int:
        wanted, labels = plain_label(label), joined_labels(self.keys)
        if (index := labels.index(wanted).as_py()) >= 0:
            return int(index)
        # Within parents, a group's own label will do if no other has it.
        if len(found := np.flatnonzero(np.array(self._own_labels) == wanted)) == 1:
            return int(found[0])
        raise unknown("group", wanted, labels[:1000].to_pylist())

    def page(self) -> Page:
        return group_pages.groups(self._view)

    @property
    def _own_labels(self) -> Any:
        return joined_labels({name: self.keys[name] for name in self.record["inputs"]["by"]})

    @property
    def _prior(self) -> GroupDistribution | Blend:
        return fixed.read_prior(self._groups.population, self.population_prior)[1]

    @property
    def _groups(self) -> Groups:
        population = next(one for one in POPULATIONS if one.fields[0] in self.columns)
        if "population" not in self.record:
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
        from bayescheck.render import (
            chain_figures,
            group_figures,
            population_figures,
            regression_figures,
        )

        view, prior = self._view, fixed.as_mixture(self._prior)
        figures = group_figures.figures(view)
        if group_figures.is_a_cloud(view) and prior.proper and prior.distributions != (Beta(1, 1),):
            simulated = group_models.replicates(self._groups, prior, self.counted, self.record)
            figures.append(population_figures.population(view, prior, *simulated))
        if (
            count := len(self.record.get("population", {}).get("covariates", ()))
        ) and self.parameters:
            first = len(self.parameters) - count
            figures.append(regression_figures.coefficients(self.record, count, first))
        # The hyperparameters' chains say nothing of a decision, unless they are why it is in doubt.
        if self.draws and (self.record["command"] == "smooth" or self.verdict.exit_status):
            figures.append(chain_figures.chains(self.draws.sample, self.draws.names))
        return figures
