"""Work on one piece of a table while the next is read. Arrow and NumPy release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context


def one_behind[P, T](work: Callable[[P], T], pieces: Iterable[P]) -> Iterator[T]:
    """As `map`, with `work` on a thread of its own, which takes the pieces in order."""
    context = copy_context()  # which holds NumPy's settings
    with ThreadPoolExecutor(1) as pool:
        waiting: list[Future[T]] = []
        for piece in pieces:
            waiting.append(pool.submit(context.run, work, piece))
            if waiting[1:]:
                yield waiting.pop(0).result()
        yield from (last.result() for last in waiting)
