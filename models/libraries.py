"""Libraries that are imported on first use: each takes longer than a whole unchecked fit."""

import inspect
import threading
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bayescheck.models.columns import Array

type Frozen = Any
"""A frozen `scipy.stats` distribution."""
type Tensor = Any
"""A PyTensor variable."""

PYTENSOR_LOCK = threading.RLock()
"""PyTensor's configuration and rewriter are global, so one thread builds graphs at a time."""


def scipy_stats() -> Any:
    import scipy.stats

    return scipy.stats


def arviz() -> Any:
    """Its statistics on bare arrays, which skip the cost of labelled ones."""
    from arviz_stats.base import array_stats

    return array_stats


def pymc() -> Any:
    import pymc

    return pymc


def log_probability(frozen: Frozen, x: Array) -> Array:
    """The log density, or for counts the log probability."""
    discrete = hasattr(getattr(frozen, "dist", frozen), "pmf")
    return np.asarray(frozen.logpmf(x) if discrete else frozen.logpdf(x))


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations are not evaluated, as they may name what is imported only for typing."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def cached_on_disk(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Apply one of Numba's decorators."""
    try:
        return decorator(cache=True)(function)
    except RuntimeError:  # Numba has nowhere to write
        return decorator()(function)


def natively[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """As machine code that releases the GIL, and divides by zero as NumPy does."""
    import numba

    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "arcp"}}
    compiled: F = cached_on_disk(partial(numba.njit, no_cfunc_wrapper=True, **options), function)
    return compiled


def inner_loop[F: Callable[..., Any]](function: F) -> F:
    """For one that only machine code calls, and that allocates nothing. Counting the references
    to its arrays would take as long as its arithmetic."""
    return natively(function, _nrt=False, no_cpython_wrapper=True)
