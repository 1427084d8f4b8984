"""What is asked of the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bayescheck.analysis.draws.chains import Effort
from bayescheck.analysis.references.summaries import Interval


@dataclass(frozen=True)
class PointClaims:
    """Single figures that a user claims, by the name of each scalar."""

    map: Mapping[str, float] = field(default_factory=dict)
    mean: Mapping[str, float] = field(default_factory=dict)
    sd: Mapping[str, float] = field(default_factory=dict)
    log_evidence: float | None = None


@dataclass(frozen=True)
class Settings:
    interval: Interval = field(default_factory=Interval)
    seed: int = 0
    check: bool = True
    """If false, only the reference is computed."""
    only: frozenset[str] | None = None
    """The kinds of figure that will be printed, if not all: the rest go unchecked."""
    effort: Effort = field(default_factory=Effort)
    """Of the first run of NUTS."""
    points: PointClaims = field(default_factory=PointClaims)
    ropes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By scalar, a range whose probability is wanted."""
    approximate: bool = False
    """The claims are to be measured, and not tested."""

    def wants(self, *kinds: str) -> bool:
        return self.only is None or not self.only.isdisjoint(kinds)
