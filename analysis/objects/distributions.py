"""A claimed posterior given as an object: a SciPy or PyMC distribution, or a log density."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.given import Empirical, FromScipy
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior

_STAND_IN_DRAWS = 1_000_000
_MOST_NUMBERS = 40_000_000


def claimed_names(claims: Any) -> list[str]:
    if not isinstance(claims, Mapping):
        return []
    return [name for key in _by_key(claims) for name in _variables(key)]


def read_claims(claims: Any, outputs: ParameterSpace, everything: Sequence[str]) -> list[Posterior]:
    """`claims` maps a name, or a tuple of them, to a claim. A bare claim is about `everything`."""
    if claims is None:
        return []
    by_key = _by_key(claims if isinstance(claims, Mapping) else {tuple(everything): claims})
    return [_read(claim, outputs.select(_variables(key))) for key, claim in by_key.items()]


class _Own(list[Marginal]):
    """A variable's marginals from one of our own results."""

    def log_density(self, rows: Array) -> Array:
        return np.asarray(sum(one.logpdf(x) for one, x in zip(self, rows.T, strict=True)))


def _by_key(claims: Mapping[Any, Any]) -> dict[Any, Any]:
    """A result's `posterior` has an entry for each element, such as `theta[a]`, in order."""
    found: dict[Any, Any] = {}
    for key, claim in claims.items():
        if isinstance(claim, Marginal):
            name = key.partition("[")[0] if isinstance(key, str) else key
            found.setdefault(name, _Own()).append(claim)
        else:
            found[key] = claim
    return found


def _variables(key: Any) -> tuple[str, ...]:
    return key if isinstance(key, tuple) else (key,)


def _read(claim: Any, space: ParameterSpace) -> Posterior:
    about, size = " and ".join(space.variables), len(space.names)
    shape = space.parameters[0].shape if len(space.variables) == 1 else (size,)
    misshapen = InputError(f"The claim about {about} does not have its shape, {shape}.")
    if reason := _why_unreadable(claim):
        raise InputError(f"The claim about {about} is {reason}.")
    if isinstance(claim, _Own):
        if size != len(claim):
            raise misshapen
        return Posterior(
            "claim", space, tuple(claim), log_density=claim.log_density, elementwise=True
        )
    if type(claim).__name__ == "normal_inverse_gamma_frozen":  # It takes its two apart.
        if size != 2:
            raise misshapen
        return _drawable(
            space,
            shape,
            lambda row: claim.logpdf(*row),
            lambda n: np.column_stack(claim.rvs(n, random_state=0)),
            False,
        )
    if hasattr(claim, "to_pymc"):
        claim = claim.to_pymc()
    if hasattr(claim, "owner"):
        from bayescheck.analysis.backend.claimed import read_dist

        try:
            parts = read_dist(claim, shape)
        except ValueError:
            raise misshapen from None
        return _drawable(space, shape, *parts)
    if hasattr(claim, "ppf") and hasattr(getattr(claim, "dist", None), "logpdf"):
        try:
            return _univariate(claim, space, shape)
        except InputError:
            raise
        except ValueError:
            raise misshapen from None
    if hasattr(claim, "rvs") and hasattr(claim, "logpdf") and not callable(claim):
        if np.size(claim.rvs(1, random_state=0)) != size:
            raise misshapen
        return _drawable(space, shape, claim.logpdf, lambda n: claim.rvs(n, random_state=0), False)
    if hasattr(claim, "icdf") and hasattr(claim, "sample"):  # SciPy's newer kind
        batch = shape[: len(shape) - np.ndim(claim.median())]
        return _drawable(
            space, shape, claim.logpdf, lambda n: claim.sample((n, *batch), rng=0), True
        )
    if callable(claim) and not hasattr(claim, "rvs"):
        return Posterior("claim", space, log_density=_row_by_row(_by_variable(claim, space)))
    raise InputError(
        f"The claim about {about} is a {type(claim).__name__}. Give a frozen continuous SciPy "
        "distribution, a pm.X.dist(...), or a function that returns the log density."
    )


def _why_unreadable(claim: Any) -> str | None:
    """For what looks like a claim, and would be read as some other distribution."""
    if hasattr(claim, "covariance_factor"):
        return (
            "a gaussian_kde, which is an estimate with an error of its own. Give the distribution "
            "that it estimates, or its logpdf to hold the draws to that very curve"
        )
    frozen = getattr(claim, "__self__", claim)
    if getattr(getattr(frozen, "dist", None), "name", None) in ("vonmises", "vonmises_line"):
        return (
            "a vonmises, which repeats around a circle, so its mean and quantiles depend on where "
            "that is cut. Give a log density that is -inf outside the draws' turn"
        )
    if getattr(claim, "__name__", None) in ("pdf", "pmf", "cdf"):
        return f"a {claim.__name__}, and not a log density. Give the distribution, or its logpdf"
    return None


def _univariate(frozen: Any, space: ParameterSpace, shape: tuple[int, ...]) -> Posterior:
    def flat(x: Any) -> Array:
        # As floats: SciPy's moments overflow on large whole-number parameters.
        return np.broadcast_to(np.asarray(x, float), shape).ravel()

    args, keywords = list(map(flat, frozen.args)), {k: flat(x) for k, x in frozen.kwds.items()}
    whole = frozen.dist(*args, **keywords)
    if np.isnan(whole.support()).any():
        raise InputError(f"The claim about {' and '.join(space.variables)} has invalid parameters.")
    marginals = tuple(
        FromScipy(frozen.dist(*(x[i] for x in args), **{k: x[i] for k, x in keywords.items()}))
        for i in range(len(space.names))
    )
    return Posterior(
        "claim",
        space,
        marginals,
        log_density=lambda rows: whole.logpdf(rows).sum(axis=1),
        elementwise=True,
    )


def _drawable(
    space: ParameterSpace,
    shape: tuple[int, ...],
    log_density: Callable[[Array], Any],
    draw: Callable[[int], Array],
    elementwise: bool,
) -> Posterior:
    count = min(_STAND_IN_DRAWS, _MOST_NUMBERS // len(space.names))
    draws = np.reshape(draw(count), (count, -1))
    return Posterior(
        "claim",
        space,
        tuple(map(Empirical, draws.T)),
        log_density=_row_by_row(lambda row: log_density(row.reshape(shape))),
        draws=draws,
        elementwise=elementwise,
    )


def _by_variable(function: Callable[..., Any], space: ParameterSpace) -> Callable[[Array], Any]:
    """Call a user's function with one argument a variable, by name if the names are its own."""
    names = space.variables
    if len(names) > 1 and set(names) <= inspect.signature(function).parameters.keys():
        return lambda row: function(**dict(zip(names, space.split(row), strict=True)))
    return lambda row: function(*space.split(row))


def _row_by_row(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    def one(row: Array) -> float:
        try:
            return float(np.sum(function(row)))
        except (ValueError, ArithmeticError):  # how `math` and SciPy say "outside the support"
            return np.nan

    return lambda rows: np.array([one(row) for row in rows])
