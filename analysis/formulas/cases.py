"""One case of a sweep: numbers for the free names, some data, and the model that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.routes import Routes
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.measurements import Moments
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.pareto import Pareto
from bayescheck.models.families.statistics import Totals
from bayescheck.models.model import ImproperError
from bayescheck.models.posterior import Posterior

SIMPLE = (1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 10.0, 0.5, -1.0, -2.0, 0.25)
"""Numbers for a counterexample, from the plainest."""

_UNLISTED = 99
"""Statistics alone are harder to follow than any few observations."""


@dataclass(frozen=True)
class Draft:
    """A case before its numbers are known to make a model."""

    numbers: Mapping[str, float]
    """The free names, and whatever else is swept apart from the data."""
    statistics: Totals
    observations: tuple[float, ...] | None = None
    """A few small ones; None where the statistics were simulated or given."""

    @cached_property
    def key(self) -> tuple[float, ...]:
        """All that tells it from another."""
        stats = self.statistics
        totals = stats.total if isinstance(stats.total, np.ndarray) else [stats.total]
        own = [x for name, x in vars(stats).items() if name in ("squares", "largest", "censored")]
        return *self.numbers.values(), stats.n, *totals, *(own or [1.0])

    @cached_property
    def complexity(self) -> float:
        if self.observations is None:
            return _UNLISTED + sum(map(_awkwardness, self.key))
        listed = sum(map(_awkwardness, [*self.numbers.values(), *self.observations]))
        return listed + len(self.observations)


@dataclass(frozen=True, eq=False)
class Case:
    draft: Draft
    model: FamilyModel
    joint: FamilyModel | None = None
    """If `model` is a full conditional: the model that it is one of."""

    @cached_property
    def scope(self) -> dict[str, float]:
        return {**self.draft.numbers, **self.model.family.symbols(self.model.statistics)}

    @cached_property
    def exact_scope(self) -> dict[str, Any]:
        """As fractions that obey their identities, such as sum_x2 = ss + n mean_x^2, exactly."""
        family, stats = self.model.family, self.model.statistics
        if isinstance(family, Categorical):
            return self.scope
        n: Any = Fraction(stats.n)
        if isinstance(stats, Moments):  # the model has their mean, and not their sum
            exact: Totals = Moments(
                n, n * Fraction(stats.mean), stats.log_base, Fraction(stats.squares)
            )
        else:
            exact = replace(stats, n=n, total=Fraction(stats.total))
        scope: dict[str, Any] = self.scope | family.symbols(exact)
        if isinstance(family, Pareto):
            scope["sum_log_x"] = exact.total + n * Fraction(Decimal(family.minimum).ln(Context(80)))
        return scope

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.model)

    @cached_property
    def reference(self) -> Posterior | None:
        """None where the posterior is improper, or too rough to hold a claim to."""
        try:
            found = self.routes.reference
        except ImproperError:
            return None
        return found if found is not None and found.error <= ROUGH else None

    @cached_property
    def variables(self) -> list[str]:
        return variables(self.model.family)

    def under(self, **changes: Any) -> Case:
        """The same numbers, with a part of the model changed."""
        return Case(self.draft, replace(self.model, **changes))


def variables(family: AnyFamily) -> list[str]:
    """The parameters' names in a formula."""
    if isinstance(family, Categorical):
        return [f"theta{i + 1}" for i in range(len(family.categories))]
    return list(family.space.names)


def _awkwardness(x: float) -> float:
    return SIMPLE.index(x) if x in SIMPLE else 20 + abs(log(abs(x))) + len(f"{x:.15g}")
