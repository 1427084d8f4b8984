"""Frames, Parquet and JSON Lines: every row is data, and labels keep their type."""

import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bayescheck as bc

COUNTS = {"clicks": [1, 2, 3], "views": [10, 20, 30]}
COLUMNS = {"by": "ad", "successes": "clicks", "trials": "views", "prior": "Beta(1, 1)"}


def smooth(data, **options):
    return bc.smooth(data, **COLUMNS, check=False, **options)


def test_total_in_a_column_that_was_not_asked_for_is_data(values):
    frame = pd.DataFrame({"x": [4, 5, 9], "knee": ["Partial", "Partial", "Total"]})
    for source in (frame, frame.to_parquet(), frame.to_json(orient="records", lines=True)):
        assert values(source) == ([4, 5, 9], {})


def test_a_group_called_total_is_counted_and_pointed_out():
    result = smooth({"ad": ["a", "b", "Total"], **COUNTS})
    assert result.table.ad.tolist() == ["a", "b", "Total"]
    assert "'ad=Total'" in result.warnings[0].message


def test_a_margin_in_the_index_is_counted_and_pointed_out(values):
    found, caveats = values(pd.DataFrame({"x": [1, 2, 3]}, index=[0, 1, "Total"]))
    assert (found, list(caveats)) == ([1, 2, 3], ["totals-kept"])


def test_zero_is_one_label_whatever_its_sign():
    assert smooth({"ad": [0.0, -0.0, 1.0], **COUNTS}).table.trials.tolist() == [30, 30]


def test_parquet_columns_go_by_name(tmp_path):
    names = ["note", "ad", "note", "clicks", "views", "ad.id"]
    columns = [list("xyz"), list("aab"), list("uvw"), *COUNTS.values(), [7, 8, 9]]
    pq.write_table(pa.table(columns, names), tmp_path / "ads")
    table = smooth(tmp_path / "ads").table
    assert (table.ad.tolist(), table.trials.tolist()) == (["a", "b"], [30, 30])


def test_a_period_in_parquet_reads_as_a_period_in_a_new_process(tmp_path):
    months = pd.PeriodIndex(["2024-01", "2024-02", "2024-01"], freq="M")
    pd.DataFrame({"ad": months, **COUNTS}).to_parquet(tmp_path / "ads")
    script = f"""
import sys, bayescheck as bc
result = bc.smooth(sys.argv[1], check=False, **{COLUMNS})
print([one["group"] for one in result.to_dict()["groups"]])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "ads"], text=True)
    assert printed == "['2024-01', '2024-02']\n"


@pytest.mark.parametrize(
    ("labels", "first"),
    [
        ([7, 2**62 + 1, 7], "7"),
        (pd.array([2**62 + 1, None, 2**62 + 1], "Int64"), str(2**62 + 1)),
        ([7.0, 7.5, 7.0], "7"),
        ([True, False, True], "True"),
        ([date(2025, 5, 1), date(2025, 5, 2), date(2025, 5, 1)], "2025-05-01"),
        (pd.to_datetime(["2025-05-01", "2025-05-02", "2025-05-01"], utc=True), "2025-05-01"),
        (pd.PeriodIndex(["2024-01", "2024-02", "2024-01"], freq="M"), "2024-01"),
        (pd.cut([1, 7, 2], [0, 5, 10]), "(0, 5]"),
        (pd.Categorical([3, 1, 3]), "3"),
        ([Decimal("1.5"), Decimal("2.5"), Decimal("1.5")], "1.5"),
    ],
)
def test_the_table_merges_back_onto_its_frame(labels, first, tmp_path):
    frame = pd.DataFrame({"ad": labels, **COUNTS})
    result = smooth(frame)
    assert frame.merge(result.table, on="ad").trials.tolist() == [40, 20, 40]
    assert result.to_dict()["groups"][0]["group"] == first
    assert result.index_of(frame.ad[0]) == result.index_of(first) == 0
    result.write(tmp_path / "rates.csv")
    assert pd.read_csv(tmp_path / "rates.csv", dtype=str).ad[0] == first
    result.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(bc.load(tmp_path / "saved").table, result.table)


def test_any_arrow_stream_is_a_frame_and_a_series_is_its_values():
    table = pa.table({"ad": [7, 8, 7], **COUNTS})

    class Bare:
        __arrow_c_stream__ = table.__arrow_c_stream__

    for source in (Bare(), table.to_reader(max_chunksize=1), pl.from_arrow(table)):
        assert smooth(source).table.set_index("ad").trials.to_dict() == {7: 40, 8: 20}
    for column in (table["clicks"], pl.Series([1, 2, 3]), pd.Series([1, 2, 3])):
        assert bc.fit("poisson", column, check=False).to_dict()["n"] == 3
    with pytest.raises(bc.InputError, match="collect"):
        smooth(pl.from_arrow(table).lazy())


def test_json_lines_may_change_type_from_block_to_block(ads, small_blocks):
    labels = [7] * 100 + ["7", 2**70, "2025-05-01T10:00:00Z"] + [7] * 100
    records = [{"ad": ad, "clicks": 1, "impressions": 2, "x": [ad]} for ad in labels]
    records[150]["impressions"] = 2.0
    text = "".join(json.dumps(record) + "\n" for record in records)
    assert ads(text)[0] == {"7": (201, 402), str(2**70): (1, 2), labels[102]: (1, 2)}
    with pytest.raises(bc.InputError, match="line 205,"):
        ads(text + '\n{"ad": 7, "clicks": -1, "impressions": 2}\n' + text)
