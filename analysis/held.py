"""A model with one parameter held at a value: the null hypothesis of a Bayes factor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.routes import density_of
from bayescheck.models.columns import Array
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.model import Model
from bayescheck.models.parameters import EDGE, ParameterSpace


@dataclass(frozen=True, eq=False)
class Held(Model):
    """The others' prior is what the whole model's gives them, given that value."""

    whole: FamilyModel
    name: str
    value: float
    log_prior: float
    """The marginal prior's density at the value."""

    @cached_property
    def space(self) -> ParameterSpace:
        return self.whole.space.select([x for x in self.whole.space.names if x != self.name])

    @property
    def landmarks(self) -> list[Array]:
        return [x for i, x in enumerate(self.whole.landmarks) if i != self._axis]

    @property
    def starts(self) -> list[Array]:
        return [np.array([marks[0] for marks in self.landmarks])]

    @property
    def has_evidence(self) -> bool:
        return True

    @property
    def offset(self) -> float:
        return self.whole.offset - self.log_prior

    @property
    def evidence_rounding(self) -> float:
        return self.whole.evidence_rounding

    @property
    def is_costly(self) -> bool:
        return self.whole.is_costly

    @property
    def stiffness(self) -> Array | None:
        return self.density.stiffness

    @cached_property
    def point(self) -> Array:
        """Free coordinates of the whole, of which only the held one matters."""
        free = self.whole.space.ranges[self._axis].to_free(self.value)
        return np.full(
            self.whole.space.free_size, free.clip(-EDGE, EDGE) if np.isinf(free) else free
        )

    @cached_property
    def density(self) -> Density:
        rest = density_of(self.whole).given(self.space.names, self.point)
        log_jacobian = self.whole.space.ranges[self._axis].log_jacobian(self.point[0])

        def evaluate(inputs: Array, points: Array, results: Array) -> None:
            rest.compiled.evaluate(inputs, points, results)
            results[:, 0] -= inputs[-1] * log_jacobian

        return replace(rest, compiled=replace(rest.compiled, evaluate=evaluate))

    @property
    def _axis(self) -> int:
        return self.whole.space.names.index(self.name)
