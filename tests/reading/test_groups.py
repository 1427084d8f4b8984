"""Labels and sums, from files, pandas and Dask."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from bayescheck.analysis.groups.tallies.measurements import VALUES, of_values
from bayescheck.models.columns import Kind
from bayescheck.models.errors import InputError
from bayescheck.models.moments import Reduction
from bayescheck.reading import ReadOptions, is_dask, read_groups, read_rows, reduce_rows
from bayescheck.reading.labels import joined_labels

X = {"values": "x"}, {"values": Kind.REAL}, ReadOptions()


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "site": rng.choice(["north", "south", "NA"], 2000),
            "slot": rng.integers(40, size=2000),
            "x": rng.normal(size=2000),
        }
    )


def count(source):
    groups = read_groups(source, ["ad"], {}, {}, ReadOptions())
    counts = dict(zip(joined_labels(groups.keys).to_pylist(), groups.sums["rows"], strict=True))
    return counts, [caveat.code for caveat in groups.caveats]


def test_labels_stay_as_typed(saved):
    labels = ["007", "7", "7.0", "NA", "null", "123456789012345678", "123456789012345679"]
    assert count(saved("\n".join(["ad", *labels]))) == (dict.fromkeys(labels, 1), [])


def test_labels_that_look_the_same_are_one(saved):
    assert count(saved("ad\n caf\xe9 \ncafe\u0301\n")) == ({"caf\xe9": 2}, [])
    assert count(saved("ad\na b\na\xa0b\na b\0\n")) == ({"a b": 3}, [])


def test_periods_and_intervals_are_labelled_as_pandas_prints_them():
    assert count(pd.DataFrame({"ad": [pd.Period("2025-05")]}))[0] == {"2025-05": 1}
    assert count(pd.DataFrame({"ad": pd.cut([1, 2], [0, 5])}))[0] == {"(0, 5]": 2}


def test_a_merged_label_covers_its_rows(tmp_path):
    frame = pd.DataFrame({"ad": ["a", "a", "b"], "day": [1, 2, 1], "x": 0})
    frame.set_index(["ad", "day"]).to_excel(tmp_path / "merged.xlsx")
    assert count(tmp_path / "merged.xlsx") == ({"a": 2, "b": 1}, [])


def test_labels_that_may_have_lost_their_meaning_are_reported(saved):
    assert count(saved("ad\n1.23457E+17\n"))[1] == ["rounded-labels"]
    assert count(pd.DataFrame({"ad": [float(123456789012345678)]}))[1] == ["rounded-labels"]
    frame = pd.DataFrame({"ad": [7.0, None, 7.5]})
    assert count(frame) == ({"7": 1, "": 1, "7.5": 1}, ["blank-labels"])


@pytest.mark.parametrize("twin", ["Red hat", "red hat.", "red  hat", "redhat", "ｒｅｄ hat"])
def test_labels_that_look_alike_are_kept_apart_and_reported(twin):
    frame = pd.DataFrame({"ad": ["red hat", "Blue", "red hat", twin]})
    assert count(frame) == ({"red hat": 2, "Blue": 1, twin: 1}, ["similar-labels"])


@pytest.mark.parametrize("labels", [["Straße", "STRASSE"], ["οδος", "ΟΔΟΣ"], ["a b", "a\tb"]])
def test_any_case_and_any_space_look_alike(labels):
    assert count(pd.DataFrame({"ad": labels}))[1] == ["similar-labels"]


def test_labels_that_look_different_are_not_reported():
    assert count(pd.DataFrame({"ad": ["A", "B", "1.5", "15", "é", "e", "A"]}))[1] == []


def test_a_footer_is_not_a_label(saved):
    assert count(saved("ad,day\na,1\nb,\n\nThe end,\n"))[0] == {"a": 1, "b": 1}


def test_sums_match_pandas_and_do_not_depend_on_batches(events, saved, small_blocks):
    expected = events.groupby(["site", "slot"], sort=False).x.agg(["sum", "size"]).reset_index()
    whole = read_groups(events, ["SITE", "slot"], *X)
    assert whole.keys["site"].to_pylist() == expected.site.tolist()
    assert whole.keys["slot"].to_pylist() == expected.slot.tolist()
    assert whole.sums["rows"].tolist() == expected["size"].tolist()
    np.testing.assert_allclose(whole.sums["values"], expected["sum"], atol=1e-12)
    streamed = read_groups(saved(events.to_csv()), ["site", "slot"], *X)
    assert streamed.sums["values"].tolist() == whole.sums["values"].tolist()


@pytest.mark.parametrize(
    "labels",
    [
        lambda x: pd.Categorical(x, categories=range(50, -1, -1)),
        lambda x: pd.Categorical(x.astype(str)),
        lambda x: pd.Categorical(x.astype(str).mask(x.index == 700)),
        lambda x: pd.cut(x, [-1, 3, 20, 50]),
        lambda x: x.astype(str),
        lambda x: x.astype(str).mask(x.index == 700, "07"),
        lambda x: x.astype(str).mask(x.index == 700, "9" * 19),
    ],
    ids=["unused", "text", "blank", "intervals", "digits", "padded", "long"],
)
def test_labels_and_moments_match_pandas_over_many_rounds(events, labels, monkeypatch):
    for name in ("typed.BATCH_ROWS", "sums.BATCH_ROWS"):
        monkeypatch.setattr(f"bayescheck.reading.{name}", 150)
    monkeypatch.setattr("bayescheck.reading.sums._SLICE", 64)
    monkeypatch.setattr("bayescheck.reading.numbering._MANY", 10)
    frame = events.assign(slot=labels(events.slot), x=events.x + 1000)
    groups = read_groups(frame, ["slot"], *X, Reduction(of_values, (VALUES,)))
    rows = frame.x.groupby(frame.slot.astype(str).fillna(""), sort=False)
    assert joined_labels(groups.keys).to_pylist() == rows.size().index.tolist()
    assert groups.sums["rows"].tolist() == rows.size().tolist()
    for k in (2, 3, 4):
        expected = rows.agg(lambda x, k=k: ((x - x.mean()) ** k).sum())
        np.testing.assert_allclose(groups.sums[VALUES.column(k)], expected, atol=1e-8)


def test_a_categorical_joins_text_and_loses_its_excluded_labels(tmp_path):
    pd.DataFrame({"ad": pd.Categorical(list("babbcb") * 3)}).to_parquet(tmp_path / "monday")
    pd.DataFrame({"ad": list("dca")}).to_parquet(tmp_path / "tuesday")
    files = [tmp_path / "monday", tmp_path / "tuesday"]
    groups = read_groups(files, ["ad"], {}, {}, ReadOptions(exclude="ad=a"))
    assert groups.keys["ad"].to_pylist() == ["b", "c", "d"]
    assert groups.sums["rows"].tolist() == [12, 4, 1]


def test_addends_are_summed_in_place_of_the_columns(saved):
    path = saved("ad,x\na,2\nb,1\na,3\n")
    groups = read_groups(
        path, ["ad"], *X, Reduction(lambda columns: {"squares": columns["values"] ** 2})
    )
    assert {name: sums.tolist() for name, sums in groups.sums.items()} == {
        "squares": [13, 1],
        "rows": [2, 1],
    }


def test_rows_are_the_callers_own(events):
    column = read_rows(events, *X).columns["values"]
    assert column.flags.writeable
    assert not np.shares_memory(column, events.x.to_numpy())


def test_partitions_must_agree_on_the_decimal_mark():
    frame = dd.from_pandas(pd.DataFrame({"x": ["1,5", "1.5"]}), npartitions=2)
    with pytest.raises(InputError, match="decimal commas"):
        reduce_rows(frame, *X, len)


@pytest.mark.slow
def test_dask_reduces_on_a_cluster(events):
    events = events.assign(x=events.x.mask(events.index < 250))
    frame = dd.from_pandas(events, npartitions=10)
    assert is_dask(frame)
    assert not is_dask(events)
    local = read_groups(events, ["site", "slot"], *X)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        sums, caveats = reduce_rows(frame, *X, lambda columns: columns["values"].sum())
        groups = read_groups(frame, ["site", "slot"], *X)
        with pytest.raises(InputError, match="partition 1, row 51, column 'x'"):
            reduce_rows(frame.partitions[:2], X[0], {"values": Kind.COUNT}, X[2], len)
    assert len(sums) == 9
    assert sum(sums) == pytest.approx(events.x.sum())
    assert "250 rows" in caveats[0].message
    assert groups.keys == local.keys
    np.testing.assert_allclose(groups.sums["values"], local.sums["values"], atol=1e-12)
