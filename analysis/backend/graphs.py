"""Building PyTensor graphs, whatever the caller's configuration."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pytensor
from pytensor.compile import Mode

from bayescheck.models.libraries import PYTENSOR_LOCK

INTERPRETED = Mode("py", optimizer=None)
"""For graphs that run a few times: compiling them would take far longer than running them."""


@contextmanager
def building(precision: str = "float64") -> Iterator[None]:
    # Fast maths would reorder the sums that the kernels arrange so as not to cancel.
    with (
        PYTENSOR_LOCK,
        pytensor.config.change_flags(floatX=precision, numba__fastmath=False),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        yield
