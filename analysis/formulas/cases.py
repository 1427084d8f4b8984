"""Generate the cases of a sweep: data, known constants and the prior's free names."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescheck.analysis.routes import Routes
from bayescheck.models import formula
from bayescheck.models.errors import InputError, InvalidParameterError
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data, FamilyModel
from bayescheck.models.families.statistics import Totals
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import UNIT
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.text import PriorText

SIMPLE = (1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 10.0, 0.5, -1.0, -2.0, 0.25)
"""Numbers for a counterexample, from the plainest."""
_SIZES = (0, 1, 1, 2, 3, 7, 20, 100, 1e3, 1e4, 1e6, 1e9)


@dataclass(frozen=True)
class Case:
    numbers: Mapping[str, float]
    """The free names and the swept constants."""
    observations: tuple[float, ...] | None
    """A few small ones; None where the statistics were simulated or given."""
    model: FamilyModel

    @cached_property
    def scope(self) -> dict[str, float]:
        return {**self.model.family.symbols(self.model.statistics), **self.numbers}

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.model)

    @cached_property
    def reference(self) -> Posterior | None:
        """None where the posterior is improper."""
        try:
            return self.routes.reference
        except ImproperError:
            return None

    @property
    def complexity(self) -> float:
        data = (
            [*self.observations, *[2.0] * len(self.observations)]
            if self.observations is not None
            else [self.model.statistics.n + 99]
        )
        return sum(
            SIMPLE.index(x) if x in SIMPLE else 20 + abs(np.log(abs(x)))
            for x in [*self.numbers.values(), *data]
        )


@dataclass(frozen=True)
class Sweep:
    family: AnyFamily
    """With stand-ins for the constants that are swept."""
    swept: tuple[str, ...]
    prior: PriorText
    where: ast.expr | None
    stats: Totals | None
    """The data, if given."""

    @cached_property
    def symbols(self) -> list[str]:
        """What a formula may name."""
        own = self.family.symbols(
            self._statistics(self.family, self._small(np.random.default_rng(0)))
        )
        if clash := self.prior.free_names & {*own, *self.family.space.variables} - {
            *self.swept,
            *vars(self.family),
        }:
            raise InputError(
                f"The prior's name {min(clash)!r} already has a meaning; pick another."
            )
        return [*own, *sorted(self.prior.free_names - own.keys())]

    def cases(self, count: int, rng: np.random.Generator) -> list[Case]:
        """Simplest first. Half use small whole numbers; the rest span many sizes and scales."""
        names = [*sorted(self.prior.free_names - vars(self.family).keys()), *self.swept]
        found: dict[str, Case] = {}
        refusal = None
        for attempt in range(50 * count if names or self.stats is None else 1):
            simple = attempt % 2 == 0 and attempt < 10 * count
            numbers = {name: _number(rng, simple) for name in names}
            try:
                case = self.case(numbers, self._small(rng) if simple else None, rng)
            except InvalidParameterError as error:
                refusal = error
                continue
            if case is not None:
                found.setdefault(repr((numbers, case.model.statistics)), case)
                if len(found) == count:
                    break
        if not found:
            raise (
                refusal
                if refusal and not self.where
                else InputError("No generated case has a valid prior and meets --where.")
            )
        return sorted(found.values(), key=lambda case: case.complexity)

    def case(
        self,
        numbers: Mapping[str, float],
        observations: tuple[float, ...] | None,
        data: np.random.Generator | Totals,
    ) -> Case | None:
        """None if it breaks a rule or the condition. `data` serves where no observations do."""
        if any(numbers[name] <= 0 for name in self.swept if name != "mu"):
            return None
        family = (
            replace(self.family, **{name: numbers[name] for name in self.swept})
            if self.swept
            else self.family
        )
        prior = self.prior.bind({**vars(family), **numbers})
        if self.stats is not None:
            stats, observations = self.stats, None
        elif observations is not None:
            stats = self._statistics(family, observations)
        else:
            stats = data if isinstance(data, Totals) else _simulate(family, data)
        case = Case(numbers, observations, FamilyModel(family, prior, Data(stats)))
        return case if self.where is None or formula.evaluate(self.where, case.scope) > 0 else None

    def simpler(self, case: Case) -> Iterator[Case]:
        """Neighbours with one number made plainer, or one observation fewer."""
        options = [
            ({**case.numbers, name: x}, case.observations) for name in case.numbers for x in SIMPLE
        ]
        if (old := case.observations) is not None:
            changes = [(x,) for x in self._plain_values] + [()] * (
                not isinstance(self.family, Categorical)
            )
            options += [
                (dict(case.numbers), old[:i] + new + old[i + 1 :])
                for i in range(len(old))
                for new in changes
            ]
        for numbers, observations in options:
            try:
                other = self.case(numbers, observations, case.model.statistics)
            except InvalidParameterError:
                continue
            if other is not None and other.complexity < case.complexity:
                yield other

    @cached_property
    def _plain_values(self) -> list[float]:
        whole = np.array([x for x in SIMPLE if x == int(x)])
        return [float(x) for x in whole[self.family.layouts[0]["values"].admits(whole)]]

    def _small(self, rng: np.random.Generator) -> tuple[float, ...]:
        size = (
            len(self.family.categories)
            if isinstance(self.family, Categorical)
            else int(rng.random() ** 1.5 * 7)
        )
        return tuple(
            self._plain_values[int(u**2 * len(self._plain_values))] for u in rng.random(size)
        )

    @staticmethod
    def _statistics(family: AnyFamily, observations: tuple[float, ...]) -> Totals:
        found: Totals = family.statistics({"values": np.array(observations, dtype=float)})
        return found


def _number(rng: np.random.Generator, simple: bool) -> float:
    if simple:
        return SIMPLE[int(rng.random() ** 2 * len(SIMPLE))]
    size = float(f"{10 ** (rng.uniform(-1, 1) * (1.2 if rng.random() < 0.6 else 5)):.3g}")
    return -size if rng.random() < 0.15 else size


def _simulate(family: AnyFamily, rng: np.random.Generator) -> Totals:
    n = float(_SIZES[rng.integers(len(_SIZES))])
    if isinstance(family, Categorical):
        values: list[Any] = [rng.dirichlet(np.full(len(family.categories), 0.5))]
    else:
        values = []
        for domain in family.space.ranges:
            number = _number(rng, simple=False)
            # The ends give all heads and all tails.
            values.append(
                np.clip(rng.uniform(-0.1, 1.1), 1e-6, 1)
                if domain == UNIT
                else abs(number)
                if domain.lower == 0
                else number
            )
    stats: Totals = family.simulate(family.of_size(n), rng, *values)
    return replace(stats, total=stats.total * 1.0)
