"""One part of a recognised posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.objects.distributions import read_distribution
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior


class NoClosedFormError(ArithmeticError):
    """The density is not of the family that was tried."""


@dataclass(frozen=True)
class Factor:
    claim: Any
    """As `check_model` takes it."""
    posterior: Posterior

    @classmethod
    def of(
        cls,
        claim: Any,
        space: ParameterSpace,
        text: str,
        marginals: Sequence[Marginal] | None = None,
    ) -> Factor:
        """From a SciPy distribution, which has the marginals too unless they are given."""
        stated = read_distribution(claim, space)
        found = tuple(stated.marginals() if marginals is None else marginals)
        return cls(
            claim,
            Posterior(
                "closed-form", space, found, None, None, stated.log_density, stated.draw, text=text
            ),
        )


def slopes(density: Density, point: Array, axes: Array, steps: Sequence[float]) -> Array:
    """Step by axis, with all of `axes` moved together."""
    points = np.tile(point, (len(steps), 1))
    points[:, axes] += np.array(steps)[:, None]
    heights, gradients = density.log_and_gradient(points)
    if not np.isfinite(heights).all():
        raise NoClosedFormError
    return np.asarray(gradients[:, axes])
