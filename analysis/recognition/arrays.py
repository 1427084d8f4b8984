"""Dirichlets and Wisharts, by least squares on the log density."""

from collections.abc import Callable

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.objects.wording import written
from bayescheck.analysis.optimum import climb
from bayescheck.analysis.recognition.factor import Factor, NoClosedFormError
from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats

_EXACT = 1e-6
"""Relative to the heights' range. The density test, which comes next, is far stricter."""
_REACH = 0.5
"""In free coordinates, whatever the posterior's width, so that every statistic varies."""


def fit_array(density: Density, start: Array) -> tuple[Factor, Array]:
    """Of a density of one variable; with its peak."""
    (variable,) = density.space
    shape, rng = variable.shape, np.random.default_rng(0)
    offsets = rng.uniform(-_REACH, _REACH, (3 * variable.size + 10, density.size))
    x = density.values(start + offsets[:2]).reshape(2, *shape)
    if shape and (x > 0).all() and np.allclose(x.sum(axis=-1), 1):
        families = [_dirichlet]
    elif len(shape) == 2 and shape[0] == shape[1] and np.allclose(x, x.swapaxes(1, 2)):
        families = [_wishart, _inverse_wishart]
    else:
        raise NoClosedFormError
    peak = climb(density, start).point
    heights, values = density.natural.log_and_values(peak + offsets)

    def regress(statistics: Array) -> Array:
        centred, wanted = statistics - statistics.mean(axis=0), heights - heights.mean()
        if not (
            np.isfinite(centred).all() and np.isfinite(wanted).all() and centred.std(axis=0).all()
        ):
            raise NoClosedFormError
        found = np.linalg.lstsq(centred / centred.std(axis=0), wanted)[0] / centred.std(axis=0)
        if np.ptp(centred @ found - wanted) > _EXACT * max(np.ptp(wanted), 1):
            raise NoClosedFormError
        return np.asarray(found)

    for family in families:
        try:
            return family(density, values.reshape(-1, *shape), regress), peak
        except (
            NoClosedFormError,
            ValueError,
        ):  # SciPy refuses parameters that make no distribution
            continue
    raise NoClosedFormError


def _dirichlet(density: Density, x: Array, regress: Callable[[Array], Array]) -> Factor:
    alpha = 1 + regress(np.log(x.reshape(len(x), -1))).reshape(x.shape[1:])

    def frozen(a: Array) -> object:
        return scipy_stats().dirichlet(a) if a.ndim == 1 else list(map(frozen, a))

    text = written(density.space.variables[0], "Dirichlet", a=alpha)
    return Factor.of(frozen(alpha), density.space, text)


def _wishart(density: Density, x: Array, regress: Callable[[Array], Array]) -> Factor:
    """log p = (nu - size - 1) / 2 * log |x| - tr(inv(V) x) / 2."""
    power, weights = _by_determinant_and_trace(x, regress)
    nu, scale = 2 * power + len(weights) + 1, np.linalg.inv(weights)
    text = written(density.space.variables[0], "Wishart", nu=nu, V=scale)
    return Factor.of(scipy_stats().wishart(nu, scale), density.space, text, ())


def _inverse_wishart(density: Density, x: Array, regress: Callable[[Array], Array]) -> Factor:
    power, scale = _by_determinant_and_trace(np.linalg.inv(x), regress)
    nu = 2 * power - len(scale) - 1
    text = written(density.space.variables[0], "InverseWishart", nu=nu, Psi=scale)
    return Factor.of(scipy_stats().invwishart(nu, scale), density.space, text, ())


def _by_determinant_and_trace(x: Array, regress: Callable[[Array], Array]) -> tuple[float, Array]:
    """The power of |x|, and the symmetric matrix M of the term -tr(M x) / 2."""
    rows, columns = np.tril_indices(x.shape[1])
    found = regress(np.column_stack([np.linalg.slogdet(x)[1], x[:, rows, columns]]))
    lower = np.zeros(x.shape[1:])
    lower[rows, columns] = found[1:]
    return float(found[0]), -(lower + lower.T)
