"""The jobs that are timed: each one's data, its bayescheck arguments, and its plain PyMC model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Job:
    command: str
    family: str | None
    options: dict[str, Any]
    data: Callable[[np.random.Generator, int], dict[str, Any]]
    model: Callable[[Any, Any], Any]
    """Given `pymc` and the data, declares what a PyMC user would write."""
    rows: int = 1000


def _fit(family: str, draw: Any, model: Any, rows: int = 1000, **options: Any) -> Job:
    return Job(
        "fit",
        family,
        {"values": "x", **options},
        lambda rng, n: {"x": draw(rng, n)},
        lambda pm, data: model(pm, data["x"]),
        rows,
    )


def _ads(rng: np.random.Generator, groups: int) -> dict[str, Any]:
    n = 1 + rng.lognormal(5, 1.5, groups).astype(int)
    return {"ad": np.arange(groups), "k": rng.binomial(n, rng.beta(2, 60, groups)), "n": n}


def _population(pm: Any, data: Any) -> dict[str, Any]:
    log_odds = np.log((data["k"].sum() + 0.5) / ((data["n"] - data["k"]).sum() + 0.5))
    mean, spread = pm.math.sigmoid(pm.Normal("logit_mean", log_odds, 2)), pm.HalfNormal("spread", 1)
    return {"alpha": 1 / (spread**2 * (1 - mean)), "beta": 1 / (spread**2 * mean)}


def _rate_per_group(pm: Any, data: Any, **prior: Any) -> Any:
    return pm.Binomial(
        "y", data["n"], pm.Beta("rate", **prior, shape=len(data["n"])), observed=data["k"]
    )


def _rates_integrated_out(pm: Any, data: Any) -> Any:
    return pm.BetaBinomial("y", n=data["n"], **_population(pm, data), observed=data["k"])


def _tosses(rng: np.random.Generator, n: int) -> Any:
    return rng.binomial(1, 0.7, n)


def _heights(rng: np.random.Generator, n: int) -> Any:
    return rng.normal(3, 2, n)


def _sigma(pm: Any) -> Any:
    return pm.InverseGamma("variance", 3, 2) ** 0.5


def _joint(pm: Any, x: Any) -> Any:
    sigma = _sigma(pm)
    return pm.Normal("y", pm.Normal("mu", 0, sigma), sigma, observed=x)


_SHAPES = np.arange(3, 61, 3)
_CLICKS = {"by": "ad", "successes": "k", "trials": "n"}
_SEPARATE = "mu ~ Normal(0, 10); sigma ~ HalfNormal(5)"

FITS = {
    "bernoulli, Beta": _fit(
        "bernoulli",
        _tosses,
        lambda pm, x: pm.Bernoulli("y", pm.Beta("p", 2, 2), observed=x),
        prior="Beta(2, 2)",
    ),
    "bernoulli, Truncated": _fit(
        "bernoulli",
        _tosses,
        lambda pm, x: pm.Bernoulli(
            "y", pm.TruncatedNormal("p", 0.5, 0.1, lower=0, upper=1), observed=x
        ),
        prior="Truncated(Normal(0.5, 0.1), 0, 1)",
    ),
    "bernoulli, mixture (two modes)": _fit(
        "bernoulli",
        lambda rng, n: rng.permutation(np.arange(n) < n / 2).astype(int),
        lambda pm, x: pm.Bernoulli(
            "y", pm.Mixture("p", [0.8, 0.2], pm.Beta.dist([20, 80], [80, 20])), observed=x
        ),
        rows=10,
        prior="0.8*Beta(20, 80) + 0.2*Beta(80, 20)",
    ),
    "bernoulli, mixture of 20": _fit(
        "bernoulli",
        _tosses,
        lambda pm, x: pm.Bernoulli(
            "y",
            pm.Mixture("p", np.full(20, 0.05), pm.Beta.dist(_SHAPES, 63 - _SHAPES)),
            observed=x,
        ),
        prior=" + ".join(f"0.05*Beta({a}, {63 - a})" for a in _SHAPES),
    ),
    "geometric, Beta": _fit(
        "geometric",
        lambda rng, n: rng.geometric(0.3, n),
        lambda pm, x: pm.Geometric("y", pm.Beta("p", 2, 2), observed=x),
        prior="Beta(2, 2)",
    ),
    "negative-binomial, Beta": _fit(
        "negative-binomial",
        lambda rng, n: rng.negative_binomial(3, 0.3, n),
        lambda pm, x: pm.NegativeBinomial("y", n=3, p=pm.Beta("p", 2, 2), observed=x),
        size=3,
        prior="Beta(2, 2)",
    ),
    "poisson, Gamma": _fit(
        "poisson",
        lambda rng, n: rng.poisson(3, n),
        lambda pm, x: pm.Poisson("y", pm.Gamma("r", 2, 1), observed=x),
        prior="Gamma(2, 1)",
    ),
    "poisson, LogNormal": _fit(
        "poisson",
        lambda rng, n: rng.poisson(3, n),
        lambda pm, x: pm.Poisson("y", pm.LogNormal("r", 0, 1), observed=x),
        prior="LogNormal(0, 1)",
    ),
    "exponential, Gamma": _fit(
        "exponential",
        lambda rng, n: rng.exponential(2, n),
        lambda pm, x: pm.Exponential("y", pm.Gamma("r", 2, 1), observed=x),
        prior="Gamma(2, 1)",
    ),
    "gamma, Gamma": _fit(
        "gamma",
        lambda rng, n: rng.gamma(3, 2, n),
        lambda pm, x: pm.Gamma("y", 3, pm.Gamma("r", 2, 1), observed=x),
        shape=3,
        prior="Gamma(2, 1)",
    ),
    "normal mean, Normal": _fit(
        "normal",
        _heights,
        lambda pm, x: pm.Normal("y", pm.Normal("mu", 0, 3), 2, observed=x),
        sigma=2,
        prior="Normal(0, 3)",
    ),
    "normal mean, Laplace": _fit(
        "normal",
        _heights,
        lambda pm, x: pm.Normal("y", pm.Laplace("mu", 3, 0.05), 2, observed=x),
        sigma=2,
        prior="Laplace(3, 0.05)",
    ),
    "normal mean, StudentT (two modes)": _fit(
        "normal",
        lambda rng, n: rng.normal(750, 10, n),
        lambda pm, x: pm.Normal("y", pm.StudentT("mu", nu=4, mu=0, sigma=1), 100, observed=x),
        rows=1,
        sigma=100,
        prior="StudentT(4, 0, 1)",
    ),
    "normal sigma, InverseGamma": _fit(
        "normal",
        _heights,
        lambda pm, x: pm.Normal("y", 3, _sigma(pm), observed=x),
        mu=3,
        prior="sigma^2 ~ InverseGamma(3, 2)",
    ),
    "normal, NormalInverseGamma": _fit(
        "normal", _heights, _joint, prior="NormalInverseGamma(0, 1, 3, 2)"
    ),
    "normal, `sigma^2 ~ PowerLaw(-1)`": _fit(
        "normal",
        _heights,
        lambda pm, x: pm.Normal("y", pm.Flat("mu"), pm.math.exp(pm.Flat("log_sigma")), observed=x),
        prior="sigma^2 ~ PowerLaw(-1)",
    ),
    "lognormal, separate priors": _fit(
        "lognormal",
        lambda rng, n: rng.lognormal(1, 2, n),
        lambda pm, x: pm.LogNormal("y", pm.Normal("mu", 0, 10), pm.HalfNormal("s", 5), observed=x),
        prior=_SEPARATE,
    ),
    "categorical, Dirichlet": _fit(
        "categorical",
        lambda rng, n: rng.choice(4, n),
        lambda pm, x: pm.Categorical("y", pm.Dirichlet("p", np.ones(4)), observed=x),
    ),
}
TABLES = {
    "smooth, fixed prior": Job(
        "smooth",
        None,
        {**_CLICKS, "prior": "Beta(2, 60)"},
        _ads,
        lambda pm, data: _rate_per_group(pm, data, alpha=2, beta=60),
        10,
    ),
    "compare": Job(
        "compare",
        None,
        {**_CLICKS, "baseline": "0"},
        _ads,
        lambda pm, data: _rate_per_group(pm, data, **_population(pm, data)),
        3,
    ),
    "compare, `--pool none`": Job(
        "compare",
        None,
        {**_CLICKS, "pool": "none"},
        _ads,
        lambda pm, data: _rate_per_group(pm, data, alpha=1, beta=1),
        3,
    ),
    "smooth, against BetaBinomial": Job(
        "smooth",
        None,
        _CLICKS,
        _ads,
        _rates_integrated_out,
        10_000,
    ),
    "compare, against BetaBinomial, which ranks nothing": Job(
        "compare",
        None,
        _CLICKS,
        _ads,
        _rates_integrated_out,
        10_000,
    ),
}
JOBS = FITS | TABLES
