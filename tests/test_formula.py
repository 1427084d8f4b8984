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


@pytest.mark.slow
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


@pytest.mark.parametrize("name", formula.FUNCTIONS)
def test_every_function_is_the_same_in_floats_in_logs_and_precisely(name):
    """SciPy gives the first, and mpmath the last."""
    text = f"{name}(a + 2, b)" if formula.FUNCTIONS[name].arity != 1 else f"{name}(b)"
    assert value(text, formula.evaluate_precisely) == pytest.approx(value(text), rel=1e-13)
    assert value(f"{text}^2", formula.evaluate_log) == pytest.approx(2 * np.log(abs(value(text))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(1e30 + a) - 1e30", 2.5),
        ("(0.1 * 10 - 1) * 1e30", 0),
        ("(1 + erf(-20)) / erfc(20)", 1),
        ("phi(-200) / Phi(-200)", 200.00499975003123),  # z + 1/z - 2/z^3 + 10/z^5
        ("gamma(1e9 + 1) / gamma(1e9)", 1e9),
        ("exp(lbeta(1e12 + 1, 3) - lbeta(1e12, 3)) - 1", -3 / (1e12 + 3)),
        ("sqrt(sqrt(a)^2 - a)", 0),
        ("log(b^1e5 * exp(1e6))", 1e6 + 1e5 * np.log(0.75)),
        ("1 / (1 + 1 / 0)", 0),
        ("1 / gamma(logit(expit(100)) - 97)", 0.5),
        ("(sqrt(a) > 1) * (b < a <= 2.5) * (a and not 0)", 1),
        ("sqrt(-a) + 1", np.nan),
        ("log(b - 1)", np.nan),
    ],
)
def test_precise_values(text, expected):
    found = value(text, formula.evaluate_precisely)
    assert found == pytest.approx(expected, rel=1e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "0 / (a - a)",
        "0 * log(0)",
        "phi(-1e6) / (1 + erf(-1e6))",
        "exp(exp(exp(1e5)))",
        "a^a^a^a^a^a",
    ],
)
def test_what_no_precision_settles_is_not_given_a_value(text):
    with pytest.raises(formula.UndeterminedError):
        value(text, formula.evaluate_precisely)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(b^2)" for name, function in formula.FUNCTIONS.items() if function.slope),
        *("ln(b)", "phi(b)", "b / (1 - b)", "-a^b", "b^b", "(b - a) * b + 1 / b^2"),
    ],
)
def test_derivatives_match_differences(text):
    tree = formula.parse_tree(text)
    for _ in range(2):
        above, below = (formula.evaluate(tree, SCOPE | {"b": 0.75 + h}) for h in (1e-6, -1e-6))
        tree = formula.derivative(tree, "b")
        assert formula.evaluate(tree, SCOPE) == pytest.approx((above - below) / 2e-6, rel=1e-7)
