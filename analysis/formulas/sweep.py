"""Generate the cases of a sweep: data, known constants and the prior's free names."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescheck.analysis.formulas.cases import Case, Draft
from bayescheck.analysis.formulas.drafts import CENSORING, Drafts
from bayescheck.analysis.formulas.steering import Condition
from bayescheck.models.errors import InputError, InvalidParameterError
from bayescheck.models.families.conditional import conditional
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.gamma import ConstantHazard
from bayescheck.models.families.lifetimes import Lifetimes
from bayescheck.models.families.model import Data, FamilyModel
from bayescheck.models.families.poisson import Events, Poisson
from bayescheck.models.families.statistics import Totals
from bayescheck.models.priors.text import PriorText

CASES = 200
OF_NEW_DATA = ("new_exposure", "new_trials")
ON_REQUEST = (*OF_NEW_DATA, *CENSORING, "exposure", "log_base")
"""Swept, or worked out, only for a claim that needs them."""

_PATIENCE = 1500
"""Attempts in a row that give no new case."""
_SIMPLE_ATTEMPTS = 2000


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
    """Which of `ON_REQUEST` the claim needs."""

    def __post_init__(self) -> None:
        is_remote = self.data is not None and self.data.rows is None
        if is_remote and self._is_log_base_stale and "log_base" in self.named:
            raise InputError(f"The evidence of data on a cluster needs --{self.constants[0]}.")

    @cached_property
    def symbols(self) -> list[str]:
        """What any formula may name."""
        own = self.family.symbols(self.family.of_size(1.0)).keys()
        taken = own - vars(self.family).keys() | {*self.family.space.variables, *OF_NEW_DATA}
        if clash := self.prior.free_names & taken:
            raise InputError(
                f"The prior's name {min(clash)!r} already has a meaning; pick another."
            )
        return sorted(own | self.prior.free_names)

    @cached_property
    def drafts(self) -> Drafts:
        free = self.prior.free_names - vars(self.family).keys()
        sizes = [name for name in OF_NEW_DATA if name in self.named]
        if self.varies_exposure:
            sizes.append("exposure")
        known = [*self.constants, *filter(None, [self.held])]
        positive = [*sizes, *(name for name in known if name != "mu")]
        given = self.data.statistics if self.data else None
        return Drafts(self.family, [*sizes, *sorted(free), *known], positive, given, self.censors)

    @property
    def varies_exposure(self) -> bool:
        return isinstance(self.family, Poisson) and "exposure" in self.named and not self.data

    @property
    def censors(self) -> bool:
        is_named = not self.named.isdisjoint(CENSORING)
        return is_named and isinstance(self.family, ConstantHazard) and not self.data

    def was_given(self, role: str) -> bool:
        """Whether there are data, and they have this column."""
        return self.data is not None and role in (self.data.subsample or ())

    def cases(self, rng: np.random.Generator) -> list[Case]:
        """Simplest first. Half use small whole numbers; the rest span many sizes and scales."""
        found: dict[tuple[float, ...], Case] = {}
        refusal, attempt, latest = None, 0, 0
        patience = _PATIENCE if self.drafts.names or self.data is None else 1
        while len(found) < CASES and attempt - latest < patience:
            simple = attempt % 2 == 0 and attempt < _SIMPLE_ATTEMPTS
            draft = self.drafts.random(rng, simple)
            if self.where and attempt % 3:  # the others stay as far from any boundary as they fall
                draft = self.drafts.steered(draft, self.where, rng, simple)
            attempt += 1
            try:
                if draft.key not in found and (case := self._case(draft)):
                    found[draft.key], latest = case, attempt
            except InvalidParameterError as error:
                refusal = error
        if not found:
            unmet = InputError("No generated case has a valid prior and meets --where.")
            raise refusal if refusal and not self.where else unmet
        return sorted(found.values(), key=lambda case: case.draft.complexity)

    def simpler(self, case: Case) -> Iterator[Case]:
        """Its plainer neighbours, the simplest first."""
        for draft in self.drafts.simpler(case.draft):
            with suppress(InvalidParameterError):
                yield from filter(None, [self._case(draft)])

    def _case(self, draft: Draft) -> Case | None:
        """None if it breaks a rule or the condition."""
        if not self.drafts.is_possible(draft):
            return None
        if self.where and not self.where.holds(self.drafts.scope(draft)):
            return None
        numbers = draft.numbers
        known = {name: numbers[name] for name in self.constants}
        family = replace(self.family, **known) if known else self.family
        prior = self.prior.bind({**vars(family), **numbers})
        data = self._given(family, self.data) if self.data else self._made_up(family, draft)
        model = FamilyModel(family, prior, data)
        if "minimum" in known and self.where and not self.where.holds(Case(draft, model).scope):
            return None  # the draft's logs were taken from a stand-in
        if self.held is None:
            return Case(draft, model)
        support = model.space[self.held].ranges[0]
        if not support.lower < numbers[self.held] < support.upper:
            return None
        return Case(draft, conditional(model, self.held, numbers[self.held]), model)

    def _given(self, family: AnyFamily, data: Data) -> Data:
        return Data.of(family, data.rows) if data.rows and self._is_log_base_stale else data

    def _made_up(self, family: AnyFamily, draft: Draft) -> Data:
        stats = draft.statistics
        exposure = draft.numbers["exposure"] if self.varies_exposure and stats.n else None
        if self.is_one_count:
            return one_count(family, stats)
        if draft.observations is not None:
            rows = {"values": np.array(draft.observations, dtype=float)}
            if exposure:
                rows["exposure"] = np.full(len(draft.observations), exposure / stats.n)
            if isinstance(stats, Lifetimes) and stats.censored:
                rows["censored"] = 1.0 * (np.arange(stats.n) < stats.censored)
            return Data.of(family, rows)
        if exposure:
            stats = Events(stats.n, stats.total, exposure=exposure)
        if "log_base" in self.named:
            stats = replace(stats, log_base=family.possible_log_base(stats))
        return Data(stats)

    @property
    def _is_log_base_stale(self) -> bool:
        """Data were reduced with a stand-in for a constant that it depends on."""
        return self.data is not None and not {"shape", "size"}.isdisjoint(self.constants)


def one_count(family: AnyFamily, stats: Totals) -> Data:
    """Successes in trials, as a single binomial observation."""
    return Data.of(family, {"successes": np.array([stats.total]), "trials": np.array([stats.n])})
