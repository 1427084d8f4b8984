"""Files with no header, with columns aligned by spaces, with row names, or with several tables."""

import pandas as pd
import pytest

import bayescheck as bc
from bayescheck.models.columns import Kind

FRAME = pd.DataFrame({"ad": ["a", "b", "c"], "clicks": [3, 8, 0], "impressions": [90, 200, 7]})
ADS = {"a": (3, 90), "b": (8, 200), "c": (0, 7)}
CSV = FRAME.to_csv(index=False)
BY_POSITION = ("column1", "column2", "column3")


@pytest.fixture
def lone(saved):
    def read(text, family="poisson", **options):
        result = bc.fit(family, saved(text), check=False, **options)
        return result.observations["values"].tolist()

    return read


@pytest.mark.parametrize(
    "above",
    ["", "x\n", "\n\n", "# seed 1\n", "Counts by day\n\nvisits, all kinds\n", "n\n", "NA\n"],
)
def test_a_lone_column_needs_no_name_and_no_header(lone, above):
    assert lone(above + "0\n1\n0\n0\n2\n") == [0, 1, 0, 0, 2]


def test_a_lone_column_of_any_kind(lone):
    assert lone("heads\ntails\ntails\n", "bernoulli") == [1, 0, 0]
    assert lone("success\ntrue\nfalse\n", "bernoulli") == [1, 0]
    assert lone("4,5\n6,25\n", "exponential", decimal=",") == [4.5, 6.25]
    assert lone("4,\n6,\n") == lone("x;\n4;\n6;\n") == [4, 6]
    assert lone("0\n3\n0\n", header=True) == [3, 0]
    assert (
        lone(pd.DataFrame({"x": [3, 4]}))
        == lone(pd.DataFrame({"x": [3, 4]}).to_parquet())
        == [3, 4]
    )
    assert lone("red\nsky blue\nred\n", "categorical") == [2, 1]
    assert lone("hue\nred\nblue\nred\n", "categorical", header=True) == [1, 2]


@pytest.mark.parametrize(
    ("text", "family", "values", "message"),
    [
        ("0\n1\n0\n", "bernoulli", "0", "line 1.*not taken for a header"),
        ("2019\n2020\n", "poisson", "2019", "not taken for a header"),
        ("yes\nno\nno\n", "bernoulli", "yes", "not taken for a header"),
        ("a,1\nb,2\nc,1\n", "poisson", "1", "column1, column2"),
        ("a,1\nb,2\nc,1\n", "poisson", "x", "column1, column2"),
        ("red\nblue\nred\n", "categorical", "red", "not taken for a header"),
        ("red,1\nblue,2\nred,3\n", "categorical", "red", "not taken for a header"),
        ("red\nblue\nblue\n", "categorical", None, "a header or an observation"),
        ("about 5\n6\n7\n", "poisson", None, "a header or an observation"),
        ("inf\n6\n7\n", "poisson", None, "line 1.*inf is not"),
        ("#DIV/0!\n6\n7\n", "poisson", None, "line 1.*not a number"),
        ("<5\n6\n7\n", "poisson", None, "line 1.*not a number"),
        ("id,x\n1,2\n3,4\n", "poisson", None, "2 columns.*--values"),
        ("1 2\n3 4\n", "poisson", None, "column1, column2"),
        ("4,6,8\n", "poisson", None, "column1, column2"),
    ],
)
def test_a_value_is_never_lost_as_a_header(lone, text, family, values, message):
    with pytest.raises(bc.InputError, match=message):
        lone(text, family, values=values)


def test_years_and_dates_can_name_columns_and_other_numbers_on_request(lone):
    assert lone("land,2019\na,2019\nb,5\n", values="2019") == [2019, 5]
    assert lone("2025-01-01,2025-01-02\n4,5\n", values="2025-01-02") == [5]
    assert lone("10,20\n10,20\n4,5\n", values="20", header=True) == [20, 5]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_columns_with_no_header_go_by_position(ads, separator):
    assert ads(FRAME.to_csv(index=False, header=False, sep=separator), BY_POSITION) == (ADS, {})


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_string(index=False),
        FRAME.to_csv(index=False, sep=" "),
        "ad   clicks   impressions  \n  a   3 \t 90\nb 8 200\n\nc      0      7\n",
    ],
)
def test_columns_aligned_by_spaces(ads, text):
    assert ads(text) == (ADS, {})


@pytest.mark.parametrize("separator", [" ", ","])
def test_a_header_in_a_comment_as_numpy_writes_it(ads, separator):
    assert ads("# " + FRAME.to_csv(index=False, sep=separator)) == (ADS, {})


def test_spaces_within_labels(ads):
    for text in (
        "ad           clicks  impressions\nSpring sale  3       90\nWinter sale  8       200\n",
        'ad clicks impressions\n"Spring sale" 3 90\n"Winter sale" 8 200\n',
    ):
        assert ads(text)[0] == {"Spring sale": (3, 90), "Winter sale": (8, 200)}
    with pytest.raises(bc.InputError, match=r"line 2.*4 cells"):
        ads("ad clicks impressions\nSpring sale 3 90\nWinter sale 8 200\n")
    with pytest.raises(bc.InputError, match=r"line 3.*short of a cell"):
        ads("day ad clicks impressions\n1 7 3 90\n8 8 200\n1 9 0 7\n1 6 0 7\n")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_string(),
        FRAME.to_csv(sep="\t", index_label=False),
        FRAME.to_csv(index_label=False),
        '"ad" "clicks" "impressions"\n"z" "a" 3 90\n"2" "b" 8 200\n"1" "c" 0 7\n',
    ],
)
def test_row_names_as_r_writes_them(ads, text):
    table, caveats = ads(text)
    assert (table, list(caveats)) == (ADS, ["row-names"])


def test_an_unnamed_column_goes_by_position(ads):
    text = '"","clicks","impressions"\n"a",3,90\n"b",8,200\n"c",0,7\n'
    assert ads(text, ("column1", "clicks", "impressions"))[0] == ADS


def test_a_total_named_in_an_extra_cell(ads):
    table, caveats = ads(CSV.replace("\n", "\n,11,297,Grand total\n", 1))
    assert (table, list(caveats)) == (ADS, ["summary-rows"])


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize(
    ("gap", "header", "row"),
    [
        ("\n# From 20260101\n", "country,clicks,impressions", "UK,11,297"),
        (",,\n", "country,clicks,impressions", "UK,11,297"),
        ("\n", "Day,Users", "1,5"),
        ("\nBy device\n", "a,b,c,d,e", "x,1,2,3,4"),
    ],
)
def test_other_tables_in_an_export_are_skipped(ads, gap, header, row, rows):
    other = f"{header}\n" + f"{row}\n" * rows
    for text in (CSV + gap + other, other + gap + CSV, other + gap + CSV + gap + other):
        table, caveats = ads(text)
        assert (table, list(caveats)) == (ADS, ["lines-skipped"])


@pytest.mark.parametrize("rows", range(150, 160))
def test_a_table_ends_wherever_a_block_does(ads, small_blocks, rows):
    text = (
        "ad,clicks,impressions\n"
        + "a,1,9\n\n" * rows
        + "land,clicks,impressions\n"
        + "UK,1,5\n" * 200
    )
    assert ads(text)[0] == {"a": (rows, 9 * rows)}


def test_a_table_goes_on_where_its_header_comes_again(ads, small_blocks):
    text = (CSV + "\nDay,Users\n" + "1,5\n" * 150 + "\n# Next\n") * 4
    assert ads(text)[0] == {ad: (4 * k, 4 * n) for ad, (k, n) in ADS.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV + "\nclicks,impressions,ad\n1,5,d\n", "line 6.*second table"),
        (CSV + "\nday,ad,clicks,impressions\n1,a,1,5\n2,a,1,5\n", "line 6.*second table"),
        (CSV + "\nd,soon,soon\ne,1,5\n", "line 6.*not a number"),
        (
            'ad\tclicks\timpressions\n"big sale\t1\t10\nradio\t2\t20\ntv 32"\t3\t30\n',
            "line 2.*quote",
        ),
        ("\n <html><body><table><tr><td>ad</td></tr></table></body></html>", "web page"),
        ('<?xml version="1.0"?>\n<Workbook>', "web page or XML"),
    ],
)
def test_no_row_is_skipped_on_a_guess(ads, text, message):
    with pytest.raises(bc.InputError, match=message):
        ads(text)


def test_an_outcome_can_name_a_column_of_counts(values, lone):
    assert lone("question,yes,no\nq1,5,7\nq2,6,1\n", values="yes") == [5, 6]
    assert lone("k,n\n1,5\nk,n\n2,6\n\n# Days\nday,m\n1,7\n", values="n") == [5, 6]
    assert lone("id,y\n1,yes\nid,y\n2,no\n", "bernoulli", values="y") == [1, 0]
    assert values("x\n1\nx\n0\n", Kind.OUTCOME)[0] == [1, 0]
