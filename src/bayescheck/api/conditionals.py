"""`derive` and `check_conditionals`: closed forms, and a Gibbs sampler's steps."""

from collections.abc import Mapping
from typing import Any

from bayescheck.analysis.gibbs.conditionals import try_conditionals
from bayescheck.analysis.gibbs.derivation import Derivation
from bayescheck.inputs.arguments import entry_point, seed_of
from bayescheck.models.errors import InputError
from bayescheck.results.conditionals import ConditionalsResult, DerivationResult


@entry_point
def derive(model: Any) -> DerivationResult:
    """Find a `pm.Model`'s closed form, and each variable's full conditional, from its density."""
    from bayescheck.analysis.backend.read_model import read_model  # imports PyMC

    return DerivationResult.of(Derivation(read_model(model, discrete=True)))


@entry_point
def check_conditionals(
    model: Any, conditionals: Mapping[Any, Any], *, seed: int | None = None
) -> ConditionalsResult:
    """Test full conditionals against a `pm.Model`'s joint density, at many states.

    Args:
        conditionals: By a variable's name, an element's, or a tuple of names for a block: a
            function that is passed the variables that it names, and returns a distribution as
            `check_model` takes one. For labels it may return their probabilities along a last
            axis.
    """
    from bayescheck.analysis.backend.read_model import read_model  # imports PyMC

    if not (isinstance(conditionals, Mapping) and conditionals):
        raise InputError('Give the conditionals by variable, as in {"mu": lambda tau: ...}.')
    seed = seed_of(seed)
    return ConditionalsResult.of(
        try_conditionals(read_model(model, derived=True, discrete=True), conditionals, seed), seed
    )
