"""Run NUTS on a fixed schedule until its diagnostics pass, and hold the draws to a reference."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayescheck.analysis.backend import nuts
from bayescheck.analysis.backend import optimiser as mode
from bayescheck.analysis.backend.density import Density
from bayescheck.analysis.backend.nuts import Effort
from bayescheck.analysis.checks import diagnostics
from bayescheck.analysis.checks import draws as check_draws
from bayescheck.analysis.checks.draws import Expected, Sampled
from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

type Derive = Callable[[Array, np.random.Generator], Array]
"""Further quantities to check, from the draws of the parameters."""

SCHEDULE = (Effort(), Effort(2000, 1000, 0.98, correlated=True), Effort(4000, 1500, 0.998))


def summits_of(density: Density, starts: Iterable[Array]) -> list[mode.Summit]:
    if not (summits := mode.climb_from(density, starts)):
        raise InputError("The model's density is zero or undefined at every starting point.")
    return summits


def sample_and_check(
    density: Density,
    summits: list[mode.Summit],
    names: Sequence[str],
    expected: Sequence[Expected],
    rng: np.random.Generator,
    multimodal: bool = False,
    derive: Derive | None = None,
) -> Sampled:
    """Diagnostics cover the first `len(names)` values of the density."""
    # Smaller steps cannot carry a chain between modes, so there the last effort is not spent.
    later = list(SCHEDULE[1 : 2 if multimodal else None])
    effort = SCHEDULE[0]

    def draw(multiple: int) -> tuple[Sample, Check]:
        nonlocal effort
        while True:
            draws = max(effort.draws, multiple * SCHEDULE[0].draws)
            sample = nuts.sample(density, summits, rng, replace(effort, draws=draws))
            health = diagnostics.healthy(sample, names)
            crawling = sample.statistics["n_steps"].mean() > 100 and effort != SCHEDULE[0]
            if health.passed or crawling or not later:
                return sample.joined(derive(sample.values, rng)) if derive else sample, health
            accept, effort = effort.target_accept, later.pop(0)
            if not sample.statistics["diverging"].any():  # smaller steps would only slow it
                effort = replace(effort, target_accept=accept)

    return check_draws.fresh_draws(draw, expected, multimodal)
