"""Opening a source as a table. A file's format is told by its first bytes, not by its name."""

import gzip
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote

import pyarrow as pa

from bayescheck.models.errors import InputError
from bayescheck.reading import is_pandas
from bayescheck.reading.exports.delimited import read_delimited
from bayescheck.reading.labels import doubts_of_last_row
from bayescheck.reading.ledger import Event, Ledger
from bayescheck.reading.records import (
    PARQUET_SUFFIXES,
    ReadOptions,
    Request,
    Source,
    expanded,
    paths_in,
    refuse_repeats,
)
from bayescheck.reading.table import Table, UnknownColumnError
from bayescheck.reading.text import text_blocks
from bayescheck.reading.typed import (
    open_parquet,
    read_frame,
    read_json_lines,
    read_parquet,
    read_stream,
)

_JSON = re.compile(r'((#|//|```).*\n)*[\s\[]*\{\s*["}]')
"""Wider than JSON Lines, so that an array or a comment is refused for what it is."""
_MARKUP = re.compile(
    r"(?i)\s*(<(!doctype|\?xml|html|head|body|meta|style|div|table)\b|<!--|mime-version:)"
)
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def open_tables(source: Source, request: Request, ledger: Ledger) -> Iterator[Iterable[Table]]:
    """One table for each file. Each is opened when the one before it has been read."""
    with _explained(ledger):
        if paths := paths_in(source):
            with closing(_read_files(paths, request, ledger)) as tables:
                yield tables
        else:
            yield [_read_frame(source, request, ledger)]


def read_whole(path: str) -> str | pa.Table:
    """A file that is held in memory as it is: its text, or its table if it is Parquet."""
    ledger = Ledger(path)
    with _explained(ledger), ExitStack() as stack:
        if _signature(stream := _open(path, stack)) == b"PAR1":
            return open_parquet(stream).read()
        return "".join(text_blocks(stream, Request((), {}, {}, ReadOptions()), ledger))


@contextmanager
def _explained(ledger: Ledger) -> Iterator[None]:
    try:
        yield
    except UnknownColumnError as error:
        raise InputError(
            f"{ledger.source}: {error}" if ledger.has_several_files else str(error)
        ) from None
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {ledger.source}: {reason}. Check the path.") from None
        raise InputError(
            f"{ledger.source} is damaged or cut short ({str(error).strip()}). Export it again."
        ) from None


def _read_files(paths: list[str], request: Request, ledger: Ledger) -> Generator[Table]:
    files: list[tuple[str, dict[str, str]]] = []
    for path in paths:
        ledger.source = path
        folder = expanded(path)
        files += _parquet_files(folder, ledger) if folder.is_dir() else [(path, {})]
    refuse_repeats(path for path, _ in files)
    ledger.has_several_files = len(files) > 1
    for path, keys in files:
        ledger.source = "Standard input" if path == "-" else path
        with ExitStack() as stack:
            yield _read(_open(path, stack), keys, request, ledger)


def _parquet_files(folder: Path, ledger: Ledger) -> list[tuple[str, dict[str, str]]]:
    """Each with the columns in its path, as in `day=2026-01-01/part-0.parquet`."""
    files, others = [], []
    for path in _beneath(folder):
        parts = path.relative_to(folder).parts
        if {"_delta_log", ".hoodie"} & {*parts} or path.name.endswith(".metadata.json"):
            raise InputError(
                f"{folder} is a versioned table, whose files still hold deleted rows. "
                "Export it, or open it with its own library and pass the frame."
            )
        # Writers keep their bookkeeping in files such as _SUCCESS.
        if path.is_dir() or any(part[0] in "._" and "=" not in part for part in parts):
            continue
        if path.suffix.lower() not in PARQUET_SUFFIXES:
            others.append(path)
            continue
        pairs = (map(unquote, part.split("=", 1)) for part in parts[:-1] if "=" in part)
        files.append((str(path), {key: "" if x == _NULL_KEY else x for key, x in pairs}))
    if not files:
        raise InputError(f"{folder} holds no Parquet files. Name its files, as in {folder}/*.csv.")
    if others:
        ledger.record(Event.NOT_PARQUET, len(others), str(others[0]))
    return files


def _beneath(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, this passes over no linked or unreadable folder."""
    for path in sorted(folder.iterdir()):
        yield path
        if path.is_dir():
            yield from _beneath(path)


def _read_frame(frame: object, request: Request, ledger: Ledger) -> Table:
    if is_pandas(frame):
        if not request.options.keep_totals:
            ledger.remarks += doubts_of_last_row(frame)
        return read_frame(frame, request)
    if hasattr(frame, "__arrow_c_stream__"):
        return read_stream(frame, request)
    advice = " Call its collect() first." if hasattr(frame, "collect") else ""
    raise InputError(f"Expected a path or a DataFrame, not {type(frame).__name__}.{advice}")


def _open(path: str, stack: ExitStack) -> IO[bytes]:
    """The file's bytes, uncompressed, in a stream that can be rewound."""
    stream: IO[bytes]
    if path != "-":
        stream = stack.enter_context(expanded(path).open("rb"))
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    else:
        stream = sys.stdin.buffer
    if path == "-" or not stream.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        stream = copy
    if _signature(stream).startswith(b"\x1f\x8b"):
        return cast("IO[bytes]", stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
    return stream


def _read(stream: IO[bytes], keys: dict[str, str], request: Request, ledger: Ledger) -> Table:
    signature = _signature(stream)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from bayescheck.reading.exports.workbook import read_workbook

        return read_workbook(stream, request, ledger)
    if request.options.sheet is not None:
        raise InputError(f"{ledger.source} is not a workbook. Leave out --sheet.")
    if signature == b"PAR1":
        return read_parquet(stream, request, keys)
    blocks = text_blocks(stream, request, ledger)
    start = next(blocks)
    if _MARKUP.match(start):
        raise InputError(
            f"{ledger.source} is a web page or XML, whatever its name says. "
            "Open it in a spreadsheet program and save it as xlsx or CSV."
        )
    if _JSON.match(start):
        return read_json_lines(chain([start], blocks), request, ledger.source)
    return read_delimited(chain([start], blocks), request, ledger)


def _signature(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    return signature
