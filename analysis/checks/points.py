"""Claimed means, sds and log evidence against the reference, or else against the draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE
from bayescheck.analysis.draws.chains import effective_size
from bayescheck.analysis.references.summaries import spread_of
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Check, Verdict, lowest
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.weighted import Weighted

COARSEST = 0.01
"""In sds. A claim may be the truth rounded to the digits that it shows, up to this much."""
EVIDENCE_UNIT = 5.0
"""What stands in for the sd of a log evidence."""
_BOUNDS_APART = 2.0
"""Stated errors, which makes six standard errors."""
_MCSE_APART = 5.5


@dataclass(frozen=True)
class Truth:
    """A figure that a claim is held to."""

    value: float
    error: float
    unit: float
    """The posterior sd, or what stands in for it."""
    on_bound: bool = False

    def tolerance(self, claimed: float, is_typed: bool = True) -> float:
        """A number that was typed, and not computed, may have been rounded."""
        return self.error + (rounding_of(claimed, COARSEST * self.unit) if is_typed else 0.0)

    def admits(self, claimed: float, is_typed: bool = True) -> bool:
        return bool(abs(claimed - self.value) <= self.tolerance(claimed, is_typed))


def rounding_of(claimed: float, coarsest: float) -> float:
    """Half a unit in its last digit, if that is fine enough to count as rounding."""
    half = 10.0 ** int(Decimal(repr(claimed)).as_tuple().exponent) / 2
    return half if half <= coarsest and claimed % 1 else 0.0


def check_moments(report: Report, kind: str, claimed: Mapping[str, float]) -> Check:
    """`kind` is mean or sd."""
    marginals = report.marginals
    checks = [_of_moment(report, kind, name, x, marginals.get(name)) for name, x in claimed.items()]
    verdict = lowest(check.verdict for check in checks)
    ranked = (check for check in checks if check.verdict is verdict)
    worst = max(ranked, key=lambda check: check.discrepancy or 0)
    detail = worst.detail
    if worst.passed:
        route = "the reference's" if verdict is Verdict.AGREE else "the posterior's"
        detail = (
            f"Each claimed {kind} is {route}, to {max(c.tolerance or 0 for c in checks):.0e} sd."
        )
    covers = (f"claimed_{kind}",)
    return Check(f"claimed {kind}", verdict, detail, covers, worst.discrepancy, worst.tolerance)


def check_log_evidence(report: Report, claimed: float) -> Check:
    name, covers, reference = "claimed evidence", ("claimed_log_evidence",), report.reference
    if reference is None or report.log_evidence is None:
        assert report.routes is not None
        reason = "no closed form or integral gives one to compare it with"
        if not report.routes.model.has_evidence:
            reason = "the prior is improper, or cut short by a transform, so the model has none"
        return Check(name, Verdict.INCONCLUSIVE, f"The log evidence cannot be checked: {reason}.")
    error = FIGURE_TOLERANCE + 10 * reference.error + reference.evidence_rounding
    error += _BOUNDS_APART * reference.evidence_error
    truth = Truth(report.log_evidence, error, EVIDENCE_UNIT)
    gap, allowed = abs(claimed - truth.value), truth.tolerance(claimed)
    if not truth.admits(claimed):
        detail = f"The log evidence is {report.log_evidence:.8g}, not {claimed:.8g}."
        return Check(name, Verdict.DISAGREE, detail, covers, gap, allowed)
    verdict = Verdict.CONSISTENT if reference.evidence_error else Verdict.AGREE
    detail = f"The claimed log evidence is the reference's, to {allowed:.0e}."
    return Check(name, verdict, detail, covers, gap, allowed)


def _of_moment(
    report: Report, kind: str, name: str, claimed: float, marginal: Marginal | None
) -> Check:
    if marginal is None:
        return _by_draws(report, kind, name, claimed)
    owner = report.space.owners[report.space.names.index(name)]
    true = getattr(marginal, kind)
    if true is None and marginal.tail_index <= (1 if kind == "mean" else 2):
        return Check("", Verdict.DISAGREE, f"The posterior of {name} has no {kind}.")
    if true is None or (
        f"{kind}[{owner}]" in report.withheld and not isinstance(marginal, Weighted)
    ):
        detail = f"The {kind} of {name} is withheld, so the claim cannot be checked."
        return Check("", Verdict.INCONCLUSIVE, detail)
    assert report.reference is not None
    if isinstance(marginal, Weighted):
        allowed, unit = _BOUNDS_APART * marginal.error + FIGURE_TOLERANCE, marginal.errors.unit
        return _judged(kind, name, claimed, true, unit, allowed, Verdict.CONSISTENT)
    unit = spread_of(marginal) if kind == "mean" else true
    allowed = FIGURE_TOLERANCE + 10 * report.reference.error + 8 * np.spacing(abs(true)) / unit
    return _judged(kind, name, claimed, true, unit, allowed, Verdict.AGREE)


def _by_draws(report: Report, kind: str, name: str, claimed: float) -> Check:
    if (draws := report.trusted_draws) is None:
        detail = (
            f"With no integral and no trustworthy draws, the {kind} of {name} cannot be checked."
        )
        return Check("", Verdict.INCONCLUSIVE, detail)
    x = draws[..., report.space.names.index(name)]
    terms = x / x.std() if kind == "mean" else ((x - x.mean()) / x.std()) ** 2 / 2
    allowed = _MCSE_APART * terms.std() / np.sqrt(effective_size(terms))
    true = x.mean() if kind == "mean" else x.std()
    return _judged(kind, name, claimed, true, x.std(), allowed, Verdict.CONSISTENT)


def _judged(
    kind: str, name: str, claimed: float, true: float, unit: float, allowed: float, best: Verdict
) -> Check:
    truth = Truth(true, allowed * unit, unit)
    gap, allowed = abs(claimed - true) / unit, truth.tolerance(claimed) / unit
    detail = f"The {kind} of {name} is {true:.8g}, not {claimed:.8g}: {gap:.2g} sd apart."
    return Check("", best if truth.admits(claimed) else Verdict.DISAGREE, detail, (), gap, allowed)
