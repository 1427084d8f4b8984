"""Random priors. A recipe fixes the model's shape, which the product compiles once.

In a recipe, `+` makes a mixture, `|` truncates what it follows, and `^2` puts it on the variance.
"""

from typing import Any

import numpy as np

from truth.chance import Chance, short
from truth.law import Span
from truth.priors import Component, Prior

BOUNDED = ["Uniform", "Triangular", "TruncatedNormal", "Interpolated"]
POSITIVE = [
    *("ChiSquared", "Exponential", "Gamma", "HalfCauchy", "HalfNormal", "HalfStudentT"),
    *("InverseGamma", "LogNormal", "Pareto", "Rice", "Wald", "Weibull"),
]
REAL = [
    *("AsymmetricLaplace", "Cauchy", "ExGaussian", "Gumbel", "Laplace", "Logistic", "Moyal"),
    *("Normal", "SkewNormal", "SkewStudentT", "StudentT", "VonMises"),
]
# Conjugate priors are repeated, as they are in use.
RECIPES = {
    "theta": [
        *["Beta"] * 6,
        *("Kumaraswamy", "LogitNormal", *BOUNDED, "Beta|", "Normal|", "Cauchy|", "Laplace|"),
        *("Beta+Beta", "Beta+Beta+Beta", "Uniform+Uniform", "Beta+Uniform", "Beta+LogitNormal"),
    ],
    "rate": [
        *["Gamma"] * 5,
        *(*POSITIVE, *BOUNDED, "HalfFlat", "PowerLaw", "Gamma|", "Normal|", "StudentT|"),
        *("LogNormal|", "Exponential|", "Gamma+Gamma", "Gamma+LogNormal", "Uniform+HalfCauchy"),
    ],
    "mu": [
        *["Normal"] * 4,
        *(*REAL, *BOUNDED, "Flat", "StudentT", "HalfNormal", "Gamma", "Beta", "Pareto"),
        *("Normal|", "Cauchy|", "StudentT|", "Logistic|", "Gumbel|", "Laplace|"),
        *("Normal+Normal", "Normal+Cauchy", "Uniform+Uniform", "Laplace+StudentT"),
    ],
    "sigma": [
        *["InverseGamma^2"] * 4,
        *(*POSITIVE, "Uniform", "PowerLaw", "HalfFlat", "Normal|", "Cauchy|"),
        *("Gamma^2", "HalfCauchy^2", "LogNormal^2", "Uniform^2", "HalfNormal+LogNormal"),
    ],
}
PAIRS = [
    *(("Normal", "HalfNormal"), ("Normal", "HalfCauchy"), ("Normal", "InverseGamma^2")),
    *(("Flat", "PowerLaw"), ("Flat", "HalfCauchy"), ("Normal", "PowerLaw")),
    *(("StudentT", "HalfStudentT"), ("Cauchy", "Exponential"), ("Laplace", "LogNormal")),
    *(("TruncatedNormal", "Gamma"), ("Normal", "Uniform"), ("Normal+Normal", "HalfNormal")),
]
DOMAINS = {"theta": (0, 1), "rate": (0, np.inf), "mu": (-np.inf, np.inf), "sigma": (0, np.inf)}


def _window(chance: Chance, centre: float, width: float, domain: Span) -> Span:
    low, high = centre - width * chance.between(0.5, 3), centre + width * chance.between(0.5, 3)
    return short(max(low, domain[0])), short(min(high, domain[1]))


def _arguments(chance: Chance, name: str, c: float, s: float, domain: Span) -> dict[str, Any]:
    """For a distribution about c, with a width of about s where the two can be set apart."""
    shape, tail, skew = chance.shape(), chance.tail(), chance.scale(0.2, 5)
    lower, upper = _window(chance, c, s, domain)
    points = [short(x) for x in np.linspace(lower, upper, 5)]
    heights = [chance.pick([0, 1, 1, 2, 3]) for _ in points]
    heights[chance.pick([1, 2, 3])] = 3
    size, share = abs(c), float(np.clip(c, 1e-9, 0.999))
    other = chance.shape() if chance.hard else max(shape * (1 - share) / share, 0.5)
    return {
        "AsymmetricLaplace": {"kappa": skew, "mu": c, "b": 1 / s},
        "Beta": {"alpha": shape, "beta": other},
        "Cauchy": {"alpha": c, "beta": s},
        "ChiSquared": {"nu": float(np.clip(size, 0.5, 100))},
        "ExGaussian": {"mu": c, "sigma": s, "nu": s * (skew**2 if chance.hard else skew)},
        "Exponential": {"lam": 1 / size},
        "Flat": {},
        "Gamma": {"alpha": shape, "beta": shape / size},
        "Gumbel": {"mu": c, "beta": s},
        "HalfCauchy": {"beta": size},
        "HalfFlat": {},
        "HalfNormal": {"sigma": size},
        "HalfStudentT": {"nu": tail, "sigma": size},
        "Interpolated": {"x_points": points, "pdf_points": heights},
        "InverseGamma": {"alpha": tail, "beta": tail * size},
        "Kumaraswamy": {"a": skew, "b": chance.scale(0.3, 10)},
        "Laplace": {"mu": c, "b": s},
        "LogNormal": {"mu": np.log(size), "sigma": chance.scale(0.2, 3)},
        "Logistic": {"mu": c, "s": s},
        "LogitNormal": {"mu": np.log(share / (1 - share)), "sigma": chance.scale(0.3, 3)},
        "Moyal": {"mu": c, "sigma": s},
        "Normal": {"mu": c, "sigma": s},
        "Pareto": {"alpha": tail, "m": size * chance.between(0.3, 1)},
        "PowerLaw": {"power": chance.pick([-0.5, -1.0])},
        "Rice": {"nu": size, "sigma": s},
        "SkewNormal": {"alpha": chance.between(-10, 10), "mu": c, "sigma": s},
        "SkewStudentT": {"a": tail / 2, "b": chance.tail() / 2, "mu": c, "sigma": s},
        "StudentT": {"nu": tail, "mu": c, "sigma": s},
        "Triangular": {"lower": lower, "upper": upper, "c": chance.pick(points[1:-1])},
        "TruncatedNormal": {"mu": c, "sigma": s, "lower": lower, "upper": upper},
        "Uniform": {"lower": lower, "upper": upper},
        "VonMises": {"mu": float(np.clip(c, -3, 3)), "kappa": 1 / s**2},
        "Wald": {"mu": size, "lam": size * skew, "alpha": size * chance.pick([0, 0.2])},
        "Weibull": {"alpha": skew + 0.1, "beta": size},
    }[name]


def _component(chance: Chance, recipe: str, centre: float, width: float, domain: Span) -> Component:
    name, cut = recipe.rstrip("|"), None
    given = _arguments(chance, name, centre, width, domain)
    if recipe != name:
        cut = _window(chance, centre, width, domain)
        far = short(centre + width * chance.scale(4, 45))
        if chance.hard and chance.odds(0.4) and far < 0.99 * domain[1]:
            cut = (far, domain[1])
        elif chance.odds(0.4):
            cut = (cut[0], domain[1])
    given = {k: v if isinstance(v, list) else short(v) for k, v in given.items()}
    return Component(name, given, (centre, width), cut)


def draw_prior(chance: Chance, name: str, recipe: str, centre: float, width: float) -> Prior:
    if squared := recipe.endswith("^2"):
        recipe, centre, width = recipe.removesuffix("^2"), centre**2, 2 * centre * width
    first, *others = recipe.split("+")
    components = [_component(chance, first, centre, width, DOMAINS[name])]
    for other in others:
        moved = centre + width * chance.between(-6, 6) if name == "mu" else centre
        moved *= {"mu": 1, "theta": chance.between(0.1, 1)}.get(name, chance.scale(0.2, 5))
        narrower = chance.scale(1e-4 if chance.hard else 0.3, 3)
        # Seven digits must still tell the ends of a window apart.
        wide = max(width * narrower, abs(moved) * 1e-5)
        components.append(_component(chance, other, moved, wide, DOMAINS[name]))
    weights = [chance.pick([0.01, 0.1, 0.25, 0.4]) for _ in others]
    return Prior(tuple(components), (short(1 - sum(weights)), *weights), squared)
