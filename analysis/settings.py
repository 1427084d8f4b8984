"""What is asked of the pipeline."""

from dataclasses import dataclass, field

from bayescheck.analysis.references.summaries import Interval


@dataclass(frozen=True)
class Settings:
    interval: Interval = field(default_factory=Interval)
    seed: int = 0
    check: bool = True
    """If false, only the reference is computed."""
    only: frozenset[str] | None = None
    """The kinds of figure that will be printed, if not all: the rest go unchecked."""

    def wants(self, *kinds: str) -> bool:
        return self.only is None or not self.only.isdisjoint(kinds)
