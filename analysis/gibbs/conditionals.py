"""Claimed full conditionals, tried at the states that short runs of their own sampler reach."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.gibbs.blocks import Block, states_of
from bayescheck.analysis.gibbs.derivation import conditional_at
from bayescheck.analysis.gibbs.ratios import Mismatch, Trial, try_at
from bayescheck.analysis.objects.claims import variables_of
from bayescheck.analysis.objects.conditionals import Conditional
from bayescheck.analysis.objects.distributions import Stated, read_distribution
from bayescheck.analysis.objects.wording import described, numbers
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, InvalidParameterError

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

_RUNS, _SWEEPS = 6, 4
_DRAWS = 8
_ELEMENTS = 4
"""The fewest tried at a state, of a claim that gives each element's conditional on the others."""
_FURTHEST = 25.0
"""On a log or logit axis: a run is not followed further out."""


@dataclass(frozen=True)
class Counterexample:
    given: Mapping[str, Any]
    """The other variables."""
    variable: str
    values: tuple[Any, Any]
    claimed_log_ratio: float
    """Of the density at the second value over that at the first."""
    actual_log_ratio: float
    claimed: str | None
    derived: str | None
    """The right conditional there, if it has a closed form."""


@dataclass
class Tried:
    """One claim, and what has been found of it so far."""

    block: Block
    conditional: Conditional
    trials: list[Trial] = field(default_factory=list)
    states: int = 0
    failures: list[str] = field(default_factory=list)
    """Why it gave no distribution, at each state where it did not."""
    counterexample: Counterexample | None = None

    @property
    def name(self) -> str:
        return self.block.space.subject

    @property
    def check(self) -> Check:
        covers, sharp = (f"conditional[{self.name}]",), [t for t in self.trials if t.is_sharp]
        if self.counterexample is not None:
            (wrong,) = (trial for trial in self.trials if trial.mismatch)
            detail = _worded(self.counterexample)
            return Check(
                self.name, Verdict.DISAGREE, detail, covers, wrong.departure, wrong.tolerance
            )
        if 2 * len(self.failures) > self.states:
            detail = f"It gave no distribution at most states: {self.failures[0]}"
            return Check(self.name, Verdict.INCONCLUSIVE, detail, covers)
        if 3 * len(sharp) < len(self.trials):
            detail = "Rounding error is too large to test the conditional."
            return Check(self.name, Verdict.INCONCLUSIVE, detail, covers)
        worst = max(sharp, key=lambda trial: trial.tolerance)
        detail = (
            f"Its ratios are the joint density's at {self.states - len(self.failures)} states, to "
            f"{worst.tolerance:.0e} in the log."
        )
        if self.failures:
            detail += f" At {len(self.failures)} more it gave no distribution: {self.failures[0]}"
        return Check(self.name, Verdict.AGREE, detail, covers, worst.departure, worst.tolerance)


def try_conditionals(model: UserModel, claims: Mapping[Any, Any], seed: int) -> list[Tried]:
    rng, blocks = np.random.default_rng(seed), (Block.of(model, variables_of(k)) for k in claims)
    tried = [
        Tried(block, Conditional.of(claim, block.space, model.outputs, model.graphs.observations))
        for block, claim in zip(blocks, claims.values(), strict=True)
    ]
    # Labels come last, when the rest have moved to where their densities do not underflow.
    for state in states_of(model, _RUNS, rng):
        for one in sorted(tried, key=lambda one: one.block.is_discrete) * _SWEEPS:
            if one.counterexample is None:
                state = _step(one, state, rng)
    return tried


def _step(one: Tried, state: Array, rng: np.random.Generator) -> Array:
    """Try the claim at this state, and give the next."""
    block, model = one.block, one.block.model
    one.states += 1
    try:
        given = one.conditional.called(state)
        claim = read_distribution(given, block.space)
        drawn = claim.draw(_DRAWS, rng) if claim.draw else state[None, block.columns]
    except (ValueError, ArithmeticError) as error:
        if isinstance(error, InputError) and not isinstance(error, InvalidParameterError):
            raise
        one.failures.append(str(error))
        return state
    for part, stated, values in _parts(one, state, claim, drawn):
        one.trials.append(trial := try_at(part, state, stated, values, rng))
        if trial.mismatch is not None:
            text = described(part.space.subject, given) if part is block else None
            one.counterexample = _counterexample(part, state, trial.mismatch, text)
            return state
    moved = part.rows(state, values[:1])
    point = model.to_free(moved)[0]
    is_moderate = (np.abs(point[model.space.curved]) < _FURTHEST).all()
    if not (is_moderate and np.isfinite(model.log_density_of(moved)[0])):
        return state
    count = len(model.space.names)
    return np.append(moved[0, :count], model.density.values(point)[0, count:])


def _parts(
    one: Tried, state: Array, claim: Stated, drawn: Array
) -> Iterator[tuple[Block, Stated, Array]]:
    """A claim that asks for its own variable is of each element, given all the other elements."""
    block, each = one.block, claim.each
    asks_for_itself = set(block.space.variables) & set(one.conditional.given)
    if not (asks_for_itself and each and len(block.columns) > 1 and all(block.space.axes)):
        yield block, claim, drawn
        return
    # In turn, and enough at a time that every element is reached at two states.
    size = len(block.columns)
    count = max(_ELEMENTS, ceil(2 * size / (_RUNS * _SWEEPS)))
    for i in np.unique((one.states * count + np.arange(count)) % size).tolist():

        def log_density(x: Array, i: int = i) -> Array:
            rows = np.tile(state[block.columns], (len(x), 1))
            rows[:, i] = x[:, 0]
            return each(rows)[:, i]

        yield block.element(i), replace(claim, log_density=log_density), drawn[:, [i]]


def _counterexample(
    block: Block, state: Array, found: Mismatch, claimed: str | None
) -> Counterexample:
    space = block.model.space
    given = dict(zip(space.variables, space.split(state[: len(space.names)]), strict=True))
    derived = conditional_at(block, state)
    differing = np.flatnonzero(found.one != found.other)
    name, one, other = block.space.subject, found.one, found.other
    if len(differing) == 1:
        name, one, other = block.space.names[differing[0]], one[differing[0]], other[differing[0]]
        rest = block.rows(state, found.one[None])[0, : len(space.names)]
        given = dict(zip(space.variables, space.split(rest), strict=True))
    others = {
        k: x
        for k, x in given.items()
        if k != name and (len(differing) == 1 or k not in block.space.variables)
    }
    return Counterexample(
        others,
        name,
        (one, other),
        found.claimed,
        found.actual,
        claimed,
        derived.text if derived else None,
    )


def _worded(example: Counterexample) -> str:
    one, other = map(numbers, example.values)
    if example.actual_log_ratio == -np.inf:
        return f"It gives probability to {example.variable} = {other}, which is impossible."
    return (
        f"From {example.variable} = {one} to {other}, the claimed log density changes by "
        f"{example.claimed_log_ratio:+.6g}, but the model's by {example.actual_log_ratio:+.6g}."
    )
