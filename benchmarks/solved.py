"""Random PyMC models with no closed form, and their posteriors by a route of their own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import optimize, stats

LEVELS = {"lower": 0.025, "median": 0.5, "upper": 0.975}
_LOG_SCALES = np.linspace(-14, 8, 8801)


@dataclass(frozen=True)
class Solved:
    model: pm.Model
    figures: dict[str, dict[str, float]]
    """By scalar: its mean and sd, and its quantiles where they are known."""
    log_evidence: float


def of_mixture(weights: np.ndarray, means: np.ndarray, sds: np.ndarray) -> dict[str, float]:
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))

    def quantile(level: float) -> float:
        ends = mean - 50 * sd, mean + 50 * sd
        return optimize.brentq(lambda x: weights @ stats.norm.cdf(x, means, sds) - level, *ends)

    return {"mean": mean, "sd": sd} | {key: quantile(level) for key, level in LEVELS.items()}


def over_a_scale(model: pm.Model, log_prior: Callable, given: Callable) -> Solved:
    """Given the scale `s` the rest is Normal: `given` has its log likelihood, means and sds."""
    scales = np.exp(_LOG_SCALES)
    heights, moments = given(scales)
    logs = heights + log_prior(scales) + np.log(scales * np.diff(_LOG_SCALES)[0])
    weights = np.exp(logs - logs.max())
    evidence, weights = logs.max() + np.log(weights.sum()), weights / weights.sum()
    figures = {name: of_mixture(weights, *pair) for name, pair in moments.items()}
    mean, levels = weights @ scales, np.cumsum(weights) - weights / 2
    figures["s"] = {"mean": mean, "sd": np.sqrt(weights @ (scales - mean) ** 2)}
    figures["s"] |= {key: np.interp(level, levels, scales) for key, level in LEVELS.items()}
    return Solved(model, figures, evidence)


def hierarchy(rng: np.random.Generator, centred: bool) -> Solved:
    groups, spread = int(rng.integers(5, 30)), 10 ** rng.uniform(-0.4, 0.5)
    errors = rng.uniform(0.5, 1.5, groups)
    y = rng.normal(1, np.hypot(spread, errors))
    kind = rng.integers(3)
    prior = (stats.halfnorm(0, 3), stats.halfcauchy(0, 2), stats.lognorm(2))[kind]
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        family, *numbers = ((pm.HalfNormal, 3), (pm.HalfCauchy, 2), (pm.LogNormal, 0, 2))[kind]
        s = family("s", *numbers)
        if centred:
            theta = pm.Normal("theta", mu, s, shape=groups)
        else:
            theta = pm.Deterministic("theta", mu + s * pm.Normal("z", shape=groups))
        pm.Normal("y", theta, errors, observed=y)

    def given(s: np.ndarray) -> tuple:
        variances = errors**2 + s[:, None] ** 2
        variance = 1 / ((1 / variances).sum(axis=1) + 1 / 25)
        mean = variance * (y / variances).sum(axis=1)
        heights = stats.norm.logpdf(y, mean[:, None], variances**0.5).sum(axis=1)
        heights += stats.norm.logpdf(mean, 0, 5) + np.log(2 * np.pi * variance) / 2
        moments = {"mu": (mean, variance**0.5)}
        for j, pull in enumerate((errors**2 / variances).T[:4]):
            sds = np.sqrt(pull * s**2 + pull**2 * variance)
            moments[f"theta[{j}]"] = pull * mean + (1 - pull) * y[j], sds
        return heights, moments

    return over_a_scale(model, prior.logpdf, given)


def regression(rng: np.random.Generator) -> Solved:
    size = int(2 * 24 ** rng.random())
    rows = size + int(6 * 30 ** rng.random())
    x = (rng.normal(size=(rows, size)) + 2 * rng.normal(size=(rows, 1))) * 10 ** rng.uniform(
        -1, 1, size
    )
    y = x @ rng.normal(size=size) + rng.normal(0, 2, rows)
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", shape=size), pm.HalfNormal("s", 5), observed=y)
    left, lengths, right = np.linalg.svd(x)

    def given(s: np.ndarray) -> tuple:
        variances = np.pad(lengths, (0, rows - size)) ** 2 + s[:, None] ** 2
        heights = stats.norm.logpdf(y @ left, 0, variances**0.5).sum(axis=1)
        means = (lengths * (y @ left)[:size] / variances[:, :size]) @ right
        sds = np.sqrt((s[:, None] ** 2 / variances[:, :size]) @ right**2)
        return heights, {f"b[{j}]": (means[:, j], sds[:, j]) for j in range(min(size, 5))}

    return over_a_scale(model, stats.halfnorm(0, 5).logpdf, given)


def skewed(rng: np.random.Generator) -> Solved:
    """Independent scalars of awkward shapes, and a Deterministic of them."""
    size = int(rng.integers(1, 7))
    shapes = {
        "a": (lambda: pm.Gumbel("a", 1, 2, shape=size), stats.gumbel_r(1, 2)),
        "b": (lambda: pm.StudentT("b", 5, shape=size), stats.t(5)),
        "c": (lambda: pm.Laplace("c", 0, 1, shape=size), stats.laplace()),
        "d": (lambda: pm.Weibull("d", 0.8, 1, shape=size), stats.weibull_min(0.8)),
        "e": (lambda: pm.LogNormal("e", 0, 0.8, shape=size), stats.lognorm(0.8)),
    }
    chosen = {name: shapes[name] for name in rng.choice(list(shapes), 3, replace=False).tolist()}
    with pm.Model() as model:
        pm.Deterministic("total", sum(build().sum() for build, _ in chosen.values()))
    figures = {
        f"{name}[0]": {"mean": one.mean(), "sd": one.std()}
        | {key: one.ppf(level) for key, level in LEVELS.items()}
        for name, (_, one) in chosen.items()
    }
    mean, variance = size * np.sum([one.stats() for _, one in chosen.values()], axis=0)
    return Solved(model, figures | {"total": {"mean": mean, "sd": variance**0.5}}, 0.0)


def far_modes(rng: np.random.Generator) -> Solved:
    parts, size = int(rng.integers(2, 4)), int(rng.integers(2, 8))
    weights, centres = rng.dirichlet(np.ones(parts)), rng.normal(0, 12, parts)
    widths, y = 10 ** rng.uniform(-1.3, 0.3, parts), rng.normal(0, 8)
    with pm.Model() as model:
        x = pm.NormalMixture("x", weights, centres, widths)
        pm.Normal("z", x, 3, shape=size)
        pm.Normal("y", x, 10, observed=y)
    masses = weights * stats.norm.pdf(y, centres, np.hypot(widths, 10))
    variances = 1 / (widths**-2 + 0.01)
    means, shares = variances * (centres / widths**2 + y / 100), masses / masses.sum()
    figures = {
        "x": of_mixture(shares, means, variances**0.5),
        "z[0]": of_mixture(shares, means, (variances + 9) ** 0.5),
    }
    return Solved(model, figures, np.log(masses.sum()))


KINDS: dict[str, Callable[[np.random.Generator], Solved]] = {
    "regressions, 3 to 49 parameters": regression,
    "centred hierarchies, 7 to 31": lambda rng: hierarchy(rng, centred=True),
    "non-centred hierarchies, 7 to 31": lambda rng: hierarchy(rng, centred=False),
    "skewed and heavy tails, 3 to 18": skewed,
    "far modes, 3 to 8": far_modes,
}
