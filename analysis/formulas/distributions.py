"""A claim's distribution with its numbers filled in: any that a prior can be, and a few more."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.inverse_gamma import InverseGamma
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.errors import InputError, InvalidParameterError, unknown
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.model import cancellation
from bayescheck.models.parameters import REAL, Support
from bayescheck.models.priors import catalogue, terms
from bayescheck.models.priors.component import show
from bayescheck.models.priors.joint import Separate
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.priors.targets import Target

_SIGNATURES = {
    "Bernoulli": ("p",),
    "Binomial": ("n", "p"),
    "BetaBinomial": ("alpha", "beta", "n"),
    "Poisson": ("mu",),
    "NegativeBinomial": ("mu", "alpha", "p", "n"),
    "Geometric": ("p",),
    "Categorical": ("p",),
    "Lomax": ("alpha", "scale"),
    "BetaPrime": ("alpha", "beta", "scale"),
}
"""PyMC's, for those that it has."""
_IN_THE_BOOKS = {"BetaBinomial": ("n", "alpha", "beta"), "NegativeBinomial": ("n", "p")}


@dataclass(frozen=True)
class Written:
    text: str
    support: Support
    inside: Callable[[Array], Array]
    """The log density, or log probability, within the support."""
    marginal: Marginal | None = None
    """If it is one of those that have a formula for their distribution function."""
    is_discrete: bool = False
    trials: float | None = None
    rounding: float = 0.0
    """Of a mixture's log density: its components' constants weigh them against each other."""

    def logpdf(self, x: Array) -> Array:
        outside = (x < self.support.lower) | (x > self.support.upper)
        return np.where(outside, -np.inf, self.inside(x))


def distribution_of(tree: ast.expr, number: terms.Number) -> Written:
    if (name := terms.name_of(tree)) in _SIGNATURES:
        assert isinstance(tree, ast.Call)
        args, kwargs = terms.arguments_of(tree, number)
        args = [np.hstack(args)] if name == "Categorical" and args else args
        return _further(name, catalogue.bind(name, dict.fromkeys(_SIGNATURES[name]), args, kwargs))
    if name and name not in (known := [*catalogue.KNOWN, "Truncated", *_SIGNATURES]):
        raise unknown("distribution", name, known)
    prior = terms.prior_of(tree, number, Target("x"), REAL)
    if not prior.proper:
        raise InvalidParameterError(f"{prior} is improper.")
    marginal = _closed(prior)
    logpdf = marginal.logpdf if marginal else partial(_compiled_logpdf, prior)
    rounding = cancellation(Separate.of(x=prior).strength) if prior.components[1:] else 0.0
    return Written(str(prior), prior.support, logpdf, marginal, rounding=rounding)


def argument_orders(tree: ast.expr) -> list[tuple[ast.expr, str | None]]:
    """The call as PyMC would read it, and as the books would, each with a note that says so."""
    name = terms.name_of(tree)
    if name not in _IN_THE_BOOKS or not isinstance(tree, ast.Call) or tree.keywords:
        return [(tree, None)]
    orders = (_SIGNATURES[name][: len(_IN_THE_BOOKS[name])], _IN_THE_BOOKS[name])
    if len(tree.args) != len(orders[0]):
        raise InputError(f"{name} takes ({', '.join(orders[0])}) or ({', '.join(orders[1])}).")
    return [
        (
            ast.Call(tree.func, [], list(map(ast.keyword, order, tree.args, strict=True))),
            f"the arguments are {name}({', '.join(order)})",
        )
        for order in orders
    ]


def _closed(prior: Prior) -> Marginal | None:
    (part, *others), given = prior.components, dict(prior.components[0].arguments)
    match part.name if part.log_mass is None and not others else None, given:
        case "InverseGamma", {"alpha": alpha, "beta": beta}:
            return InverseGamma(alpha, beta)
        case "StudentT", {"nu": nu, "mu": mu}:
            return StudentT(nu, mu, given.get("sigma", given.get("lam", 1.0) ** -0.5))
    return prior.conjugate


def _compiled_logpdf(prior: Prior, x: Array) -> Array:
    from bayescheck.analysis.backend.built_in import prior_alone

    return prior_alone(prior).natural.log(prior.support.to_free(x))


def _further(name: str, given: dict[str, Any]) -> Written:
    text = f"{name}({', '.join(f'{key}={show(x)}' for key, x in given.items())})"
    family, shapes, scale = _in_scipy(name, given)
    is_discrete = hasattr(family, "logpmf")
    keywords = {} if is_discrete else {"scale": scale}
    if np.isnan(ends := family.support(*shapes, **keywords)).any():
        raise InvalidParameterError(f"{text} is no distribution.")
    logpdf = family.logpmf if is_discrete else family.logpdf
    trials = given["n"] if name in ("Binomial", "BetaBinomial") else None
    support = Support(*map(float, ends))
    return Written(
        text, support, lambda x: logpdf(x, *shapes, **keywords), None, is_discrete, trials
    )


def _in_scipy(name: str, given: dict[str, Any]) -> tuple[Any, tuple[float, ...], float]:
    """The family, its shapes and its scale. It is never frozen, which costs more than a case."""
    stats = scipy_stats()
    if name != "Categorical" and not all(isinstance(x, float) for x in given.values()):
        raise InputError(f"Each argument of {name} is one number.")
    match name, given:
        case "Bernoulli", {"p": p}:
            return stats.bernoulli, (p,), 1
        case "Binomial", {"n": n, "p": p}:
            return stats.binom, (n, p), 1
        case "BetaBinomial", {"n": n, "alpha": alpha, "beta": beta}:
            return stats.betabinom, (n, alpha, beta), 1
        case "Poisson", {"mu": mu}:
            return stats.poisson, (mu,), 1
        case "NegativeBinomial", {"mu": mu, "alpha": alpha, **rest} if not rest:
            return stats.nbinom, (alpha, np.divide(alpha, alpha + mu)), 1
        case "NegativeBinomial", {"n": n, "p": p, **rest} if not rest:
            return stats.nbinom, (n, p), 1
        case "Geometric", {"p": p}:
            return stats.geom, (p,), 1
        case "Categorical", {"p": p}:
            return _Labels(np.ravel(p)), (), 1
        case "Lomax", {"alpha": alpha}:
            return stats.lomax, (alpha,), given.get("scale", 1.0)
        case "BetaPrime", {"alpha": alpha, "beta": beta}:
            return stats.betaprime, (alpha, beta), given.get("scale", 1.0)
    raise InputError(
        f"{name} cannot be made from {list(given)}. It takes ({', '.join(_SIGNATURES[name])})."
    )


@dataclass(frozen=True)
class _Labels:
    """Positions from 0, with these probabilities. It reads like one of SciPy's families."""

    chances: Array

    def support(self) -> tuple[float, float]:
        is_valid = self.chances.min() >= 0 and isclose(self.chances.sum(), 1)
        return (0, len(self.chances) - 1) if is_valid else (np.nan, np.nan)

    def logpmf(self, x: Array) -> Array:
        return np.asarray(np.log(self.chances.take(x.astype(int), mode="clip")))
