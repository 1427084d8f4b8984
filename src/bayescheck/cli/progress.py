"""What a terminal shows while a command runs: a spinner, and then the answer so far."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, takewhile

from rich.console import Console
from rich.spinner import Spinner
from rich.text import Text

from bayescheck.api.preview import viewed_by
from bayescheck.render import terminal
from bayescheck.render.page import Page

UNCHECKED = "Not yet checked"


@dataclass
class _Display:
    """It must fit the window, since what has scrolled out of sight cannot be erased."""

    console: Console
    doing: str
    answer: list[Text] = field(default_factory=list)
    start: float = field(default_factory=time.monotonic)
    spinner: Spinner = field(default_factory=lambda: Spinner("dots"))

    def __rich__(self) -> Text:
        (width, height), elapsed = self.console.size, time.monotonic() - self.start
        doing = f"{UNCHECKED}: running find_MAP and NUTS" if self.answer else self.doing
        self.spinner.text = terminal.text(f"{doing}, {elapsed:.0f} s", "yellow")
        status = self.spinner.render(elapsed)
        assert isinstance(status, Text)
        status.truncate(width - 2, overflow="ellipsis")
        # A number cut short is a wrong number, so the lines stop at the first that is too wide.
        whole = takewhile(lambda line: line.cell_len <= width, self.answer)
        # Ctrl-C is echoed on the last line, so that is kept empty: it must not wrap.
        return Text("\n").join([status, *islice(whole, max(height - 3, 0)), Text()])


@contextmanager
def progress(doing: str, with_answer: bool) -> Iterator[None]:
    """All of it is erased at the end, however that comes, so only the checked answer is left."""
    with_answer = with_answer and sys.stdout.isatty()
    if not (with_answer or sys.stderr.isatty()):
        yield
        return
    from rich.live import Live

    console = Console(stderr=not with_answer)
    display = _Display(console, doing)
    live = Live(
        display,
        console=console,
        transient=True,
        refresh_per_second=10,
        redirect_stdout=False,
        redirect_stderr=sys.stderr.isatty(),
    )

    def show(page: Page) -> None:
        # Live's own thread draws it. In this one, Ctrl-C could cut a drawing short of its erasure.
        display.answer = list(terminal.answer(page, console))

    with live, viewed_by(show if with_answer else None):
        yield
