"""Moments and the integral of a density of up to four coordinates, by the trapezoid rule.

It shares no code with the package.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special


@dataclass
class Lattice:
    points: np.ndarray
    weights: np.ndarray
    log_integral: float
    mode: np.ndarray

    def moments(self, values):
        mean = self.weights @ values
        return mean, np.sqrt(self.weights @ (values - mean) ** 2)


def curvature(log_density, point, step=0.01):
    ways = step * np.eye(len(point))
    corners = [(a * b, point + a * ways[:, None] + b * ways) for a in (-1, 1) for b in (-1, 1)]
    total = sum(sign * log_density(x.reshape(-1, len(point))) for sign, x in corners)
    return -total.reshape(ways.shape) / (2 * step) ** 2


def lattice(log_density, start, steps=41):
    """`log_density` takes rows. Each lattice is laid by the moments of the one before."""
    found = optimize.minimize(lambda x: -log_density(x[None])[0], start, method="BFGS")
    centre, root = found.x, np.linalg.cholesky(np.linalg.inv(curvature(log_density, found.x)))
    for count in (15, 15, steps):
        t = np.linspace(-1, 1, count) * (1 + count / 22)  # a finer one reaches further
        axes = np.stack(np.meshgrid(*[t] * len(centre)), axis=-1).reshape(-1, len(centre))
        points = centre + 3.5 * np.sinh(axes) @ root.T
        with np.errstate(all="ignore"):
            logs = np.concatenate(
                [log_density(x) for x in np.array_split(points, 1 + len(points) // 2000)]
            )
        logs = np.where(np.isnan(logs), -np.inf, logs) + np.log(
            3.5 * np.cosh(axes) * (t[1] - t[0])
        ).sum(axis=1)
        log_integral = special.logsumexp(logs) + np.log(np.diag(root)).sum()
        weights = special.softmax(logs)
        centre = weights @ points
        root = np.linalg.cholesky(np.cov(points.T, aweights=weights, ddof=0) + root @ root.T / 100)
    return Lattice(points, weights, log_integral, found.x)
