"""A right density can still be summarised wrongly, so a second integral checks what is printed."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_expit

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE, TRUSTED_ERROR, Gap, Printed
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.density import Density
from bayescheck.analysis.references import cubature
from bayescheck.analysis.references.cubature import Axis, Integrated
from bayescheck.analysis.references.solve import by_quadrature
from bayescheck.analysis.references.summaries import Interval, Summary, spread_of
from bayescheck.analysis.routes import Bulk, Routes
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.model import BuiltInModel, ImproperError
from bayescheck.models.parameters import UNIT
from bayescheck.models.posterior import Posterior

type Gaps = list[tuple[Figure, str, Gap]]
"""Each with its figure, and the scalar that it is about."""

DISPENSABLE = ("mean", "sd", "log_evidence")
"""Kinds of figure that a result can do without."""

_AROUND_A_SPIKE = 2.0 * 5.0 ** np.arange(40)
"""Edges, in a narrow peak's own widths."""


def check_summaries(
    routes: Routes,
    reference: Posterior,
    summaries: Sequence[Summary],
    interval: Interval,
    log_evidence: float | None,
    bulk: Bulk,
) -> Check:
    printed = [
        Printed(
            summary,
            marginal,
            interval,
            reference.error,
            tuple((*mode.between, mode.mass) for mode in reference.local_modes if mode.axis == i),
        )
        for i, (summary, marginal) in enumerate(zip(summaries, reference.marginals, strict=True))
    ]

    def gaps_from(marginals: Sequence[Integrated], log_integral: float) -> Gaps:
        space = reference.space
        found = [
            (gap.kind if gap.kind == "mode_masses" else f"{gap.kind}[{owner}]", name, gap)
            for name, owner, one, other in zip(
                space.names, space.owners, printed, marginals, strict=True
            )
            for gap in one.gaps(other)
        ]
        if log_evidence is not None:
            error = reference.error + marginals[0].cdf_error
            gap = _of_evidence(routes, log_evidence, log_integral, error)
            found.append(("log_evidence", "the model", gap))
        return found

    if reference.space.is_simplex:
        return _judged(gaps_from(*_over_simplex(routes.density, reference, printed, bulk)), True)
    axes = _axes(routes, reference, printed, bulk)
    density, noise = routes.density.natural, routes.density.noise(bulk.centre, bulk.scale)
    if reference.elementwise:  # as the density check shows, so any line is a marginal
        lines = (density.line(i, bulk.centre).log for i in range(density.size))
        found = [
            cubature.integrate(line, [axis], noise)[0][0]
            for line, axis in zip(lines, axes, strict=True)
        ]
        return _judged(gaps_from(found, np.nan), True)
    gaps = gaps_from(*cubature.integrate(density.log, axes, noise))
    if reference.method != "closed-form" or all(gap.confirmed for *_, gap in gaps):
        return _judged(gaps, False)
    # Before a closed form is doubted, the other integral has its say.
    try:
        others = gaps_from(*_by_panels(routes, printed))
    except ImproperError:
        return _judged(gaps, False)
    confirmed = _confirmed(others)
    rescued = [row for row in others if row[0] in confirmed]
    accused = {figure for figure, _, gap in others if gap.contradicted}
    gaps = rescued + [row for row in gaps if row[0] not in confirmed]
    return _judged(gaps, any(gap.contradicted and figure in accused for figure, _, gap in gaps))


def _judged(gaps: Gaps, decisive: bool) -> Check:
    """A contradiction is `decisive` if it cannot be the integral's own fault."""
    confirmed = _confirmed(gaps)
    doubts = [row for row in gaps if not row[2].confirmed]
    in_doubt = tuple(dict.fromkeys(figure for figure, *_ in doubts))
    if wrong := [row for row in doubts if row[2].contradicted]:
        _, name, gap = wrong[0]
        verdict = Verdict.DISAGREE if decisive else Verdict.INCONCLUSIVE
        return Check(
            "quadrature", verdict, f"For {name}, the {gap.text}.", in_doubt, gap.size, gap.tolerance
        )
    if any(gap.kind not in DISPENSABLE for *_, gap in doubts):
        detail = f"Integration did not converge well enough to confirm {', '.join(in_doubt)}."
        return Check("quadrature", Verdict.INCONCLUSIVE, detail, in_doubt)
    worst = max((gap for *_, gap in gaps if gap.confirmed), key=lambda gap: gap.size)
    within = max(worst.size, FIGURE_TOLERANCE)
    detail = f"A separate integral gives the same figures, to {within:.0e} sd."
    if in_doubt:
        detail += f" It cannot settle {', '.join(in_doubt)}."
    return Check("quadrature", Verdict.AGREE, detail, confirmed, worst.size, worst.tolerance)


def _confirmed(gaps: Gaps) -> tuple[Figure, ...]:
    in_doubt = {figure for figure, _, gap in gaps if not gap.confirmed}
    return tuple(dict.fromkeys(figure for figure, *_ in gaps if figure not in in_doubt))


def _of_evidence(routes: Routes, given: float, log_integral: float, error: float) -> Gap:
    model = routes.model
    found = log_integral + (model.offset or 0)
    size = max(abs(given - found) - ROUNDING_MARGIN * model.evidence_rounding, 0)
    text = f"log evidence is given as {given:.10g}, but integration gives {found:.10g}"
    return Gap("log_evidence", size, error, text, error <= TRUSTED_ERROR)


def _axes(
    routes: Routes, reference: Posterior, printed: Sequence[Printed], bulk: Bulk
) -> list[Axis]:
    density, model = routes.density, routes.model
    peaks = [(peak.point, peak.scale) for peak in routes.peaks]
    for mode in reference.local_modes:
        if np.isfinite(point := model.space.to_free(np.array(mode.point))).all():
            peaks.append((point, density.local_scale(point)))
    axes = []
    for i, (support, one) in enumerate(zip(model.space.ranges, printed, strict=True)):
        centre, cuts = bulk.centre[i], [support.to_free(one.cuts)]
        scale = min(bulk.scale[i], 1) if any(support.bounded) else bulk.scale[i]
        for point, widths in peaks:
            # Boxes widen with their distance from the centre, and could step over a narrow peak.
            steps = widths[i] * _AROUND_A_SPIKE
            steps = steps[steps < np.hypot(scale, point[i] - centre) / 2]
            cuts.append(point[i] + np.append(steps, -steps))
        kinks = model.landmarks[i][1:] if isinstance(model, BuiltInModel) else np.empty(0)
        axes.append(Axis(support, centre, scale, np.concatenate(cuts), kinks, _order(one.summary)))
    return axes


def _over_simplex(
    density: Density, reference: Posterior, printed: Sequence[Printed], bulk: Bulk
) -> tuple[list[Integrated], float]:
    """In a Dirichlet, which the density check shows this to be, one share is independent of how
    the rest is divided. So its marginal is the model's density along one line."""
    shares, noise = density.values(bulk.centre)[0], density.noise(bulk.centre, bulk.scale)

    def marginal(i: int) -> Integrated:
        rest = np.delete(shares, i).sum()

        def log_density(free: Array) -> Array:
            u = free.reshape(-1, 1)
            logs = np.log(shares / rest) + log_expit(-u)
            logs[:, i] = log_expit(u[:, 0])
            later = np.logaddexp.accumulate(logs[:, :0:-1], axis=1)[:, ::-1]
            room = (len(shares) - 2) * log_expit(-u[:, 0])
            return np.asarray(density.natural.log(logs[:, :-1] - later) + room)

        scale = min((printed[i].summary.sd or 0) / (shares[i] * rest), 1)
        cuts = UNIT.to_free(printed[i].cuts)
        axis = Axis(UNIT, np.log(shares[i] / rest), scale, cuts, np.empty(0), 2)
        return cubature.integrate(log_density, [axis], noise)[0][0]

    # Bayes' rule, with SciPy's normalised density for the posterior.
    log_integral = density.natural.log(bulk.centre)[0] - reference.source.twin_logpdf(shares)
    return list(map(marginal, range(len(shares)))), float(log_integral)


def _by_panels(routes: Routes, printed: Sequence[Printed]) -> tuple[list[Integrated], float]:
    found = by_quadrature(routes.model, routes.density).source
    marginals = []
    for marginal, one in zip(found.marginals, printed, strict=True):
        edges = np.union1d(one.cuts, marginal.support.to_value(marginal.edges))
        mean, sd = moments = np.array([marginal.mean, marginal.sd], dtype=float)
        mean_error, sd_error = np.where(
            np.isnan(moments), np.inf, found.error * spread_of(marginal)
        )
        masses = np.diff(marginal.cdf(edges))
        marginals.append(
            Integrated(mean, sd, mean_error, sd_error, marginal.cdf, found.error, edges, masses)
        )
    return marginals, found.log_integral


def _order(summary: Summary) -> int:
    return (summary.mean is not None) + (summary.sd is not None)
