"""Which figures a reference gives, and which it has to withhold before any check is made."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescheck.analysis.references import summaries
from bayescheck.analysis.references.quadrature.grid import ROUGH
from bayescheck.analysis.report import Report
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Checklist, Figure, figures_of, kind_of
from bayescheck.models.model import BuiltInModel, Model
from bayescheck.models.posterior import Posterior

PREMISES = ("prior", "likelihood", "statistics", "model")
"""What every figure of a built-in model rests on, and so counts as printed with it."""
EVIDENCE_TOLERANCE = 5e-4
"""The log evidence is printed to three decimals, and withheld if rounding could change one."""

_EVIDENCE_DIGITS = 1e-12
"""Relative. A log evidence in the billions is not withheld for want of its decimals."""


def unchecked_report(model: Model, reference: Posterior | None, settings: Settings) -> Report:
    """The reference's figures, less any that it knows to be unreliable."""
    report = Report(
        model.outputs, settings.interval, reference, ranges=settings.ropes, mle=model.mle
    )
    if reference is not None:
        found = [summaries.of_marginal(one, settings.interval) for one in reference.marginals]
        report = replace(report, summaries=found)
        if model.has_evidence and settings.wants("log_evidence"):
            report = replace(report, log_evidence=reference.log_evidence)
    printed = [f for f in _printed(model, report) if settings.wants(kind_of(f))]
    report = replace(report, checklist=Checklist(printed=tuple(printed)))
    if reference is None:
        return report
    out_of_reach = [
        f"{kind}[{owner}]"
        for owner, marginal in zip(reference.space.owners, reference.marginals, strict=False)
        for kind, order, value in (("mean", 1, marginal.mean), ("sd", 2, marginal.sd))
        if value is None and marginal.tail_index > order and settings.wants(kind)
    ]
    report = report.withholding(out_of_reach, "It exists, but the tail is too heavy to integrate.")
    allowed = max(EVIDENCE_TOLERANCE, _EVIDENCE_DIGITS * abs(report.log_evidence or 0))
    rounding = max(model.evidence_rounding, reference.evidence_rounding)
    if report.log_evidence is not None and rounding > allowed:
        reason = f"With numbers this large, rounding could move it by {rounding:.1g}."
        report = report.withholding(["log_evidence"], reason)
    if reference.local_modes:
        report = report.warning(
            "multimodal", _several_modes(reference, isinstance(model, BuiltInModel))
        )
    if reference.error > ROUGH:
        message = f"The integration is accurate only to {reference.error:.1g} posterior sd."
        report = report.warning("rough-reference", message)
    return report


def _printed(model: Model, report: Report) -> Iterator[Figure]:
    yield from PREMISES if isinstance(model, BuiltInModel) else ["model"]
    if report.mle is not None and np.isfinite(report.mle).any():
        yield from figures_of("mle", model.space.variables)
    if (reference := report.reference) is None:
        return
    yield from figures_of("map", model.space.variables)
    owned = zip(model.space.owners, report.summaries, strict=False)
    for owner, summary in dict(owned).items():
        kinds = [kind for kind in ("mean", "sd") if getattr(summary, kind) is not None]
        yield from (f"{kind}[{owner}]" for kind in (*kinds, "median", "interval"))
    owners = dict(zip(model.space.names, model.space.owners, strict=True))
    yield from dict.fromkeys(f"prob_in_rope[{owners[name]}]" for name in report.ranges)
    if reference.log_density is not None:
        yield "posterior"
    if report.log_evidence is not None:
        yield "log_evidence"
    if reference.local_modes:
        yield from ("modes", "mode_masses")


def _several_modes(reference: Posterior, has_hdi: bool) -> str:
    modes, names = reference.local_modes, reference.space.names
    places = "; ".join(
        f"{100 * mode.mass:.3g}% around {names[mode.axis]} = {mode.point[mode.axis]:.6g}"
        for mode in sorted(modes, key=lambda mode: -mode.mass)[:5]
    )
    return f"The posterior has {len(modes)} modes: {places}. No one estimate describes it" + (
        "; --hdi gives the region in pieces." if has_hdi else "."
    )


def without_infinite_moments(report: Report, model: Model) -> Report:
    """An integral or a sampler can miss a tail that begins far below the peak."""
    found = [
        f"{kind}[{name}]"
        for name, index in model.tail_indices.items()
        for kind, order in (("mean", 1), ("sd", 2))
        if index <= order and f"{kind}[{name}]" in report.checklist.printed
    ]
    return report.withholding(found, "It is infinite, through the far tail of the prior.")
