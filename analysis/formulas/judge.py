"""Test a claim over a sweep, and confirm the outcome on the PyMC model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.formulas.cases import Case, Sweep
from bayescheck.analysis.formulas.claim import Claim, Outcome
from bayescheck.analysis.formulas.hints import hint
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.posterior import Posterior

CASES = 200
_CONFIRMED = 3


@dataclass(frozen=True)
class Counterexample:
    inputs: dict[str, Any]
    claimed: Any
    actual: Any


@dataclass(frozen=True)
class Judgement:
    claim: str
    verdict: Verdict
    detail: str
    tested: int
    skipped: int
    failed: int = 0
    hint: str | None = None
    counterexample: Counterexample | None = None


def judge(claim: Claim, sweep: Sweep, cases: Sequence[Case]) -> Judgement:
    outcomes = [(case, outcome) for case in cases if (outcome := claim.test(case)) is not None]
    failing = [(case, outcome) for case, outcome in outcomes if not outcome.holds]
    passing = [case for case, outcome in outcomes if outcome.holds]
    counts = len(outcomes), len(cases) - len(outcomes)
    if not outcomes:
        detail = f"The {claim.quantity} is undefined in every case, so nothing was tested."
        return Judgement(claim.text, Verdict.INCONCLUSIVE, detail, *counts)
    if not failing:
        spread = passing[:: max(1, len(passing) // (2 * _CONFIRMED))][:_CONFIRMED]
        confirmations = [_on_model(claim, case) for case in spread]
        if Verdict.DISAGREE in confirmations or Verdict.AGREE not in confirmations:
            detail = "It matches the reference, which the PyMC model could not confirm."
            return Judgement(claim.text, Verdict.INCONCLUSIVE, detail, *counts)
        sizes = [case.model.statistics.n for case in passing]
        skipped = f"; {counts[1]} more were skipped as undefined" * (counts[1] > 0)
        detail = (
            f"It holds in all {counts[0]} cases tried, with n from {min(sizes):,.0f} to "
            f"{max(sizes):,.0f}{skipped}. That is evidence, not proof."
        )
        if len(cases) == 1:
            detail = f"It holds in the one case given, with n = {sizes[0]:,.0f}."
        return Judgement(claim.text, Verdict.AGREE, detail, *counts)
    # A wrong number teaches more than an undefined one.
    case, outcome = _shrink(claim, sweep, *min(failing, key=lambda pair: not _defined(pair[1])))
    if _on_model(claim, case) is not Verdict.AGREE:
        detail = "It differs from the reference, which the PyMC model could not confirm."
        return Judgement(claim.text, Verdict.INCONCLUSIVE, detail, *counts, len(failing))
    detail = (
        f"It fails in {len(failing)} of {counts[0]} cases; the simplest is confirmed on the "
        f"PyMC model. {outcome.note}"
    )
    found = hint(claim, [case, *(other for other, _ in failing)], passing)
    example = Counterexample(_inputs(case, claim), outcome.claimed, outcome.actual)
    return Judgement(
        claim.text, Verdict.DISAGREE, detail.strip(), *counts, len(failing), found, example
    )


def _defined(outcome: Outcome) -> bool:
    claimed = outcome.claimed
    return isinstance(claimed, str) or (claimed is not None and bool(np.isfinite(claimed)))


def _shrink(claim: Claim, sweep: Sweep, case: Case, outcome: Outcome) -> tuple[Case, Outcome]:
    while True:
        for other in sorted(sweep.simpler(case), key=lambda other: other.complexity):
            result = claim.test(other)
            if result and not result.holds and _defined(result) >= _defined(outcome):
                case, outcome = other, result
                break
        else:
            return case, outcome


def _on_model(claim: Claim, case: Case) -> Verdict:
    """The verdict on the figure that the claim was held to, from the routes of any fit."""
    kinds = {"var": "sd", "density": "posterior"}.get(claim.quantity, claim.quantity), "posterior"
    only = frozenset({"mle"} if claim.quantity == "mle" else {*kinds, "prior"})
    # An MLE can exist where the posterior does not.
    reference = case.reference or Posterior("search", case.model.space)
    report = crosscheck(case.model, settings=Settings(only=only), reference=reference)
    return Verdict.INCONCLUSIVE if report.withheld else report.verdict


def _inputs(case: Case, claim: Claim) -> dict[str, Any]:
    family = case.model.family
    basic = {"n", "k" if "k" in case.scope else "sum_x", *case.numbers, *claim.names, *vars(family)}
    inputs: dict[str, Any] = {
        name: int(x) if x % 1 == 0 and abs(x) < 1e15 else x
        for name, x in case.scope.items()
        if name in basic or name.startswith("k")
    }
    if case.observations and "k" not in inputs and "k1" not in inputs:
        inputs["values"] = [int(x) for x in case.observations]
    return inputs
