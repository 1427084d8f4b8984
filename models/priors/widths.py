"""The same prior, made wider or narrower."""

from dataclasses import replace

from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import Support
from bayescheck.models.priors.catalogue import component
from bayescheck.models.priors.component import Component
from bayescheck.models.priors.scalar import Prior

_POWERS = {"sigma": 1, "tau": -2, "lam": -2}
_SCALES = {
    **dict.fromkeys(("Normal", "HalfNormal", "LogNormal", "LogitNormal", "SkewNormal"), _POWERS),
    **dict.fromkeys(("StudentT", "HalfStudentT", "SkewStudentT", "Moyal"), _POWERS),
    **{name: {"beta": 1} for name in ("Cauchy", "HalfCauchy", "Gumbel")},
    "Laplace": {"b": 1},
    "AsymmetricLaplace": {"b": -1},
    "Logistic": {"s": 1},
    "Pareto": {"alpha": -1},
    "Weibull": {"alpha": -1},
    "InverseGamma": {"alpha": -2, "beta": -2},
}
"""The power of the factor by which each argument is multiplied."""


def widened(prior: Prior, factor: float, domain: Support) -> Prior | None:
    """By its scale. A Beta or a Gamma keeps its mean, and is worth 1 / factor^2 as much data.

    None if it has no such form within the parameter's domain.
    """
    try:
        parts = tuple(_widened(part, factor, domain) for part in prior.components)
    except InputError:
        return None
    return (
        replace(prior, components=parts) if all(domain.covers(x.support) for x in parts) else None
    )


def _widened(part: Component, factor: float, domain: Support) -> Component:
    given, within = dict(part.arguments), None if part.log_mass is None else part.support
    found = replace(part, log_mass=None).conjugate
    if isinstance(found, Beta | Gamma) and (part.name != "Uniform" or domain == part.support):
        shapes = [found.alpha / factor**2, found.beta / factor**2]
        return component(type(found).__name__, shapes, {}, within)
    if part.name == "Uniform":
        middle, half = (given["lower"] + given["upper"]) / 2, (given["upper"] - given["lower"]) / 2
        return component("Uniform", [middle - factor * half, middle + factor * half], {}, within)
    powers = _SCALES.get(part.name, {})
    if powers.keys().isdisjoint(given):
        raise InputError(f"{part} has no width.")
    return component(
        part.name, [], {k: x * factor ** powers.get(k, 0) for k, x in given.items()}, within
    )
