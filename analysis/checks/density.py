"""A claimed posterior q is right exactly when log p(theta, data) - log q(theta) is constant.

That difference is tested in the bulk and far outside it. Each probe is a tight cluster of
points, whose scatter measures the rounding error there, whatever formula the claim hides.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayescheck.analysis.backend.density import EPSILON, Density
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array

_WIDTHS = np.append(0.37, 1.9 ** np.arange(24))
"""Uneven, so that no probe lands on a kink or a round number."""
_CLUSTER = np.arange(5.0)
_BLUNT = 0.2
"""A bulk tolerance above this could hide a material error."""


@dataclass(frozen=True)
class Residual:
    probes: int
    tolerance: float
    """In the bulk."""
    constant: float
    """The log evidence, less the model's offset, if the claim is right and normalised."""
    departure: float = 0.0
    """From the constant, at the nearest probe that fails."""
    at: Array | None = None
    claimed: float = 0.0
    """The claim's log density there, relative to the centre."""

    @property
    def verdict(self) -> Verdict:
        if self.at is not None:
            return Verdict.DISAGREE
        return (
            Verdict.AGREE if self.tolerance < _BLUNT and self.probes > 4 else Verdict.INCONCLUSIVE
        )

    def check(self, what: str) -> Check:
        if self.at is not None:
            place = ", ".join(f"{x:.6g}" for x in self.at[:6]) + ", ..." * (len(self.at) > 6)
            detail = (
                f"{what} is not proportional to prior times likelihood: at {place} their log "
                f"ratio is {self.departure:+.3g} from its value in the bulk."
            )
        elif self.verdict is Verdict.AGREE:
            detail = (
                f"{what} is proportional to prior times likelihood at {self.probes} points, "
                f"in the bulk (to {self.tolerance:.0e} in the log) and far outside it."
            )
        else:
            detail = f"Rounding error ({self.tolerance:.1g}) is too large to test the density."
        return Check("density", self.verdict, detail)


def residual(
    density: Density,
    claim: Callable[[Array], Array],
    centre: Array,
    scale: Array,
    precision: float = 1e-13,
    also: Sequence[Array] = (),
) -> Residual:
    """`claim` takes rows of parameter values. `precision` is the relative error it may carry.

    `also` are further places to probe, such as other modes.
    """
    steps = _directions(density.size)[None] * _WIDTHS[:, None, None] * scale
    steps = np.vstack(
        [0.11 * scale, steps.reshape(-1, density.size), *(point - centre for point in also)]
    )
    reach = np.abs(steps / scale).max(axis=1)
    # Far along a log or logit axis, values round to a bound and lose their identity.
    kept = (reach < 4) | (np.abs(steps[:, density.curved]) < 12).all(axis=1)
    steps, reach = steps[kept], reach[kept]
    wiggle = np.maximum(1e-6 * scale, 64 * np.spacing(np.abs(centre + steps)))
    points = ((centre + steps)[:, None] + _CLUSTER[:, None] * wiggle[:, None]).reshape(
        -1, density.size
    )
    model, gradient = density.natural.log_and_gradient(points)
    values = density.values(points)
    with np.errstate(all="ignore"):
        claimed = np.asarray(claim(values), dtype=float) + np.zeros(len(points))
        gaps = (model - claimed).reshape(-1, len(_CLUSTER))
        scatter = np.abs(np.diff(gaps, 2)).max(axis=1)
        # The coordinates' own rounding, and that of a value which lies close to a bound.
        grain = EPSILON * np.abs(points)
        for axis, support in enumerate(density.supports):
            grain[:, axis] += np.spacing(np.abs(values[:, axis])) / np.exp(
                support.log_jacobian(points[:, axis])
            )
        shifts = (np.abs(gradient) * grain).sum(axis=1)
        model, claimed, shifts, values = (
            a[:: len(_CLUSTER)] for a in (model, claimed, shifts, values)
        )
        sound = np.isfinite(gaps).all(axis=1)
        floor = np.max(scatter, where=sound & (reach < 2) & (shifts < 1e-3), initial=0.0)
        errors = 8 * (np.maximum(scatter, floor) + shifts) + 1e-9
        fall = np.abs(model - model[0])  # a wrong width shows as this, a wrong centre as its root
        errors += precision * (fall + 10 * np.sqrt(fall))
        errors += 8 * EPSILON * (np.abs(model) + np.abs(claimed))
        departures = gaps[:, 0] - gaps[0, 0]
        # A claim may underflow where the model is negligible, but must not vanish anywhere else.
        resolved = np.isfinite(model) & (shifts < 0.1)
        vanishes = resolved & ~np.isfinite(claimed) & (model > model[0] - 600) & (claimed != np.inf)
        intrudes = np.isinf(model) & (claimed > claimed[0] - 10) & (reach < 4)
        underflows = (claimed < -700) & (claimed > -746)
        wrong = (
            vanishes
            | intrudes
            | (sound & resolved & ~underflows & (np.abs(departures) > errors + errors[0]))
        )
    tolerance = float(2 * errors[0]) if sound[0] else np.inf
    if not wrong.any():
        return Residual(int((sound & resolved).sum()), tolerance, float(gaps[0, 0]))
    i = int(wrong.argmax())
    departure = np.inf if vanishes[i] else float(departures[i])
    return Residual(
        len(gaps),
        tolerance,
        float(gaps[0, 0]),
        departure,
        values[i],
        float(claimed[i] - claimed[0]),
    )


@cache
def _directions(size: int) -> Array:
    """Both ways along each axis, and along fixed slants that expose a wrong correlation."""
    slants = np.random.default_rng(0).uniform(-1, 1, (4, size)) if size > 1 else np.empty((0, 1))
    ways = np.vstack([np.eye(size) if size <= 50 else np.empty((0, size)), slants])
    return np.vstack([ways, -ways])
