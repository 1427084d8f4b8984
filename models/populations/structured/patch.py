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
    is_closed: bool = False
    """Beyond the ellipsoid the likelihood is then taken as 0, and is not worked out."""

    def reach(self, points: Array) -> Array:
        """How far each free point is towards the edge."""
        z = stretched(points - self.centre, self.powers) @ self.root.T
        return np.asarray(np.linalg.norm(z, axis=1) / self.radius)

    @property
    def numbers(self) -> Array:
        """As `operation` takes them."""
        frame = self.centre, self.powers, self.root.ravel()
        head = len(self.coefficients), -self.radius if self.is_closed else self.radius
        return np.concatenate([head, *frame, self.coefficients, self.factors.ravel()])


def stretched(steps: Array, powers: Array) -> Array:
    return np.asarray(
        np.divide(np.expm1(powers * steps), powers, out=steps.copy(), where=powers > 0)
    )


def unstretched(t: Array, powers: Array) -> Array:
    return np.asarray(np.divide(np.log1p(powers * t), powers, out=t.copy(), where=powers > 0))
