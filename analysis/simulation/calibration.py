"""Simulation-based calibration (Talts et al., arXiv:1804.06788).

Parameters are drawn from the prior and data from them. If the posterior is computed rightly, the
true value's rank among its draws is uniform. The log likelihood is ranked too (Modrák et al.,
arXiv:2211.02383): a model that ignores its data passes on the parameters alone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Effort, effective_size
from bayescheck.analysis.draws.reading import read_draws
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.simulation.prior_draws import draw_prior, prior_marginals
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.parameters import ParameterSpace

LEVEL = 1e-3
"""The chance of a false alarm, over all quantities."""
THINNING = 16
_DIVERGENT, _TROUBLED = 0.01, 0.1
"""A simulation with a larger share of divergences is troubled. With a larger share of those, uneven
ranks may be the sampler's fault and not the model's."""
_EFFORT = Effort(draws=256, tune=200, target_accept=0.9)


_MOST_RANKED = 64
_FEWEST_EFFECTIVE = 10
"""Draws of a user's sampler. With fewer, it may not have left its start."""
_MOST_SIZED = 40
"""Scalars whose ESS sets the thinning."""


@dataclass(frozen=True)
class Simulation:
    names: Sequence[str]
    values: Array
    """The truth, and then draws that are all but independent. One column a name."""
    is_troubled: bool


@dataclass(frozen=True)
class Calibration:
    names: list[str]
    ranks: Array
    """Simulation by quantity, scaled to (0, 1), with ties and steps spread at random."""
    p_values: Array
    checks: list[Check]


def calibrate(
    simulations: Iterable[Simulation], rng: np.random.Generator, by_nuts: bool
) -> Calibration:
    rows, troubled, names = [], 0, list[str]()
    for simulation in simulations:
        if names and names != list(simulation.names):
            raise InputError("The sampler must return the same variables every time.")
        names, (truth, *draws) = list(simulation.names), simulation.values
        troubled += simulation.is_troubled
        below, tied = (draws < truth).sum(axis=0), (draws == truth).sum(axis=0)
        rows.append((below + (tied + 1) * rng.random(len(truth))) / len(simulation.values))
    ranks = np.array(rows)
    # A bias tilts the ranks; a wrong width piles them in the middle or at both ends.
    tests = scipy_stats().cramervonmises(
        np.stack([ranks, np.abs(2 * ranks - 1)]), "uniform", axis=1
    )
    p_values = np.minimum(tests.pvalue.min(axis=0) * 2 * len(names), 1)
    trusted = troubled <= _TROUBLED * len(ranks)
    checks = [_finding(*parts, trusted) for parts in zip(names, ranks.T, p_values, strict=True)]
    if not trusted:
        count = f"{troubled} of {len(ranks)} simulations"
        detail = (
            f"The sampler gave under {_FEWEST_EFFECTIVE} effective draws in {count}; run it longer."
        )
        if by_nuts:
            detail = f"NUTS diverged in {count}; reparameterise the model."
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
        rows, is_troubled = _by_nuts(Routes(model), truth, rng)
        heights = family.kernel(model.statistics).log_likelihood(*model.space.split(rows))
        yield _with_likelihood(model.space, rows, heights, is_troubled)


def of_model(
    model: Any, generator: Any, count: int, rng: np.random.Generator
) -> Iterator[Simulation]:
    """`model` is fitted to data from `generator`, a model with the same variables."""
    from bayescheck.analysis.backend.read_model import read_model
    from bayescheck.analysis.backend.simulator import simulate

    read = read_model(model, new_data=True)
    for one in simulate(model, generator, count, rng):
        truth = np.hstack(list(map(np.ravel, one.truth.values())))
        routes = UserRoutes(read.observing(list(one.data.values())))
        rows, is_troubled = _by_nuts(routes, truth, rng)
        heights = list(map(one.log_likelihood, map(read.space.split, rows)))
        yield _with_likelihood(read.space, rows, np.array(heights), is_troubled)


def of_sampler(
    model: Any, generator: Any, sampler: Callable[..., Any], count: int, rng: np.random.Generator
) -> Iterator[Simulation]:
    """`sampler` takes the observations by name and a generator, and returns draws by name."""
    from bayescheck.analysis.backend.simulator import simulate

    for one in simulate(model, generator, count, rng):
        returned = sampler({name: x.copy() for name, x in one.data.items()}, rng.spawn(1)[0])
        space, chains = _as_chains(returned, one.truth)
        is_whole = np.repeat(
            [one.truth[v.name].dtype.kind != "f" for v in space], [v.size for v in space]
        )
        sized = np.unique(np.linspace(0, len(space.names) - 1, _MOST_SIZED).astype(int))
        # A label that is all but certain may never move; nothing else may stand still.
        sizes = [effective_size(chains[..., i]) for i in sized]
        ess = np.where(np.isnan(sizes), np.where(is_whole[sized], np.inf, 0), sizes).min()
        flat = chains.reshape(-1, len(space.names))
        kept = int(np.clip(min(ess, len(flat)) / 2, 1, _MOST_RANKED))
        truth = np.hstack([one.truth[name].ravel() for name in space.variables])
        rows = np.vstack([truth, flat[len(flat) - 1 - np.arange(kept) * (len(flat) // kept)]])
        if len(space.variables) < len(one.truth):
            yield Simulation(space.names, rows, ess < _FEWEST_EFFECTIVE)
        else:
            heights = np.array(list(map(one.log_likelihood, map(space.split, rows))))
            yield _with_likelihood(space, rows, heights, ess < _FEWEST_EFFECTIVE)


def _as_chains(returned: Any, truth: Mapping[str, Array]) -> tuple[ParameterSpace, Array]:
    """Of the model's variables that are there: chain by draw by scalar."""
    if not (
        isinstance(returned, Mapping) and (names := [name for name in truth if name in returned])
    ):
        raise InputError(f"The sampler must return a dict of draws of {', '.join(truth)}.")
    arrays = {}
    for name in names:
        x, shape = np.asarray(returned[name]), truth[name].shape
        arrays[name] = x[None] if x.ndim == len(shape) + 1 else x
        if arrays[name].shape[2:] != shape or arrays[name].ndim < 2:
            raise InputError(
                f"The sampler's draws of {name} have shape {x.shape}. The draws must come first, "
                f"and each have shape {shape}."
            )
    draws = read_draws(arrays, names)
    if not np.isfinite(draws.sample.values).all():
        raise InputError("The sampler returned draws that are NaN or infinite.")
    return draws.space, draws.sample.values


def _by_nuts(routes: Routes, truth: Array, rng: np.random.Generator) -> tuple[Array, bool]:
    sample = routes.nuts(rng, _EFFORT)
    rows = np.vstack([truth, sample.values[:, ::THINNING].reshape(-1, len(truth))])
    return rows, sample.statistics["diverging"].mean() > _DIVERGENT


def _with_likelihood(
    space: ParameterSpace, rows: Array, heights: Array, is_troubled: bool
) -> Simulation:
    return Simulation(
        [*space.names, "log_likelihood"], np.column_stack([rows, heights]), is_troubled
    )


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
