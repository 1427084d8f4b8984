"""The account of a read: how many rows were used, and why each of the others was not."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from bayescheck.models.errors import Caveat, InputError

_UNITS = ("row", "line", "file")


class Event(Enum):
    """Something that happens to rows: its caveat's code, and the start of its message."""

    TITLE = "lines-skipped", "Skipped {lines} above the header"
    FOOTER = "lines-skipped", "Skipped {lines} below the table"
    OTHER_TABLE = "lines-skipped", "Skipped {lines} of other tables"
    HEADER = "lines-skipped", "Skipped {lines} repeating the header"
    NOT_PARQUET = "files-skipped", "Skipped {files} not named as Parquet"
    SUMMARY = "summary-rows", "Left out {rows} of totals, which --keep-totals would keep"
    KEPT = "totals-kept", "Counted {rows} called a total, as the numbers sum up no other rows"
    EXCLUDED = "rows-excluded", "Left out {rows} as --exclude asked"
    LATE = (
        "late-events",
        "Counted {rows} with more events than trials or exposure allow, as when a click comes a "
        "day after its view. Every group's total is valid",
    )
    BLANK = "rows-dropped", "Dropped {rows} with a blank value"
    ZERO = "blanks-as-zero", "Read a blank count as 0 in {rows}"
    SHORT = "short-rows", "Found {rows} shorter than the header and took the last cells as blank"
    ROW_NAMES = "row-names", "Took the first cell of each row for its name, as R writes it"
    LONG = "long-rows", "Found {rows} with extra separators, which may have shifted the cells"


@dataclass
class Ledger:
    source: str = "The data frame"
    used: int = 0
    counts: Counter[Event] = field(default_factory=Counter)
    examples: dict[Event, str] = field(default_factory=dict)
    remarks: list[Caveat] = field(default_factory=list)
    decimal_marks: set[tuple[str, str]] = field(default_factory=set)
    """Each column with the mark it was read by, which partitions must agree on."""
    unless_counts: str | None = None
    has_typed_rows: bool = False
    has_several_files: bool = False
    exclusions: Counter[str] = field(default_factory=Counter)
    """How many rows each rule matched."""

    def record(self, event: Event, count: int, first: str) -> None:
        self.counts[event] += count
        self.examples.setdefault(
            event, f"{self.source}, {first}" if self.has_several_files else first
        )

    def absorb(self, later: Ledger) -> None:
        self.used += later.used
        self.has_typed_rows |= later.has_typed_rows
        self.unless_counts = self.unless_counts or later.unless_counts
        self.exclusions.update(later.exclusions)
        self.decimal_marks |= later.decimal_marks
        for event, count in later.counts.items():
            self.record(event, count, later.examples[event])

    def close(self) -> tuple[Caveat, ...]:
        """The caveats of a finished read, one for each code. Refuses a read that found nothing."""
        messages: dict[str, list[str]] = {}
        for event, count in self.counts.items():
            code, template = event.value
            plural, first = ("", "") if count == 1 else ("s", "first: ")
            what = template.format_map({f"{unit}s": f"{count:,} {unit}{plural}" for unit in _UNITS})
            messages.setdefault(code, []).append(f"{what} ({first}{self.examples[event]}).")
        caveats = [Caveat(code, " ".join(parts)) for code, parts in messages.items()]
        if idle := [quote(rule) for rule, count in self.exclusions.items() if not count]:
            message = f"No row matches --exclude {' or '.join(idle)}. Check its spelling and case."
            caveats.append(Caveat("nothing-excluded", message))
        if not self.used:
            reasons = [caveat.message for caveat in caveats] or ["It needs at least one row."]
            subject = "The files have" if self.has_several_files else f"{self.source} has"
            raise InputError(" ".join([f"{subject} no observations.", *reasons]))
        for column, mark in sorted(self.decimal_marks):
            if mark == "," and (column, ".") in self.decimal_marks:
                raise InputError(
                    f"Column {column!r} has decimal points in some parts and decimal commas "
                    "in others. Convert it to numbers first."
                )
        return (*dict.fromkeys(self.remarks), *caveats)


def quote(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
