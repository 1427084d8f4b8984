"""The marks that the figures of `smooth` and `compare` get."""

from typing import Any

import numpy as np

from truth import marks, ranking
from truth.axes import Array
from truth.hierarchy import Groups, Hierarchy
from truth.law import Resolution
from truth.marks import FIGURE, HIERARCHICAL_ROW, Mark, Marks
from truth.populations import population_of
from truth.priors import Component
from truth.problem import Problem

SAMPLED = "sampled"  # the prefix of figures that are held only to the oracle's draws
SPREAD_DRAWS = 20_000  # at each resolution
LIGHTEST_NODE = 1e-12  # the 1e4 nodes or fewer that are lighter cannot move a tail probability
CLEAR_PEAK = 1e-3  # a marginal likelihood this far above its limits has a maximum


def _fixed(
    problem: Problem, rows: ranking.Rows, groups: Groups, prior: Array, at: Resolution
) -> Marks:
    population = groups.population
    a, b = population.update(*prior, groups.x, groups.n)
    laws = [population.law(*pair, at) for pair in zip(a, b, strict=True)]
    for row, law, mean, variance in zip(rows, laws, *population.moments(a, b), strict=True):
        name = row["group"]
        yield from marks.under(name, marks.moments(row, (mean, variance**0.5), law.spread, FIGURE))
        for key, p in marks.tails(problem.mass).items():
            yield f"{name}.{key}", marks.quantile(row[key], law.cdf, p, FIGURE * law.spread)
    if problem.function == "compare":
        repeated = (np.repeat(one[:, None], SPREAD_DRAWS, axis=1) for one in (a, b))
        draws = population.draw(np.random.default_rng(0), *repeated)
        yield from ranking.independent(problem, rows, population, laws, draws)


def _hierarchical_row(
    row: dict[str, Any], i: int, hierarchy: Hierarchy, draws: Array, mass: float
) -> Marks:
    groups, (a, b, weights) = hierarchy.groups, hierarchy.mixture
    population = groups.population
    a, b = population.update(a, b, groups.x[i], groups.n[i])
    means, variances = population.moments(a, b)
    mean = weights @ means
    sd = (weights @ (variances + (means - mean) ** 2)) ** 0.5
    truth = tuple(x if hierarchy.has_moment(i, k) else None for k, x in ((1, mean), (2, sd)))
    spread = ranking.spread_of(population.axis.x(draws[:SPREAD_DRAWS]))
    # Piled against a bound, the bulk has no width, and the mean lies in the thin tail beside it.
    median = np.median(population.axis.x(draws[:SPREAD_DRAWS]))
    for_mean = max(spread, min(abs(mean - median), sd))
    yield from marks.moments(row, truth, for_mean, HIERARCHICAL_ROW)
    held = weights > LIGHTEST_NODE
    cdf = np.vectorize(lambda x: weights[held] @ population.cdf(x, a[held], b[held]), otypes="d")
    # The usual slack is a fifth of a 99.99% interval's tail, which would excuse 0.1 sd.
    slack = min(marks.TAIL_PROBABILITY, HIERARCHICAL_ROW * (1 - mass) / 2)
    for key, p in marks.tails(mass).items():
        yield key, marks.quantile(row[key], cdf, p, HIERARCHICAL_ROW * spread, slack)


def _hierarchical(problem: Problem, record: dict[str, Any], hierarchy: Hierarchy) -> Marks:
    for i, (name, mode) in enumerate(zip(hierarchy.priors, hierarchy.modes(), strict=True)):
        entry, law = record["parameters"][name], hierarchy.marginal(i)
        yield from marks.under(name, marks.parameter(entry, law, mode, None, problem.mass, False))
    groups, (a, b, weights), rows = hierarchy.groups, hierarchy.mixture, record["groups"]
    rng, ranked = np.random.default_rng(hierarchy.at.nodes), problem.function == "compare"
    nodes = rng.choice(len(a), marks.DRAWS if ranked else SPREAD_DRAWS, p=weights)
    given = groups.population.update(a[nodes], b[nodes], groups.x[:, None], groups.n[:, None])
    draws = groups.population.draw(rng, *given)
    for i, row in enumerate(rows):
        own = _hierarchical_row(row, i, hierarchy, draws[i], problem.mass)
        yield from marks.under(row["group"], own)
    if ranked:
        yield from marks.under(SAMPLED, ranking.sampled(problem, rows, groups.population, draws))


def _empirical_prior(got: dict[str, float] | None, groups: Groups, at: Resolution) -> Mark:
    """A fall of d²/2 in the marginal likelihood is a miss of d standard errors."""
    best, limit = groups.best_likelihood(at)
    if got is None:
        return Mark(None, "a maximum" if best > limit + CLEAR_PEAK else None)
    fall = best - float(groups.log_likelihood(*map(np.array, got.values())))
    truth = f"a log likelihood {fall:.3g} higher"
    # A prior that beats the oracle's shows the oracle to be at fault.
    return Mark(got, truth, (2 * max(fall, 0)) ** 0.5 / FIGURE if fall > -(FIGURE**2) else np.nan)


def mark_table(problem: Problem, record: dict[str, Any], at: Resolution) -> Marks:
    call, (x, n) = problem.call, (np.array(problem.table[key], dtype=float) for key in "xn")
    groups = Groups(population_of(call, x, n), x, n)
    if call.get("pool") == "empirical":
        yield "prior", _empirical_prior(record["prior"], groups, at)
    if record["method"] == "hierarchical":
        # The default hyperprior comes from the data, and the product prints it.
        hyperprior = call.get("hyperprior") or record["inputs"]["hyperprior"]
        yield from _hierarchical(problem, record, Hierarchy(groups, hyperprior, at))
        return
    # An empirical prior has its own mark, so its rows are held to the prior as printed.
    prior = Component.read(call["prior"]).arguments if "prior" in call else record["prior"]
    pair = groups.population.default if call.get("pool") == "none" else list(prior.values())
    yield from _fixed(problem, record["groups"], groups, np.array(pair), at)
