"""The distribution of new data, given the data so far."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.quadrature.grid import Quadrature
from bayescheck.analysis.references.quadrature.panels import nodes_and_weights
from bayescheck.analysis.references.solve import by_quadrature, has_a_grid
from bayescheck.analysis.routes import density_of
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.libraries import Frozen

_LADDER = np.outer([-1, 1], 2.0 ** np.arange(-26, 7)).ravel()
"""Panel edges around the value that best explains a new observation, in the posterior's widths."""
_BETWEEN = 32
"""Panels from there to the posterior's median, where their product may peak."""
_FAINT, _FAINT_SHARE = 1e-14, 1e-4
"""A mean is taken not to exist if nodes with less than that mass carry more than this share."""
_RELEVANT = 1e-9
"""Of the heaviest node's mass: the nodes whose own quantiles bracket the average's."""
_TIE = 1e-15
"""So that a count whose cdf equals p but for rounding is the quantile."""


@dataclass(frozen=True)
class Averaged(ABC):
    """A family's distribution averaged over the posterior. It reads like SciPy's."""

    model: FamilyModel
    design: Columns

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
        nodes, weights = self._grid
        parts = weights * self._at(nodes).mean()
        faint = np.abs(parts[weights < _FAINT]).sum()
        return float(parts.sum()) if faint < _FAINT_SHARE * np.abs(parts).sum() else np.nan

    def rvs(self, size: int = 1, random_state: Any = None) -> Array:
        rng = np.random.default_rng(random_state)
        return np.asarray(self._at(self._draw(size, rng)).rvs(size, random_state=rng))

    @property
    @abstractmethod
    def _grid(self) -> tuple[Array, Array]:
        """Rows of values, and their probabilities."""

    def _nodes_for(self, x: float) -> tuple[Array, Array]:
        return self._grid

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        nodes, weights = self._grid
        return np.asarray(rng.choice(nodes, size, p=weights / weights.sum()))

    def _at(self, values: Array) -> Frozen:
        return self.model.family.sampling(self.design, *self.model.space.split(values))

    def _average(self, method: str, x: Numbers) -> Numbers:
        @np.errstate(all="ignore")
        def at(value: float) -> float:
            nodes, weights = self._nodes_for(value)
            return float(getattr(self._at(nodes), method)(value) @ weights)

        return np.vectorize(at, otypes=[float])(x)[()]

    def _quantile(self, p: float) -> float:
        from scipy.optimize import brentq

        nodes, weights = self._grid
        each = self._at(nodes[weights > _RELEVANT * weights.max()])
        ends, discrete = each.ppf(p), hasattr(each.dist, "pmf")
        low, high = ends.min() - discrete, ends.max()
        if self.cdf(low) >= p or self.cdf(high) < p:
            return float(low if self.cdf(low) >= p else high)
        step = 0.001 if discrete else np.finfo(float).tiny
        root = brentq(lambda x: self.cdf(x) - p + _TIE, low, high, xtol=step, maxiter=500)
        return float(round(root) if discrete else root)


@dataclass(frozen=True)
class OverRows(Averaged):
    """By equally weighted rows of values."""

    rows: Array

    @property
    def _grid(self) -> tuple[Array, Array]:
        return self.rows, np.full(len(self.rows), 1 / len(self.rows))


@dataclass(frozen=True)
class OverPanels(Averaged):
    density: Density
    quadrature: Quadrature

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        first, *others = self.quadrature.marginals
        return self.quadrature.draw(rng, size) if others else first.ppf(rng.random((size, 1)))

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        return self._nodes(np.empty(0))

    def _nodes(self, more_edges: Array) -> tuple[Array, Array]:
        """Rows of values and their probabilities, with the first axis cut at further edges."""
        first, *others = (marginal.edges for marginal in self.quadrature.marginals)
        axes = map(nodes_and_weights, [np.union1d(first, more_edges), *others])
        nodes, weights = zip(*axes, strict=True)
        points = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(nodes))
        heights = self.density.log(points) - self.quadrature.log_integral
        masses = reduce(np.multiply.outer, weights).ravel() * np.exp(heights)
        return self.density.values(points[masses > 0]), masses[masses > 0]

    def _nodes_for(self, x: float) -> tuple[Array, Array]:
        """A large new observation can be far sharper than the posterior, so it gets its own."""
        family, marginal = self.model.family, self.quadrature.marginals[0]
        if len(self.quadrature.marginals) > 1 and self.model.statistics.n:
            return self._grid  # one more measurement is no sharper than those before it
        if not self._at(self._grid[0][:1]).support()[0] <= x < np.inf:
            return self._grid
        role = "successes" if "trials" in self.design else "values"
        row = {name: np.array([value], float) for name, value in {**self.design, role: x}.items()}
        best = marginal.support.to_free(family.kernel(family.statistics(row)).anchor[0])
        if not np.isfinite(best):
            return self._grid
        low, middle, high = marginal.free_ppf([0.16, 0.5, 0.84])
        width = 1.0 if any(marginal.support.bounded) else high - low
        between = np.linspace(middle, best, _BETWEEN)
        return self._nodes(
            np.concatenate([best + width * _LADDER, between, self.model.landmarks[0]])
        )


def predictive(
    model: FamilyModel, design: Columns, rows: Callable[[], Array] | None = None
) -> Frozen | Averaged:
    """`design` gives the new observation's trials or exposure, and `rows` posterior draws."""
    exact = model.closed_form
    single = exact is not None and not isinstance(exact.source, Mixture)
    if exact is not None and single and (found := model.family.predictive(exact.source, design)):
        return found
    if rows is not None and not has_a_grid(model):
        return OverRows(model, design, rows())
    density = density_of(model)
    return OverPanels(model, design, density, by_quadrature(model, density).source)
