"""Make a distribution from its syntax tree: a call, or a weighted sum of calls."""

import ast
from collections.abc import Callable
from math import inf, isclose
from typing import Any

import numpy as np

from bayescheck.models import formula
from bayescheck.models.errors import InputError, InvalidParameterError, NegligibleMassError
from bayescheck.models.parameters import ParameterSpace, Support
from bayescheck.models.priors import catalogue, wishart
from bayescheck.models.priors.component import IMPROPER, Component, show
from bayescheck.models.priors.joint import Dirichlet, JointPrior, NormalInverseGamma
from bayescheck.models.priors.reciprocal import reciprocal_of
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.priors.targets import Target

MAX_COMPONENTS = 20

_WEIGHT_ROUNDING = 1e-9
"""Weights such as thirds, typed to ten digits, still add up to 1."""

_LEAST_WEIGHT = 1e-300
"""A smaller one has underflowed."""
NORMAL_PRIORS = {
    "NormalInverseGamma": (2, ("mu", "lam", "alpha", "beta")),
    "NormalGamma": (-2, ("mu", "lam", "alpha", "beta")),
    "NormalInverseChiSquared": (2, ("mu", "kappa", "nu", "s2")),
}
"""One prior in three notations: the power of sigma that each is on, and its arguments."""

type Number = Callable[[ast.expr], float]
"""Gives the value of an argument."""


def prior_of(tree: ast.expr, number: Number, target: Target, domain: Support) -> Prior:
    """One parameter's distribution, which must lie within `domain`."""
    terms = _terms(tree)
    weights = [1.0 if weight is None else number(weight) for weight, _ in terms]
    add_up = min(weights) >= 0 and isclose(sum(weights), 1, abs_tol=_WEIGHT_ROUNDING)
    if not add_up or min(weights) < _LEAST_WEIGHT:
        kind = NegligibleMassError if add_up else InvalidParameterError
        raise kind(f"Mixture weights must be above 0 and add up to 1: {show(weights)}.")
    parts = tuple(_component(call, number) for _, call in terms)
    if len(parts) > 1 and any(part.name in IMPROPER for part in parts):
        raise InputError("A mixture's weights mean nothing beside an improper component.")
    for part in parts:
        if not domain.covers(part.support):
            bounds = f"{show(domain.lower)}, {show(domain.upper)}"
            whole = Component(part.name, part.arguments, part.support)
            raise InvalidParameterError(
                f"The prior {part} reaches outside {target.name}'s domain {domain}. "
                + (f"Use Truncated({whole}, {bounds})." if part.name not in IMPROPER else
                   "Use Uniform(lower, upper), or HalfFlat() for a positive parameter.")
            )  # fmt: skip
    squared = abs(target.power) == 2
    if squared and domain.lower < 0:
        raise InputError(f"{target.name} can be negative, so its square takes no prior.")
    if target.power < 0:
        parts = tuple(map(reciprocal_of, parts))
    return Prior(parts, tuple(weights), squared)


def _terms(tree: ast.expr) -> list[tuple[ast.expr | None, ast.Call]]:
    """Each distribution in a sum, with its weight."""
    match tree:
        case ast.BinOp(left, ast.Add(), right):
            if len(terms := _terms(left) + _terms(right)) > MAX_COMPONENTS:
                raise InputError(f"A mixture has at most {MAX_COMPONENTS} components.")
            return terms
        case ast.BinOp(left, ast.Mult(), ast.Call() as call) if _is_distribution(call):
            return [(left, call)]
        case ast.BinOp(ast.Call() as call, ast.Mult(), right) if _is_distribution(call):
            return [(right, call)]
        case ast.Call(func=ast.Name()):
            return [(None, tree)]
        case ast.Name(id="Flat" | "HalfFlat" | "Uniform"):
            return [(None, ast.Call(tree, [], []))]
    raise InputError(
        f"{ast.unparse(tree)[:80]!r} is not a distribution. Write one as in Beta(2, 2), or a "
        "mixture as in 0.8*Beta(20, 80) + 0.2*Beta(80, 20)."
    )


def _is_distribution(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id not in formula.FUNCTIONS


def name_of(tree: ast.expr) -> str:
    """Of the distribution or function that `tree` calls, if it does."""
    return tree.func.id if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) else ""


def is_joint(tree: ast.expr) -> bool:
    return name_of(tree) in ("Dirichlet", *NORMAL_PRIORS, *wishart.NAMES)


def names_in(tree: ast.expr) -> set[str]:
    def of_argument(node: ast.expr) -> set[str]:
        if isinstance(node, ast.List | ast.Tuple):
            return set().union(*map(of_argument, node.elts))
        if isinstance(node, ast.Constant) and node.value is None:
            return set()
        return formula.free_names(node)

    names: set[str] = set()
    for weight, call in _terms(tree):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if name_of(call) == "Truncated" and arguments:
            names |= names_in(arguments.pop(0))
        names.update(*map(of_argument, arguments), formula.free_names(weight) if weight else ())
    return names


def arguments_of(call: ast.Call, number: Number, skip: int = 0) -> tuple[list[Any], dict[str, Any]]:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            if len({np.shape(item) for item in map(value, node.elts)}) > 1:
                raise InputError("The rows of a matrix must be equally long.")
            return np.array([value(item) for item in node.elts])
        if isinstance(node, ast.Constant) and node.value is None:
            return None
        return number(node)

    return list(map(value, call.args[skip:])), {str(k.arg): value(k.value) for k in call.keywords}


def _component(call: ast.Call, number: Number, within: Support | None = None) -> Component:
    if name_of(call) != "Truncated":
        return catalogue.component(name_of(call), *arguments_of(call, number), within)
    if within or not call.args or len(inner := _terms(call.args[0])) > 1 or inner[0][0]:
        raise InputError("Truncated takes one plain distribution, then lower and upper.")
    signature = {"lower": -inf, "upper": inf}
    bounds = catalogue.bind("Truncated", signature, *arguments_of(call, number, skip=1))
    lower, upper = (bounds.get(key, default) for key, default in signature.items())
    if np.ndim(lower) or np.ndim(upper) or not lower < upper:
        raise InvalidParameterError(
            f"Truncated's lower, {show(lower)}, must be below its upper, {show(upper)}."
        )
    return _component(inner[0][1], number, Support(lower, upper))


def joint_of(tree: ast.expr, number: Number, space: ParameterSpace) -> JointPrior:
    assert isinstance(tree, ast.Call)
    name, (args, kwargs) = name_of(tree), arguments_of(tree, number)
    if (name in wishart.NAMES) != ("cov" in space.variables):
        raise InputError("mvnormal, and no other family, takes NormalInverseWishart or Jeffreys().")
    if name in wishart.NAMES:
        return wishart.NormalInverseWishart.read(name, args, kwargs, space["mu"].size)
    if name == "Dirichlet":
        a = np.hstack([[], *args, kwargs.pop("a", [])]).astype(float)
        if kwargs or not len(a) or not ((a > 0) & (a < inf)).all():
            raise InvalidParameterError(
                "Dirichlet takes `a`, one number above 0 for each category."
            )
        if not space.is_simplex:
            raise InputError("A Dirichlet prior is for the categorical and multinomial families.")
        if len(a) == 1:  # one number serves every category
            a = np.repeat(a, len(space.names))
        return Dirichlet(a, len(a))
    if space.variables != ("mu", "sigma"):
        raise InputError(f"{name} is a prior for a mean and a sigma, both unknown.")
    mu, lam, alpha, beta = catalogue.positive_arguments(name, NORMAL_PRIORS[name][1], args, kwargs)
    if name == "NormalInverseChiSquared":
        alpha, beta = alpha / 2, alpha * beta / 2
    return NormalInverseGamma(mu, lam, alpha, beta)
