"""Large tables of groups that hardly differ, whose figures are mostly interpolated."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from dense_grid import DenseGrid
from scipy import special, stats

import bayescheck as bc
from bayescheck.analysis.groups.checks import averaged_ranking
from bayescheck.analysis.groups.checks.sample import deciding_rows
from bayescheck.analysis.groups.skeleton import Skeleton, interpolated

COUNT = 1500
CLOUD = np.random.default_rng(0).standard_t(5, (2, 25_000)) / 3
TABLES = {
    "beta": ({"successes": "x", "trials": "size"}, "mean ~ Beta(2, 20)", stats.beta(2, 20)),
    "gamma": ({"values": "x", "exposure": "size"}, "mean ~ Gamma(2, 1)", stats.gamma(2)),
    "normal": ({"values": "x", "errors": "size"}, "mu ~ Normal(0, 1)", stats.norm()),
}
RATE = 0.05


def smooth_function(points):
    return np.array([np.exp(points[0]) * np.cos(points[1]), special.expit(points.sum(axis=0))])


@pytest.mark.parametrize(
    "points",
    [CLOUD, CLOUD * [[1], [0]], np.array([CLOUD[0], np.sign(CLOUD[1])]), CLOUD[[0, 0]]],
    ids=["a cloud", "one size", "two sizes", "a diagonal"],
)
def test_a_smooth_function_follows_from_a_few_points(points):
    asked = []

    def compute(rows):
        asked.extend(rows)
        return smooth_function(points[:, rows])

    found = interpolated(compute, points, lambda _: 1e-5, cost=100)
    assert np.abs(found - smooth_function(points)).max() < 1e-5
    assert len(set(asked)) == len(asked) < points.shape[1] / 10


@pytest.mark.parametrize("beyond", [2.0, np.nan])
def test_a_step_is_not_smoothed_over(beyond):
    exact = np.where(CLOUD[:1] > 0.4, beyond, CLOUD[1:])
    found = interpolated(lambda rows: exact[:, rows], CLOUD, lambda _: 1e-5, cost=100)
    np.testing.assert_allclose(found, exact, atol=1e-5)


def test_weights_on_the_skeleton_sum_over_every_point():
    skeleton, copies = Skeleton.of(CLOUD, widest=1), 1.0 + np.arange(CLOUD.shape[1]) % 3
    found = smooth_function(CLOUD[:, skeleton.rows]) @ skeleton.weights(copies)
    assert found == pytest.approx(smooth_function(CLOUD) @ copies, rel=1e-6)


@pytest.mark.parametrize("error", [1e-3, np.nan])
def test_a_figure_out_of_line_is_always_among_those_checked(error):
    printed, wrong = smooth_function(CLOUD), np.arange(7, 25_000, 5000)
    assert len(deciding_rows(CLOUD, printed, 1e-4)) < 3000
    printed[1, wrong] += error
    assert set(wrong) <= set(deciding_rows(CLOUD, printed, 1e-4))


@cache
def one_rate(kind):
    rng = np.random.default_rng(0)
    size = np.ceil(rng.lognormal(5, 1.2, COUNT))
    if kind == "normal":
        return rng.normal(RATE, size**-0.5), size**-0.5
    return rng.binomial(size.astype(int), RATE) if kind == "beta" else rng.poisson(
        size * RATE
    ), size


def compared(kind, **options):
    (x, size), (roles, first, _) = one_rate(kind), TABLES[kind]
    hyperprior = f"{first}; {'tau' if kind == 'normal' else 'spread'} ~ HalfNormal(0.5)"
    table = pd.DataFrame({"g": range(COUNT), "x": x, "size": size})
    return bc.compare(table, by="g", hyperprior=hyperprior, seed=1, **roles, **options)


@cache
def screened(kind):
    return compared(kind, above=RATE, baseline="0")


def oracle(kind, count, rows):
    """The mean's axis reaches 5 sd either way, in `count` steps. The threshold lies midway between
    two of them, as a tail is all but a step there when the spread is near 0."""
    x, size = one_rate(kind)
    if kind == "normal":
        link, centre, sd = np.positive, np.average(x, weights=size**-2), (size**-2).sum() ** -0.5
    else:
        link = special.logit if kind == "beta" else np.log
        centre, sd = link(x.sum() / size.sum()), x.sum() ** -0.5
    step = 10 * sd / count
    places = np.arange(count) - count // 2 + np.round((centre - link(RATE)) / step) + 0.5
    axes = link(RATE) + step * places, np.arange(-12, -1.5, 0.25)
    return DenseGrid(kind, x, size, *axes, (TABLES[kind][2], stats.halfnorm(0, 0.5)), rows=rows)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TABLES)
def test_rows_and_tails_match_a_dense_grid(kind):
    result, rows = screened(kind), np.arange(0, COUNT, 100)
    grid, table = oracle(kind, 50, rows), result.table.iloc[rows]
    assert result.verdict == "agree"
    grid.assert_holds(table[["mean", "sd", "lower", "upper"]].to_numpy().T)
    np.testing.assert_allclose(1 - table.prob_above, grid.cdf(RATE), atol=5e-4, rtol=0)


@pytest.mark.slow
def test_the_ranking_and_the_lifts_match_a_dense_grid():
    """A Normal ranking hardly depends on the mean, so few steps of it serve."""
    table, grid = screened("normal").table, oracle("normal", 8, slice(None))
    best, top = np.zeros(COUNT), 0.0
    for weight, means, sds in zip(grid.weights, *grid.each.args, strict=True):
        if weight > 1e-7:
            u, step = np.linspace(
                (means + sds).max() - 2 * sds.max(), (means + 7 * sds).max(), 60, retstep=True
            )
            z = (u[:, None] - means) / sds
            logs = special.log_ndtr(z)
            wins = np.exp(logs.sum(axis=1, keepdims=True) - logs - z * z / 2) / sds
            wins *= weight * step / np.sqrt(2 * np.pi)
            best, top = best + wins.sum(axis=0), top + u @ wins.sum(axis=1)
    assert np.abs(table.prob_best - best).sum() < 0.002  # as the manual states it
    losses = top - grid.weights @ grid.each.mean()
    assert (np.abs(table.expected_loss - losses) < 0.005 * table["sd"]).all()
    means, sds = grid.each.args
    for column, level in (("lift_lower", 0.025), ("lift_upper", 0.975)):
        scores = (table[column].to_numpy() - means + means[:, :1]) / np.hypot(sds, sds[:, :1])
        assert np.abs(grid.weights @ special.ndtr(scores) - level)[1:].max() < 5e-4


@pytest.mark.slow
def test_a_fault_in_the_interpolation_fails_every_figure_that_it_touches(monkeypatch):
    honest, honest_check = Skeleton.spread, averaged_ranking.whole_contest

    def bent(skeleton, values):
        """Right wherever a group was worked out, as a polynomial of too low a degree is."""
        found = honest(skeleton, values) * 1.02
        found[:, skeleton.rows] = values
        return found

    def unbent(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Skeleton, "spread", honest)
            return honest_check(*arguments)

    monkeypatch.setattr(Skeleton, "spread", bent)
    monkeypatch.setattr(averaged_ranking, "whole_contest", unbent)
    checks = compared("normal", above=RATE, baseline="0").checks
    failed = {check.name for check in checks if check.verdict == "disagree"}
    assert failed >= {"rows", "above", "P(best)", "lift interval", "P(better)"}
