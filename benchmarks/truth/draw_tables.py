"""Random problems for `smooth` and `compare`. A hard one has an extreme unit and one twist."""

from typing import Any

import numpy as np

from truth.chance import Chance, short
from truth.problem import Problem

TWISTS = ["empty", "all zero", "near certain", "identical", "huge", "outlier"]
# A learnt prior's marginal likelihood is summed in floats, which hold it to 1e-8 up to here.
MOST_LEARNT, MOST_FIXED = 1e6, 1e12
COLUMNS = {
    "beta": {"successes": "x", "trials": "n"},
    "gamma": {"values": "x", "exposure": "n"},
    "normal": {"values": "x", "errors": "n"},
}


def _columns(
    chance: Chance, population: str, twist: str, unit: float, most: float
) -> tuple[list[Any], list[Any]]:
    rng, count = chance.rng, int(chance.scale(2, 13))
    sizes = chance.scale(most / 1e3, most / 10) if twist == "huge" else chance.scale(10, 1000)
    sizes = np.ceil(sizes * rng.uniform(0.1, 3, min(count, 12)))
    effects = chance.scale(0.05, 1) * rng.normal(size=len(sizes))
    if twist == "huge" and chance.odds(0.5):  # close enough for the ranking to be in doubt
        effects *= 10 / sizes.max() ** 0.5
    effects[0] += 5 * (twist == "outlier")
    if population == "normal":
        n = unit * 5 / sizes**0.5
        x = rng.normal(unit * (effects + chance.between(-10, 10)), n)
    elif population == "gamma":
        rate = chance.scale(0.01, 0.3)
        n, x = sizes * rate / unit, rng.poisson(sizes * rate * np.exp(effects.clip(-5, 5)))
    else:
        n = sizes.astype(int)
        x = rng.binomial(n, 1 / (1 + np.exp(chance.between(-1, 4) - effects)))
    if twist == "identical":
        x[1:], n[1:] = x[-1], n[-1]
        x[0], n[0] = chance.pick([(x[0], n[0]), (x[-1], n[-1])])
    if twist in ("all zero", "near certain"):
        x[chance.pick([0, 1]) :] = 0
    if twist == "near certain" and population == "beta":
        x = n - x
    if population != "normal" and (twist == "empty" or chance.odds(0.1)) and len(x) > 2:
        x[-1], n[-1] = 0, 0
    return tuple([v if isinstance(v, int) else short(v, 10) for v in c.tolist()] for c in (x, n))


def _fixed_prior(chance: Chance, population: str, unit: float) -> str:
    a = chance.shape()
    if population == "beta":
        return f"Beta(alpha={a}, beta={chance.shape()})"
    if population == "gamma":
        return f"Gamma(alpha={a}, beta={short(a / unit)})"
    mu, sigma = unit * chance.between(-5, 5), unit * chance.scale(1, 30)
    return f"Normal(mu={short(mu)}, sigma={short(sigma)})"


def _hyperprior(chance: Chance, population: str, unit: float, mixed: bool, ranked: bool) -> str:
    """`mixed` says that some group has both successes and failures."""
    s = chance.scale(0.2, 2)
    if population == "normal":
        mu, tau = f"mu ~ Normal(mu=0, sigma={short(20 * unit)})", short(s * unit)
        options = [f"{mu}; tau ~ HalfNormal(sigma={tau})", f"{mu}; tau ~ HalfCauchy(beta={tau})"]
        return chance.pick([*options, f"mu ~ Flat(); tau ~ HalfCauchy(beta={tau})"])
    if population == "gamma":
        mean = f"mean ~ LogNormal(mu={short(np.log(unit))}, sigma={chance.between(0.5, 2)})"
        options = [
            f"{mean}; spread ~ HalfNormal(sigma={s})",
            f"{mean}; spread ~ Exponential(lam={short(2 / s)})",
        ]
        # With the smaller shapes an empty group lacks moments, and its losses a standard error.
        shape = 6.0 if ranked else chance.pick([0.1, 1.5, 6.0])
        own = f"alpha ~ Exponential(lam={s}); beta ~ Gamma(alpha={shape}, beta={short(unit)})"
        return chance.pick([*options, own])
    flat = "mean ~ Uniform(lower=0, upper=1)"
    leaning = f"mean ~ Beta(alpha={chance.scale(0.5, 3)}, beta={chance.scale(1, 9)})"
    options = [
        f"{flat}; spread ~ HalfNormal(sigma={s})",
        f"{leaning}; spread ~ HalfCauchy(beta={s})",
        f"alpha ~ Exponential(lam={s}); beta ~ Gamma(alpha={chance.scale(1, 3)}, beta=0.1)",
    ]
    return chance.pick([*options, f"{flat}; spread ~ HalfFlat()"] if mixed else options)


def draw_table(chance: Chance) -> Problem:
    twist, unit = chance.pick(TWISTS) if chance.hard else "", chance.unit()
    population = chance.pick(["beta", "beta", "gamma", "gamma", "normal"])
    method = chance.pick(["fixed", "fixed", "empirical", "hierarchical", "hierarchical"])
    function = chance.pick(["smooth", "compare"])
    x, n = _columns(
        chance, population, twist, unit, MOST_FIXED if method == "fixed" else MOST_LEARNT
    )
    labels = list("abcdefghijkl"[: len(x)])
    call: dict[str, Any] = {"by": "g", **COLUMNS[population], **chance.interval()}
    if method == "fixed":
        call["prior"] = _fixed_prior(chance, population, unit)
    else:
        call["pool"] = method
    if method == "hierarchical":
        mixed = any(0 < hits < trials for hits, trials in zip(x, n, strict=True))
        if chance.odds(0.7):
            call["hyperprior"] = _hyperprior(chance, population, unit, mixed, function == "compare")
    if function == "compare":
        call |= {"baseline": chance.pick(labels)} if chance.odds(0.7) else {}
        call |= {"best": "lowest"} if chance.odds(0.3) else {}
        if method == "fixed" and all(n) and chance.odds(0.2):
            del call["prior"]
            call["pool"] = "none"  # the family's default prior
    return Problem(f"table: {method}", function, call, table={"g": labels, "x": x, "n": n})
