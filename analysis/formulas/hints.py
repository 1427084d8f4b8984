"""Explain a wrong claim by finding a known slip that would make it right in every case."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayescheck.analysis.formulas import figures, slips
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import Claim
from bayescheck.analysis.formulas.slips import Slip
from bayescheck.analysis.formulas.sweep import Sweep
from bayescheck.analysis.formulas.trial import tried
from bayescheck.models.errors import InputError

_MOST_CASES = 80


@dataclass(frozen=True)
class Hint:
    text: str
    is_of_the_pen: bool = False
    """Such a slip explains less than one of reasoning."""


def hint(
    claim: Claim, sweep: Sweep, failing: Sequence[Case], passing: Sequence[Case]
) -> Hint | None:
    """The cases come simplest first."""
    if claim.quantity in figures.MODES and passing and all(_on_bound(claim, x) for x in failing):
        return Hint(
            "The formula holds only for an interior mode. Here the density is highest on the "
            "boundary, where its derivative need not be zero."
        )
    # The simplest have too many ones and zeros to tell slips apart, so they are tried last.
    cases = [
        *failing[: _MOST_CASES // 2][::-1],
        *failing[_MOST_CASES // 2 :][-_MOST_CASES // 4 :],
        *passing[: _MOST_CASES // 4],
    ]
    made = (slip for slip in slips.of_reasoning(claim, sweep) if _explains(slip, cases))
    if first := next(made, None):
        second = next(made, None) if first.may_coincide else None
        return Hint(
            f"{first.text} Another slip gives the same formula. {second.text}"
            if second
            else first.text
        )
    written = (slip for slip in slips.of_the_pen(claim, sweep) if _explains(slip, cases))
    return next((Hint(slip.text, is_of_the_pen=True) for slip in written), None)


def _on_bound(claim: Claim, case: Case) -> bool:
    truth = figures.figure(case, claim.quantity, claim.subjects[0].at(case))
    return truth is not None and truth.on_bound


def _explains(slip: Slip, cases: Sequence[Case]) -> bool:
    tested = 0
    for case in cases:
        try:
            outcome = tried(slip.claim, case, slip.trial)
        except InputError:
            return False
        if outcome is not None and not outcome.holds:
            return False
        tested += outcome is not None
    return tested >= len(cases) / 4
