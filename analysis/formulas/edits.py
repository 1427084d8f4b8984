"""A formula with one slip of the pen undone."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from bayescheck.models import formula

type Edit = Callable[[ast.expr], ast.expr | None]
"""Gives None where that slip could not have been made."""
type Trees = Mapping[str, ast.expr]
"""A formula and the steps behind it, by name."""
type Changes = Mapping[ast.expr, ast.expr | None]

_MOST_PLACES = 80


def edits(trees: Trees, not_scales: Collection[str]) -> Iterator[tuple[str, Trees]]:
    """Each slip's name, with the trees that its undoing changes. Slips that explain more come
    first: `n / 2` for `n` is a stray factor, although it is also `n / (2 - 1)`."""
    places = [node for tree in trees.values() for node in _numeric_parts(tree)][:_MOST_PLACES]
    coefficients = {
        side
        for node in places
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Add | ast.Sub)
        for side in (node.left, node.right)
        if isinstance(side, ast.Constant)
    }
    singles = [[node] for node in places if node not in coefficients]
    groups = [*singles, *_by_name(places, not_scales)]
    for slip, kinds in _SLIPS.items():
        edited = ({node: edit(node) for node in group} for edit in kinds for group in groups)
        possible = (changes for changes in edited if changes and all(changes.values()))
        for changes in sorted(possible, key=_growth):
            yield slip, _changed(trees, changes)


def _growth(changes: Changes) -> int:
    return sum(_size(new or old) - _size(old) for old, new in changes.items())


def _size(tree: ast.expr) -> int:
    return sum(1 for _ in ast.walk(tree))


def _changed(trees: Trees, changes: Changes) -> Trees:
    return {
        name: formula.rewritten(tree, changes.get)
        for name, tree in trees.items()
        if any(node in changes for node in ast.walk(tree))
    }


def _numeric_parts(tree: ast.expr) -> list[ast.expr]:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    distributions = {call for call in calls if ast.unparse(call.func) not in formula.FUNCTIONS}
    names_of_calls = {call.func for call in calls}
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.Constant | ast.BinOp | ast.Call)
        and node not in names_of_calls
        and distributions.isdisjoint(ast.walk(node))
    ]


def _by_name(places: list[ast.expr], not_scales: Collection[str]) -> list[list[ast.expr]]:
    """Wherever one name stands; that with sigma; and every scale."""
    by_name: dict[str, list[ast.expr]] = {}
    for node in places:
        if isinstance(node, ast.Name):
            by_name.setdefault(node.id, []).append(node)
    repeated = [nodes for nodes in by_name.values() if nodes[1:]]
    pairs = [by_name["sigma"] + own for own in by_name.values()] if "sigma" in by_name else []
    scales = [x for name, own in by_name.items() if name not in not_scales for x in own]
    return [*repeated, *pairs, scales]


def _without_a_two(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.BinOp(rest, ast.Mult() | ast.Div(), ast.Constant(2 | 0.5)):
            return rest
        case ast.BinOp(ast.Constant(2 | 0.5), ast.Mult(), rest):
            return rest
    return None


def _squared(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.Call(ast.Name("sqrt"), [inner]):
            return inner
        case ast.Call():  # the square of exp(x) is a factor of 2
            return None
    return _wrapped("x ** 2", node)


def _rooted(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
            return base
        case ast.Call():
            return None
    return _wrapped("sqrt(x)", node)


def _inverted(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.BinOp(ast.Constant(1), ast.Div(), below):
            return below
        case ast.BinOp(above, ast.Div(), below):
            return ast.BinOp(below, ast.Div(), above)
    return _wrapped("1 / x", node)


def _shifted(step: float, node: ast.expr) -> ast.expr | None:
    match node:
        case ast.Constant(value=int() | float() as number):
            return ast.Constant(number + step)
        case ast.BinOp(rest, ast.Add() | ast.Sub() as op, ast.Constant(int() | float() as number)):
            step += number if isinstance(op, ast.Add) else -number
            node = rest
    return (
        ast.BinOp(node, ast.Add() if step > 0 else ast.Sub(), ast.Constant(abs(step)))
        if step
        else node
    )


def _with_other_sign(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return ast.BinOp(left, ast.Sub(), right)
        case ast.BinOp(left, ast.Sub(), right):
            return ast.BinOp(left, ast.Add(), right)
    return None


def _wrapped(template: str, node: ast.expr) -> ast.expr | None:
    """A bare number that is squared, halved or inverted teaches nothing."""
    return None if isinstance(node, ast.Constant) else formula.filled(template, x=node)


_SLIPS: dict[str, list[Edit]] = {
    "A stray factor of 2": [_without_a_two],
    "An sd in place of a variance": [_squared],
    "A variance in place of an sd": [_rooted],
    "A rate in place of a scale, or the reverse": [_inverted],
    "An off-by-one": [partial(_shifted, 1), partial(_shifted, -1)],
    "A factor of 2 is missing": [partial(_wrapped, "x / 2"), partial(_wrapped, "2 * x")],
    "A wrong sign": [_with_other_sign],
}
