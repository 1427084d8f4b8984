"""A user's claims, by the names of the variables that each is about."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from bayescheck.analysis.objects.conditionals import Conditional, is_function
from bayescheck.analysis.objects.distributions import is_distribution, read_distribution
from bayescheck.analysis.objects.wording import described
from bayescheck.analysis.references.quadrature.bare_density import ERROR
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import InputError
from bayescheck.models.libraries import parameters_of
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior


def claimed_names(claims: Any) -> list[str]:
    if not isinstance(claims, Mapping):
        return []
    return [name for key in _by_key(claims) for name in variables_of(key)]


def variables_of(key: Any) -> tuple[str, ...]:
    return key if isinstance(key, tuple) else (key,)


def read_claims(
    claims: Any, outputs: ParameterSpace, everything: Sequence[str], typical: Array | None = None
) -> list[Posterior]:
    """`claims` maps a name, or a tuple of them, to a claim. A bare claim is about `everything`.

    A function is tried on `typical`, a row of values, to see if it is a conditional.
    """
    if claims is None:
        return []
    by_key = _by_key(claims if isinstance(claims, Mapping) else {tuple(everything): claims})
    read = [
        _read(claim, outputs.select(variables_of(key)), outputs, typical)
        for key, claim in by_key.items()
    ]
    if any(claim.given for claim in read):
        _require_a_factorisation(read, everything)
    return read


def _by_key(claims: Mapping[Any, Any]) -> dict[Any, Any]:
    """A result's `posterior` has an entry for each element, such as `theta[a]`, in order."""
    found: dict[Any, Any] = {}
    for key, claim in claims.items():
        if isinstance(claim, Marginal):
            name = key.partition("[")[0] if isinstance(key, str) else key
            found.setdefault(name, []).append(claim)
        else:
            found[key] = claim
    return found


def _read(
    claim: Any, own: ParameterSpace, outputs: ParameterSpace, typical: Array | None
) -> Posterior:
    if typical is not None and is_function(claim) and _names_others(claim, own, outputs):
        conditional = Conditional.of(claim, own, outputs)
        if _gives_a_distribution(conditional, typical):
            conditional.at(typical)  # so that a wrong shape is refused, and not taken for a zero
            given = conditional.given
            return Posterior("claim", own, log_density=conditional.log_density, given=given)
    stated = read_distribution(claim, own)
    marginals = tuple(stated.marginals())
    return Posterior(
        "claim",
        own,
        marginals,
        log_density=stated.log_density,
        draw=stated.draw,
        error=ERROR * any(isinstance(marginal, Tabulated) for marginal in marginals),
        text=described(own.subject, claim),
        elementwise=stated.elementwise,
    )


def _gives_a_distribution(conditional: Conditional, typical: Array) -> bool:
    """A log density's argument may happen to bear another variable's name."""
    try:
        return is_distribution(conditional.called(typical))
    except ValueError, TypeError, IndexError:
        return False


def _names_others(function: Any, own: ParameterSpace, outputs: ParameterSpace) -> bool:
    try:
        arguments = parameters_of(function).values()
    except ValueError:  # built in
        return False
    needed = {one.name for one in arguments if one.default is one.empty}
    return bool(needed) and needed <= set(outputs.variables) - set(own.variables)


def _require_a_factorisation(claims: Sequence[Posterior], everything: Sequence[str]) -> None:
    parents = {name: claim.given for claim in claims for name in claim.space.variables}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as cycle:
        raise InputError(
            f"The claims about {' and '.join(dict.fromkeys(cycle.args[1]))} depend on one another, "
            "so they do not multiply to a posterior. For full conditionals, use check_conditionals."
        ) from None
    if missing := [name for name in everything if name not in parents]:
        raise InputError(
            f"A conditional claim is checked as a factor of the whole posterior, and there is no "
            f"claim about {', '.join(missing)}. For a full conditional, use check_conditionals."
        )
