"""Smoothing under a structured population: one that is learnt now, was saved, or is given."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import cast

import numpy as np

from bayescheck.analysis.groups.checks.rows import ROW_FIGURES, check_update
from bayescheck.analysis.groups.distinct import Distinct, Indices
from bayescheck.analysis.groups.structured import population
from bayescheck.analysis.groups.structured.check_rows import check_rows
from bayescheck.analysis.groups.structured.fitting import Fit
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.structured.nodes import Nodes
from bayescheck.analysis.groups.structured.posterior import learn
from bayescheck.analysis.groups.structured.rows import Averaging
from bayescheck.analysis.groups.structured.search import FEWEST_GROUPS, MOST_COMPONENTS, Search
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.parameters import POSITIVE
from bayescheck.models.populations.structured import prior
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.shape import Predictors, Shape, picture_space
from bayescheck.models.populations.structured.structure import Structure
from bayescheck.models.populations.structured.table import GroupData

_TIERS = 10_000, 100_000, 1_000_000
"""Terms of the likelihood. Of many groups, few are sensitive to the hyperparameters."""
_LEAST_RANGE = 1.05
"""Of the largest size to the smallest, for a trend to be looked for."""
_STEPS, _NEAR = 30, 1.0
"""The whole table is climbed to within so many sds, and its reduction from there."""


@dataclass(frozen=True)
class Earlier:
    """A population that was learnt from another table, and that table's groups in known parents."""

    shape: Shape
    siblings: GroupData | None = None
    """With their covariates as `shape` centres them."""
    parents: Indices | None = None
    """Of the siblings, by the numbers that the new groups' have."""


@np.errstate(all="ignore")
def learnt(
    groups: Groups, predictors: Predictors, components: range, hyperprior: str, settings: Settings
) -> Smoothed | None:
    """None if one plain population will do. With one component, no trend is looked for either."""
    seen = np.flatnonzero(groups.size > 0)
    asked = Structure(groups.population, 1, predictors.parents is not None, predictors.names)
    largest = replace(asked, components=MOST_COMPONENTS, covariates=())
    taken = {*replace(largest, components=1).space.names, *largest.space.names}
    if clashes := taken.intersection(asked.covariates):
        raise InputError(
            f"A covariate cannot be called {min(clashes)!r}, as a hyperparameter is. Rename it."
        )
    is_plain = not (asked.is_nested or asked.covariates)
    most = components.stop - 1 if len(seen) >= FEWEST_GROUPS else components.start
    if is_plain and (most == 1 or not len(seen)):
        return None
    if not len(seen):
        raise InputError("No group has any data to learn a prior from. Give --prior.")
    size_range = [float(end(predictors.sizes[seen])) for end in (np.min, np.max)]
    design = predictors.matrix(size_range)
    centres = design[seen].mean(axis=0)
    design -= centres
    rows = groups.rows if np.ndim(groups.rows) == 0 else groups.rows[seen]
    data = by_parent(groups, design, predictors.parents, seen)[0]
    has_range = size_range[1] > _LEAST_RANGE * size_range[0] and len(seen) >= FEWEST_GROUPS
    trend = predictors.trend if has_range and predictors.trend not in asked.covariates else None
    search = Search(asked, data, prior.unit_of(asked, data, rows), trend)
    found = search.found(components.start, most)
    if is_plain and found.structure == asked:
        return None

    structure, width = found.structure, len(found.structure.covariates)
    data = replace(data, design=np.ascontiguousarray(data.design[:, :width]))
    likelihood, places = arranged(structure, groups, design[:, :width], predictors.parents)
    fit = Fit.at(likelihood, found.point, found.scales).climbed(_STEPS, _NEAR)
    texts = prior.default_texts(
        structure, data, rows, found.point, found.scales
    ) | prior.stated_texts(structure, hyperprior)
    posterior = learn(fit, data, texts, settings)
    nodes = Nodes(structure, cache(posterior.weighted))
    smoothed = _smoothed(groups, Averaging(likelihood, nodes), places, fit.leverages, settings)
    free, weights = picture_space(structure).to_free(nodes.whole[0]), nodes.whole[1]
    shape = Shape(
        structure.components,
        structure.is_nested,
        list(structure.covariates),
        centres[:width].tolist(),
        found.has_trend,
        size_range if found.has_trend else None,
        found.gain,
        (weights @ free).tolist(),
        np.cov(free.T, aweights=weights).tolist(),
    )
    return replace(
        smoothed,
        checklist=posterior.checklist + smoothed.checklist if settings.check else Checklist(),
        caveats=[*posterior.caveats, *smoothed.caveats],
        hyperprior=posterior.model.prior,
        report=posterior.report,
        shape=shape,
    )


@np.errstate(all="ignore")
def applied(
    groups: Groups, predictors: Predictors, earlier: Earlier, settings: Settings
) -> Smoothed:
    """The new groups inform their parents, but not the hyperparameters."""
    averaging, places = saved(groups, predictors, earlier)
    structure, (values, weights) = averaging.nodes.structure, averaging.nodes.sequences(256, 0)
    slopes = averaging.likelihood.rows(averaging.nodes[0].values[:, 0])[:, 1:]
    covariance = np.cov(structure.space.to_free(values).T, aweights=weights)
    smoothed = _smoothed(
        groups, averaging, places, np.vecdot(slopes @ covariance, slopes), settings
    )
    return replace(smoothed, method="fixed", shape=earlier.shape)


def saved(groups: Groups, predictors: Predictors, earlier: Earlier) -> tuple[Averaging, Indices]:
    shape, parents = earlier.shape, predictors.parents
    structure, design, every = shape.structure(groups.population), shape.design(predictors), groups
    if (siblings := earlier.siblings) is not None:
        assert parents is not None and earlier.parents is not None
        x, size = np.append(groups.x, siblings.x), np.append(groups.size, siblings.size)
        every, design = replace(groups, x=x, size=size), np.vstack([design, siblings.design])
        parents = np.append(parents, earlier.parents)
    likelihood, places = arranged(structure, every, design, parents if shape.has_parents else None)
    nodes = Nodes(structure, cache(partial(shape.sequence, groups.population)))
    return Averaging(likelihood, nodes), places[: len(groups.x)]


@np.errstate(all="ignore")
def given(groups: Groups, mixture: Blend, settings: Settings) -> Smoothed:
    averaging, places = known(groups, mixture)
    smoothed = _smoothed(groups, averaging, places, np.zeros(places.max() + 1), settings)
    return replace(smoothed, method="fixed", prior=mixture)


def known(groups: Groups, mixture: Blend) -> tuple[Averaging, Indices]:
    """A given mixture is a structured population whose hyperparameters have one value."""
    structure = Structure(groups.population, len(mixture.weights))
    values = np.concatenate(
        [*groups.population.hyperparameters(mixture.parts), mixture.weights[1:]]
    )
    likelihood, places = arranged(structure, groups, np.empty((len(groups.x), 0)), None)
    nodes = Nodes(structure, lambda *_: (values[None], np.ones(1)))
    return Averaging(likelihood, nodes, is_exact=True), places


def by_parent(
    groups: Groups, design: Array, parents: Array | None, which: Indices
) -> tuple[GroupData, Indices]:
    """Some groups, with each parent's together; and the order that they are then in."""
    counts = np.zeros(0, int)
    if parents is not None:
        which = which[np.argsort(parents[which], kind="stable")]
        counts = np.bincount(parents[which])
    return GroupData.of(
        groups.x[which], groups.size[which], design[which], counts[counts > 0]
    ), which


def arranged(
    structure: Structure, groups: Groups, design: Array, parents: Array | None
) -> tuple[TableLikelihood, Indices]:
    """And each group's place. Without parents, groups that are alike share one."""
    if parents is not None:
        data, order = by_parent(groups, design, parents, np.arange(len(parents)))
        return TableLikelihood(structure, data), np.argsort(order)
    distinct = Distinct.of(groups.x, groups.size, *design.T)
    data = by_parent(groups, design, None, distinct.first)[0]
    data = replace(data, weights=np.bincount(distinct.inverse).astype(float))
    return TableLikelihood(structure, data), distinct.inverse


def _smoothed(
    groups: Groups, averaging: Averaging, places: Indices, leverages: Array, settings: Settings
) -> Smoothed:
    data, interval = averaging.likelihood.data, settings.interval
    order = np.argsort(-leverages)
    before = np.cumsum(np.bincount(data.owners)[order]) * (averaging.likelihood.work / len(data.x))
    parts = np.split(order, np.searchsorted(before, _TIERS) + 1)
    tiers = [averaging.settled(units, interval) for units in parts if len(units)]
    joint = Structured(groups, averaging, places, tiers)
    table = joint.of(partial(averaging.summaries, np.array(interval.tails)))
    caveats = _withhold_infinite(joint, table)
    typical = population.typical(averaging)
    smoothed = Smoothed("hierarchical", groups, table, typical, caveats=caveats, joint=joint)
    if not settings.check:
        return smoothed
    checks = check_rows(joint, table, interval), population.check(averaging, typical)
    update = replace(check_update(groups, cast(GroupDistribution, typical.parts[0])), covers=())
    checklist = Checklist((*checks, update), (*ROW_FIGURES, "population_prior"))
    return replace(smoothed, checklist=checklist)


def _withhold_infinite(joint: Structured, table: Array) -> list[Caveat]:
    """With no data in its parent, a Poisson rate's variance grows faster with the parents' sd than
    the hyperprior falls."""
    data = joint.likelihood.data
    if not (data.is_nested and joint.likelihood.structure.link == POSITIVE):
        return []
    is_unseen = (np.bincount(data.owners, data.size) == 0)[data.owners[joint.places]]
    table[1, is_unseen] = np.nan
    message = (
        f"The sd is withheld for {is_unseen.sum():,} of the groups: with no exposure in their "
        "parents, it does not exist. Use the interval."
    )
    return [Caveat("withheld", message)] if is_unseen.any() else []
