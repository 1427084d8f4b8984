"""Users' formulas: parsed into a tree of permitted nodes and evaluated, never run as code."""

from bayescheck.models.formula.derivative import derivative
from bayescheck.models.formula.floats import Evaluate, Scope, evaluate, evaluate_log
from bayescheck.models.formula.functions import CONSTANTS, FUNCTIONS
from bayescheck.models.formula.precise import (
    UndeterminedError,
    evaluate_precisely,
    evaluate_precisely_along,
)
from bayescheck.models.formula.syntax import (
    MAX_LENGTH,
    filled,
    free_names,
    outlined,
    parse_tree,
    rewritten,
    shown,
    substituted,
)

__all__ = [
    "CONSTANTS",
    "FUNCTIONS",
    "MAX_LENGTH",
    "Evaluate",
    "Scope",
    "UndeterminedError",
    "derivative",
    "evaluate",
    "evaluate_log",
    "evaluate_precisely",
    "evaluate_precisely_along",
    "filled",
    "free_names",
    "outlined",
    "parse_tree",
    "rewritten",
    "shown",
    "substituted",
]
