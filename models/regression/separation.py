"""Separation: a way to move the coefficients along which the likelihood never falls.

Then there is no MLE (Albert and Anderson, Biometrika, 1984), and under flat priors no posterior.
"""

from collections.abc import Sequence

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.linear import frame_of
from bayescheck.models.parameters import Support

_GAIN = 1e-6
"""In whitened units; the solver allows each row an error of 1e-7."""


def separating(matrix: Array, signs: Array, supports: Sequence[Support]) -> list[int]:
    """The columns that make up such a way, if there is one. They must not be collinear.

    A row's sign is 1 if its likelihood keeps rising with the predictor, -1 if it keeps rising as
    that falls, and otherwise 0. A coefficient cannot run off towards a bound.
    """
    from scipy.optimize import linprog

    if not signs.any() or not matrix.shape[1]:
        return []
    frame = frame_of(matrix) * np.sqrt(len(matrix))
    rows = matrix @ frame
    rising = signs[signs != 0, None] * rows[signs != 0]
    walls = [
        frame[i] * side
        for i, x in enumerate(supports)
        for side in np.array([1, -1])[list(x.bounded)]
    ]
    limits = -np.vstack([rising, *(wall / np.linalg.norm(wall) for wall in walls)])
    level = np.linalg.qr(rows[signs == 0], mode="r")
    found = linprog(
        -rising.sum(axis=0), limits, np.zeros(len(limits)), level, np.zeros(len(level)), (-1, 1)
    )
    if not found.success or (rising @ found.x).max() < 100 * _GAIN:
        return []
    sizes = np.abs(frame @ found.x) * np.linalg.norm(matrix, axis=0)
    return np.flatnonzero(sizes > _GAIN * sizes.max()).tolist()
