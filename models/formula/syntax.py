"""Reading a formula, rewriting it, and showing it."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bayescheck.models.errors import InputError, unknown
from bayescheck.models.formula.floats import evaluate
from bayescheck.models.formula.functions import CONSTANTS, FUNCTIONS, OPERATORS, template

MAX_LENGTH = 2_000
MAX_DEPTH = 60
MAX_EXPONENT = 1e6

_TYPOGRAPHY = str.maketrans(
    {"^": "**", "²": "**2", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="}
)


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
    except RecursionError, MemoryError:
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
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            names = free_names(right)
            if isinstance(op, ast.Pow) and not names and abs(evaluate(right, {})) > MAX_EXPONENT:
                raise InputError(
                    f"The exponent {ast.unparse(right)} is too large; the limit is 1e6."
                )
            return free_names(left) | names
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return free_names(operand)
        case ast.Compare(left, ops, rest) if all(type(op) in OPERATORS for op in ops):
            return free_names(left).union(*map(free_names, rest))
        case ast.BoolOp(values=parts):
            return set().union(*map(free_names, parts))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            if not arguments or FUNCTIONS[name].arity not in (None, len(arguments)):
                raise InputError(f"Wrong number of arguments in {_quote(ast.unparse(node))}.")
            return set().union(*map(free_names, arguments))
    raise InputError(
        f"{_quote(ast.unparse(node))} ({type(node).__name__.lower()}) is not allowed in a formula. "
        f"Use numbers, names, + - * / ^ and {', '.join(FUNCTIONS)}."
    )


def rewritten(node: ast.expr, change: Callable[[ast.expr], ast.expr | None]) -> ast.expr:
    """A new tree. `change` is offered each part, from the top, and may give one to replace it."""

    def copy(part: Any) -> Any:
        if isinstance(part, ast.expr) and (replacement := change(part)) is not None:
            return replacement
        match part:
            case ast.Call(function, arguments, keywords):
                return ast.Call(function, copy(arguments), copy(keywords))
            case ast.AST():
                return type(part)(**{key: copy(x) for key, x in ast.iter_fields(part)})
            case list():
                return list(map(copy, part))
        return part

    tree: ast.expr = copy(node)
    return tree


def substituted(node: ast.expr, meanings: Mapping[str, ast.expr]) -> ast.expr:
    """With a formula in place of each of these names."""
    return rewritten(node, lambda x: meanings.get(x.id) if isinstance(x, ast.Name) else None)


def outlined(node: ast.expr, varying: Iterable[str]) -> tuple[ast.expr, dict[str, ast.expr]]:
    """With a new name for each largest part that is free of these names; and those parts."""
    varying, moving = set(varying), set[ast.AST]()
    for part in reversed(list(ast.walk(node))):  # each after all that lie within it
        is_varied = isinstance(part, ast.Name) and part.id in varying
        if is_varied or not moving.isdisjoint(ast.iter_child_nodes(part)):
            moving.add(part)
    coefficients: dict[str, ast.expr] = {}

    def named(part: ast.expr) -> ast.expr | None:
        if part in moving or isinstance(part, ast.Name | ast.Constant):
            return None
        coefficients[name := f"#{len(coefficients)}"] = part
        return ast.Name(name)

    return rewritten(node, named), coefficients


def filled(text: str, **meanings: ast.expr) -> ast.expr:
    """A formula of our own, around users' formulas."""
    return substituted(template(text), meanings)


def shown(node: ast.expr) -> str:
    return re.sub(r"\blambda_\b", "lambda", ast.unparse(node).replace(" ** ", "^"))


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")
