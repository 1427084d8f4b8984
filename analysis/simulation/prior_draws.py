"""The prior as a distribution of its own: to draw from, and to plot."""

import numpy as np

from bayescheck.analysis.problem import Problem, Target
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.families.statistics import Stats
from bayescheck.models.kernels import Location
from bayescheck.models.model import Spec
from bayescheck.models.priors.joint import Dirichlet, NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior


def alone(prior: Prior) -> Target:
    """One parameter's prior, compiled with no data."""
    return Target.of(Spec(Separate(("x",), (prior,), (prior.support,)), Location(0.0, 0.0)))


def prior_marginals(problem: Problem) -> list[Marginal | None]:
    """None for a parameter whose prior is improper."""
    if not isinstance(problem.prior, Separate):
        exact = problem.given(Stats()).closed_form
        assert exact is not None
        return list(exact.marginals)
    return [_marginal(problem, i, prior) for i, prior in enumerate(problem.prior.priors)]


def _marginal(problem: Problem, axis: int, prior: Prior) -> Marginal | None:
    if not prior.proper:
        return None
    if (law := prior.law) is not None:
        return law
    from bayescheck.analysis.references.quadrature.grid import DivergentError, integrate

    # Without data the model is its prior, and one slice of it needs no new compilation.
    target = problem.given(Stats()).target
    through = np.array([marks[0] for marks in target.landmarks])
    try:
        return integrate(target.density.line(axis, through), [target.landmarks[axis]]).marginals[0]
    except DivergentError:  # proper, but spread wider than floats reach
        return None


def draw_prior(
    problem: Problem, marginals: list[Marginal | None], rng: np.random.Generator, size: int
) -> Array:
    """Rows of parameter values. A parameter with no proper prior is held near its MLE."""
    prior = problem.prior
    if isinstance(prior, Dirichlet):
        return rng.dirichlet(prior.a, size)
    columns = []
    for law, anchor in zip(marginals, problem.spec.kernel.anchor, strict=True):
        if law is None:
            columns.append(np.full(size, anchor))
        elif size <= 2000:
            columns.append(law.ppf(rng.random(size)))
        else:  # so many exact quantiles would cost more than the rest of a fit
            grid = law.grid().clip(-1e100, 1e100)
            columns.append(
                np.interp(np.sort(rng.random(size)), law.cdf(grid), grid)[rng.permutation(size)]
            )
    if isinstance(prior, NormalInverseGamma):
        columns[0] = rng.normal(prior.mu, columns[1] / prior.lam**0.5)
    return np.column_stack(columns).clip(-1e100, 1e100)
