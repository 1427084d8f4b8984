"""A table of groups as it is shown: which rows, in what order, and to what digits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.decision import Decision
from bayescheck.analysis.groups.rows import COLUMNS, spreads
from bayescheck.analysis.groups.table import Label
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.columns import Array, Columns
from bayescheck.render.digits import Digits
from bayescheck.render.page import Record

MOST_GROUPS = 20

_LONGEST_LIFT = 1e4
"""Above this, a percentage is too long to read, and a multiple takes its place."""


def key_names(record: Record) -> list[str]:
    """The columns that label a group, with its parent's among them."""
    by, within = record["inputs"]["by"], record["inputs"].get("within")
    return list(by) if within in (None, *by) else [within, *by]


@dataclass(frozen=True)
class View:
    record: Record
    columns: Columns
    label: Label

    @cached_property
    def leaders(self) -> list[int]:
        """The best groups, best first, and the baseline. One with no mean comes last."""
        if self.is_by_parent:
            return self._winners
        score = self.columns["mean"] * (1 if self.record["inputs"].get("best") == "lowest" else -1)
        score = np.where(np.isnan(score), np.inf, score)
        top = set(np.argpartition(score, min(MOST_GROUPS, len(score) - 1))[:MOST_GROUPS].tolist())
        top |= {self.decision.leader} if self.decision else set()
        top |= set() if self.baseline is None else {self.baseline}
        return sorted(top, key=lambda i: (score[i], i))

    @cached_property
    def shown(self) -> list[int]:
        count = self.record["n_groups"]
        return self.leaders if count > MOST_GROUPS or self.decision else list(range(count))

    @property
    def is_by_parent(self) -> bool:
        """Whether each parent has a ranking of its own."""
        return "leader" in self.columns

    @cached_property
    def _winners(self) -> list[int]:
        """The surest of the parents' leaders. One that had no rival comes last."""
        columns, leaders = self.columns, np.flatnonzero(self.columns["leader"])
        best, chosen = columns["prob_best"][leaders], columns["chosen"][leaders]
        is_idle = ~chosen & (best >= self.interval.tails[1])
        return [int(i) for i in leaders[np.lexsort((-best, is_idle))[:MOST_GROUPS]]]

    @property
    def heading(self) -> str:
        """Of the labels."""
        return " / ".join(key_names(self.record))

    def is_baseline(self, i: int) -> bool:
        if "lift" not in self.columns or np.isfinite(self.columns["prob_beats_baseline"][i]):
            return False
        return bool(self.columns.get("difference", self.columns["lift"])[i] == 0)

    @cached_property
    def decision(self) -> Decision | None:
        if "prob_best" not in self.columns or self.is_by_parent:
            return None
        return Decision.of(self.columns, self.interval, Verdict(self.record["verdict"]))

    @cached_property
    def baseline(self) -> int | None:
        if (name := self.record["inputs"].get("baseline")) is None or self.is_by_parent:
            return None
        unranked = np.flatnonzero(np.isnan(self.columns["prob_beats_baseline"])).tolist()
        return next(int(i) for i in unranked if self.label(i) == name)

    @property
    def interval(self) -> Interval:
        return Interval(self.record["inputs"]["interval"]["mass"])

    @property
    def data(self) -> list[str]:
        """The columns that hold what was observed."""
        names = list(self.columns)
        return ["rows"] if "rows" in names else names[: names.index("raw")]

    @property
    def quantity(self) -> str:
        if "estimate" not in self.columns:
            return "rate"
        return "mean" if "rows" in self.columns else "estimate"

    @property
    def sides(self) -> list[str]:
        """Those that have a threshold."""
        return [side for side in ("above", "below") if f"prob_{side}" in self.columns]

    @property
    def is_student(self) -> bool:
        """Whether the groups are measurements, independent under a flat prior."""
        return self.quantity == "mean" and self.record["population_prior"] == "Flat()"

    @property
    def contrasts(self) -> list[str]:
        """The lifts that are given, the percentage first."""
        others = [i for i in self.shown if not self.is_baseline(i)]
        names = (name for name in ("lift", "difference") if name in self.columns)
        return [name for name in names if not np.isnan(self.columns[name][others]).all()]

    def name(self, i: int) -> str:
        """For a sentence, where a bare number would not read as a group."""
        label = self.label(i)
        return (
            f"{self.heading.partition(' / ')[0]} {label}" if label[:1].isdigit() else label or '""'
        )

    def is_relative(self, contrast: str) -> bool:
        return contrast == "lift" and self.quantity != "estimate"

    def ends(self, contrast: str, rows: list[int]) -> Array:
        """The lifts, and the lower and upper ends of their intervals."""
        return np.array([self.columns[contrast + end][rows] for end in ("", "_lower", "_upper")])

    @cached_property
    def digits(self) -> Digits:
        """Of the estimates. A chance of success is a percentage."""
        table = np.array([self.columns[key][self.shown] for key in COLUMNS])
        units = np.fmin(spreads(table, self.interval)[0], table[1])
        return Digits.fitting(table[[0, 3]], units, percent="successes" in self.columns)

    def lift(self, contrast: str, value: float) -> str:
        if not self.is_relative(contrast):
            return self.digits(value, "+")
        if _LONGEST_LIFT < value < np.inf:
            return f"{value + 1:.3g}×"
        return self._lift_digits(value, "+")

    @cached_property
    def _lift_digits(self) -> Digits:
        _, lower, upper = self.ends("lift", self.shown)
        return Digits.fitting(np.ones(1), np.minimum((upper - lower) / 4, 1), percent=True)
