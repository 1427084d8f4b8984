import gc
import subprocess
import sys
from itertools import groupby

import pytest
from typer.testing import CliRunner

from bayescheck.cli.commands import app

# With PyMC loaded, each full collection is slow.
gc.set_threshold(200_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for _, cases in groupby(items, key=lambda item: item.function):
        for i, case in enumerate(cases):
            if (sampled := case.get_closest_marker("sampled")) and i % sampled.args[0]:
                case.add_marker("slow")


@pytest.fixture
def cli():
    """Run the command line as its own process."""

    def run(*args, **options):
        command = [sys.executable, "-m", "bayescheck", *map(str, args)]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False, **options
        )

    return run


@pytest.fixture
def invoke():
    """Run the command line in this process, which is far quicker."""
    return lambda *args, **options: CliRunner().invoke(
        app, list(map(str, args)), catch_exceptions=False, **options
    )


@pytest.fixture
def ads(tmp_path):
    path = tmp_path / "ads.csv"
    path.write_text("ad,clicks,impressions\na,48,1000\nb,61,1010\nc,55,990\nd,0,0\ne,9,80\n")
    return path


@pytest.fixture
def unpainted(monkeypatch):
    """Figures are built but saved as empty files, since painting them is most of a save's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture
def tamper(monkeypatch):
    """Pass whatever `owner.name` returns through `change`."""

    def plant(owner, name, change):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **kwargs: change(original(*args, **kwargs)))

    return plant
