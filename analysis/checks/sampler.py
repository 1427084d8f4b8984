"""Run NUTS on a fixed schedule until its diagnostics pass, and hold the draws to a posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks.draws import Expected, compare, misreported, with_sums
from bayescheck.analysis.draws.chains import Effort, Sample
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.posterior import LocalMode, Posterior

SCHEDULE = (Effort(), Effort(2000, 1000, 0.98, correlated=True), Effort(4000, 1500, 0.998))
STAGES = ((1, 0.05, 0.0), (4, 0.01, 1e-9), (16, 1e-3, 1e-5))
"""(Multiple of the draws, pass above this p, fail below this p). Between the two, the next stage
decides on fresh draws (Gandy and Scott, arXiv:2001.06465). A right answer fails with a chance of
about 1e-8, and is left undecided with one of 5e-7."""

_HOPELESS = 1e-6
"""With several modes, more draws will not mend a mismatch at a p below this."""
_CRAWLING = 100
"""Steps a draw. A sampler this slow would only be slower at the next effort."""


@dataclass(frozen=True)
class Sampled:
    sample: Sample
    checks: tuple[Check, ...]
    detectable_error: float | None = None


def check_sampler(
    routes: Routes,
    expected: Sequence[Expected],
    claims: Sequence[Posterior],
    modes: Sequence[LocalMode],
    interval: Interval,
    rng: np.random.Generator,
) -> Sampled:
    draw = _sampler(routes, bool(modes), rng)
    for multiple, passes, fails in STAGES[: 2 if modes else None]:
        sample, health = draw(multiple)
        if not health.passed:
            skipped = Check.not_applicable("draws", "the draws cannot be trusted")
            return Sampled(sample, (_explained(health, sample, routes, modes), skipped))
        if not expected:
            skipped = Check.not_applicable("draws", "there is no marginal to hold the draws to")
            return Sampled(sample, (health, skipped))
        extended, sums = with_sums(sample, claims, routes.model.outputs)
        found = compare(extended, [*expected, *sums], bool(modes))
        # NUTS cannot be trusted to weigh separate modes, so there a mismatch accuses nobody.
        check = found.check(passes, 0 if modes else fails)
        if check.verdict is not Verdict.INCONCLUSIVE or (modes and found.p < _HOPELESS):
            break
    for one in expected if check.passed else ():
        if (figure := misreported(sample.of(one.column), interval)) is not None:
            detail = f"The {figure} that is printed for the draws of {one.name} is not theirs."
            check = replace(check, verdict=Verdict.DISAGREE, detail=detail)
    checks = health, _explained(check, sample, routes, modes)
    return Sampled(sample, checks, found.detectable(passes))


def _sampler(
    routes: Routes, multimodal: bool, rng: np.random.Generator
) -> Callable[[int], tuple[Sample, Check]]:
    """Gives new draws, at a multiple of the usual number, with their diagnostics."""
    # Smaller steps cannot carry a chain between modes, so there the last effort is not spent.
    effort, *later = SCHEDULE[: 2 if multimodal else None]

    def draw(multiple: int) -> tuple[Sample, Check]:
        nonlocal effort
        while True:
            draws = max(effort.draws, multiple * SCHEDULE[0].draws)
            sample = routes.nuts(rng, replace(effort, draws=draws))
            health = diagnostics.healthy(sample, routes.model.space.names)
            crawling = sample.statistics["n_steps"].mean() > _CRAWLING and effort != SCHEDULE[0]
            if health.passed or crawling or not later:
                return sample, health
            accept, effort = effort.target_accept, later.pop(0)
            if not sample.statistics["diverging"].any():  # smaller steps would only slow it
                effort = replace(effort, target_accept=accept)

    return draw


def _explained(check: Check, sample: Sample, routes: Routes, modes: Sequence[LocalMode]) -> Check:
    """Where the draws failed beside several modes, say which they missed."""
    if check.passed or not modes:
        return check

    def share(mode: LocalMode) -> float:
        x = sample.of(mode.axis)
        return float(np.mean((mode.between[0] <= x) & (x <= mode.between[1])))

    worst = min(modes, key=lambda mode: share(mode) / (mode.mass or np.finfo(float).tiny))
    missed = (
        f"NUTS {'cannot weigh' if share(worst) else 'missed'} the mode at "
        f"{routes.model.space.names[worst.axis]} = {worst.point[worst.axis]:.6g}, which holds "
        f"{100 * worst.mass:.3g}% of the posterior and {100 * share(worst):.3g}% of the draws."
    )
    return replace(check, detail=f"{missed} {check.detail}")
