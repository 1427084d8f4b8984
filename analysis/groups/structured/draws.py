"""Joint draws of groups' rates under a structured population."""

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.rule import Rule
from bayescheck.analysis.groups.structured.given import Given
from bayescheck.models.columns import Array
from bayescheck.models.populations.structured.likelihood import TableLikelihood

_FINENESS = 4.0
"""An effect is drawn evenly within a step of its grid, which adds 0.2% to its sd."""
_CHUNK = 2_000_000


def draw(
    likelihood: TableLikelihood, values: Array, places: Indices, rng: np.random.Generator
) -> Array:
    """Row of hyperparameters by group. Groups that share a place are drawn apart."""
    likelihood, _, places = likelihood.around(places)
    size = len(values) * (len(places) + 60 * len(likelihood.data.counts))
    parts = np.array_split(values, min(1 + size // _CHUNK, len(values)))
    return np.vstack([_draw(likelihood, part, places, rng) for part in parts])


def _draw(
    likelihood: TableLikelihood, values: Array, places: Indices, rng: np.random.Generator
) -> Array:
    rule = Rule(values.T, np.ones(len(values)))
    effects = np.zeros((len(likelihood.data.counts) or 1, len(values), 1))
    for units, given in (
        Given.each(likelihood, rule, _FINENESS) if likelihood.data.is_nested else ()
    ):
        place = _pick(given.masses, rng) + rng.uniform(-0.5, 0.5, effects[units].shape)
        effects[units] = given.effects[..., :1] + place * np.diff(given.effects[..., :2])
    posteriors = Given(likelihood, rule, effects, np.ones(effects.shape)).posteriors(places)[1]
    rates = np.take_along_axis(posteriors.parts.draw(rng), _pick(posteriors.weights, rng), -1)
    return np.asarray(rates[..., 0, 0].T)


def _pick(chances: Array, rng: np.random.Generator) -> Array:
    """A place along the last axis."""
    levels = rng.random((*chances.shape[:-1], 1))
    return np.asarray((np.cumsum(chances, axis=-1)[..., :-1] < levels).sum(axis=-1, keepdims=True))
