"""The kernel of a structured population, and what stands in for it."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from bayescheck.analysis.groups.structured.reduction import matching
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.saddlepoint import quick
from bayescheck.models.populations.registry import POPULATIONS
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.structure import Structure
from bayescheck.models.populations.structured.table import GroupData

BINOMIAL, POISSON, NORMAL = POPULATIONS


def marginal(population, x, size, location, spread):
    if population is NORMAL:
        return stats.norm.logpdf(x, location, np.hypot(spread, size))
    if population is POISSON:
        return stats.nbinom.logpmf(x, spread**-2, 1 / (1 + size * np.exp(location) * spread**2))
    a, b = (1 + np.exp(location)) / spread**2, (1 + np.exp(-location)) / spread**2
    return stats.betabinom.logpmf(x, size, a, b)


def by_grid(structure, data, values):
    parts, found = structure.split(values), []
    sd = parts.parent_sd.sum()
    effects = np.linspace(-9, 9, 6001 if structure.is_nested else 1) * sd
    for unit in range(len(data.unit_weights)):
        own = data.of_units(np.array([unit]))
        shifts = (own.design @ parts.coefficients)[:, None] + effects
        locations = structure.link.to_free(parts.means) + shifts[..., None]
        x, size = own.x[:, None, None], own.size[:, None, None]
        each = marginal(structure.population, x, size, locations, parts.spreads)
        logs = special.logsumexp(each, b=parts.shares, axis=-1).sum(axis=0)
        found.append(special.logsumexp(logs - (effects / (sd or 1)) ** 2 / 2))
    return np.array(found)


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("components", [1, 2, 3])
@pytest.mark.parametrize("population", POPULATIONS, ids=lambda one: one.fields[0])
def test_heights_and_slopes(population, components, is_nested):
    rng, structure = (
        np.random.default_rng(components),
        Structure(population, components, is_nested, ("z",)),
    )
    counts = np.array([1, 2, 5, 12])
    size = np.ceil(rng.lognormal(5, 2, 20))
    x = rng.binomial(size.astype(int), special.expit(rng.normal(-3, 1, 20)))
    if population is NORMAL:
        x, size = rng.normal(-3, 1, 20), size**-0.5
    data = GroupData.of(x, size, rng.normal(size=(20, 1)), counts[: 4 * is_nested])
    centre = np.repeat(
        [-3, -1, -1.5, -0.5, 0], [components, components, components - 1, is_nested, 1]
    )
    first, second = centre + rng.normal(0, 0.5, (2, len(centre)))

    def ours(free):
        return TableLikelihood(structure, data).rows(structure.space.to_values(free))

    def theirs(free):
        return by_grid(structure, data, structure.space.to_values(free))

    assert (ours(first) - ours(second))[:, 0] == pytest.approx(
        theirs(first) - theirs(second), abs=1e-5
    )
    step = 1e-4 * (second - first)
    slopes = (theirs(first + step) - theirs(first - step)) / 2e-4
    assert ours(first)[:, 1:] @ (second - first) == pytest.approx(slopes, rel=1e-4, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.3, 0.1, 0.02])
@pytest.mark.parametrize("effect", [-2, 0.5, 1.85, 3])
def test_a_parent_far_from_the_mean_is_not_taken_for_many_outliers(effect, spread):
    rng, structure = np.random.default_rng(0), Structure(BINOMIAL, 2, True)
    size = np.ceil(rng.lognormal(7, 2, 30))
    x = rng.binomial(size.astype(int), special.expit(-6.9 + effect))
    data = GroupData.of(x, size, np.empty((30, 0)), np.array([30]))
    values = [
        np.array([0.001, far, spread, 0.36, 0.02, 1.2]) for far in (0.011, 0.014, 0.017, 0.02)
    ]
    ours = [TableLikelihood(structure, data).rows(row)[0, 0] for row in values]
    theirs = [by_grid(structure, data, row)[0] for row in values]
    assert np.diff(ours) == pytest.approx(np.diff(theirs), abs=1e-5)


@pytest.mark.parametrize("x, size", [(3, 10), (2e10, 1e12), (1e12 - 1, 1e12), (0, 1e9)])
@pytest.mark.parametrize("spread", [1e-3, 0.3, 5])
def test_nothing_cancels_in_large_counts(x, size, spread):
    def exact(mean):
        with mpmath.workdps(50):
            mean, square = mpmath.mpf(mean), mpmath.mpf(spread) ** 2
            a, b = 1 / (square * (1 - mean)), 1 / (square * mean)
            return mpmath.log(mpmath.beta(a + x, b + (size - x)) / mpmath.beta(a, b))

    data = GroupData.of([x], [size], np.empty((1, 0)), np.zeros(0, int))
    ours = [
        TableLikelihood(Structure(BINOMIAL), data).rows([mean, spread])[0, 0]
        for mean in (0.02, 0.021)
    ]
    assert ours[1] - ours[0] == pytest.approx(float(exact(0.021) - exact(0.02)), rel=1e-9, abs=1e-6)


@pytest.mark.parametrize("shape", [0.1, 1.9, 2, 5, 300, 1e9])
def test_quick_tails_are_within_their_stated_error(shape):
    a, scores = np.array([shape]), np.linspace(-4, 4, 17)
    for exact in Gamma(a, 3 * a), Beta(a, 40 * a), Beta(a, a), Beta(3 * a, a):
        at = exact.free_ppf(special.ndtr(scores))
        with np.errstate(all="ignore"):
            below, again = quick(exact).free_cdf(at), quick(exact).free_ppf(special.ndtr(scores))
        assert special.ndtri(below) == pytest.approx(scores, abs=0.01)
        assert special.ndtri(exact.free_cdf(again)) == pytest.approx(scores, abs=0.01)


def test_matching_finds_few_columns_with_positive_weights():
    places = np.random.default_rng(0).uniform(0, 1, 500)
    matrix = np.exp(np.outer(np.linspace(-3, 3, 40), places))
    kept, weights = matching(matrix, matrix.sum(axis=1), 1e-4, np.ones(500))
    assert len(kept) <= 12 and (weights > 0).all()
    assert matrix[:, kept] @ weights == pytest.approx(matrix.sum(axis=1), abs=1e-4)
