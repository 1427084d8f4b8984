"""Everything that a call of `smooth` or `compare` asks for, apart from its rows."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from bayescheck.analysis.groups.smoothing import Pool, Pooling
from bayescheck.analysis.groups.thresholds import Thresholds
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.models.errors import InputError, unknown
from bayescheck.reading import ReadOptions
from bayescheck.reading.table import label_text

type Rows = Literal["auto", "independent"]


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """`update` replays these. Each is a plain JSON value, so that it is saved as it stands."""

    by: list[str]
    roles: dict[str, str]
    rows: Rows
    reading: dict[str, Any]
    """The fields of `ReadOptions`."""
    pool: Pool
    prior: str
    hyperprior: str
    above: float | None
    below: float | None
    fdr: float | None
    interval: float
    check: bool
    seed: int
    best: Literal["highest", "lowest"] | None = None
    """None unless the groups are to be compared."""
    baseline: str | None = None

    def __post_init__(self) -> None:
        if self.rows not in ("auto", "independent"):
            raise unknown("--rows", str(self.rows), ("auto", "independent"))
        _ = self.settings, self.pooling, self.thresholds  # each refuses what it cannot take

    @property
    def keys(self) -> list[str]:
        """The columns by which rows are summed."""
        return self.by

    @property
    def settings(self) -> Settings:
        return Settings(Interval(self.interval), self.seed, self.check)

    @property
    def pooling(self) -> Pooling:
        return Pooling(self.pool, self.prior, self.hyperprior)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.above, self.below, self.fdr)


def plain_reading(options: ReadOptions) -> dict[str, Any]:
    """With the values to exclude as the text that they are matched by."""
    excluded: dict[str, list[str]] = {}
    for column, value in options.exclusions:
        excluded.setdefault(column, []).append(label_text(value))
    fields = {name: getattr(options, name) for name in options.__dataclass_fields__}
    return fields | {"exclude": excluded or None}


def plain_number(name: str, given: Any) -> float | None:
    if given is None:
        return None
    if isinstance(given, bool) or not isinstance(given, Real):
        raise InputError(f"--{name} is {given!r}; it must be one number.")
    return float(given)


def plain_label(label: Any) -> str:
    """A group's label, or a tuple with one for each column, as the table spells it."""
    return " / ".join(map(label_text, label if isinstance(label, tuple) else [label]))
