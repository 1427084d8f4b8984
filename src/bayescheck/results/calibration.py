"""The result of `calibrate`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bayescheck.analysis.verdicts import Check, Checklist
from bayescheck.models.columns import Array
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import Result, record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CalibrationResult(Result):
    @classmethod
    def of(
        cls,
        names: Sequence[str],
        ranks: Array,
        p_values: Array,
        checks: Sequence[Check],
        inputs: Record,
        seed: int,
    ) -> CalibrationResult:
        quantities = {
            name: {
                "p": p,
                "coverage_50": (abs(u - 0.5) < 0.25).mean(),
                "coverage_90": (abs(u - 0.5) < 0.45).mean(),
                "ranks": u,
            }
            for name, u, p in zip(names, ranks.T, p_values, strict=True)
        }
        return cls(
            record_of(
                "calibrate", Checklist(tuple(checks)), seed, (), inputs, quantities=quantities
            )
        )

    def page(self) -> Page:
        return pages.calibration(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        found = self.record["quantities"]
        return {name: {k: v for k, v in row.items() if k != "ranks"} for name, row in found.items()}

    def _figures(self) -> list[Figure]:
        from bayescheck.render import chain_figures

        return [chain_figures.calibration(self.record["quantities"])]
