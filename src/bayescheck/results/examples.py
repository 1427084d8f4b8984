"""The result of `examples`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bayescheck.analysis.verdicts import Check, lowest
from bayescheck.render import pages
from bayescheck.render.page import Page
from bayescheck.results.base import Result, of_parts, record_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Example:
    explanation: str
    model: Result
    """Of the plain PyMC model, against its closed form."""
    figures: Mapping[str, float | None]
    check: Check
    """Of what the example sets out to show."""
    fits: Sequence[Result] = ()
    shown: int = 1
    """How many of the fits are kept, for their figures."""
    slips: Sequence[str] = ()
    series: Mapping[str, Any] = field(default_factory=dict)


class ExamplesResult(Result):
    """Its `parts` are the fits that its figures show."""

    @classmethod
    def of(cls, examples: Mapping[str, Example], seed: int) -> ExamplesResult:
        entries, checks, parts = [], [], list[Result]()
        for name, example in examples.items():
            results = [example.model, *example.fits]
            verdict = lowest([example.check.verdict, *(result.verdict for result in results)])
            every = [example.check, *(check for result in results for check in result.checks)]
            detail = " ".join(c.detail for c in every if c.applies and not c.passed) or (
                f"find_MAP and NUTS on the PyMC model match the closed form. {example.check.detail}"
            )
            checks.append(Check(name, verdict, detail))
            shown = example.fits[: example.shown]
            entries.append(
                {
                    "name": name,
                    "verdict": verdict,
                    "explanation": example.explanation,
                    **example.figures,
                    "merits": list(example.figures),
                    "slips": example.slips,
                    "series": example.series,
                    "model": example.model.record,
                    "parts": list(range(len(parts), len(parts) + len(shown))),
                }
            )
            parts += shown
        record = record_of(
            "examples",
            of_parts(checks),
            seed,
            (),
            {},
            examples=entries,
            fits=[part.record for part in parts],
        )
        return cls(record, parts=parts)

    def page(self) -> Page:
        return pages.examples(self.record, [part.page() for part in self.parts])

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return {
            e["name"]: {key: e[key] for key in ("verdict", *e["merits"])}
            for e in self.record["examples"]
        }

    def _figures(self) -> list[Figure]:
        from bayescheck.render import example_figures

        figures = []
        for example in self.record["examples"]:
            if draw := example_figures.OWN.get(example["name"]):
                figures.append(draw(example["series"]))
            elif example["parts"]:
                figures.append(self.parts[example["parts"][0]]._figures()[0])
            else:
                continue
            figures[-1].set_label(example["name"])
        return figures
