"""Run every command and snippet in the README and the manual."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bayescheck import Verdict
from bayescheck.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(
        r"^```(python|console|text)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M
    )


def run_command(text):
    """The output shown must appear, digits and all, but for a column of NUTS draws."""
    command, *shown = text.replace("\\\n", "").strip().splitlines()
    program, *args = shlex.split(command)
    done = CliRunner().invoke(app, args, catch_exceptions=False)
    last = shown[-1].split(":")[0] if shown else ""
    assert program == "bayescheck"
    assert done.exit_code == (Verdict(last).exit_status if last in list(Verdict) else 0), (
        done.output
    )
    printed, end = f" {squeezed(done.output)} ", None
    for line in shown:
        assert line == "..." or re.search(rf" {re.escape(squeezed(line[:end]))}(?!\.?\d)", printed)
        if re.search("find_MAP +NUTS$", line):
            end = line.index("find_MAP") + len("find_MAP")
        elif line == "...":
            end = None


def squeezed(text):
    return " ".join(re.sub("─+", "─", text).split())


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
@pytest.mark.usefixtures("unpainted")
def test_commands_and_snippets(page, tmp_path, monkeypatch, capsys):
    """A text block is what the snippets before it print."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "text":
            assert squeezed(text) in squeezed(capsys.readouterr().out)
        else:
            for command in re.split(r"^\$ ", text, flags=re.M)[1:]:
                run_command(command)


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
