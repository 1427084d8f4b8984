"""Random problems for `fit`. A hard one has an extreme unit, extreme priors and one twist."""

from dataclasses import replace
from typing import Any

import numpy as np

from truth.chance import Chance, short
from truth.draw_priors import PAIRS, RECIPES, draw_prior
from truth.priors import Component, Prior
from truth.problem import Problem

TWISTS = ["no data", "few rows", "huge", "conflict", "extreme data"]
MOST_ROWS = 200  # a printed call stays short; counts and small errors stand in for more rows
UNITLESS = ("Beta", "ChiSquared", "VonMises")  # these have no scale to set
# A prior that the manual gives as the default is left out of the call.
DEFAULTS = {
    "poisson": ("rate ~ PowerLaw(-0.5)",),
    **dict.fromkeys(("exponential", "gamma"), ("rate ~ PowerLaw(-1.0)",)),
    **dict.fromkeys(
        ("normal", "lognormal"),
        ("mu ~ Flat()", "sigma ~ PowerLaw(-1.0)", "mu ~ Flat(); sigma ~ PowerLaw(-1.0)"),
    ),
}


def _rows(chance: Chance, twist: str, least: int = 0) -> int:
    usual = {"no data": 0, "few rows": chance.pick([1, 2, 3]), "huge": MOST_ROWS}
    return max(least, usual.get(twist, int(chance.scale(3, 60))))


def _floats(values: Any) -> list[float]:
    return [short(x, 10) for x in values]


def _proportion(chance: Chance, twist: str) -> tuple[dict[str, Any], Prior]:
    centre, rng = chance.between(0.05, 0.9), chance.rng
    if chance.hard and chance.odds(0.3):
        centre = chance.scale(1e-6, 0.01)
    width = min(centre, 1 - centre) * chance.scale(0.05 if twist == "conflict" else 0.3, 1)
    prior = draw_prior(chance, "theta", chance.pick(RECIPES["theta"]), centre, width)
    p = (
        chance.between(0.01, 0.99)
        if twist == "conflict"
        else centre + width * rng.uniform(-0.5, 0.5)
    )
    n, extreme = _rows(chance, twist), twist == "extreme data"
    family = chance.pick(["bernoulli", "binomial", "binomial", "geometric", "negative-binomial"])
    if family == "binomial" or twist == "huge":
        # Against a bound that excludes the data, 1e12 trials leave a posterior of a few floats.
        most = 1e12 if prior.support == (0, 1) or not extreme else 1e6
        trials = int(chance.scale(1e4, most)) if twist == "huge" or extreme else n * n
        hits = chance.pick([0, 1, trials - 1, trials]) if extreme else int(rng.binomial(trials, p))
        return {"family": "binomial", "successes": hits, "trials": trials}, prior
    p = chance.pick([1e-9, 1.0]) if extreme else p
    if family == "bernoulli":
        return {"family": family, "values": rng.binomial(1, p, n).tolist()}, prior
    if family == "geometric":
        return {"family": family, "values": rng.geometric(max(p, 1e-6), n).tolist()}, prior
    size = chance.pick([1, 3, 20])
    values = rng.negative_binomial(size, max(p, 1e-6), n).tolist()
    return {"family": family, "values": values, "size": size}, prior


def _positive(
    chance: Chance, name: str, recipe: str, twist: str, unit: float
) -> tuple[Prior, float]:
    """A prior and a true value."""
    prior = draw_prior(chance, name, recipe, unit, unit * chance.scale(0.1, 1))
    return prior, unit * (
        chance.scale(0.01, 100) if twist == "conflict" else chance.scale(0.7, 1.4)
    )


def _location(chance: Chance, recipe: str, twist: str, unit: float) -> tuple[Prior, float]:
    """A prior and a true value."""
    offset = chance.between(0.2, 3) if recipe in (*UNITLESS, "Gamma", "HalfNormal", "Pareto") else 0
    centre = unit * (offset or chance.between(-3, 3) * (chance.scale(1, 300) if chance.hard else 1))
    centre = chance.between(0.2, 0.8) if recipe == "Beta" else centre
    away = (
        chance.pick([-1, 1]) * chance.scale(3, 60) if twist == "conflict" else chance.rng.normal()
    )
    return draw_prior(chance, "mu", recipe, centre, unit), centre + unit * away


def _unit(chance: Chance, recipe: str, family: str = "") -> float:
    if recipe in UNITLESS:
        return chance.scale(0.3, 3)
    # The exponentials of lognormal data must stay below 1e100.
    return chance.scale(1e-3, 0.1) if family == "lognormal" else chance.unit()


def _rate(chance: Chance, twist: str) -> tuple[dict[str, Any], Prior]:
    recipe, rng = chance.pick(RECIPES["rate"]), chance.rng
    prior, rate = _positive(chance, "rate", recipe, twist, _unit(chance, recipe))
    n = _rows(chance, twist, least=0 if prior.proper else 1)
    family = chance.pick(["poisson", "poisson", "exponential", "gamma"])
    if family == "exponential":
        return {"family": family, "values": _floats(rng.exponential(1 / rate, n))}, prior
    if family == "gamma":
        shape = chance.scale(0.5, 1e4 if twist == "huge" else 10)
        values = _floats(rng.gamma(shape, 1 / rate, n))
        return {"family": family, "values": values, "shape": shape}, prior
    if recipe == "PowerLaw":  # 1/rate is improper after no events
        prior = Prior((Component("PowerLaw", {"power": -0.5}),))
    expected = chance.scale(1e4, 3e11) if twist == "huge" else chance.scale(0.3, 30)
    exposure = _floats(expected / rate * rng.uniform(0.5, 1.5, 2 if twist == "huge" else n))
    values = rng.poisson(rate * np.array(exposure) * (twist != "extreme data")).tolist()
    return {"family": family, "values": values} | ({"exposure": exposure} if n else {}), prior


def _measured(chance: Chance, family: str, mu: float, sigma: float, n: int) -> dict[str, Any]:
    values = chance.rng.normal(mu, sigma, n)
    if family == "lognormal" and abs(values).max(initial=0) < 200:
        return {"family": family, "values": [short(x, 13) for x in np.exp(values)]}
    return {"family": "normal", "values": [short(x, 13) for x in values]}


def _mean(chance: Chance, twist: str, family: str) -> tuple[dict[str, Any], Prior]:
    recipe = chance.pick(RECIPES["mu"])
    unit = _unit(chance, recipe, family)
    prior, mu = _location(chance, recipe, twist, unit)
    spans = {"huge": (1e-4, 1e-2), "extreme data": (10, 1e4)}
    sigma = short(unit * chance.scale(*spans.get(twist, (0.3, 10))))
    n = _rows(chance, twist, least=0 if prior.proper else 1)
    return _measured(chance, family, mu, sigma, n) | {"sigma": sigma}, prior


def _sd(chance: Chance, twist: str, family: str) -> tuple[dict[str, Any], Prior]:
    recipe = chance.pick(RECIPES["sigma"])
    prior, sigma = _positive(chance, "sigma", recipe, twist, _unit(chance, recipe, family))
    mu, n = short(sigma * chance.between(-5, 5)), _rows(chance, twist, 0 if prior.proper else 2)
    return _measured(chance, family, mu, sigma, n) | {"mu": mu}, prior


def _both(chance: Chance, twist: str, family: str) -> Problem:
    unit, recipes = _unit(chance, "", family), chance.pick(PAIRS)
    on_mu, mu = _location(chance, recipes[0], twist, unit)
    on_sigma, sigma = _positive(chance, "sigma", recipes[1], twist, unit * chance.scale(0.3, 3))
    if chance.odds(0.3):
        alpha = chance.tail() / 2
        given = {"mu": on_mu.landmarks[0][0], "lam": chance.scale(0.01, 10), "alpha": alpha}
        given = {key: short(x) for key, x in (given | {"beta": alpha * unit**2}).items()}
        joint = Prior((Component("NormalInverseGamma", given),))
        call = _measured(chance, family, mu, sigma, _rows(chance, twist, 2 * (twist != "no data")))
        return Problem("fit: mu and sigma", "fit", call | {"prior": str(joint)}, (joint,))
    # One row would leave a pole at sigma = 0, or an improper posterior.
    call = _measured(chance, family, mu, sigma, _rows(chance, twist, least=2))
    text = f"mu ~ {on_mu}; {_named('sigma', on_sigma)}"
    return Problem("fit: mu and sigma", "fit", call | {"prior": text}, (on_mu, on_sigma))


def _categories(chance: Chance, twist: str) -> Problem:
    size, n = chance.pick([3, 3, 4, 6]), _rows(chance, twist)
    a = [chance.shape() for _ in range(size)] if chance.odds(0.5) else [chance.shape()] * size
    shares = chance.rng.dirichlet([0.05 if twist == "extreme data" else 2] * size)
    call: dict[str, Any] = {"family": "multinomial"}
    if twist in ("huge", "extreme data") or chance.odds(0.5):
        total = int(chance.scale(1e4, 1e12)) if twist in ("huge", "extreme data") else n * n
        call["values"] = chance.rng.multinomial(total, shares).tolist()
    else:
        labels = list("abcdef"[:size])
        values = chance.rng.choice(labels, n, p=shares).tolist()
        call = {"family": "categorical", "values": values, "categories": labels}
    call["prior"] = f"Dirichlet({', '.join(map(str, a))})"
    return Problem("fit: categories", "fit", call, (Prior((Component("Dirichlet", {"a": a}),)),))


def _named(name: str, prior: Prior) -> str:
    return f"{name}{'^2' if prior.squared else ''} ~ {prior}"


def draw_fit(chance: Chance) -> Problem:
    twist = chance.pick(TWISTS) if chance.hard else ""
    family = chance.pick(["normal", "normal", "lognormal"])
    single = {
        "theta": lambda: _proportion(chance, twist),
        "rate": lambda: _rate(chance, twist),
        "mu": lambda: _mean(chance, twist, family),
        "sigma": lambda: _sd(chance, twist, family),
    }
    name = chance.pick([*["theta", "rate", "mu"] * 4, *["sigma", "both"] * 2, "categories"])
    if name in single:
        call, prior = single[name]()
        problem = Problem(f"fit: {name}", "fit", call | {"prior": _named(name, prior)}, (prior,))
    else:
        problem = _both(chance, twist, family) if name == "both" else _categories(chance, twist)
    options = chance.interval() | ({"hdi": True} if chance.odds(1 / 3) else {})
    call = problem.call | options
    if call["prior"] in DEFAULTS.get(call["family"], ()):
        del call["prior"]
    return replace(problem, call=call)
