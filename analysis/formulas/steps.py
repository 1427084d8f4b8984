"""Named steps, as in `--let "lam_n = lam + n"`."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bayescheck.models import formula
from bayescheck.models.errors import InputError

MAX_PARTS = 10_000
MAX_DEPTH = 120
"""Both of a formula whose steps are written out. A few steps can double it many times over."""

_STEP = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Steps:
    written: Mapping[str, ast.expr] = field(default_factory=dict)
    """In order. Each may name those before it."""

    @classmethod
    def parse(cls, texts: Sequence[str]) -> Steps:
        written: dict[str, ast.expr] = {}
        for text in filter(str.strip, ";".join(texts).split(";")):
            if not (step := _STEP.fullmatch(text)):
                raise InputError(
                    f"Write the step {text[:80]!r} as NAME = FORMULA, as in 'lam_n = lam + n'."
                )
            name, tree = ast.unparse(formula.parse_tree(step[1])), formula.parse_tree(step[2])
            if name in written:
                raise InputError(f"Two steps are named {step[1]}.")
            if any(name in formula.free_names(one) for one in (tree, *written.values())):
                raise InputError(
                    f"{step[1]} is used before its step. Give the step a new name, or put it first."
                )
            written[name] = tree
        return cls(written)

    @cached_property
    def meanings(self) -> dict[str, ast.expr]:
        """Each step, in names that are not steps."""
        found: dict[str, ast.expr] = {}
        for name, tree in self.written.items():
            found[name] = _within_limits(formula.substituted(tree, found))
        return found

    def written_out(self, tree: ast.expr) -> ast.expr:
        return _within_limits(formula.substituted(tree, self.meanings)) if self.written else tree

    def behind(self, tree: ast.expr) -> dict[str, ast.expr]:
        """The steps that a formula rests on."""
        needed = _every_name(tree)
        for name, step in reversed(list(self.written.items())):
            needed |= _every_name(step) if name in needed else set()
        return {name: step for name, step in self.written.items() if name in needed}

    def require_new_names(self, taken: Collection[str]) -> None:
        if clash := self.written.keys() & {*taken, *formula.CONSTANTS}:
            raise InputError(f"The step's name {min(clash)!r} already has a meaning; pick another.")


def _every_name(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _within_limits(tree: ast.expr) -> ast.expr:
    level: list[ast.AST] = [tree]
    count = 0
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if (count := count + len(level)) > MAX_PARTS:
            break
    if level:
        raise InputError(
            f"With its steps written out, a formula is too large; the limits are {MAX_PARTS:,} "
            f"parts and {MAX_DEPTH} levels."
        )
    return tree
