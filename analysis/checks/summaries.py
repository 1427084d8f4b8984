"""A right density can still be summarised wrongly, so a second integral checks what is printed."""

from collections.abc import Mapping, Sequence

from bayescheck.analysis.checks.gaps import FIGURE_TOLERANCE, Gap, Printed
from bayescheck.analysis.checks.integrals import by_cubature, by_panels
from bayescheck.analysis.checks.premises import ROUNDING_MARGIN
from bayescheck.analysis.checks.slices import by_slices
from bayescheck.analysis.density import Bulk
from bayescheck.analysis.references.cubature import Integrated
from bayescheck.analysis.references.solve import TRUSTED_ERROR
from bayescheck.analysis.references.summaries import Interval, Rope, Summary
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.verdicts import Check, Figure, Verdict, in_words
from bayescheck.models.model import ImproperError
from bayescheck.models.posterior import Posterior
from bayescheck.models.regression.gaussian import LinearPosterior

type Gaps = list[tuple[Figure, str, Gap]]
"""Each with its figure, and the scalar that it is about."""

DISPENSABLE = ("mean", "sd", "log_evidence")
"""Kinds of figure that a result can do without."""


def check_summaries(
    routes: Routes,
    reference: Posterior,
    summaries: Sequence[Summary],
    interval: Interval,
    log_evidence: float | None,
    bulk: Bulk,
    ropes: Mapping[str, Rope],
) -> Check:
    printed = [
        Printed(
            summary,
            marginal,
            interval,
            reference.error,
            tuple((*mode.between, mode.mass) for mode in reference.local_modes if mode.axis == i),
            ropes.get(reference.space.names[i]),
        )
        for i, (summary, marginal) in enumerate(zip(summaries, reference.marginals, strict=True))
    ]

    def gaps_from(marginals: Sequence[Integrated], log_integral: float) -> Gaps:
        space = reference.space
        found = [
            (gap.kind if gap.kind == "mode_masses" else f"{gap.kind}[{owner}]", name, gap)
            for name, owner, one, other in zip(
                space.names, space.owners, printed, marginals, strict=True
            )
            for gap in one.gaps(other)
        ]
        if log_evidence is not None:
            error = reference.error + marginals[0].cdf_error
            gap = _of_evidence(routes, log_evidence, log_integral, error)
            found.append(("log_evidence", "the model", gap))
        return found

    if isinstance(reference.source, LinearPosterior):
        count = len(reference.source.given.origin)
        return _judged(gaps_from(*by_slices(routes.density, printed, bulk, count)), decisive=False)
    gaps = gaps_from(*by_cubature(routes, reference, printed, bulk))
    if reference.space.is_simplex or reference.elementwise:
        return _judged(gaps, decisive=True)
    if reference.method != "closed-form" or all(gap.confirmed for *_, gap in gaps):
        return _judged(gaps, decisive=False)
    # Before a closed form is doubted, the other integral has its say.
    try:
        others = gaps_from(*by_panels(routes, printed))
    except ImproperError:
        return _judged(gaps, decisive=False)
    confirmed = _confirmed(others)
    rescued = [row for row in others if row[0] in confirmed]
    accused = {figure for figure, _, gap in others if gap.contradicted}
    gaps = rescued + [row for row in gaps if row[0] not in confirmed]
    return _judged(gaps, any(gap.contradicted and figure in accused for figure, _, gap in gaps))


def _judged(gaps: Gaps, decisive: bool) -> Check:
    """A contradiction is `decisive` if it cannot be the integral's own fault."""
    confirmed = _confirmed(gaps)
    doubts = [row for row in gaps if not row[2].confirmed]
    in_doubt = tuple(dict.fromkeys(figure for figure, *_ in doubts))
    if wrong := [row for row in doubts if row[2].contradicted]:
        _, name, gap = wrong[0]
        verdict = Verdict.DISAGREE if decisive else Verdict.INCONCLUSIVE
        return Check(
            "quadrature", verdict, f"For {name}, the {gap.text}.", in_doubt, gap.size, gap.tolerance
        )
    if any(gap.kind not in DISPENSABLE for *_, gap in doubts):
        detail = f"Integration did not converge well enough to confirm {in_words(in_doubt)}."
        return Check("quadrature", Verdict.INCONCLUSIVE, detail, in_doubt)
    worst = max((gap for *_, gap in gaps if gap.confirmed), key=lambda gap: gap.size)
    within = max(worst.size, FIGURE_TOLERANCE)
    detail = f"Numerical integration gives the same figures, to {within:.0e} posterior sd."
    if in_doubt:
        detail += f" It cannot settle {in_words(in_doubt)}."
    return Check("quadrature", Verdict.AGREE, detail, confirmed, worst.size, worst.tolerance)


def _confirmed(gaps: Gaps) -> tuple[Figure, ...]:
    in_doubt = {figure for figure, _, gap in gaps if not gap.confirmed}
    return tuple(dict.fromkeys(figure for figure, *_ in gaps if figure not in in_doubt))


def _of_evidence(routes: Routes, given: float, log_integral: float, error: float) -> Gap:
    model = routes.model
    found = log_integral + (model.offset or 0)
    size = max(abs(given - found) - ROUNDING_MARGIN * model.evidence_rounding, 0)
    text = f"log evidence is given as {given:.10g}, but integration gives {found:.10g}"
    return Gap("log_evidence", size, error, text, error <= TRUSTED_ERROR)
