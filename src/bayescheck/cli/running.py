"""Run one API call for the command line: progress, saving, printing and the exit status."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer
from rich.console import Console

from bayescheck.models.errors import InputError
from bayescheck.render import terminal

BAD_INPUT = 2


def run(
    task: Callable[[], Any],
    doing: str,
    as_json: bool,
    out: Path | None,
    source: Any = None,
    output: Path | None = None,
) -> NoReturn:
    try:
        _check_destinations(out, output, source)
        with _progress(doing):
            result = task()
            if output is not None:
                result.write(output)
            if out is not None:
                result.save(out)
    except InputError as error:
        Console(stderr=True, soft_wrap=True).print(
            terminal.text("Error: ", "bold red") + terminal.text(str(error))
        )
        raise typer.Exit(BAD_INPUT) from None
    if as_json:
        print(
            json.dumps(
                result.to_dict(groups=False) if output else result.to_dict(), allow_nan=False
            )
        )
    else:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        console = Console(width=None if sys.stdout.isatty() else 100)
        terminal.show(result.page(), console)
        for path in filter(None, (output, out and out / "report.html")):
            console.print(terminal.text(f"Wrote {path}", "dim"), soft_wrap=True)
    raise typer.Exit(result.verdict.exit_status)


def _check_destinations(out: Path | None, output: Path | None, source: Any) -> None:
    """Before the work, so that none of it is lost to a bad path."""
    if out is not None or output is not None:
        from bayescheck.inputs.arguments import paths_of
        from bayescheck.results import storage, tables

        if out is not None:
            storage.check_destination(out, paths_of(source))
        if output is not None:
            tables.check_destination(output, paths_of(source))


@contextmanager
def _progress(doing: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=5
    ) as progress:
        progress.add_task(doing, total=None)
        yield
