import pytest

from bayescheck.models.columns import Kind
from bayescheck.reading import ReadOptions, read_groups, read_rows


@pytest.fixture
def saved(tmp_path):
    """Text or bytes as a file. Any other source is passed through."""

    def save(content):
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / "table [1]*.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def ads(saved):
    """Clicks and impressions by ad, and the caveats by code."""

    def read(content, columns=("ad", "clicks", "impressions"), **options):
        by, clicks, impressions = columns
        names = {"successes": clicks, "trials": impressions}
        kinds = dict.fromkeys(names, Kind.COUNT)
        groups = read_groups(saved(content), [by], names, kinds, ReadOptions(**options))
        (labels,) = groups.keys.values()
        sums = zip(groups.sums["successes"], groups.sums["trials"], strict=True)
        table = dict(zip(labels.to_pylist(), sums, strict=True))
        return table, {caveat.code: caveat.message for caveat in groups.caveats}

    return read


@pytest.fixture
def values(saved):
    """The column x, and the caveats by code."""

    def read(content, kind=Kind.REAL, **options):
        rows = read_rows(saved(content), {"values": "x"}, {"values": kind}, ReadOptions(**options))
        return rows.columns["values"].tolist(), {c.code: c.message for c in rows.caveats}

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a short file span many blocks and merges."""
    monkeypatch.setattr("bayescheck.reading.text.BLOCK", 700)
    monkeypatch.setattr("bayescheck.reading.sums.BATCH_ROWS", 50)
