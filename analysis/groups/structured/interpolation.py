"""Fit a `Patch` to a likelihood's heights and slopes, at the lowest degree that holds."""

from collections.abc import Iterator

import numpy as np

from bayescheck.analysis.groups.structured.reduction import AIM, Probes, care_at
from bayescheck.models.columns import Array
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.patch import Patch

_MOST_TERMS = 1400
_DEGREES = 4, 5, 6, 8, 10
_OF_A_COEFFICIENT = 1.5
"""The degrees that a power of one uses up: the likelihood is all but Normal in them."""
_BEYOND = 3.5
"""Sds, from the typical distance to the edge of the patch."""
_WIDER = 1.35
_EQUATIONS_A_TERM = 5
_HELD_OUT = 100


def interpolated(
    likelihood: TableLikelihood, centre: Array, root: Array, rng: np.random.Generator
) -> tuple[Patch | None, float]:
    """And its error over the posterior, of which `centre` and `root` are a Normal picture."""
    structure, size = likelihood.structure, len(centre)
    count, plain = structure.components, size - len(structure.covariates)
    powers = np.repeat(
        [0, 1, 0.5, 1, 0], [count, count, count - 1, structure.is_nested, size - plain]
    )
    # With the coefficients last in a lower triangle, no other axis of z depends on them.
    root = np.linalg.qr(root[:, ::-1], mode="r")[::-1, ::-1]
    frame, radius = np.linalg.inv(root), np.sqrt(size) + _BEYOND

    def probed(count: int) -> tuple[Array, Array]:
        """Points of z, and the heights and slopes there."""
        z = _WIDER * rng.normal(size=(count, size))
        z *= np.minimum(radius / np.linalg.norm(z, axis=1, keepdims=True), 1)
        z = z[(1 + powers * (z @ frame.T) > 1e-3).all(axis=1)]
        t = z @ frame.T
        free = centre + np.divide(np.log1p(powers * t), powers, out=t.copy(), where=powers > 0)
        totals = Probes.everywhere(likelihood, free).totals
        totals = np.column_stack([totals[:, 0], totals[:, 1:] / (1 + powers * t) @ frame])
        is_finite = np.isfinite(totals).all(axis=1)
        return z[is_finite], totals[is_finite]

    z, totals = probed(_HELD_OUT)
    held = len(z)
    best: tuple[Patch | None, float] = None, np.inf
    for factors in _bases(np.where(np.arange(size) < plain, 1, _OF_A_COEFFICIENT)):
        wanted = held + _EQUATIONS_A_TERM * len(factors) // (1 + size) + 30
        z, totals = map(np.vstack, zip((z, totals), probed(max(wanted - len(z), 1)), strict=True))
        top, care = totals[:, 0].max(), care_at(totals[:, 0], size)
        targets = (totals - top * np.eye(1, 1 + size)) * care[:, None]
        terms = _monomials(z / 2, factors) * care[:, None] / np.append(1, np.full(size, 2))
        matrix = terms[:, held:].reshape(len(terms), -1)
        products = matrix @ matrix.T
        products += 1e-13 * np.diag(np.diag(products))
        found = np.linalg.solve(products, matrix @ targets[held:].ravel())
        error = float(np.std(found @ terms[:, :held, 0] - targets[:held, 0]))
        if error < best[1]:
            found[0] += top
            best = Patch(centre, powers, root / 2, radius / 2, factors, found), error
        if error <= AIM:
            break
    return best


def _bases(costs: Array) -> Iterator[Array]:
    """For each degree, as `Patch.factors`."""
    for degree in _DEGREES:
        terms = [(0, 0, 0.0)]
        for earlier, (_, last, used) in enumerate(terms):  # it grows as it is gone through
            axes = (axis for axis in range(last, len(costs)) if used + costs[axis] <= degree)
            terms += [(earlier, axis, used + costs[axis]) for axis in axes]
            if len(terms) > _MOST_TERMS:
                return
        yield np.array(terms)[1:, :2].astype(int)


def _monomials(z: Array, factors: Array) -> Array:
    """Term by point by (value, slopes)."""
    found = np.zeros((1 + len(factors), len(z), 1 + z.shape[1]))
    found[0, :, 0] = 1
    for k, (earlier, axis) in enumerate(factors, 1):
        found[k] = found[earlier] * z[:, [axis]]
        found[k, :, 1 + axis] += found[earlier, :, 0]
    return found
