"""Every standard result agrees, and its planted slip is caught and explained."""

import random

import pytest

from textbook import RESULTS, rewritten

each_result = pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.name)


@pytest.mark.sampled(10)
@each_result
def test_the_result_agrees(result):
    found = result.check(seed=RESULTS.index(result))
    assert found.verdict == "agree", found
    assert found.tested >= 100


@pytest.mark.sampled(10)
@each_result
def test_its_slip_is_caught_and_explained(result):
    found = result.check(seed=RESULTS.index(result), slipped=True)
    assert found.verdict == "disagree", found
    assert found.counterexample.claimed != found.counterexample.actual
    assert result.hint in found.hint if result.hint else found.hint is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_right_formula_agrees_however_it_is_arranged(seed):
    rng = random.Random(seed)
    result = rewritten(rng.choice(RESULTS), rng)
    found = result.check(seed)
    assert found.verdict == "agree", found
