"""The figures that come from importance sampling, each held to its own measured error."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from bayescheck.analysis.references.importance.weighing import (
    MOST_ERROR,
    MOST_QUANTILE_ERROR,
    Weighing,
    has_quantiles,
    with_settled_moments,
)
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.distributions.weighted import Weighted
from bayescheck.models.parameters import ParameterSpace

_ROUGH = 0.03
"""In sds. A parameter's moment with an error from `MOST_ERROR` to this is printed, unconfirmed."""


def with_weighed(report: Report, routes: WeighedRoutes) -> Report:
    """Add the scalars that the reference has no marginals for: `Deterministic`s, or all."""
    assert report.reference is not None
    is_the_reference = report.reference.method == "importance"
    outputs, first = report.space, len(report.reference.marginals)
    if first == len(outputs.names):
        return report
    found = routes.weighed(first)
    if found is None or not found.has_light_weights:
        reason = "its weights are too uneven" if found else "the model has too many parameters"
        return report.checked(Check.not_applicable("importance", reason))
    parameters = routes.model.space.names
    weighed = {
        name: with_settled_moments(marginal, _ROUGH if name in parameters else MOST_ERROR)
        for name, marginal in found.marginals.items()
        if has_quantiles(marginal)
    }
    report = replace(report, weighed=weighed)

    def figures(holds: Callable[[str, Weighted], bool]) -> list[Figure]:
        return _figures(weighed, outputs, holds)

    everything, unsettled = figures(lambda *_: True), figures(lambda k, m: not _is_given(k, m))
    unconfirmed = figures(lambda kind, marginal: _error(kind, marginal) > MOST_ERROR)
    if report.interval.hdi:  # its ends rest on the density, whose error is not measured
        unconfirmed += figures(lambda kind, _: kind == "interval")
    covers = [figure for figure in everything if figure not in (*unsettled, *unconfirmed)]
    if is_the_reference:
        covers += ["modes", "mode_masses"] * (found.mass_error <= MOST_ERROR)
        covers += ["log_evidence"] * (found.log_integral_error <= MOST_ERROR)
    check = _check(
        found,
        weighed.values(),
        [f for f in covers if f in (*everything, *report.checklist.printed)],
    )
    reason = (
        "Importance sampling cannot settle it: it may not exist, or lie in a far tail or a gap."
    )
    return report.checked(check, printed=everything).withholding(unsettled, reason)


def _figures(
    weighed: Mapping[str, Weighted], outputs: ParameterSpace, holds: Callable[[str, Weighted], bool]
) -> list[Figure]:
    owners = dict(zip(outputs.names, outputs.owners, strict=True))
    found = (
        f"{kind}[{owners[name]}]"
        for name, marginal in weighed.items()
        for kind in ("mean", "sd", "median", "interval")
        if holds(kind, marginal)
    )
    return list(dict.fromkeys(found))


def _is_given(kind: str, marginal: Weighted) -> bool:
    if kind in ("mean", "sd"):
        return getattr(marginal, kind) is not None
    is_sure = marginal.relative_quantile_errors <= MOST_QUANTILE_ERROR
    return bool(is_sure[1] if kind == "median" else is_sure[::2].all())


def _error(kind: str, marginal: Weighted) -> float:
    return float(getattr(marginal.errors, kind, 0.0))


def _check(found: Weighing, marginals: Iterable[Weighted], covers: list[Figure]) -> Check:
    error = max((marginal.error for marginal in marginals), default=0.0)
    weights = f"Pareto k is {found.pareto_k:.2f}"
    if found.pareto_k > 0.7 or not found.pareto_k:
        weights = f"no weight is over {found.largest_share:.0e} of the total"
    detail = (
        f"{found.count:,} points, worth {found.effective:,.0f}, give means and sds to "
        f"{error:.1g} sd; {weights}."
    )
    return Check("importance", Verdict.AGREE, detail, tuple(covers), error, MOST_ERROR)
