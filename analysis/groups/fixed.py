"""Smoothing with one given prior, under which the groups are independent."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis import fit
from bayescheck.analysis.criticism import conflict
from bayescheck.analysis.groups import rows
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.problem import Problem
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Verdict, overall
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.libraries import log_probability
from bayescheck.models.populations.population import Population
from bayescheck.models.priors.joint import Separate
from bayescheck.models.priors.text import PriorText

CHECKED_GROUPS = 6


def read_prior(population: Population, text: str) -> tuple[Separate, GroupDistribution]:
    family = population.family
    prior = PriorText(text, family.domains, family.default_priors).bind({})
    law = prior.priors[0].law if isinstance(prior, Separate) else None
    if not (isinstance(prior, Separate) and isinstance(law, population.law)):
        name = population.law.__name__
        raise InputError(f"A table of these groups takes a single {name} prior, not {prior}.")
    return prior, law


def smooth(groups: Groups, text: str, interval: Interval, seed: int | None) -> Smoothed:
    """With no seed, nothing is checked."""
    population = groups.population
    prior, law = read_prior(population, text)
    if not law.proper:
        for i in np.flatnonzero(groups.x * groups.size == 0)[:1000]:
            if not population.update(law, groups.x[i], groups.size[i]).proper:
                raise InputError(
                    f"Under {prior}, the posterior of group {groups.label(i)!r} is improper, as "
                    "it has too little data. Give a proper --prior, or --pool hierarchical."
                )

    def compute(x: Array, size: Array) -> Array:
        posterior = population.update(law, x, size)
        found = rows.of_law(posterior, interval)
        return np.vstack([found, _sound(posterior, found, interval) if seed is not None else x])

    *table, sound = rows.for_all(compute, groups.x, groups.size)
    smoothed = Smoothed("fixed", population, np.array(table), law)
    if seed is None:
        return smoothed
    chosen = rows.spread_of(groups.raw, groups.size, CHECKED_GROUPS)
    by_name: dict[str, list[tuple[int, Check]]] = {}
    for i, own_seed in zip(
        chosen, np.random.default_rng(seed).integers(2**32, size=len(chosen)), strict=True
    ):
        family, data = population.as_family(groups.x[[i]], groups.size[[i]])
        estimate = fit.checked(
            Problem(family, prior, family.statistics(data)), data, interval, int(own_seed)
        )
        alone = np.array([getattr(estimate.figures[0], column) for column in rows.COLUMNS])
        sound[i] *= np.allclose(smoothed.rows[:, i], alone, rtol=1e-14, atol=1e-9 * alone[1])
        for check in estimate.checks:
            by_name.setdefault(check.name, []).append((i, check))
    checks = [_merged(name, found, groups) for name, found in by_name.items()]
    if sound.all():
        detail = (
            "Every row's interval holds its stated mass. NUTS and the other checks ran on "
            f"{groups.named(chosen)}."
        )
        checks.insert(0, Check("rows", Verdict.AGREE, detail))
    else:
        detail = f"The row for {groups.label(int(sound.argmin()))} does not match its posterior."
        checks.insert(0, Check("rows", Verdict.DISAGREE, detail))
    return replace(smoothed, checks=checks, checked=chosen)


def conflicts(groups: Groups, law: GroupDistribution) -> list[Caveat]:
    """As for one fit, but on the groups' joint prior predictive probability."""
    x, size = groups.witnesses(300)
    if not law.proper or not len(x):
        return []
    predictive = groups.population.marginal(law, size)
    with np.errstate(all="ignore"):
        simulated = predictive.rvs((500, len(x)), random_state=np.random.default_rng(0))
        ours, theirs = (
            log_probability(predictive, x).sum(),
            log_probability(predictive, simulated).sum(axis=1),
        )
    vague = np.nanmax(np.abs(groups.raw - law.mean)) < law.sd
    if vague or np.mean(theirs <= ours + 1e-6 * abs(ours) + 1e-9) >= conflict.LEVEL:
        return []
    low, high = law.ppf(np.array([0.025, 0.975]))
    seen = np.nanquantile(groups.raw, [0.025, 0.975])
    message = (
        f"The prior puts 95% of the groups between {low:.3g} and {high:.3g}, but the raw values "
        f"run from {seen[0]:.3g} to {seen[1]:.3g}; under 1 in {1 / conflict.LEVEL:.0f} tables "
        "from it are as unlikely. Smoothing with it can be worse than none. Leave out --prior to "
        "learn one."
    )
    return [Caveat(conflict.CODE, message)]


def _sound(posterior: GroupDistribution, found: Array, interval: Interval) -> Array:
    """Whether the distribution function gives back each end's probability."""
    ends, tails = found[2:], np.array(interval.tails)[:, None]
    slack = 1e-7 * found[1] + 8 * np.spacing(np.abs(ends))
    holds = (posterior.cdf(ends - slack) <= tails + 1e-9) & (
        posterior.cdf(ends + slack) >= tails - 1e-9
    )
    return np.asarray(holds.all(axis=0))


def _merged(name: str, found: list[tuple[int, Check]], groups: Groups) -> Check:
    verdict = overall(check.verdict for _, check in found)
    i, example = next(pair for pair in found if pair[1].verdict is verdict)
    prefix = f"Passed on all {len(found)}. " * example.passed
    return Check(name, verdict, f"{prefix}For {groups.label(i)}: {example.detail}")
