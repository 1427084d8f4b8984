"""The result of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np

from bayescheck.analysis.bayes_factor import BayesFactor, Odds, with_bayes_factor
from bayescheck.analysis.checks.weighed import with_weighed
from bayescheck.analysis.criticism import model_fit
from bayescheck.analysis.criticism.conflict import conflicts
from bayescheck.analysis.pipeline import crosscheck_along
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.report import Report
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.simulation.predictive import predictive
from bayescheck.analysis.verdicts import Verdict
from bayescheck.analysis.weighed_routes import WeighedRoutes, routes_to
from bayescheck.inputs import observations
from bayescheck.inputs.arguments import Exclusions, Given, entry_point, paths_of, present, seed_of
from bayescheck.inputs.hypotheses import null_of
from bayescheck.models.columns import Array, Kind, validate
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.weighted import Weighted
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.censored import for_roles
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data, FamilyModel, subsample_of
from bayescheck.models.families.mvnormal import MvNormal
from bayescheck.models.families.registry import make_family
from bayescheck.models.null import Null
from bayescheck.reading import ReadOptions
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import record_of, whole
from bayescheck.results.marginals import PosteriorResult, evidence_of, modes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_ROWS = 2**15
"""Of parameter values, for predictions that have no formula."""


@dataclass(frozen=True, repr=False, eq=False)
class FitResult(PosteriorResult):
    routes: Routes | None = None
    """Those that were taken, unless the result was loaded."""

    @classmethod
    def of(
        cls,
        routes: Routes,
        settings: Settings,
        caveats: Sequence[Caveat],
        named: Record,
        null: Null | None = None,
    ) -> Self:
        model = cast(FamilyModel, routes.model)
        report, bayes_factor = crosscheck_along(routes, settings=settings), None
        if null is not None:
            report, bayes_factor = with_bayes_factor(report, model, null, settings)
        reference, (discrepancies, misfits) = report.reference, model_fit.criticise(model, report)
        doubts = conflicts(model) if settings.check else ()
        inputs = {
            **named,
            "constants": model.family.constants,
            "prior": str(model.prior),
            "statistics": model.statistics.saved,
            "interval": settings.interval,
            "null": null and {null.name: null.value},
            "rope": settings.ropes or None,
        }
        record = record_of(
            "fit",
            report.checklist,
            settings.seed,
            [*caveats, *doubts, *report.caveats, *misfits],
            inputs,
            n=whole(model.statistics.n),
            posterior=reference and reference.text,
            parameters=report.estimates(),
            modes=modes_of(reference),
            **evidence_of(report),
            bayes_factor=bayes_factor,
            withheld=report.withheld,
            detectable_error=report.detectable_error,
            predictive_checks=[{"name": one.name, "p": one.p} for one in discrepancies],
        )
        return cls(record, report.draws, model.data.rows or {}, routes=report.routes)

    @cached_property
    def family_model(self) -> FamilyModel:
        """The family, the prior and the data."""
        inputs, family, rows = self.record["inputs"], self._family(), self.observations or None
        if family.needs_rows:
            data = Data.of(family, self.observations)
        else:
            known = {field.name for field in fields(family.record)} & inputs["statistics"].keys()
            saved = {name: np.asarray(inputs["statistics"][name], float)[()] for name in known}
            data = Data(family.record(**saved), rows, rows and subsample_of(rows))
        return FamilyModel(family, family.prior(inputs["prior"], data.statistics), data)

    def _family(self) -> AnyFamily:
        inputs = self.record["inputs"]
        return for_roles(make_family(inputs["family"], **inputs["constants"]), self.observations)

    @property
    def bayes_factor(self) -> BayesFactor | None:
        """None unless `null` was given, or if it is withheld."""
        if not (found := self.record.get("bayes_factor")):
            return None

        def figures(one: Record) -> Record:
            log = -inf if one["log_bf01"] is None else one["log_bf01"]
            with np.errstate(over="ignore"):
                return one | {
                    "log_bf01": log,
                    "bf01": float(np.exp(log)),
                    "bf10": float(np.exp(-log)),
                }

        widths = [Odds(**figures(one)) for one in found["widths"]]
        return BayesFactor(**figures(found | {"widths": widths}))

    @property
    def _roles(self) -> set[str]:
        """What the data hold beside their values, such as trials or exposure."""
        return {*self.observations, *(self.record["inputs"].get("columns") or ())}

    @property
    def interval(self) -> Interval:
        return Interval(**self.record["inputs"]["interval"])

    @property
    def model(self) -> Any:
        """A new, plain `pm.Model` on the observations themselves, to extend as you like."""
        if not self.observations:
            raise InputError(
                "The observations were too many to keep, or stayed on the Dask cluster, so there "
                "is no plain model."
            )
        from bayescheck.analysis.backend.plain_model import plain_model

        return plain_model(self.family_model)

    @cached_property
    def posterior(self) -> Mapping[str, Marginal]:
        routes = self._routes
        with np.errstate(all="ignore"):
            if (reference := routes.reference) is None:
                return {}
            report = Report(reference.space, self.interval, reference)
            if isinstance(routes, WeighedRoutes):
                report = with_weighed(report, routes)
        found = report.marginals
        for name, marginal in found.items():
            withheld = [f"{kind}[{name}]" in self.withheld for kind in ("mean", "sd")]
            order = [*withheld, True].index(True)
            if isinstance(marginal, Tabulated):
                found[name] = replace(marginal, order=order)
            elif isinstance(marginal, Weighted) and order < 2:
                found[name] = replace(marginal, moments=(marginal.mean if order else None, None))
        return found

    @cached_property
    def _routes(self) -> Routes:
        return self.routes or routes_to(self.family_model, self.seed or 0, self.interval.tails[0])

    @cached_property
    def _joint_rows(self) -> Array:
        """Equally weighted rows of parameter values: the reference's, or else NUTS's."""
        routes, rng = self._routes, np.random.default_rng(self.seed)
        with np.errstate(all="ignore"):
            if (reference := routes.reference) is not None and reference.draw:
                return reference.draw(_ROWS, rng)
            if isinstance(routes, WeighedRoutes) and (found := routes.joint_rows(_ROWS)):
                return found[0]
        if self.draws is None or self.verdict.exit_status:
            raise InputError("This result has neither a reference nor sound draws to predict from.")
        return np.concatenate(self.draws.sample.values)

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
            return predictive(self.family_model, design, lambda: self._joint_rows)

    @entry_point
    def update(
        self,
        data: Any = None,
        *,
        values: Given = None,
        successes: Given = None,
        trials: Given = None,
        exposure: Given = None,
        censored: Given = None,
        by: str | None = None,
        seed: int | None = None,
        missing: Literal["zero", "drop"] | None = None,
        encoding: str | None = None,
        decimal: Literal[".", ","] | None = None,
        sheet: str | None = None,
        header: bool = False,
        keep_totals: bool = False,
        exclude: Exclusions = None,
    ) -> Self:
        """Add a further batch, given as for `fit`. The result is one fit on all the data."""
        if "formula" in self.record["inputs"]:
            raise InputError(
                "A regression is not updated. Fit it to all the rows, or all the files."
            )
        given = present(
            values=values, successes=successes, trials=trials, exposure=exposure, censored=censored
        )
        source, roles = observations.sort_out(data, given)
        reading = ReadOptions(missing, encoding, decimal, sheet, header, keep_totals, exclude)
        both, caveats = observations.with_more(self.family_model, source, roles, by, reading)
        inputs, model = self.record["inputs"], self.family_model.updated(both)
        ends = (inputs.get("rope") or {}).items()
        ropes = {
            k: (-inf if low is None else low, inf if high is None else high)
            for k, (low, high) in ends
        }
        check = self.verdict is not Verdict.UNCHECKED
        settings = Settings(self.interval, seed_of(seed), check, ropes=ropes)
        named = {"family": inputs["family"], "columns": None}
        caveats = [*caveats, *model.vetted()]
        routes = routes_to(model, settings.seed, self.interval.tails[0])
        null = null_of(inputs.get("null"), model.space)
        result = self.of(routes, settings, caveats, named, null)
        return replace(result, sources=(*self.sources, *paths_of(source)))

    def page(self) -> Page:
        return pages.fit(self.record, self._roles)

    def _figures(self) -> list[Figure]:
        from bayescheck.render import fit_figures, model_figures

        sample = self.draws.sample if self.draws else None
        if not self.posterior:
            return self._figures_of_draws()
        if isinstance(self._family(), MvNormal):
            curves = model_figures.marginals(self.draws, self.posterior, {}) if self.draws else None
            return [*filter(None, [curves]), *self._figures_of_draws()]
        first = fit_figures.posterior(self.record, self.family_model, self.posterior, sample)
        return [first, *self._figures_of_draws()]

    def _figures_of_draws(self) -> list[Figure]:
        from bayescheck.render import chain_figures, fit_figures

        if self.draws is None:
            return []
        sample, symbols = self.draws.sample, self._symbols()
        figures = [chain_figures.ecdf(sample, self.posterior, symbols)] if self.posterior else []
        figures.append(chain_figures.chains(sample, list(symbols.values())))
        if self.observations and self.record["predictive_checks"]:
            rows, draws = subsample_of(self.observations), np.concatenate(sample.values)
            figures.append(
                fit_figures.predictive(model_fit.discrepancies(self._family(), rows, draws))
            )
        return figures
