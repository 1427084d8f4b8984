"""The result of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayescheck.analysis.criticism import model_fit
from bayescheck.analysis.criticism.conflict import conflicts
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.simulation.predictive import predictive
from bayescheck.analysis.verdicts import Verdict
from bayescheck.inputs import observations
from bayescheck.inputs.arguments import Given, entry_point, paths_of, present, seed_of
from bayescheck.models.columns import Kind, validate
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.model import Data, FamilyModel, subsample_of
from bayescheck.models.families.registry import constants_of, make_family
from bayescheck.reading import ReadOptions
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import record_of, whole
from bayescheck.results.marginals import PosteriorResult, modes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FitResult(PosteriorResult):
    @classmethod
    def of(
        cls, model: FamilyModel, settings: Settings, caveats: Sequence[Caveat], named: Record
    ) -> Self:
        report, family = crosscheck(model, settings=settings), model.family
        reference, (discrepancies, misfits) = report.reference, model_fit.criticise(model, report)
        assert reference is not None
        doubts = conflicts(model) if settings.check else ()
        inputs = {
            **named,
            "constants": {name: getattr(family, name) for name in constants_of(type(family))},
            "prior": str(model.prior),
            "statistics": model.statistics,
            "interval": settings.interval,
        }
        record = record_of(
            "fit",
            report.checklist,
            settings.seed,
            [*caveats, *doubts, *report.caveats, *misfits],
            inputs,
            n=whole(model.statistics.n),
            posterior=reference.text,
            parameters=report.estimates(),
            modes=modes_of(reference),
            log_evidence=report.log_evidence,
            withheld=report.withheld,
            detectable_error=report.detectable_error,
            predictive_checks=[{"name": one.name, "p": one.p} for one in discrepancies],
        )
        return cls(record, report.draws, model.data.rows or {})

    @cached_property
    def family_model(self) -> FamilyModel:
        """The family, the prior and the data."""
        inputs = self.record["inputs"]
        family = make_family(inputs["family"], **inputs["constants"])
        saved = {field.name: inputs["statistics"][field.name] for field in fields(family.record)}
        if isinstance(saved["total"], list):
            saved["total"] = np.array(saved["total"])
        rows = self.observations or None
        data = Data(family.record(**saved), rows, rows and subsample_of(rows))
        return FamilyModel(family, family.prior_text(inputs["prior"]).bind({}), data)

    @property
    def interval(self) -> Interval:
        return Interval(**self.record["inputs"]["interval"])

    @property
    def model(self) -> Any:
        """A new, plain `pm.Model` on the observations themselves, to extend as you like."""
        if not self.observations:
            raise InputError(
                "The observations stayed on the Dask cluster, so there is no plain model."
            )
        from bayescheck.analysis.backend.plain_model import plain_model

        return plain_model(self.family_model)

    @cached_property
    def posterior(self) -> Mapping[str, Marginal]:
        with np.errstate(all="ignore"):
            reference = Routes(self.family_model).reference
        assert reference is not None
        found = dict(zip(reference.space.names, reference.marginals, strict=True))
        for name, marginal in found.items():
            if isinstance(marginal, Tabulated):
                withheld = [f"{kind}[{name}]" in self.withheld for kind in ("mean", "sd")]
                found[name] = replace(marginal, order=[*withheld, True].index(True))
        return found

    def predictive(self, *, trials: float | None = None, exposure: float | None = None) -> Any:
        """The distribution of one new observation, of so many trials or so much exposure.

        For a conjugate prior it is a frozen SciPy distribution; otherwise it reads like one.
        """
        family = self.family_model.family
        takes = {role for layout in family.layouts for role in layout}
        takes |= {"trials"} if family.space.is_simplex else set()
        design: Any = {}
        for role, amount, kind in (
            ("trials", trials, Kind.COUNT),
            ("exposure", exposure, Kind.POSITIVE),
        ):
            if amount is not None:
                if role not in takes:
                    raise InputError(f"An observation of this family has no {role}.")
                validate({"values": np.array([float(amount)])}, {"values": kind})
                design[role] = float(amount)
        with np.errstate(all="ignore"):
            return predictive(self.family_model, design)

    @entry_point
    def update(
        self,
        data: Any = None,
        *,
        values: Given = None,
        successes: Given = None,
        trials: Given = None,
        exposure: Given = None,
        by: str | None = None,
        seed: int | None = None,
        **reading: Any,
    ) -> Self:
        """Add a further batch, given as for `fit`. The result is one fit on all the data."""
        given = present(values=values, successes=successes, trials=trials, exposure=exposure)
        source, roles = observations.sort_out(data, given)
        both, caveats = observations.with_more(
            self.family_model, source, roles, by, ReadOptions(**reading)
        )
        settings = Settings(self.interval, seed_of(seed), self.verdict is not Verdict.UNCHECKED)
        named = {"family": self.record["inputs"]["family"], "columns": None}
        result = self.of(replace(self.family_model, data=both), settings, caveats, named)
        return replace(result, sources=(*self.sources, *paths_of(source)))

    def page(self) -> Page:
        return pages.fit(self.record)

    def _figures(self) -> list["Figure"]:
        from bayescheck.render import chain_figures, fit_figures

        sample = self.draws.sample if self.draws else None
        figures = [fit_figures.posterior(self.record, self.family_model, self.posterior, sample)]
        if sample is None:
            return figures
        figures += [
            chain_figures.ecdf(sample, self.posterior),
            chain_figures.chains(sample, list(self.posterior)),
        ]
        if self.observations and self.record["predictive_checks"]:
            rows = sample.values.reshape(-1, len(self.posterior))
            figures.append(
                fit_figures.predictive(
                    model_fit.discrepancies(
                        self.family_model.family, subsample_of(self.observations), rows
                    )
                )
            )
        return figures
