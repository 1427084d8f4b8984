"""A page as text. Strings go in as `Text`, so nothing a user wrote is read as markup."""

import io
import unicodedata
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bayescheck.render.page import Page, Table

WIDTH = 100
"""Where there is no window to fit."""

_COLOURS = {
    "agree": "green",
    "consistent": "green",
    "unchecked": "blue",
    "disagree": "red",
    "inconclusive": "yellow",
}
_MARKS = {"disagree": "FAIL", "inconclusive": "?", "unchecked": "n/a"}
_ENDLESS = 10_000


def show(page: Page, console: Console, verbose: bool = False) -> None:
    console.print(Text("\n").join(_lines(page, console, verbose)), soft_wrap=True)


def as_text(page: Page, verbose: bool = False) -> str:
    console = Console(file=io.StringIO(), width=WIDTH, force_jupyter=False)
    return "\n".join(line.plain for line in _lines(page, console, verbose))


def answer(page: Page, console: Console, title_style: str = "bold") -> Iterator[Text]:
    """The lines that say what was found, with no word on whether it was checked."""
    yield from _wrapped(text(page.title, title_style), console)
    for line in page.headline:
        yield from _wrapped(text(line), console)
    yield from _aligned([(text(label, "dim"), text(fact)) for label, fact in page.facts], console)
    for table in page.tables:
        yield Text()
        yield from _table(table, console)


def text(words: str, style: str = "") -> Text:
    """Control characters in a label could otherwise drive the terminal."""
    shown = ("\ufffd" if unicodedata.category(c) == "Cc" else c for c in words.replace("\n", " "))
    return Text.assemble(("".join(shown), style))


def _lines(page: Page, console: Console, verbose: bool, nested: bool = False) -> Iterator[Text]:
    yield from answer(page, console, "bold underline" if nested else "bold")
    for section in page.sections:
        yield Text()
        yield from _lines(section, console, verbose, nested=True)
    for warning in page.warnings:
        yield Text()
        label = text(f"warning ({warning['code']}): ", "yellow")
        yield from _wrapped(label + text(warning["message"]), console)
    if checks := page.checks if verbose else page.doubts:
        yield Text()
        marks = [text(_MARKS.get(c["verdict"], "ok"), _COLOURS[c["verdict"]]) for c in checks]
        names, details = ([text(check[key]) for check in checks] for key in ("name", "detail"))
        yield from _aligned(list(zip(marks, names, details, strict=True)), console)
    if not nested:
        yield Text()
    verdict = text(f"{page.verdict}: ", f"bold {_COLOURS[page.verdict]}")
    yield from _wrapped(verdict + text(page.reason), console)


def _wrapped(line: Text, console: Console) -> Iterator[Text]:
    return map(_trimmed, line.wrap(console, console.width))


def _aligned(rows: Sequence[tuple[Text, ...]], console: Console) -> Iterator[Text]:
    if not rows:
        return
    grid = Grid.grid(padding=(0, 2))
    for _ in rows[0][:-1]:
        grid.add_column(overflow="fold", max_width=console.width // 3)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    yield from _rendered(grid, console, console.width)


def _table(table: Table, console: Console) -> Iterator[Text]:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    grid.add_column(text(table.header[0]), overflow="fold", max_width=40)
    for name in table.header[1:]:
        grid.add_column(text(name), justify="right", no_wrap=True)
    for row in table.rows:
        grid.add_row(*map(text, row))
    # A number cut short is a wrong number, so a wide table overruns the window instead.
    yield from _rendered(grid, console, _ENDLESS)
    if table.note:
        yield from _wrapped(text(table.note, "dim"), console)


def _rendered(grid: Grid, console: Console, width: int) -> Iterator[Text]:
    for line in console.render_lines(grid, console.options.update_width(width), pad=False):
        yield _trimmed(Text.assemble(*((part.text, part.style or "") for part in line)))


def _trimmed(line: Text) -> Text:
    line.rstrip()
    return line
