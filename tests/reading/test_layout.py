"""Separators, titles, footers and ragged rows."""

import random

import pytest

from bayescheck.models.errors import InputError

HEADER = "ad,clicks,impressions\n"
BODY = "Boots,1310,42000\nTotal Care,7,90\n007,0,0\n"
CLEAN = HEADER + BODY
ADS = {"Boots": (1310, 42000), "Total Care": (7, 90), "007": (0, 0)}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in [";", "\t", "|", ", ", " ; "]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", ",\n", "\n\n", "\n  \n", "\n,,\n"]),
        '"' + CLEAN.rstrip().replace(",", '", "').replace("\n", '"\n"') + '"',
        " AD ,Clicks\xa0,IMPRESSIONS\n" + BODY,
    ],
)
def test_dialects_read_alike(ads, text):
    assert ads(text) == (ADS, {})


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Weekly report\n\n", ""),
        ("sep=,\n", ""),
        ('Clicks,1317\nAd,all\n"May 1, 2025"\n', ""),
        (",Results,Results\n", ""),
        ("```csv\n", "```\n"),
        ("", "Made by hand\n"),
        ("", ",,\nSource: shop,,\nPrices include tax,,\n"),
        ("", "\nExported on May 7, 2025\n"),
        ("", "\nNote: one, two, three, four\n"),
        ("", HEADER),
    ],
)
def test_lines_around_the_table_are_reported(ads, above, below):
    table, caveats = ads(above + CLEAN + below)
    assert table == ADS
    assert list(caveats) == ["lines-skipped"]


@pytest.mark.parametrize(
    "text",
    [
        "x\n\nid,x\na,1\nb,2\n",
        "id,x\na,1\nb,2\n\nExported on May 7, 2025\n",
        "x,id\n1,a\n2,b\nThe end\n",
        "x\n1\n2\n\nThe end\n",
        "id,x,note\na,1,new\n\nb c,2\n",
        "id, x\na b, 1\n\nNew York City, 2\n",
    ],
)
def test_data_are_told_from_remarks(values, text):
    assert values(text)[0] == [1, 2]


def test_a_short_row_keeps_its_values(ads):
    table, caveats = ads("ad,clicks,impressions,note\na,1,5,new\nb,2,6\n")
    assert table == {"a": (1, 5), "b": (2, 6)}
    assert "line 3" in caveats["short-rows"]


def test_a_row_that_may_have_shifted_is_reported(values):
    assert "line 2" in values("id,x,note\n1,171,5,\n2,180,\n")[1]["long-rows"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,1,204,25,000\nb,1,2\n", "line 2.*5 cells.*table has 3"),
        (HEADER + 'a,1,2\n"b,1,2\nc,1,2\n', "line 3.*quote"),
        (HEADER + '"a,1,2\nb,1,2\n"c",1,2\n', "line 2.*quote"),
        (HEADER + '"a\nb",1,2\n\nad1,-12,10\n', "line 5, ad 'ad1', column 'clicks': -12 is not"),
        ("ad,clicks,clicks,impressions\na,1,2,3\n", "Columns 2 and 3"),
        ("Report\n\nad,click,impressions\na,1,2\n", "Did you mean 'click'"),
        (HEADER, "no observations"),
        (HEADER + "Grand total,1,2\n", "no observations.*--keep-totals"),
    ],
)
def test_broken_layouts_are_explained(ads, text, message):
    with pytest.raises(InputError, match=message):
        ads(text)


@pytest.mark.parametrize("seed", range(5))
def test_block_boundaries_lose_no_row_and_no_line(ads, small_blocks, seed):
    rng = random.Random(seed)
    text, expected = "Title\nclicks,impressions,ad\n", {}
    for i in range(600):
        label = f"ad {i}" if rng.random() < 0.97 else f"two\nlines, {i}"
        expected[label] = (i, 1000)
        text += f'{i},1000,"{label}"\n' + rng.choices(["", "\n", ",,\n"], [98, 1, 1])[0]
    assert ads(text + "\nThe end\n")[0] == expected
    with pytest.raises(InputError, match=f"line {text.count('\n') + 1},"):
        ads(text + "oops,1,last\n" + "1,1,more\n" * 200)
