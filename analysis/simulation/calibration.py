"""Simulation-based calibration (Talts et al., arXiv:1804.06788).

Parameters are drawn from the prior and data from them. If the posterior is computed rightly, the
true value's rank among its draws is uniform. The log likelihood is ranked too (Modrák et al.,
arXiv:2211.02383): a model that ignores its data passes on the parameters alone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Effort
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.simulation.prior_draws import draw_prior, prior_marginals
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.libraries import scipy_stats

LEVEL = 1e-3
"""The chance of a false alarm, over all quantities."""
THINNING = 16
_DIVERGENT, _TROUBLED = 0.01, 0.1
"""A simulation with a larger share of divergences is troubled. With a larger share of those, uneven
ranks may be the sampler's fault and not the model's."""
_EFFORT = Effort(draws=256, tune=200, target_accept=0.9)


@dataclass(frozen=True)
class Simulation:
    routes: Routes
    truth: Array
    log_likelihood: Callable[[Array], Array]
    """Of each row of parameter values."""


@dataclass(frozen=True)
class Calibration:
    names: list[str]
    ranks: Array
    """Simulation by quantity, scaled to (0, 1), with ties and steps spread at random."""
    p_values: Array
    checks: list[Check]


def calibrate(
    names: list[str], simulations: Iterable[Simulation], rng: np.random.Generator
) -> Calibration:
    rows, troubled = [], 0
    for simulation in simulations:
        sample = simulation.routes.nuts(rng, _EFFORT)
        troubled += sample.statistics["diverging"].mean() > _DIVERGENT
        thinned = sample.values[:, ::THINNING].reshape(-1, len(names))
        values = np.vstack([simulation.truth, thinned])
        truth, *draws = np.column_stack([values, simulation.log_likelihood(values)])
        below, tied = (draws < truth).sum(axis=0), (draws == truth).sum(axis=0)
        rows.append((below + (tied + 1) * rng.random(len(truth))) / len(values))
    ranks, names = np.array(rows), [*names, "log_likelihood"]
    # A bias tilts the ranks; a wrong width piles them in the middle or at both ends.
    tests = scipy_stats().cramervonmises(
        np.stack([ranks, np.abs(2 * ranks - 1)]), "uniform", axis=1
    )
    p_values = np.minimum(tests.pvalue.min(axis=0) * 2 * len(names), 1)
    trusted = troubled <= _TROUBLED * len(ranks)
    checks = [_finding(*parts, trusted) for parts in zip(names, ranks.T, p_values, strict=True)]
    if not trusted:
        detail = (
            f"NUTS diverged in {troubled} of {len(ranks)} simulations; reparameterise the model."
        )
        checks.append(Check("diagnostics", Verdict.INCONCLUSIVE, detail))
    return Calibration(names, ranks, p_values, checks)


def of_family(like: FamilyModel, count: int, rng: np.random.Generator) -> Iterator[Simulation]:
    """`like` gives the family, the prior and the size of each data set."""
    family, marginals = like.family, prior_marginals(like)
    if not all(marginals):
        raise InputError(f"Calibration draws from the prior, and {like.prior} is improper.")
    for _ in range(count):
        truth = draw_prior(like, marginals, rng, 1)[0]
        model = like.given(family.simulate(like.statistics, rng, *like.space.split(truth)))
        yield Simulation(Routes(model), truth, partial(_log_likelihood, model))


def _log_likelihood(model: FamilyModel, rows: Array) -> Any:
    return model.family.kernel(model.statistics).log_likelihood(*model.space.split(rows))


def of_model(
    model: Any, generator: Any, count: int, rng: np.random.Generator
) -> tuple[list[str], Iterator[Simulation]]:
    """`model` is fitted to data from `generator`, a model with the same variables."""
    from bayescheck.analysis.backend.simulator import simulate
    from bayescheck.analysis.backend.user_model import read_model

    read = read_model(model, new_data=True)
    simulations = (
        Simulation(Routes(read.observing(data)), truth, log_likelihood)
        for truth, data, log_likelihood in simulate(read, generator, count, rng)
    )
    return list(read.space.names), simulations


def _finding(name: str, ranks: Array, p: float, trusted: bool) -> Check:
    if p >= LEVEL:
        return Check(name, Verdict.CONSISTENT, f"Ranks are uniform (corrected p = {p:.2g}).")
    tilt, spread = ranks.mean() - 0.5, np.abs(2 * ranks - 1).mean() - 0.5
    if name == "log_likelihood":
        cause = "the posterior does not use the data as the likelihood says"
    elif abs(tilt) > abs(spread):
        cause = f"the posterior lies too {'low' if tilt > 0 else 'high'}"
    else:
        cause = f"the posterior is too {'narrow' if spread > 0 else 'wide'}"
    verdict = Verdict.DISAGREE if trusted else Verdict.INCONCLUSIVE
    return Check(name, verdict, f"Ranks are not uniform (corrected p = {p:.1g}): {cause}.")
