"""A family and its data together, since the data name a categorical family's categories."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayescheck.inputs import observations
from bayescheck.inputs.arguments import Given, items_of
from bayescheck.inputs.observations import Counts
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.categorical import Categorical, Multinomial
from bayescheck.models.families.censored import for_roles
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data
from bayescheck.models.families.mvnormal import MvNormal
from bayescheck.models.families.registry import classes_of, make_family
from bayescheck.models.priors.text import category_count
from bayescheck.reading import ReadOptions

type Categories = Sequence[Any] | str | None


def observed_family(
    name: str,
    constants: Mapping[str, Any],
    source: Any,
    roles: Mapping[str, Given],
    options: ReadOptions,
    prior: str,
    categories: Categories,
    by: str | None,
) -> tuple[AnyFamily, Data, Sequence[Caveat]]:
    if issubclass(kind := classes_of(name)[0], Categorical):
        counts, caveats = observations.category_counts(kind, source, roles, by, options)
        labels = _labels(counts, categories, "" if kind is Multinomial else prior)
        family = make_family(name, categories=labels, **constants)
        return family, Data.of(family, {"values": observations.in_order(counts, labels)}), caveats
    if kind is MvNormal:
        constants = {**constants, "columns": observations.column_labels(source, roles)}
    if by is not None:
        raise InputError("--by labels a multinomial's counts. For a rate per group, use smooth.")
    family = for_roles(make_family(name, categories=categories, **constants), roles)
    return family, *observations.observe(family, source, roles, options)


def unobserved_family(
    name: str, constants: Mapping[str, Any], prior: str, categories: Categories
) -> AnyFamily:
    """Categories that nothing names are numbered from 1: three, unless the prior has a count."""
    if classes_of(name)[0] is MvNormal:
        raise InputError("mvnormal is for fit alone. To test it further, use its r.model.")
    if categories is None and issubclass(classes_of(name)[0], Categorical):
        count = category_count(prior)
        categories = range(1, 1 + (count if count > 1 else 3))
    labels = None if categories is None else _listed(categories)
    return make_family(name, categories=labels, **constants)


def _labels(counts: Counts, given: Categories, prior: str) -> list[str]:
    if given is not None:
        return _listed(given)
    # As in PyMC, whole-number labels are positions in the prior, whether or not all occur.
    codes = [str(i) for i in range(category_count(prior))]
    return codes if len(codes) > 1 and counts.keys() <= set(codes) else list(map(str, counts))


def _listed(categories: Sequence[Any] | str) -> list[str]:
    return items_of(categories) if isinstance(categories, str) else list(map(str, categories))
