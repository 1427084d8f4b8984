"""BLAS's idle threads spin, on the cores that NUTS and the compiled densities need."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_LOCK = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted by the last thread to leave."""
    global _holders
    with _LOCK:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    """Looking for them takes as long as several checks."""
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
