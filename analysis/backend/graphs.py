"""Building PyTensor graphs, whatever the caller's configuration."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pytensor
import pytensor.tensor as pt
from numba import NumbaWarning
from pytensor.compile import Mode

from bayescheck.models.libraries import PYTENSOR_LOCK, Tensor

INTERPRETED = Mode("py", optimizer=None)
"""For graphs that run a few times: compiling them would take far longer than running them."""


@contextmanager
def building(precision: str = "float64") -> Iterator[None]:
    # Fast maths would reorder the sums that the kernels arrange so as not to cancel.
    with (
        PYTENSOR_LOCK,
        pytensor.config.change_flags(
            floatX=precision, numba__fastmath=False, generated_src_dir=_folder_for_source()
        ),
        warnings.catch_warnings(action="ignore", category=UserWarning),
        warnings.catch_warnings(action="ignore", category=NumbaWarning),
    ):
        yield


def plain(variable: Tensor) -> Tensor:
    """Without the labels that `pymc.dims` gives its axes."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def _folder_for_source() -> str:
    """Left to itself, PyTensor adds files to the system's temporary folder on every run."""
    config = pytensor.config
    beside_cache = config.base_compiledir / "source" if config.numba__cache else ""
    return str(config.generated_src_dir or beside_cache)
