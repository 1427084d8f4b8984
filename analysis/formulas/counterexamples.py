"""The simplest case in which a claim fails, and whose truth the PyMC model confirms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, Claim
from bayescheck.analysis.formulas.confirmation import MOST_TRIES, confirmed, spread
from bayescheck.analysis.formulas.outcome import Outcome
from bayescheck.analysis.formulas.sweep import Sweep
from bayescheck.analysis.formulas.trial import tried
from bayescheck.analysis.verdicts import Verdict

type Tried = tuple[Case, Outcome]


@dataclass(frozen=True)
class Counterexample:
    inputs: dict[str, Any]
    claimed: Any
    actual: Any

    @classmethod
    def of(cls, claim: Claim, case: Case, outcome: Outcome) -> Self:
        return cls(_inputs(claim, case), outcome.claimed, outcome.actual)


def simplest(claim: Claim, sweep: Sweep, failing: Sequence[Tried]) -> Tried | None:
    """A wrong number teaches more than an undefined one."""
    ranked = sorted(failing, key=lambda pair: not pair[1].is_defined)
    others = [ranked[i] for i in sorted(spread(range(len(ranked)), MOST_TRIES))]
    for case, outcome in (_shrunk(claim, sweep, *ranked[0]), *others):
        if (verdict := confirmed(claim, case)) is not Verdict.INCONCLUSIVE:
            return (case, outcome) if verdict is Verdict.AGREE else None
    return None


def _shrunk(claim: Claim, sweep: Sweep, case: Case, outcome: Outcome) -> Tried:
    while True:
        for other in sweep.simpler(case):
            result = tried(claim, other)
            if result and not result.holds and result.is_defined >= outcome.is_defined:
                case, outcome = other, result
                break
        else:
            return case, outcome


def _inputs(claim: Claim, case: Case) -> dict[str, Any]:
    """Enough to work the case by hand."""
    family, rows = case.model.family, case.draft.observations
    symbols = family.symbols(case.model.statistics)
    counts = [name for name in symbols if name.startswith("k")]
    wanted = {"n", *(counts or ["sum_x", "sum_log_x", "max_x"]), *claim.names}
    wanted |= {*case.draft.numbers, *family.constants}
    if rows is None:
        wanted.add("ss")
    if symbols.get("exposure", symbols["n"]) != symbols["n"]:
        wanted.add("exposure")
    inputs: dict[str, Any] = {
        name: _plain(x, is_of_whole_numbers=rows is not None)
        for name, x in (symbols | case.scope).items()
        if name in wanted
    }
    needs_rows = not counts or (claim.quantity in EVIDENCES and "exposure" in symbols)
    if rows and needs_rows:
        inputs["values"] = [_plain(x, is_of_whole_numbers=False) for x in rows]
    return inputs


def _plain(x: float, is_of_whole_numbers: bool) -> float:
    """A sum of whole numbers is whole, though it was kept as n times their mean."""
    slack = 1e-14 * abs(x) if is_of_whole_numbers else 0
    return round(x) if abs(x - np.round(x)) <= slack and abs(x) < 1e15 else float(x)
