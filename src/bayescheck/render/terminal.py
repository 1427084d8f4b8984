"""A page as text. Strings go in as `Text`, so nothing a user wrote is read as markup."""

import io
import unicodedata

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bayescheck.render.page import Page, Table

_COLOURS = {
    "agree": "green",
    "consistent": "green",
    "unchecked": "blue",
    "disagree": "red",
    "inconclusive": "yellow",
}


def show(page: Page, console: Console, nested: bool = False) -> None:
    console.print(text(page.title, "bold underline" if nested else "bold"))
    for line in page.headline:
        console.print(text(line))
    _pairs(console, [(text(label, "dim"), text(fact)) for label, fact in page.facts])
    for table in page.tables:
        _table(console, table)
    for section in page.sections:
        console.print()
        show(section, console, nested=True)
    if page.checks:
        console.print()
        marks = {"disagree": "FAIL", "inconclusive": "?", "unchecked": "n/a"}
        _pairs(
            console,
            [
                (
                    text(marks.get(c["verdict"], "ok"), _COLOURS[c["verdict"]]),
                    text(c["name"], "dim"),
                    text(c["detail"]),
                )
                for c in page.checks
            ],
        )
    for warning in page.warnings:
        console.print()
        console.print(text(f"warning ({warning['code']}): ", "yellow") + text(warning["message"]))
    if not nested:
        console.print()
    console.print(text(f"{page.verdict}: ", f"bold {_COLOURS[page.verdict]}") + text(page.reason))


def as_text(page: Page) -> str:
    buffer = io.StringIO()
    show(page, Console(file=buffer, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def text(words: str, style: str = "") -> Text:
    """Control characters in a label could otherwise drive the terminal."""
    return Text(
        "".join(
            "\ufffd" if unicodedata.category(c) == "Cc" else c for c in words.replace("\n", " ")
        ),
        style,
    )


def _pairs(console: Console, rows: list[tuple[Text, ...]]) -> None:
    if rows:
        grid = Grid.grid(padding=(0, 2))
        for column in range(len(rows[0])):
            grid.add_column(no_wrap=column < len(rows[0]) - 1, overflow="fold")
        for row in rows:
            grid.add_row(*row)
        console.print(grid)


def _table(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, name in enumerate(table.header):
        grid.add_column(
            text(name),
            justify="right" if i else "left",
            no_wrap=bool(i),
            overflow="fold",
            max_width=None if i else 40,
        )
    for row in table.rows:
        grid.add_row(*map(text, row))
    # A number cut short is a wrong number, so a wide table overruns the window instead.
    grid.width = console.measure(grid, options=console.options.update_width(1000)).maximum
    console.print()
    console.print(grid, crop=False)
    if table.note:
        console.print(text(table.note, "dim"))
