"""Draws from any sampler: examined alone, or held to a claim, a model or other draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks.dependence import Joint, row_count
from bayescheck.analysis.checks.draws import (
    SINGLE_STAGE,
    Expected,
    compare,
    expected_by_name,
    with_marginals,
)
from bayescheck.analysis.draws.chains import Draws, Sample, effective_size
from bayescheck.analysis.draws.movement import Movement, movement
from bayescheck.analysis.draws.reading import read_draws, variables_in
from bayescheck.analysis.objects.claims import claimed_names, read_claims
from bayescheck.analysis.references import summaries
from bayescheck.analysis.report import Report
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.given import Empirical
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Method, Posterior


@dataclass(frozen=True)
class Truth:
    """What draws are held to, where that is no claim."""

    method: Method
    space: ParameterSpace
    marginals: Mapping[str, Marginal]
    rows: Array | None = None
    """Of all the space's scalars, for their dependence."""
    size: float = np.inf
    """How many independent draws the rows are worth."""
    doubt: str | None = None
    """Why a mismatch might be its own fault."""
    needed: Sequence[str] = ()
    """The variables that a whole sample would have."""

    @classmethod
    def of_draws(cls, draws: Draws) -> Self:
        sample = draws.sample
        sizes = [_effective(sample, i) for i in range(len(draws.names))]
        columns = (Empirical(sample.of(i).ravel(), size) for i, size in enumerate(sizes))
        health = _health(draws)
        return cls(
            "other draws",
            draws.space,
            dict(zip(draws.names, columns, strict=True)),
            sample.values.reshape(-1, len(sizes)),
            min(sizes),
            None if health.passed else f"The other draws cannot be trusted. {health.detail}",
        )

    @classmethod
    def of_result(
        cls,
        draws: Draws,
        marginals: Mapping[str, Marginal],
        method: Method,
        checks: Sequence[Check],
    ) -> Truth:
        """Its reference's marginals, and its draws for whatever those leave out."""
        sampled = cls.of_draws(draws)
        if not marginals:
            return sampled
        failed = [check for check in checks if check.applies and not check.passed]
        # An exact reference stands without NUTS, and any stands whatever was claimed of it.
        excused = {"diagnostics", "draws"} if method != "importance" else set()
        doubts = [c for c in failed if c.name not in excused and not _is_of_a_claim(c)]
        doubt = f"The reference itself was not confirmed. {doubts[0].detail}" if doubts else None
        if sampled.doubt is not None:
            return cls(method, draws.space, marginals, doubt=doubt)
        return replace(
            sampled, method=method, marginals={**sampled.marginals, **marginals}, doubt=doubt
        )

    @classmethod
    def of_report(cls, report: Report) -> Truth:
        assert report.draws is not None and isinstance(report.routes, UserRoutes)
        method = report.reference.method if report.reference else "other draws"
        truth = cls.of_result(report.draws, report.marginals, method, report.checklist.checks)
        truth = replace(truth, needed=report.routes.model.space.variables)
        joint = report.routes.joint_rows(row_count(len(report.space.names)))
        return truth if joint is None else replace(truth, rows=joint[0], size=joint[1])


def diagnose(source: Any, variables: list[str] | None) -> Report:
    draws = read_draws(source, variables)
    return Report(draws.space, draws=draws, checklist=Checklist(tuple(diagnostics.diagnose(draws))))


def against_claims(source: Any, given: Any) -> Report:
    draws = read_draws(source, claimed_names(given) or None)
    space = draws.space
    claims = read_claims(given, space, space.variables, draws.sample.values[0, 0])
    if any(claim.given for claim in claims):
        raise InputError(
            "Draws cannot be held to a conditional claim. Hold it to a model with check_model, "
            "and the draws to that model."
        )
    if not claims or any(not claim.marginals and len(claim.space.names) > 1 for claim in claims):
        raise InputError("Give a claim: a distribution, or the log density of one scalar.")
    health = diagnostics.healthy(draws.sample, draws.names)
    report = Report(space, draws=draws).checked(health)
    if not health.passed:
        return report
    report = replace(report, claims=with_marginals(claims, space, lambda: draws.sample))
    return _compared(
        report, expected_by_name(report.claimed, space), Joint.of_claims(claims, space)
    )


def against_truth(source: Any, truth: Truth) -> Report:
    draws = _shared(source, truth)
    space, columns = draws.space, truth.space.columns(draws.space.variables)
    names = zip(space.names, np.array(truth.space.names)[columns].tolist(), strict=True)
    marginals = {
        ours: truth.marginals[theirs] for ours, theirs in names if theirs in truth.marginals
    }
    report = Report(space, draws=draws).checked(health := _health(draws))
    if len(marginals) == len(space.names):
        reference = Posterior(truth.method, space, tuple(marginals.values()))
        found = [summaries.of_marginal(one, report.interval) for one in marginals.values()]
        report = replace(report, reference=reference, summaries=found)
    if missing := [name for name in truth.needed if name not in space.variables]:
        report = report.warning("not-drawn", f"There are no draws of {', '.join(missing)}.")
    if not health.passed:
        return report
    if truth.doubt is not None and truth.method == "other draws":
        return report.checked(Check("reference", Verdict.INCONCLUSIVE, truth.doubt))
    joints = []
    if truth.rows is not None:
        joints.append(
            Joint(space.names, np.arange(len(columns)), truth.rows[:, columns], truth.size)
        )
    return _compared(report, expected_by_name(marginals, space), joints, truth.doubt)


def _compared(
    report: Report, expected: Sequence[Expected], joints: Sequence[Joint], doubt: str | None = None
) -> Report:
    assert report.draws is not None
    found = compare(report.draws.sample, expected, joints)
    check = found.check(SINGLE_STAGE, SINGLE_STAGE)
    if doubt is not None and not check.passed:
        check = replace(check, verdict=Verdict.INCONCLUSIVE, detail=f"{check.detail} {doubt}")
    report = report.checked(*_outside(report.draws.sample, expected), check)
    return replace(report, detectable_error=found.detectable(SINGLE_STAGE))


def _outside(sample: Sample, expected: Sequence[Expected]) -> list[Check]:
    """One impossible draw shows a fault, however little it moves the summaries."""
    for one in expected:
        x, support = sample.of(one.column), one.marginal.support
        slack = np.finfo(np.float32).eps * np.abs(x)
        if count := np.count_nonzero((x + slack < support.lower) | (x - slack > support.upper)):
            detail = f"{count:,} of the draws of {one.name} lie outside {support}."
            return [Check("support", Verdict.DISAGREE, detail)]
    return []


def _shared(source: Any, truth: Truth) -> Draws:
    """The draws of the variables that both have. Known shapes tell when there is just one chain."""
    space = truth.space
    if not isinstance(source, Mapping) and len(own := truth.needed or space.variables) == 1:
        source = {own[0]: source}
    if isinstance(source, dict):
        source = {
            name: x[None] if name in space.variables and _is_one_chain(x, space[name].shape) else x
            for name, x in source.items()
        }
    offered = variables_in(source)
    if not (shared := [name for name in space.variables if name in offered]):
        raise InputError(
            f"The draws are of {', '.join(offered)}, and none of those is among "
            f"{', '.join(space.variables)}."
        )
    draws = read_draws(source, shared)
    for one in draws.space:
        if one.shape != space[one.name].shape:
            raise InputError(
                f"A draw of {one.name} has shape {one.shape}; it should be {space[one.name].shape}."
            )
    return draws


def _is_one_chain(x: Any, shape: tuple[int, ...]) -> bool:
    return isinstance(x, np.ndarray) and x.ndim == len(shape) + 1 and x.shape[1:] == shape


def _health(draws: Draws) -> Check:
    """A `Deterministic` may be constant or all but so, as long as something moves."""
    states = [movement(draws.sample.of(i)) for i in range(len(draws.names))]
    judged = [i for i, one in enumerate(states) if one not in (Movement.CONSTANT, Movement.RARE)]
    return diagnostics.healthy(draws.sample, draws.names, judged or None)


def _effective(sample: Sample, i: int) -> float:
    x = sample.of(i)
    return float(np.nanmin([x.size, effective_size(x), sample.mixing(i).ess_tail]))


def _is_of_a_claim(check: Check) -> bool:
    return any(figure.startswith(("claim", "marginal")) for figure in check.covers)
