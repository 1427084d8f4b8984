"""Weighted rows of hyperparameters that stand for their posterior, at each level of detail."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.rule import Rule
from bayescheck.analysis.groups.structured.reduction import matching
from bayescheck.models.columns import Array
from bayescheck.models.populations.structured.structure import Structure

type Sequences = Callable[[int, int], tuple[Array, Array]]
"""From a count and a seed: about so many evenly spread rows of the posterior, and their weights."""

_COUNTS = 128, 512, 2048, 8192
"""Of the levels after the second."""
_CANDIDATES = 1024
_MATCHED = 1e-4
"""In sds."""


@dataclass(frozen=True)
class Nodes:
    """Level 0 is one node, at the centre. Each later level has the posterior's mean and covariance:
    the first on as few nodes as can, and the others on more and more of one sequence."""

    structure: Structure
    sequences: Sequences
    _rules: dict[int, Rule] = field(default_factory=dict)

    def __getitem__(self, level: int) -> Rule:
        if level not in self._rules:
            values, weights = self._rule(level)
            self._rules[level] = Rule(values.T, weights / weights.sum())
        return self._rules[level]

    def finest(self, most: float) -> int:
        """The last level with at most about so many nodes. A finer one remains, to hold it to."""
        size = len(self.structure.space.names)
        counts = np.maximum.accumulate([1, (size + 1) * (size + 2) / 2, *_COUNTS[:-1]])
        return max(int((counts <= most).sum()) - 1, 0)

    @cached_property
    def whole(self) -> tuple[Array, Array]:
        return self.sequences(2 * _COUNTS[-1], 0)

    def _rule(self, level: int) -> tuple[Array, Array]:
        values, weights = self.whole
        if not level or len(weights) == 1:
            mean, squares = (self.structure.split(weights @ values**k) for k in (1, 2))
            centre = mean._replace(spreads=squares.spreads**0.5, parent_sd=squares.parent_sd**0.5)
            return self.structure.joined(centre)[None], np.ones(1)
        wanted = self._powers(values) @ weights
        if level == 1:
            values = values[
                np.unique(np.random.default_rng(0).choice(len(weights), _CANDIDATES, p=weights))
            ]
            kept, weights = matching(self._powers(values), wanted, _MATCHED, np.ones(len(values)))
            return values[kept], weights
        values, weights = self.sequences(_COUNTS[level - 2], 0)
        if len(weights) < 4 * len(wanted):
            return values, weights
        powers = self._powers(values)
        tilt = np.linalg.lstsq(powers * weights @ powers.T, wanted - powers @ weights)[0]
        return values, weights * np.maximum(1 + tilt @ powers, 0)

    def _powers(self, values: Array) -> Array:
        """Every product of up to two standardised hyperparameters: product by row."""
        every, weights = self.whole
        centred = every - (mean := weights @ every)
        z = np.vstack([np.ones(len(values)), ((values - mean) / np.sqrt(weights @ centred**2)).T])
        first, second = np.triu_indices(len(z))
        return np.asarray(z[first] * z[second])
