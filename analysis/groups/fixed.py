"""Smoothing with one given prior, under which the groups are independent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import logsumexp

from bayescheck.analysis.criticism import conflict
from bayescheck.analysis.groups import rows
from bayescheck.analysis.groups.checks.rows import ROW_FIGURES, check_fixed_rows
from bayescheck.analysis.groups.structured import smoothing as structured
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.printed import PREMISES
from bayescheck.analysis.report import Report
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Checklist, lowest
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.model import Data, FamilyModel
from bayescheck.models.libraries import log_probability
from bayescheck.models.populations.population import Population
from bayescheck.models.priors.joint import Separate

CHECKED_GROUPS = 6

_OF_A_GROUP = frozenset({*PREMISES, "posterior", "mean", "sd", "interval", "map", "draws"})
_TIE = 1e-6
"""Relative. Under a flat prior all tables are equally probable, but for rounding."""


def read_prior(population: Population, text: str) -> tuple[Separate, GroupDistribution | Blend]:
    kind, prior = population.distribution, population.family.prior_text(text).bind({})
    found = prior.priors[0].conjugate if isinstance(prior, Separate) else None
    parts = found.distributions if isinstance(found, Mixture) and found.proper else (found,)
    if not (isinstance(prior, Separate) and all(isinstance(part, kind) for part in parts)):
        raise InputError(
            f"A table of these groups takes a {kind.__name__} prior, or a mixture of them, not "
            f"{prior}."
        )
    if isinstance(found, GroupDistribution):
        return prior, found
    assert isinstance(found, Mixture)
    return prior, as_blend(found)


def smooth(groups: Groups, text: str, settings: Settings) -> Smoothed:
    population, interval = groups.population, settings.interval
    prior, distribution = read_prior(population, text)
    if isinstance(distribution, Blend):
        smoothed = structured.given(groups, distribution, settings)
    else:
        table = rows.fixed_rows(groups, distribution, interval)
        posteriors = population.update(distribution, groups.x, groups.size)
        smoothed = Smoothed("fixed", groups, table, distribution, joint=posteriors)
    if not settings.check:
        return smoothed
    chosen = rows.spread_of(groups.raw, groups.size, CHECKED_GROUPS)
    checklist = smoothed.checklist
    if not isinstance(distribution, Blend):
        checks = check_fixed_rows(groups, distribution, smoothed.rows, interval)
        checklist = Checklist(tuple(checks), ROW_FIGURES)
    models = {}
    for i in chosen:
        family, data = population.as_family(groups.x[[i]], groups.size[[i]])
        models[i] = FamilyModel(family, prior, Data.of(family, data))
    checklist += of_premises(groups, one_by_one(groups, models, settings))
    return replace(smoothed, checklist=checklist, checked=chosen)


def one_by_one(
    groups: Groups, models: Mapping[int, FamilyModel], settings: Settings
) -> dict[int, Report]:
    """Each of some groups as a fit of its own."""
    seeds = np.random.default_rng(settings.seed).integers(2**32, size=len(models)).tolist()
    largest, reports = max(models, key=lambda i: groups.size[i]), {}
    for (i, model), seed in zip(models.items(), seeds, strict=True):
        # The plain model is slow to build, and is the same code for every group.
        only = _OF_A_GROUP if i == largest else _OF_A_GROUP - {"model"}
        reports[i] = crosscheck(model, settings=replace(settings, seed=seed, only=only))
    return reports


def of_premises(groups: Groups, reports: Mapping[int, Report]) -> Checklist:
    """Those fits vouch for the model behind every row."""
    by_name: dict[str, list[tuple[int, Check]]] = {}
    for i, report in reports.items():
        for check in report.checklist.checks:
            by_name.setdefault(check.name, []).append((i, check))
    return Checklist(tuple(_merged(found, groups) for found in by_name.values()), PREMISES)


def as_blend(mixture: Mixture) -> Blend:
    """Its parts are of one kind."""
    kind = cast(type[GroupDistribution], type(mixture.distributions[0]))
    fields = np.transpose([[*vars(part).values()] for part in mixture.distributions])
    return Blend(mixture.weights, kind(*fields))


def as_mixture(prior: GroupDistribution | Blend) -> Mixture:
    if not isinstance(prior, Blend):
        return Mixture.of((1.0,), (prior,))
    return Mixture.of(tuple(prior.weights), cast(tuple[GroupDistribution], tuple(prior.each)))


def conflicts(groups: Groups, prior: GroupDistribution | Blend) -> list[Caveat]:
    """As for one fit, but on the groups' joint prior predictive probability."""
    (x, size), distribution = groups.subsample(300), as_mixture(prior)
    if not distribution.proper or not len(x):
        return []
    parts = [groups.population.marginal(part, size) for part in distribution.distributions]
    rng, shape = np.random.default_rng(0), (500, len(x))

    def log_chance(tables: Array) -> Array:
        each = np.stack([log_probability(part, tables) for part in parts], axis=-1)
        return np.asarray(logsumexp(each + distribution.log_weights, axis=-1).sum(axis=-1))

    with np.errstate(all="ignore"):
        simulated = np.array([part.rvs(shape, random_state=rng) for part in parts])
        chosen = rng.choice(len(parts), (1, *shape), p=distribution.weights)
        ours, theirs = log_chance(x), log_chance(np.take_along_axis(simulated, chosen, 0)[0])
    vague = np.nanmax(np.abs(groups.raw - distribution.mean)) < distribution.sd
    if vague or np.mean(theirs <= ours + _TIE * (1 + abs(ours))) >= conflict.LEVEL:
        return []
    low, high = distribution.ppf(np.array([0.025, 0.975]))
    seen = np.nanquantile(groups.raw, [0.025, 0.975])
    message = (
        f"The prior puts 95% of the groups between {low:.3g} and {high:.3g}, but the raw values "
        f"run from {seen[0]:.3g} to {seen[1]:.3g}; under 1 in {1 / conflict.LEVEL:.0f} tables "
        "from it are as unlikely. Smoothing with it can be worse than none. Leave out --prior to "
        "learn one."
    )
    return [Caveat(conflict.CODE, message)]


def _merged(found: list[tuple[int, Check]], groups: Groups) -> Check:
    """The worst of one check over several groups. Of the table, it covers only the premises."""
    found = [pair for pair in found if pair[1].applies] or found
    verdict = lowest(check.verdict for _, check in found)
    i, worst = next(pair for pair in found if pair[1].verdict is verdict)
    detail = f"For {groups.label(i)}, of {len(found)} fitted one by one: {worst.detail}"
    return replace(worst, detail=detail, covers=tuple(f for f in worst.covers if f in PREMISES))
