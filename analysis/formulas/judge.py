"""Test a claim over a sweep, and confirm the outcome on the PyMC model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.assumptions import assumptions
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, Claim
from bayescheck.analysis.formulas.confirmation import are_confirmed, spread
from bayescheck.analysis.formulas.counterexamples import Counterexample, simplest
from bayescheck.analysis.formulas.curves import Curve, curve_of
from bayescheck.analysis.formulas.hints import Hint, hint
from bayescheck.analysis.formulas.outcome import Outcome
from bayescheck.analysis.formulas.sweep import ON_REQUEST, Sweep
from bayescheck.analysis.formulas.trial import tried
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models import formula
from bayescheck.models.errors import InputError, unknown

_THOROUGH = 2
"""Cases in which a pass is settled precisely too."""
_PLAINLY_WRONG, _THINNING = 20, 6
"""Each failure is settled precisely, which is slow. After so many, one case in so many is tried."""
_SCREENED = 12
"""Cases that rank a claim's readings."""

type Drawing = Callable[[], Curve | None]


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
        if own.where and (strangers := own.where.names - {*own.symbols, *own.drafts.names}):
            raise unknown("name in --where:", min(strangers), own.symbols)
        return own, own.cases(np.random.default_rng(seed))

    for readings in claims:
        first = readings[0]
        names = first.names | (sweep.where.names if sweep.where else set())
        names |= {"log_base"} if first.quantity in EVIDENCES else set()
        yield _best_of(readings, *swept(first.held, frozenset(names & set(ON_REQUEST))))


def _best_of(readings: Sequence[Claim], sweep: Sweep, cases: Sequence[Case]) -> Judged:
    """A claim is wrong only if every reading is. Then the best explained is shown."""

    def failures(claim: Claim) -> int:
        outcomes = (tried(claim, case) for case in spread(cases, _SCREENED))
        return sum(outcome is not None and not outcome.holds for outcome in outcomes)

    judged = []
    # Of two that are equally wrong, the later is likelier meant: it is on the prior's scale.
    ranked = list(reversed(readings))
    for claim in sorted(ranked, key=failures) if readings[1:] else readings:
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
    trials = list(_trials(claim, cases))
    outcomes = [(case, outcome) for case, outcome in trials if outcome]
    failing = [(case, outcome) for case, outcome in outcomes if not outcome.holds]
    passing = [case for case, outcome in outcomes if outcome.holds]
    counts = len(outcomes), len(trials) - len(outcomes), len(failing)

    def plain(verdict: Verdict, detail: str) -> Judged:
        return Judged(Judgement(claim.text, verdict, detail, *counts))

    if not outcomes:
        return plain(Verdict.INCONCLUSIVE, _why_untested(claim, cases))
    if not failing and are_confirmed(claim, passing):
        return plain(Verdict.AGREE, _of_passes(passing, len(cases)))
    if not failing:
        detail = "It matches the reference, which the PyMC model could not confirm."
        return plain(Verdict.INCONCLUSIVE, detail)
    if (found := simplest(claim, sweep, failing)) is None:
        detail = "It differs from the reference, which the PyMC model could not confirm."
        return plain(Verdict.INCONCLUSIVE, detail)
    case, outcome = found
    detail = f"It fails in {len(failing)} of {len(outcomes)} cases; the one shown is"
    detail = "It fails in the one case given, which is" if len(cases) == 1 else detail
    detail = f"{detail} confirmed on the PyMC model. {outcome.note}".strip()
    lesson = hint(claim, sweep, [case, *(other for other, _ in failing)], passing)
    example = Counterexample.of(claim, case, outcome)
    text = lesson.text if lesson else None
    judgement = Judgement(claim.text, Verdict.DISAGREE, detail, *counts, text, example)
    # A fresh case holds no compiled code, so the result can be pickled.
    return Judged(judgement, partial(curve_of, claim, case.under(), outcome), lesson)


def _trials(claim: Claim, cases: Sequence[Case]) -> Iterator[tuple[Case, Outcome | None]]:
    few, failures = spread(cases, _THOROUGH), 0
    for i, case in enumerate(cases):
        if failures < _PLAINLY_WRONG or i % _THINNING == 0:
            outcome = tried(claim, case, thorough=case in few)
            failures += outcome is not None and not outcome.holds
            yield case, outcome


def _why_untested(claim: Claim, cases: Sequence[Case]) -> str:
    needs_monotone = claim.quantity not in (*figures.MOMENTS, "mle")
    for subject in (one for one in claim.subjects if not one.is_plain):
        scales = []
        for case in cases:
            with suppress(formula.UndeterminedError):
                scales += [subject.at(case)] if case.model.statistics.n > 1 else []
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


def _of_passes(passing: Sequence[Case], count: int) -> str:
    sizes = [case.model.statistics.n for case in passing]
    if count == 1:
        return f"It holds in the one case given, with n = {sizes[0]:,.0f}."
    span = f"from {min(sizes):,.0f} to {max(sizes):,.0f}" if np.ptp(sizes) else f"= {sizes[0]:,.0f}"
    detail = f"It holds in all {len(passing)} cases tried, with n {span}"
    if skipped := count - len(passing):
        detail += f"; {skipped} more were skipped as undefined or out of reach"
    return f"{detail}. That is evidence, not proof."
