"""The ways to one model's posterior. Each runs when first asked for, and none sees another."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, cast

import numpy as np

from bayescheck.analysis.density import Bulk, Density, along
from bayescheck.analysis.draws.chains import Effort, Sample
from bayescheck.analysis.optimum import Optimum, climb, climb_from
from bayescheck.analysis.references.solve import solve
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.model import BuiltInModel, Model
from bayescheck.models.parameters import ROUNDS_TO_BOUND
from bayescheck.models.posterior import LocalMode, Posterior, is_within

_MOST_STARTS = 12
_MOST_LANDMARKS = 200
_LARGER_SCALES = np.arange(0, 40, 0.25)
_PILED_UP = 4
"""A bulk wider than this in the log or logit is piled against a bound, where values round."""


@dataclass(frozen=True)
class Routes:
    model: Model

    @cached_property
    def density(self) -> Density:
        return density_of(self.model)

    @cached_property
    def reference(self) -> Posterior | None:
        return solve(self.model, lambda: self.density)

    @cached_property
    def starts(self) -> list[Array]:
        model = self.model
        own = list(model.starts[:_MOST_STARTS])
        if not isinstance(model, BuiltInModel) or not model.landmarks:
            return own or [np.zeros(model.space.free_size)]
        points = np.array(list(product(*(marks[:_MOST_LANDMARKS] for marks in model.landmarks))))
        if len(model.landmarks) == 2 and not own:
            points = np.vstack([points, *map(self._best_scale, model.landmarks[0][1:_MOST_STARTS])])
        if len(points) > _MOST_STARTS:
            points = points[[0, *np.argsort(-self.density.log(points))[:_MOST_STARTS]]]
        return [*points, *own]

    def _best_scale(self, location: float) -> Array:
        """A location far from the data needs a larger scale than any landmark suggests."""
        points = along(1, np.array([location, 0.0]), self.model.landmarks[1][0] + _LARGER_SCALES)
        return np.asarray(points[self.density.log(points).argmax()])

    @cached_property
    def peaks(self) -> list[Optimum]:
        """Of the density that NUTS samples, which includes the Jacobian."""
        if not (optima := climb_from(self.density, self.starts)):
            raise InputError("The model's density is zero or undefined at every starting point.")
        return optima

    @property
    def is_correlated(self) -> bool:
        """Whether NUTS should adapt to correlations from its first run."""
        return False

    def find_map(self, density: Density, starts: list[Array]) -> list[Optimum]:
        from bayescheck.analysis.backend.find_map import find_map

        return climb_from(density, starts, find_map)

    def sampling(
        self, rng: np.random.Generator, effort: Effort
    ) -> AbstractContextManager[Callable[[], Sample]]:
        """NUTS in the background. The context gives the function that waits for it."""
        from bayescheck.analysis.backend.nuts import sampling

        return sampling(self.density, self.peaks, rng, effort)

    def nuts(self, rng: np.random.Generator, effort: Effort) -> Sample:
        with self.sampling(rng, effort) as wait:
            return wait()

    def nuts_around(self, mode: LocalMode, rng: np.random.Generator, effort: Effort) -> Sample:
        """NUTS kept to one mode's cell."""
        from bayescheck.analysis.backend.nuts import sampling

        peaks = [peak for peak in self.peaks if is_within(peak.point, mode.cell)]
        with sampling(self.density, peaks or [self._peak_in(mode)], rng, effort, mode.cell) as wait:
            return wait()

    def _peak_in(self, mode: LocalMode) -> Optimum:
        """With the Jacobian, a mode may have moved, or be no more than a slope up to its edge."""
        point = self.model.to_free(np.array([mode.point]))[0]
        inside = np.clip(0, mode.cell[0] + 1, mode.cell[1] - 1)
        point = np.where(np.isfinite(point), point, inside)
        if is_within((top := climb(self.density, point)).point, mode.cell):
            return top
        scale = np.minimum(self.density.local_scale(point), np.ptp(mode.cell, axis=0) / 4)
        return Optimum(point, scale, float(self.density.log(point)[0]), converged=False)

    def bulk(self, reference: Posterior | None) -> Bulk:
        space = self.model.space
        if reference is None:
            return Bulk(self.peaks[0].point, self.peaks[0].scale)
        if space.is_simplex or not reference.marginals:
            means = [marginal.mean for marginal in reference.marginals]
            centre = space.to_free(np.array(means or (reference.mode and reference.mode.point)))
            scale = self.density.local_scale(centre)
            return Bulk(centre, np.where(space.curved, np.minimum(scale, 1), scale))
        centres, scales = [], []
        for support, marginal in zip(space.ranges, reference.marginals, strict=True):
            low, middle, high = support.to_free(marginal.central)
            if any(support.bounded) and not high - low < _PILED_UP:
                middle = middle if marginal.mean is None else support.to_free(marginal.mean)
                middle = np.nan_to_num(middle, posinf=ROUNDS_TO_BOUND, neginf=-ROUNDS_TO_BOUND)
                low, high = middle - 1, middle + 1
            centres.append(middle)
            scales.append(max((high - low) / 2, np.spacing(abs(middle))))
        return Bulk(np.array(centres), np.array(scales))


def density_of(model: Model) -> Density:
    """The compiled density. The first call imports PyMC."""
    if isinstance(model, BuiltInModel):
        from bayescheck.analysis.backend import built_in

        density = built_in.density_of(model.graph_prior, model.likelihood, model.space)
        compiled = replace(density.compiled, cost=density.compiled.cost + model.hidden_cost)
        return replace(density, compiled=compiled, stiffness=model.stiffness, kinks=model.kinks)
    own: Density = cast(Any, model).density
    return own
