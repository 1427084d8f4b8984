"""The formula parser: right on what it accepts, and a clear refusal for everything else."""

from contextlib import suppress

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescheck import InputError
from bayescheck.models import formula
from bayescheck.models.parameters import UNIT, ParameterSpace
from bayescheck.models.priors.text import PriorText

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
SCOPE = {"a": 2.5, "b": 0.75}


def value(text, how=formula.evaluate):
    tree = formula.parse_tree(text)
    return how(tree, dict.fromkeys(formula.free_names(tree), 1.0) | SCOPE)


def combine(parts):
    """Formulas with positive values, each paired with its value from mpmath."""
    operations = {"+": mpmath.fadd, "*": mpmath.fmul, "/": mpmath.fdiv}
    binary = st.tuples(parts, st.sampled_from(list(operations)), parts).map(
        lambda t: (f"({t[0][0]} {t[1]} {t[2][0]})", operations[t[1]](t[0][1], t[2][1]))
    )
    root = parts.map(lambda t: (f"sqrt({t[0]})", mpmath.sqrt(t[1])))
    square = parts.map(lambda t: (f"((-{t[0]})^2)", t[1] ** 2))
    larger = st.tuples(parts, parts).map(
        lambda t: (f"max({t[0][0]}, {t[1][0]})", max(t[0][1], t[1][1]))
    )
    return binary | root | square | larger


leaves = st.sampled_from([*SCOPE.items(), ("3", 3), ("1e-2", 0.01)]).map(
    lambda t: (t[0], mpmath.mpf(t[1]))
)


@seeded
@given(st.recursive(leaves, combine, max_leaves=8))
def test_all_three_evaluators_match_mpmath(pair):
    text, expected = pair
    assert value(text) == pytest.approx(float(expected), rel=1e-12)
    assert value(text, formula.evaluate_precisely) == pytest.approx(float(expected), rel=1e-12)
    assert value(text, formula.evaluate_log) == pytest.approx(
        float(mpmath.log(expected)), abs=1e-11
    )


TOKENS = [
    *"()[]{},.+-*/^<>=:;~'%@#",
    "a",
    "b",
    "2",
    "1e9",
    "Beta",
    "Truncated",
    "max",
    " and ",
    " not ",
    "lambda",
    "None",
    "**",
    "\x00",
]


@seeded
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_text_gives_a_number_or_an_input_error(text):
    with suppress(InputError):
        assert isinstance(value(text), float)
    for prior in (text, f"Beta({text})"):
        with suppress(InputError):
            assert PriorText(prior, ParameterSpace.of(theta=UNIT)).bind(SCOPE).constraints


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2^3^2", 512), ("-2^2", -4), ("2*3^2 + 1", 19), ("1 < a < 2", 0), ("a > 1 and not b > 1", 1)],
)
def test_precedence_is_mathematical(text, expected):
    assert value(text) == expected


def test_the_log_evaluator_does_not_underflow():
    assert value("b^(1e5 * a)", formula.evaluate_log) == pytest.approx(2.5e5 * np.log(0.75))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.real", "attribute"),
        ("open('f')", "Unknown function"),
        ("a[0]", "subscript"),
        ("'text'", "constant"),
        ("a # b", "Cannot read"),
        ("2 a", "every product"),
        ("sqrt(a, b)", "number of arguments"),
        ("9^9^9", "exponent"),
        ("1" * 400, "too large"),
        ("a + " * 600 + "a", "too long"),
        ("-" * 100 + "a", "deeply"),
        ("(" * 500 + "a" + ")" * 500, "deeply"),
    ],
)
def test_what_is_not_arithmetic_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        value(text)
