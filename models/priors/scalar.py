"""The prior on one parameter: a weighted mixture of components, usually of just one."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce
from math import inf, log
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Distribution
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Support
from bayescheck.models.priors.component import IMPROPER, Component, double_precision, show
from bayescheck.models.priors.stacking import form_of, stack
from bayescheck.models.priors.standard import LARGEST

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_LOWEST = -1e200
"""Somewhere below this, the compiled log density overflows to minus infinity."""
_FEW_PARTS = 4
"""A graph with a term for each of so few compiles sooner than one that loops over them."""
_AT_A_JUMP = 1e-12
"""This near an edge of a mixture's component, rounding decides which side a value falls on."""


@dataclass(frozen=True)
class Prior:
    components: tuple[Component, ...]
    weights: tuple[float, ...]
    squared: bool = False
    """The components describe the parameter's square, as in sigma^2 ~ InverseGamma."""

    def __str__(self) -> str:
        if len(self.components) == 1:
            return str(self.components[0])
        parts = zip(self.weights, self.components, strict=True)
        return " + ".join(f"{show(weight)}*{part}" for weight, part in parts)

    @property
    def proper(self) -> bool:
        return all(part.name not in IMPROPER for part in self.components)

    @property
    def support(self) -> Support:
        lower = min(part.support.lower for part in self.components)
        upper = max(part.support.upper for part in self.components)
        return Support(lower**0.5, upper**0.5) if self.squared else Support(lower, upper)

    @property
    def landmarks(self) -> list[float]:
        places = [x for part in self.components for x in part.landmarks]
        places += [x for part in self.components for x in (part.support.lower, part.support.upper)]
        return [x**0.5 for x in places if x > 0] if self.squared else places

    @property
    def power_at_zero(self) -> float:
        """The a for which the density goes as x^a there. Infinite if it falls any faster."""
        near, nearer = self.twin_logpdf(np.array([1e-40, 1e-50]))
        return float(np.round((near - nearer) / log(1e10), 6)) if nearer > -inf else inf

    @property
    def tail_index(self) -> float:
        """Of its upper tail. Moments exist below this order."""
        far, further = self.twin_logpdf(np.array([1e40, 1e50]))
        return float(np.round((far - further) / log(1e10), 6)) - 1 if further > -inf else inf

    @property
    def conjugate(self) -> Distribution | None:
        """This prior as a conjugate distribution, if it is one."""
        found = [self._conjugate_of(part) for part in self.components]
        known = tuple(distribution for distribution in found if distribution is not None)
        if len(known) < len(found):
            return None
        return Mixture.of(self.weights, known) if len(known) > 1 else known[0]

    @property
    def stacked(self) -> Prior:
        """For its graph alone: a mixture with one component, and an array of weights, a form."""
        if len(self.components) <= _FEW_PARTS:
            return self
        places: dict[Hashable, list[int]] = {}
        for i, part in enumerate(self.components):
            places.setdefault(form_of(part), []).append(i)
        parts = tuple(stack([self.components[i] for i in own]) for own in places.values())
        weights: Any = tuple(np.array(self.weights, dtype=float)[own] for own in places.values())
        return replace(self, components=parts, weights=weights)

    def clause(self, name: str) -> str:
        return f"{name}^2 ~ {self}" if self.squared else f"{name} ~ {self}"

    def outer_quantiles(self, p: Array) -> Array:
        """Of a proper prior. For a mixture, those of whichever component is furthest out."""
        each = np.array([_quantile(part, p) for part in self.components])
        found = np.where(p < 0.5, each.min(axis=0), each.max(axis=0))
        return np.sqrt(found) if self.squared else found

    def _conjugate_of(self, part: Component) -> Distribution | None:
        if not self.squared:
            return part.conjugate
        match part.name, dict(part.arguments), part.log_mass:
            case "InverseGamma", {"alpha": alpha, "beta": beta}, None:
                return RootInverseGamma(alpha, beta)
            case "HalfFlat" | "PowerLaw", given, None:  # (x^2)^p d(x^2) is x^(2 p + 1) dx
                return Gamma(2 * given.get("exponent", 0.0) + 2, 0.0)
        return None

    def log_density(self, point: Point, support: Support) -> Tensor:
        """`point` is known to lie within `support`."""
        from bayescheck.models.point import Square

        with double_precision():
            x = Square(point) if self.squared else point
            if len(self.components) == 1 and not np.ndim(self.weights[0]):
                total = self.components[0].log_density(x)
            else:
                total = self._mixed_log_density(x, support)
            return total + self._log_two + point.log if self.squared else total

    def _mixed_log_density(self, point: Point, support: Support) -> Tensor:
        import pytensor.tensor as pt
        from pytensor.gradient import disconnected_grad

        is_stacked = np.ndim(self.weights[0]) > 0
        x, terms = point.changed(pt.shape_padright) if is_stacked else point, []
        for weight, part in zip(self.weights, self.components, strict=True):
            within = part.support == support and not self.squared
            density = part.log_density(x) if within else part.log_density_anywhere(x)
            terms.append(pt.log(pt.as_tensor(weight, dtype="float64")) + density)
        highest = [term.max(axis=-1, keepdims=True) for term in terms] if is_stacked else terms
        top = disconnected_grad(reduce(pt.maximum, highest, np.float64(-1e300)))
        shares = [pt.exp(term - top) for term in terms]
        if is_stacked:
            top, shares = top[..., 0], [share.sum(axis=-1) for share in shares]
        return top + pt.log(sum(shares))

    @np.errstate(all="ignore")
    def twin_logpdf(self, x: Array) -> Array:
        """`log_density` again, from SciPy. Minus infinity where the prior has no mass, and NaN
        where the twin cannot keep its digits, which includes the very edge of a component."""
        value = np.asarray(x, dtype=float).ravel()
        at = value**2 if self.squared else value
        terms = [part.twin_logpdf(at) for part in self.components]
        total = np.logaddexp.reduce(np.log(self.weights)[:, None] + terms)
        supports = [part.support for part in self.components]
        inside = np.any([(s.lower <= at) & (at <= s.upper) for s in supports], axis=0)
        lost = inside & ~((total > _LOWEST) & (total < inf))
        for edge in {x for s in supports for x in (s.lower, s.upper)} - self._ends:
            lost |= abs(at - edge) <= _AT_A_JUMP * abs(edge)
        if self.squared:
            total = np.where(value < 0, -inf, total + self._log_two + np.log(value))
            lost |= (value >= 0) & ((value < 1 / LARGEST) | (value > LARGEST))
        return np.where(lost, np.nan, total).reshape(np.shape(x))

    def variable(self, name: str, shape: int | None = None) -> Tensor:
        """Add this prior to the enclosing plain PyMC model."""
        from bayescheck.models.priors.variables import declare, declare_root

        if not self.squared:
            return declare(name, self.components, self.weights, shape)
        square = declare(f"{name}_squared", self.components, self.weights, shape)
        return declare_root(name, square, self.proper)

    @property
    def _ends(self) -> set[float]:
        supports = [part.support for part in self.components]
        return {min(s.lower for s in supports), max(s.upper for s in supports)}

    @property
    def _log_two(self) -> float:
        """From d(x^2) = 2 x dx. An improper prior drops it, to match its `conjugate`."""
        return log(2) if self.proper else 0.0


def _quantile(part: Component, p: Array) -> Array:
    if part.name == "Interpolated":
        return np.where(p < 0.5, part.support.lower, part.support.upper)
    return np.asarray(part.conjugate.ppf(p)) if part.conjugate else part.quantile(p)
