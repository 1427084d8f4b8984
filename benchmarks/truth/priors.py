"""A prior as the oracle holds it, and as the text that the product is given."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from truth.axes import LOG, LOGIT, Array, Axis, Sinh
from truth.densities import DENSITIES, IMPROPER, POSITIVE, UNIT
from truth.law import LINE, RESOLUTIONS, Landmark, Law, Resolution, Span
from truth.search import Curve, finite

type LogDensity = Callable[[Array, Array], Array]  # of x and 1 - x


def on_axis(axis: Axis, landmarks: Iterable[Landmark]) -> list[Landmark]:
    moved = [(axis.u(x), axis.u(x + width) - axis.u(x)) for x, width in landmarks]
    return [(u, width if 0 < width < 1 else 1.0) for u, width in moved if np.isfinite(u)]


@dataclass(frozen=True)
class Component:
    name: str
    arguments: dict[str, Any]
    landmark: Landmark = (1.0, 1.0)
    cut: Span | None = None

    @classmethod
    def read(cls, text: str) -> Component:
        """From a plain call with keywords, as the product prints one."""
        call = ast.parse(text.strip(), mode="eval").body
        return cls(call.func.id, {k.arg: ast.literal_eval(k.value) for k in call.keywords})

    def __str__(self) -> str:
        # These two are documented without keywords.
        bare = self.name in ("PowerLaw", "Interpolated")
        given = [f"{v}" if bare else f"{k}={v}" for k, v in self.arguments.items()]
        text = f"{self.name}({', '.join(given)})"
        if self.cut is None:
            return text
        bounds = zip(("lower", "upper"), self.cut, strict=True)
        return f"Truncated({text}, {', '.join(f'{k}={v}' for k, v in bounds if np.isfinite(v))})"

    @cached_property
    def support(self) -> Span:
        given = self.arguments
        match self.name:
            case "Interpolated":
                low, high = given["x_points"][0], given["x_points"][-1]
            case "Pareto" | "Wald":
                low, high = given.get("m", given["alpha"]), np.inf
            case "VonMises":
                low, high = -np.pi, np.pi
            case name if name in UNIT or name in POSITIVE:
                low, high = 0.0, 1.0 if name in UNIT else np.inf
            case _:
                low, high = given.get("lower", -np.inf), given.get("upper", np.inf)
        cut = self.cut or LINE
        return max(low, cut[0]), min(high, cut[1])

    @property
    def kinks(self) -> list[float]:
        corners = [self.arguments[key] for key in ("mu", "c") if key in self.arguments]
        sharp = "Laplace" in self.name or self.name == "Triangular"
        return [*self.support, *self.arguments.get("x_points", corners if sharp else [])]

    def _unscaled(self, x: Array, rest: Array) -> Array:
        point = (x, rest) if self.name in UNIT else (x,)
        inside = (self.support[0] <= x) & (x <= self.support[1])
        return np.where(inside, finite(DENSITIES[self.name](*point, **self.arguments)), -np.inf)

    @cached_property
    def _log_mass(self) -> float:
        """By integration, which reaches tails where a distribution function underflows."""
        if self.cut is None and self.name != "TruncatedNormal":
            return 0.0
        prior = Prior((self,))
        axis = prior.axis(self.landmark)
        return prior.law([self._unscaled], axis, [], RESOLUTIONS[-1]).log_total

    def log_density(self, x: Array, rest: Array) -> Array:
        return self._unscaled(x, rest) - self._log_mass


@dataclass(frozen=True)
class Prior:
    components: tuple[Component, ...]
    weights: tuple[float, ...] = (1.0,)
    squared: bool = False  # the components describe x², a variance

    def __str__(self) -> str:
        if len(self.components) == 1:
            return str(self.components[0])
        return " + ".join(f"{w}*{c}" for w, c in zip(self.weights, self.components, strict=True))

    def _own(self, values: Iterable[float]) -> Array:
        return np.sqrt(list(values)) if self.squared else np.array(list(values))

    @property
    def proper(self) -> bool:
        return all(one.name not in IMPROPER for one in self.components)

    @cached_property
    def support(self) -> Span:
        ends = self._own(end for one in self.components for end in one.support)
        return ends.min(), ends.max()

    @property
    def landmarks(self) -> list[Landmark]:
        return [tuple(self._own(one.landmark)) for one in self.components]

    def kinks(self, axis: Axis) -> list[float]:
        places = axis.u(self._own(x for one in self.components for x in one.kinks))
        return list(places[np.isfinite(places)])

    def axis(self, landmark: Landmark) -> Axis:
        if any(one.name in UNIT for one in self.components):
            return LOGIT
        return LOG if self.support[0] >= 0 else Sinh(*landmark)

    @property
    def terms(self) -> list[LogDensity]:
        def term(weight: float, one: Component) -> LogDensity:
            if self.squared:
                return lambda x, _: one.log_density(x**2, 1 - x**2) + np.log(2 * weight * x)
            return lambda x, rest: one.log_density(x, rest) + np.log(weight)

        return list(map(term, self.weights, self.components, strict=True))

    def curve(self, terms: list[LogDensity], axis: Axis) -> Curve:
        """The terms' sum, as a function of u."""

        def height(u: Array) -> Array:
            # Rounding in x(u) must not carry a bound outside the support.
            x, rest = np.clip(axis.x(u), *self.support), axis.rest(u)
            return reduce(np.logaddexp, (finite(term(x, rest)) for term in terms))

        return height

    def law(
        self, terms: list[LogDensity], axis: Axis, landmarks: list[Landmark], at: Resolution
    ) -> Law:
        """The law of the terms' sum, which has this prior's support and kinks."""
        return Law(
            self.curve(terms, axis),
            axis,
            at,
            on_axis(axis, self.landmarks + landmarks),
            support=tuple(axis.u(np.array(self.support))),
            kinks=self.kinks(axis),
            parts=[self.curve([term], axis) for term in terms],
        )
