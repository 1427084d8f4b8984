"""Break each route on purpose. None of these may be called `agree`."""

from dataclasses import replace

import numpy as np
import pytest

import bayescheck as bc
from bayescheck.analysis.backend import nuts
from bayescheck.analysis.backend import optimiser as mode
from bayescheck.analysis.groups.cells import Cells
from bayescheck.models import kernels
from bayescheck.models.distributions.base import Mode
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.populations.beta_binomial import BetaBinomial


def coin(n=1000):
    return bc.fit("bernoulli", successes=round(0.712 * n), trials=n, prior="Beta(2, 2)", seed=1)


def failures(result):
    return {check.name for check in result.checks if not check.passed}


def tamper(monkeypatch, owner, name, change):
    """Pass whatever `owner.name` returns through `change`."""
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: change(original(*args, **kwargs)))


@pytest.mark.parametrize("n", [1, 1e3, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("parameter", ["alpha", "beta"])
def test_an_update_that_is_off_by_one(monkeypatch, n, parameter):
    tamper(
        monkeypatch,
        Bernoulli,
        "update",
        lambda law: replace(law, **{parameter: getattr(law, parameter) + 1}),
    )
    result = coin(n)
    assert result.verdict == "disagree"
    assert "density" in failures(result)


def test_a_wrong_model(monkeypatch):
    tamper(
        monkeypatch, Bernoulli, "kernel", lambda k: kernels.Binomial(k.successes, k.failures + 1)
    )
    assert "density" in failures(coin())


def test_wrong_statistics_that_every_route_shares(monkeypatch):
    tamper(monkeypatch, Bernoulli, "statistics", lambda stats: replace(stats, n=stats.n + 1))
    result = coin()
    assert (result.verdict, failures(result)) == ("disagree", {"likelihood"})


@pytest.mark.parametrize("figure", ["mean", "sd"])
def test_a_right_density_summarised_wrongly(monkeypatch, figure):
    right = getattr(Beta, figure)
    monkeypatch.setattr(Beta, figure, property(lambda law: right.fget(law) + 1e-6))
    result = coin()
    assert result.verdict == "disagree"
    assert "quadrature" in failures(result)


def test_a_wrong_quantile_function(monkeypatch):
    tamper(monkeypatch, Beta, "ppf", lambda x: x + 1e-5)
    assert "quadrature" in failures(coin())


def test_the_mean_given_as_the_mode(monkeypatch):
    monkeypatch.setattr(Beta, "mode", property(lambda law: Mode("interior", (law.mean,))))
    assert failures(coin()) == {"mode", "quadrature"}


def test_a_wrong_mle(monkeypatch):
    tamper(monkeypatch, Bernoulli, "mle", lambda mle: (mle[0] + 1e-3,))
    assert coin().verdict == "disagree"


@pytest.mark.parametrize(
    "change", [lambda x: x + 0.003, lambda x: x.mean() + 1.15 * (x - x.mean())]
)
def test_biased_draws(monkeypatch, change):
    tamper(monkeypatch, nuts, "sample", lambda s: replace(s, values=change(s.values)))
    result = coin()
    assert (result.verdict, failures(result)) == ("disagree", {"draws"})


@pytest.mark.parametrize("value", [0.711, np.nan])
def test_a_stuck_or_broken_chain(monkeypatch, value):
    def stick(sample):
        sample.values[0] = value
        return sample

    tamper(monkeypatch, nuts, "sample", stick)
    result = coin()
    assert (result.verdict, failures(result)) == ("inconclusive", {"diagnostics"})


def test_a_stalled_optimiser(monkeypatch):
    monkeypatch.setattr(mode.pm, "find_MAP", lambda *args, **kwargs: {"z": np.zeros(1)})
    result = coin()
    assert (result.verdict, failures(result)) == ("inconclusive", {"mode"})


def smooth(ads, **options):
    return bc.smooth(ads, by="ad", successes="clicks", trials="impressions", seed=1, **options)


@pytest.mark.parametrize("options", [{}, {"prior": "Beta(5, 95)"}])
def test_a_wrong_group_update(monkeypatch, ads, options):
    tamper(monkeypatch, BetaBinomial, "update", lambda law: replace(law, alpha=law.alpha + 1))
    assert smooth(ads, **options).verdict == "disagree"


def test_wrong_rows_in_a_hierarchy(monkeypatch, ads):
    tamper(monkeypatch, Cells, "rows", lambda found: found * [[1], [1.2], [1], [1]])
    assert smooth(ads).verdict == "disagree"


def test_a_wrong_pooled_likelihood(monkeypatch, ads):
    tamper(
        monkeypatch,
        BetaBinomial,
        "likelihood",
        lambda k: replace(k, counts=replace(k.counts, x=k.counts.x + 1)),
    )
    assert "likelihood" in failures(smooth(ads))
