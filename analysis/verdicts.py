"""Verdicts, and the one rule by which checks earn them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

type Figure = str
"""Something printed that a check can vouch for, such as `log_evidence` or `mean[theta]`."""


class Verdict(StrEnum):
    AGREE = "agree"
    CONSISTENT = "consistent"
    UNCHECKED = "unchecked"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return {Verdict.DISAGREE: 1, Verdict.INCONCLUSIVE: 3}.get(self, 0)


@dataclass(frozen=True)
class Check:
    """A deterministic check passes as `agree`, and one that rests on draws as `consistent`.

    It fails as `disagree`, is unsure as `inconclusive`, and is `unchecked` if it does not apply.
    """

    name: str
    verdict: Verdict
    detail: str
    covers: tuple[Figure, ...] = ()
    """What it vouches for if it passed, and what is in doubt if it failed."""
    discrepancy: float | None = None
    tolerance: float | None = None
    """In the same units as the discrepancy."""

    @classmethod
    def not_applicable(cls, name: str, reason: str) -> "Check":
        return cls(name, Verdict.UNCHECKED, f"Does not apply: {reason}.")

    @property
    def passed(self) -> bool:
        return self.verdict in (Verdict.AGREE, Verdict.CONSISTENT)

    @property
    def applies(self) -> bool:
        return self.verdict is not Verdict.UNCHECKED


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """Any failure decides. Otherwise `agree` needs one deterministic pass."""
    found = set(verdicts)
    order = (Verdict.DISAGREE, Verdict.INCONCLUSIVE, Verdict.AGREE, Verdict.CONSISTENT)
    return next((verdict for verdict in order if verdict in found), Verdict.UNCHECKED)


def listed(values: Iterable[float]) -> str:
    """Numbers for a check's detail."""
    return ", ".join(f"{value:.10g}" for value in values)
