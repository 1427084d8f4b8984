"""A claimed posterior q is right exactly when log p(theta, data) - log q(theta) is constant.

That difference is tested in the bulk and far outside it. Each probe is a tight cluster of
points, whose scatter measures the rounding error there, whatever formula the claim hides.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bayescheck.analysis.density import EPSILON, Bulk, Density
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array

EXACT = 1e-13
"""The relative error of a formula that is evaluated in floats, in a few dozen steps."""
MULTIVARIATE_PRECISION = 1e-7
"""The relative error allowed in a claim whose parameters may come from a matrix inverse."""

_WIDTHS = np.append(0.37, 1.9 ** np.arange(24))
"""Uneven, so that no probe lands on a kink or a round number. The last is 2.6 million."""
_SOME_WIDTHS = _WIDTHS[[0, 2, 3, 5, 8, 12]]
_BULK = 4
"""Widths from the centre."""
_FURTHEST = 12
"""Along a log or logit axis. Further out, values round to a bound and lose their identity."""
_CLUSTER = np.arange(5.0)
_CLUSTER_STEP = 1e-6
"""In widths: so small that a second difference is all rounding."""
_MARGIN = 8
"""Three second differences can understate the rounding error by this factor."""
_LEAST_ERROR = 1e-9
"""Special functions are smooth in their own errors, which a cluster cannot show."""
_RESOLVED = 0.1
"""A probe is used only if rounding its place moves the log density by less than this."""
_BLUNT = 0.2
"""A bulk tolerance above this could hide a material error."""
_FEWEST_PROBES = 5
_UNDERFLOW = (-746, -700)
"""The log of a density in this range may have passed through a float with few digits left."""
_NEGLIGIBLE = 600
"""This far below the centre in the log, a claim may underflow to zero."""
PROMINENT = 18
"""Within this of its centre in the log, a claim must not be where the model is impossible."""


@dataclass(frozen=True)
class Residual:
    probes: int
    tolerance: float
    """In the bulk."""
    constant: float
    """The log evidence, less the model's offset, if the claim is right and normalised."""
    departure: float
    """From the constant: at the nearest probe that fails, or else the largest in the bulk."""
    at: Array | None = None
    claimed: float = 0.0
    """The claim's log density there, relative to the centre."""
    centre: Array | None = None

    @property
    def verdict(self) -> Verdict:
        if self.at is not None:
            return Verdict.DISAGREE
        sharp = self.tolerance < _BLUNT and self.probes >= _FEWEST_PROBES
        return Verdict.AGREE if sharp else Verdict.INCONCLUSIVE

    def check(self, what: str, covers: Figure) -> Check:
        if self.at is not None:
            place = ", ".join(f"{x:.6g}" for x in self.at[:6])
            place = f"{place}, ..." if len(self.at) > 6 else place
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
            detail = f"Rounding moves the log density by {self.tolerance:.1g}, too much to test it."
        return Check(
            "density", self.verdict, detail, (covers,), abs(self.departure), self.tolerance
        )


def residual(
    density: Density,
    claim: Callable[[Array], Array],
    bulk: Bulk,
    precision: float = EXACT,
    also: Sequence[Array] = (),
    sparse: bool = False,
    rounding: Callable[[Array], Array] | None = None,
    exact: bool = False,
) -> Residual:
    """`claim` takes rows of values. `precision` is the relative error that it may carry.

    `also` are further places to probe, such as other modes. A `sparse` test is one of many.
    `rounding` gives the claim's errors that no cluster shows. An `exact` claim has none at all, so
    it is asked once a probe, and it is NaN only where its value is not known.
    """
    clusters, in_bulk, is_given = _clusters(density, bulk, also, sparse)
    points = clusters.reshape(-1, density.size)
    model, gradient, values = density.natural.with_gradient(points)
    if exact:
        claimed = np.repeat(claim(values[:: len(_CLUSTER)]), len(_CLUSTER))
    else:
        claimed = np.asarray(claim(values), dtype=float) + np.zeros(len(points))
    gaps = (model - claimed).reshape(len(clusters), -1)
    shifts = (np.abs(gradient) * _place_rounding(density, points, values)).sum(axis=1)
    model, claimed, shifts, values = (x[:: len(_CLUSTER)] for x in (model, claimed, shifts, values))
    if rounding is not None:
        shifts = shifts + rounding(values)
    finite, resolved = np.isfinite(gaps).all(axis=1), np.isfinite(model) & (shifts < _RESOLVED)
    if exact:
        resolved &= ~np.isnan(claimed)

    scatter = np.abs(np.diff(gaps, 2)).max(axis=1)
    floor = np.max(scatter, where=finite & in_bulk & (shifts < _RESOLVED / 100), initial=0.0)
    errors = _MARGIN * (np.maximum(scatter, floor) + shifts) + _LEAST_ERROR
    errors += _MARGIN * EPSILON * (np.abs(model) + np.abs(claimed))
    fall = np.abs(model - model[0])  # a wrong width shows as this, a wrong centre as its root
    errors += precision * (fall + 10 * np.sqrt(fall))

    departures = gaps[:, 0] - gaps[0, 0]
    vanishes = resolved & ~(claimed > -np.inf) & (model > model[0] - _NEGLIGIBLE)
    intrudes = np.isinf(model) & (claimed > claimed[0] - PROMINENT) & (in_bulk | is_given)
    usable = finite & resolved & ~((_UNDERFLOW[0] < claimed) & (claimed < _UNDERFLOW[1]))
    wrong = vanishes | intrudes | (usable & (np.abs(departures) > errors + errors[0]))
    found = Residual(
        int(usable.sum()),
        float(2 * errors[0]) if finite[0] else np.inf,
        float(gaps[0, 0]),
        float(np.max(np.abs(departures), where=usable & in_bulk, initial=0)),
    )
    if not wrong.any():
        return found
    i = int(wrong.argmax())
    departure = np.inf if vanishes[i] else float(departures[i])
    rise = float(claimed[i] - claimed[0])
    centre, at = values[[0, i], : len(density.space.names)]
    return replace(found, departure=departure, at=at, claimed=rise, centre=centre)


def _clusters(
    density: Density, bulk: Bulk, also: Sequence[Array], sparse: bool
) -> tuple[Array, Array, Array]:
    """Probe by point by coordinate, nearest first; which lie in the bulk, and which are `also`."""
    centre, scale = bulk.centre, bulk.scale
    ways, widths = _directions(density.size, not sparse), _SOME_WIDTHS if sparse else _WIDTHS
    rays = (ways * widths[:, None, None] * scale).reshape(-1, density.size)
    steps = np.vstack([0.11 * scale, rays, *(point - centre for point in also)])
    in_bulk = np.abs(steps / scale).max(axis=1) < _BULK
    kept = in_bulk | (np.abs(steps[:, density.space.curved]) < _FURTHEST).all(axis=1)
    places = centre + steps[kept]
    spacing = np.maximum(_CLUSTER_STEP * scale, 64 * np.spacing(np.abs(places)))
    is_given = np.arange(len(steps)) > len(rays)
    return places[:, None] + _CLUSTER[:, None] * spacing[:, None], in_bulk[kept], is_given[kept]


def _place_rounding(density: Density, points: Array, values: Array) -> Array:
    """In free coordinates: their own rounding, and that of a value which lies close to a bound."""
    rounding = EPSILON * np.abs(points)
    space = density.space
    for variable in (one for one in space if one.is_box):
        places = space.coordinates([variable.name]), space.columns([variable.name])
        for axis, column, support in zip(*places, variable.ranges, strict=True):
            stretch = np.exp(support.log_jacobian(points[:, axis]))
            rounding[:, axis] += np.spacing(np.abs(values[:, column])) / stretch
    return np.asarray(rounding)


@cache
def _directions(size: int, with_axes: bool) -> Array:
    """Both ways along each axis, and along fixed slants that expose a wrong correlation."""
    if size == 1:
        return np.array([[1.0], [-1.0]])
    slants = np.random.default_rng(0).uniform(-1, 1, (4 if with_axes else 2, size))
    ways = np.vstack([np.eye(size), slants]) if with_axes and size <= 50 else slants
    return np.vstack([ways, -ways])
