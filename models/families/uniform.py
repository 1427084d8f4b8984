"""Values spread evenly from 0: p(x | upper) = 1 / upper, for x up to upper.

A Pareto(alpha, m) prior gives the posterior Pareto(alpha + n, max(m, max x)).
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayescheck.models.columns import Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.pareto import Pareto
from bayescheck.models.families.family import Family
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import POSITIVE, ParameterSpace, Support
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point


@dataclass(frozen=True)
class Largest(Totals):
    largest: Numbers = 0.0

    def __add__(self, other: Self) -> Self:
        return replace(super().__add__(other), largest=max(self.largest, other.largest))


@dataclass(frozen=True)
class Reach:
    """upper^-n, from `largest` upwards. The parameter's range keeps it there."""

    n: float
    largest: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (self.largest or 1.0,)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        (upper,) = values
        return np.where(np.real(upper) < self.largest, -np.inf, -self.n * np.log(upper))[()]

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        anchor = self.largest + pt.eq(self.largest, 0)
        return -self.n * pt.log1p(points[0].above(self.largest) / anchor)


@dataclass(frozen=True)
class Uniform(Family[Largest]):
    space = ParameterSpace.of(upper=POSITIVE)
    default_priors = ("PowerLaw(-1)",)  # the same in any units
    layouts = ({"values": Kind.POSITIVE},)
    record = Largest

    def statistics(self, data: Columns) -> Largest:
        return Largest(float(len(data["values"])), largest=float(data["values"].max(initial=0)))

    def symbols(self, stats: Largest) -> dict[str, float]:
        return {"n": stats.n, "max_x": stats.largest, "log_base": stats.log_base}

    def possible_log_base(self, stats: Largest) -> float:
        return 0.0

    def mle(self, stats: Largest) -> tuple[Numbers, ...]:
        return (stats.largest if stats.n else np.nan,)

    def kernel(self, stats: Largest) -> Reach:
        return Reach(stats.n, stats.largest)

    def constraints(self, prior: JointPrior, stats: Largest) -> tuple[Support, ...]:
        (support,) = prior.constraints
        assert isinstance(support, Support)
        if support.upper <= stats.largest:
            raise ImproperError(
                f"The prior keeps upper below {support.upper:g}, but one value is "
                f"{stats.largest:g}. Give a prior that reaches past the largest value."
            )
        return (Support(max(support.lower, stats.largest), support.upper),)

    def conjugate(self, prior: Prior) -> Distribution | None:
        (part, *others), found = prior.components, prior.conjugate
        if isinstance(found, Gamma) and not found.beta:  # a power
            return Pareto(-found.alpha, 0.0)
        is_pareto = part.name == "Pareto" and part.log_mass is None and not prior.squared
        return Pareto(**dict(part.arguments)) if is_pareto and not others else None

    def update(self, prior: Distribution, stats: Largest) -> Distribution | None:
        assert isinstance(prior, Pareto)
        return Pareto(prior.alpha + stats.n, max(prior.m, stats.largest))

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().Uniform("y", 0, *values, observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().uniform(0, *values)

    def predictive(self, distribution: Any, data: Columns) -> Frozen:
        return None  # level up to m, and then a power: SciPy has no such distribution

    def simulate(self, like: Largest, rng: np.random.Generator, *values: Numbers) -> Largest:
        share = rng.beta(like.n, 1, np.shape(values[0]) or None) if like.n else 0.0
        return Largest(like.n, largest=values[0] * share)
