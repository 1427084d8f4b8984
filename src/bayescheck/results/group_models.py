"""The PyMC model, the draws and the simulated tables of a result that has a population."""

import numpy as np

from bayescheck.analysis.groups import fixed
from bayescheck.analysis.groups.structured import smoothing
from bayescheck.analysis.groups.structured.draws import draw
from bayescheck.analysis.groups.table import Groups
from bayescheck.inputs.earlier import earlier_of, shape_in
from bayescheck.inputs.predictors import describe
from bayescheck.inputs.tables import Counted
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.model import sample_of_rows
from bayescheck.models.populations.structured.model import StructuredModel
from bayescheck.models.populations.structured.prior import Hyperprior
from bayescheck.models.populations.structured.shape import Predictors, picture_space
from bayescheck.render.page import Record

_CHAINS, _DRAWS = 4, 1000
_REPLICATES, _MOST_SIMULATED = 60, 10_000


def structured_model(counted: Counted, record: Record) -> StructuredModel:
    (groups, predictors), shape = _described(counted), shape_in(record["population"])
    structure, seen = shape.structure(groups.population), np.flatnonzero(groups.size > 0)
    data = smoothing.by_parent(groups, shape.design(predictors), predictors.parents, seen)[0]
    prior = Hyperprior.read(structure.space, record["inputs"]["hyperprior"])
    return StructuredModel(structure, prior, data, np.zeros(structure.space.free_size))


@np.errstate(all="ignore")
def structured_draws(
    counted: Counted,
    record: Record,
    values: Array | None,
    chosen: list[int],
    rng: np.random.Generator,
) -> Array:
    """Chain by draw by group. `values` are NUTS's draws of the hyperparameters, if it ran."""
    groups, predictors = _described(counted)
    if "population" in record:
        earlier = earlier_of(counted, predictors.parents)
        earlier = earlier or smoothing.Earlier(shape_in(record["population"]))
        averaging, places = smoothing.saved(groups, predictors, earlier)
    else:
        mixture = fixed.read_prior(groups.population, record["population_prior"])[1]
        assert isinstance(mixture, Blend)
        averaging, places = smoothing.known(groups, mixture)
    if values is None:
        values = rng.choice(averaging.nodes.whole[0], (_CHAINS, _DRAWS))
    rates = draw(averaging.likelihood, values.reshape(-1, values.shape[-1]), places[chosen], rng)
    return rates.reshape(*values.shape[:2], len(chosen))


@np.errstate(all="ignore")
def replicates(
    groups: Groups, prior: Mixture, counted: Counted | None, record: Record
) -> tuple[Array, Array]:
    """Raw values simulated from the population, replicate by group; and those groups' rows."""
    seen, rng = np.flatnonzero(groups.size > 0), np.random.default_rng(0)
    rows = seen[sample_of_rows(len(seen), _MOST_SIMULATED)]
    shape = _REPLICATES, len(rows)
    priors: Groupwise
    if "population" in record:
        assert counted is not None
        learnt = shape_in(record["population"])
        predictors = _described(counted)[1]
        structure = learnt.structure(groups.population)
        parts = structure.split(picture_space(structure).to_values(np.array(learnt.location)))
        owners = (
            np.zeros(len(rows), int) if predictors.parents is None else predictors.parents[rows]
        )
        owners = np.unique(owners, return_inverse=True)[1]
        effects = parts.parent_sd.sum() * rng.normal(size=(_REPLICATES, owners.max() + 1))
        shifts = learnt.design(predictors)[rows] @ parts.coefficients + effects[:, owners]
        chosen = rng.choice(len(parts.shares), shape, p=parts.shares)
        priors = structure.prior(parts.means[chosen], parts.spreads[chosen], shifts)
    else:
        chosen = rng.choice(len(prior.weights), shape, p=prior.weights)
        priors = fixed.as_blend(prior).parts[chosen]
    sizes = groups.size[rows]
    simulated = groups.population.marginal(priors, sizes).rvs(shape, random_state=rng)
    return groups.population.raw(simulated, sizes), rows


def _described(counted: Counted) -> tuple[Groups, Predictors]:
    tally = counted.tally()
    return tally.groups, describe(counted.read.keys, tally, counted.options).predictors
