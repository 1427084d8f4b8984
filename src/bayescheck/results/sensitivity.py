"""The result of `fit` under several priors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from bayescheck.analysis.verdicts import Check
from bayescheck.render import pages, verdicts
from bayescheck.render.page import Page
from bayescheck.results.base import Result, of_parts, record_of
from bayescheck.results.fit import FitResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SensitivityResult(Result):
    @classmethod
    def of(cls, fits: Sequence[FitResult]) -> SensitivityResult:
        records = [fit.record for fit in fits]
        checks = [Check(f"prior {i + 1}", fit.verdict, _outcome(fit)) for i, fit in enumerate(fits)]
        movement = {}
        for name in records[0]["parameters"]:
            each = (record["parameters"][name] for record in records)
            found = [one["reference"] or one["nuts"] for one in each]
            if any(None in (one["median"], one["lower"]) for one in found):
                continue
            spread = min(f["sd"] or (f["upper"] - f["lower"]) / 4 for f in found)
            movement[name] = {
                key: (max(f[key] for f in found) - min(f[key] for f in found)) / spread
                for key in ("median", "lower", "upper")
            }
        caveats = dict.fromkeys(caveat for fit in fits for caveat in fit.warnings)
        inputs = records[0]["inputs"] | {"prior": [record["inputs"]["prior"] for record in records]}
        record = record_of(
            "sensitivity",
            of_parts(checks),
            fits[0].seed,
            caveats,
            inputs,
            n=records[0]["n"],
            movement=movement,
            fits=records,
        )
        return cls(record, parts=fits, sources=fits[0].sources)

    @property
    def fits(self) -> Sequence[FitResult]:
        return cast(Sequence[FitResult], self.parts)

    def page(self) -> Page:
        return pages.sensitivity(self.record, self.fits[0]._roles)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return {
            f"{name}, prior {i + 1}": {
                "prior": fit.record["inputs"]["prior"],
                **row,
                "log_evidence": fit.log_evidence,
            }
            for i, fit in enumerate(self.fits)
            for name, row in fit._rows().items()
        }

    def _figures(self) -> list[Figure]:
        from bayescheck.render import fit_figures

        posteriors = [fit.posterior for fit in self.fits]
        is_drawable = self.record["movement"] and all(posteriors)
        symbols = self.fits[0]._symbols()
        return [fit_figures.sensitivity(self.record, posteriors, symbols)] if is_drawable else []


def _outcome(fit: FitResult) -> str:
    failures = (one.detail for one in fit.checks if one.applies and not one.passed)
    return " ".join(failures) or verdicts.reason(fit.record)
