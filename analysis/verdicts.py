"""Verdicts, and how the checks behind one combine."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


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
    """A deterministic check passes as `agree`; one that rests on draws, as `consistent`."""

    name: str
    verdict: Verdict
    detail: str

    @property
    def passed(self) -> bool:
        return self.verdict in (Verdict.AGREE, Verdict.CONSISTENT)


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """Any failure decides. Otherwise `agree` needs one deterministic pass."""
    found = set(verdicts)
    order = (Verdict.DISAGREE, Verdict.INCONCLUSIVE, Verdict.AGREE, Verdict.CONSISTENT)
    return next((verdict for verdict in order if verdict in found), Verdict.UNCHECKED)


def listed(values: Iterable[float]) -> str:
    """Numbers for a check's detail."""
    return ", ".join(f"{value:.10g}" for value in values)
