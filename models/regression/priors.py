"""The prior on a regression's coefficients, and on its family's other parameters."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, REAL, Blocks, Constraint
from bayescheck.models.priors.joint import NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.priors.stacking import form_of, stack

if TYPE_CHECKING:
    from bayescheck.models.point import Point

CENTRED, EVERY = "centred Intercept", "coefficients"
"""The intercept where every predictor is at its mean; and all coefficients but the intercept."""


@dataclass(frozen=True, eq=False)
class Coefficients(Separate):
    """A prior for each coefficient, and then for each other parameter."""

    labels: tuple[str, ...] = ()
    """The coefficients' own names, where `names` are those that PyMC can take."""
    centre: Array | None = None
    """If given, the first prior is a Normal on centre @ coefficients, whose first factor is 1."""
    stated: tuple[bool, ...] = ()
    """Which coefficients' priors the user gave."""

    def __str__(self) -> str:
        count = len(self.labels)
        names = [CENTRED if self.centre is not None else self.labels[0], *self.labels[1:]]
        clauses = list(zip(names, map(str, self.priors), strict=False))
        first = int(self.labels[0] == "Intercept")
        if count - first > 1 and len({text for _, text in clauses[first:]}) == 1:
            clauses[first:] = [(EVERY, clauses[-1][1])]
        texts = [f"{name} ~ {text}" for name, text in clauses]
        return "; ".join(filter(None, [*texts, str(self._others)]))

    @property
    def by_scalar(self) -> tuple[Any, ...]:
        return self.priors if self.centre is None else (None, *self.priors[1:])

    @cached_property
    def kinks(self) -> Array:
        def kink(prior: Prior) -> float:
            (part, *others), is_free = prior.components, prior.support == REAL
            has_one = "Laplace" in part.name and is_free and not others
            return float(dict(part.arguments)["mu"]) if has_one else np.nan

        return np.array(list(map(kink, self.priors)))

    def weights_of(self, i: int) -> Array:
        """The combination of the coefficients that a prior is on."""
        is_centred = self.centre is not None and not i
        return self.centre if is_centred else np.eye(len(self.labels))[i]  # type: ignore[return-value]

    def twin_logpdf(self, *values: Array) -> Array:
        first = sum(w * x for w, x in zip(self.weights_of(0), values, strict=False) if w)
        return super().twin_logpdf(np.asarray(first), *values[1:])

    def variables(self) -> list[Tensor]:
        if self.centre is None:
            return super().variables()
        rest = list(map(Prior.variable, self.priors[1:], self.names[1:], strict=True))
        shift = sum(w * x for w, x in zip(self.centre[1:], rest, strict=False))
        normal: Any = self.priors[0].conjugate
        return [pymc().Normal(self.names[0], np.float64(normal.mu) - shift, normal.sigma), *rest]

    @cached_property
    def stacked(self) -> Stacked:
        groups: dict[Hashable, list[int]] = {}
        for i, prior in enumerate(self.priors[: len(self.labels)]):
            groups.setdefault(
                None if self.centre is not None and not i else _form(prior), []
            ).append(i)
        priors = tuple(_stack([self.priors[i] for i in places]) for places in groups.values())
        places = tuple(np.array(own, dtype=float) for own in groups.values())
        blocks = Blocks(places, tuple(prior.support for prior in priors))
        return Stacked(blocks, priors, self.centre, self._others)

    @property
    def _others(self) -> Separate:
        own = slice(len(self.labels), None)
        return Separate(self.names[own], self.priors[own], self.constraints[own])


@dataclass(frozen=True)
class Stacked:
    """Coefficients with one form of prior share a graph, which then serves any number of them."""

    blocks: Blocks
    priors: tuple[Prior, ...]
    centre: Array | None
    others: Separate

    @property
    def names(self) -> tuple[str, ...]:
        return EVERY, *self.others.names

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.blocks, *self.others.constraints

    def log_density(self, *points: Any) -> Tensor:
        from bayescheck.models.point import Point

        parts = list(points[0].parts)
        if self.centre is not None:
            parts[0] = Point((self.centre * points[0].value).sum(keepdims=True))
        terms = map(Prior.log_density, self.priors, parts, self.blocks.supports, strict=True)
        return sum(term.sum() for term in terms) + self.others.log_density(*points[1:])


@dataclass(frozen=True)
class Conjugate:
    """Given sigma, each coefficient has the prior that a NormalInverseGamma gives a mean."""

    each: NormalInverseGamma
    names: tuple[str, ...]
    proper = True

    def __str__(self) -> str:
        return str(self.each)

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return *(REAL for _ in self.names[1:]), POSITIVE

    @property
    def squared(self) -> tuple[bool, ...]:
        return *(False for _ in self.names[1:]), True

    @property
    def strength(self) -> float:
        return self.each.strength

    @property
    def landmarks(self) -> list[list[float]]:
        location, scale = self.each.landmarks
        return [*(location for _ in self.names[1:]), scale]

    @property
    def stacked(self) -> _StackedConjugate:
        return _StackedConjugate(Blocks((np.arange(len(self.names) - 1.0),), (REAL,)), self.each)

    def log_density(self, *points: Point) -> Tensor:
        return self.each.log_density(*points)

    def twin_logpdf(self, *values: Array) -> Array:
        first, *others, sigma = values
        given = scipy_stats().norm(self.each.mu, sigma / self.each.lam**0.5)
        return np.asarray(self.each.twin_logpdf(first, sigma) + sum(map(given.logpdf, others)))

    def variables(self) -> list[Tensor]:
        return self.each.variables(self.names[:-1])


@dataclass(frozen=True)
class _StackedConjugate:
    blocks: Blocks
    each: NormalInverseGamma
    names = (EVERY, "sigma")

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.blocks, POSITIVE

    def log_density(self, *points: Point) -> Tensor:
        return self.each.log_density(*points)


def _form(prior: Prior) -> Hashable:
    """All but the numbers that can differ from one coefficient to the next."""
    part, *others = prior.components
    return str(prior) if others else (form_of(part), part.support)


def _stack(priors: Sequence[Prior]) -> Prior:
    if (first := priors[0]).components[1:]:
        return first
    return replace(first, components=(stack([prior.components[0] for prior in priors]),))
