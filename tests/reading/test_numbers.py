"""Numerals, outcomes and blanks."""

import pytest

from bayescheck.models.columns import Kind
from bayescheck.models.errors import InputError
from bayescheck.reading import ReadOptions, read_rows


def table(cells, separator=","):
    return f"id{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "separator", "kind", "expected"),
    [
        (["1.204", "3"], ",", Kind.REAL, [1.204, 3]),
        (["1.204", "3"], "\t", Kind.REAL, [1.204, 3]),
        (["1,204", "3.5"], ",", Kind.REAL, [1204, 3.5]),
        (["1,204", "3,5"], ",", Kind.REAL, [1.204, 3.5]),
        (["1.204", "3,5"], ";", Kind.REAL, [1204, 3.5]),
        (["1.204", "0.350"], ";", Kind.REAL, [1.204, 0.35]),
        (["1.234.567,5", "1,5E-3"], ";", Kind.REAL, [1234567.5, 0.0015]),
        (["1\xa0234,5", "1 000 000"], ";", Kind.REAL, [1234.5, 1e6]),
        (["1'234.5", "12,34,567"], ",", Kind.REAL, [1234.5, 1234567]),
        (["−2", "(3.5)", "4-", "+5", " 6 ", "７"], ",", Kind.REAL, [-2, -3.5, -4, 5, 6, 7]),
        (["$1,200.50", "-$3"], ",", Kind.REAL, [1200.5, -3]),
        (["1,204", "25,000"], ",", Kind.COUNT, [1204, 25000]),
        (["25,000", "58"], "\t", Kind.COUNT, [25000, 58]),
        (["25.000", "58"], ";", Kind.COUNT, [25000, 58]),
        (["25.000", "0.000", "1e3"], ",", Kind.COUNT, [25, 0, 1000]),
        (["Yes", "no", "TRUE", "f", "1.0", "是"], ",", Kind.OUTCOME, [1, 0, 1, 0, 1, 1]),
    ],
)
def test_numerals(values, cells, separator, kind, expected):
    assert values(table(cells, separator), kind) == (expected, {})


def test_a_lone_column_may_have_decimal_commas(values):
    assert values("x\n4,5\n6\n7,25\n")[0] == [4.5, 6, 7.25]


def test_other_columns_show_the_decimal_mark(values):
    assert values("x;share\n1,204;4,5 %\n")[0] == [1.204]


@pytest.mark.parametrize(
    ("cells", "separator", "kind", "with_point", "with_comma"),
    [
        (["1,204", "3"], ",", Kind.REAL, [1204, 3], [1.204, 3]),
        (["1.204", "3"], ";", Kind.REAL, [1.204, 3], [1204, 3]),
        (["25.000", "3"], ",", Kind.COUNT, [25, 3], [25000, 3]),
        (["25,000", "3,000"], ";", Kind.COUNT, [25000, 3000], [25, 3]),
    ],
)
def test_two_readings_are_left_to_the_user(values, cells, separator, kind, with_point, with_comma):
    text = table(cells, separator)
    with pytest.raises(InputError, match=f"line 2, column 'x': '{cells[0]}' .*--decimal"):
        values(text, kind)
    assert values(text, kind, decimal=".")[0] == with_point
    assert values(text, kind, decimal=",")[0] == with_comma


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["1.5", "2.5", "3,5"], Kind.REAL, "line 4.*'3,5'.*--decimal"),
        (["1.204", "1.305", "1,5"], Kind.REAL, "two ways"),
        (["1", "about 2"], Kind.REAL, "line 3.*'about 2' is not a number"),
        (["1", "#DIV/0!"], Kind.REAL, "not a number"),
        (["1", "10²"], Kind.REAL, "not a number"),
        (["1", "1 2"], Kind.REAL, "not a number"),
        (["1", "inf"], Kind.REAL, "line 3.*inf is not"),
        (["$1", "2 €"], Kind.REAL, "line 3.*currency"),
        (["4.8%"], Kind.REAL, "percentage"),
        (["4.8%"], Kind.COUNT, "rate cannot stand in"),
        (["0.048"], Kind.COUNT, "rate cannot stand in"),
        (["0", "2"], Kind.OUTCOME, "line 3.*--trials"),
        (["yes", "maybe"], Kind.OUTCOME, "'maybe' is not 0 or 1"),
    ],
)
def test_bad_values_are_named(values, cells, kind, message):
    with pytest.raises(InputError, match=message):
        values(table(cells), kind)


def test_a_column_cannot_change_its_mark_in_a_later_block(values, small_blocks):
    with pytest.raises(InputError, match=r"line 502.*--decimal"):
        values(table(["1.204"] * 500 + ["1,5"] * 500))


def test_blank_observations_are_dropped_and_counted(values):
    found, caveats = values(table(["1", "", " --", "NA", "NaN", "#N/A", "2"]))
    assert found == [1, 2]
    assert "5 rows" in caveats["rows-dropped"]
    assert "1 row " in values("x\n1\n\n2\n\n\n")[1]["rows-dropped"]


def test_missing_zero_applies_to_counts_alone(values):
    assert values(table(["1", ""]), Kind.OUTCOME, missing="zero")[0] == [1, 0]
    assert values(table(["1", ""]), Kind.REAL, missing="zero")[0] == [1]


def test_a_blank_count_beside_trials_needs_the_users_word(ads):
    text = "ad,clicks,impressions\na,1,10\na,,5\nb,,0\nc,,\n"
    with pytest.raises(InputError, match=r"line 3, ad 'a', column 'clicks'.*--missing"):
        ads(text)
    assert ads(text, missing="zero")[0] == {"a": (1, 15), "b": (0, 0)}
    found, caveats = ads(text, missing="drop")
    assert found == {"a": (1, 10)}
    assert "3 rows" in caveats["rows-dropped"]


def test_rows_without_trials_need_no_option(ads):
    assert ads("ad,clicks,impressions\na,1,10\nb,,0\nc,0,\n")[0] == {"a": (1, 10), "b": (0, 0)}


@pytest.mark.parametrize("role", ["exposure", "errors"])
def test_an_observation_is_not_lost_to_a_blank_beside_it(saved, role):
    names = {"values": "x", role: "y"}
    with pytest.raises(InputError, match=r"line 3, column 'y'.*--missing drop"):
        read_rows(saved("x,y\n1,2\n3,\n"), names, dict.fromkeys(names, Kind.REAL), ReadOptions())
