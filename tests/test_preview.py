"""On a terminal, the unchecked answer comes first and is erased when the verdict comes."""

import contextlib
import os
import re
import signal
import subprocess
import sys

import pytest

import bayescheck as bc
from bayescheck.analysis import routes
from bayescheck.api.preview import viewed_by
from bayescheck.cli.progress import UNCHECKED

ROWS, COLUMNS = 8, 60


@contextlib.contextmanager
def on_a_terminal(*args, stdin=b""):
    """The process, and its output piece by piece."""
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    env = {k: x for k, x in os.environ.items() if k not in ("LINES", "COLUMNS")} | {"TERM": "xterm"}

    def pieces():
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 65536):
                yield piece

    with subprocess.Popen(
        [sys.executable, "-m", "bayescheck", *args],
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        process.stdin.write(stdin)
        process.stdin.close()
        try:
            yield process, pieces()
        finally:
            process.kill()
            os.close(ours)


def screen(output):
    """The lines that are left. One that has scrolled out of the window cannot be erased."""
    lines, reach = [""], 0
    for token in re.split(r"(\x1b\[[\d;?]*[A-Za-z]|\n)", output.decode().replace("\r", "")):
        if token == "\n":
            lines, reach = [*lines, ""], min(reach + 1, ROWS - 1)
        elif token == "\x1b[1A" and reach:
            lines, reach = lines[:-1], reach - 1
        elif token == "\x1b[2K":
            lines[-1] = ""
        elif not token.startswith("\x1b"):
            lines[-1] += token
    return "\n".join(lines).strip()


def until_the_answer(pieces):
    output = b""
    while b"posterior mean" not in output:
        output += next(pieces)
    return output


@pytest.mark.slow
def test_the_answer_comes_first_and_only_the_checked_one_is_left():
    with on_a_terminal("fit", "poisson", "-", "--seed", "1", stdin=b"x\n1\n4\n2\n") as (
        run,
        pieces,
    ):
        early = until_the_answer(pieces)
        final = screen(early + b"".join(pieces))
        assert run.wait() == 0
    assert UNCHECKED in screen(early) and "rate: posterior mean 2.500" in screen(early)
    assert "agree" not in screen(early)
    result = bc.fit("poisson", [1, 4, 2], seed=1)
    assert final.split() == str(result).split()


def test_ctrl_c_leaves_no_unchecked_answer():
    with on_a_terminal("fit", "normal", "--values", "1,2,4,9") as (run, pieces):
        early = until_the_answer(pieces)
        run.send_signal(signal.SIGINT)
        assert (screen(early + b"".join(pieces)), run.wait()) == ("", 130)


@pytest.mark.slow
def test_the_preview_does_not_wait_for_pymc(ads):
    script = """
import sys, bayescheck as bc
from bayescheck.api.preview import viewed_by
def view(page):
    print(page.verdict, "pymc" in sys.modules)
    raise StopIteration
for run in (
    lambda: bc.fit("bernoulli", [1, 0], null=0.5, prior=[None, "Beta(3, 3)"]),
    lambda: bc.compare(sys.argv[1], by="ad", successes="clicks", trials="impressions", pool="none"),
):
    try:
        with viewed_by(view):
            run()
    except StopIteration:
        pass
"""
    printed = subprocess.check_output([sys.executable, "-c", script, ads], text=True)
    assert printed.splitlines() == ["unchecked False"] * 2


def test_a_preview_repeats_no_integral(tamper):
    solved, pages = [], []
    tamper(routes, "solve", lambda found: solved.append(found) or found)
    with viewed_by(pages.append):
        result = bc.fit("poisson", [1, 4], prior="LogNormal(0, 1)", seed=1)
    assert (len(solved), [page.headline for page in pages]) == (1, [result.page().headline])


def test_a_preview_changes_no_result():
    def fit():
        return bc.fit("student-t", [1, 2, 4, 8, 3, 5, 2.5, 30], seed=1).to_dict()

    pages = []
    with viewed_by(pages.append):
        previewed = fit()
    assert (len(pages), previewed) == (1, fit())
