"""Read a prior from text such as `0.8*Beta(20, 80) + 0.2*Beta(80, 20)`.

Arguments may be formulas in free names, so one parsed prior serves every case of a sweep.
"""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isclose
from typing import Any

import numpy as np

from bayescheck.models import formula
from bayescheck.models.errors import InputError, InvalidParameterError
from bayescheck.models.formula import Scope
from bayescheck.models.parameters import Parameter, ParameterSpace, Simplex, Support
from bayescheck.models.priors import catalogue, interval
from bayescheck.models.priors.component import IMPROPER, Component, show
from bayescheck.models.priors.joint import Dirichlet, JointPrior, NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior

MAX_LENGTH = 100_000
"""Room for an Interpolated prior's points."""
MAX_COMPONENTS = 20

_WEIGHT_ROUNDING = 1e-9
"""Weights such as thirds, typed to ten digits, still add up to 1."""

_TARGET = re.compile(r"\s*(\w+)\s*(\^\s*2|\*\*\s*2)?\s*[~=](.*)", re.DOTALL)
_VARIANCE = ("variance", "sigma2")
"""Other names for sigma^2."""


@dataclass(frozen=True)
class _Clause:
    """One `name ~ distribution`."""

    name: str
    squared: bool
    tree: ast.expr


class PriorText:
    """A parsed prior for the parameters of a space.

    Clauses are joined by `;`. One without `name ~` is for the first parameter. A parameter
    with no clause takes its entry in `defaults`.
    """

    def __init__(
        self, text: str, space: ParameterSpace, defaults: Mapping[str, str] | None = None
    ) -> None:
        self.space = space
        self.domains = domains = {one.name: one.ranges[0] for one in space}
        self.clauses: dict[str, _Clause] = {}
        if len(text) > MAX_LENGTH:
            raise InputError(f"The prior is too long; the limit is {MAX_LENGTH:,} characters.")
        for part in filter(str.strip, text.split(";")):
            clause = self._read(part)
            if self.clauses.setdefault(clause.name, clause) is not clause:
                raise InputError(f"Two priors are on {clause.name}. Name each: NAME ~ PRIOR.")
        self.given = tuple(self.clauses)
        joint = any(_is_joint(clause.tree) for clause in self.clauses.values())
        if joint and len(self.given) > 1:
            raise InputError("A joint prior covers every parameter, so it must stand alone.")
        for name in domains:
            if name not in self.clauses and not joint:
                if name not in (defaults or {}):
                    raise InputError(f"Give a prior for {name} too, as {name} ~ PRIOR.")
                self.clauses[name] = self._read(f"{name} ~ {(defaults or {})[name]}")
        self.joint = any(_is_joint(clause.tree) for clause in self.clauses.values())
        self.free_names = set().union(*(_names(c.tree) for c in self.clauses.values()))

    def bind(self, scope: Scope) -> JointPrior:
        if missing := sorted(self.free_names - scope.keys()):
            raise InputError(f"The prior needs a number in place of {', '.join(missing)}.")
        if self.joint:
            return _joint(next(iter(self.clauses.values())).tree, scope, self.space)
        priors = tuple(self._scalar(self.clauses[name], scope) for name in self.domains)
        return Separate(tuple(self.domains), priors, tuple(prior.support for prior in priors))

    def _read(self, text: str) -> _Clause:
        name, squared = next(iter(self.domains)), False
        if named := _TARGET.fullmatch(text):
            name, squared, text = named[1], bool(named[2]), named[3]
            if name in _VARIANCE:
                name, squared = "sigma", True
            if name not in self.domains:
                raise InputError(
                    f"The prior is on {name!r}, but the parameters are {', '.join(self.domains)}."
                )
        text = interval.to_distribution(text, self.domains[name]) or text
        if (
            name == "sigma"
            and not named
            and "InverseGamma(" in text.replace("NormalInverseGamma", "")
        ):
            raise InputError(f"Say what the prior is on: 'sigma^2 ~ {text}' or 'sigma ~ {text}'.")
        tree = formula.parse_tree(text, MAX_LENGTH)
        return _Clause(name, squared, _as_power_law(tree, name, squared) or tree)

    def _scalar(self, clause: _Clause, scope: Scope) -> Prior:
        terms = _terms(clause.tree)
        weights = [1.0 if w is None else float(formula.evaluate(w, scope)) for w, _ in terms]
        if not (min(weights) > 0 and isclose(sum(weights), 1, abs_tol=_WEIGHT_ROUNDING)):
            raise InvalidParameterError(
                f"Mixture weights must be above 0 and add up to 1: {show(weights)}."
            )
        parts = tuple(_component(call, scope) for _, call in terms)
        if len(parts) > 1 and any(part.name in IMPROPER for part in parts):
            raise InputError("A mixture's weights mean nothing beside an improper component.")
        domain = self.domains[clause.name]
        for part in parts:
            if not domain.covers(part.support):
                bounds = f"{show(domain.lower)}, {show(domain.upper)}"
                whole = Component(part.name, part.arguments, part.support)
                raise InvalidParameterError(
                    f"The prior {part} reaches outside {clause.name}'s domain {domain}. "
                    + (f"Use Truncated({whole}, {bounds})." if part.name not in IMPROPER else
                       "Use Uniform(lower, upper), or HalfFlat() for a positive parameter.")
                )  # fmt: skip
        if clause.squared and domain.lower < 0:
            raise InputError(f"{clause.name} can be negative, so its square takes no prior.")
        return Prior(parts, tuple(weights), clause.squared)


def name_in(clause: str) -> str | None:
    """The parameter that a clause says it is for."""
    return named[1] if (named := _TARGET.fullmatch(clause)) else None


def category_count(text: str) -> int:
    """How many categories a Dirichlet prior is for; 0 if `text` is no such prior."""
    if "Dirichlet" not in text:
        return 0
    parsed = PriorText(text, ParameterSpace((Parameter("theta", Simplex(), (1,)),)))
    prior = parsed.bind(dict.fromkeys(parsed.free_names, 1.0))
    return prior.size if isinstance(prior, Dirichlet) else 0


def _as_power_law(tree: ast.expr, name: str, squared: bool) -> ast.expr | None:
    """`1/name^p` is the density as written, whether it is of `name` or of its square."""
    match tree:
        case ast.BinOp(ast.Constant(1), ast.Div(), below) if power := _power(below, name):
            return ast.parse(f"PowerLaw(0 - {power} / {2 if squared else 1})", mode="eval").body
    return None


def _power(tree: ast.expr, name: str) -> str | None:
    """A formula for p, if `tree` is name^p."""
    match tree:
        case ast.Name(id=written) if written == name:
            return "1"
        case ast.Name(id=written) if written in _VARIANCE and name == "sigma":
            return "2"
        case ast.BinOp(base, ast.Pow(), exponent) if power := _power(base, name):
            return f"{power} * ({ast.unparse(exponent)})"
        case ast.Call(ast.Name(id="sqrt"), [base], []) if power := _power(base, name):
            return f"{power} / 2"
    return None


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


def _name_of(call: ast.Call) -> str:
    return call.func.id if isinstance(call.func, ast.Name) else ""


def _is_joint(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Call) and _name_of(tree) in ("Dirichlet", "NormalInverseGamma")


def _names(tree: ast.expr) -> set[str]:
    def of_argument(node: ast.expr) -> set[str]:
        if isinstance(node, ast.List | ast.Tuple):
            return set().union(*map(formula.free_names, node.elts))
        if isinstance(node, ast.Constant) and node.value is None:
            return set()
        return formula.free_names(node)

    names: set[str] = set()
    for weight, call in _terms(tree):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if _name_of(call) == "Truncated" and arguments:
            names |= _names(arguments.pop(0))
        names.update(*map(of_argument, arguments), formula.free_names(weight) if weight else ())
    return names


def _arguments(call: ast.Call, scope: Scope, skip: int = 0) -> tuple[list[Any], dict[str, Any]]:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return np.array([value(item) for item in node.elts])
        if isinstance(node, ast.Constant) and node.value is None:
            return None
        return float(formula.evaluate(node, scope))

    return list(map(value, call.args[skip:])), {str(k.arg): value(k.value) for k in call.keywords}


def _component(call: ast.Call, scope: Scope, within: Support | None = None) -> Component:
    if _name_of(call) != "Truncated":
        return catalogue.component(_name_of(call), *_arguments(call, scope), within)
    if within or not call.args or len(inner := _terms(call.args[0])) > 1 or inner[0][0]:
        raise InputError("Truncated takes one plain distribution, then lower and upper.")
    signature = {"lower": -inf, "upper": inf}
    bounds = catalogue.bind("Truncated", signature, *_arguments(call, scope, skip=1))
    lower, upper = (bounds.get(key, default) for key, default in signature.items())
    if np.ndim(lower) or np.ndim(upper) or not lower < upper:
        raise InvalidParameterError(
            f"Truncated's lower, {show(lower)}, must be below its upper, {show(upper)}."
        )
    return _component(inner[0][1], scope, Support(lower, upper))


def _joint(tree: ast.expr, scope: Scope, space: ParameterSpace) -> JointPrior:
    assert isinstance(tree, ast.Call)
    name, (args, kwargs) = _name_of(tree), _arguments(tree, scope)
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
        raise InputError("NormalInverseGamma is a prior for a mean and a sigma, both unknown.")
    given = catalogue.bind(name, dict.fromkeys(["mu", "lam", "alpha", "beta"]), args, kwargs)
    values = np.hstack([[], *given.values()])
    if (
        len(given) != 4
        or len(values) != 4
        or not np.isfinite(values).all()
        or values[1:].min() <= 0
    ):
        raise InvalidParameterError(
            "NormalInverseGamma takes mu, then lam, alpha and beta, each above 0."
        )
    return NormalInverseGamma(**given)
