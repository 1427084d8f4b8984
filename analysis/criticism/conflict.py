"""Whether the prior expected the data.

The measure is the prior predictive probability of a statistic no more probable than the one
observed (Evans and Moshonov, Bayesian Analysis, 2006), estimated by simulation.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from bayescheck.analysis.simulation.prior_draws import draw_prior, prior_marginals
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Distribution, Marginal, Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.errors import Caveat
from bayescheck.models.families.gamma import ConstantHazard, KnownShape
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.statistics import Totals
from bayescheck.models.families.uniform import Uniform
from bayescheck.models.linear import frame_of
from bayescheck.models.model import cancellation
from bayescheck.models.priors.joint import Dirichlet

LEVEL = 0.01
CODE = "prior-data-conflict"

_OF_SIZES = KnownShape, ConstantHazard, Uniform
_SIMULATIONS = 20_000
_NEIGHBOURS = 40
_LOG_TIE = 1e-9
"""Data sets that are equally probable but for rounding count as no less probable."""
_TIE = 1.6
"""Densities within this factor count as tied, so noise cannot single out a flat prior's edge."""


def conflicts(model: FamilyModel) -> Iterator[Caveat]:
    family, stats = model.family, model.statistics
    if hasattr(model.likelihood, "stiffness"):
        yield from _far_apart(model)
        return
    marginals = prior_marginals(model)
    if not stats.n or not any(marginals):
        return
    rng = np.random.default_rng(0)  # a property of the data and prior, so not of the run's seed
    values = draw_prior(model, marginals, rng, min(_SIMULATIONS, 1_000_000 // len(marginals)))
    simulated = family.simulate(stats, rng, *family.space.split(values))
    if isinstance(model.prior, Dirichlet):  # judged jointly: a flat one has uneven marginals
        counts = np.vstack([stats.total, simulated.total])
        logs = (gammaln(counts + model.prior.a) - gammaln(counts + 1)).sum(axis=1)
        if np.mean(logs[1:] <= logs[0] + _LOG_TIE + 10 * cancellation(stats.n)) >= LEVEL:
            return
    for i, (name, marginal) in enumerate(zip(family.space.names, marginals, strict=True)):
        estimate = family.mle(stats)[i]
        if marginal is None or _vague_about(marginal, estimate):
            continue
        theirs, ours = _statistic(model, simulated, i), float(_statistic(model, stats, i))
        if np.isfinite(ours) and tail_probability(theirs, ours, rng) < LEVEL / min(
            len(marginals), 2
        ):
            low, high = marginal.ppf(np.array([0.025, 0.975]))
            yield _conflict(name, low, high, estimate)
            return


def _far_apart(model: FamilyModel) -> Iterator[Caveat]:
    """Where statistics cannot be simulated: an MLE that is well outside its own prior."""
    space, priors = model.family.space, getattr(model.prior, "by_scalar", ())
    if not (priors and np.isfinite(model.mle).all()):
        return
    errors = np.linalg.norm(frame_of(model.likelihood.stiffness), axis=1)  # type: ignore[attr-defined]
    lowest, highest = space.to_values(space.to_free(model.mle) + np.outer([-3, 3], errors))
    tails = np.array([LEVEL / 2 / len(priors), 0.025, 0.975, 1 - LEVEL / 2 / len(priors)])
    for i, prior in enumerate(priors):
        if prior is not None and prior.proper:
            first, low, high, last = prior.outer_quantiles(tails)
            if highest[i] < first or last < lowest[i]:
                yield _conflict(space.names[i], low, high, model.mle[i])
                return


def _conflict(name: str, low: float, high: float, estimate: float) -> Caveat:
    return Caveat(
        CODE,
        f"The prior puts {name} between {low:.3g} and {high:.3g} (95%), but the data "
        f"point to {estimate:.3g} (prior predictive p < {LEVEL}). "
        "Check the prior and its units, or widen it.",
    )


def tail_probability(simulated: Array, observed: float, rng: np.random.Generator) -> float:
    """The share of simulated values at which their density is no higher than at `observed`."""
    if (simulated == np.round(simulated)).all():  # spread counts out, which keeps their density
        simulated = simulated + rng.uniform(-0.5, 0.5, len(simulated))
    ordered = np.sort(np.append(simulated[np.isfinite(simulated)], observed))
    places = np.arange(len(ordered))
    left, right = np.maximum(places - _NEIGHBOURS, 0), np.minimum(places + _NEIGHBOURS, places[-1])
    sparseness = (ordered[right] - ordered[left]) / np.maximum(right - left, 1)
    return float(np.mean(_TIE * sparseness >= sparseness[np.searchsorted(ordered, observed)]))


def _statistic(model: FamilyModel, stats: Totals, index: int) -> Numbers:
    """The sufficient statistic for one parameter; on the log scale if it measures a size."""
    family = model.family
    if family.space.names[index] == "sigma" or isinstance(family, _OF_SIZES):
        with np.errstate(divide="ignore"):
            return np.log(family.mle(stats)[index])
    return stats.total[..., index] if model.space.is_simplex else stats.total


def _vague_about(marginal: Marginal, estimate: float) -> bool:
    """Gamma(0.001, 0.001) expects almost no events at all, yet nobody means it as a belief."""
    single = isinstance(marginal, Distribution) and not isinstance(marginal, Mixture)
    return (
        single and marginal.mean is not None and abs(estimate - marginal.mean) < (marginal.sd or 0)
    )
