"""The results of `derive` and `check_conditionals`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescheck.analysis.gibbs.conditionals import Tried
from bayescheck.analysis.gibbs.derivation import Derivation
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models.errors import Caveat, InputError
from bayescheck.render import conditional_pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import Result, record_of


class ConditionalsResult(Result):
    @classmethod
    def of(cls, tried: Sequence[Tried], seed: int) -> Self:
        checks = tuple(one.check for one in tried)
        space = tried[0].block.model.space
        covered = {column for one in tried for column in one.block.columns.tolist()}
        left = dict.fromkeys(owner for i, owner in enumerate(space.owners) if i not in covered)
        message = f"No conditional was given for {', '.join(left)}."
        record = record_of(
            "check_conditionals",
            Checklist(checks, tuple(figure for check in checks for figure in check.covers)),
            seed,
            [Caveat("not-claimed", message)] if left else [],
            {"variables": space.variables},
            conditionals={
                one.name: {"verdict": check.verdict, "counterexample": one.counterexample}
                for one, check in zip(tried, checks, strict=True)
            },
        )
        return cls(record)

    @property
    def counterexamples(self) -> dict[str, Record]:
        """For each wrong conditional: the other variables, two values, and both log ratios."""
        found = self.to_dict()["conditionals"]
        return {name: one["counterexample"] for name, one in found.items() if one["counterexample"]}

    def page(self) -> Page:
        return conditional_pages.checked(self.record)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return {
            check.name: {"verdict": check.verdict, "detail": check.detail} for check in self.checks
        }


@dataclass(frozen=True, repr=False, eq=False)
class DerivationResult(Result):
    derivation: Derivation | None = None
    """None once it has been saved and loaded."""

    @classmethod
    def of(cls, derivation: Derivation) -> Self:
        space, form = derivation.model.space, derivation.form
        found = {name: derivation.printed(name) for name in space.variables}
        conditionals = {
            name: one and {"given": derivation.neighbours(name), "distribution": one.text}
            for name, one in found.items()
        }
        checks = [] if form is None else [form.check]
        if named := [name for name, one in found.items() if one]:
            detail = f"Those of {', '.join(named)} are proportional to the joint density."
            checks.append(Check("conditionals", Verdict.AGREE, detail, ("conditionals",)))
        used = {name for one in conditionals.values() if one for name in one["given"]}
        state = zip(space.variables, space.split(derivation.states[0]), strict=True)
        record = record_of(
            "derive",
            Checklist(tuple(checks), tuple(figure for check in checks for figure in check.covers)),
            None,
            (),
            {"variables": space.variables},
            posterior=form and form.texts,
            conditionals=conditionals,
            state={name: value for name, value in state if name in used},
        )
        return cls(record, derivation=derivation)

    @property
    def posterior(self) -> dict[Any, Any] | None:
        """Claims, as `check_model` takes them; None if there is no closed form."""
        return self._live.form.claims if self._live.form else None

    def conditional(self, variable: str, /, **given: Any) -> Any:
        """A frozen SciPy distribution, given the variables that it depends on; or None."""
        with np.errstate(all="ignore"):
            found = self._live.conditional(variable, given)
        return found and found.frozen

    def page(self) -> Page:
        return conditional_pages.derived(self.record)

    @property
    def _live(self) -> Derivation:
        if self.derivation is None:
            raise InputError("A saved derivation holds only its text. Call derive on the model.")
        return self.derivation

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        empty = {"given": None, "distribution": None}
        return {name: one or empty for name, one in self.record["conditionals"].items()}
