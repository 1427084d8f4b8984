"""The result of `check_model`, `check_draws` and `diagnose`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayescheck.analysis.draws.given import Examined
from bayescheck.analysis.fit import Estimate, multimodal
from bayescheck.analysis.references import summaries as figures
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.errors import Caveat
from bayescheck.render import pages
from bayescheck.render.page import Page
from bayescheck.results import parameters
from bayescheck.results.base import Result, record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DrawsResult(Result):
    @classmethod
    def of(cls, command: str, examined: Examined, seed: int | None) -> "DrawsResult":
        draws, reference, interval = examined.draws, examined.reference, Interval()
        sample = replace(draws.sample, values=draws.sample.values[:, :, : len(draws.names)])
        found = {
            name: {"nuts": parameters.of_draws(sample, i, interval)}
            for i, name in enumerate(draws.names)
        }
        caveats = [Caveat("limited-check", examined.scope)] if examined.scope else []
        if reference is not None:
            printed = [figures.of_marginal(law, interval) for law in reference.marginals]
            estimate = Estimate(
                draws.names[: len(printed)], reference, printed, examined.find_map, sample
            )
            found |= parameters.of_estimate(estimate, interval)
            caveats += multimodal(draws.names, reference.basins)
        chains, length, _ = sample.values.shape
        inputs = {"chains": chains, "draws": length, "interval": interval}
        record = record_of(
            command,
            examined.checks,
            seed,
            caveats,
            inputs,
            parameters=found,
            detectable_error=examined.detectable_error,
        )
        return cls(record, replace(draws, sample=sample))

    def page(self) -> Page:
        return pages.draws(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return parameters.flattened(self.record["parameters"])

    def _figures(self) -> list["Figure"]:
        from bayescheck.render import chain_figures

        assert self.draws is not None
        return [chain_figures.chains(self.draws.sample, self.draws.names)]
