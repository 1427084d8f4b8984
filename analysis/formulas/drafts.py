"""Drafts of cases: drawn at random, steered towards a condition, or made plainer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescheck.analysis.formulas import statistics
from bayescheck.analysis.formulas.cases import SIMPLE, Draft
from bayescheck.analysis.formulas.steering import Condition
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.lifetimes import Lifetimes
from bayescheck.models.families.statistics import Totals

CENSORING = ("events", "censored")

_MOST_OBSERVATIONS = 6
_STEERING_STEPS = 8


@dataclass(frozen=True)
class Drafts:
    family: AnyFamily
    names: Sequence[str]
    """Of the numbers."""
    positive: Sequence[str]
    given: Totals | None
    censors: bool = False
    """Some of the observations may be lower bounds."""

    def random(self, rng: np.random.Generator, simple: bool) -> Draft:
        draft = self._uncensored(rng, simple)
        return (
            _censoring(draft, np.round(rng.random() * draft.statistics.n))
            if self.censors
            else draft
        )

    def _uncensored(self, rng: np.random.Generator, simple: bool) -> Draft:
        numbers = {name: statistics.random_number(rng, simple) for name in self.names}
        numbers |= {name: abs(numbers[name]) or 1.0 for name in self.positive}
        if "new_trials" in numbers:
            numbers["new_trials"] = float(np.ceil(numbers["new_trials"]))
        if self.given is not None:
            return Draft(numbers, self.given)
        if not simple:
            return Draft(numbers, statistics.simulated(self.family, rng))
        size = (
            len(self.family.space.names)
            if self._has_counts
            else rng.integers(_MOST_OBSERVATIONS + 1)
        )
        places = rng.random(size) ** 2 * len(self._plain_values)
        return self._of_rows(numbers, tuple(self._plain_values[int(i)] for i in places))

    def steered(
        self, draft: Draft, where: Condition, rng: np.random.Generator, simple: bool
    ) -> Draft:
        for _ in range(_STEERING_STEPS):
            scope = self.scope(draft)
            names = [x for x in where.blamed(scope) if x in draft.numbers or x in self._symbols]
            if not names:
                break
            name = names[rng.integers(len(names))]
            value = where.better_value(name, scope, rng, self._is_whole(name), simple)
            draft = self._with_value(draft, name, value)
        return draft

    def simpler(self, old: Draft) -> list[Draft]:
        """With one number made plainer, or one observation fewer; the simplest first."""
        found = (draft for draft in self._neighbours(old) if draft.complexity < old.complexity)
        return sorted(found, key=lambda draft: draft.complexity)

    def is_possible(self, draft: Draft) -> bool:
        numbers = draft.numbers
        if any(numbers[name] <= 0 for name in self.positive) or numbers.get("new_trials", 0) % 1:
            return False
        is_observed = self.given is not None or draft.observations is not None
        return is_observed or statistics.are_possible(self.family, draft.statistics)

    def scope(self, draft: Draft) -> dict[str, float]:
        scope = self.family.symbols(draft.statistics) | dict(draft.numbers)
        if "exposure" in self.positive and not scope["n"]:
            scope["exposure"] = 0.0
        return scope

    def _neighbours(self, old: Draft) -> Iterator[Draft]:
        scope, rows = self.scope(old), old.observations
        for name in [*old.numbers, *(self._symbols if rows is None else ())]:
            for x in (*SIMPLE, float(f"{scope[name]:.1g}")):
                yield self._with_value(old, name, x)
        if rows is None:
            return
        for i in range(len(rows)):
            others = [(*rows[:i], x, *rows[i + 1 :]) for x in self._plain_values]
            if not self._has_counts:
                others.append(rows[:i] + rows[i + 1 :])
            for other in others:
                draft = self._of_rows(old.numbers, other)
                yield _censoring(draft, scope["censored"]) if self.censors else draft

    def _with_value(self, draft: Draft, name: str, value: float) -> Draft:
        if name in draft.numbers:
            return replace(draft, numbers={**draft.numbers, name: value})
        stats = statistics.with_value(self.family, draft.statistics, name, value)
        return Draft(draft.numbers, stats)

    def _of_rows(self, numbers: Mapping[str, float], observations: tuple[float, ...]) -> Draft:
        stats = self.family.statistics({"values": np.array(observations, dtype=float)})
        return Draft(numbers, stats, observations)

    def _is_whole(self, name: str) -> bool:
        return (
            name == "new_trials" if name in self.names else statistics.is_whole(self.family, name)
        )

    @property
    def _has_counts(self) -> bool:
        """One for each category, in place of observations."""
        return isinstance(self.family, Categorical)

    @cached_property
    def _symbols(self) -> list[str]:
        """The statistics that can be changed."""
        fixed = {"log_base", "exposure", *vars(self.family), *CENSORING * (not self.censors)}
        symbols = self.family.symbols(self.family.of_size(1.0))
        return [name for name in symbols if name not in fixed and self.given is None]

    @cached_property
    def _plain_values(self) -> list[float]:
        whole = np.array([x for x in SIMPLE if x == int(x)])
        unit = getattr(self.family, "minimum", 1.0)
        return [float(unit * x) for x in whole[self.family.layouts[0]["values"].admits(whole)]]


def _censoring(draft: Draft, count: float) -> Draft:
    """With its first observations as lower bounds."""
    stats = draft.statistics
    assert isinstance(stats, Lifetimes)
    return replace(draft, statistics=replace(stats, censored=float(min(count, stats.n))))
