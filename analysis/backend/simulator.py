"""Draw parameters and data from a user's PyMC model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from bayescheck.analysis.backend.graphs import building, plain
from bayescheck.analysis.backend.user_graphs import UserGraphs
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

_MOST_REJECTED = 1000
"""For each draw that is kept."""


@dataclass(frozen=True)
class Simulated:
    truth: dict[str, Array]
    data: dict[str, Array]
    log_likelihood: Callable[[Sequence[Array]], float]
    """The generator's, given a value for each variable of `truth`."""


def simulate(
    model: Any, generator: Any, count: int, rng: np.random.Generator
) -> Iterator[Simulated]:
    """For the variables of `model`."""
    fitted, graphs = UserGraphs.of(model), UserGraphs.of(generator)
    free, observed = ([rv.name for rv in rvs] for rvs in (fitted.free, fitted.observed))
    names = [rv.name for rv in (*graphs.free, *graphs.observed)]
    if generator.potentials or not graphs.observed or {*free, *observed} - set(names):
        raise InputError(
            "Data can be simulated only from a model with observed variables and no potentials. "
            "Pass one as `generator`, with the same variable names."
        )

    def simulated(parts: Sequence[Array]) -> Simulated:
        drawn = dict(zip(names, map(np.asarray, parts), strict=True))

        def log_likelihood(values: Sequence[Array]) -> float:
            given = drawn | dict(zip(free, values, strict=True))
            return float(sum(terms.sum() for terms in graphs.log_likelihoods(*given.values())))

        truth, data = ({name: drawn[name] for name in own} for own in (free, observed))
        return Simulated(truth, data, log_likelihood)

    return map(simulated, _from_the_prior(graphs, count, rng))


def _from_the_prior(graphs: UserGraphs, count: int, rng: np.random.Generator) -> list[Any]:
    """PyMC's draws ignore a transform such as `ordered`, so those that break it are rejected."""
    variables = list(map(plain, (*graphs.free, *graphs.observed)))
    with building(graphs.precision):
        draw = pm.compile([], variables, random_seed=int(rng.integers(2**62)), mode="FAST_COMPILE")
    kept = []
    for tried in range(1, _MOST_REJECTED * count):
        try:
            parts = draw()
        except NotImplementedError:
            raise InputError("Calibration draws from the prior, so it must be proper.") from None
        except ValueError, ArithmeticError:
            raise InputError("A draw from the prior overflowed. Make it less vague.") from None
        if (
            not graphs.cuts_its_prior
            or np.isfinite(graphs.free_coordinates(parts[: len(graphs.free)])).all()
        ):
            kept.append(parts)
        if len(kept) == count:
            return kept
        if tried > _MOST_REJECTED * (len(kept) + 5):
            break
    raise InputError(
        "Almost no draw from the prior meets the model's transforms, such as `ordered`. Pass a "
        "`generator` that builds them in."
    )
