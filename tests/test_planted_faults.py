"""Break each route, and what the routes share, on purpose. None of these may be called `agree`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayescheck as bc
from bayescheck.analysis import pipeline
from bayescheck.analysis.backend import built_in, nuts
from bayescheck.analysis.density import Density
from bayescheck.analysis.groups.cells import Cells
from bayescheck.analysis.references import summaries
from bayescheck.analysis.references.quadrature import grid, peaks
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models import kernels
from bayescheck.models.distributions.base import Mode
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.measurements import Measurements, Moments
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.poisson import Poisson
from bayescheck.models.families.statistics import Totals
from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.normal_normal import NormalNormal
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.transforms import Between

X = [4.1, 6.3, 8.2, 5.5, 7.9, 3.4, 6.6, 5.0]
FITS = {
    "beta": {"family": "bernoulli", "successes": 712, "trials": 1000, "prior": "Beta(2, 2)"},
    "gamma": {"family": "poisson", "values": [3, 1, 4], "prior": "Gamma(3, 2)"},
    "normal-inverse-gamma": {
        "family": "normal",
        "values": X,
        "prior": "NormalInverseGamma(0, 1, 3, 2)",
    },
    "dirichlet": {"family": "multinomial", "values": [15, 7, 9]},
    "quadrature": {"family": "poisson", "values": [3, 1, 4], "prior": "LogNormal(0.5, 0.7)"},
    "quadrature in two": {
        "family": "normal",
        "values": X,
        "prior": "mu ~ Normal(0, 10); sigma ~ HalfNormal(5)",
    },
}
each_fit = pytest.mark.parametrize("kind", FITS)


def fit(kind="beta", **options):
    return bc.fit(**FITS[kind] | options, seed=1)


def failures(result):
    return {check.name for check in result.checks if check.applies and not check.passed}


def in_doubt(result):
    failed = (check for check in result.checks if not check.passed)
    return {figure.partition("[")[0] for check in failed for figure in check.covers}


@pytest.fixture
def recompiled():
    """A fault in a graph shows only in a new compilation, and must not outlive its test."""
    built_in._compile.cache_clear()
    yield
    built_in._compile.cache_clear()


@each_fit
@pytest.mark.parametrize("hdi", [False, True])
def test_with_no_fault_every_printed_figure_is_covered(kind, hdi):
    result = fit(kind, hdi=hdi)
    covered = {figure for c in result.checks if c.verdict == "agree" for figure in c.covers}
    variables = {name.partition("[")[0] for name in result.parameters}
    kinds = "mle", "map", "mean", "sd", "median", "interval"
    assert result.verdict == "agree"
    assert covered >= {f"{kind}[{name}]" for kind in kinds for name in variables}
    assert covered >= {"log_evidence", "prior", "likelihood", "statistics", "model"}


def test_only_a_deterministic_pass_confirms_a_figure():
    def verdict(*checks):
        return Checklist(checks, ("mean[x]", "sd[x]")).verdict

    mean = Check("a", Verdict.AGREE, "", ("mean[x]",))
    assert verdict(mean, Check("b", Verdict.AGREE, "", ("sd[x]",))) == "agree"
    assert verdict(mean) == "consistent"
    assert verdict(mean, Check("b", Verdict.CONSISTENT, "", ("sd[x]",))) == "consistent"
    assert verdict(mean, replace(Check.not_applicable("b", ""), covers=("sd[x]",))) == "consistent"
    assert not Check.not_applicable("b", "").passed


def moved(summary, figure, step):
    if figure in ("lower", "upper"):
        shift = np.array([figure == "lower", figure == "upper"]) * step
        return replace(summary, region=(tuple(summary.region[0] + shift),))
    return replace(summary, **{figure: getattr(summary, figure) + step})


@each_fit
@pytest.mark.parametrize("figure", ["mean", "sd", "median", "lower", "upper"])
def test_a_summary_that_is_off_by_a_thousandth_of_an_sd(tamper, kind, figure):
    tamper(summaries, "of_marginal", lambda found: moved(found, figure, found.sd / 1000))
    result = fit(kind)
    # Between two integrals there is no telling which is wrong.
    assert result.verdict == ("inconclusive" if "quadrature" in kind else "disagree")
    assert in_doubt(result) == {"interval" if figure in ("lower", "upper") else figure}
    assert "Use the reference" not in repr(result)


@each_fit
def test_an_hdi_that_is_another_interval_of_the_same_mass(monkeypatch, kind):
    def shifted(marginal, mass):
        ends = marginal.cdf(np.array(right(marginal, mass)[0]))
        return (tuple(marginal.ppf(ends + 0.0005)),)

    right = summaries.highest_density
    monkeypatch.setattr(summaries, "highest_density", shifted)
    assert in_doubt(fit(kind, hdi=True)) == {"interval"}


@each_fit
def test_a_wrong_evidence(tamper, kind):
    def shifted(report):
        return replace(report, log_evidence=report.log_evidence + 0.001)

    tamper(pipeline, "unchecked_report", shifted)
    assert in_doubt(fit(kind)) == {"log_evidence"}


def test_a_wrong_constant_that_both_integrals_share(tamper):
    tamper(Poisson, "statistics", lambda found: replace(found, log_base=found.log_base + 0.001))
    assert failures(fit("quadrature")) == {"likelihood"}


def test_a_moment_that_is_said_not_to_exist(monkeypatch):
    monkeypatch.setattr(grid, "tail_indices", lambda *_: (np.inf, 1.5))
    assert fit("quadrature").verdict == "inconclusive"


def test_a_moment_that_does_not_exist_is_never_given(monkeypatch):
    monkeypatch.setattr(Tabulated, "sd", 3.0)
    result = bc.fit("normal", [], sigma=1, prior="StudentT(2, 0, 1)", seed=1)
    assert (result.parameters["mu"].reference.sd, result.withheld) == (None, ["sd[mu]"])


@pytest.mark.parametrize("n", [1, 1e3, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("parameter", ["alpha", "beta"])
def test_an_update_that_is_off_by_one(tamper, n, parameter):
    tamper(
        Bernoulli, "update", lambda new: replace(new, **{parameter: getattr(new, parameter) + 1})
    )
    result = fit(successes=round(0.712 * n), trials=n)
    assert result.verdict == "disagree"
    assert "density" in failures(result)


def test_a_wrong_kernel(tamper):
    tamper(Bernoulli, "kernel", lambda k: kernels.Binomial(k.successes, k.failures + 1))
    assert {"density", "likelihood"} <= failures(fit())


def test_wrong_statistics_that_every_route_shares(tamper):
    tamper(Bernoulli, "statistics", lambda stats: replace(stats, n=stats.n + 1))
    result = fit()
    assert (result.verdict, failures(result)) == ("disagree", {"likelihood", "model"})


@pytest.mark.parametrize("rows", [10, 5000])
def test_batches_added_without_their_between_term(monkeypatch, rows):
    x = np.random.default_rng(0).normal(size=(2, rows)) + np.array([[0], [0.5]])
    first = bc.fit("normal", x[0], seed=1)
    assert first.update(x[1], seed=1).verdict == "agree"
    monkeypatch.setattr(Moments, "__add__", Totals.__add__)
    result = first.update(x[1], seed=1)
    assert (result.verdict, "statistics" in in_doubt(result)) == ("disagree", True)


def test_partitions_added_without_their_between_term(monkeypatch):
    import dask.dataframe as dd

    frame = dd.from_pandas(pd.DataFrame({"x": np.linspace(0, 1, 900)}), npartitions=3)
    assert bc.fit("normal", frame, values="x", seed=1).update([0.5], seed=1).verdict == "agree"
    monkeypatch.setattr(Moments, "__add__", Totals.__add__)
    assert failures(bc.fit("normal", frame, values="x", seed=1)) == {"statistics"}


def test_statistics_that_go_wrong_only_past_the_subsample(monkeypatch):
    right = Poisson.statistics
    monkeypatch.setattr(
        Poisson, "statistics", lambda f, rows: right(f, {"values": rows["values"][:4990]})
    )
    result = bc.fit("poisson", np.random.default_rng(0).poisson(3, 5000), seed=1)
    assert failures(result) == {"statistics"}


@pytest.mark.sampled(4)
@pytest.mark.parametrize("kind", ["quadrature", "quadrature in two"])
@pytest.mark.parametrize("change", [lambda x: 2 * x, lambda x: x + 0.001], ids=["doubled", "mass"])
def test_a_wrong_log_prior(recompiled, tamper, kind, change):
    tamper(Prior, "log_density", change)
    result = fit(kind)
    assert (result.verdict, "prior" in failures(result)) == ("disagree", True)


@pytest.mark.slow
def test_a_wrong_jacobian_that_quadrature_and_nuts_share(recompiled, tamper):
    tamper(Between, "log_jac_det", lambda term: 0.9 * term)
    assert "quadrature" in failures(fit("quadrature"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "owner"),
    [("gamma", Poisson), ("quadrature in two", Measurements), ("dirichlet", Categorical)],
)
def test_a_plain_model_that_is_not_the_one_checked(monkeypatch, kind, owner):
    right = owner.observe

    def observe(family, rows, *values):
        right(family, {"values": rows["values"] + (np.arange(len(rows["values"])) == 0)}, *values)

    monkeypatch.setattr(owner, "observe", observe)
    result = fit(kind)
    assert (result.verdict, failures(result)) == ("disagree", {"model"})


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("quadrature", Mode("boundary", (0.0,))),
        ("quadrature", Mode("none")),
        ("quadrature", Mode("interior", (2.0,))),
        ("quadrature in two", Mode("boundary", (5.85, 0.0))),
    ],
)
def test_a_false_mode(monkeypatch, kind, mode):
    monkeypatch.setattr(peaks, "highest", lambda *_: mode)
    result = fit(kind)
    assert (result.verdict, failures(result)) == ("disagree", {"mode"})


@pytest.mark.parametrize(
    ("k", "n", "prior", "mode"),
    [
        (712, 1000, "Beta(2, 2)", Mode("interior", (714 / 1004,))),
        (712, 1000, "Beta(2, 2)", Mode("boundary", (713 / 1002,))),
        (0, 12, "Beta(0.5, 0.5)", Mode("boundary", (1.0,))),
        (0, 12, "Beta(0.5, 0.5)", Mode("interior", (0.01,))),
        (0, 12, "Beta(1, 1)", Mode("none")),
        (0, 0, "Beta(0.5, 0.7)", Mode("boundary", (0.0,))),
        (0, 0, "Beta(1, 1)", Mode("interior", (0.5,))),
    ],
)
def test_a_closed_form_with_the_wrong_kind_of_mode(monkeypatch, k, n, prior, mode):
    monkeypatch.setattr(Beta, "mode", mode)
    result = fit(successes=k, trials=n, prior=prior)
    assert (result.verdict, failures(result)) == ("disagree", {"mode"})


@pytest.mark.parametrize(("sds", "verdict"), [(0.1, "inconclusive"), (3, "disagree")])
def test_a_noisy_density_excuses_only_a_mode_within_its_noise(monkeypatch, sds, verdict):
    monkeypatch.setattr(Density, "noise", lambda *_: 0.01)
    monkeypatch.setattr(Beta, "mode", Mode("interior", (713 / 1002 + sds * 0.0143,)))
    assert {check.name: check.verdict for check in fit().checks}["mode"] == verdict


@pytest.mark.parametrize("field", ["mass", "point"])
def test_a_second_mode_that_is_misreported(tamper, field):
    def misreported(posterior):
        *others, last = posterior.local_modes
        last = replace(last, **{field: {"mass": 0.4, "point": (0.62,)}[field]})
        return replace(posterior, local_modes=(*others, last))

    tamper(pipeline, "with_local_modes", misreported)
    result = fit(successes=5, trials=10, prior="0.5*Beta(8, 16) + 0.5*Beta(17, 7)")
    assert in_doubt(result) & {"modes", "mode_masses"}


@each_fit
def test_a_wrong_mle(monkeypatch, kind):
    right = FamilyModel.mle.func
    monkeypatch.setattr(FamilyModel, "mle", property(lambda model: right(model) * (1 + 1e-6)))
    assert failures(fit(kind)) == {"mle"}


@pytest.mark.parametrize(
    "change", [lambda x: x + 0.003, lambda x: x.mean() + 1.15 * (x - x.mean())]
)
def test_biased_draws(tamper, change):
    tamper(nuts, "collect", lambda s: replace(s, values=change(s.values)))
    result = fit()
    assert (result.verdict, failures(result)) == ("disagree", {"draws"})


@pytest.mark.parametrize("figure", ["mean", "sd", "median", "lower"])
def test_right_draws_summarised_wrongly(tamper, figure):
    tamper(summaries, "of_draws", lambda found: moved(found, figure, found.sd / 50))
    result = fit("gamma")
    assert (result.verdict, failures(result)) == ("disagree", {"draws"})


@pytest.mark.parametrize("value", [0.711, np.nan])
def test_a_stuck_or_broken_chain(tamper, value):
    def stick(sample):
        sample.values[0] = value
        return sample

    tamper(nuts, "collect", stick)
    result = fit()
    assert (result.verdict, failures(result)) == ("inconclusive", {"diagnostics"})
    assert "Use the reference figures" in " ".join(repr(result).split())
    tamper(Beta, "ppf", lambda x: x + 1e-5)
    assert not any("Use the reference" in check.detail for check in fit().checks)


def test_a_stalled_optimiser(tamper):
    def stalled(found):
        found.posterior["z"].values[:] = 0
        return found

    tamper(pm, "find_MAP", stalled)
    result = fit()
    assert (result.verdict, failures(result)) == ("inconclusive", {"mode"})


def smooth(ads, **options):
    return bc.smooth(ads, by="ad", successes="clicks", trials="impressions", seed=1, **options)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"prior": "Beta(5, 95)"}])
def test_a_wrong_group_update(tamper, ads, options):
    tamper(BetaBinomial, "update", lambda new: replace(new, alpha=new.alpha + 1))
    assert smooth(ads, **options).verdict == "disagree"


@pytest.mark.slow
def test_wrong_rows_in_a_hierarchy(tamper, ads):
    tamper(Cells, "rows", lambda found: found * [[1], [1.2], [1], [1]])
    assert smooth(ads).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("population", "columns"),
    [
        (BetaBinomial, {"successes": "x", "trials": "n"}),
        (GammaPoisson, {"values": "x", "exposure": "n"}),
        (NormalNormal, {"values": "x", "errors": "n"}),
    ],
)
@pytest.mark.parametrize(("count", "check"), [(20, "likelihood"), (2500, "statistics")])
def test_a_pooled_likelihood_that_loses_a_group(monkeypatch, population, columns, count, check):
    rng, right = np.random.default_rng(0), population.likelihood
    table = {"g": np.arange(count), "x": rng.binomial(9, rng.beta(2, 5, count)), "n": 9}
    kept = count - 1
    monkeypatch.setattr(population, "likelihood", lambda p, x, n: right(p, x[:kept], n[:kept]))
    assert check in failures(bc.smooth(table, by="g", population="single", seed=1, **columns))


@pytest.mark.slow
def test_a_wrong_empirical_prior(tamper):
    rng = np.random.default_rng(0)
    table = {"ad": range(50), "clicks": rng.binomial(99, rng.beta(2, 5, 50)), "impressions": 99}
    assert smooth(table, pool="empirical").verdict == "agree"
    tamper(peaks, "values_at", lambda values: (values[0], 1.01 * values[1]))
    assert in_doubt(smooth(table, pool="empirical")) == {"population_prior"}


def test_a_worked_example_whose_model_is_not_its_closed_form(tamper):
    from bayescheck.models.examples import coin

    def with_one_more_head(model):
        with model:
            pm.Bernoulli("more", model["theta"], observed=1)
        return model

    tamper(coin, "model", with_one_more_head)
    assert bc.examples("coin", seed=1).verdict == "disagree"
