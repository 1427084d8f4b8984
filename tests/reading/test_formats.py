"""File formats, encodings and files that cannot be read."""

import gzip
import io
import subprocess
import sys
from datetime import date
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bayescheck.models.columns import Kind
from bayescheck.models.errors import InputError

FRAME = pd.DataFrame({"ad": ["Café", "007"], "clicks": [1310, 7], "impressions": [42000.0, 90.0]})
ADS = {"Café": (1310, 42000), "007": (7, 90)}
CSV = FRAME.to_csv(index=False)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


FORMATS = {
    "frame": FRAME,
    "indexed frame": FRAME.set_index("ad"),
    "categorical frame": FRAME.astype({"ad": "category", "clicks": "Int64"}),
    "polars": pl.from_pandas(FRAME),
    "polars categories": pl.from_pandas(FRAME).cast({"ad": pl.Categorical}),
    "arrow table": pa.table(FRAME),
    "gzip": gzip.compress(CSV.encode()),
    "parquet": FRAME.to_parquet(),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "xlsx": workbook(ads=[list(FRAME), *FRAME.to_numpy().tolist()]),
    **{name: CSV.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"]},
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats_read_alike(ads, name):
    assert ads(FORMATS[name]) == (ADS, {})


@pytest.mark.parametrize(
    ("encoding", "columns", "label"),
    [
        ("gbk", ("广告", "点击", "展示"), "夏日特卖"),
        ("big5", ("廣告", "點擊", "曝光"), "夏日特賣"),
        ("gbk", ("ad", "clicks", "views"), "夏日特卖活动"),
        ("big5", ("ad", "clicks", "views"), "夏日特賣活動"),
        ("cp1252", ("ad", "clicks", "views"), "Crème brûlée"),
        ("cp1252", ("ad", "clicks", "views"), "Müller"),
    ],
)
def test_a_legacy_encoding_is_read_and_shown(ads, encoding, columns, label):
    table, caveats = ads(f"{','.join(columns)}\n{label},1,2\n".encode(encoding), columns)
    assert table == {label: (1, 2)}
    assert label in caveats["encoding"] or columns[0] in caveats["encoding"]


def test_the_encoding_can_be_named(ads):
    content = "ad,clicks,impressions\nРеклама,1,2\n".encode("cp1251")
    assert ads(content, encoding="cp1251") == ({"Реклама": (1, 2)}, {})
    with pytest.raises(InputError, match=r"line 2: this is not utf-8"):
        ads(content, encoding="utf-8")
    with pytest.raises(InputError, match="Unknown --encoding"):
        ads(content, encoding="klingon")


def test_typed_numbers_never_read_two_ways(values):
    cells = [1.204, "2,5", None, 1e-7]
    expected = [1.204, 2.5, 1e-7]
    assert values(workbook(data=[["id", "x"], *(["a", cell] for cell in cells)]))[0] == expected
    assert values(pd.DataFrame({"x": cells}))[0] == expected
    assert values('{"x": 1.204}\n{"x": "2,5"}\n{}\n{"x": 1e-7}\n')[0] == expected


def test_typed_columns(values):
    assert values(pd.DataFrame({"x": [Decimal("1.1"), None]}).to_parquet())[0] == [1.1]
    outcomes = pd.DataFrame({"x": pd.array([True, None, False])})
    assert values(outcomes, Kind.OUTCOME)[0] == [1, 0]
    with pytest.raises(InputError, match=r"row 1, column 'x': '2025-05-01'.*not a number"):
        values(pd.DataFrame({"x": pd.to_datetime(["2025-05-01"])}))


def test_worksheets(ads):
    header = ["Ad", "Clicks", "Impressions"]
    may = [["Report"], [], header, [7, 1, "1,200"], [date(2025, 5, 1), 2, 9], ["Total", 3, 1209]]
    book = workbook(notes=[["Read me"]], may=may, june=[header, ["b", -5, 4]])
    table, caveats = ads(book)
    assert table == {"7": (1, 1200), "2025-05-01": (2, 9)}
    assert set(caveats) == {"sheet", "lines-skipped", "summary-rows"}
    with pytest.raises(InputError, match="sheet 'june', row 2"):
        ads(book, sheet="June")
    with pytest.raises(InputError, match="Unknown sheet"):
        ads(book, sheet="July")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not CSV"),
        (FORMATS["gzip"][:-12], "damaged"),
        (FORMATS["parquet"][:-12], "damaged"),
        (FORMATS["xlsx"][:-100], "cannot be opened"),
        (FORMATS["json lines"] + '{"ad": ', "line 3.*not a JSON object"),
        (FRAME.to_json(orient="records"), "one whole object on each line"),
        ("// ads\n" + FORMATS["json lines"], "line 1.*not a JSON object"),
        ([1, 2], "path or a DataFrame"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_sources_are_explained(ads, content, message):
    with pytest.raises(InputError, match=message):
        ads(content)


def test_paths_that_are_not_files(ads, tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        ads(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no Parquet files"):
        ads(tmp_path)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("text.BLOCK", "gzip"),
        ("exports.workbook.LARGEST_WORKBOOK", "xlsx"),
        ("sums.MOST_GROUPS", "frame"),
    ],
)
def test_size_limits(ads, monkeypatch, limit, name):
    monkeypatch.setattr(f"bayescheck.reading.{limit}", 1)
    with pytest.raises(InputError, match="over"):
        ads(FORMATS[name])


def test_the_limit_on_rows_in_memory(values, monkeypatch):
    monkeypatch.setattr("bayescheck.reading.observations.MOST_ROWS", 1)
    with pytest.raises(InputError, match="over the limit"):
        values("x\n1\n2\n")


def test_standard_input_is_read_with_few_imports():
    script = """
import sys
from bayescheck.models.columns import Kind
from bayescheck.reading import ReadOptions, read_groups
assert not {"pyarrow", "pandas", "dask", "pymc"} & set(sys.modules)
groups = read_groups("-", ["ad"], {"values": "x"}, {"values": Kind.REAL}, ReadOptions())
print(groups.sums["values"].tolist())
"""
    text = "Title\nad;x\na;1,5\na;NA\nb;(2)\nGrand total;0\n"
    run = subprocess.run([sys.executable, "-c", script], input=text, capture_output=True, text=True)
    assert run.stdout == "[1.5, -2.0]\n", run.stderr
