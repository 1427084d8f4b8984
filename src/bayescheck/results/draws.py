"""The result of `check_model`, `check_draws` and `diagnose`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bayescheck.analysis.report import Report
from bayescheck.render import pages
from bayescheck.render.page import Page
from bayescheck.results import parameters
from bayescheck.results.base import Result, record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DrawsResult(Result):
    @classmethod
    def of(cls, command: str, report: Report, seed: int | None) -> "DrawsResult":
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
        )
        return cls(record, report.draws)

    def page(self) -> Page:
        return pages.draws(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return parameters.flattened(self.parameters)

    def _figures(self) -> list["Figure"]:
        from bayescheck.render import chain_figures

        assert self.draws is not None
        sample, names = self.draws.sample, self.draws.names
        figures = chain_figures.pairs(sample, names), chain_figures.energy(sample)
        return [chain_figures.chains(sample, names), *filter(None, figures)]
