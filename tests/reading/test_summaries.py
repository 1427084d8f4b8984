"""Totals and averages: left out on firm evidence, counted when they are data, else refused."""

import numpy as np
import pandas as pd
import pytest

from bayescheck.models.columns import Kind
from bayescheck.models.errors import InputError

HEADER = "ad,clicks,impressions\n"
BODY = "Boots,1310,42000\nTotal Care,7,90\n007,0,0\n"
CLEAN = HEADER + BODY
ADS = {"Boots": (1310, 42000), "Total Care": (7, 90), "007": (0, 0)}
MANY = "".join(f"ad {i},{i % 7},{50 + i}\n" for i in range(400))
MANY_SUMS = "1197,99800"


@pytest.mark.parametrize(
    "row",
    [
        "Total,1317,42090",
        "TOTAL: Account,9000,90000",
        "Grand total,1317,42090",
        "Subtotal,--,4%",
        "Total (3 ads),1317,42090",
        "合计,1317,42090",
        "總計,1317,42090",
        ",1317,42090",
        "All ads,1317,42090",
        "Average,439,14030",
        "League average,439,14030",
        "Boots Total,1310,42000\nGrand Total,1317,42090",
    ],
)
def test_totals_are_left_out(ads, row):
    table, caveats = ads(f"{CLEAN}{row}\n")
    assert table == ADS
    assert "line 5" in caveats["summary-rows"]


@pytest.mark.parametrize("label", ["Total Gym", "Colgate Total", "Totally", "All", ""])
def test_names_that_resemble_totals_stay(ads, label):
    assert ads(f"{CLEAN}{label},3,40\n")[0] == ADS | {label: (3, 40)}


def test_closing_statistics_are_left_out_if_the_mean_is_the_mean(values):
    assert values("id,x\na,5\nb,6\nc,8\n\nMean,6.33\nSt. Dev.,1.5\nN,3\n")[0] == [5, 6, 8]
    assert values("grade,x\ngood,5\npoor,6\naverage,9\n")[0] == [5, 6, 9]


def test_a_total_is_found_in_any_column_unless_kept(values):
    text = "id,x,kind\n1,4,part\n2,5,part\n3,9,Total\n"
    assert values(text)[0] == [4, 5]
    assert values(text, keep_totals=True) == ([4, 5, 9], {})


@pytest.mark.parametrize(
    ("row", "rule"),
    [
        (",3000,410000", "ad="),
        ("--,1311,42000", "ad=--"),
        ("All,3000,410000", "ad=All"),
        ("Total,3000,410000", "ad=Total"),
        ("Average,300,9000", "ad=Average"),
        ("Median,7,90", "ad=Median"),
    ],
)
def test_a_doubtful_row_stops_the_run_and_both_ways_out_work(ads, row, rule):
    with pytest.raises(InputError, match=f"line 5, '{row}'.*--exclude '{rule}'.*--keep-totals"):
        ads(f"{CLEAN}{row}\n")
    assert ads(f"{CLEAN}{row}\n", exclude=rule)[0] == ADS
    assert len(ads(f"{CLEAN}{row}\n", keep_totals=True)[0]) == 4


def test_a_rounded_average_is_left_out(values):
    assert values("team,x\nA,5.4\nB,4.9\nC,3.8\nD,4.0\nAvg,4.5\n")[0] == [5.4, 4.9, 3.8, 4]


@pytest.mark.parametrize(
    "text",
    [
        "grade,x\ngood,9\npoor,3\nbad,5\naverage,6\n",
        "team,x\nA,5.4\nB,4.9\nC,3.8\nD,4.0\n,4.5\n",
        "team,x\nA,5.4\nB,4.9\nC,3.8\nD,4.0\nTotal,4.7\n",
        "team,x\nA,5.4\nB,4.9\nC,3.8\nMax,5.4\nSD,0.8\n",
        "team,x\nAvg,4.5\nA,5.4\nB,4.9\nC,3.8\nD,4.0\n",
        "team,x\nA,5.4\nB,4.9\nAvg,5.2\nC,3.8\nD,4.0\nAvg,3.9\n",
        "team,x\nA,5.4\nB,4.9\nC,3.8\n,30\nD,\n",
        "x\n3\n5\n9\n4\n6\n27\n",
    ],
)
def test_what_may_be_a_statistic_is_not_counted_silently(values, text):
    with pytest.raises(InputError, match=r"line \d, .* may be a total or an average"):
        values(text)


@pytest.mark.parametrize("is_first", [False, True])
def test_the_size_of_the_file_changes_nothing(ads, small_blocks, is_first):
    def read(row):
        return ads(HEADER + (f"{row}\n{MANY}" if is_first else f"{MANY}{row}\n"))[0]

    for row in (f",{MANY_SUMS}", f"All,{MANY_SUMS}", f"Total,{MANY_SUMS}", "Total,900,20000"):
        assert len(read(row)) == 400
    assert len(read(",1,20")) == 401
    for row in (",900,20000", f"World,{MANY_SUMS}"):
        with pytest.raises(InputError, match=f"line {2 if is_first else 402},"):
            read(row)


def with_subtotals(label, order, shortfall=0):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"region": np.arange(300) // 3, "ad": np.tile(["a", "b", "c"], 100)})
    rows = rows.assign(clicks=rng.integers(9, 50, 300), impressions=rng.integers(90, 500, 300))
    totals = rows.groupby("region", as_index=False).sum().assign(ad=label)
    both = pd.concat([totals.assign(clicks=totals.clicks - shortfall), rows])
    both = both.sort_values(["region", "ad"]) if order == "by region" else both
    expected = rows.groupby("ad")[["clicks", "impressions"]].sum()
    return both.to_csv(index=False), dict(
        zip(expected.index, expected.itertuples(False), strict=True)
    )


@pytest.mark.parametrize("order", ["by region", "totals first"])
def test_subtotals_go_if_they_add_up_and_stop_the_run_if_they_nearly_do(ads, small_blocks, order):
    text, expected = with_subtotals("Total", order)
    assert ads(text)[0] == expected
    for text, _ in (with_subtotals("Total", order, shortfall=3), with_subtotals("", "by region")):
        with pytest.raises(InputError, match="--exclude"):
            ads(text)


@pytest.mark.parametrize("seed", range(20))
def test_total_as_a_kind_of_operation_is_data(values, seed):
    rng = np.random.default_rng(seed)
    knee = rng.choice(["Total", "Partial", "Subtotal"], rng.integers(8, 60))
    patients = pd.DataFrame({"patient": range(len(knee)), "knee": knee})
    for kind, x in (
        (Kind.OUTCOME, rng.integers(2, size=len(knee))),
        (Kind.COUNT, rng.poisson(2, len(knee))),
        (Kind.REAL, rng.integers(40, 80, len(knee)) * np.where(knee == "Total", 2, 1)),
    ):
        found, caveats = values(patients.assign(x=x).to_csv(index=False), kind)
        assert (found, list(caveats)) == (x.tolist(), ["totals-kept"])


def test_an_average_above_an_unlabelled_total(values):
    assert values("team,x\nA,5.4\nB,4.9\nC,3.8\nAvg,4.7\n,14.1\n")[0] == [5.4, 4.9, 3.8]


def test_a_note_that_mentions_a_total_is_data(values):
    assert values("id,x,note\n1,4,\n2,5,Total: 3 items\n3,6,\n4,7,\n")[0] == [4, 5, 6, 7]


def test_a_company_called_total_is_data_and_the_sum_of_all_is_not(ads):
    assert ads(HEADER + "BP,9,90\nShell,8,70\nTotal,3,40\n")[0]["Total"] == (3, 40)
    with pytest.raises(InputError, match="--keep-totals"):
        ads(HEADER + "Total,3,40\n" + MANY + "Total,1200,99840\n")


@pytest.mark.slow
@pytest.mark.parametrize("label", [None, "Total", "All", "", "Avg", "Mean"])
def test_a_random_export_is_read_rightly_or_refused(values, label):
    rng, refusals = np.random.default_rng(0), 0
    for _ in range(60):
        kind = rng.choice([Kind.COUNT, Kind.REAL])
        x = rng.lognormal(4, rng.uniform(0.1, 2), rng.integers(3, 30)).round(int(kind is Kind.REAL))
        rows = [f"r{i},x,{value}" for i, value in enumerate(x)]
        is_mean = label in ("Avg", "Mean")
        summary = x.mean().round() if is_mean else x.sum() * rng.integers(1, 3)
        if label is not None:
            at = len(rows) if is_mean or rng.random() < 0.7 else 0
            rows.insert(at, f"{label},{rng.choice(['', 'x'])},{summary}")
        try:
            assert values("\n".join(["id,type,x", *rows]), kind)[0] == x.tolist()
        except InputError:
            refusals += 1
    assert refusals <= (0 if label is None else 45)
