"""A prior on 1 / x, such as a precision, as the same prior on x."""

from math import inf

from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import Support
from bayescheck.models.priors.catalogue import component
from bayescheck.models.priors.component import Component, as_conjugate


def reciprocal_of(part: Component) -> Component:
    """`part` has no mass below 0."""
    given, lower, upper = dict(part.arguments), part.support.lower, part.support.upper
    kept = Support(1 / upper, 1 / lower if lower else inf)
    match part.name, given, as_conjugate(part.name, given):
        case _, _, Gamma(alpha, 0):  # y^(alpha - 1) dy is x^(-alpha - 1) dx
            return component("PowerLaw", [-alpha - 1], {})
        case _, _, Gamma(alpha, beta):
            return component("InverseGamma", [alpha, beta], {}, kept)
        case "InverseGamma", {"alpha": alpha, "beta": beta}, _:
            return component("Gamma", [alpha, beta], {}, kept)
        case "LogNormal", {"mu": mu}, _:
            return component("LogNormal", [], given | {"mu": 0 - mu}, kept)
    raise InputError(
        f"{part} cannot be the prior on a reciprocal. Use Gamma, Exponential, ChiSquared, "
        "InverseGamma, LogNormal or a power, or put the prior on the parameter itself."
    )
