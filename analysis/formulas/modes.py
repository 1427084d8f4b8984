"""The mode of a function of a parameter. A Jacobian moves it from the parameter's own."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.formulas.cases import Case
from bayescheck.analysis.formulas.rescaled import panel_edges
from bayescheck.analysis.formulas.scales import Scale
from bayescheck.analysis.references.quadrature import peaks
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Mode, Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.families.conditional import conditional
from bayescheck.models.posterior import Posterior

_RESOLVED = 20.0
"""A free coordinate. Nearer to a bound other than 0, a value has too few digits for a Jacobian."""

_CANCELLED = 1e-9
"""Two slopes that differ by less than this share of their size say nothing by their sign."""
_TABULATED_LEVELS = np.linspace(0.001, 0.999, 60)
_STEP = 1e-3
"""In widths, for the slope of a density that is known only as a table."""


def joint_mode(case: Case, reference: Posterior, scale: Scale) -> Mode | None:
    """With one parameter on this scale, and any other as it is. The point is on their own."""
    if scale.subject.is_plain:
        return reference.mode
    if reference.space.is_simplex:  # which other shares are held would decide it
        return None
    first = reference.marginals[0]
    if reference.method == "closed-form" and not isinstance(first, Mixture):
        if len(reference.marginals) == 1:
            return marginal_mode(first, scale)
        if scale.subject.name == "sigma" and reference.mode and reference.mode.point:
            mu = reference.mode.point[0]  # it is the best at every sigma
            given = conditional(case.model, "mu", mu).closed_form
            assert given is not None
            mode = marginal_mode(given.marginals[0], scale)
            return replace(mode, point=mode.point and (mu, *mode.point))
    density = on_scale(case.routes.density.natural, scale)
    return peaks.highest(density, peaks.find_peaks(density, case.model.landmarks))


def marginal_mode(marginal: Marginal, scale: Scale) -> Mode:
    """`none` also where there are several peaks."""
    from scipy.optimize import brentq

    def score(x: Numbers) -> Numbers:
        if hasattr(marginal, "score"):
            return marginal.score(x)
        step = _STEP * np.ptp(marginal.central)
        return (marginal.logpdf(x + step) - marginal.logpdf(x - step)) / (2 * step)

    support, is_table = marginal.support, isinstance(marginal, Tabulated)
    x = marginal.ppf(_TABULATED_LEVELS) if is_table else support.to_value(panel_edges(marginal))
    own, bend = score(x), scale.bend(x)
    telling = np.abs(own - bend) > _CANCELLED * (np.abs(own) + np.abs(bend))
    x, rises = x[telling], (own > bend)[telling]
    turns = np.flatnonzero(rises[:-1] != rises[1:])
    if len(turns) == 1 and rises[0]:
        low, high = x[turns[0] : turns[0] + 2]
        tolerance = np.spacing(min(abs(low), abs(high)))
        root = brentq(lambda x: score(x) - scale.bend(x), low, high, xtol=tolerance, disp=False)
        return Mode("interior", (float(root),))
    if len(turns) or not len(x) or is_table:
        return Mode("none")
    return Mode("boundary", (float(support.upper if rises[0] else support.lower),))


def blur(scale: Scale, mode: float) -> float:
    """How far off a mode may be, if it lies by a bound where the Jacobian has few digits."""
    support = scale.support
    for bound, sign in ((support.lower, -1), (support.upper, 1)):
        reach = 2 * abs(float(support.to_value(sign * _RESOLVED)) - bound)
        if 0 < abs(bound) < np.inf and abs(mode - bound) <= reach and not scale.subject.is_plain:
            return reach
    return 0.0


def on_scale(density: Density, scale: Scale) -> Density:
    """The density of the function, at the parameters' own free coordinates."""
    axis, support = scale.index, scale.support

    def evaluate(inputs: Array, points: Array, results: Array) -> None:
        density.compiled.evaluate(inputs, points, results)
        free = points[:, axis]
        x = support.to_value(free)
        results[:, 0] -= scale.log_slope(x)
        if results.shape[1] > 1:
            results[:, 1 + axis] -= scale.bend(x) * np.exp(support.log_jacobian(free))
        for bound, sign in ((support.lower, -1), (support.upper, 1)):
            if 0 < abs(bound) < np.inf:
                results[sign * free > _RESOLVED, 0] = -np.inf

    return replace(density, compiled=replace(density.compiled, evaluate=evaluate))
