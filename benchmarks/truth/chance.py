"""Random choices as plain, short Python numbers, so that a call can be printed and pasted."""

from collections.abc import Sequence

import numpy as np


def short(x: float, digits: int = 7) -> float:
    return float(f"{x:.{digits}g}")


class Chance:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.hard = self.odds(0.5)

    def odds(self, p: float) -> bool:
        return bool(self.rng.random() < p)

    def pick[T](self, options: Sequence[T]) -> T:
        return options[self.rng.integers(len(options))]

    def between(self, low: float, high: float) -> float:
        return short(self.rng.uniform(low, high), 3)

    def scale(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return short(np.exp(self.rng.uniform(np.log(low), np.log(high))), 3)

    def unit(self) -> float:
        return self.scale(1e-9, 1e9) if self.hard else self.scale(0.01, 100)

    def shape(self) -> float:
        """A Beta's or a Gamma's. Below 1 the density has a pole."""
        if self.hard and self.odds(0.5):
            return self.pick([0.001, 0.05, 0.3, 0.5, 0.5, 1.0, 1.0, 1.01, 2000.0])
        return self.scale(0.5, 30)

    def tail(self) -> float:
        """A power law's index: the moments below it exist."""
        if self.hard:
            return self.pick([0.5, 1.0, 1.01, 1.1, 1.5, 2.0, 2.007, 2.1, 2.5, 3.0])
        return self.between(3, 10)

    def interval(self) -> dict[str, float]:
        masses = [0.5, 0.9, 0.99, 0.999, 0.9999] if self.hard else [0.5, 0.8, 0.9, 0.99]
        return {"interval": self.pick(masses)} if self.odds(0.5) else {}
