"""A polynomial that stands in for a log likelihood, within an ellipsoid around its peak."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array


@dataclass(frozen=True, eq=False)
class Patch:
    """It is in z = root @ t, where t is (exp(power * u) - 1) / power, or u if the power is 0, and
    u is the free coordinate less its centre. A likelihood levels off in the log of a spread, which
    no polynomial does; in the spread itself, it is smooth down to 0."""

    centre: Array
    powers: Array
    root: Array
    radius: float
    factors: Array
    """Each term after the constant is an earlier one times an axis of z: a row names both."""
    coefficients: Array

    @property
    def numbers(self) -> Array:
        """As `operation` takes them."""
        frame = self.centre, self.powers, self.root.ravel()
        head = len(self.coefficients), self.radius
        return np.concatenate([head, *frame, self.coefficients, self.factors.ravel()])
