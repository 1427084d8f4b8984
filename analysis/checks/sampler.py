"""Run NUTS on a fixed schedule until its diagnostics pass, and hold the draws to a posterior."""

from collections.abc import Sequence
from contextlib import ExitStack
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


class Sampler:
    """Gives draws and their diagnostics, trying harder until those pass."""

    def __init__(self, routes: Routes, seed: int, stack: ExitStack) -> None:
        """The first chains start at once, and run beside the other checks while `stack` lasts."""
        self.routes, self.rng, self.effort = routes, np.random.default_rng(seed), SCHEDULE[0]
        self._started = [stack.enter_context(routes.sampling(self.rng, self.effort))]
        self._level = 0

    def draw(self, multiple: int, multimodal: bool) -> tuple[Sample, Check]:
        """At a multiple of the usual number of draws."""
        # Smaller steps cannot carry a chain between modes, so there the last effort is not spent.
        last = 1 if multimodal else len(SCHEDULE) - 1
        while True:
            effort = replace(
                self.effort, draws=max(self.effort.draws, multiple * SCHEDULE[0].draws)
            )
            sample = self._started.pop()() if self._started else self.routes.nuts(self.rng, effort)
            health = diagnostics.healthy(sample, self.routes.model.space.names)
            crawling = self._level and sample.statistics["n_steps"].mean() > _CRAWLING
            if health.passed or crawling or self._level == last:
                return sample, health
            self._level += 1
            self.effort = SCHEDULE[self._level]
            if not sample.statistics["diverging"].any():  # smaller steps would only slow it
                self.effort = replace(self.effort, target_accept=effort.target_accept)


def check_sampler(
    sampler: Sampler,
    expected: Sequence[Expected],
    claims: Sequence[Posterior],
    modes: Sequence[LocalMode],
    interval: Interval,
) -> Sampled:
    routes = sampler.routes
    for multiple, passes, fails in STAGES[: 2 if modes else None]:
        sample, health = sampler.draw(multiple, bool(modes))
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
