"""A formula's value in floats. Names may stand for arrays."""

import ast
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from bayescheck.models.formula.functions import CONSTANTS, FUNCTIONS, OPERATORS, parts_of

type Scope = Mapping[str, Any]
type Evaluate = Callable[[ast.expr, Scope], Any]


@np.errstate(all="ignore")
def evaluate(node: ast.expr, scope: Scope) -> Any:
    """NaN where it is undefined."""
    return _value(node, scope)


@np.errstate(all="ignore")
def evaluate_log(node: ast.expr, scope: Scope) -> Any:
    """The log of the value, taken factor by factor so that theta^1e9 does not underflow."""
    return _log(node, scope)


def _value(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Name():
            return np.float64(scope[node.id] if node.id in scope else CONSTANTS[node.id])
        case ast.BinOp():
            return OPERATORS[type(node.op)](_value(node.left, scope), _value(node.right, scope))
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.UnaryOp(op, operand):
            return np.float64(OPERATORS[type(op)](_value(operand, scope)))
        case ast.Call(ast.Name(name), arguments):
            return FUNCTIONS[name].in_floats(*(_value(one, scope) for one in arguments))
        case ast.Compare(left, ops, rest):
            sides = [_value(side, scope) for side in (left, *rest)]
            holds = (OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
            return np.float64(reduce(np.logical_and, holds))
        case ast.BoolOp(op, parts):
            join = np.logical_and if isinstance(op, ast.And) else np.logical_or
            return np.float64(reduce(join, (_value(part, scope) != 0 for part in parts)))
    raise AssertionError("free_names admits no other node")


def _log(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            result = _log(left, scope) + _log(right, scope)
        case ast.BinOp(left, ast.Div(), right):
            result = _log(left, scope) - _log(right, scope)
        case ast.BinOp(left, ast.Add(), right):
            result = np.logaddexp(_log(left, scope), _log(right, scope))
        case ast.BinOp(left, ast.Pow(), right):
            result = _value(right, scope) * _log(left, scope)
        case ast.Call(ast.Name("exp"), [argument]):
            return _value(argument, scope)
        case ast.Call(ast.Name("gamma"), [argument]):
            return special.gammaln(_value(argument, scope))
        case ast.Call(ast.Name("Phi"), [argument]):
            return special.log_ndtr(_value(argument, scope))
        case ast.Call(ast.Name(name), arguments) if definition := FUNCTIONS[name].definition:
            return _log(*parts_of(definition, [_value(one, scope) for one in arguments]))
        case _:
            return np.log(_value(node, scope))
    # Negative parts can make a positive whole, as in (x - mu)^2.
    undefined = np.isnan(result)
    return np.where(undefined, np.log(_value(node, scope)), result) if undefined.any() else result
