"""For each of many groups, a mixture of distributions of one kind."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise, Numbers
from bayescheck.models.parameters import Support


@dataclass(frozen=True)
class Blend:
    """The parts run along the last axis of both fields."""

    weights: Array
    parts: Groupwise

    @classmethod
    def of(cls, groups: Groupwise) -> Self:
        """With one part each."""
        parts = groups[..., None]
        return cls(np.ones(np.shape(parts.free_mode)), parts)

    @property
    def support(self) -> Support:
        return self.parts.support

    @property
    def each(self) -> list[Groupwise]:
        return [self.parts[..., k] for k in range(self.weights.shape[-1])]

    @property
    def mean(self) -> Numbers:
        return self._average(self.parts.mean)

    @property
    def sd(self) -> Numbers:
        return (
            self._average(self.parts.sd**2 + (self.parts.mean - self.mean[..., None]) ** 2) ** 0.5
        )

    @property
    def scale(self) -> Numbers:
        return self._average(self.parts.scale)

    @property
    def free_mode(self) -> Numbers:
        """Roughly: a point among its parts' own."""
        return self._average(self.parts.free_mode)

    def free_logpdf(self, u: Numbers) -> Numbers:
        logs = self.parts.free_logpdf(np.asarray(u)[..., None])
        top = logs.max(axis=-1)
        return top + np.log(self._average(np.exp(logs - top[..., None])))

    def free_cdf(self, u: Numbers) -> Numbers:
        return np.minimum(self._average(self.parts.free_cdf(np.asarray(u)[..., None])), 1)

    def free_ppf(self, p: Numbers) -> Numbers:
        """For bounding a far tail: the furthest of its parts' own quantiles."""
        ends = self.parts.free_ppf(p)
        return ends.max(axis=-1) if p > 0.5 else ends.min(axis=-1)

    def __getitem__(self, index: Any) -> Blend:
        return Blend(self.weights[index], self.parts[index])

    def _average(self, values: Array) -> Array:
        return np.asarray(np.vecdot(self.weights, values))
