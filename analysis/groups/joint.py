"""The groups' joint posterior, and the ways in which one group is set against another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.rows import TOLERANCE, Posteriors
from bayescheck.analysis.groups.rule import Rule
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

_MOST_ENTRIES = 200_000
"""Groups times nodes that are held at once."""


@dataclass(frozen=True)
class Tolerance:
    """How closely a ranking is held."""

    probability: float
    spread: float
    """For a loss or a lift, as a share of its spread."""


EXACT = Tolerance(1e-5, 1e-5)
"""For independent groups: a hundredth of the last printed digit."""
AVERAGED = Tolerance(5e-4, TOLERANCE)
"""For a hierarchy: half of that digit, as for its rows."""


@dataclass(frozen=True)
class Joint:
    """At each node of a rule over the hyperparameters, the groups are independent."""

    weights: Array
    given: Callable[[Indices, Indices], Groupwise]
    """Some groups' posteriors at some nodes: group by node."""

    @classmethod
    def independent(cls, groups: Groupwise) -> Joint:
        return cls(np.ones(1), lambda rows, _: groups[rows, None])

    @classmethod
    def pooled(cls, posteriors: Posteriors, rule: Rule) -> Joint:
        priors = posteriors.population.prior(*rule.values)
        return cls(rule.weights, lambda rows, nodes: posteriors[rows].given(priors[nodes]))

    def of(self, rows: Indices) -> Groupwise:
        return self.given(rows, np.arange(len(self.weights)))

    def care(self, weights: Array) -> Array:
        """How much an error at each node counts. With each held to 1, the sum errs by at most 2."""
        return np.asarray(np.minimum(weights * len(self.weights), 1))

    def summed(self, rows: Indices, term: Callable[[Groupwise, Array], Array]) -> Array:
        """The sum of a term of the groups' posteriors and the nodes' weights, in parts that fit."""
        count = len(self.weights)
        parts = np.array_split(np.arange(count), min(1 + count * len(rows) // _MOST_ENTRIES, count))
        return np.asarray(sum(term(self.given(rows, part), self.weights[part]) for part in parts))


@dataclass(frozen=True)
class Contrast:
    """A group over the baseline."""

    name: str
    relative: bool
    """As a ratio less 1, and not a difference."""

    @property
    def columns(self) -> tuple[str, str, str]:
        return self.name, f"{self.name}_lower", f"{self.name}_upper"


def scaled_logit(u: Array, log_factor: Array) -> Array:
    """The logit of a rate after it is multiplied; infinite if that takes it to 1."""
    log_rate = np.minimum(log_expit(u) + log_factor, 0)
    return np.where(log_factor == 0, u, log_rate - np.log(-np.expm1(log_rate) + 0.0))
