"""The result of `check_model`, `check_draws` and `diagnose`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayescheck.analysis.report import Report
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.models.distributions.base import Marginal
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results import curves, netcdf
from bayescheck.results.base import record_of
from bayescheck.results.marginals import PosteriorResult, evidence_of, modes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class DrawsResult(PosteriorResult):
    report: Report | None = None
    saved: Any = None
    """In place of the report, for a result that was loaded: all of its `draws.nc`."""

    @classmethod
    def of(cls, command: str, report: Report, seed: int | None) -> DrawsResult:
        assert report.draws is not None
        chains, length, _ = report.draws.sample.values.shape
        record = record_of(
            command,
            report.checklist,
            seed,
            report.caveats,
            {"chains": chains, "draws": length, "interval": report.interval},
            parameters=report.estimates(),
            withheld=report.withheld,
            detectable_error=report.detectable_error,
            **_of_posterior(report) if command != "diagnose" else {},
        )
        return cls(record, report.draws, report=report)

    @cached_property
    def posterior(self) -> Mapping[str, Marginal]:
        if self.report is not None:
            return self.report.marginals
        return curves.marginals_in(self._curves, "reference", self.record["parameters"])

    def page(self) -> Page:
        return pages.draws(self.record)

    @cached_property
    def _curves(self) -> Any:
        from xarray import Dataset

        if self.report is None:
            return (
                self.saved[curves.GROUP].to_dataset() if curves.GROUP in self.saved else Dataset()
            )
        return Dataset(
            curves.quantiles_of(self.report.marginals, "reference")
            | curves.quantiles_of(self.report.claimed, "claim")
            | curves.surfaces_of(self.report)
        )

    def _tree(self) -> Any:
        if self.report is None:
            return self.saved.drop_nodes(curves.GROUP, errors="ignore").copy(deep=True)
        if isinstance(self.report.routes, UserRoutes) and self.draws is not None:
            return netcdf.of_model(self.draws, self.report.routes.model)
        return super()._tree()

    def _saved_tree(self) -> Any:
        tree = self._tree()
        if self._curves:
            tree[curves.GROUP] = self._curves
        return tree

    def _figures(self) -> list[Figure]:
        from bayescheck.render import chain_figures, model_figures

        assert self.draws is not None
        sample, names = self.draws.sample, self.draws.names
        claimed = curves.marginals_in(self._curves, "claim", self.record["parameters"])
        figures = (
            chain_figures.chains(sample, list(self._symbols().values())),
            chain_figures.pairs(sample, names),
            chain_figures.energy(sample),
            model_figures.marginals(self.draws, self.posterior, claimed),
            model_figures.contours(self.draws, self._curves),
        )
        return list(filter(None, figures))


def _of_posterior(report: Report) -> Record:
    reference = report.reference
    return {
        "posterior": reference and reference.text,
        "claimed": [claim.text for claim in report.claims if claim.text],
        "modes": modes_of(reference),
        **evidence_of(report),
        "approximation": report.approximation,
    }
