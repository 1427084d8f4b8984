"""What the pipeline finds: a posterior by each route, and the checks between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.references import summaries
from bayescheck.analysis.references.summaries import Interval, Summary
from bayescheck.analysis.verdicts import Checklist, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior


@dataclass(frozen=True)
class ReferenceEstimate:
    """A figure is None if it does not exist, or if it is withheld."""

    method: str
    mean: float | None
    sd: float | None
    median: float
    lower: float
    upper: float
    region: Sequence[Sequence[float]]
    map: float | None
    map_kind: Literal["interior", "boundary", "none"]
    error: float | None = None
    """In posterior sds."""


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
class Estimate:
    """One scalar, by each route that gave it."""

    mle: float | None = None
    find_map: float | None = None
    reference: ReferenceEstimate | None = None
    nuts: NutsEstimate | None = None


@dataclass(frozen=True)
class Report:
    space: ParameterSpace
    interval: Interval = field(default_factory=Interval)
    reference: Posterior | None = None
    summaries: Sequence[Summary] = ()
    """Of the reference's marginals, before any figure is withheld."""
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
    def trusted_draws(self) -> Array | None:
        """Chain by draw by scalar; None unless their diagnostics passed."""
        healthy = any(c.name == "diagnostics" and c.passed for c in self.checklist.checks)
        return self.draws.sample.values if healthy and self.draws else None

    def warning(self, code: str, message: str) -> "Report":
        return replace(self, caveats=(*self.caveats, Caveat(code, message)))

    def withholding(self, figures: Iterable[Figure], reason: str) -> "Report":
        if not (figures := tuple(dict.fromkeys(figures))):
            return self
        printed = tuple(figure for figure in self.checklist.printed if figure not in figures)
        return replace(
            self,
            log_evidence=None if "log_evidence" in figures else self.log_evidence,
            checklist=replace(self.checklist, printed=printed),
            withheld=self.withheld + figures,
        ).warning("withheld", f"Not given: {', '.join(figures)}. {reason}")

    def estimates(self) -> dict[str, Estimate]:
        return {name: self._estimate(i) for i, name in enumerate(self.space.names)}

    def _estimate(self, i: int) -> Estimate:
        reference = self._reference(i) if i < len(self.summaries) else None
        mle, find_map = (
            None if x is None or i >= len(x) else float(x[i]) for x in (self.mle, self.find_map)
        )
        return Estimate(mle, find_map, reference, self._nuts(i, reference))

    def _reference(self, i: int) -> ReferenceEstimate:
        assert self.reference is not None and self.reference.mode is not None
        summary, mode = self.summaries[i], self.reference.mode
        return ReferenceEstimate(
            self.reference.method,
            None if self._is_withheld("mean", i) else summary.mean,
            None if self._is_withheld("sd", i) else summary.sd,
            summary.median,
            summary.lower,
            summary.upper,
            summary.region,
            mode.point[i] if mode.point else None,
            mode.kind,
            self.reference.error,
        )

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
