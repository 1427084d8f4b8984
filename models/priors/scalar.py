"""The prior on one parameter: a weighted mixture of components, usually of just one."""

from dataclasses import dataclass
from functools import reduce
from math import log

from bayescheck.models.distributions.base import Distribution
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Support
from bayescheck.models.priors import catalogue
from bayescheck.models.priors.component import IMPROPER, Component, show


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
        places = [x for part in self.components for x in catalogue.landmarks(part)]
        places += [x for part in self.components for x in (part.support.lower, part.support.upper)]
        return [x**0.5 for x in places if x > 0] if self.squared else places

    @property
    def law(self) -> Distribution | None:
        """This prior as a conjugate law, if it is one."""
        found = [self._law_of(part) for part in self.components]
        known = tuple(law for law in found if law is not None)
        if len(known) < len(found):
            return None
        return Mixture.of(self.weights, known) if len(known) > 1 else known[0]

    def _law_of(self, part: Component) -> Distribution | None:
        if not self.squared:
            return part.law
        match part.name, dict(part.arguments), part.log_mass:
            case "InverseGamma", {"alpha": alpha, "beta": beta}, None:
                return RootInverseGamma(alpha, beta)
        return None

    def log_density(self, value: Tensor, support: Support) -> Tensor:
        """`value` is known to lie within `support`."""
        import pytensor.tensor as pt

        x = pt.exp(2 * pt.log(value)) if self.squared else value
        terms = []
        for weight, part in zip(self.weights, self.components, strict=True):
            lower, upper = part.support.lower, part.support.upper
            if len(self.components) == 1:
                terms.append(part.log_density(x))
            elif part.support == support:
                terms.append(pt.log(weight) + part.log_density(x))
            else:
                # Outside its support a component is shown a harmless value, or its NaN
                # gradient would spoil the sum.
                inside = (x >= lower) & (x <= upper)
                harmless = pt.clip(
                    0.5 * (pt.maximum(lower, -1e3) + pt.minimum(upper, 1e3)), lower, upper
                )
                density = part.log_density(pt.switch(inside, x, harmless))
                terms.append(pt.switch(inside, pt.log(weight) + density, -float("inf")))
        total = terms[0]
        if len(terms) > 1:
            top = pt.maximum(reduce(pt.maximum, terms), -1e300)
            total = top + pt.log(sum(pt.exp(term - top) for term in terms))
        return total + log(2) + pt.log(value) if self.squared else total

    def variable(self, name: str, shape: int | None = None) -> Tensor:
        """Add this prior to the enclosing plain PyMC model."""
        import pymc as pm

        from bayescheck.models.transforms import Between

        if self.squared:
            square = Prior(self.components, self.weights).variable(f"{name}_squared")
            return pm.Deterministic(name, pm.math.sqrt(square))
        first = self.components[0]
        if first.name == "PowerLaw":
            value = pm.HalfFlat(name, shape=shape)
            pm.Potential(f"{name}_prior", first.log_density(value))
            return value
        made = [part.constructor() for part in self.components]
        transform = Between(self.support) if any(self.support.bounded) else None
        if len(made) > 1:
            parts = [kind.dist(**given) for kind, given in made]
            return pm.Mixture(name, list(self.weights), parts, default_transform=transform)
        kind, given = made[0]
        if first.name in ("LogitNormal", "Wald"):  # PyMC's own transform misses their support
            given["default_transform"] = transform
        return kind(name, **given, shape=shape)
