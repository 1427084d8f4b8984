"""Linear algebra that several parts share."""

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
