"""Try a claim in one case: in floats, and again precisely if that shows a mismatch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import isnan

import numpy as np

from bayescheck.analysis.checks.points import Truth
from bayescheck.analysis.formulas import figures
from bayescheck.analysis.formulas.arithmetic import Arithmetic
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.claim import EVIDENCES, FIGURES, Claim
from bayescheck.analysis.formulas.outcome import Outcome, Test, of_logs
from bayescheck.analysis.formulas.predictions import prediction_outcome
from bayescheck.analysis.formulas.shapes import shape_test
from bayescheck.models import formula
from bayescheck.models.errors import InvalidParameterError, NegligibleMassError

type Trial = Callable[[Claim, Case], Test | None]
"""Sets up a test; None where the truth is undefined."""


def as_claimed(claim: Claim, case: Case) -> Test | None:
    if claim.quantity in FIGURES:
        return figure_test(claim, figures.figure(case, claim.quantity, claim.subjects[0].at(case)))
    if claim.quantity in EVIDENCES:
        return figure_test(claim, _evidence(claim, case))
    if claim.quantity == "predictive":
        return partial(prediction_outcome, claim) if case.reference else None
    return shape_test(claim, case)


def tried(
    claim: Claim, case: Case, trial: Trial = as_claimed, thorough: bool = False
) -> Outcome | None:
    """None where there is nothing to test: the truth is undefined, or the formula is 0 / 0.

    A `thorough` trial settles a pass too, in case rounding has hidden a slip.
    """
    if any(isnan(case.scope.get(name, 0)) for name in claim.names):  # the mean of no data
        return None
    try:
        if (test := trial(claim, case)) is None:
            return None
        outcome = _run(test, Arithmetic(case, is_precise=False))
        if outcome is not None and outcome.holds and not thorough:
            return outcome
        outcome = _run(test, Arithmetic(case, is_precise=True, is_thorough=thorough))
    except formula.UndeterminedError:
        return None
    may_divide_by_zero = "n" in claim.names and not case.model.statistics.n
    return None if outcome and not outcome.is_defined and may_divide_by_zero else outcome


def figure_test(claim: Claim, truth: Truth | None) -> Test | None:
    if truth is None:
        return None

    def of_figure(arithmetic: Arithmetic) -> Outcome:
        claimed = arithmetic.number(claim.tree)
        return Outcome(truth.admits(claimed, claim.is_typed), claimed, truth.value)

    def of_its_log(arithmetic: Arithmetic) -> Outcome | None:
        if claim.is_typed:
            value = float(np.exp(truth.value))
            own = Truth(value, truth.error * value, value)
            return Outcome(own.admits(claimed := arithmetic.number(claim.tree)), claimed, value)
        log = arithmetic.log(claim.tree)
        return of_logs(truth.admits(log, is_typed=False), log, truth.value)

    return of_its_log if claim.quantity == "evidence" else of_figure


def _evidence(claim: Claim, case: Case) -> Truth | None:
    truth = figures.evidence(case.model, case.reference) if case.model.has_evidence else None
    if truth is None or not claim.lacks_constant:
        return truth
    return replace(truth, value=truth.value - figures.log_constant(case.model))


def _run(test: Test, arithmetic: Arithmetic) -> Outcome | None:
    try:
        return test(arithmetic)
    except NegligibleMassError:
        return None
    except InvalidParameterError as error:
        reference = arithmetic.case.reference
        actual = reference.text if reference else None
        return Outcome(False, None, actual or "prior times likelihood", str(error))
