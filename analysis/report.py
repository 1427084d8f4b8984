"""What the pipeline finds: a posterior by each route, and the checks between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Literal

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.references import summaries
from bayescheck.analysis.references.summaries import Interval, Rope, Summary
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.settings import PointClaims
from bayescheck.analysis.verdicts import Check, Checklist, Figure, Verdict, in_words
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.weighted import Weighted
from bayescheck.models.errors import Caveat
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior


@dataclass(frozen=True)
class ReferenceEstimate:
    """A figure is None if it does not exist, or if it is withheld."""

    method: str
    mean: float | None
    sd: float | None
    median: float | None
    lower: float | None
    upper: float | None
    region: Sequence[Sequence[float]]
    map: float | None
    map_kind: Literal["interior", "boundary", "none"] | None
    error: float | None = None
    """In posterior sds: of the mean and the sd. It bounds the error in a probability too."""
    quantile_error: float | None = None
    """In posterior sds: of the median and the interval, where they are less sure."""


@dataclass(frozen=True)
class NutsEstimate:
    mean: float | None
    sd: float | None
    median: float | None
    lower: float | None
    upper: float | None
    mcse_mean: float | None
    ess_bulk: float | None
    ess_tail: float | None
    r_hat: float | None


@dataclass(frozen=True)
class ClaimedEstimate:
    map: float | None = None
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Estimate:
    """One scalar, by each route that gave it."""

    mle: float | None = None
    find_map: float | None = None
    reference: ReferenceEstimate | None = None
    nuts: NutsEstimate | None = None
    claim: ClaimedEstimate | None = None
    prob_in_rope: float | None = None


@dataclass(frozen=True)
class Closeness:
    """Of an approximation's marginal."""

    mean_error: float | None
    """Its mean less the posterior's, in posterior sds."""
    sd_ratio: float | None


@dataclass(frozen=True)
class Approximation:
    parameters: Mapping[str, Closeness]
    kl: float | None = None
    """KL(claim || posterior), in nats."""
    kl_error: float | None = None
    pareto_k: float | None = None
    outside: float | None = None
    """The claim's mass where the posterior has none. If there is any, the KL is infinite."""


@dataclass(frozen=True)
class Report:
    space: ParameterSpace
    interval: Interval = field(default_factory=Interval)
    reference: Posterior | None = None
    summaries: Sequence[Summary] = ()
    """Of the reference's marginals, before any figure is withheld."""
    weighed: Mapping[str, Weighted] = field(default_factory=dict)
    """By importance sampling, for each scalar that the reference gives no marginal."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By scalar, a range whose probability is printed."""
    claims: Sequence[Posterior] = ()
    points: PointClaims = field(default_factory=PointClaims)
    approximation: Approximation | None = None
    routes: Routes | None = None
    log_evidence: float | None = None
    mle: Array | None = None
    find_map: Array | None = None
    draws: Draws | None = None
    detectable_error: float | None = None
    checklist: Checklist = field(default_factory=Checklist)
    withheld: tuple[Figure, ...] = ()
    caveats: tuple[Caveat, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return self.checklist.verdict

    @property
    def marginals(self) -> dict[str, Marginal]:
        """Each scalar's reference distribution, where it has one."""
        exact = self.reference.marginals if self.reference else ()
        names = self.reference.space.names if self.reference else ()
        found = dict(zip(names, exact, strict=False)) | dict(self.weighed)
        return {name: found[name] for name in self.space.names if name in found}

    @cached_property
    def ropes(self) -> dict[str, Rope]:
        found = ((name, one) for name, one in self.marginals.items() if name in self.ranges)
        return {k: (self.ranges[k], summaries.probability(x, *self.ranges[k])) for k, x in found}

    @property
    def claimed(self) -> dict[str, Marginal]:
        pairs = (zip(claim.space.names, claim.marginals, strict=False) for claim in self.claims)
        return dict(chain.from_iterable(pairs))

    @property
    def trusted_draws(self) -> Array | None:
        """Chain by draw by scalar; None unless their diagnostics passed."""
        healthy = any(c.name == "diagnostics" and c.passed for c in self.checklist.checks)
        return self.draws.sample.values if healthy and self.draws else None

    def checked(self, *checks: Check, printed: Iterable[Figure] = ()) -> Report:
        return replace(self, checklist=self.checklist + Checklist(checks, tuple(printed)))

    def warning(self, code: str, message: str) -> Report:
        return replace(self, caveats=(*self.caveats, Caveat(code, message)))

    def withholding(self, figures: Iterable[Figure], reason: str) -> Report:
        if not (figures := tuple(dict.fromkeys(figures))):
            return self
        printed = tuple(figure for figure in self.checklist.printed if figure not in figures)
        return replace(
            self,
            log_evidence=None if "log_evidence" in figures else self.log_evidence,
            checklist=replace(self.checklist, printed=printed),
            withheld=self.withheld + figures,
        ).warning("withheld", f"Not given: {in_words(figures)}. {reason}")

    def estimates(self) -> dict[str, Estimate]:
        marginals, claimed = self.marginals, self.claimed
        return {
            name: self._estimate(i, marginals.get(name), claimed.get(name))
            for i, name in enumerate(self.space.names)
        }

    def _estimate(self, i: int, marginal: Marginal | None, claimed: Marginal | None) -> Estimate:
        reference = None if marginal is None else self._reference(i, marginal)
        mle, find_map = (
            None if x is None or i >= len(x) else float(x[i]) for x in (self.mle, self.find_map)
        )
        _, chance = self.ropes.get(self.space.names[i], (None, None))
        nuts = self._nuts(i, reference)
        return Estimate(mle, find_map, reference, nuts, self._claim(i, claimed), chance)

    def _reference(self, i: int, marginal: Marginal) -> ReferenceEstimate:
        assert self.reference is not None
        is_exact = i < len(self.summaries)
        summary = self.summaries[i] if is_exact else summaries.of_marginal(marginal, self.interval)
        has_mode = i < len(self.reference.space.names) and not self._is_withheld("map", i)
        mode = self.reference.mode if has_mode else None

        def given[T](kind: str, figure: T) -> T | None:
            return None if self._is_withheld(kind, i) else figure

        found = ReferenceEstimate(
            self.reference.method,
            given("mean", summary.mean),
            given("sd", summary.sd),
            given("median", summary.median),
            given("interval", summary.lower),
            given("interval", summary.upper),
            given("interval", summary.region) or (),
            mode.point[i] if mode and mode.point else None,
            mode.kind if mode else None,
            self.reference.error,
        )
        if not isinstance(marginal, Weighted):
            return found
        lower, median, upper = marginal.errors.quantiles
        errors = given("median", median), given("interval", max(lower, upper))
        quantile_error = max((error for error in errors if error is not None), default=None)
        return replace(
            found, method="importance", error=marginal.error, quantile_error=quantile_error
        )

    def _claim(self, i: int, marginal: Marginal | None) -> ClaimedEstimate | None:
        name, points = self.space.names[i], self.points
        given = {"map": points.map, "mean": points.mean, "sd": points.sd}
        figures = {kind: by_name[name] for kind, by_name in given.items() if name in by_name}
        if marginal is None:
            return ClaimedEstimate(**figures) if figures else None
        one = summaries.of_marginal(marginal, self.interval)
        whole = ClaimedEstimate(None, one.mean, one.sd, one.median, one.lower, one.upper)
        return replace(whole, **figures)

    def _nuts(self, i: int, reference: ReferenceEstimate | None) -> NutsEstimate | None:
        if self.draws is None:
            return None
        found = summaries.of_draws(self.draws.sample.of(i), self.interval)
        mixing = vars(self.draws.sample.mixing(i))
        nuts = NutsEstimate(found.mean, found.sd, found.median, found.lower, found.upper, **mixing)
        if self._is_withheld("draws", i):
            nuts = replace(nuts, mean=None, sd=None, median=None, lower=None, upper=None)
        # An estimate of a moment that the reference lacks would mean nothing.
        if reference is not None and reference.mean is None:
            nuts = replace(nuts, mean=None)
        if nuts.sd is None or (reference is not None and reference.sd is None):
            nuts = replace(nuts, sd=None, mcse_mean=None)
        return nuts

    def _is_withheld(self, kind: str, i: int) -> bool:
        return f"{kind}[{self.space.owners[i]}]" in self.withheld
