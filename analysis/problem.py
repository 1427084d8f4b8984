"""A family, a prior and data: one posterior to be found."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.families.family import ClosedForm, Family
from bayescheck.models.families.statistics import Stats
from bayescheck.models.libraries import pymc
from bayescheck.models.model import Spec
from bayescheck.models.priors.joint import JointPrior

if TYPE_CHECKING:
    from bayescheck.analysis.backend.density import Density

_MOST_STARTS = 12


@dataclass(frozen=True)
class Target:
    """A compiled model, and where to begin looking at it. Nothing in it comes from an answer."""

    density: "Density"
    landmarks: list[Array]
    """For each axis, free coordinates of the data's best guess and then the prior's features."""
    seeds: tuple[Array, ...] = ()
    """Whole points to start from, where there are better ones than the landmarks make."""

    @classmethod
    def of(cls, spec: Spec) -> "Target":
        from bayescheck.analysis.backend.density import Density  # imports PyMC

        density = Density.of(spec)
        landmarks = []
        for support, best, marks in zip(
            spec.prior.supports, spec.kernel.anchor, spec.prior.landmarks, strict=False
        ):
            free = support.to_free([best, *marks])
            free = np.array(list(dict.fromkeys(free[np.isfinite(free)])))
            # A guess outside the support is no help; the middle of the support is.
            landmarks.append(free if support.lower < best < support.upper else np.append(free, 0.0))
        return cls(density, landmarks)

    @property
    def starts(self) -> list[Array]:
        if self.seeds or not self.landmarks:
            return list(self.seeds) or [np.zeros(self.density.size)]
        points = np.array(list(product(*(marks[:200] for marks in self.landmarks))))
        if len(points) > _MOST_STARTS:
            points = points[[0, *np.argsort(-self.density.log(points))[:_MOST_STARTS]]]
        return list(points)


@dataclass(frozen=True)
class Problem:
    family: Family
    prior: JointPrior
    stats: Stats

    @cached_property
    def spec(self) -> Spec:
        return Spec(self.prior, self.family.kernel(self.stats))

    @cached_property
    def offset(self) -> float:
        """What the model's centred likelihood leaves out of the kernel."""
        kernel = self.family.kernel(self.stats)
        return float(kernel.log_likelihood(*kernel.anchor))

    @cached_property
    def target(self) -> Target:
        return Target.of(self.spec)

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        return self.family.closed_form(self.prior, self.stats)

    def given(self, stats: Stats) -> "Problem":
        return replace(self, stats=stats)

    def plain_model(self, data: Columns) -> Any:
        """A new PyMC model on the raw observations, as its user would have written it."""
        with pymc().Model(model=None) as model:
            self.family.observe(
                {role: x.copy() for role, x in data.items()}, *self.prior.variables()
            )
        return model
