"""A sampler's own statistics, under ArviZ's names whatever the sampler calls them."""

from collections.abc import Iterable, Mapping

import numpy as np

from bayescheck.models.columns import Array

_ALIASES = {
    "diverging": ("diverging", "divergent", "divergent__", "is_divergent", "numerical_error"),
    "energy": ("energy", "energy__", "hamiltonian_energy"),
    "reached_max_treedepth": (
        "reached_max_treedepth",
        "reached_max_tree_depth",
        "maxdepth_reached",
    ),
    "tree_depth": ("tree_depth", "depth", "treedepth__"),
    "n_steps": ("n_steps", "num_steps", "n_leapfrog__"),
}
_UNUSED = ("lp", "log_prob", "step_size", "acceptance_rate", "accept_prob", "potential_energy")
_ORDINARY_WORDS = ("energy", "depth", "n_steps", "num_steps", "step_size", "lp")
"""A model may have a variable of such a name."""
DEFAULT_DEPTH = 10
"""The limit on a tree's depth in Stan, PyMC and NumPyro."""


def statistics_among(names: Iterable[str]) -> set[str]:
    """Where variables and statistics come mixed, as in a table."""
    known = {*_UNUSED, *(alias for aliases in _ALIASES.values() for alias in aliases)}
    found = {name for name in names if name in known or name.endswith("__")}
    return found if found.difference(_ORDINARY_WORDS) else set()


def is_used(name: object) -> bool:
    return any(name in aliases for aliases in _ALIASES.values())


def standardised(given: Mapping[str, Array]) -> dict[str, Array]:
    """Each is chain by draw, and then by step if several samplers took turns."""
    found = {
        name: given[alias]
        for name, aliases in _ALIASES.items()
        for alias in aliases
        if alias in given
    }
    for name, limit in (("tree_depth", DEFAULT_DEPTH), ("n_steps", 2**DEFAULT_DEPTH - 1)):
        if name in found:  # With no flag, the limit is the default unless a draw went past it.
            at_limit = (found[name] == limit) & (found[name].max() == limit)
            found.setdefault("reached_max_treedepth", at_limit)
    for name in found.keys() & {"diverging", "reached_max_treedepth"}:
        found[name] = np.atleast_3d(found[name]).any(axis=2)
    return found
