"""Opening a source as a table. A file's format is told by its first bytes, not by its name."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pyarrow as pa

from bayescheck.models.errors import InputError
from bayescheck.reading.exports.delimited import read_delimited
from bayescheck.reading.ledger import Ledger
from bayescheck.reading.records import Request, Source
from bayescheck.reading.table import Table
from bayescheck.reading.text import text_blocks
from bayescheck.reading.typed import read_frame, read_json_lines, read_parquet, read_stream

_JSON = re.compile(r'((#|//|```).*\n)*[\s\[]*\{\s*["}]')
"""Wider than JSON Lines, so that an array or a comment is refused for what it is."""


@contextmanager
def open_table(source: Source, request: Request, ledger: Ledger) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        yield _read_frame(source, request)
        return
    path = os.fspath(source)
    ledger.source = "Standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            yield _read(_open(path, stack), request, ledger)
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {ledger.source}: {reason}. Check the path.") from None
        raise InputError(
            f"{ledger.source} is damaged or cut short ({str(error).strip()}). Export it again."
        ) from None


def _read_frame(frame: object, request: Request) -> Table:
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return read_frame(frame, request)
    if hasattr(frame, "__arrow_c_stream__"):
        return read_stream(frame, request)
    advice = " Call its collect() first." if hasattr(frame, "collect") else ""
    raise InputError(f"Expected a path or a DataFrame, not {type(frame).__name__}.{advice}")


def _open(path: str, stack: ExitStack) -> IO[bytes]:
    """The file's bytes, uncompressed, in a stream that can be rewound."""
    stream: IO[bytes]
    if path != "-":
        stream = stack.enter_context(Path(os.path.expanduser(path)).open("rb"))  # noqa: PTH111, SIM115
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


def _read(stream: IO[bytes], request: Request, ledger: Ledger) -> Table:
    signature = _signature(stream)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from bayescheck.reading.exports.workbook import read_workbook

        return read_workbook(stream, request, ledger)
    if request.options.sheet is not None:
        raise InputError(f"{ledger.source} is not a workbook. Leave out --sheet.")
    if signature == b"PAR1":
        return read_parquet(stream, request, {})
    blocks = text_blocks(stream, request, ledger)
    start = next(blocks)
    if _JSON.match(start):
        return read_json_lines(chain([start], blocks), request, ledger.source)
    return read_delimited(chain([start], blocks), request, ledger)


def _signature(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    return signature
