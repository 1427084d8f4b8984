"""The prior as a distribution of its own: to draw from, and to plot."""

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.quadrature.grid import DivergentError, integrate
from bayescheck.analysis.routes import density_of
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.priors.joint import Dirichlet, NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior


def prior_marginals(model: FamilyModel) -> list[Marginal | None]:
    """None for a parameter whose prior is improper."""
    if not isinstance(model.prior, Separate):
        exact = model.given(model.family.of_size(0)).closed_form
        assert exact is not None
        return list(exact.marginals)
    return [_marginal(model, i, prior) for i, prior in enumerate(model.prior.priors)]


def _marginal(model: FamilyModel, axis: int, prior: Prior) -> Marginal | None:
    if not prior.proper:
        return None
    if (marginal := prior.conjugate) is not None:
        return marginal
    if model.family.needs_rows:
        return marginal_of(prior)
    # Without data the model is its prior, and one slice of it needs no new compilation.
    empty = model.given(model.family.of_size(0))
    line = density_of(empty).line(axis, np.array([marks[0] for marks in empty.landmarks]))
    return _integrated(line, empty.landmarks[axis])


def marginal_of(prior: Prior) -> Marginal | None:
    """By SciPy's density."""
    support, marks = prior.support, prior.support.to_free(prior.landmarks)
    density = Density.of_values(prior.twin_logpdf, ParameterSpace.of(x=support))
    return _integrated(density, np.append(marks[np.isfinite(marks)], 0.0))


def _integrated(density: Density, landmarks: Array) -> Marginal | None:
    try:
        return integrate(density, [landmarks]).marginals[0]
    except DivergentError:  # proper, but spread wider than floats reach
        return None


def draw_prior(
    model: FamilyModel, marginals: list[Marginal | None], rng: np.random.Generator, size: int
) -> Array:
    """Rows of parameter values. A parameter with no proper prior is held near its MLE."""
    prior = model.prior
    if isinstance(prior, Dirichlet):
        return rng.dirichlet(prior.a, size)
    columns = []
    for i, marginal in enumerate(marginals):
        if marginal is None:
            columns.append(np.full(size, model.likelihood.anchor[i]))
        elif size <= 2000:
            columns.append(marginal.ppf(rng.random(size)))
        else:  # so many exact quantiles would cost more than the rest of a fit
            grid = marginal.grid().clip(-1e100, 1e100)
            columns.append(
                np.interp(np.sort(rng.random(size)), marginal.cdf(grid), grid)[
                    rng.permutation(size)
                ]
            )
    if isinstance(prior, NormalInverseGamma):
        columns[0] = rng.normal(prior.mu, columns[1] / prior.lam**0.5)
    return np.column_stack(columns).clip(-1e100, 1e100)
