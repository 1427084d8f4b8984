"""Generate the cases of a sweep: data, known constants and the prior's free names."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescheck.analysis.formulas import statistics
from bayescheck.analysis.formulas.cases import SIMPLE, Case, Draft
from bayescheck.analysis.formulas.steering import Condition
from bayescheck.models.columns import Columns
from bayescheck.models.errors import InputError, InvalidParameterError
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.conditional import conditional
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data, FamilyModel
from bayescheck.models.families.poisson import Events
from bayescheck.models.priors.text import PriorText

CASES = 200
ON_REQUEST = ("exposure", "new_exposure", "new_trials")
"""Swept only if a formula names them. Otherwise there is one unit to an observation."""

_PATIENCE = 1500
"""Attempts in a row that give no new case."""
_SIMPLE_ATTEMPTS = 2000
_STEERING_STEPS = 8
_POSITIVE = ("sigma", "shape", "size", *ON_REQUEST)


@dataclass(frozen=True, eq=False)
class Sweep:
    family: AnyFamily
    """With stand-ins for the constants that are swept."""
    constants: tuple[str, ...]
    """The known ones that are swept."""
    prior: PriorText
    data: Data | None = None
    is_one_count: bool = False
    """Successes in trials are observed as their count, and not as a sequence."""
    where: Condition | None = None
    held: str | None = None
    """The parameter that the claim is conditional on."""
    named: frozenset[str] = frozenset()
    """Which of `ON_REQUEST` and `log_base` the claim needs."""

    @cached_property
    def symbols(self) -> list[str]:
        """What any formula may name."""
        own = self._data_symbols.keys() | vars(self.family).keys() - {"categories"}
        taken = {*self._data_symbols, *self.family.space.variables, *ON_REQUEST}
        if clash := self.prior.free_names & taken:
            raise InputError(
                f"The prior's name {min(clash)!r} already has a meaning; pick another."
            )
        return sorted(own | self.prior.free_names)

    @cached_property
    def swept(self) -> list[str]:
        """The names of a draft's numbers."""
        free = self.prior.free_names - vars(self.family).keys()
        requested = self.named & set(ON_REQUEST) - ({"exposure"} if self.data else set())
        return [*sorted(free | requested), *self.constants, *filter(None, [self.held])]

    def cases(self, rng: np.random.Generator) -> list[Case]:
        """Simplest first. Half use small whole numbers; the rest span many sizes and scales."""
        found: dict[tuple[float, ...], Case] = {}
        refusal, attempt, latest = None, 0, 0
        patience = _PATIENCE if self.swept or self.data is None else 1
        while len(found) < CASES and attempt - latest < patience:
            simple = attempt % 2 == 0 and attempt < _SIMPLE_ATTEMPTS
            draft = self._draft(rng, simple)
            if self.where and attempt % 3:  # the others stay as far from any boundary as they fall
                draft = self._steered(draft, self.where, rng, simple)
            attempt += 1
            if (key := draft.key) in found:
                continue
            try:
                if case := self.case(draft):
                    found[key], latest = case, attempt
            except InvalidParameterError as error:
                refusal = error
        if not found:
            unmet = InputError("No generated case has a valid prior and meets --where.")
            raise refusal if refusal and not self.where else unmet
        return sorted(found.values(), key=lambda case: case.draft.complexity)

    def case(self, draft: Draft) -> Case | None:
        """None if it breaks a rule or the condition."""
        numbers = draft.numbers
        if (
            not all(numbers[name] > 0 for name in self._positive)
            or numbers.get("new_trials", 0) % 1
        ):
            return None
        if self.where and not self.where.holds(self._scope(draft)):
            return None
        known = {name: numbers[name] for name in self.constants}
        family = replace(self.family, **known) if known else self.family
        prior = self.prior.bind({**vars(family), **numbers})
        model = FamilyModel(family, prior, self._data_of(family, draft))
        if self.held is None:
            return Case(draft, model)
        support = model.space[self.held].ranges[0]
        if not support.lower < numbers[self.held] < support.upper:
            return None
        return Case(draft, conditional(model, self.held, numbers[self.held]), model)

    def simpler(self, case: Case) -> Iterator[Case]:
        """Neighbours with one number made plainer, or one observation fewer; the simplest first."""
        old, scope = case.draft, case.scope
        names = [*old.numbers, *(self._changeable if old.observations is None else ())]
        drafts = [
            self._with_value(old, name, x)
            for name in names
            for x in (*SIMPLE, float(f"{scope[name]:.1g}"))
        ]
        if (rows := old.observations) is not None:
            changes: list[tuple[float, ...]] = [(x,) for x in self._plain_values]
            changes += [] if isinstance(self.family, Categorical) else [()]
            drafts += [
                self._of_rows(dict(old.numbers), rows[:i] + new + rows[i + 1 :])
                for i in range(len(rows))
                for new in changes
            ]
        for draft in sorted(drafts, key=lambda draft: draft.complexity):
            if draft.complexity < old.complexity and self._is_possible(draft):
                with suppress(InvalidParameterError):
                    yield from filter(None, [self.case(draft)])

    def _draft(self, rng: np.random.Generator, simple: bool) -> Draft:
        numbers = {name: statistics.random_number(rng, simple) for name in self.swept}
        numbers |= {name: abs(numbers[name]) or 1.0 for name in self._positive}
        if "new_trials" in numbers:
            numbers["new_trials"] = float(np.ceil(numbers["new_trials"]))
        if self.data is not None:
            return Draft(numbers, self.data.statistics)
        if not simple:
            return Draft(numbers, statistics.simulated(self.family, rng))
        is_counts = isinstance(self.family, Categorical)
        size = len(self.family.space.names) if is_counts else int(rng.random() * 7)
        plain = self._plain_values
        return self._of_rows(
            numbers, tuple(plain[int(u * u * len(plain))] for u in rng.random(size))
        )

    def _steered(
        self, first: Draft, where: Condition, rng: np.random.Generator, simple: bool
    ) -> Draft:
        draft = first
        for _ in range(_STEERING_STEPS):
            scope = self._scope(draft)
            names = [x for x in where.blamed(scope) if x in draft.numbers or x in self._changeable]
            if not names:
                break
            name = names[rng.integers(len(names))]
            is_data = name not in draft.numbers
            whole = statistics.is_whole(self.family, name) if is_data else name == "new_trials"
            draft = self._with_value(
                draft, name, where.better_value(name, scope, rng, whole, simple)
            )
        return draft if self._is_possible(draft) else first

    def _with_value(self, draft: Draft, name: str, value: float) -> Draft:
        if name in draft.numbers:
            return replace(draft, numbers={**draft.numbers, name: value})
        return Draft(
            draft.numbers, statistics.with_value(self.family, draft.statistics, name, value)
        )

    def _is_possible(self, draft: Draft) -> bool:
        is_made_up = self.data is None and draft.observations is None
        return not is_made_up or statistics.are_possible(self.family, draft.statistics)

    def _scope(self, draft: Draft) -> dict[str, float]:
        scope = self.family.symbols(draft.statistics) | dict(draft.numbers)
        return scope if scope["n"] else scope | {"exposure": 0.0}

    def _data_of(self, family: AnyFamily, draft: Draft) -> Data:
        if self.data is not None:
            # `log_base` depends on a known shape or size.
            is_stale = self.data.rows is not None and not {"shape", "size"}.isdisjoint(
                self.constants
            )
            return Data.of(family, self.data.rows or {}) if is_stale else self.data
        stats, exposure = draft.statistics, draft.numbers.get("exposure")
        if self.is_one_count:
            return Data.of(
                family, {"successes": np.array([stats.total]), "trials": np.array([stats.n])}
            )
        if draft.observations is not None:
            return Data.of(family, _rows(draft.observations, exposure))
        if isinstance(stats, Events) and exposure and stats.n:
            stats = replace(stats, exposure=exposure)
        if "log_base" in self.named:
            stats = replace(stats, log_base=family.possible_log_base(stats))
        return Data(stats)

    def _of_rows(self, numbers: dict[str, float], observations: tuple[float, ...]) -> Draft:
        return Draft(numbers, self.family.statistics(_rows(observations)), observations)

    @cached_property
    def _data_symbols(self) -> dict[str, float]:
        symbols = self.family.symbols(self.family.of_size(1.0))
        return {name: x for name, x in symbols.items() if name not in vars(self.family)}

    @cached_property
    def _changeable(self) -> list[str]:
        return (
            []
            if self.data
            else [x for x in self._data_symbols if x not in ("log_base", "exposure")]
        )

    @cached_property
    def _positive(self) -> list[str]:
        own = set(self.swept) - (self.prior.free_names - set(self.constants))
        return [name for name in _POSITIVE if name in own]

    @cached_property
    def _plain_values(self) -> list[float]:
        whole = np.array([x for x in SIMPLE if x == int(x)])
        return [float(x) for x in whole[self.family.layouts[0]["values"].admits(whole)]]


def _rows(observations: tuple[float, ...], exposure: float | None = None) -> Columns:
    """A total exposure is shared equally."""
    rows = {"values": np.array(observations, dtype=float)}
    if exposure is None:
        return rows
    return rows | {"exposure": np.full(len(observations), exposure / max(len(observations), 1))}
