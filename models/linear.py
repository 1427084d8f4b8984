"""Linear algebra that several parts share."""

from collections.abc import Sequence

import numpy as np

from bayescheck.models.columns import Array


def cholesky_from(root: Array) -> Array:
    """Of root @ root.T, by QR, since that product may be too ill-conditioned to factor."""
    upper = np.linalg.qr(root.T, mode="r")
    return np.asarray(upper.T * np.sign(np.diag(upper)))


def frame_of(stiffness: Array) -> Array:
    """For the precision stiffness.T @ stiffness: triangular steps of one sd, uncorrelated."""
    from scipy.linalg import solve_triangular

    upper = np.linalg.qr(stiffness, mode="r")
    return np.asarray(solve_triangular(upper, np.eye(len(upper)), check_finite=False))


def least_squares(matrix: Array, y: Array, has_full_rank: bool = True) -> Array:
    """In any units. Without full rank, one of the many solutions."""
    if has_full_rank:
        q, upper = np.linalg.qr(matrix)
        return np.linalg.solve(upper, q.T @ y)
    sizes = np.linalg.norm(matrix, axis=0)
    sizes[sizes == 0] = 1
    return np.asarray(np.linalg.lstsq(matrix / sizes, y, rcond=1e-12)[0] / sizes)


def block_diagonal(rows: Array, precisions: Sequence[float]) -> Array:
    """A stiffness, with further coordinates that are independent of its own."""
    stiffness = np.pad(rows, (0, len(precisions)))
    stiffness[len(rows) :, rows.shape[1] :] = np.diag(np.sqrt(precisions))
    return stiffness
