"""No output destroys anything, and a write that fails says so in one line."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayescheck as bc

OPTIONS = {"by": "ad", "successes": "clicks", "trials": "impressions", "check": False}
SMOOTH = "--by ad --successes clicks --trials impressions --prior 'Beta(1, 1)' --no-check"
SAVED = Path(__file__).parent / "saved" / "version-1"
COMMAND = shlex.quote(str(Path(sys.executable).with_name("bayescheck")))

pytestmark = pytest.mark.usefixtures("unpainted")


@pytest.fixture
def rates(ads):
    return bc.smooth(ads, prior="Beta(1, 1)", **OPTIONS)


@pytest.fixture
def shell(tmp_path):
    def run(line):
        line = f'bayescheck() {{ {COMMAND} "$@"; }}; {line}'
        return subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_only_our_own_table_or_an_empty_file_is_replaced(ads, rates, tmp_path, suffix):
    (path := tmp_path / f"out{suffix}").touch(0o600)
    days = pd.DataFrame({"ad": ["é", "b"] * 3, "clicks": [1, 9, 50, 2, 3, 70], "impressions": 99})
    for result in (
        bc.compare(ads, baseline="a", pool="none", **OPTIONS),
        bc.smooth(days, **OPTIONS),
        bc.compare(days, by="ad", values="clicks", baseline="b", check=False),
        rates,
    ):
        result.write(path)
    assert path.stat().st_mode & 0o777 == 0o600
    for table in (pd.DataFrame({"note": ["mine"]}), rates.table.assign(note="mine")):
        separator = "\t" if suffix == ".tsv" else ","
        table.to_parquet(path) if suffix == ".parquet" else table.to_csv(path, sep=separator)
        before = path.read_bytes()
        with pytest.raises(bc.InputError, match="not a table that bayescheck wrote"):
            rates.write(path)
        assert path.read_bytes() == before


def test_a_table_from_the_first_release_is_ours(rates, tmp_path):
    earlier = list(SAVED.glob("*/groups.parquet"))
    assert earlier
    for file in earlier:
        (path := tmp_path / "rates.parquet").write_bytes(file.read_bytes())
        rates.write(path)
        assert pd.read_parquet(path).equals(rates.table)


def test_a_link_is_written_through(rates, tmp_path):
    (link := tmp_path / "latest.csv").symlink_to("today.csv")
    rates.write(link)
    assert link.is_symlink()
    assert len(pd.read_csv(tmp_path / "today.csv")) == len(rates.table)


def test_nothing_is_written_into_the_input_folder_or_over_a_saved_table(rates, tmp_path):
    (folder := tmp_path / "in").mkdir()
    pd.DataFrame({"ad": ["a"], "clicks": [1], "impressions": [5]}).to_parquet(folder / "a.parquet")
    result = bc.smooth(folder, prior="Beta(1, 1)", **OPTIONS)
    for write, path in ((result.write, folder / "b.parquet"), (result.save, folder / "saved")):
        with pytest.raises(bc.InputError, match="folder of input"):
            write(path)
    rates.save(tmp_path / "saved")
    with pytest.raises(bc.InputError, match="part of a saved result"):
        result.write(tmp_path / "saved" / "groups.parquet")


def test_redirected_input_is_not_replaced_even_if_it_is_ours(rates, shell, tmp_path):
    rates.write(tmp_path / "in.csv")
    before = (tmp_path / "in.csv").read_bytes()
    done = shell("bayescheck smooth - --by ad --values trials --output in.csv < in.csv")
    assert (done.returncode, "is the input" in done.stderr) == (2, True)
    assert (tmp_path / "in.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["groups.csv", "rates.csv"])
def test_the_table_may_go_into_the_saved_folder(ads, invoke, tmp_path, name):
    line = ["smooth", ads, *shlex.split(SMOOTH), "--output", tmp_path / "s" / name]
    assert [invoke(*line, "--out", tmp_path / "s").exit_code for _ in range(2)] == [0, 0]
    assert len(pd.read_csv(tmp_path / "s" / name)) == len(bc.load(tmp_path / "s").table)


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "ulimit -f 2; bayescheck fit poisson --values 1,2 --no-check --out s",
        "ulimit -f 20; NUMBA_CACHE_DIR=$PWD/cold bayescheck fit poisson --values 1,2 --out s",
        "ulimit -f 0; bayescheck smooth {ads} {SMOOTH} --output s/a.parquet",
        "bayescheck smooth {ads} {SMOOTH} >&-",
        "bayescheck smooth {ads} {SMOOTH} > /dev/full",
        "bayescheck smooth {ads} {SMOOTH} --json > /dev/full",
    ],
)
def test_a_failed_write_ends_with_one_line_and_status_2(ads, shell, tmp_path, line):
    if "/dev/full" in line and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    (tmp_path / "s").mkdir()
    done = shell(line.format(ads=ads, SMOOTH=SMOOTH))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert not os.listdir(tmp_path / "s")  # noqa: PTH208


@pytest.mark.slow
def test_terminating_a_save_leaves_the_earlier_result_and_no_scratch(rates, tmp_path):
    rates.save(folder := tmp_path / "s")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    script = """
import signal, sys, bayescheck as bc
from matplotlib.figure import Figure
Figure.savefig = lambda *_, **__: signal.raise_signal(signal.SIGTERM)
bc.fit("poisson", [1, 2], check=False).save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == -signal.SIGTERM
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_a_record_with_any_key_missing_is_refused_or_still_works(rates, tmp_path):
    for result in (rates, bc.fit("poisson", [1, 2], check=False)):
        result.save(folder := tmp_path / "s")
        record = json.loads((folder / "result.json").read_text())
        for key in record:
            rest = {name: value for name, value in record.items() if name != key}
            (folder / "result.json").write_text(json.dumps(rest))
            try:
                loaded = bc.load(folder)
            except bc.InputError:
                continue
            loaded.save(tmp_path / "again")
            assert loaded.verdict == result.verdict
        (folder / "result.json").write_text(json.dumps(record))
