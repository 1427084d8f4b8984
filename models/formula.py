"""Users' formulas: parsed into a tree of permitted nodes and evaluated, never run as code."""

import ast
import decimal
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from bayescheck.models.errors import InputError, unknown

MAX_LENGTH = 2_000
MAX_DEPTH = 60
MAX_EXPONENT = 1e6

type Scope = Mapping[str, Any]

CONSTANTS = {"pi": np.pi, "inf": np.inf}
_UNARY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "ln": np.log,
    "abs": np.abs,
    "sign": np.sign,
    "log1p": np.log1p,
    "expm1": np.expm1,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "digamma": special.digamma,
    "erf": special.erf,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_UNARY_FUNCTIONS,
    "min": lambda *xs: reduce(np.minimum, xs),
    "max": lambda *xs: reduce(np.maximum, xs),
}
_DECIMAL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": decimal.Decimal.sqrt,
    "exp": decimal.Decimal.exp,
    "log": decimal.Decimal.ln,
    "ln": decimal.Decimal.ln,
    "abs": abs,
    "min": lambda *xs: min(xs),
    "max": lambda *xs: max(xs),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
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
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="})


def parse_tree(text: str, max_length: int = MAX_LENGTH) -> ast.expr:
    """The syntax tree of `text`, within the limits of length and depth."""
    if len(text) > max_length:
        raise InputError(f"{len(text):,} characters is too long; the limit is {max_length:,}.")
    # `lambda` is a natural name for a rate, and a keyword to Python's parser; `#` would
    # silently cut off what follows it.
    source = re.sub(r"\blambda\b", "lambda_", " ".join(text.translate(_TYPOGRAPHY).split()))
    too_deep = InputError(f"{_quote(text)} is nested too deeply; the limit is {MAX_DEPTH} levels.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.replace("#", "$"), mode="eval").body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except (SyntaxError, ValueError) as error:
        if "nested" in str(error):
            raise too_deep from None
        raise InputError(
            f"Cannot read {_quote(text)}: {getattr(error, 'msg', error)}. "
            "Check the brackets, and write every product with *."
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return tree


def free_names(node: ast.expr) -> set[str]:
    """The names that a formula needs. Refuses anything that is not arithmetic."""
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if abs(number) > 1e308:
                raise InputError("A number in the formula is too large; the limit is 1e308.")
            return set()
        case ast.Name(id=name):
            return set() if name in CONSTANTS else {name}
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            names = free_names(right)
            if isinstance(op, ast.Pow) and not names and abs(evaluate(right, {})) > MAX_EXPONENT:
                raise InputError(
                    f"The exponent {ast.unparse(right)} is too large; the limit is 1e6."
                )
            return free_names(left) | names
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return free_names(operand)
        case ast.Compare(left, ops, rest) if all(type(op) in _OPERATORS for op in ops):
            return free_names(left).union(*map(free_names, rest))
        case ast.BoolOp(values=parts):
            return set().union(*map(free_names, parts))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            if not arguments or (name in _UNARY_FUNCTIONS and len(arguments) > 1):
                raise InputError(f"Wrong number of arguments in {_quote(ast.unparse(node))}.")
            return set().union(*map(free_names, arguments))
    raise InputError(
        f"{_quote(ast.unparse(node))} ({type(node).__name__.lower()}) is not allowed in a formula. "
        f"Use numbers, names, + - * / ^ and {', '.join(FUNCTIONS)}."
    )


def evaluate(node: ast.expr, scope: Scope) -> Any:
    """The value in floats, NaN where undefined. Names may stand for arrays."""
    with np.errstate(all="ignore"):
        return _walk(node, scope, np.float64, lambda name, xs: FUNCTIONS[name](*xs))


def evaluate_precisely(node: ast.expr, scope: Scope) -> float:
    """The value to 60 digits, so that a right formula is not blamed for its own cancellation."""

    def call(name: str, xs: list[Any]) -> Any:
        if name in _DECIMAL_FUNCTIONS:
            return _DECIMAL_FUNCTIONS[name](*xs)
        return decimal.Decimal(float(FUNCTIONS[name](float(xs[0]))))

    with decimal.localcontext(decimal.Context(prec=60, traps=[])), np.errstate(all="ignore"):
        return float(_walk(node, scope, lambda x: decimal.Decimal(float(x)), call))


def evaluate_log(node: ast.expr, scope: Scope) -> Any:
    """The log of the value, taken factor by factor so that theta^1e9 does not underflow."""
    with np.errstate(all="ignore"):
        match node:
            case ast.BinOp(left, ast.Mult(), right):
                result = evaluate_log(left, scope) + evaluate_log(right, scope)
            case ast.BinOp(left, ast.Div(), right):
                result = evaluate_log(left, scope) - evaluate_log(right, scope)
            case ast.BinOp(left, ast.Add(), right):
                result = np.logaddexp(evaluate_log(left, scope), evaluate_log(right, scope))
            case ast.BinOp(left, ast.Pow(), right):
                result = evaluate(right, scope) * evaluate_log(left, scope)
            case ast.Call(func=ast.Name(id="exp"), args=[argument]):
                return evaluate(argument, scope)
            case ast.Call(func=ast.Name(id="gamma"), args=[argument]):
                return special.gammaln(evaluate(argument, scope))
            case _:
                return np.log(evaluate(node, scope))
        # Negative parts can make a positive whole, as in (x - mu)^2.
        undefined = np.isnan(result)
        return (
            np.where(undefined, np.log(evaluate(node, scope)), result)
            if undefined.any()
            else result
        )


def _walk(node: ast.expr, scope: Scope, number: Any, call: Any) -> Any:
    def value(part: ast.expr) -> Any:
        return _walk(part, scope, number, call)

    match node:
        case ast.Name(id=name):
            return number(scope[name] if name in scope else CONSTANTS[name])
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](value(left), value(right))
        case ast.Constant(value=constant):
            return number(constant)
        case ast.UnaryOp(op, operand):
            return number(1) * _OPERATORS[type(op)](value(operand))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return call(name, [value(argument) for argument in arguments])
        case ast.Compare(left, ops, rest):
            sides = [value(side) for side in (left, *rest)]
            holds = (_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
            return number(reduce(np.logical_and, holds))
        case ast.BoolOp(op, parts):
            join = np.logical_and if isinstance(op, ast.And) else np.logical_or
            return number(reduce(join, (value(part) != 0 for part in parts)))
    raise AssertionError("free_names admits no other node")


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")
