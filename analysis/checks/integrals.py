"""Integrate a model afresh, with edges wherever a printed figure needs its cdf."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_expit

from bayescheck.analysis.checks.gaps import Printed
from bayescheck.analysis.density import Bulk, Density
from bayescheck.analysis.references import cubature
from bayescheck.analysis.references.cubature import Axis, Integrated
from bayescheck.analysis.references.solve import by_quadrature
from bayescheck.analysis.references.summaries import Summary, spread_of
from bayescheck.analysis.routes import Routes
from bayescheck.models.columns import Array
from bayescheck.models.model import BuiltInModel
from bayescheck.models.parameters import UNIT
from bayescheck.models.posterior import Posterior

_AROUND_A_SPIKE = 2.0 * 5.0 ** np.arange(40)
"""Edges, in a narrow peak's own widths."""


def by_cubature(
    routes: Routes, reference: Posterior, printed: Sequence[Printed], bulk: Bulk
) -> tuple[list[Integrated], float]:
    """The marginals, and the log of the integral."""
    if reference.space.is_simplex:
        return _over_simplex(routes.density, reference, printed, bulk)
    axes = _axes(routes, reference, printed, bulk)
    density, noise = routes.density.natural, routes.density.noise(bulk.centre, bulk.scale)
    if not reference.elementwise:
        return cubature.integrate(density.log, axes, noise)
    # The density check shows the parameters to be independent, so any line is a marginal.
    lines = [(density.line(i, bulk.centre).log, [axis]) for i, axis in enumerate(axes)]
    return [cubature.integrate(*line, noise)[0][0] for line in lines], np.nan


def by_panels(routes: Routes, printed: Sequence[Printed]) -> tuple[list[Integrated], float]:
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


def _order(summary: Summary) -> int:
    return (summary.mean is not None) + (summary.sd is not None)
