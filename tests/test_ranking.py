"""`compare`: P(best), expected losses and lifts, and the checks on them."""

from dataclasses import replace
from functools import cache

import mpmath
import numpy as np
import pandas as pd
import pytest
from dense_grid import DenseGrid
from scipy import integrate, optimize, special, stats

import bayescheck as bc
from bayescheck.analysis.groups import averaged_ranking, fixed, gauss, learnt
from bayescheck.analysis.groups.checks import ranking as ranking_checks
from bayescheck.analysis.groups.compare import Comparison, Ranking
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.settings import Settings
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.populations.registry import POPULATIONS
from bayescheck.models.priors.component import conjugate_text

CLICKS = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}
COUNTS = {"by": "ad", "values": "clicks", "exposure": "impressions", "seed": 1}
FIGURES = {"prob_best", "expected_loss", "lift", "lift_interval", "prob_beats_baseline"}
LIFTS = ("lift", "lift_lower", "lift_upper")
NEAR_CERTAIN = [500] * 8 + [480, 499], [500] * 10
USUAL = Interval(0.95)
UNCHECKED = Settings(USUAL, check=False)


@pytest.fixture(autouse=True)
def quietly():
    """As the API runs: tails overflow on purpose."""
    with np.errstate(all="ignore"):
        yield


def table(k, n):
    return pd.DataFrame({"ad": [f"ad{i}" for i in range(len(k))], "clicks": k, "impressions": n})


def groups_of(kind, x, size):
    population = next(one for one in POPULATIONS if one.distribution is kind)
    return Groups(population, np.array(x, dtype=float), np.array(size, dtype=float), str)


def independent(prior, x, size):
    return fixed.smooth(groups_of(type(prior), x, size), conjugate_text(prior), UNCHECKED)


@cache
def hierarchy(kind, x, size, hyperprior=""):
    return learnt.hierarchical(groups_of(kind, x, size), hyperprior, UNCHECKED)


def ranked(smoothed, sign=1, interval=USUAL):
    return Comparison(smoothed, 0, sign, interval).rank()


def verdicts(smoothed, ranking, sign=1, interval=USUAL):
    checks = Comparison(smoothed, 0, sign, interval).checks(ranking)
    return {figure: check.verdict for check in checks for figure in check.covers}


@pytest.mark.parametrize("best", ["highest", "lowest"])
@pytest.mark.parametrize(
    ("frame", "columns", "laws"),
    [
        (
            table([48, 61, 0], [1000, 1010, 3]),
            {"successes": "clicks", "trials": "impressions"},
            [stats.beta(49, 953), stats.beta(62, 950), stats.beta(1, 4)],
        ),
        (
            table([4, 0, 900], [2, 1, 500]),
            {"values": "clicks", "exposure": "impressions"},
            [stats.gamma(4.5, scale=0.5), stats.gamma(0.5), stats.gamma(900.5, scale=0.002)],
        ),
        (
            table([4, 0, -1], [2, 1, 5]),
            {"values": "clicks", "errors": "impressions"},
            [stats.norm(4, 2), stats.norm(0, 1), stats.norm(-1, 5)],
        ),
    ],
)
def test_compare_matches_scipys_integrals(frame, columns, laws, best):
    result = bc.compare(frame, by="ad", baseline="ad0", best=best, pool="none", seed=1, **columns)
    found, sign = result.table, 1 if best == "highest" else -1
    x = [law.ppf((np.arange(200_000) + 0.5) / 200_000) for law in laws]
    beats = [
        np.prod(
            [other.cdf(own) if sign > 0 else other.sf(own) for other in laws if other is not law],
            axis=0,
        )
        for law, own in zip(laws, x, strict=True)
    ]
    top = sum(np.mean(own * chance) for own, chance in zip(x, beats, strict=True))
    assert result.verdict == "agree"
    assert found.prob_best.tolist() == pytest.approx(np.mean(beats, axis=1), abs=1e-5)
    assert found.expected_loss.tolist() == pytest.approx(
        [sign * (top - law.mean()) for law in laws], abs=1e-4
    )
    for i in (1, 2):
        edge = (
            x[0] + found.lift_upper[i] if "errors" in columns else x[0] * (1 + found.lift_upper[i])
        )
        assert laws[i].cdf(edge).mean() == pytest.approx(0.975, abs=1e-4)
        higher = integrate.quad(lambda p, i=i: laws[i].sf(laws[0].ppf(p)), 0, 1, limit=200)[0]
        assert found.prob_beats_baseline[i] == pytest.approx(
            higher if sign > 0 else 1 - higher, abs=1e-4
        )


@pytest.mark.slow
def test_compare_many_groups_and_within_a_hierarchy():
    rng = np.random.default_rng(0)
    n, rates = rng.lognormal(5, 1.5, 1500).astype(int), rng.beta(2, 60, 1500)
    frame = table(rng.binomial(n, rates), n)
    independent, pooled = (
        bc.compare(frame, pool=pool, **CLICKS) for pool in ("empirical", "hierarchical")
    )
    assert (independent.verdict, pooled.verdict) == ("agree", "agree")
    # With so many groups the prior is all but known, so the two hardly differ.
    assert pooled.table.prob_best.tolist() == pytest.approx(
        independent.table.prob_best.tolist(), abs=0.01
    )


def test_many_distinct_groups_share_their_panels():
    rng = np.random.default_rng(0)
    exposure = rng.lognormal(5, 1.5, 100_000)
    case = independent(Gamma(0.5, 1e-9), rng.poisson(exposure / 30), exposure)
    found = Comparison(case, None, 1, USUAL).rank().columns
    assert found["prob_best"].sum() == pytest.approx(1)


def test_a_ratio_of_betas_has_no_kink():
    result = bc.compare(
        table([20, 98], [20, 100]), prior="Beta(0.5, 0.5)", baseline="ad0", **CLICKS
    )
    own, base = stats.beta(98.5, 2.5), stats.beta(20.5, 0.5)

    def above(lift):
        return integrate.quad(lambda x: own.pdf(x) * base.cdf(x / (1 + lift)), 0, 1)[0]

    exact = optimize.brentq(lambda lift: above(lift) - 0.025, 0.01, 0.3)
    assert result.verdict == "agree"
    assert result.table.lift_upper[1] == pytest.approx(exact, abs=1e-7)


@pytest.mark.usefixtures("unpainted")
def test_zero_counts_under_a_vague_prior_have_lifts_beyond_a_float(tmp_path):
    frame = table([0, 0, 2], [1, 10, 5])
    result = bc.compare(frame, prior="Gamma(0.001, 0.001)", baseline="ad0", **COUNTS)
    exact = mpmath.betainc(0.001, 0.001, 0, 1.001 / (1.001 + 10.001), regularized=True)
    found = result.to_dict()["groups"][1]
    assert result.verdict == "agree"
    assert found["prob_beats_baseline"] == pytest.approx(float(exact), abs=1e-9)
    assert (found["lift_lower"], found["lift_upper"]) == (-1, None)
    result.save(tmp_path)
    assert "too large for a float" in " ".join(str(bc.load(tmp_path)).split())


@pytest.mark.slow
@pytest.mark.parametrize("pool", ["empirical", "hierarchical"])
def test_identical_groups_piled_against_1_rank_alike(pool):
    result = bc.compare(table(*NEAR_CERTAIN), pool=pool, baseline="ad0", **CLICKS)
    found = result.table
    slack = 1e-9 if pool == "empirical" else 5e-4
    assert result.verdict == "agree"
    assert found.prob_best[:8].tolist() == pytest.approx(
        [found.prob_best[:8].mean()] * 8, abs=slack
    )
    assert found.prob_best.sum() == pytest.approx(1, abs=max(slack, 1e-6))
    assert found.prob_beats_baseline[1:8].tolist() == pytest.approx([0.5] * 7, abs=slack)


@pytest.mark.parametrize("shapes", [(1e-5, 3.0), (0.001, 0.002), (500.0, 0.001), (40.0, 2e4)])
def test_a_beta_keeps_its_digits_on_the_free_coordinate(shapes):
    ours, p = Beta(*shapes), np.array([1e-9, 0.01, 0.4, 0.6, 0.99, 1 - 1e-9])
    a, b = map(mpmath.mpf, shapes)
    for level, u in zip(p, ours.free_ppf(p), strict=True):
        x, rest = (1 / (1 + mpmath.exp(step)) for step in (-u, u))
        tail = mpmath.betainc(*((a, b, 0, x) if u < 0 else (b, a, 0, rest)), regularized=True)
        density = x**a * rest**b / mpmath.beta(a, b)
        assert float(tail if u < 0 else 1 - tail) == pytest.approx(level, abs=1e-11)
        assert ours.free_cdf(u) == pytest.approx(level, abs=1e-11)
        assert ours.free_logpdf(u) == pytest.approx(float(mpmath.log(density)), abs=1e-8)


@pytest.mark.parametrize(
    "one", [Beta(1e6, 1e6), Beta(9e11, 1e11), Gamma(1e6, 3.0), Gamma(1e10, 3.0)]
)
def test_huge_counts_keep_their_tails(one):
    grid, p = Grid(one), np.array([5e-7, 0.025, 0.5, 0.975, 1 - 5e-7])
    u = one.free_ppf(p)
    assert special.ndtri(np.interp(u, grid.u, grid.below)) == pytest.approx(
        special.ndtri(p), abs=1e-5
    )
    assert one.free_cdf(u) == pytest.approx(p, rel=1e-7)
    assert one.free_cdf(np.array([-np.inf, np.inf])).tolist() == [0, 1]


class Grid:
    """An oracle: one group's bare kernel, summed over a dense grid of its logit, log or value."""

    def __init__(self, one):
        a, b = map(np.longdouble, vars(one).values())
        if isinstance(one, Normal):
            steps = np.linspace(-9, 9, 40_001)
            u, kernel, slope = a + b * steps, -(steps**2) / 2, 1
        else:
            least = min(a, b) if isinstance(one, Beta) else a
            scale = min(least**-0.5, 0.3)
            steps = np.linspace(-1, 1, 40_001) * np.arcsinh((12 * least**-0.5 + 40 / least) / scale)
            u, slope = np.log(a / b) + scale * np.sinh(steps), np.cosh(steps)
            if isinstance(one, Beta):
                kernel = -a * np.logaddexp(0, -u) - b * np.logaddexp(0, u)
            else:
                kernel = a * u - b * np.exp(np.minimum(u, 700))
        mass = np.exp((kernel - kernel.max()).astype(float)) * np.float64(slope)
        below = integrate.cumulative_simpson(mass, initial=0)
        self.u, self.below = u.astype(float), below / below[-1]
        self.log = special.log_expit(self.u) if isinstance(one, Beta) else self.u


def over_both(points, below):
    """The union of some grids, each distribution function's steps on it, and its midpoints."""
    union = np.unique(points)
    cdfs = np.array([np.interp(union, *own) for own in zip(points, below, strict=True)])
    return union, np.diff(cdfs), (cdfs[:, 1:] + cdfs[:, :-1]) / 2


def chance_below(own, base, gap):
    points = [own.log - gap, base.log] if gap else [own.u, base.u]
    _, steps, cdfs = over_both(points, [own.below, base.below])
    return steps[1] @ cdfs[0] + (1 - steps[1].sum())


def random_case(rng):
    kind, count = rng.choice([Beta, Gamma, Normal]), rng.integers(2, 6)
    size = 10 ** (rng.uniform(0, 8) + rng.normal(0, rng.choice([0.01, 1]), count))
    alike = np.exp(rng.normal(0, rng.choice([0, 0.02, 1]), count))
    if kind is Normal:
        unit = 10 ** rng.uniform(-6, 6)
        errors = unit / size**0.5
        return (
            Normal(0.0, unit * 10 ** rng.uniform(-3, 3)),
            rng.normal(unit * alike, errors),
            errors,
        )
    shapes = rng.choice([1e-4, 0.001, 0.03, 0.5, 1, 40], 2)
    rates = alike * 10 ** rng.uniform(-8, 0)
    size = np.ceil(size) * (rng.random(count) > 0.1)
    if kind is Gamma:
        return Gamma(*shapes), rng.poisson(rates * size), size
    k = rng.binomial(size.astype(int), rates / (1 + rates))
    return Beta(*shapes), rng.choice([k, size - k]), size


@pytest.mark.sampled(6)
@pytest.mark.parametrize("seed", range(60))
def test_random_tables_agree_and_match_a_dense_grid(seed):
    rng = np.random.default_rng(seed)
    prior, x, size = random_case(rng)
    sign, interval = int(rng.choice([-1, 1])), Interval(rng.choice([0.5, 0.95, 0.999999]))
    case = independent(prior, x, size)
    found = ranked(case, sign, interval)
    assert verdicts(case, found, sign, interval) == dict.fromkeys(FIGURES, "agree")

    found, posteriors = found.columns, case.joint
    grids = [Grid(posteriors[i]) for i in range(len(x))]
    u, steps, cdfs = over_both([grid.u for grid in grids], [grid.below for grid in grids])
    beaten = cdfs if sign > 0 else 1 - cdfs
    wins = np.array([step * np.delete(beaten, i, 0).prod(axis=0) for i, step in enumerate(steps)])
    values = prior.support.to_value((u[1:] + u[:-1]) / 2)
    values = np.where(wins.sum(axis=0) > 1e-18, values, 0)
    losses = np.array([sign * wins.sum(axis=0) @ (values - mean) for mean in posteriors.mean])
    assert found["prob_best"] == pytest.approx(wins.sum(axis=1), abs=1e-5)
    assert (np.abs(found["expected_loss"] - losses) < 1e-5 * (posteriors.sd + losses)).all()
    for i, grid in list(enumerate(grids))[1:]:
        lower = chance_below(grid, grids[0], 0)
        beats = 1 - lower if sign > 0 else lower
        assert found["prob_beats_baseline"][i] == pytest.approx(beats, abs=1e-5)
        for name, level in zip(LIFTS, (0.5, *interval.tails), strict=True):
            ends = np.array([found[name][i]] * 2)
            if not isinstance(prior, Normal):
                ends[0] = min(ends[0], np.finfo(float).max)
                ends += np.array([-1, 1]) * (
                    1e-8 * (1 + ends[0]) * min(posteriors.sd[i] / posteriors.mean[i], 1) + 1e-15
                )
                ends = np.log1p(ends.clip(-1)).clip(-1e9, 1e9)
            low, high = (chance_below(grid, grids[0], end) for end in ends)
            assert low - 1e-5 < level < high + 1e-5


TABLES = {
    Beta: (Beta(1.0, 1.0), (48, 70, 55, 30), (1000, 1010, 990, 800)),
    Gamma: (Gamma(0.5, 0.1), (20, 41, 9, 30), (10, 12, 8, 14)),
    Normal: (Normal(0.0, 50.0), (1, 4, -3, 2), (1, 1.5, 1, 2)),
}


def reversed_ranking(rank, comparison):
    return rank(replace(comparison, sign=-comparison.sign)).columns


def reversed_lifts(rank, comparison):
    found, relative = rank(comparison).columns, comparison.contrasts[0].relative
    flipped = [1 / (1 + found[k]) - 1 if relative else -found[k] for k in LIFTS]
    return found | dict(zip(("lift", "lift_upper", "lift_lower"), flipped, strict=True))


def scaled_loss(rank, comparison):
    found = rank(comparison).columns
    return found | {"expected_loss": 1.02 * found["expected_loss"]}


def raised_loss(rank, comparison):
    found = rank(comparison).columns
    return found | {"expected_loss": found["expected_loss"] + found["expected_loss"].mean() / 20}


def wrong_mass(rank, comparison):
    return rank(replace(comparison, interval=Interval(0.945))).columns


FAULTS = {
    reversed_ranking: {"prob_best", "expected_loss", "prob_beats_baseline"},
    reversed_lifts: {"lift", "lift_interval"},
    scaled_loss: {"expected_loss"},
    raised_loss: {"expected_loss"},
    wrong_mass: {"lift_interval"},
}


def plant(monkeypatch, fault):
    rank = Comparison.rank
    monkeypatch.setattr(Comparison, "rank", lambda comparison: Ranking(fault(rank, comparison)))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("pooled", [False, True])
def test_a_planted_fault_fails_its_own_figures_and_no_others(monkeypatch, pooled, kind, fault):
    prior, x, size = TABLES[kind]
    case = hierarchy(kind, x, size) if pooled else independent(prior, x, size)
    plant(monkeypatch, fault)
    expected = dict.fromkeys(FIGURES, "agree") | dict.fromkeys(FAULTS[fault], "disagree")
    assert verdicts(case, ranked(case)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("pool", ["none", "hierarchical"])
def test_a_planted_fault_reaches_the_verdict(monkeypatch, pool):
    plant(monkeypatch, reversed_lifts)
    result = bc.compare(table(*TABLES[Beta][1:]), pool=pool, baseline="ad0", **CLICKS)
    assert result.verdict == "disagree"


@pytest.mark.parametrize("method", ["free_cdf", "free_ppf", "free_logpdf"])
def test_a_fault_in_a_function_that_both_routes_can_use_does_not_pass(monkeypatch, method):
    right = getattr(Beta, method)
    monkeypatch.setattr(Beta, method, lambda one, x: right(replace(one, alpha=one.alpha + 0.1), x))
    case = independent(*TABLES[Beta])
    found = verdicts(case, ranked(case))
    assert "agree" not in (found["lift"], found["lift_interval"], found["prob_beats_baseline"])


def test_a_route_that_does_not_converge_accuses_nothing(monkeypatch):
    monkeypatch.setattr(ranking_checks, "_MOST_CELLS", 1)
    case = independent(*TABLES[Beta])
    found = verdicts(case, ranked(case))
    assert (found["prob_best"], found["expected_loss"]) == ("inconclusive", "inconclusive")


def test_a_ranking_that_ignores_the_hyperparameters_uncertainty_fails(monkeypatch):
    monkeypatch.setattr(gauss, "_ORDERS", (1,) * 10)
    case = hierarchy.__wrapped__(Beta, *TABLES[Beta][1:])
    found = verdicts(case, ranked(case))
    del found["expected_loss"]  # it moves by less than the tolerance
    assert set(found.values()) == {"disagree"}


def test_a_hierarchical_rule_that_does_not_settle_accuses_nothing(monkeypatch):
    monkeypatch.setattr(averaged_ranking, "FINEST", 0)
    case = hierarchy(Beta, *TABLES[Beta][1:])
    found = verdicts(case, ranked(case))
    assert (found["prob_best"], found["expected_loss"]) == ("inconclusive", "inconclusive")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "sign"), [(Beta, 1), (Beta, -1), (Gamma, 1), (Normal, -1)])
def test_a_hierarchy_matches_a_simulation_from_a_dense_grid(kind, sign):
    x, size = (np.array(column, float) for column in TABLES[kind][1:])
    grid = {
        Beta: ("mean ~ Uniform(0, 1); spread ~ HalfNormal(0.5)", -7, 3, stats.uniform(), 0.5),
        Gamma: ("mean ~ LogNormal(0, 2); spread ~ HalfNormal(1)", -3, 6, stats.lognorm(2), 1),
        Normal: ("mu ~ Normal(0, 10); tau ~ HalfNormal(5)", -25, 25, stats.norm(0, 10), 5),
    }
    text, low, high, first, scale = grid[kind]
    axes, priors = (
        (np.linspace(low, high, 400), np.linspace(-9, 4, 100)),
        (first, stats.halfnorm(0, scale)),
    )
    dense = DenseGrid(kind.__name__.lower(), x, size, *axes, priors)
    rng, count = np.random.default_rng(0), 1_000_000
    nodes = rng.choice(len(dense.weights), count, p=dense.weights)
    draws = dense.each.dist.rvs(*(shape[nodes] for shape in dense.each.args), random_state=rng)
    case = hierarchy(kind, *TABLES[kind][1:], text)
    ranking = ranked(case, sign)
    found, signed = ranking.columns, sign * draws
    lifts = (draws - draws[:, :1] if kind is Normal else draws / draws[:, :1] - 1)[:, 1:]
    losses = signed.max(axis=1, keepdims=True) - signed

    def matches(samples, figures):
        errors = samples.std(axis=0) / count**0.5
        return (np.abs(samples.mean(axis=0) - figures) < 4.5 * errors).all()

    assert verdicts(case, ranking, sign) == dict.fromkeys(FIGURES, "agree")
    assert matches(losses == 0, found["prob_best"])
    assert matches(losses, found["expected_loss"])
    assert matches(sign * lifts > 0, found["prob_beats_baseline"][1:])
    for name, level in zip(LIFTS, (0.5, 0.025, 0.975), strict=True):
        assert matches(lifts < found[name][1:], level)


@pytest.mark.parametrize(("sign", "missing"), [(1, [0, 1, 2, 3]), (-1, [3])])
def test_a_mean_that_does_not_exist_takes_its_losses_with_it(sign, missing):
    smoothed = hierarchy(Gamma, *TABLES[Gamma][1:])
    rows = smoothed.rows.copy()
    rows[:2, 3] = np.nan
    case = replace(smoothed, rows=rows)
    found = ranked(case, sign)
    assert np.flatnonzero(np.isnan(found.columns["expected_loss"])).tolist() == missing
    assert set(verdicts(case, found, sign).values()) == {"agree"}


def test_a_large_loss_is_as_accurate_as_the_rows():
    frame = table([223, 438, 406, 479, 627, 90, 135], [480, 438, 406, 479, 627, 90, 135])
    found = bc.compare(frame, best="lowest", check=False, **CLICKS).table
    assert found.expected_loss.tolist() == pytest.approx(found["mean"] - found["mean"][0], abs=1e-6)


@pytest.mark.slow
def test_an_ad_that_was_never_shown_does_not_lead():
    frame = table([243, 35, 23, 1462, 0], [5728, 694, 298, 30330, 0])
    pooled, alone = (
        bc.compare(frame, pool=pool, check=not pool, **CLICKS) for pool in (None, "none")
    )
    assert (pooled.verdict, pooled.method) == ("agree", "hierarchical")
    assert pooled.table.prob_best.idxmax() == 2
    assert alone.table.prob_best[4] > 0.9


@pytest.mark.slow
def test_two_arms_of_a_large_test_are_sampled_through_their_funnel():
    result = bc.compare(table([10_000_000, 10_003_000], [10**8] * 2), baseline="ad0", **CLICKS)
    assert result.verdict == "agree"
