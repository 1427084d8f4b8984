"""Heavy tails, bounds, plateaus and huge counts, each against a formula, SciPy or mpmath."""

import mpmath
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import bayescheck as bc
from bayescheck.analysis.references.quadrature import peaks
from bayescheck.analysis.routes import Routes


def reference(result, name=None):
    found = result.parameters
    return found[name or next(iter(found))].reference


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.mark.parametrize("nu", [2.001, 2.007, 2.05, 2.5])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_variance_that_barely_exists(nu, scale):
    result = bc.fit("normal", [], sigma=1, prior=f"StudentT({nu}, 0, {scale})", seed=1)
    assert reference(result).sd == pytest.approx(scale * stats.t.std(nu), rel=1e-6)
    assert any("sd[mu]" in check.covers and check.verdict == "agree" for check in result.checks)


def test_a_mean_that_barely_exists():
    result = bc.fit("exponential", [], prior="Pareto(1.004, 2)", check=False)
    assert reference(result).mean == pytest.approx(2 * 1.004 / 0.004, rel=1e-6)
    assert (reference(result).sd, result.withheld) == (None, [])


@pytest.mark.slow
def test_the_classic_vague_inverse_gamma():
    prior = "mu ~ Normal(0, 10); sigma^2 ~ InverseGamma(0.001, 0.001)"
    result = bc.fit("normal", [1, 3], prior=prior, seed=1)

    def moment(order):
        """Given mu, sigma^2 is inverse gamma, so only mu needs integrating."""

        def given(mu):
            rate = 0.001 + ((1 - mu) ** 2 + (3 - mu) ** 2) / 2
            shape = 1.001 - order / 2
            return stats.norm.pdf(mu, 0, 10) * special.gamma(shape) / rate**shape

        return integrate.quad(given, -100, 100, points=[2], epsrel=1e-12)[0]

    mean = moment(1) / moment(0)
    assert result.verdict == "agree"
    assert reference(result, "sigma").mean == pytest.approx(mean, rel=1e-6)
    assert reference(result, "sigma").sd == pytest.approx(
        np.sqrt(moment(2) / moment(0) - mean**2), rel=1e-6
    )


def test_a_closed_form_whose_variance_barely_exists_is_confirmed():
    result = bc.fit("normal", [1, 3], mu=0, prior="sigma^2 ~ InverseGamma(0.001, 0.001)", seed=1)
    variance = stats.invgamma(1.001, scale=5.001)
    mean = 5.001**0.5 * special.gamma(0.501) / special.gamma(1.001)
    assert result.verdict == "agree"
    assert reference(result).sd == pytest.approx(np.sqrt(variance.mean() - mean**2))


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("prior", ["Weibull(0.005, 2)", "LogNormal(0, 30)"])
def test_moments_beyond_floats_are_withheld_with_the_reason(prior, check):
    result = bc.fit("exponential", [], prior=prior, check=check, seed=1)
    found = result.parameters["rate"]
    assert (found.reference.mean, found.reference.sd) == (None, None)
    assert (result.withheld[:2], "withheld" in codes(result)) == (["mean[rate]", "sd[rate]"], True)
    assert result.posterior["rate"].sd is None
    assert found.nuts is None or found.nuts.sd is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "density", "bounds"),
    [
        (
            {
                "family": "bernoulli",
                "values": [0] * 5,
                "prior": "Truncated(Beta(0.002, 2), 0, 0.5)",
            },
            lambda power: mpmath.betainc(0.002 + power, 7, 0, 0.5),
            "lower",
        ),
        (
            {"family": "bernoulli", "values": [1] * 5, "prior": "Truncated(Beta(2, 0.02), 0.5, 1)"},
            lambda power: mpmath.betainc(7 + power, 0.02, 0.5, 1),
            "upper",
        ),
        (
            {"family": "poisson", "values": [0], "prior": "Truncated(Gamma(0.002, 2), 0, 5)"},
            lambda power: mpmath.gammainc(0.002 + power, 0, 15) / 3**power,
            "lower",
        ),
    ],
)
def test_a_truncated_posterior_piled_against_a_bound(arguments, density, bounds):
    result = bc.fit(**arguments, seed=1)
    assert result.verdict == "agree"
    assert reference(result).mean == pytest.approx(float(density(1) / density(0)), rel=1e-7)
    assert reference(result).map == (bounds == "upper")


def test_an_hdi_a_few_thousand_floats_wide():
    result = bc.fit("bernoulli", successes=1e12 - 1, trials=1e12, hdi=True, seed=1)
    gap = stats.gamma(2)  # of 1e12 (1 - theta), to twelve digits
    near = optimize.brentq(lambda p: np.diff(gap.pdf(gap.ppf([p, p + 0.95])))[0], 1e-6, 0.04)
    ends = 1e12 * (1 - np.array([reference(result).upper, reference(result).lower]))
    assert result.verdict == "agree"
    assert ends == pytest.approx(gap.ppf([near, near + 0.95]), abs=4 * 1e12 * np.spacing(0.9))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "region"),
    [
        ("0.5*Uniform(0, 0.1) + 0.5*Uniform(0, 1)", (0, 0.9)),
        ("0.5*Uniform(0.45, 0.55) + 0.5*Uniform(0, 1)", (0.05, 0.95)),
        ("Beta(1, 1)", (0.025, 0.975)),
        ("Uniform(0.2, 0.6)", (0.21, 0.59)),
    ],
)
def test_an_hdi_on_a_plateau_holds_all_that_is_higher(prior, region):
    result = bc.fit("bernoulli", [], prior=prior, hdi=True, seed=1)
    assert reference(result).region == [pytest.approx(region, abs=1e-9)]
    assert (reference(result).map_kind, codes(result)) == ("none", set())
    # NUTS may diverge at a jump in the density, which says nothing against the figures.
    verdicts = {check.name: check.verdict for check in result.checks}
    assert (verdicts["quadrature"], verdicts["mode"]) == ("agree", "agree")


def test_an_hdi_that_lies_within_rounding_of_a_bound():
    assert stats.beta.sf(1 - 2**-53, 9.001, 0.001) > 0.95
    found = reference(bc.fit("bernoulli", [1] * 9, prior="Beta(0.001, 0.001)", hdi=True, seed=1))
    assert found.region == [pytest.approx([1, 1], abs=1e-15)]


def test_a_posterior_a_few_floats_wide_is_sampled_without_a_crash():
    result = bc.fit("normal", 1e15 + np.array([0, 2, 4]), sigma=1, seed=1)
    assert (result.verdict, reference(result).mean) == ("inconclusive", 1e15 + 2)


@pytest.mark.parametrize("centre", [1e15, 3e15, 1e17])
@pytest.mark.sampled(3)
def test_rounding_alone_is_no_disagreement(centre):
    result = bc.fit("normal", [centre, centre + 2], sigma=1, prior=f"Normal({centre}, 10)", seed=1)
    assert result.verdict == "inconclusive"


def test_a_very_wide_hdi_ends_where_the_density_is_level():
    result = bc.fit("normal", [1, 2, 5, 3, 9], interval=0.999999, hdi=True, seed=1)
    ends = np.array(reference(result, "sigma").region[0])
    heights = stats.invgamma.logpdf(ends**2, 2, scale=20) + np.log(ends)
    assert (result.verdict, heights[0]) == ("agree", pytest.approx(heights[1], abs=1e-5))


def test_a_prior_a_million_sds_from_the_data():
    result = bc.fit("normal", [1e6], sigma=1, prior="Normal(0, 1)", seed=1)
    assert (result.verdict, reference(result).map) == ("agree", pytest.approx(5e5))


def test_a_mode_on_the_edge_of_a_mixtures_component():
    prior = "0.5*Uniform(0, 0.1755) + 0.5*Uniform(0, 1)"
    result = bc.fit("bernoulli", successes=3, trials=10, prior=prior, seed=1)
    assert (result.verdict, reference(result).map) == ("agree", pytest.approx(0.1755))


def test_the_mass_below_a_ledge_is_not_lost():
    result = bc.fit("exponential", [], prior="0.6*Uniform(0, 2) + 0.4*HalfCauchy(1)", check=False)
    assert 0.6 + 0.4 * stats.halfcauchy.cdf(reference(result).upper) == pytest.approx(0.975)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "tail"), [("HalfCauchy(1)", stats.halfcauchy), ("HalfNormal(2)", stats.halfnorm(0, 2))]
)
def test_every_route_crosses_a_ledge(text, tail):
    result = bc.fit("exponential", [], prior=f"0.6*Uniform(0, 2) + 0.4*{text}", seed=1)
    beyond = (result.idata.posterior["rate"] > 2).mean().item()
    assert beyond == pytest.approx(0.4 * tail.sf(2), abs=0.03)
    assert result.verdict != "disagree"  # a ledge can still trip NUTS's diagnostics
    assert {check.name: check.verdict for check in result.checks}["quadrature"] == "agree"


def test_an_hdi_under_a_tail_that_falls_steeply():
    result = bc.fit("exponential", [], prior="HalfNormal(2)", hdi=True, seed=1)
    assert result.verdict == "agree"
    assert reference(result).region == [pytest.approx([0, stats.halfnorm.ppf(0.95, 0, 2)])]


def test_an_hdi_whose_density_rounds_differently_point_by_point():
    prior = "0.6*Normal(-121768.4, 4080) + 0.4*Normal(-120948.3, 11668.8)"
    result = bc.fit("normal", [-114352] * 200, sigma=25.8264, prior=prior, hdi=True, check=False)
    region = stats.norm.interval(0.95, -114352, 25.8264 / 200**0.5)  # the prior is all but flat
    assert reference(result).region == [pytest.approx(region, abs=0.01)]


@pytest.mark.slow
def test_a_mode_that_rounds_to_its_bound_is_on_it():
    prior = "Interpolated([-210.8304, -163.2048, -115.5792, -67.9536, -20.328], [0, 3, 0, 3, 3])"
    found = reference(bc.fit("normal", [93.9] * 8, sigma=45.7864, prior=prior, check=False))
    assert (found.map_kind, found.map) == ("boundary", -20.328)


CONFLICT = {
    "values": 7.6 * stats.zscore(np.arange(16.0)) - 455,
    "prior": "mu ~ Normal(-379.2, 7.94); sigma ~ PowerLaw(-1)",
}


@pytest.mark.slow
def test_the_higher_of_two_joint_modes_under_a_conflict():
    def loss(point):
        mu, sigma = point
        fit = stats.norm.logpdf(CONFLICT["values"], mu, sigma).sum()
        return np.log(sigma) - stats.norm.logpdf(mu, -379.2, 7.94) - fit

    starts = (-455, 7.6), (-379.2, 80)
    near, far = (optimize.minimize(loss, start, method="Nelder-Mead") for start in starts)
    found = bc.fit("normal", **CONFLICT, seed=1).parameters
    assert far.fun < near.fun
    assert near.x[0] < far.x[0] - 40
    assert [one.reference.map for one in found.values()] == pytest.approx(far.x, abs=1e-3)
    assert [one.find_map for one in found.values()] == pytest.approx(far.x, abs=1e-3)


def test_a_higher_mode_that_both_searches_miss_is_no_agree(monkeypatch):
    crossings = peaks._crossings
    monkeypatch.setattr(peaks, "_crossings", lambda *args: list(crossings(*args))[:1])
    monkeypatch.setattr(Routes, "starts", [np.array([-455, 2.0])])
    result = bc.fit("normal", **CONFLICT, seed=1)
    assert reference(result).map < -440
    assert {check.name: check.verdict for check in result.checks}["mode"] == "disagree"


def test_a_pole_is_the_mode_however_sharp_the_data():
    result = bc.fit("normal", [5], sigma=0.001, prior="Gamma(0.6, 1)", seed=1)
    assert (reference(result).map_kind, reference(result).map) == ("boundary", 0)
    assert (result.verdict, "multimodal" in codes(result)) == ("agree", True)


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["Beta(0.5, 0.5)", "Kumaraswamy(0.5, 0.5)"])
def test_the_modes_of_a_u_shape_lie_on_the_bounds(prior):
    result = bc.fit("bernoulli", [], prior=prior, seed=1)
    assert [mode["point"]["theta"] for mode in result.to_dict()["modes"]] == [0, 1]


@pytest.mark.parametrize("prior", ["Beta(1, 1)", "Truncated(Beta(2, 1), 0.5, 1)"])
def test_a_trillion_of_a_trillion_has_one_mode(prior):
    result = bc.fit("bernoulli", successes=1e12, trials=1e12, prior=prior, seed=1)
    assert (result.verdict, reference(result).map) == ("agree", 1)
    assert "multimodal" not in codes(result)


@pytest.mark.parametrize("count", [1e3, 1e9, 1e11, 1e14])
def test_the_evidence_of_a_huge_count_is_right_or_withheld(count):
    result = bc.fit("poisson", count, prior=f"Exponential({1 / count})", seed=1)
    exact = -np.log1p(count) - count * np.log1p(1 / count)  # a geometric distribution
    assert result.verdict == "agree"
    if count <= 1e9:
        assert result.log_evidence == pytest.approx(exact, abs=1e-4)
    else:
        assert (result.log_evidence, result.withheld) == (None, ["log_evidence"])
        assert "log evidence  withheld" in repr(result)


def test_the_plain_model_keeps_counts_past_32_bits():
    model = bc.fit("bernoulli", successes=5e9, trials=5e10, check=False).model
    assert model.rvs_to_values[model["y"]].eval().tolist() == [5e9]


def test_a_far_quantile_of_a_huge_count():
    result = bc.fit("poisson", 1e7, prior="Gamma(1, 1)", interval=0.999999, seed=1)
    with mpmath.workdps(30):
        above = mpmath.gammainc(10**7 + 1, 2 * reference(result).lower, regularized=True)
        assert (result.verdict, float(1 - above)) == ("agree", pytest.approx(5e-7, rel=1e-5))


def test_a_prediction_far_sharper_than_the_posterior():
    predictive = bc.fit("poisson", 3, prior="HalfCauchy(1)", check=False).predictive(exposure=1e7)

    def joint(rate):
        return stats.halfcauchy.pdf(rate) * stats.poisson.pmf(3, rate)

    evidence = integrate.quad(joint, 0, 60)[0]
    for count in 10**7 * np.array([0.3, 1, 2.4, 9]):
        rate, reach = count / 1e7, 10 * count**0.5 / 1e7

        def both(r, count=count):
            return joint(r) * stats.poisson.pmf(count, 1e7 * r)

        exact = integrate.fixed_quad(both, rate - reach, rate + reach, n=60)[0] / evidence
        assert predictive.pmf(count) == pytest.approx(exact, rel=1e-6)
        below = integrate.quad(joint, 0, rate)[0] / evidence
        assert predictive.cdf(count) == pytest.approx(below, abs=1e-6)
    assert (predictive.pmf(-1), predictive.cdf(np.inf)) == (0, pytest.approx(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("centres", "widths"), [((-9, 9), (0.3, 1)), ((-2.75, 0.87), (0.01, 4)), ((0, 0), (0.05, 3))]
)
def test_modes_are_sampled_apart_and_weighed(centres, widths):
    prior = " + ".join(f"0.5 * Normal({c}, {w})" for c, w in zip(centres, widths, strict=True))
    result = bc.fit("normal", [1], sigma=6, prior=prior, seed=1)
    centres, variances = np.array(centres), np.square(widths)
    masses = stats.norm.pdf(1, centres, np.sqrt(variances + 36))
    mean = np.average((centres * 36 + variances) / (variances + 36), weights=masses)
    nuts = result.parameters["mu"].nuts
    assert result.verdict == "agree", result
    assert nuts.mean == pytest.approx(mean, abs=4 * nuts.mcse_mean)


def test_a_mode_too_light_for_its_share_of_draws():
    prior = "0.99997 * Normal(0, 1) + 0.00003 * Normal(5000, 1)"
    result = bc.fit("normal", [], sigma=1, prior=prior, seed=1)
    assert (result.verdict, result.withheld) == ("agree", ["draws[mu]"])
    assert reference(result).mean == pytest.approx(0.15)


@pytest.mark.parametrize("place", [6, 60])
def test_a_light_mode_leaves_the_draws_summarised(place):
    prior = f"0.999 * Normal(0, 1) + 0.001 * Normal({place}, 0.01)"
    result = bc.fit("normal", [], sigma=1, prior=prior, seed=1)
    assert (result.verdict, result.withheld) == ("agree", [])
