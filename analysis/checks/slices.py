"""Integrate a linear regression afresh, from its compiled density alone.

At each sigma the density is Gaussian in the coefficients, as the density check shows. So its slopes
give each slice's mean, covariance and mass exactly, and Gauss-Legendre rules add the slices up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, roots_legendre

from bayescheck.analysis.checks.gaps import Printed
from bayescheck.analysis.density import Bulk, Density
from bayescheck.analysis.references.cubature import Integrated
from bayescheck.models.columns import Array

_ORDERS = 12, 8
"""The second rule measures the first one's error."""
_PANEL = 0.7
"""In asinh of sigma's widths."""
_REACH, _NEGLIGIBLE = 60.0, 36.0
"""In the log: of sigma, and of a slice's share of a variance."""
_RESOLVED = 1e-11
"""Of the steepest curvature. A flatter one is lost in the rounding of that."""
_MOST_NUMBERS = 2**21


@dataclass(frozen=True)
class _Slices:
    log_masses: Array
    means: Array
    """Slice by scalar. Sigma's is its value."""
    sds: Array


def by_slices(
    density: Density, printed: Sequence[Printed], bulk: Bulk, count: int
) -> tuple[list[Integrated], float]:
    """The marginals, and the log of the integral. The first `count` scalars are coefficients."""
    frame = density.local_frame(bulk.centre, np.arange(count))
    noise = density.noise(bulk.centre, bulk.scale)
    if count == density.size:
        one = _slices(density, bulk.centre[None], frame)
        found = [_marginal(one, one, i, printed[i], noise, noise) for i in range(count)]
        return found, float(one.log_masses[0])

    def at(places: Array) -> _Slices:
        points = np.column_stack([np.tile(bulk.centre[:-1], (len(places), 1)), places])
        return _slices(density, points, frame)

    width = np.ptp(density.space.ranges[-1].to_free(printed[-1].marginal.central)) / 2
    ladder = np.arange(0, np.arcsinh(_REACH / width), _PANEL)
    edges = bulk.centre[-1] + width * np.sinh(np.union1d(-ladder, ladder))
    heights = at(edges).log_masses
    edges, heights = edges[heights > -np.inf], heights[heights > -np.inf] - heights.max()
    sigmas = density.space.ranges[-1].to_value(edges)
    stretch = np.log(sigmas / sigmas[heights.argmax()]).clip(0)
    kept = np.flatnonzero(heights + 2 * stretch > -_NEGLIGIBLE)
    first, last = max(kept[0] - 1, 0), min(kept[-1] + 1, len(edges) - 1)
    cuts = density.space.ranges[-1].to_free(printed[-1].cuts)
    edges = np.union1d(edges[first : last + 1], cuts[(edges[first] < cuts) & (cuts < edges[last])])

    def by_rule(order: int) -> _Slices:
        (nodes, weights), halves = roots_legendre(order), np.diff(edges)[:, None] / 2
        found = at((edges[:-1, None] + halves * (nodes + 1)).ravel())
        return _Slices(found.log_masses + np.log(halves * weights).ravel(), found.means, found.sds)

    fine, coarse = map(by_rule, _ORDERS)
    # What the range leaves out of a probability, a mean and a variance.
    lost = np.exp(heights[[first, last]] + np.outer([0, 1, 2], stretch[[first, last]])).sum(axis=1)
    lost = lost * _REACH / width
    found = [_marginal(fine, coarse, i, one, noise, lost) for i, one in enumerate(printed)]
    return found, float(logsumexp(fine.log_masses))


def _slices(density: Density, points: Array, frame: Array) -> _Slices:
    if len(points) > 1 and len(points) * frame.size > _MOST_NUMBERS:
        halves = [
            vars(_slices(density, half, frame)).values() for half in np.array_split(points, 2)
        ]
        return _Slices(*map(np.concatenate, zip(*halves, strict=True)))
    count = frame.shape[1]
    steps = np.vstack([frame.T, -frame.T])
    slopes = density.log_and_gradient(points[:, None] + steps)[1] @ frame
    ahead, behind = slopes.reshape(len(points), 2, count, count).swapaxes(0, 1)
    curvatures, ways = np.linalg.eigh(np.nan_to_num(behind - ahead, posinf=0, neginf=0) / 2)
    roots = frame @ ways / np.sqrt(curvatures)[:, None]
    for _ in range(2):  # Newton's step, and another for its rounding
        slope = density.log_and_gradient(points)[1]
        points = points + np.einsum("sij,sj->si", roots, np.einsum("sij,si->sj", roots, slope))
    heights, values = density.log_and_values(points)
    volume = np.linalg.slogdet(frame[:count])[1] - np.log(curvatures / (2 * np.pi)).sum(axis=1) / 2
    is_sound = np.isfinite(heights + volume) & (curvatures[:, 0] > _RESOLVED * curvatures[:, -1])
    return _Slices(
        np.where(is_sound, heights + volume, -np.inf),
        np.nan_to_num(values),
        np.nan_to_num(np.linalg.norm(roots, axis=2)),
    )


def _marginal(
    fine: _Slices, coarse: _Slices, i: int, printed: Printed, noise: float, lost: Array | float
) -> Integrated:
    def figures(slices: _Slices) -> tuple[float, float, Array]:
        masses = np.exp(slices.log_masses - logsumexp(slices.log_masses))
        means, sds = slices.means[masses > 0, i], slices.sds[masses > 0, i]
        masses = masses[masses > 0]
        mean = means[masses.argmax()] + masses @ (means - means[masses.argmax()])
        # Sigma has no spread within a slice, and one may lie on a cut.
        below = ndtr(np.nan_to_num((printed.cuts[:, None] - means) / sds)) @ masses
        return mean, np.sqrt(masses @ ((means - mean) ** 2 + sds**2)), below

    (mean, sd, below), other = figures(fine), figures(coarse)
    errors = noise + np.broadcast_to(lost, 3)
    return Integrated(
        mean,
        sd,
        abs(mean - other[0]) + errors[1] * min(sd, np.ptp(printed.cuts)),
        abs(sd - other[1]) + errors[2] * sd,
        lambda x: np.interp(x, printed.cuts, below),
        float(np.abs(below - other[2]).max() + errors[0]),
        printed.cuts,
        np.diff(below),
    )
