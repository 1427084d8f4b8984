"""Save a result to a folder, all or nothing, and without harm to anything else there."""

import json
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayescheck.models.errors import InputError, unknown
from bayescheck.render.page import Record

FORMAT_VERSION = 2
RECORD, REPORT, DRAWS, TABLE = "result.json", "report.html", "draws.nc", "groups.parquet"
TABLES = (TABLE, "groups.csv")
SUMS = "sums.parquet"
FIGURE_FORMATS = ("png", "svg", "pdf")


def save(
    directory: Path, record: Record, write: Callable[[Path], None], sources: Sequence[Path]
) -> None:
    """`write` puts the other files in a folder. `sources` are the input, which must survive."""
    try:
        earlier = check_destination(directory, sources)
        directory.mkdir(parents=True, exist_ok=True)
        with scratch_in(directory) as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            old.mkdir()
            write(new)
            names = _write_record(record, new)
            _refuse_strangers(directory, names, earlier)
            _swap(directory, new, old, names, earlier)
    except OSError as error:
        raise InputError(f"Cannot save to {directory}: {error.strerror or error}.") from error


@contextmanager
def scratch_in(directory: Path) -> Iterator[Path]:
    """A folder to write in. Being told to terminate first undoes the work, as Ctrl-C does."""

    was_terminated = False

    def unwind(*_: object) -> None:
        nonlocal was_terminated
        was_terminated = True
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    is_ours = is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    try:
        if is_ours:
            signal.signal(signal.SIGTERM, unwind)
        with tempfile.TemporaryDirectory(prefix=".bayescheck-", dir=directory) as scratch:
            yield Path(scratch)
    finally:
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if was_terminated:
            signal.raise_signal(signal.SIGTERM)


def refuse_input(path: Path, sources: Sequence[Path]) -> None:
    """An output in a folder of input would be read as data the next time."""
    for source in filter(Path.exists, sources):
        if path.exists() and path.samefile(source):
            raise InputError(f"{path} is the input, and will not be replaced. Choose another name.")
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{path} is in the folder of input. Choose a place outside it.")


def check_destination(directory: Path, sources: Sequence[Path]) -> list[str]:
    """The files of an earlier result there, which a new one replaces."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"--out {directory} is a file; it must be a folder.")
    try:
        listed = read_record(directory).get("files", [])
    except InputError:
        listed = []
    earlier = [
        n for n in listed if isinstance(n, str) and Path(n).name == n and (directory / n).is_file()
    ]
    _refuse_strangers(directory, [RECORD, REPORT], earlier)
    for name in [*earlier, RECORD]:
        refuse_input(directory / name, sources)
    return earlier


def check_figure_format(kind: str) -> None:
    if kind not in FIGURE_FORMATS:
        raise unknown("format of figures", str(kind), FIGURE_FORMATS)


def read_record(path: Path) -> Record:
    file = path / RECORD if path.is_dir() else path
    try:
        record: Any = json.loads(file.read_text(encoding="utf-8"))
        version = int(record["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} holds no saved bayescheck result.") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file} is in format {version}, from a newer bayescheck. Upgrade to open it."
        )
    return dict(record)


def _write_record(record: Record, folder: Path) -> list[str]:
    """It lists the folder's files, itself last."""
    names = [*sorted(path.name for path in folder.iterdir()), RECORD]
    text = json.dumps(record | {"files": names}, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")
    return names


def _refuse_strangers(directory: Path, names: list[str], earlier: list[str]) -> None:
    for name in names:
        if name not in earlier and (directory / name).exists(follow_symlinks=False):
            raise InputError(
                f"{directory / name} is not part of an earlier result, and will not be "
                "overwritten. Move it, or choose another folder."
            )


def _swap(directory: Path, new: Path, old: Path, names: list[str], earlier: list[str]) -> None:
    """Only renames happen here, and any failure or interrupt undoes them."""
    moves = [(directory / name, old / name) for name in reversed(earlier)]
    moves += [(new / name, directory / name) for name in names]
    started = 0
    try:
        for started, (origin, destination) in enumerate(moves, 1):  # noqa: B007
            origin.replace(destination)
    except BaseException:
        for origin, destination in reversed(moves[:started]):
            if destination.exists() and not origin.exists():
                destination.rename(origin)
        raise
