"""Linear algebra that several parts share."""

import numpy as np

from bayescheck.models.columns import Array


def cholesky_from(root: Array) -> Array:
    """Of root @ root.T, by QR, since that product may be too ill-conditioned to factor."""
    upper = np.linalg.qr(root.T, mode="r")
    return np.asarray(upper.T * np.sign(np.diag(upper)))
