"""The figures that come from importance sampling, each held to its own measured error."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from bayescheck.analysis.draws.mixing import MAX_PARETO_K
from bayescheck.analysis.references.importance.weighing import (
    MOST_ERROR,
    MOST_QUANTILE_ERROR,
    Weighing,
    has_quantiles,
    with_settled_moments,
)
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Check, Figure, Verdict, figures_of, in_words
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.distributions.weighted import Weighted
from bayescheck.models.parameters import ParameterSpace

_ROUGH = 0.03
"""In sds. A parameter's moment with an error from `MOST_ERROR` to this is printed, unconfirmed."""
_APART, _LEAST = 3, 1e-3
"""Error bounds, and a margin for their own error, within which two figures are the same."""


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
        if found.mass_error <= MOST_ERROR:
            covers += ["modes", "mode_masses"]
        if found.log_integral_error <= MOST_ERROR:
            covers.append("log_evidence")
        sure = (name for name, one in weighed.items() if one.errors.probability <= MOST_ERROR)
        covers += figures_of("prob_in_rope", sure)
    check = _check(
        found,
        weighed.values(),
        [f for f in covers if f in (*everything, *report.checklist.printed)],
    )
    reason = "Importance sampling is too imprecise there, as in a heavy tail or between modes."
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
    if found.pareto_k > MAX_PARETO_K or not found.pareto_k:
        weights = f"no weight is over {found.largest_share:.0e} of the total"
    detail = (
        f"Importance sampling gives means and sds to {error:.1g} posterior sd. Its {found.count:,} "
        f"points have an effective size of {found.effective:,.0f}, and {weights}."
    )
    return Check("importance", Verdict.AGREE, detail, tuple(covers), error, MOST_ERROR)


def check_by_weighing(report: Report, routes: WeighedRoutes) -> Check:
    """For a closed form that no grid reaches. It is confirmed only as far as the weights settle."""
    if (found := routes.weighed()) is None or routes.doubt is not None:
        return Check.not_applicable("importance", str(routes.doubt))
    rows = []
    for name, owner, summary in zip(
        report.space.names, report.space.owners, report.summaries, strict=True
    ):
        weighed = found.marginals[name]
        errors, ends = weighed.errors, np.ravel(summary.region)
        for kind, given, other, error in (
            ("mean", summary.mean, weighed.mean, errors.mean),
            ("sd", summary.sd, weighed.sd, errors.sd),
        ):
            if given is not None and other is not None:
                rows.append((f"{kind}[{owner}]", name, abs(given - other) / errors.unit, error))
        chances = [("median", weighed.cdf(summary.median) - 0.5)]
        chances += [("interval", np.diff(weighed.cdf(ends))[::2].sum() - report.interval.mass)]
        if not report.interval.hdi:
            chances += [("interval", weighed.cdf(ends[0]) - report.interval.tails[0])]
        if name in report.ropes:
            (low, high), chance = report.ropes[name]
            chances += [("prob_in_rope", weighed.cdf(high) - weighed.cdf(low) - chance)]
        rows += [(f"{kind}[{owner}]", name, abs(gap), errors.probability) for kind, gap in chances]
    if report.log_evidence is not None:
        gap = report.log_evidence - found.log_integral - (routes.model.offset or 0)
        rows.append(("log_evidence", "the model", abs(gap), found.log_integral_error))
    settled = [row for row in rows if row[3] <= MOST_ERROR]
    figure, name, gap, error = max(settled, key=lambda row: row[2] / (_APART * row[3] + _LEAST))
    if gap > (allowed := _APART * error + _LEAST):
        detail = f"For {name}, importance sampling is {gap:.2g} away from {in_words([figure])}."
        return Check("importance", Verdict.INCONCLUSIVE, detail, (figure,), gap, allowed)
    in_doubt = {row[0] for row in rows if row not in settled}
    if report.interval.hdi:
        in_doubt.update(figures_of("interval", report.space.variables))
    covers = dict.fromkeys(row[0] for row in rows if row[0] not in in_doubt)
    check = _check(
        found, (with_settled_moments(x, MOST_ERROR) for x in found.marginals.values()), list(covers)
    )
    return replace(check, detail=f"The closed form's figures are confirmed. {check.detail}")
