"""Every public signature shows all of its arguments."""

import inspect
from dataclasses import fields

import pytest

import bayescheck as bc
from bayescheck.api.fitting import FitOptions
from bayescheck.models.libraries import parameters_of
from bayescheck.reading import ReadOptions

EXPORTS = [getattr(bc, name) for name in bc.__all__]
PUBLIC = {
    function.__qualname__: function
    for owner in (bc, bc.testing, *filter(inspect.isclass, EXPORTS))
    for name, function in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
}
READERS = [
    "fit",
    "check",
    "smooth",
    "compare",
    "FitResult.update",
    "GroupsResult.update",
    "RegressionResult.predict",
]


def test_no_public_function_or_method_hides_its_arguments():
    hidden = {
        f"{name}: {argument.name}"
        for name, function in PUBLIC.items()
        for argument in parameters_of(function).values()
        if argument.kind in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
    }
    assert PUBLIC.keys() >= {"load", "assert_posterior", "Result.save"}
    # Its keywords are the variables of the user's own model.
    assert hidden == {"DerivationResult.conditional: given"}


@pytest.mark.parametrize("name", READERS)
def test_whatever_reads_a_table_takes_every_option_for_reading(name):
    assert {field.name for field in fields(ReadOptions)} <= parameters_of(PUBLIC[name]).keys()


def test_the_overloads_of_fit_take_what_it_takes():
    named = {"family", "data", "formula", "prior"}
    assert FitOptions.__optional_keys__ | named == parameters_of(bc.fit).keys()


def test_a_mistyped_keyword_names_the_nearest_one():
    with pytest.raises(TypeError, match="Did you mean 'encoding'"):
        bc.fit("poisson", [1], encodng="gbk")
    result = bc.fit("poisson", [1], check=False)
    with pytest.raises(TypeError, match="Did you mean 'exclude'"):
        result.update([2], exlude="a=1")
    with pytest.raises(TypeError, match="Did you mean 'above'"):
        result.probability(abov=1)
