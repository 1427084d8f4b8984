"""Smoothing with a prior learnt from the groups: hierarchical, or by maximum likelihood."""

import re
from dataclasses import replace

import numpy as np

from bayescheck.analysis.fit import Estimate, multimodal
from bayescheck.analysis.groups import fixed, rows
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.problem import Target
from bayescheck.analysis.references import summaries as figures
from bayescheck.analysis.references.solve import by_quadrature
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.model import Spec
from bayescheck.models.populations.population import Population
from bayescheck.models.priors.component import FLAT_ON, law_text
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.priors.text import PriorText

CHECKED_GROUPS = 8


def with_hyperprior(groups: Groups, text: str) -> tuple[Groups, JointPrior]:
    """The hyperprior decides whether the hyperparameters are (mean, spread) or (alpha, beta)."""
    if not groups.size.any():
        raise InputError("No group has any data to learn a prior from. Give --prior.")
    by_shape = groups.population.law is not Normal and bool(
        re.search(r"(^|;)\s*(alpha|beta)\s*[~=]", text)
    )
    population = replace(groups.population, by_shape=by_shape)
    defaults = population.default_hyperpriors(groups.x, groups.size)
    return replace(groups, population=population), PriorText(
        text, population.domains, defaults
    ).bind({})


def hierarchical(groups: Groups, text: str, interval: Interval, seed: int | None) -> Smoothed:
    """With no seed, nothing is checked."""
    groups, hyperprior = with_hyperprior(groups, text)
    from bayescheck.analysis.references.quadrature.grid import DivergentError

    population, names = groups.population, list(groups.population.domains)
    target = Target.of(Spec(hyperprior, population.likelihood(groups.x, groups.size)))
    try:
        reference = by_quadrature(target, jacobian=True)
    except DivergentError:
        if hyperprior.proper:
            raise InputError(
                "These counts are too large to pool in floats. Give --prior."
            ) from None
        raise InputError(
            f"The posterior is improper under {hyperprior}. Give proper hyperpriors."
        ) from None
    assert reference.quadrature is not None
    chosen = rows.spread_of(groups.raw, groups.size, CHECKED_GROUPS)
    averaging, change = rows.fine_enough(
        reference.quadrature, population, groups.x[chosen], groups.size[chosen], interval
    )
    table = rows.for_all(
        lambda x, size: averaging.rows(population, x, size, interval),
        groups.x,
        groups.size,
        4 * len(averaging.bulk.weights),
    )
    printed = [figures.of_marginal(law, interval) for law in reference.marginals]
    estimate = Estimate(names, reference, printed, caveats=multimodal(names, reference.basins))
    law = _average_prior(population, rows.Cells.of(reference.quadrature, (8, 8), tails=True))
    smoothed = Smoothed(
        "hierarchical", population, table, law, (), estimate.caveats, (), hyperprior, estimate
    )
    if seed is None:
        return smoothed
    from bayescheck.analysis import crosscheck
    from bayescheck.analysis.checks.draws import Expected
    from bayescheck.analysis.groups import witness

    def draw_rates(values: Array, rng: np.random.Generator) -> Array:
        return groups.draw(values, rng, chosen)

    expected = [
        Expected(
            f"group {groups.label(i)}",
            2 + place,
            mean,
            sd,
            dict(zip(interval.tails, ends, strict=True)),
            slack=rows.TOLERANCE * sd,
        )
        for place, (i, (mean, sd, *ends)) in enumerate(zip(chosen, table.T[chosen], strict=True))
    ]
    peak, found = crosscheck.check_mode(target.density, target.starts, reference.mode)
    rng = np.random.default_rng(seed)
    sampled = crosscheck.check_sampler(
        target, names, reference.marginals, reference.basins, rng, expected, draw_rates
    )
    settled = change <= rows.TOLERANCE and np.isfinite(table).all()
    detail = (
        f"A finer grid moves the rows by {change:.1g} sd. The draws check covers "
        f"{groups.named(chosen)}."
    )
    checks = [
        witness.check_likelihood(groups, hyperprior, reference.quadrature.peaks[0].point),
        witness.check_update(groups, law),
        crosscheck.check_quadrature(reference),
        Check("rows", Verdict.AGREE if settled else Verdict.INCONCLUSIVE, detail),
        peak,
        *sampled.checks,
    ]
    estimate = replace(estimate, find_map=found, sample=sampled.sample)
    return replace(smoothed, checks=checks, checked=chosen, hyperparameters=estimate)


def empirical(groups: Groups, interval: Interval, seed: int | None) -> Smoothed:
    """The prior of greatest marginal likelihood, or the hierarchical answer if there is none."""
    groups, flat = with_hyperprior(
        groups, "; ".join(f"{name} ~ {FLAT_ON[d]}" for name, d in groups.population.domains.items())
    )
    from bayescheck.analysis.references.quadrature import peaks

    population = groups.population
    target = Target.of(Spec(flat, population.likelihood(groups.x, groups.size)))
    density = target.density.natural
    found = (
        peaks.find_peaks(density, target.landmarks)
        if groups.x.any() or population.law is Normal
        else []
    )
    events = (
        0
        if population.law is Normal
        else max(groups.x.sum(), groups.size.sum() * (population.law is Beta))
    )
    # The likelihood levels off as the spread vanishes; a peak has to stand clear of that level.
    if found and not found[0].on_edge:
        level = density.log(np.array([found[0].point[0], found[0].point[1] - 30]))[0]
        clear = found[0].height > level + 1e-6 + 1e-12 * (abs(level) + events)
    if not found or found[0].on_edge or not clear:
        smoothed = hierarchical(groups, "", interval, seed)
        message = (
            "No prior maximises the marginal likelihood: the groups have no events, differ by no "
            "more than chance, or are each all-or-nothing. This is the hierarchical answer."
        )
        return replace(smoothed, caveats=[Caveat("no-empirical-prior", message), *smoothed.caveats])
    best = peaks.highest(density, found[:1])
    law = population.prior(*density.values(found[0].point)[0])
    smoothed = replace(fixed.smooth(groups, law_text(law), interval, seed), method="empirical")
    if seed is None:
        return smoothed
    from bayescheck.analysis import crosscheck
    from bayescheck.analysis.groups import witness

    # From several spreads, since a climb that reaches the level stretch cannot come back.
    starts = [target.starts[0] + [0, step] for step in (0, -1.5, -3, -5, 1.5)]
    peak, _ = crosscheck.check_mode(density, starts, best)
    likelihood = witness.check_likelihood(groups, flat, found[0].point)
    learnt = [replace(check, name=f"prior {check.name}") for check in (likelihood, peak)]
    return replace(smoothed, checks=[*learnt, *smoothed.checks])


def _average_prior(population: Population, cells: rows.Cells) -> GroupDistribution:
    each = population.prior(*cells.points)
    mean = cells.weights @ each.mean.mean(axis=-1)
    variance = cells.weights @ (each.sd**2 + (each.mean - mean) ** 2).mean(axis=-1)
    return population.law.matching(float(mean), float(variance))
