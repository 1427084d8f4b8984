"""`examples`: the worked examples' plain PyMC models, each held to its closed form."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescheck.analysis.claims.examples import check_example
from bayescheck.analysis.report import ReferenceEstimate
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.api.fitting import fit
from bayescheck.api.grouping import smooth
from bayescheck.inputs.arguments import entry_point, seed_of
from bayescheck.models.errors import unknown
from bayescheck.models.examples import data
from bayescheck.results.base import Result
from bayescheck.results.draws import DrawsResult
from bayescheck.results.examples import Example, ExamplesResult

_SAME_FORMULA = 1e-12
"""Two arrangements of one formula differ by no more than this."""
_BY_VALUES = 1e-7
"""A search by function values finds a minimum to the square root of machine precision."""
_SLOPE = 0.05
"""The gap is a random multiple of 1/n, so a fitted slope is only roughly -1."""


@entry_point
def examples(name: str | None = None, *, seed: int | None = None) -> ExamplesResult:
    """Run one worked example, or all of them. Their models are in `bayescheck.models.examples`."""
    if name is not None and name not in EXAMPLES:
        raise unknown("example", name, EXAMPLES)
    seed, found = seed_of(seed), {}
    for each in EXAMPLES if name is None else [name]:
        source = import_module(f"bayescheck.models.examples.{each.replace('-', '_')}")
        report = check_example(source.model(), source.closed_form(), seed)
        found[each] = EXAMPLES[each](source, DrawsResult.of("check_model", report, seed), seed)
    return ExamplesResult.of(found, seed)


def _coin(coin: Any, model: Result, seed: int) -> Example:
    k, n, (theta,) = coin.TOSSES.sum(), len(coin.TOSSES), _references(model)
    fitted = fit("bernoulli", values=coin.TOSSES, prior=f"Beta({coin.A}, {coin.B})", seed=seed)
    edge = fit("bernoulli", successes=0, trials=10, prior="Beta(0.5, 0.5)", seed=seed)
    misused = (0 + 0.5 - 1) / (10 + 0.5 + 0.5 - 2)
    return Example(
        f"{k:.0f} heads in {n} tosses. The MLE is k/n. A Beta(a, b) prior gives the posterior "
        "Beta(a+k, b+n-k), whose mode, the MAP, is (k+a-1)/(n+a+b-2).",
        model,
        {"k": k, "n": n, "mle": k / n}
        | {key: getattr(theta, key) for key in ("map", "mean", "sd", "lower", "upper")},
        _same_maps(model, fitted),
        [fitted, edge],
        slips=[
            f'"The Bayesian estimate" is ambiguous: the posterior mode is {theta.map:.7f} and '
            f"the posterior mean is {theta.mean:.7f}. Say which.",
            "The MAP formula needs a+k >= 1 and b+n-k >= 1, not both 1. With Beta(0.5, 0.5) and "
            f"0 of 10 it gives {misused:.3f}; the mode is at {_maps(edge)[0]:g}.",
        ],
    )


def _single_toss(toss: Any, model: Result, seed: int) -> Example:
    fits = [fit("bernoulli", [x], prior=f"Beta({toss.A}, {toss.B})", seed=seed) for x in (0, 1)]
    return Example(
        "After one toss the MLE jumps to 0 or 1. The MAP moves only to (a-1)/(a+b-1) after a "
        "tail, or a/(a+b-1) after a head.",
        model,
        dict(zip(("map_after_tail", "map_after_head"), _maps(model), strict=True)),
        _same_maps(model, *fits),
        fits,
        shown=2,
    )


def _normal_mean(normal: Any, model: Result, seed: int) -> Example:
    fitted = fit(
        "normal", normal.X, sigma=normal.SIGMA, prior=f"Normal(0, {normal.TAU})", seed=seed
    )
    (mu,) = _references(model)
    return Example(
        "x = 4, 6, 8 from Normal(mu, sigma) with sigma 2, and mu ~ Normal(0, tau) with tau 3. The "
        "MAP and the mean are sum(x)/(n + sigma^2/tau^2); the variance is 1/(n/sigma^2 + 1/tau^2).",
        model,
        {"map": mu.map, "sd": mu.sd},
        _same_maps(model, fitted),
        [fitted],
    )


def _large_n(large: Any, model: Result, _seed: int) -> Example:
    mles = np.array([large.HEADS / large.N, large.MEAN_X])
    coin, normal = gaps = np.abs(_maps(model).reshape(mles.shape) - mles)
    slopes = np.polyfit(np.log(large.N[1:]), np.log(gaps[:, 1:].T), 1)[0]
    return Example(
        "As n grows, the MAP tends to the MLE in both models. The gap falls as 1/n: a slope of -1 "
        "on log-log axes.",
        model,
        dict(zip(("slope_coin", "slope_normal"), slopes, strict=True)),
        _equal("The slopes are -1", slopes, -1, _SLOPE),
        shown=0,
        series={"n": large.N, "gap_coin": coin, "gap_normal": normal},
    )


def _flat_prior(flat: Any, model: Result, seed: int) -> Example:
    uniform, humped = (
        fit("bernoulli", flat.TOSSES, prior=prior, seed=seed)
        for prior in ("Beta(1, 1)", "Beta(2, 2)")
    )
    (peak,) = _maps(model)
    return Example(
        "Under a uniform prior the posterior is proportional to the likelihood, so the MAP is "
        "the MLE.",
        model,
        {"map": peak, "mle": uniform.parameters["theta"].mle},
        _same_maps(model, uniform),
        [uniform, humped],
        slips=[
            f"Beta(2, 2) is not uniform; only Beta(1, 1) is. Its MAP is {_maps(humped)[0]:.7f}, "
            f"not {peak:g}."
        ],
    )


def _risk(risk: Any, model: Result, _seed: int) -> Example:
    from scipy.optimize import minimize_scalar

    plain, penalised = (
        minimize_scalar(function, bounds=(0, 1), options={"xatol": _BY_VALUES / 1000})
        for function in (risk.empirical_risk, risk.structural_risk)
    )
    estimates = [risk.TOSSES.mean(), *_maps(model)]
    return Example(
        "With log loss, minimising empirical risk, the mean of -log P(y | x, theta), is maximum "
        "likelihood; the coin is the case with no x. Adding -log prior / n (structural risk) gives "
        "the MAP. Both are minimised numerically here.",
        model,
        {
            "minimum_risk": plain.fun,
            "empirical_minimiser": plain.x,
            "structural_minimiser": penalised.x,
        },
        _equal(
            "The minimisers are the MLE and the MAP", [plain.x, penalised.x], estimates, _BY_VALUES
        ),
        shown=0,
    )


def _penalties(penalties: Any, model: Result, seed: int) -> Example:
    from scipy.optimize import minimize

    table = {**dict(zip("abc", penalties.X.T, strict=True)), "y": penalties.Y}
    fits = [
        fit(
            "normal",
            table,
            formula="y ~ 0 + a + b + c",
            sigma=penalties.SIGMA,
            prior=prior,
            seed=seed,
        )
        for prior in (f"Normal(0, {penalties.TAU})", f"Laplace(0, {penalties.B})")
    ]
    options = {"xatol": _BY_VALUES / 1000, "fatol": 0, "initial_simplex": np.eye(4, 3)}
    ridge, lasso = (
        minimize(risk, np.zeros(3), method="Nelder-Mead", options=options).x
        for risk in (penalties.ridge_risk, penalties.lasso_risk)
    )
    modes = _maps(*fits).reshape(2, 3)
    return Example(
        "Half the squared error plus lambda/2 sum(w^2) is ridge regression, and its minimiser is "
        "the MAP under w ~ Normal(0, sigma/sqrt(lambda)). With lambda sum|w| it is the lasso, and "
        "the MAP under w ~ Laplace(0, sigma^2/lambda). Both risks are minimised numerically here.",
        model,
        {
            f"{kind}_{name}": value
            for kind, own in zip(("ridge", "lasso"), modes, strict=True)
            for name, value in zip("abc", own, strict=True)
        },
        _equal(
            "The minimisers are the MAPs", [ridge, ridge, lasso], [_maps(model), *modes], _BY_VALUES
        ),
        fits[::-1],
        slips=[
            "The lasso's zeros belong to the mode alone. Under its Laplace prior, c has the MAP "
            f"{modes[1, 2]:g} but the posterior mean {_references(fits[1])[2].mean:.2f}."
        ],
    )


def _ctr(ctr: Any, model: Result, seed: int) -> Example:
    clicks, n = ctr.CLICKS, ctr.IMPRESSIONS
    table = {"ad": [f"ad{i}" for i in range(len(clicks))], "clicks": clicks, "impressions": n}
    guessed, learnt = (
        smooth(table, by="ad", successes="clicks", trials="impressions", prior=prior, seed=seed)
        for prior in (f"Beta({ctr.A}, {ctr.B})", None)
    )
    smoothed = np.array([rate.mean for rate in _references(model)])
    rates = {"raw": clicks / n, "smoothed": smoothed, "learnt": learnt.columns["mean"]}
    errors = {f"rmse_{k}": np.sqrt(np.mean((x - data.TRUE_RATES) ** 2)) for k, x in rates.items()}
    return Example(
        "Ten ads with true click-through rates from 0.1 to 0.9, and 1000 impressions each. Under "
        "Beta(5, 95) the smoothed rate, a posterior mean, is (clicks+5)/1100.",
        model,
        errors,
        _equal("`smooth` gives the same means", guessed.columns["mean"], smoothed, _SAME_FORMULA),
        [guessed, learnt],
        slips=[
            "A guessed prior can be worse than none. Beta(5, 95) conflicts with these data and "
            f"raises the RMSE from {errors['rmse_raw']:.4f} to {errors['rmse_smoothed']:.4f}. A "
            f"prior learnt from the ten ads gives {errors['rmse_learnt']:.4f}."
        ],
        series={"clicks": clicks, "true": data.TRUE_RATES, **rates},
    )


def _references(result: Result) -> list[ReferenceEstimate]:
    return [one.reference for one in result.parameters.values() if one.reference]


def _maps(*results: Result) -> Any:
    return np.array([one.map for result in results for one in _references(result)])


def _same_maps(model: Result, *fits: Result) -> Check:
    return _equal("`fit` gives the same MAP", _maps(*fits), _maps(model), _SAME_FORMULA)


def _equal(statement: str, found: ArrayLike, wanted: ArrayLike, within: float) -> Check:
    gap = float(np.abs(np.subtract(found, wanted)).max())
    if gap <= within:
        return Check("formula", Verdict.AGREE, f"{statement}, to {within:g}.", (), gap, within)
    return Check("formula", Verdict.DISAGREE, f"Off by {gap:.3g}: {statement}.", (), gap, within)


EXAMPLES: dict[str, Callable[[Any, Result, int], Example]] = {
    "coin": _coin,
    "single-toss": _single_toss,
    "normal-mean": _normal_mean,
    "large-n": _large_n,
    "flat-prior": _flat_prior,
    "risk": _risk,
    "penalties": _penalties,
    "ctr": _ctr,
}
