"""The result of `check`."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayescheck.analysis.formulas.judge import Counterexample, Judgement
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.errors import Caveat
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import Result, of_parts, record_of


class ClaimsResult(Result):
    @classmethod
    def of(
        cls, judged: Sequence[Judgement], inputs: Record, seed: int, caveats: Sequence[Caveat]
    ) -> "ClaimsResult":
        checks = [Check(f"claim {i + 1}", one.verdict, one.detail) for i, one in enumerate(judged)]
        return cls(record_of("check", of_parts(checks), seed, caveats, inputs, claims=judged))

    @property
    def claims(self) -> list[Judgement]:
        def restored(found: Record) -> Judgement:
            example = found["counterexample"] and Counterexample(**found["counterexample"])
            found |= {"verdict": Verdict(found["verdict"]), "counterexample": example}
            return Judgement(**found)

        return list(map(restored, self.to_dict()["claims"]))

    def page(self) -> Page:
        return pages.claims(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        keys = ("verdict", "tested", "skipped", "failed", "hint")
        return {
            found["claim"]: {key: found[key] for key in keys} for found in self.record["claims"]
        }
