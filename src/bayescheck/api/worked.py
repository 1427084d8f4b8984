"""`examples`: the textbook's worked examples, each fitted and held to its formula."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.api.fitting import fit
from bayescheck.api.grouping import smooth
from bayescheck.inputs.arguments import quietly, seed_of
from bayescheck.models.errors import unknown
from bayescheck.models.examples import data
from bayescheck.results.examples import Example, ExamplesResult
from bayescheck.results.fit import FitResult


@quietly
def examples(name: str | None = None, *, seed: int | None = None) -> ExamplesResult:
    """Run one worked example, or all of them."""
    if name is not None and name not in EXAMPLES:
        raise unknown("example", name, EXAMPLES)
    seed = seed_of(seed)
    return ExamplesResult.of(
        {n: run(seed) for n, run in EXAMPLES.items() if name in (None, n)}, seed
    )


def _coin(seed: int) -> Example:
    tosses = data.tosses()
    k, n = tosses.sum(), len(tosses)
    result = fit("bernoulli", values=tosses, prior="Beta(2, 2)", seed=seed)
    edge = fit("bernoulli", successes=0, trials=10, prior="Beta(0.5, 0.5)", seed=seed)
    figures = result.record["parameters"]["theta"]["reference"]
    misused = (0 + 0.5 - 1) / (10 + 0.5 + 0.5 - 2)
    return Example(
        f"{k:.0f} heads in {n} tosses. The MLE is k/n. A Beta(a, b) prior gives the posterior "
        "Beta(a+k, b+n-k), whose mode, the MAP, is (k+a-1)/(n+a+b-2).",
        {"k": k, "n": n, "mle": k / n}
        | {key: figures[key] for key in ("map", "mean", "sd", "lower", "upper")},
        [_equal("the MAP formula", [_map(result)], [(k + 1) / (n + 2)])],
        [result, edge],
        slips=[
            f'"The Bayesian estimate" is ambiguous: the posterior mode is {figures["map"]:.7f} and '
            f"the posterior mean is {figures['mean']:.7f}. Say which.",
            "The MAP formula needs a+k >= 1 and b+n-k >= 1, not both 1. With Beta(0.5, 0.5) and "
            f"0 of 10 it gives {misused:.3f}; the mode is at {_map(edge):g}.",
        ],
    )


def _single_toss(seed: int) -> Example:
    tail, head = (fit("bernoulli", values=[x], prior="Beta(2, 2)", seed=seed) for x in (0, 1))
    return Example(
        "After one toss the MLE jumps to 0 or 1. The MAP moves only to (a-1)/(a+b-1) after a "
        "tail, or a/(a+b-1) after a head.",
        {"map_after_tail": _map(tail), "map_after_head": _map(head)},
        [
            _equal(
                "the MAP formula",
                [_map(tail), _map(head)],
                [(2 - 1) / (2 + 2 - 1), 2 / (2 + 2 - 1)],
            )
        ],
        [tail, head],
        shown=2,
    )


def _normal_mean(seed: int) -> Example:
    x, sigma, tau = np.array(data.MEASUREMENTS), 2, 3
    result = fit("normal", values=x, sigma=sigma, prior=f"Normal(0, {tau})", seed=seed)
    sd = result.record["parameters"]["mu"]["reference"]["sd"]
    formulas = [x.sum() / (len(x) + sigma**2 / tau**2), (len(x) / sigma**2 + 1 / tau**2) ** -0.5]
    return Example(
        "x = 4, 6, 8 from Normal(mu, sigma) with sigma 2, and mu ~ Normal(0, tau) with tau 3. The "
        "MAP and the mean are sum(x)/(n + sigma^2/tau^2); the variance is 1/(n/sigma^2 + 1/tau^2).",
        {"map": _map(result), "sd": sd},
        [_equal("the formulas for the MAP and the sd", [_map(result), sd], formulas)],
        [result],
    )


def _large_n(seed: int) -> Example:
    sizes = [10, 100, 1_000, 10_000, 100_000]
    tosses, x = data.tosses(sizes[-1]), data.measurements(sizes[-1])
    fits = {
        "coin": [fit("bernoulli", values=tosses[:n], prior="Beta(2, 2)", seed=seed) for n in sizes],
        "normal": [
            fit("normal", values=x[:n], sigma=2, prior="Normal(0, 3)", seed=seed) for n in sizes
        ],
    }
    gaps = {
        name: [abs(_map(r) - _only(r)["mle"]) for r in results] for name, results in fits.items()
    }
    slopes = {
        f"slope_{name}": np.polyfit(np.log(sizes[1:]), np.log(g[1:]), 1)[0]
        for name, g in gaps.items()
    }
    return Example(
        "As n grows, the MAP tends to the MLE in both models. The gap falls as 1/n: a slope of -1 "
        "on log-log axes.",
        slopes,
        # The gap is a random multiple of 1/n, so a fitted slope is only roughly -1.
        [_equal("a slope of -1", list(slopes.values()), [-1, -1], within=0.05)],
        [*fits["coin"], *fits["normal"]],
        shown=0,
        series={"n": sizes, "gap_coin": gaps["coin"], "gap_normal": gaps["normal"]},
    )


def _flat_prior(seed: int) -> Example:
    tosses = data.tosses()
    flat, humped = (
        fit("bernoulli", values=tosses, prior=p, seed=seed) for p in ("Beta(1, 1)", "Beta(2, 2)")
    )
    return Example(
        "Under a uniform prior the posterior is proportional to the likelihood, so the MAP is "
        "the MLE.",
        {"map": _map(flat), "mle": tosses.mean()},
        [_equal("the MLE", [_map(flat)], [tosses.mean()])],
        [flat, humped],
        slips=[
            f"Beta(2, 2) is not uniform; only Beta(1, 1) is. Its MAP is {_map(humped):.7f}, not "
            f"{_map(flat):g}."
        ],
    )


def _risk(seed: int) -> Example:
    from scipy import optimize, stats

    tosses = data.tosses()
    result = fit("bernoulli", values=tosses, prior="Beta(2, 2)", seed=seed)

    def empirical(theta: float) -> float:
        return float(-stats.bernoulli.logpmf(tosses, theta).mean())

    def structural(theta: float) -> float:
        return empirical(theta) - float(stats.beta.logpdf(theta, 2, 2)) / len(tosses)

    plain, penalised = (
        optimize.minimize_scalar(risk, bounds=(0, 1), options={"xatol": 1e-10})
        for risk in (empirical, structural)
    )
    return Example(
        "With log loss, minimising empirical risk, the mean of -log P(y | x, theta), is maximum "
        "likelihood; the coin is the case with no x. Adding -log prior / n (structural risk) gives "
        "the MAP. Both are minimised numerically here.",
        {
            "minimum_risk": plain.fun,
            "empirical_minimiser": plain.x,
            "structural_minimiser": penalised.x,
        },
        # A search by function values finds a minimum to the square root of machine precision.
        [
            _equal(
                "the MLE and the MAP",
                [plain.x, penalised.x],
                [_only(result)["mle"], _map(result)],
                within=1e-7,
            )
        ],
        [result],
        shown=0,
    )


def _ctr(seed: int) -> Example:
    clicks, n = data.clicks(), data.IMPRESSIONS
    table = {"ad": [f"ad{i}" for i in range(len(clicks))], "clicks": clicks, "impressions": n}
    guessed, learnt = (
        smooth(table, by="ad", successes="clicks", trials="impressions", prior=prior, seed=seed)
        for prior in ("Beta(5, 95)", None)
    )
    rates = {
        "raw": clicks / n,
        "smoothed": guessed.columns["mean"],
        "learnt": learnt.columns["mean"],
    }
    errors = {f"rmse_{k}": np.sqrt(np.mean((x - data.TRUE_RATES) ** 2)) for k, x in rates.items()}
    return Example(
        "Ten ads with true click-through rates from 0.1 to 0.9, and 1000 impressions each. Under "
        "Beta(5, 95) the smoothed rate, a posterior mean, is (clicks+5)/1100.",
        errors,
        [_equal("the smoothing formula", rates["smoothed"], (clicks + 5) / (n + 100))],
        [guessed, learnt],
        slips=[
            "A guessed prior can be worse than none. Beta(5, 95) conflicts with these data and "
            "raises "
            f"the RMSE from {errors['rmse_raw']:.4f} to {errors['rmse_smoothed']:.4f}. A prior "
            "learnt "
            f"from the ten ads gives {errors['rmse_learnt']:.4f}."
        ],
        series={"clicks": clicks, "true": data.TRUE_RATES, **rates},
    )


def _only(result: FitResult) -> Any:
    return next(iter(result.record["parameters"].values()))


def _map(result: FitResult) -> float:
    return float(_only(result)["reference"]["map"])


def _equal(
    what: str, found: Sequence[float] | Any, wanted: Sequence[float] | Any, within: float = 1e-12
) -> Check:
    gap = np.abs(np.subtract(found, wanted)).max()
    if gap <= within:
        return Check("formula", Verdict.AGREE, f"The result matches {what}, to {within:g}.")
    return Check("formula", Verdict.DISAGREE, f"The result is {gap:.3g} away from {what}.")


EXAMPLES: dict[str, Callable[[int], Example]] = {
    "coin": _coin,
    "single-toss": _single_toss,
    "normal-mean": _normal_mean,
    "large-n": _large_n,
    "flat-prior": _flat_prior,
    "risk": _risk,
    "ctr": _ctr,
}
