"""What a result shows, apart from how. Every string here is plain text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

type Record = dict[str, Any]
"""A result's JSON."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    reason: str
    headline: Sequence[str] = ()
    """The estimate in words."""
    facts: Sequence[tuple[str, str]] = ()
    tables: Sequence[Table] = ()
    checks: Sequence[Record] = ()
    warnings: Sequence[Record] = ()
    sections: Sequence[Page] = ()
    verdict_is_aside: bool = False
    """The page leads with a decision, and a verdict above it would be read as its approval."""

    @property
    def doubts(self) -> list[Record]:
        """The checks that are always shown. Short of `agree`, one that did not apply says why."""
        quiet = ["agree", "consistent", *(["unchecked"] if self.verdict == "agree" else [])]
        return [check for check in self.checks if check["verdict"] not in quiet]
