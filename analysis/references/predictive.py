"""The distribution of new data, given the data so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.problem import Problem
from bayescheck.analysis.references.solve import by_quadrature
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.families.family import Family
from bayescheck.models.libraries import Frozen

_FINE_NODES = 20_000


@dataclass(frozen=True)
class Averaged:
    """A family's distribution averaged over quadrature nodes. It reads like SciPy's."""

    family: Family
    design: Columns
    nodes: Array
    weights: Array

    def pmf(self, x: Numbers) -> Numbers:
        return self._average("pmf", x)

    def pdf(self, x: Numbers) -> Numbers:
        return self._average("pdf", x)

    def cdf(self, x: Numbers) -> Numbers:
        return self._average("cdf", x)

    def sf(self, x: Numbers) -> Numbers:
        return self._average("sf", x)

    def ppf(self, p: Numbers) -> Numbers:
        return np.vectorize(self._quantile)(p)[()]

    def interval(self, mass: float) -> tuple[float, float]:
        return self._quantile((1 - mass) / 2), self._quantile((1 + mass) / 2)

    def mean(self) -> float:
        """NaN if it does not exist, which shows as the faintest nodes carrying part of it."""
        parts = self.weights * self._each.mean()
        faint = np.abs(parts[self.weights < 1e-14]).sum()
        return float(parts.sum()) if faint < 1e-4 * np.abs(parts).sum() else np.nan

    def rvs(self, size: int = 1, random_state: Any = None) -> Array:
        rng = np.random.default_rng(random_state)
        values = self.family.arguments(rng.choice(self.nodes, size, p=self.weights))
        return np.asarray(self.family.sampling(self.design, *values).rvs(size, random_state=rng))

    @property
    def _each(self) -> Frozen:
        return self.family.sampling(self.design, *self.family.arguments(self.nodes))

    def _average(self, method: str, x: Numbers) -> Numbers:
        function = getattr(self._each, method)
        return np.vectorize(lambda value: function(value) @ self.weights)(x)[()]

    def _quantile(self, p: float) -> float:
        from scipy.optimize import brentq

        each = self._each
        ends = each.ppf(p)[self.weights > 1e-9 * self.weights.max()]
        discrete = hasattr(each.dist, "pmf")
        low, high = ends.min() - discrete, ends.max()
        if self.cdf(low) >= p or self.cdf(high) < p:
            return float(low if self.cdf(low) >= p else high)
        root = brentq(
            lambda x: self.cdf(x) - p + 1e-15,
            low,
            high,
            xtol=1e-3 if discrete else 1e-300,
            rtol=1e-12,
            maxiter=500,
        )
        return float(round(root) if discrete else root)


def predictive(problem: Problem, design: Columns) -> Frozen | Averaged:
    """`design` gives the new observation's trials or exposure."""
    from bayescheck.analysis.references.quadrature.panels import nodes_and_weights

    exact, family = problem.closed_form, problem.family
    if (
        exact
        and not isinstance(exact.law, Mixture)
        and (law := family.predictive(exact.law, design))
    ):
        return law
    found = by_quadrature(problem.target).quadrature
    assert found is not None
    axes, weights = [law.grid() for law in found.marginals], found.masses.ravel()
    if len(axes) == 1:  # finer nodes serve new data far sharper than the posterior
        edges = found.marginals[0].edges
        parts = max(1, _FINE_NODES // len(weights))
        free, weights = nodes_and_weights(np.unique(np.linspace(edges[:-1], edges[1:], parts + 1)))
        heights = problem.target.density.log(free)
        axes = [found.marginals[0].support.to_value(free)]
        weights = weights * np.exp(heights - heights.max())
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(len(weights), -1)
    kept = weights > 0
    return Averaged(family, design, nodes[kept], weights[kept] / weights.sum())
