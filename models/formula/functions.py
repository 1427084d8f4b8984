"""The constants, operators and functions that a formula may use."""

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np
from scipy import special

from bayescheck.models.families.statistics import log_choose

CONSTANTS = {"pi": np.pi, "inf": np.inf}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: lambda x: x == 0,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


@dataclass(frozen=True)
class Function:
    """Its formulas are in x, and in y if it takes two arguments."""

    in_floats: Callable[..., Any]
    slope: str | None = None
    definition: str | None = None
    """In other functions. One that has none is mpmath's."""
    arity: int | None = 1
    """None for any number."""


FUNCTIONS = {
    "sqrt": Function(np.sqrt, "1 / (2 * sqrt(x))"),
    "exp": Function(np.exp, "exp(x)"),
    "log": Function(np.log, "1 / x"),
    "ln": Function(np.log, definition="log(x)"),
    "log1p": Function(np.log1p, "1 / (1 + x)"),
    "expm1": Function(np.expm1, "exp(x)"),
    "logit": Function(special.logit, "1 / (x * (1 - x))", "log(x / (1 - x))"),
    "expit": Function(special.expit, "expit(x) * expit(-x)", "1 / (1 + exp(-x))"),
    "abs": Function(np.abs),
    "sign": Function(np.sign, definition="(x > 0) - (x < 0)"),
    "min": Function(lambda *xs: reduce(np.minimum, xs), arity=None),
    "max": Function(lambda *xs: reduce(np.maximum, xs), arity=None),
    "gamma": Function(special.gamma),
    "lgamma": Function(special.gammaln, definition="log(abs(gamma(x)))"),
    "digamma": Function(special.digamma),
    "trigamma": Function(lambda x: special.zeta(2, x)),
    "beta": Function(special.beta, definition="gamma(x) * gamma(y) / gamma(x + y)", arity=2),
    "lbeta": Function(special.betaln, definition="log(abs(beta(x, y)))", arity=2),
    "factorial": Function(lambda x: special.gamma(x + 1), definition="gamma(x + 1)"),
    "choose": Function(
        special.binom, definition="gamma(x + 1) / gamma(y + 1) / gamma(x - y + 1)", arity=2
    ),
    "lchoose": Function(log_choose, definition="log(choose(x, y))", arity=2),
    "erf": Function(special.erf, "2 * exp(-x**2) / sqrt(pi)"),
    "erfc": Function(special.erfc, "-2 * exp(-x**2) / sqrt(pi)"),
    "Phi": Function(special.ndtr, "phi(x)", "erfc(-x / sqrt(2)) / 2"),
    "phi": Function(
        lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
        definition="exp(-x**2 / 2) / sqrt(2 * pi)",
    ),
}


def parts_of(text: str, arguments: Sequence[Any]) -> tuple[ast.expr, dict[str, Any]]:
    """A function's slope or definition, and what its x and y stand for."""
    return template(text), dict(zip("xy", arguments, strict=False))


@cache
def template(text: str) -> ast.expr:
    """The tree of a formula of our own."""
    return ast.parse(text, mode="eval").body
