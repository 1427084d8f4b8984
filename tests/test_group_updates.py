"""`update` on a result of `smooth` or `compare`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.models.moments import Central

CLICKS = {"by": "ad", "successes": "k", "trials": "n", "seed": 1}
QUICK = CLICKS | {"prior": "Beta(1, 1)", "check": False}


@pytest.fixture
def days():
    """Rows that scatter. Ad 0 is only in the first 40, and ad 5 only after them."""
    rng = np.random.default_rng(0)
    ad, n = np.append(np.arange(40) % 5, 1 + np.arange(50) % 5), rng.integers(200, 900, 90)
    k = rng.binomial(n, rng.beta(4 + ad, 60))
    return pd.DataFrame({"ad": ad, "k": k, "n": n, "y": 1e6 + k / 7, "se": rng.uniform(1, 2, 90)})


def assert_same(updated, whole):
    pd.testing.assert_frame_equal(updated.table, whole.table, rtol=1e-8)
    for key in ("command", "verdict", "method", "seed", "warnings"):
        assert updated.record[key] == whole.record[key]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"successes": "k", "trials": "n", "above": 0.09, "fdr": 0.1},
        {"successes": "k", "trials": "n", "rows": "independent", "pool": "empirical"},
        {"values": "k", "exposure": "n", "prior": "Gamma(2, 20)", "interval": 0.8},
        {"values": "y", "pool": "none"},
        {"values": "y", "errors": "se", "pool": "none"},
    ],
    ids=["hierarchy", "summed", "counts", "measurements", "estimates"],
)
def test_updates_equal_one_call(days, options):
    options = options | {"by": "ad", "check": False, "seed": 1}
    updated = bc.smooth(days[:40], **options).update(days[40:70]).update(days[70:])
    assert_same(updated, bc.smooth(days, **options))


@pytest.mark.usefixtures("unpainted")
def test_a_saved_comparison_is_updated_without_its_file(days, tmp_path):
    options = QUICK | {"baseline": 2, "best": "lowest", "below": 0.1, "exclude": {"ad": 3}}
    days[:40].to_csv(old := tmp_path / "old.csv", index=False)
    bc.compare(old, **options).save(tmp_path / "saved")
    old.unlink()
    updated = bc.load(tmp_path / "saved").update(days[40:])  # text labels, and then whole numbers
    whole = bc.compare(days.astype({"ad": str}), **options)
    pd.testing.assert_frame_equal(updated.table, whole.table, rtol=1e-8)
    assert updated.record["inputs"] == whole.record["inputs"]
    assert updated.warnings[0].message.startswith("In the earlier rows: Left out 8 rows")


def test_measurements_match_scipy_and_a_wrong_merge_is_caught(days, tamper):
    days["y"] -= 1e6
    first = bc.smooth(days[:40], by="ad", values="y", pool="none", seed=1)
    result, rows = first.update(days[40:]), days.groupby("ad").y
    exact = stats.t(rows.count() - 1, rows.mean(), rows.sem())
    assert result.verdict == "agree"
    np.testing.assert_allclose(result.table[["lower", "upper"]].T, exact.interval(0.95))
    tamper(Central, "about", lambda moved: {name: 1.001 * x for name, x in moved.items()})
    assert first.update(days[40:]).verdict == "disagree"


def test_dask_and_reading_options(days, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    options = {"by": "ad", "values": "y", "pool": "none", "check": False, "seed": 1}
    days[70:].to_csv(last := tmp_path / "last.csv", sep=";", decimal=",", index=False)
    updated = bc.smooth(days[:40], **options).update(dd.from_pandas(days[40:70], npartitions=3))
    updated = updated.update([last], decimal=",", exclude="ad=5")
    kept = days[(days.index < 70) | (days.ad != 5)].astype({"ad": str})
    pd.testing.assert_frame_equal(updated.table, bc.smooth(kept, **options).table, rtol=1e-8)


def test_single_counts_become_measurements_as_in_one_call(days):
    options = {"by": "ad", "values": "k", "pool": "none", "check": False, "seed": 1}
    first = bc.smooth(days[:5], **options)
    assert "count" in first.table
    assert_same(first.update(days[5:]), bc.smooth(days, **options))


def test_late_events_may_use_the_room_in_earlier_rows():
    first = bc.smooth({"ad": ["a"], "k": [1], "n": [10]}, **QUICK)
    assert first.update({"ad": ["a"], "k": [3], "n": [0]}).table.successes.tolist() == [4]
    with pytest.raises(bc.InputError, match="Over all the rows of 'a'"):
        first.update({"ad": ["a"], "k": [30], "n": [0]})


@pytest.mark.usefixtures("unpainted")
def test_a_file_is_counted_once_unless_it_was_replaced(tmp_path):
    (file := tmp_path / "today.csv").write_text("ad,k,n\na,1,10\n")
    first = bc.smooth(file, **QUICK)
    first.save(tmp_path / "saved")
    for grown in ("", "a,2,10\n"):
        file.write_text(f"ad,k,n\na,1,10\n{grown}")
        for result in (first, bc.load(tmp_path / "saved")):
            with pytest.raises(bc.InputError, match="would count twice"):
                result.update(file)
    file.write_text("ad,k,n\na,2,10\n")
    assert first.update(file).table.successes.tolist() == [3]


def test_a_folder_that_holds_a_counted_part_is_refused(days, tmp_path):
    days[:40].to_parquet(tmp_path / "0.parquet")
    first = bc.smooth(tmp_path, **QUICK)
    days[40:].to_parquet(tmp_path / "1.parquet")
    with pytest.raises(bc.InputError, match=r"0\.parquet holds rows"):
        first.update(tmp_path)
    assert_same(first.update(tmp_path / "1.parquet"), bc.smooth(tmp_path, **QUICK))


def test_the_first_format_cannot_be_updated(days):
    with pytest.raises(bc.InputError, match="saved without the sums"):
        bc.load(Path(__file__).parent / "saved/version-1/smooth").update(days)
