"""Which files and rows are counted: several files, folders, exclusions and late events."""

import dask.dataframe as dd
import pandas as pd
import pytest

import bayescheck as bc

MONDAY = pd.DataFrame({"ad": [7, 8], "clicks": [1, 2], "impressions": [10, 20]})
TUESDAY = pd.DataFrame({"Impressions": [30, 40], "Clicks": [3, 4], "AD": [9, 7]})
BOTH = {7: (5, 50), 8: (2, 20), 9: (3, 30)}
TEAMS = "ad,team,clicks,impressions\na,TOT,4,?\na,PIT,1,9\na,TOR,3,10\nb,WSN,5,20\nLeague,,9,99\n"
COLUMNS = {"by": "ad", "successes": "clicks", "trials": "impressions", "prior": "Beta(1, 1)"}


def test_files_may_differ_in_format_and_in_the_order_of_their_columns(ads, tmp_path):
    MONDAY.to_parquet(monday := tmp_path / "monday.parquet")
    (tuesday := tmp_path / "tuesday.csv").write_text("Report\n" + TUESDAY.to_csv(sep=";"))
    table, caveats = ads([monday, str(tuesday)])
    assert table == {str(ad): counts for ad, counts in BOTH.items()}
    assert "tuesday.csv, line 1" in caveats["lines-skipped"]
    fit = bc.fit("poisson", [str(monday), str(tuesday)], values="clicks", check=False)
    assert fit.observations["values"].tolist() == [1, 2, 3, 4]


def test_no_file_is_counted_twice_or_passed_over(ads, tmp_path):
    MONDAY.to_csv(monday := tmp_path / "monday.csv")
    (link := tmp_path / "link.csv").symlink_to(monday)
    with pytest.raises(bc.InputError, match="named twice"):
        ads([monday, link])
    MONDAY[["ad", "clicks"]].to_csv(other := tmp_path / "other.csv")
    with pytest.raises(bc.InputError, match=r"other\.csv: Unknown column 'impressions'"):
        ads([monday, other])


def test_a_folder_of_parquet_files(ads, tmp_path):
    MONDAY.to_parquet(tmp_path / "a.parquet")
    TUESDAY.to_parquet(tmp_path / "b")
    for name in ("_SUCCESS", ".a.parquet.crc", "notes.csv"):
        (tmp_path / name).touch()
    table, caveats = ads(tmp_path)
    assert table == BOTH
    assert "1 file not named as Parquet" in caveats["files-skipped"]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(bc.InputError, match="deleted rows"):
        ads(tmp_path)


def test_a_partitioned_folder_keeps_a_column_in_its_paths(ads, tmp_path):
    MONDAY.assign(ad=["a/b c", "007"]).to_parquet(tmp_path / "ads", partition_cols=["ad"])
    assert ads(tmp_path / "ads") == ({"a/b c": (1, 10), "007": (2, 20)}, {})


@pytest.mark.parametrize(
    "exclude", [["team=TOT", "AD=League"], {"team": ["TOT", None]}, ("team= TOT", "team=")]
)
def test_excluded_rows_are_counted_and_never_parsed(ads, exclude):
    table, caveats = ads(TEAMS, exclude=exclude)
    assert table == {"a": (4, 19), "b": (5, 20)}
    assert list(caveats) == ["rows-excluded"]
    assert "2 rows" in caveats["rows-excluded"]


def test_typed_rows_are_excluded_by_value_or_by_text(ads):
    frame = MONDAY.assign(test=[True, False])
    for source in (frame, dd.from_pandas(frame, npartitions=2)):
        for exclude in ("ad=7", {"ad": 7.0}, {"test": True}):
            table, caveats = ads(source, exclude=exclude)
            assert (table, list(caveats)) == ({8: (2, 20)}, ["rows-excluded"])


def test_an_exclusion_that_does_nothing_is_reported(ads):
    assert "'ad=77'" in ads(MONDAY, exclude="ad=77")[1]["nothing-excluded"]
    for exclude, message in (("ad", "COLUMN=VALUE"), ("add=7", "Did you mean 'ad'")):
        with pytest.raises(bc.InputError, match=message):
            ads(MONDAY, exclude=exclude)


def test_a_late_click_counts_if_its_groups_total_is_valid(saved):
    text = "ad,clicks,impressions\na,4,90\na,1,0\nb,8,200\n"
    result = bc.smooth(saved(text), **COLUMNS, seed=1)
    assert result.verdict == "agree"
    assert result.table["mean"].tolist() == pytest.approx([6 / 92, 9 / 202])
    assert [(one.code, "line 3" in one.message) for one in result.warnings] == [
        ("late-events", True)
    ]
    with pytest.raises(bc.InputError, match=r"'c', 3 successes exceed 2 trials.*line 3"):
        bc.smooth(saved(text + "c,3,2\n"), **COLUMNS)
    with pytest.raises(bc.InputError, match="line 3"):
        bc.fit("binomial", saved(text), successes="clicks", trials="impressions")


def test_a_count_needs_exposure_in_its_group_and_not_in_its_row():
    frame = pd.DataFrame({"ad": ["a", "a", "b"], "x": [4, 1, 2], "t": [2.5, 0, 0]})
    columns = {"by": "ad", "values": "x", "exposure": "t", "prior": "Gamma(1, 1)", "check": False}
    assert bc.smooth(frame[:2], **columns).table["mean"].tolist() == pytest.approx([6 / 3.5])
    with pytest.raises(bc.InputError, match="'b', a count of 2 has exposure 0"):
        bc.smooth(frame, **columns)
