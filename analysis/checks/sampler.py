"""Run NUTS on a fixed schedule until its diagnostics pass, and hold the draws to a posterior."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks.dependence import Joint
from bayescheck.analysis.checks.draws import Expected, compare, misreported
from bayescheck.analysis.draws.chains import Effort, Sample
from bayescheck.analysis.draws.strata import core_and_flanks, interleaved, of_a_spike, shares_of
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.posterior import LocalMode, Posterior

SCHEDULE = (Effort(), Effort(2000, 1000, 0.98, correlated=True), Effort(4000, 1500, 0.998))
STAGES = ((1, 0.05, 0.0), (4, 0.01, 1e-9), (16, 1e-3, 1e-5))
"""(Multiple of the draws, pass above this p, fail below this p). Between the two, the next stage
decides on fresh draws (Gandy and Scott, arXiv:2001.06465). A right answer fails with a chance of
about 1e-8, and is left undecided with one of 5e-7."""

_USUAL_DRAWS = 4 * SCHEDULE[0].draws
_FEWEST_IN_MODE = 10
"""Draws. With fewer, how the count was rounded shows in the mean and the sd."""
_MOVES_VARIANCE = 0.05
"""A share of it. Less is within the Monte Carlo error of some thousands of draws."""
_CRAWLING = 100
"""Steps a draw. A sampler this slow would only be slower at the next effort."""


@dataclass(frozen=True)
class Sampled:
    sample: Sample
    checks: tuple[Check, ...]
    detectable_error: float | None = None
    lacks_a_mode: bool = False
    """One that moves the moments is too light to have its share of the draws."""


class Sampler:
    """Gives draws and their diagnostics, trying harder until those pass."""

    def __init__(
        self, routes: Routes, seed: int, stack: ExitStack, effort: Effort = SCHEDULE[0]
    ) -> None:
        """The first chains start at once, and run beside the other checks while `stack` lasts."""
        self.routes, self.rng, self.first = routes, np.random.default_rng(seed), effort
        self._started = [stack.enter_context(routes.sampling(self.rng, effort))]
        self._efforts: dict[LocalMode | None, tuple[int, Effort]] = {}

    def draw(
        self, multiple: int, mode: LocalMode | None = None, persist: bool = True
    ) -> tuple[Sample, Check]:
        """At a multiple of the usual number of draws, and around one mode if it is given."""
        model = self.routes.model
        level, effort = self._efforts.get(mode, (0, self.first))
        while True:
            self._efforts[mode] = level, effort
            draws = max(effort.draws, (multiple > 1) * multiple * SCHEDULE[0].draws)
            sample = self._run(replace(effort, draws=draws), mode)
            health = diagnostics.healthy(sample, model.space.names, model.varying)
            crawling = level and sample.statistics["n_steps"].mean() > _CRAWLING
            if health.passed or crawling or not persist or level == len(SCHEDULE) - 1:
                return sample, health
            level += 1
            effort = _harder(effort, SCHEDULE[level], sample.statistics["diverging"].any())

    def draw_by_mode(
        self, modes: Sequence[LocalMode], reference: Posterior, multiple: int
    ) -> tuple[Sample, Check]:
        """NUTS cannot weigh modes that it cannot cross between, so the reference does."""
        runs: dict[LocalMode, Sample] = {}
        for mode in _worth_drawing(modes, multiple):
            sample, health = self.draw(multiple, mode, persist=False)
            if health.passed:
                runs[mode] = sample
                continue
            parts = core_and_flanks(mode, reference, self.routes.density)
            for part in _worth_drawing(parts, multiple):
                runs[part], health = self.draw(multiple, part)
                if not health.passed:
                    detail = f"Around the mode at {_place(mode, self.routes)}: {health.detail}"
                    return runs[part], replace(health, detail=detail)
        fewest = min(run.of(0).size for run in runs.values())
        counts = shares_of(np.array([mode.mass for mode in runs]), fewest)
        detail = (
            "The posterior was sampled in parts, each with sound diagnostics, and their draws "
            "joined in the reference's proportions."
        )
        sample = interleaved(list(runs.values()), counts, self.rng)
        return sample, Check("diagnostics", Verdict.CONSISTENT, detail)

    def _run(self, effort: Effort, mode: LocalMode | None) -> Sample:
        if mode is not None:
            return self.routes.nuts_around(mode, self.rng, effort)
        return self._started.pop()() if self._started else self.routes.nuts(self.rng, effort)


def check_sampler(
    sampler: Sampler,
    expected: Sequence[Expected],
    claims: Sequence[Posterior],
    reference: Posterior | None,
    interval: Interval,
) -> Sampled:
    modes = reference.local_modes if reference else ()
    joints = Joint.of_claims(claims, sampler.routes.model.outputs)

    def held(sample: Sample, health: Check, passes: float, fails: float, strict: bool) -> Sampled:
        if not (health.passed and expected):
            reason = "there is no marginal to hold the draws to"
            reason = reason if health.passed else "the draws cannot be trusted"
            return Sampled(sample, (health, Check.not_applicable("draws", reason)))
        found = compare(sample, expected, joints, strict)
        check = _as_printed(found.check(passes, fails), sample, expected, interval)
        return Sampled(sample, (health, check), found.detectable(passes))

    def by_stages(draw: Callable[[int], tuple[Sample, Check]], least: int, accuse: bool) -> Sampled:
        for multiple, passes, fails in STAGES:
            sampled = held(*draw(max(multiple, least)), passes, fails * accuse, strict=False)
            if sampled.checks[-1].verdict is not Verdict.INCONCLUSIVE:
                break
        return sampled

    if modes:  # NUTS may well cross between them, and then it vouches for their masses too.
        whole = held(*sampler.draw(1, persist=False), STAGES[0][1], 0, strict=True)
        if all(check.passed for check in whole.checks):
            return whole
    else:
        whole = by_stages(sampler.draw, 1, accuse=True)
        if whole.checks[0].passed:
            return whole
    if reference is None or not (cells := modes or of_a_spike(reference, sampler.routes.density)):
        return whole
    for least, *_ in STAGES:  # more draws, until a light mode has its share
        # A cell may hide a mode that NUTS cannot reach, so a mismatch accuses nobody.
        apart = by_stages(partial(sampler.draw_by_mode, cells, reference), least, accuse=False)
        is_sound = all(check.passed for check in apart.checks)
        apart = replace(apart, lacks_a_mode=any(_is_missed(mode, apart.sample) for mode in modes))
        if not (is_sound and apart.lacks_a_mode):
            break
    return apart if modes or apart.checks[0].passed else whole


def _is_missed(mode: LocalMode, sample: Sample) -> bool:
    x = sample.of(mode.axis)
    pull = mode.mass * (mode.point[mode.axis] - x.mean()) ** 2 / x.var()
    return bool(mode.mass * x.size < _FEWEST_IN_MODE and pull > _MOVES_VARIANCE)


def _worth_drawing(modes: Sequence[LocalMode], multiple: int) -> list[LocalMode]:
    return [mode for mode in modes if mode.mass * multiple * _USUAL_DRAWS > 0.5]


def _as_printed(
    check: Check, sample: Sample, expected: Sequence[Expected], interval: Interval
) -> Check:
    for one in expected if check.passed else ():
        if (figure := misreported(sample.of(one.column), interval)) is not None:
            detail = f"The {figure} that is printed for the draws of {one.name} is not theirs."
            return replace(check, verdict=Verdict.DISAGREE, detail=detail)
    return check


def _harder(effort: Effort, scheduled: Effort, diverged: bool) -> Effort:
    """Without divergences, smaller steps would only be slower."""
    return Effort(
        max(effort.draws, scheduled.draws),
        max(effort.tune, scheduled.tune),
        max(effort.target_accept, scheduled.target_accept * diverged),
        scheduled.correlated,
    )


def _place(mode: LocalMode, routes: Routes) -> str:
    return f"{routes.model.space.names[mode.axis]} = {mode.point[mode.axis]:.6g}"
