"""The deterministic answer: the closed form, or else quadrature on the model's density."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from bayescheck.analysis.problem import Problem, Target
from bayescheck.models.distributions.base import Marginal, Mode

if TYPE_CHECKING:
    from bayescheck.analysis.references.quadrature.grid import Quadrature


@dataclass(frozen=True)
class Basin:
    """One mode, with the probability that lies around it."""

    point: tuple[float, ...]
    mass: float
    axis: int
    between: tuple[float, float]
    """Its stretch of that axis."""


@dataclass(frozen=True)
class Reference:
    method: Literal["closed-form", "quadrature"]
    marginals: tuple[Marginal, ...]
    mode: Mode
    log_evidence: float
    """Of the kernel: without the family's `log_base`."""
    basins: tuple[Basin, ...] = ()
    """Every mode that matters, if there are several."""
    quadrature: "Quadrature | None" = None

    @property
    def error(self) -> float:
        return self.quadrature.error if self.quadrature else 0.0


def solve(problem: Problem) -> Reference:
    if (exact := problem.closed_form) is not None:
        return Reference("closed-form", exact.marginals, exact.mode, exact.log_evidence)
    from bayescheck.analysis.references.quadrature.grid import DivergentError

    try:
        return by_quadrature(problem.target, problem.offset)
    except DivergentError:
        raise problem.family.improper(problem.prior) from None


def by_quadrature(target: Target, offset: float = 0.0, jacobian: bool = False) -> Reference:
    """With `jacobian`, the modes are those of the free coordinates."""
    from bayescheck.analysis.references.quadrature import peaks
    from bayescheck.analysis.references.quadrature.grid import integrate

    quadrature = integrate(target.density, target.landmarks)
    density = target.density if jacobian else target.density.natural
    found = quadrature.peaks if jacobian else peaks.find_peaks(density, target.landmarks)
    basins = (
        _basins(target, np.array([peak.point for peak in found]), quadrature) if found[1:] else ()
    )
    return Reference(
        "quadrature",
        quadrature.marginals,
        peaks.highest(density, found),
        quadrature.log_integral + offset,
        basins,
        quadrature,
    )


def _basins(target: Target, points: np.ndarray, quadrature: "Quadrature") -> tuple[Basin, ...]:
    """Split the axis that best separates the peaks at the valleys between them."""
    density = target.density.natural
    spreads = [np.ptp(law.free_ppf([0.25, 0.75])) for law in quadrature.marginals]
    axis = int(np.argmax(np.ptp(points, axis=0) / spreads))
    law, order = quadrature.marginals[axis], np.argsort(points[:, axis])
    cuts = [law.support.lower]
    for left, right in zip(points[order], points[order][1:], strict=False):
        path = np.linspace(left, right, 1025)
        cuts.append(float(law.support.to_value(path[density.log(path).argmin(), axis])))
    cuts.append(law.support.upper)
    masses = np.diff(law.cdf(np.array(cuts)))
    basins = []
    for rank, (i, mass) in enumerate(zip(order, masses, strict=True)):
        point = tuple(
            float(s.to_value(u)) for s, u in zip(density.supports, points[i], strict=True)
        )
        pull = mass * ((point[axis] - (law.mean or 0)) / (law.sd or np.inf)) ** 2
        if i == 0 or mass > 1e-4 or (mass > 1e-12 and pull > 1e-3):
            basins.append(Basin(point, float(mass), axis, (cuts[rank], cuts[rank + 1])))
    return tuple(basins) if basins[1:] else ()
