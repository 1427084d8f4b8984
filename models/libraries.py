"""Libraries that are imported on first use: each takes longer than a whole unchecked fit."""

import inspect
import sys
import threading
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from bayescheck.models.columns import Array

type Frozen = Any
"""A frozen `scipy.stats` distribution."""
type Tensor = Any
"""A PyTensor variable."""

PYTENSOR_LOCK = threading.RLock()
"""PyTensor's configuration and rewriter are global, so one thread builds graphs at a time."""


class _Deferred(ModuleType):
    """Stands in for a module until something is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(self.__name__), name)


@contextmanager
def deferring(*names: str) -> Iterator[None]:
    """What is imported within leaves these modules until it uses them."""
    stand_ins = {name: _Deferred(name) for name in names if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name in stand_ins:
            sys.modules.pop(name, None)  # another thread may have deferred it too


def scipy_stats() -> Any:
    import scipy.stats

    return scipy.stats


@cache
def arviz() -> Any:
    """Its statistics on bare arrays, which skip the cost of labelled ones."""
    with deferring("jax", "numpyro"):  # finding that they are not installed takes it 0.2 s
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
