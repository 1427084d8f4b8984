"""What a prior is on: a parameter, its square, or the reciprocal of either."""

import ast
import re
from dataclasses import dataclass

from bayescheck.models import formula
from bayescheck.models.errors import InputError

_SCALES_OF_SIGMA = {"variance": "sigma**2", "sigma2": "sigma**2", "precision": "1 / sigma**2"}

_NAMED = re.compile(r"([^~=,]{1,60})~(.*)|([^~=,(]{1,60})=(.*)", re.DOTALL)
_WRITTEN = {1: "{}", 2: "{}^2", -1: "1/{}", -2: "1/{}^2"}


@dataclass(frozen=True)
class Target:
    name: str
    power: int = 1

    def __str__(self) -> str:
        return _WRITTEN[self.power].format(self.name)

    def power_law(self, tree: ast.expr) -> ast.expr | None:
        """A density such as `1/name^p`, as a power of the target."""
        written = in_sigma(tree) if self.name == "sigma" else tree
        if (exponent := _exponent(written, self.name)) is None:
            return None
        return formula.filled(f"PowerLaw(0 + p / {self.power})", p=exponent)


def split_target(clause: str) -> tuple[Target | None, str]:
    """What stands left of the `~`, if anything does, and the rest."""
    if not (named := _NAMED.fullmatch(clause.strip())):
        return None, clause
    left, right = (part for part in named.groups() if part is not None)
    tree = in_sigma(formula.parse_tree(left))
    for name in formula.free_names(tree):
        exponent = _exponent(tree, name)
        is_number = exponent is not None and not formula.free_names(exponent)
        if exponent and is_number and (power := formula.evaluate(exponent, {})) in _WRITTEN:
            return Target(name, int(power)), right
    raise InputError(
        f"A prior cannot be on {left.strip()!r}. Put it on a parameter, such as sigma, or on "
        "sigma^2, 1/sigma or 1/sigma^2."
    )


def name_in(clause: str) -> str | None:
    """The parameter that a clause says it is for."""
    target, _ = split_target(clause)
    return target.name if target else None


def in_sigma(tree: ast.expr) -> ast.expr:
    """With names such as `precision` written out."""
    scales = {alias: formula.filled(text) for alias, text in _SCALES_OF_SIGMA.items()}
    return formula.substituted(tree, scales)


def _exponent(tree: ast.expr, name: str) -> ast.expr | None:
    """A formula for p, if `tree` is name^p."""
    match tree:
        case ast.Name(written) if written == name:
            return ast.Constant(1)
        case ast.BinOp(ast.Constant(1), ast.Div(), below) if inner := _exponent(below, name):
            return formula.filled("-p", p=inner)
        case ast.BinOp(base, ast.Pow(), outer) if inner := _exponent(base, name):
            return formula.filled("p * q", p=inner, q=outer)
        case ast.Call(ast.Name("sqrt"), [base], []) if inner := _exponent(base, name):
            return formula.filled("p / 2", p=inner)
    return None
