"""The result of `check`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayescheck.analysis.formulas.counterexamples import Counterexample
from bayescheck.analysis.formulas.curves import Curve
from bayescheck.analysis.formulas.judge import Drawing, Judged, Judgement
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.errors import Caveat
from bayescheck.render import pages
from bayescheck.render.page import Page, Record
from bayescheck.results.base import Result, of_parts, record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class ClaimsResult(Result):
    drawings: Mapping[int, Drawing] = field(default_factory=dict)
    """For each claim that has a counterexample, by its number from 1."""

    @classmethod
    def of(
        cls,
        judged: Sequence[Judged],
        inputs: Record,
        seed: int,
        caveats: Sequence[Caveat],
    ) -> Self:
        claims = [one.judgement for one in judged]
        checks = [Check(f"claim {i}", one.verdict, one.detail) for i, one in enumerate(claims, 1)]
        record = record_of("check", of_parts(checks), seed, caveats, inputs, claims=claims)
        drawings = {i: one.drawing for i, one in enumerate(judged, 1) if one.drawing}
        return cls(record, drawings=drawings)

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

    @cached_property
    def _curves(self) -> dict[int, Curve]:
        with np.errstate(all="ignore"):
            return {i: curve for i, draw in self.drawings.items() if (curve := draw())}

    def _saved_tree(self) -> Any:
        from xarray import DataTree

        groups = {f"claim_{i}": _as_dataset(curve) for i, curve in self._curves.items()}
        return DataTree.from_dict(groups) if groups else None

    def _figures(self) -> list[Figure]:
        from bayescheck.render.claim_figures import counterexample

        return [counterexample(i, self.record["claims"][i - 1], x) for i, x in self._curves.items()]


def drawings_in(tree: Any) -> dict[int, Drawing]:
    """From a saved result's `draws.nc`."""
    return {
        int(name.removeprefix("claim_")): partial(_as_curve, group)
        for name, group in tree.children.items()
    }


def _as_dataset(curve: Curve) -> Any:
    from xarray import Dataset

    arrays = {name: x for name, x in vars(curve).items() if isinstance(x, np.ndarray) and len(x)}
    return Dataset(
        {name: ("mark" if "marks" in name else "point", x) for name, x in arrays.items()},
        attrs={"axis": curve.axis, "is_discrete": int(curve.is_discrete)},
    )


def _as_curve(group: Any) -> Curve:
    arrays = {name: x.to_numpy() for name, x in group.data_vars.items()}
    return Curve(group.attrs["axis"], is_discrete=bool(group.attrs["is_discrete"]), **arrays)
