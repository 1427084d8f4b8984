"""Every standard result agrees, and its planted slip is caught and explained."""

import ast
import random
from dataclasses import replace

import pytest

from bayescheck.analysis.formulas.steps import Steps
from bayescheck.models import formula
from textbook import RESULTS

each_result = pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.name)


@each_result
def test_the_result_agrees(result):
    found = result.check(seed=RESULTS.index(result))
    assert found.verdict == "agree", found
    assert found.tested >= 100


@each_result
def test_its_slip_is_caught_and_explained(result):
    found = result.check(seed=RESULTS.index(result), slipped=True)
    assert found.verdict == "disagree", found
    assert found.counterexample.claimed != found.counterexample.actual
    assert result.hint in found.hint if result.hint else found.hint is None


IDENTITIES = [
    "(x + 1e25) - 1e25",
    "x * (n + 1e-9) / (n + 1e-9)",
    "(x * n) / n",
    "((x + n)^2 - x^2 - n^2 + 2*x) / (2*n + 2)",
    "1 / (1 / x)",
    "log(exp(x))",
    "logit(expit(x))",
    "sign(x) * sqrt(x^2)",
    "x * gamma(n + 1.5) / gamma(n + 0.5) / (n + 0.5)",
    "x * exp(lbeta(n + 2, 1) + log(n + 2))",
    "x * (1 + erf(-8)) / erfc(8)",
    "x * (Phi(n) + Phi(-n))",
    "x + digamma(n + 2) - digamma(n + 1) - 1 / (n + 1)",
    "max(x, 0) + min(x, 0)",
]
EXPANSIONS = {
    "ss": "sum_x2 - n * mean_x^2",
    "mean_x": "sum_x / n",
    "sum_x": "n * mean_x",
    "k": "n - n * (1 - mean_x)",
}


def rewritten(result, rng):
    """The same claim, with a few of its parts put in forms that floats cannot follow."""
    left, right = result.claim.split(" = ", 1)
    tree = Steps.parse([result.let]).written_out(formula.parse_tree(right))
    if result.family != "lognormal":
        expansions = {name: formula.parse_tree(text) for name, text in EXPANSIONS.items()}
        tree = formula.substituted(
            tree, {k: x for k, x in expansions.items() if rng.random() < 0.7}
        )
    for _ in range(2):
        calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        names = [x for x in ast.walk(tree) if isinstance(x, ast.Name) and x not in calls]
        numbers = [x for x in ast.walk(tree) if isinstance(x, ast.BinOp) and is_numeric(x)]
        part = rng.choice(names + numbers or [None])
        identity = formula.substituted(formula.parse_tree(rng.choice(IDENTITIES)), {"x": part})
        tree = formula.rewritten(tree, {part: identity}.get)
    return replace(result, claim=f"{left} = {formula.shown(tree)}")


def is_numeric(tree):
    calls = [node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return set(calls) <= set(formula.FUNCTIONS)


@pytest.mark.parametrize("seed", range(24))
def test_a_right_formula_agrees_however_it_is_arranged(seed):
    rng = random.Random(seed)
    result = rewritten(rng.choice(RESULTS), rng)
    found = result.check(seed)
    assert found.verdict == "agree", found
