"""`smooth`."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import bayescheck as bc
from bayescheck.analysis.groups.learnt import with_hyperprior
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.routes import Routes, density_of
from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.model import PooledModel
from bayescheck.models.priors.text import PriorText

CLICKS = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}


def table(k, n):
    return pd.DataFrame({"ad": [f"ad{i}" for i in range(len(k))], "clicks": k, "impressions": n})


def log_rising(a, k):
    """log Gamma(a + k) - log Gamma(a), by way of a Beta function that does not cancel."""
    return np.where(k > 0, special.gammaln(k + (k == 0)) - special.betaln(a, k + (k == 0)), 0)


def simulated(groups, seed=0):
    rng = np.random.default_rng(seed)
    n, rates = rng.lognormal(5, 1.5, groups).astype(int), rng.beta(2, 60, groups)
    return table(rng.binomial(n, rates), n), rates


def test_a_fixed_prior_gives_scipys_figures_and_names_what_was_sampled():
    frame, _ = simulated(500)
    result = bc.smooth(frame, prior="Beta(2, 60)", interval=0.9, **CLICKS)
    exact = stats.beta(2 + frame.clicks, 60 + frame.impressions - frame.clicks)
    found = result.table
    assert (result.verdict, result.method, result.warnings) == ("agree", "fixed", [])
    assert (
        pytest.approx(np.array([exact.mean(), exact.std(), *exact.interval(0.9)]))
        == found[["mean", "sd", "lower", "upper"]].to_numpy().T
    )
    extremes = found.ad[[found.raw.idxmax(), found.trials.idxmax()]]
    assert set(extremes) <= set(result.record["checked_groups"])


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("k", "n"),
    [
        ([3, 9, 1, 14, 0], [120, 150, 90, 160, 0]),
        ([5, 5, 6, 4], [100] * 4),
        ([0, 0, 0], [40] * 3),
        ([3], [10]),
        ([12, 9, 15, 0], [10**6] * 3 + [0]),
    ],
    ids=["never shown", "all alike", "nothing clicked", "one group", "rare"],
)
def test_hierarchical_rows_match_a_dense_grid(k, n):
    k, n = np.array(k), np.array(n)
    centre = special.logit((k.sum() + 0.5) / (n.sum() + 1))
    u, s = np.meshgrid(centre + np.linspace(-11, 11, 700), np.exp(np.linspace(-9, 2, 100)))
    a, b = (1 / (s**2 * special.expit(sign * u))[..., None] for sign in (-1, 1))
    likelihood = np.exp(log_rising(a, k) + log_rising(b, n - k) - log_rising(a + b, n)).prod(-1)
    weights = likelihood * stats.norm.pdf(u, centre, 2) * s * stats.halfnorm.pdf(s)
    kept = weights > 1e-14 * weights.sum()
    weights, each = weights[kept] / weights.sum(), stats.beta(a[kept] + k, b[kept] + n - k)
    result = bc.smooth(table(k, n), **CLICKS)
    found, mean = result.table, weights @ each.mean()
    sd = np.sqrt(weights @ (each.var() + (each.mean() - mean) ** 2))
    assert (result.verdict, result.method) == ("agree", "hierarchical")
    assert np.abs((found["mean"] - mean) / sd).max() < 0.005  # the stated tolerance
    assert np.abs(found["sd"] / sd - 1).max() < 0.005
    for end, level in (("lower", 0.025), ("upper", 0.975)):
        below, above = (
            weights @ each.cdf(found[end].to_numpy() + step * sd) for step in (-0.005, 0.005)
        )
        assert below.max() <= level
        assert above.min() >= level


@pytest.mark.parametrize("spread", [3.0, 0.1, 0.0999, 1e-3, 1e-8])
def test_the_reduced_likelihood_matches_mpmath_up_to_the_binomial_limit(spread):
    frame, _ = simulated(150)
    k, n = frame.clicks.to_numpy(float), frame.impressions.to_numpy(float)
    population = BetaBinomial("spread")
    flat = PriorText("mean ~ Beta(1, 1); spread ~ HalfFlat()", population.space).bind({})
    density = density_of(PooledModel(population, flat, k, n)).natural

    def exact(m, s):
        a, b = mpmath.mpf(m) / s**2, (1 - mpmath.mpf(m)) / s**2
        return sum(
            mpmath.log(mpmath.beta(a + x, b + (y - x)) / mpmath.beta(a, b))
            for x, y in zip(k, n, strict=True)
        )

    points = [(0.03, spread), (0.04, 0.2)]
    with mpmath.workdps(50):
        expected = float(exact(*points[0]) - exact(*points[1]))
    ours = density.log(density.space.to_free(np.array(points)))
    assert ours[0] - ours[1] == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("population", [BetaBinomial("spread"), GammaPoisson()], ids=str)
@pytest.mark.parametrize("spread", [5.0, 1e-4, 1e-7])
def test_nothing_cancels_among_huge_groups_that_are_alike(population, spread):
    k, n = np.array([30_000_214_668, 30_000_014_118, 0.0]), np.array([1e12, 1e12, 9])
    prior = with_hyperprior(Groups(population, k, n, str), "spread ~ HalfNormal(0.5)")[1]
    density = density_of(PooledModel(population, prior, k, n))

    def exact(mean, spread):
        m, c, gamma = mpmath.mpf(mean), mpmath.mpf(spread) ** -2, mpmath.loggamma
        if isinstance(population, GammaPoisson):
            return sum(
                gamma(c + x) - gamma(c) - c * mpmath.log(m / c) - (c + x) * mpmath.log(c / m + y)
                for x, y in zip(k, n, strict=True)
            )
        a, b = m * c, (1 - m) * c
        return sum(
            mpmath.log(mpmath.beta(a + x, b + (y - x)) / mpmath.beta(a, b))
            for x, y in zip(k, n, strict=True)
        )

    points = [(0.03, spread), (0.0300001, 2 * spread)]
    with mpmath.workdps(50):
        expected = float(exact(*points[0]) - exact(*points[1]))
    ours = density.terms(density.space.to_free(np.array(points)))[1]
    assert ours[0] - ours[1] == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("roles", [("successes", "trials"), ("values", "exposure")])
def test_huge_groups_that_are_alike_agree(roles):
    frame = table([30_000_214_668, 30_000_014_118, 30_000_027_507], 10**12)
    columns = dict(zip(roles, ("clicks", "impressions"), strict=True))
    result = bc.smooth(frame, by="ad", hyperprior="spread ~ HalfNormal(0.5)", seed=1, **columns)
    assert result.verdict == "agree"


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1e-6, 0.5, 1 - 1e-5])
def test_a_new_ad_takes_the_rate_of_two_others_at_any_scale(rate):
    rarer = min(rate, 1 - rate)
    n, k = round(20 / rarer), np.array([18, 23])
    result = bc.smooth(table([*(k if rate <= 0.5 else n - k), 0], [n, n, 0]), **CLICKS)
    new = result.table["mean"][2]
    assert result.verdict == "agree"
    assert 0.5 < min(new, 1 - new) / rarer < 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "whole"),
    [
        ("spread ~ HalfFlat()", "mean ~ Uniform(lower=0, upper=1); spread ~ HalfFlat()"),
        ("Beta(1, 9)", "mean ~ Beta(alpha=1, beta=9); spread ~ HalfNormal(sigma=0.5)"),
        (
            "logit_spread ~ HalfNormal(2)",
            "mean ~ LogitNormal(mu=0, sigma=2); logit_spread ~ HalfNormal(sigma=2)",
        ),
    ],
)
def test_a_hyperprior_is_completed_in_the_form_that_it_names(given, whole):
    result = bc.smooth(table([3, 7, 5], [10] * 3), hyperprior=given, check=False, **CLICKS)
    assert result.record["inputs"]["hyperprior"] == whole


@pytest.mark.slow
def test_intervals_cover_the_true_rates():
    frame, rates = simulated(20_000)
    result = bc.smooth(frame, **CLICKS)
    assert result.verdict == "agree"
    assert 0.94 < ((result.table.lower < rates) & (rates < result.table.upper)).mean() < 0.96


def test_a_trillion_impressions():
    rng = np.random.default_rng(0)
    n, rates = rng.integers(10**9, 10**10, 300), rng.beta(2, 60, 300)
    result = bc.smooth(table(rng.binomial(n, rates), n), **CLICKS)
    assert result.verdict == "agree"
    assert result.record["parameters"]["mean"]["reference"]["mean"] == pytest.approx(
        rates.mean(), rel=0.02
    )


def test_the_empirical_prior_maximises_scipys_marginal_likelihood():
    frame, _ = simulated(300)
    result = bc.smooth(frame, pool="empirical", **CLICKS)
    best = optimize.minimize(
        lambda x: -stats.betabinom.logpmf(frame.clicks, frame.impressions, *np.exp(x)).sum(),
        [0, 3],
        method="Nelder-Mead",
        options={"xatol": 1e-7},
    )
    assert (result.verdict, result.method) == ("agree", "empirical")
    assert list(result.record["prior"].values()) == pytest.approx(np.exp(best.x), rel=1e-4)


@pytest.mark.parametrize(
    ("k", "n"),
    [
        ([0, 0, 0], [40] * 3),
        ([5, 5, 6, 4], [100] * 4),
        ([0, 1, 1, 0], [1] * 4),
        ([0, 9, 0, 9], [9] * 4),
        ([9, 9], [9, 9]),
    ],
)
def test_without_an_empirical_prior_the_answer_is_hierarchical(k, n):
    result = bc.smooth(table(k, n), pool="empirical", check=False, **CLICKS)
    assert (result.method, result.warnings[0].code) == ("hierarchical", "no-empirical-prior")


# George, Makov and Smith (1993), and Rubin (1981): ten pumps and eight schools.
PUMPS = pd.DataFrame(
    {
        "pump": range(10),
        "failures": [5, 1, 5, 14, 3, 19, 1, 1, 4, 22],
        "hours": [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5],
    }
)
SCHOOLS = pd.DataFrame(
    {
        "school": list("ABCDEFGH"),
        "effect": [28, 8, -3, 7, -1, 1, 18, 12],
        "se": [15, 10, 16, 11, 9, 11, 10, 18],
    }
)


@pytest.mark.slow
def test_pumps_under_their_published_prior():
    hyperprior = "alpha ~ Exponential(1); beta ~ Gamma(0.1, 1)"
    result = bc.smooth(
        PUMPS, by="pump", values="failures", exposure="hours", hyperprior=hyperprior, seed=1
    )
    found = result.record["parameters"]
    assert result.verdict == "agree"
    # BUGS Examples, volume 1, within three of its Monte Carlo errors.
    assert found["alpha"]["reference"]["mean"] == pytest.approx(0.6919, abs=3 * 0.003669)
    assert found["beta"]["reference"]["mean"] == pytest.approx(0.921, abs=3 * 0.007195)
    assert result.table["mean"][9] == pytest.approx(1.995, abs=3 * 0.002895)


@pytest.mark.slow
def test_a_flat_hyperprior_on_the_spread_is_proper_once_groups_have_mixed_outcomes():
    result = bc.smooth(simulated(70)[0], hyperprior="spread ~ HalfFlat()", **CLICKS)
    assert result.verdict == "agree"
    with pytest.raises(bc.InputError, match="improper"):
        bc.smooth(table([0, 9], [9, 9]), hyperprior="spread ~ HalfFlat()", **CLICKS)


def test_eight_schools_under_their_published_prior():
    hyperprior = {"mu": "Normal(0, 5)", "tau": "HalfCauchy(5)"}
    result = bc.smooth(
        SCHOOLS, by="school", values="effect", errors="se", hyperprior=hyperprior, seed=1
    )
    assert result.verdict == "agree"
    # posteriordb's reference draws, within three of their Monte Carlo errors.
    assert result.record["parameters"]["tau"]["reference"]["mean"] == pytest.approx(
        3.602, abs=3 * 0.032
    )
    assert result.table["mean"].tolist() == pytest.approx(
        [6.15, 4.94, 3.91, 4.80, 3.61, 4.05, 6.32, 4.88], abs=3 * 0.056
    )


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_change_of_units_changes_no_result(unit):
    columns = ["mean", "sd", "lower", "upper"]
    plain, scaled = (
        bc.smooth(
            PUMPS.assign(hours=PUMPS.hours * u),
            by="pump",
            values="failures",
            exposure="hours",
            check=u != 1,
            seed=1,
        )
        for u in (1, unit)
    )
    assert scaled.verdict == "agree"
    assert (scaled.table[columns] * unit).to_numpy() == pytest.approx(
        plain.table[columns].to_numpy(), rel=1e-4
    )
    plain, scaled = (
        bc.smooth(
            SCHOOLS.assign(effect=SCHOOLS.effect * u, se=SCHOOLS.se * u),
            by="school",
            values="effect",
            errors="se",
            check=u != 1,
            seed=1,
        )
        for u in (1, unit)
    )
    assert scaled.verdict == "agree"
    assert (scaled.table[columns] / unit).to_numpy() == pytest.approx(
        plain.table[columns].to_numpy(), abs=1e-3
    )


def test_an_event_log_equals_its_totals_under_several_keys():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {
            "ad": rng.choice(list("abc"), 500),
            "mean": rng.choice(["x", "y"], 500),
            "click": rng.random(500) < 0.2,
        }
    )
    totals = log.groupby(["ad", "mean"], sort=False).click.agg(["sum", "size"]).reset_index()
    options = {"by": ["ad", "mean"], "prior": "Beta(1, 4)", "check": False}
    from_log = bc.smooth(log, successes="click", **options).table
    assert from_log.equals(bc.smooth(totals, successes="sum", trials="size", **options).table)
    assert list(from_log)[:2] == ["ad", "mean_label"]


@pytest.mark.usefixtures("unpainted")
@pytest.mark.slow
def test_a_saved_population_prior_applies_to_new_groups(tmp_path):
    frame, _ = simulated(400)
    learnt = bc.smooth(
        pd.concat([frame, table([0], [0]).assign(ad="unseen")]), check=False, **CLICKS
    )
    learnt.save(tmp_path)
    for prior in (learnt, tmp_path):
        new = bc.smooth(table([0], [0]), prior=prior, check=False, **CLICKS).table
        assert new[["mean", "sd"]].iloc[0].tolist() == pytest.approx(
            learnt.table[["mean", "sd"]].iloc[-1].tolist(), rel=1e-3
        )


@pytest.mark.parametrize("prior", [None, "Beta(2, 30)"])
def test_joint_draws_and_the_plain_model(ads, prior):
    result = bc.smooth(ads, prior=prior, **CLICKS)
    draws = result.sample(["e", "a"]).posterior["theta"]
    expected = result.table.set_index("ad").loc[["e", "a"]]
    assert (
        np.abs((draws.mean(("chain", "draw")).to_numpy() - expected["mean"]) / expected["sd"]).max()
        < 0.1
    )
    model = result.model
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(model.initial_point()))


@pytest.mark.slow
def test_a_dask_frame_is_reduced_on_its_workers():
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    frame = pd.concat([simulated(40, seed)[0] for seed in range(5)], ignore_index=True)
    frame["height"] = np.random.default_rng(0).normal(1e6, 3, len(frame))
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        remote = dd.from_pandas(frame, npartitions=4)
        smoothed, fitted = (
            bc.smooth(remote, check=False, **CLICKS),
            bc.fit("normal", remote, values="height", seed=1),
        )
    assert smoothed.table.equals(bc.smooth(frame, check=False, **CLICKS).table)
    assert fitted.verdict == "agree"
    assert fitted.summary()["sd"].tolist() == pytest.approx(
        bc.fit("normal", frame.height, check=False).summary()["sd"].tolist()
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prior": "Beta(1, 1)", "pool": "empirical"}, "not both"),
        ({"pool": "full"}, "--pool"),
        ({"prior": "Kumaraswamy(1, 2)"}, "a Beta prior, or a mixture"),
        ({"hyperprior": "alpha ~ HalfNormal(1)"}, "beta too"),
        ({"prior": "Beta(1, 1)", "hyperprior": "spread ~ HalfNormal(1)"}, "--hyperprior"),
    ],
)
def test_bad_options(ads, options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.smooth(ads, **CLICKS, **options)


@pytest.mark.parametrize("seed", range(4))
def test_a_curved_ridge_has_one_peak(seed):
    """Every start climbs to it. Taken for several, it would be sampled without its funnel."""
    rng = np.random.default_rng(seed)
    n = np.ceil(rng.lognormal(5, 1.5, 12))
    groups = Groups(BetaBinomial(), 1.0 * rng.binomial(n.astype(int), 0.03), n, str)
    groups, hyperprior = with_hyperprior(groups, "")
    with np.errstate(all="ignore"):
        assert len(Routes(groups.pooled(hyperprior)).peaks) == 1
