"""Coordinates u on the whole line, in which a power-law tail of x is a straight line."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

type Array = NDArray[np.float64]


class Axis:
    """x = exp(u). The other two axes override what differs."""

    unbounded = (False, True)

    def x(self, u: Array) -> Array:
        return np.exp(u)

    def u(self, x: Array) -> Array:
        return np.log(np.maximum(x, 0))

    def log_jacobian(self, u: Array) -> Array:
        return u

    def rest(self, u: Array) -> Array:
        """1 - x."""
        return 1 - self.x(u)

    def minus(self, u: Array, origin: float) -> Array:
        """x(u) - x(origin)."""
        return self.x(u) - self.x(origin)


class Logit(Axis):
    unbounded = (False, False)

    def x(self, u: Array) -> Array:
        return special.expit(u)

    def u(self, x: Array) -> Array:
        return special.logit(np.clip(x, 0, 1))

    def log_jacobian(self, u: Array) -> Array:
        return special.log_expit(u) + special.log_expit(-u)

    def rest(self, u: Array) -> Array:
        return special.expit(-u)

    def minus(self, u: Array, origin: float) -> Array:
        return self.rest(origin) - self.rest(u) if origin > 0 else super().minus(u, origin)


@dataclass(frozen=True)
class Sinh(Axis):
    centre: float
    scale: float
    unbounded = (True, True)

    def x(self, u: Array) -> Array:
        return self.centre + self.scale * np.sinh(u)

    def u(self, x: Array) -> Array:
        return np.arcsinh((x - self.centre) / self.scale)

    def log_jacobian(self, u: Array) -> Array:
        return np.log(self.scale / 2) + np.logaddexp(u, -u)

    def minus(self, u: Array, origin: float) -> Array:
        return self.scale * (np.sinh(u) - np.sinh(origin))


LOG, LOGIT = Axis(), Logit()
