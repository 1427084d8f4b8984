"""Tell, without reading it through, whether a file has already been counted."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bayescheck.models.errors import InputError
from bayescheck.reading import ReadOptions, Source, expanded, paths_in
from bayescheck.reading.records import PARQUET_SUFFIXES

_SAMPLED = 16_384
"""Bytes at each end of a file."""


class Stamp(NamedTuple):
    place: str
    """A digest of the file's path, and of the options that choose among its rows."""
    size: int
    ends: str
    """A digest of its first and last bytes."""


def stamps_of(source: Source, options: ReadOptions) -> list[Stamp]:
    sizes = {file: file.stat().st_size for file in _files(source)}
    return [Stamp(_place(file, options), n, _ends(file, n)) for file, n in sizes.items() if n]


def refuse_counted(source: Source, options: ReadOptions, counted: Sequence[Stamp]) -> None:
    """A file that has since been replaced is new, and one that has only grown is not."""
    by_place: dict[str, list[Stamp]] = {}
    for stamp in counted:
        by_place.setdefault(stamp.place, []).append(stamp)
    for file in _files(source):
        for stamp in by_place.get(_place(file, options), ()):
            if _ends(file, stamp.size) == stamp.ends:
                raise InputError(
                    f"{file} holds rows that this result has counted, so they would count twice. "
                    "Give only the new rows."
                )


def _files(source: Source) -> Iterator[Path]:
    """No pipe is among them, since it can be read only once."""
    for name in paths_in(source):
        path = expanded(name)
        files = _parts(path) if path.is_dir() else [path]
        yield from (f for f in files if name != "-" and os.access(f, os.R_OK) and f.is_file())


def _parts(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("[!._]*"):
        if file.suffix.lower() in PARQUET_SUFFIXES:
            yield file


def _place(file: Path, options: ReadOptions) -> str:
    place = ascii((str(file.resolve()), options.sheet, sorted(options.exclusions)))
    return hashlib.sha256(place.encode()).hexdigest()


def _ends(file: Path, size: int) -> str:
    """Of the file's first `size` bytes."""
    length = min(size, _SAMPLED)
    with file.open("rb") as stream:
        head = stream.read(length)
        stream.seek(size - length)
        return hashlib.sha256(head + stream.read(length)).hexdigest()
