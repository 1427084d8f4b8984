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

from bayescheck.analysis.backend import nuts
from bayescheck.analysis.backend.user_model import adopt
from bayescheck.analysis.checks.schedule import summits_of
from bayescheck.analysis.problem import Problem, Target
from bayescheck.analysis.simulation.prior_draws import draw_prior, prior_marginals
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.libraries import scipy_stats

LEVEL = 1e-3
"""The chance of a false alarm, over all quantities."""
THINNING = 16
_EFFORT = nuts.Effort(draws=256, tune=200, target_accept=0.9)


@dataclass(frozen=True)
class Simulation:
    target: Target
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
        density = simulation.target.density
        sample = nuts.sample(density, summits_of(density, simulation.target.starts), rng, _EFFORT)
        troubled += sample.statistics["diverging"].mean() > 0.01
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
    trusted = troubled <= 0.1 * len(ranks)
    checks = [_finding(*parts, trusted) for parts in zip(names, ranks.T, p_values, strict=True)]
    if not trusted:
        detail = (
            f"NUTS diverged in {troubled} of {len(ranks)} simulations; reparameterise the model."
        )
        checks.append(Check("diagnostics", Verdict.INCONCLUSIVE, detail))
    return Calibration(names, ranks, p_values, checks)


def of_family(like: Problem, count: int, rng: np.random.Generator) -> Iterator[Simulation]:
    """`like` gives the family, the prior and the size of each data set."""
    family, marginals = like.family, prior_marginals(like)
    if not all(marginals):
        raise InputError(f"Calibration draws from the prior, and {like.prior} is improper.")
    for _ in range(count):
        truth = draw_prior(like, marginals, rng, 1)[0]
        problem = like.given(family.simulate(like.stats, rng, *family.arguments(truth)))
        yield Simulation(problem.target, truth, partial(_log_likelihood, problem))


def _log_likelihood(problem: Problem, rows: Array) -> Any:
    return problem.family.kernel(problem.stats).log_likelihood(*problem.family.arguments(rows))


def of_model(
    model: Any, generator: Any, count: int, rng: np.random.Generator
) -> tuple[list[str], Iterator[Simulation]]:
    """`model` is fitted to data from `generator`, a model with the same variables."""
    import pymc as pm

    user = adopt(model, new_data=True)
    free, observed = list(user.coordinates), [rv.name for rv in generator.observed_RVs]
    fitted = [rv.name for rv in model.observed_RVs]
    if generator.potentials or not observed or {*free, *fitted} - generator.named_vars.keys():
        raise InputError(
            "Data can be simulated only from a model with observed variables and no potentials. "
            "Pass one as `generator`, with the same variable names."
        )
    variables = [generator[name] for name in free + observed]
    try:
        drawn = pm.draw(variables, count, random_seed=rng, mode="FAST_COMPILE")
    except NotImplementedError:
        raise InputError("Calibration draws from the prior, so it must be proper.") from None
    values = {rv: rv.type() for rv in variables}
    terms = pm.logprob.conditional_logp(values)
    total = sum(terms[values[generator[name]]].sum() for name in observed)
    likelihood = pm.compile(list(values.values()), total, on_unused_input="ignore")
    stops = np.cumsum([x[0].size for x in drawn[: len(free)]])[:-1]

    def simulation(*parts: Array) -> Simulation:
        truth, data = parts[: len(free)], dict(zip(observed, parts[len(free) :], strict=True))

        def log_likelihood(row: Array) -> Any:
            pieces = (
                x.reshape(np.shape(like))
                for x, like in zip(np.split(row, stops), truth, strict=True)
            )
            return likelihood(*pieces, *map(np.asarray, data.values()))

        target = Target(user.observing([data[name] for name in fitted]), [], (user.seeds[0],))
        flat = np.hstack([np.ravel(x) for x in truth])
        return Simulation(target, flat, lambda rows: np.array(list(map(log_likelihood, rows))))

    return user.names, map(simulation, *drawn)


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
