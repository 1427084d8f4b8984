"""Test a claim over a sweep, and confirm the outcome on the PyMC model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.assumptions import assumptions
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, Claim
from bayescheck.analysis.formulas.confirmation import confirmed
from bayescheck.analysis.formulas.curves import Curve, curve_of
from bayescheck.analysis.formulas.hints import Hint, hint
from bayescheck.analysis.formulas.outcome import Outcome
from bayescheck.analysis.formulas.sweep import ON_REQUEST, Sweep
from bayescheck.analysis.formulas.trial import tried
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.families.registry import constants_of

_CONFIRMED = 2
_MOST_TRIES = 12
"""Cases on which a confirmation is tried, before giving up."""
_SCREENED = 12
"""Cases that rank a claim's readings."""

type Tried = tuple[Case, Outcome]
type Drawing = Callable[[], Curve | None]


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
    assumed: Sequence[str] = ()


@dataclass(frozen=True)
class Judged:
    judgement: Judgement
    drawing: Drawing | None = None
    """Works out the counterexample's curves, on request."""
    hint: Hint | None = None


def judge_all(claims: Sequence[Sequence[Claim]], sweep: Sweep, seed: int) -> Iterator[Judged]:
    """Each claim comes as its readings."""

    @cache
    def swept(held: str | None, named: frozenset[str]) -> tuple[Sweep, list[Case]]:
        own = replace(sweep, held=held, named=named)
        if own.where and (strangers := own.where.names - {*own.symbols, *own.swept}):
            raise unknown("name in --where:", min(strangers), own.symbols)
        return own, own.cases(np.random.default_rng(seed))

    for readings in claims:
        first = readings[0]
        names = first.names | (sweep.where.names if sweep.where else set())
        names |= {"log_base"} if first.quantity in EVIDENCES else set()
        yield _best_of(readings, *swept(first.held, frozenset(names & {*ON_REQUEST, "log_base"})))


def _best_of(readings: Sequence[Claim], sweep: Sweep, cases: Sequence[Case]) -> Judged:
    """A claim is wrong only if every reading is. Then the best explained is shown."""

    def failures(claim: Claim) -> int:
        outcomes = (tried(claim, case) for case in _spread(cases, _SCREENED))
        return sum(outcome is not None and not outcome.holds for outcome in outcomes)

    judged = []
    last_first = readings[
        ::-1
    ]  # of two that are equally wrong, the prior's scale is likelier meant
    for claim in sorted(last_first, key=failures) if readings[1:] else readings:
        one = _judge(claim, sweep, cases)
        one = replace(one, judgement=replace(one.judgement, assumed=assumptions(claim, sweep)))
        if one.judgement.verdict is Verdict.AGREE:
            return one
        judged.append(one)
    return min(judged, key=_preference)


def _preference(judged: Judged) -> tuple[bool, ...]:
    is_wrong, hint = judged.judgement.verdict is Verdict.DISAGREE, judged.hint
    return is_wrong, hint is None, hint is not None and hint.is_of_the_pen


def _judge(claim: Claim, sweep: Sweep, cases: Sequence[Case]) -> Judged:
    few = _spread(cases, _CONFIRMED)
    outcomes = [
        (case, outcome) for case in cases if (outcome := tried(claim, case, thorough=case in few))
    ]
    failing = [(case, outcome) for case, outcome in outcomes if not outcome.holds]
    passing = [case for case, outcome in outcomes if outcome.holds]
    counts = len(outcomes), len(cases) - len(outcomes), len(failing)

    def plain(verdict: Verdict, detail: str) -> Judged:
        return Judged(Judgement(claim.text, verdict, detail, *counts))

    if not outcomes:
        return plain(Verdict.INCONCLUSIVE, _why_untested(claim, cases))
    if not failing:
        return plain(*_of_passes(claim, passing, len(cases)))
    if (found := _counterexample(claim, sweep, failing)) is None:
        detail = "It differs from the reference, which the PyMC model could not confirm."
        return plain(Verdict.INCONCLUSIVE, detail)
    case, outcome = found
    detail = f"It fails in {len(failing)} of {len(outcomes)} cases; the one shown is"
    detail = "It fails in the one case given, which is" if len(cases) == 1 else detail
    detail = f"{detail} confirmed on the PyMC model. {outcome.note}".strip()
    lesson = hint(claim, sweep, [case, *(other for other, _ in failing)], passing)
    example = Counterexample(_inputs(case, claim), outcome.claimed, outcome.actual)
    text = lesson.text if lesson else None
    judgement = Judgement(claim.text, Verdict.DISAGREE, detail, *counts, text, example)
    return Judged(judgement, lambda: curve_of(claim, case, outcome), lesson)


def _why_untested(claim: Claim, cases: Sequence[Case]) -> str:
    needs_monotone = claim.quantity not in (*figures.MOMENTS, "mle")
    for subject in (one for one in claim.subjects if not one.is_plain):
        scales = [subject.at(case) for case in cases if case.model.statistics.n > 1]
        if scales and not any(scale.is_defined for scale in scales):
            raise InputError(f"{subject} is not defined for every value of {subject.name}.")
        if scales and needs_monotone and not any(scale.direction for scale in scales):
            raise InputError(
                f"{subject} is not a monotone function of {subject.name}, so only its mean, sd, "
                "var and mle can be claimed."
            )
    if claim.quantity in EVIDENCES and not cases[0].model.has_evidence:
        return "The prior is improper, so there is no evidence to test."
    return (
        f"The {claim.quantity}, or the formula, is undefined in every case, so nothing was tested."
    )


def _of_passes(claim: Claim, passing: Sequence[Case], count: int) -> tuple[Verdict, str]:
    verdicts: list[Verdict] = []
    for case in _spread(passing, _MOST_TRIES):
        if verdicts.count(Verdict.AGREE) < _CONFIRMED:
            verdicts.append(confirmed(claim, case))
    if Verdict.DISAGREE in verdicts or Verdict.AGREE not in verdicts:
        return (
            Verdict.INCONCLUSIVE,
            "It matches the reference, which the PyMC model could not confirm.",
        )
    sizes = [case.model.statistics.n for case in passing]
    if count == 1:
        return Verdict.AGREE, f"It holds in the one case given, with n = {sizes[0]:,.0f}."
    span = f"from {min(sizes):,.0f} to {max(sizes):,.0f}" if np.ptp(sizes) else f"= {sizes[0]:,.0f}"
    skipped = (
        f"; {count - len(passing)} more were skipped as undefined or out of reach"
        if len(passing) < count
        else ""
    )
    return Verdict.AGREE, (
        f"It holds in all {len(passing)} cases tried, with n {span}{skipped}. That is evidence, "
        "not proof."
    )


def _spread[T](cases: Sequence[T], count: int) -> list[T]:
    """The first is of middling complexity, since the simplest are too symmetric to show a fault.
    The most complex are left out: a second route may not reach them."""
    shares = (0.45 + 0.382 * np.arange(count)) % 1
    return [cases[i] for i in dict.fromkeys((0.8 * len(cases) * shares).astype(int))]


def _counterexample(claim: Claim, sweep: Sweep, failing: list[Tried]) -> Tried | None:
    """The simplest that can be confirmed. A wrong number teaches more than an undefined one."""
    ranked = sorted(failing, key=lambda pair: not pair[1].is_defined)
    others = [ranked[i] for i in sorted(_spread(range(len(ranked)), _MOST_TRIES))]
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


def _inputs(case: Case, claim: Claim) -> dict[str, Any]:
    """Enough to work the case by hand."""
    scope, draft = case.scope, case.draft
    is_count = "k" in scope or "k1" in scope
    data = {"n", "k"} if is_count else {"n", "sum_x", "sum_log_x"}
    data |= set() if draft.observations is not None else {"ss"}
    data |= {"exposure"} if scope.get("exposure", scope["n"]) != scope["n"] else set()
    wanted = {*data, *draft.numbers, *claim.names, *constants_of(type(case.model.family))}
    first = case.model.family.symbols(case.model.statistics)
    inputs: dict[str, Any] = {
        name: _tidy(x) if draft.observations is not None else _whole(x)
        for name, x in (first | scope).items()
        if name in wanted or (name in first and name.startswith("k"))
    }
    if draft.observations and (
        not is_count or (claim.quantity in EVIDENCES and "exposure" in scope)
    ):
        inputs["values"] = [int(x) for x in draft.observations]
    return inputs


def _whole(x: float) -> float:
    return int(x) if x % 1 == 0 and abs(x) < 1e15 else float(x)


def _tidy(x: float) -> float:
    """A sum of whole numbers is whole, though it was kept as n times their mean."""
    return _whole(round(x) if abs(x - np.round(x)) < 1e-12 else x)
