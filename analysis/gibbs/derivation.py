"""A model's closed form and each variable's full conditional, where they have one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.gibbs.blocks import Block, states_of
from bayescheck.analysis.objects.wording import written
from bayescheck.analysis.recognition.form import Form, recognise, recognised
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.parameters import Whole

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

_STATES = 6
_UNRELATED = 1e-12
"""Relative to the log densities of which a mixed difference is taken."""
_MOST_ENUMERATED = 20_000_000
"""Numbers in the rows that try every value of every label."""
_JOINT_TRIALS = 20


@dataclass(frozen=True)
class Derived:
    frozen: Any
    text: str


@dataclass(frozen=True, eq=False)
class Derivation:
    model: UserModel

    @cached_property
    def form(self) -> Form | None:
        return recognised(self.model)

    @cached_property
    def states(self) -> Array:
        """The first is the one that conditionals are printed at."""
        states = states_of(self.model, _STATES, np.random.default_rng(0))
        short = np.array([[float(f"{x:.2g}") for x in states[0]]])
        is_box = np.repeat(
            [one.is_box for one in self.model.space], [one.size for one in self.model.space]
        )
        short = np.where(is_box, short, states[0])
        return (
            np.vstack([short, states[1:]])
            if np.isfinite(self.model.log_density_of(short)[0])
            else states
        )

    def printed(self, name: str) -> Derived | None:
        """At the first state, if it has a closed form at another too."""
        if self.form is not None and len(self.model.space.variables) == 1:
            return _of_form(self.form)
        block = Block.of(self.model, (name,))
        found = conditional_at(block, self.states[0])
        return found and conditional_at(block, self.states[1]) and found

    def neighbours(self, name: str) -> list[str]:
        """The variables that its conditional depends on: the log density is no sum in the two."""
        space, states = self.model.space, self.states
        others = [other for other in space.variables if other != name]

        def heights(*moved: str) -> Array:
            rows, columns = states.copy(), space.columns(moved)
            rows[:, columns] = np.roll(states, 1, axis=0)[:, columns]
            return self.model.log_density_of(rows)

        found, (neither, own) = [], (self.model.log_density_of(states), heights(name))
        for other in others:
            corners = np.array([neither, -own, -heights(other), heights(name, other)])
            allowed = max(_UNRELATED, self.model.precision / 100) * np.abs(corners).sum(axis=0)
            is_finite = np.isfinite(corners)
            is_tied = (
                is_finite[1] & is_finite[2] & ~is_finite[3]
                | ~(is_finite[1] & is_finite[2]) & is_finite[3]
            )
            if is_tied.any() or (np.abs(corners.sum(axis=0)) > allowed).any():
                found.append(other)
        return found

    def conditional(self, name: str, values: Mapping[str, Any]) -> Derived | None:
        block, space = Block.of(self.model, (name,)), self.model.space
        states = self.states.copy()
        for other, value in values.items():
            if other not in space.variables:
                raise unknown("free variable", other, space.variables)
            try:
                flat = np.broadcast_to(np.asarray(value, float), space[other].shape).ravel()
            except TypeError, ValueError:
                raise InputError(
                    f"{other} must be numbers of shape {space[other].shape}."
                ) from None
            states[:, space.columns([other])] = flat
        owner = space.owners[block.columns[0]]
        needed = self.neighbours(owner)
        if owner != name and self._is_coupled(block):
            needed.append(owner)
        if not len(possible := states[np.isfinite(self.model.log_density_of(states))]):
            raise InputError("The model's density is zero at those values.")
        found = conditional_at(block, possible[0])
        if found and (missing := [other for other in needed if other not in values]):
            raise InputError(
                f"The conditional of {name} depends on {', '.join(missing)}. Give values."
            )
        return found

    def _is_coupled(self, element: Block) -> bool:
        """Whether an element's conditional depends on the rest of its own variable."""
        space, (one, other) = self.model.space, self.states[:2]
        rest = Block.of(self.model, (space.owners[element.columns[0]],))
        moved = rest.rows(one, other[None, rest.columns])[0]
        values = np.array([one[element.columns], other[element.columns]])
        heights = np.array(
            [self.model.log_density_of(element.rows(x, values)) for x in (one, moved)]
        )
        return (
            not abs(np.diff(np.diff(heights), axis=0).item()) <= _UNRELATED * np.abs(heights).sum()
        )


def conditional_at(block: Block, state: Array) -> Derived | None:
    if block.is_discrete:
        return _of_labels(block, state)
    point = block.model.to_free(state[None])[0]
    if block.moves_others(point):  # then they cut it short
        return None
    marks = [block.model.marks[axis] for axis in block.axes]
    form = recognise(
        block.density(point), point[block.axes], marks, precision=block.model.precision
    )
    return _of_form(form) if form else None


def _of_form(form: Form) -> Derived:
    (factor,) = form.factors
    return Derived(factor.claim, form.texts[0])


def _of_labels(block: Block, state: Array) -> Derived | None:
    """By trying every value, if they are few and the labels are independent of each other."""
    (variable, *others), model, base = block.space, block.model, state[block.columns]
    whole, size = variable.constraint, len(block.columns)
    assert isinstance(whole, Whole)
    if others or (whole.upper - whole.lower + 1) * size * len(state) > _MOST_ENUMERATED:
        return None
    labels = np.arange(whole.lower, whole.upper + 1)
    changed = np.tile(base, (size, len(labels), 1))
    changed[np.arange(size), :, np.arange(size)] = labels
    here = model.log_density_of(state[None])[0]
    logs = (
        model.log_density_of(block.rows(state, changed.reshape(-1, size))).reshape(size, -1) - here
    )
    picks = np.random.default_rng(0).integers(len(labels), size=(_JOINT_TRIALS, size))
    together = model.log_density_of(block.rows(state, labels[picks])) - here
    apart = logs[np.arange(size), picks].sum(axis=1)
    if not np.allclose(together, apart, rtol=1e-9, atol=size * (1e-9 + _UNRELATED * abs(here))):
        return None
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    chances = (chances / chances.sum(axis=1, keepdims=True)).reshape(*variable.shape, -1)
    stats = scipy_stats()
    if labels.tolist() == [0, 1]:
        p = chances[..., 1][()]
        return Derived(stats.bernoulli(p), written(variable.name, "Bernoulli", p=p))
    subject = f"{variable.name} - {labels[0]:g}" if labels[0] else variable.name
    text = written(subject, "Categorical", p=chances)
    if not variable.shape:
        return Derived(stats.rv_discrete(values=(labels.astype(int), chances))(), text)
    return None if labels[0] else Derived(stats.multinomial(1, chances), text)
