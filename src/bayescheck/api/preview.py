"""An unchecked answer, for a caller who wants to show it while the checks run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from bayescheck.render.page import Page

if TYPE_CHECKING:
    from bayescheck.results.base import Result

type Viewer = Callable[[Page], None]

_VIEWER = ContextVar[Viewer | None]("viewer", default=None)


@contextmanager
def viewed_by(viewer: Viewer | None) -> Iterator[None]:
    with _VIEWER.set(viewer):
        yield


def offer(unchecked: Callable[[], Result]) -> None:
    """It is worked out only if there is a viewer."""
    if viewer := _VIEWER.get():
        viewer(unchecked().page())
