"""The result of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.draws.reading import Draws
from bayescheck.analysis.fit import Estimate, witness_of
from bayescheck.analysis.problem import Problem
from bayescheck.analysis.references.solve import solve
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Columns, Kind, validate
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.families.registry import constants_of, make_family
from bayescheck.models.families.statistics import Stats
from bayescheck.models.priors.text import PriorText
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results import parameters
from bayescheck.results.base import Result, record_of, whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FitResult(Result):
    @classmethod
    def of(
        cls,
        problem: Problem,
        estimate: Estimate,
        rows: Columns | None,
        interval: Interval,
        seed: int,
        caveats: Sequence[Caveat],
        named: Record,
    ) -> "FitResult":
        family, stats, exact = problem.family, problem.stats, problem.closed_form
        names, reference = list(estimate.names), estimate.reference
        constants = {name: getattr(family, name) for name in constants_of(type(family))}
        mle = np.array(family.mle(stats), dtype=float)
        record = record_of(
            "fit",
            estimate.checks,
            seed,
            [*caveats, *estimate.caveats],
            {
                **named,
                "constants": constants,
                "prior": str(problem.prior),
                "statistics": stats,
                "interval": interval,
            },
            n=whole(stats.n),
            posterior=exact and exact.text,
            parameters=parameters.of_estimate(estimate, interval, mle.tolist()),
            modes=[
                {"point": dict(zip(names, b.point, strict=True)), "mass": b.mass}
                for b in reference.basins
            ],
            log_evidence=reference.log_evidence + family.log_base(stats)
            if problem.prior.proper
            else None,
            detectable_error=estimate.detectable_error,
            predictive_checks=[{"name": d.name, "p": d.p} for d in estimate.discrepancies],
        )
        draws = None
        if estimate.sample is not None:
            labels = constants.get("categories")
            shapes: Any = {"theta": (len(labels),)} if labels else dict.fromkeys(names, ())
            draws = Draws(estimate.sample, names, shapes, labels)
        return cls(record, draws, rows or {})

    @cached_property
    def problem(self) -> Problem:
        inputs = self.record["inputs"]
        family = make_family(inputs["family"], **inputs["constants"])
        stats = Stats(**inputs["statistics"])
        if isinstance(stats.total, list):
            stats = replace(stats, total=np.array(stats.total))
        return Problem(family, PriorText(inputs["prior"], family.domains).bind({}), stats)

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
        return self.problem.plain_model(self.observations)

    @cached_property
    def posterior(self) -> Mapping[str, Marginal]:
        """Each parameter's reference distribution, with `cdf`, `sf`, `ppf` and `logpdf`."""
        with np.errstate(all="ignore"):
            return dict(zip(self.record["parameters"], solve(self.problem).marginals, strict=True))

    @property
    def log_evidence(self) -> float | None:
        """log p(data); None under an improper prior, where it means nothing."""
        return self.record.get("log_evidence")

    def probability(
        self, parameter: str | None = None, *, above: float = -inf, below: float = inf
    ) -> float:
        """The posterior probability that a parameter, by default the first, lies in a range."""
        name = parameter or next(iter(self.posterior))
        if name not in self.posterior:
            raise unknown("parameter", name, self.posterior)
        if not above <= below:
            raise InputError(f"No value is above {above:g} and below {below:g}.")
        law = self.posterior[name]
        with np.errstate(all="ignore"):  # subtract within the smaller tail, which keeps its digits
            upper = law.cdf(above) > 0.5
            return float(
                law.sf(above) - law.sf(below) if upper else law.cdf(below) - law.cdf(above)
            )

    def predictive(self, *, trials: float | None = None, exposure: float | None = None) -> Any:
        """The distribution of one new observation, of so many trials or so much exposure.

        For a conjugate prior it is a frozen SciPy distribution; otherwise it reads like one.
        """
        from bayescheck.analysis.references.predictive import predictive

        family = self.problem.family
        takes = {role for layout in family.layouts for role in layout}
        takes |= {"trials"} if "categories" in vars(family) else set()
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
            return predictive(self.problem, design)

    def update(self, data: Any = None, *, seed: int | None = None, **arguments: Any) -> "FitResult":
        """Add a further batch, given as for `fit`. The result is one fit on all the data."""
        from bayescheck.api.fitting import update

        return update(self, data, seed, arguments)

    def page(self) -> Page:
        return pages.fit(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return parameters.flattened(self.record["parameters"])

    def _figures(self) -> list["Figure"]:
        from bayescheck.analysis.criticism.model_fit import discrepancies
        from bayescheck.render import chain_figures, fit_figures

        sample = self.draws.sample if self.draws else None
        figures = [fit_figures.posterior(self.record, self.problem, self.posterior, sample)]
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
                    discrepancies(self.problem.family, witness_of(self.observations), rows)
                )
            )
        return figures
