"""Verdicts, and the one rule by which checks earn them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

type Figure = str
"""Something printed that a check can vouch for, such as `log_evidence` or `mean[theta]`."""

_WORDS = {
    "map": "MAP",
    "mle": "MLE",
    "draws": "NUTS summaries",
    "bayes_factor": "Bayes factor",
    "prob_in_rope": "range's probability",
    "mode_masses": "modes' masses",
    "posterior": "posterior density",
    "statistics": "sufficient statistics",
}


class Verdict(StrEnum):
    AGREE = "agree"
    CONSISTENT = "consistent"
    UNCHECKED = "unchecked"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return {Verdict.DISAGREE: 1, Verdict.INCONCLUSIVE: 3}.get(self, 0)


@dataclass(frozen=True)
class Check:
    """A deterministic check passes as `agree`, and one that rests on draws as `consistent`.

    It fails as `disagree`, is unsure as `inconclusive`, and is `unchecked` if it does not apply.
    """

    name: str
    verdict: Verdict
    detail: str
    covers: tuple[Figure, ...] = ()
    """What it vouches for if it passed, and what is in doubt if it failed."""
    discrepancy: float | None = None
    tolerance: float | None = None
    """In the same units as the discrepancy."""

    @classmethod
    def not_applicable(cls, name: str, reason: str) -> Check:
        return cls(name, Verdict.UNCHECKED, f"Does not apply: {reason}.")

    @property
    def passed(self) -> bool:
        return self.verdict in (Verdict.AGREE, Verdict.CONSISTENT)

    @property
    def applies(self) -> bool:
        return self.verdict is not Verdict.UNCHECKED


@dataclass(frozen=True)
class Checklist:
    """Everything that a result prints, and the checks that it was put through."""

    checks: tuple[Check, ...] = ()
    printed: tuple[Figure, ...] = ()

    def __add__(self, other: Checklist) -> Checklist:
        return Checklist(self.checks + other.checks, self.printed + other.printed)

    @property
    def unconfirmed(self) -> list[Figure]:
        """What no deterministic check vouches for. Draws are too blunt to count."""
        exact = (check for check in self.checks if check.verdict is Verdict.AGREE)
        confirmed = {figure for check in exact for figure in check.covers}
        return [figure for figure in self.printed if figure not in confirmed]

    @property
    def verdict(self) -> Verdict:
        """Any failure decides. Otherwise `agree` needs every printed figure to be confirmed."""
        worst = lowest(check.verdict for check in self.checks if check.applies)
        if worst not in (Verdict.AGREE, Verdict.CONSISTENT):
            return worst
        return Verdict.AGREE if self.printed and not self.unconfirmed else Verdict.CONSISTENT


def lowest(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of several results together."""
    order = (
        Verdict.DISAGREE,
        Verdict.INCONCLUSIVE,
        Verdict.UNCHECKED,
        Verdict.CONSISTENT,
        Verdict.AGREE,
    )
    return min(verdicts, key=order.index, default=Verdict.UNCHECKED)


def figures_of(kind: str, variables: Iterable[str]) -> tuple[Figure, ...]:
    return tuple(f"{kind}[{variable}]" for variable in variables)


def kind_of(figure: Figure) -> str:
    return figure.partition("[")[0]


def in_words(figures: Iterable[Figure]) -> str:
    """As in "the mean and sd of mu; the log evidence"."""
    by_owner: dict[str, list[str]] = {}
    for figure in dict.fromkeys(figures):
        kind, _, owner = figure.partition("[")
        word = _WORDS.get(kind, kind.replace("_", " "))
        by_owner.setdefault(owner.removesuffix("]"), []).append(word)
    by_words: dict[str, list[str]] = {}
    for owner, words in by_owner.items():
        by_words.setdefault(joined(words), []).extend(filter(None, [owner]))
    return "; ".join(
        f"the {words} of {joined(owners)}" if owners else f"the {words}"
        for words, owners in by_words.items()
    )


def joined(words: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def listed(values: Iterable[float]) -> str:
    """Numbers for a check's detail."""
    return ", ".join(f"{value:.10g}" for value in values)
