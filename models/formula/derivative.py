"""A formula's derivative, as a formula."""

import ast

from bayescheck.models.errors import InputError
from bayescheck.models.formula.functions import FUNCTIONS
from bayescheck.models.formula.syntax import filled, free_names, shown


def derivative(node: ast.expr, name: str) -> ast.expr:
    """Refuses a formula that may have a kink or a jump in `name`."""
    if name not in free_names(node):
        return ast.Constant(0)
    match node:
        case ast.Name():
            return ast.Constant(1)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return ast.UnaryOp(sign, derivative(operand, name))
        case ast.BinOp(x, op, y):
            by_left, by_right = _PARTIALS[type(op)]
            terms = [
                _chained(filled(partial, x=x, y=y), inner, name)
                for partial, inner in ((by_left, x), (by_right, y))
                if name in free_names(inner)
            ]
            return ast.BinOp(terms[0], ast.Add(), terms[1]) if terms[1:] else terms[0]
        case ast.Call(ast.Name(called), [x]) if slope := FUNCTIONS[called].slope:
            return _chained(filled(slope, x=x), x, name)
        case ast.Call(ast.Name(called), [x]) if definition := FUNCTIONS[called].definition:
            return derivative(filled(definition, x=x), name)
    smooth = [called for called, function in FUNCTIONS.items() if function.slope]
    raise InputError(
        f"{shown(node)[:80]!r} cannot be a function of a parameter. Use + - * / ^ and "
        f"{', '.join(smooth)}."
    )


_PARTIALS: dict[type, tuple[str, str]] = {
    ast.Add: ("1", "1"),
    ast.Sub: ("1", "-1"),
    ast.Mult: ("y", "x"),
    ast.Div: ("1 / y", "-x / y / y"),
    ast.Pow: ("y * x ** (y - 1)", "x ** y * log(x)"),
}


def _chained(outer: ast.expr, inner: ast.expr, name: str) -> ast.expr:
    if isinstance(inner, ast.Name):
        return outer
    return ast.BinOp(outer, ast.Mult(), derivative(inner, name))
