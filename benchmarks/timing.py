"""Clocks, and the rows that they are reported in. As a script: a command's seconds and MB."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def process(command: Sequence[Any], env: Mapping[str, str] | None = None, cwd: Any = None) -> int:
    """Run to the end, and give the peak memory in MB. Status 3 is a finished, inconclusive run."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        list(map(str, command)), env={**os.environ, **(env or {})}, cwd=cwd, **quiet
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise RuntimeError(f"{command} failed")
    return usage.ru_maxrss // 1024


def launched(*command: Any) -> tuple[float, str]:
    """Seconds and peak MB. A child's peak starts at its parent's size, so a small one starts it."""
    launcher = [sys.executable, __file__, *command]
    taken, peak = subprocess.check_output(launcher, text=True).split()
    return float(taken), peak


def side_by_side(theirs: Callable[[], Any], ours: Callable[[], Any], repeats: int) -> str:
    """Median seconds of each, run in turn, and their ratio."""
    times = [(seconds(theirs), seconds(ours)) for _ in range(repeats)]
    return ratio(*map(median, zip(*times, strict=True)))


def ratio(slow: float, fast: float) -> str:
    return f"{slow:.3g} / {fast:.3g} = **{slow / fast:.{1 if slow > fast else 2}f}×**"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    began, peak = time.perf_counter(), process(sys.argv[1:])
    print(f"{time.perf_counter() - began:.3g} {peak:,}")
