"""Run one API call for the command line: progress, saving, printing and the exit status."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import typer
from rich.console import Console

from bayescheck.cli.progress import progress
from bayescheck.models.errors import InputError
from bayescheck.render import terminal

BAD_INPUT = 2


@dataclass(frozen=True)
class Output:
    """The options that say how a result is given, and not what it is."""

    verbose: bool
    json: bool
    out: Path | None
    figures: str | None
    output: Path | None


def run(task: Callable[[], Any], doing: str, wanted: Output, source: Any) -> NoReturn:
    out, output = wanted.out, wanted.output
    is_saved = out is not None and output is not None and _is_saved_table(output, out)
    try:
        if sys.stdout is None:
            raise InputError("Standard output is closed, so the result cannot be printed.")
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        _check_figures(wanted)
        _check_destinations(out, None if is_saved else output, source)
        with progress(doing, with_answer=not wanted.json):
            result = task()
            if out is not None:
                result.save(out, figures=wanted.figures or "png")
            if output is not None and not is_saved:
                result.write(output)
        _print(result, wanted)
    except InputError as error:
        _stop(str(error))
    except OSError as error:  # such as a full disk under the compiler's cache
        file = error.filename or "a working file"
        _stop(f"Cannot read or write {file}: {error.strerror or error}.")
    raise typer.Exit(result.verdict.exit_status)


def _stop(message: str) -> NoReturn:
    with suppress(OSError):
        Console(stderr=True, soft_wrap=True).print(
            terminal.text("Error: ", "bold red") + terminal.text(message)
        )
    raise typer.Exit(BAD_INPUT)


def _print(result: Any, wanted: Output) -> None:
    out, output = wanted.out, wanted.output
    try:
        if wanted.json:
            record = result.to_dict(groups=False) if output else result.to_dict()
            print(json.dumps(record, allow_nan=False))
        else:
            console = Console(width=None if sys.stdout.isatty() else terminal.WIDTH)
            terminal.show(result.page(), console, wanted.verbose)
            for path in filter(None, (output, out and out / "report.html")):
                console.print(terminal.text(f"Wrote {path}", "dim"), soft_wrap=True)
        sys.stdout.flush()
    except OSError as error:
        raise InputError(f"Cannot print the result: {error.strerror}.") from error


def _is_saved_table(output: Path, out: Path) -> bool:
    """Whether saving the folder writes that very file."""
    from bayescheck.results.storage import TABLES

    return output.name in TABLES and output.parent.resolve() == out.resolve()


def _check_figures(wanted: Output) -> None:
    if wanted.figures is None:
        return
    from bayescheck.results.storage import check_figure_format

    check_figure_format(wanted.figures)
    if wanted.out is None:
        raise InputError("--figures needs a folder to save them in. Add --out DIR.")


def _check_destinations(out: Path | None, output: Path | None, source: Any) -> None:
    """Before the work, so that none of it is lost to a bad path."""
    if out is None and output is None:
        return
    from bayescheck.inputs.arguments import paths_of
    from bayescheck.results import storage, tables

    try:
        if out is not None:
            storage.check_destination(out, paths_of(source))
        if output is not None:
            is_in_out = out is not None and output.parent.resolve() == out.resolve()
            tables.check_destination(output, paths_of(source), folder_to_come=is_in_out)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from error
