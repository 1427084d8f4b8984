"""The ways to the posterior of a user's model, for which nothing is known beforehand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.recognition.form import Form, recognised
from bayescheck.analysis.references import solve
from bayescheck.analysis.references.importance.weighing import Stream
from bayescheck.analysis.walls import find_walls
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.columns import Array
from bayescheck.models.posterior import Posterior

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

_FEW = 8
"""Parameters. In so few, Sobol points from a proposal beat exact draws."""
_HUGE = 1e300


@dataclass(frozen=True)
class UserRoutes(WeighedRoutes):
    model: UserModel

    @classmethod
    def to(cls, model: UserModel, seed: int) -> Self:
        """In the first coordinates, of those that the model allows, that give a reference."""
        model = model.unwrapped
        if walls := find_walls(model.density, model.peaks[0], model.prior_points):
            model = model.within(walls)
        routes = cls(model, seed)
        if not model.is_centred or (routes.has_a_peak and routes.reference is not None):
            return routes
        other = routes.non_centred
        return other if other and (other.reference or not routes.has_a_peak) else routes

    @cached_property
    def non_centred(self) -> Self | None:
        model = self.model.non_centred
        return None if model is None else type(self)(model, self.seed)

    @property
    def has_a_peak(self) -> bool:
        """A funnel may have none: its density rises without limit into the neck."""
        return self.peaks[0].converged or self.form is not None

    @cached_property
    def all_peaks(self) -> list[Optimum]:
        return self.model.peaks

    @cached_property
    def heights(self) -> Density:
        return self.model.heights

    @cached_property
    def starts(self) -> list[Array]:
        """Past two parameters the peaks stand in for the rest, as each climb is costly."""
        return super().starts if self._is_small else self.model.starts[:1]

    @cached_property
    def form(self) -> Form | None:
        return recognised(self.model) if len(self.peaks) == 1 else None

    @cached_property
    def reference(self) -> Posterior | None:
        if self.form is not None:
            exact = replace(self.form.posterior, error=self.model.precision)
            if not self._is_small:
                return replace(exact, mode=self._mode)
            return replace(
                exact, mode=solve.scanned_mode(self.model, self.density, exact.marginals)
            )
        return self.by_integration

    @property
    def _is_trusted(self) -> bool:
        return self.form is not None or super()._is_trusted

    def _streams(self, count: int, rng: np.random.Generator) -> list[Stream]:
        """Many parameters are out of a proposal's reach, but not of a closed form's own draws."""
        draw = self.form.posterior.draw if self.form and self.model.space.is_box else None
        if draw is None or self.density.size <= _FEW:
            return super()._streams(count, rng)

        def exact(size: int) -> tuple[Array, Array, Array]:
            points = self.model.to_free(draw(size, rng)).clip(-_HUGE, _HUGE)
            return points, self.density.values(points), np.zeros(size)

        return [exact] * count
