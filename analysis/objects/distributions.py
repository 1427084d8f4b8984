"""One distribution, given as a SciPy or PyMC object or as a log density."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.references.quadrature.bare_density import tabulate
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.given import Empirical, FromScipy
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError, InvalidParameterError
from bayescheck.models.libraries import parameters_of, scipy_stats
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.posterior import Draw

_STAND_IN_DRAWS = 200_000
_MOST_NUMBERS = 10_000_000
_MOST_INTEGRATED = 20
"""Elements whose marginals are found by integrating their densities, and not from draws."""
_PILOT = 1000


@dataclass(frozen=True)
class Stated:
    """All of it works on rows of values."""

    log_density: Callable[[Array], Array]
    draw: Draw | None = None
    marginals: Callable[[], Sequence[Marginal]] = tuple
    elementwise: bool = False
    each: Callable[[Array], Array] | None = None
    """If it is elementwise: the log density of every scalar by itself."""


class _MisshapenError(ValueError):
    pass


def read_distribution(claim: Any, space: ParameterSpace) -> Stated:
    about, size = " and ".join(space.variables), len(space.names)
    shape = space.parameters[0].shape if len(space.variables) == 1 else (size,)
    if reason := _why_unreadable(claim):
        raise InputError(f"The claim about {about} is {reason}.")
    try:
        stated = _read(claim, space, shape)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"The claim about {about} does not have its shape, {shape}.") from None
    if stated is None:
        raise InputError(
            f"The claim about {about} is a {type(claim).__name__}. Give a frozen "
            f"{'' if space.whole.any() else 'continuous '}SciPy distribution, a pm.X.dist(...), or "
            "a function that returns the log density."
        )
    return stated


def is_distribution(claim: Any) -> bool:
    if isinstance(claim, list):
        return all(map(is_distribution, claim))
    return any(hasattr(claim, name) for name in ("logpdf", "logpmf", "owner", "to_pymc"))


def _read(claim: Any, space: ParameterSpace, shape: tuple[int, ...]) -> Stated | None:
    kind, is_whole = type(claim).__name__.removesuffix("_frozen"), bool(space.whole.any())
    if kind == "rv_sample":  # as `rv_discrete(values=...)` gives, with no parameters to freeze
        claim = claim()
    if is_whole and isinstance(claim, np.ndarray) and claim.shape[:-1] == shape and claim.ndim:
        return _labels(claim)
    if isinstance(claim, list) and claim and all(isinstance(x, Marginal) for x in claim):
        return _of_marginals(claim, shape)
    if isinstance(claim, list) and shape[:1] == (len(claim),):
        return _stacked([_read(one, space, shape[1:]) for one in claim])
    if hasattr(claim, "to_pymc") or hasattr(claim, "owner"):
        from bayescheck.analysis.backend.claimed import read_dist

        terms, draw, elementwise = read_dist(getattr(claim, "to_pymc", lambda: claim)(), shape)
        if elementwise:
            return _elementwise(terms, draw, space)
        return _joint(lambda rows: terms(rows).sum(axis=1), draw)
    if hasattr(claim, "ppf") and hasattr(
        getattr(claim, "dist", None), "logpmf" if is_whole else "logpdf"
    ):
        return _univariate(claim, space, shape)
    if is_whole and kind == "multinomial" and np.all(claim.n == 1):
        return _labels(np.broadcast_to(claim.p, (*shape, claim.p.shape[-1])))
    if hasattr(claim, "rvs") and hasattr(claim, "logpdf") and not callable(claim):
        return _multivariate(claim, kind, shape)
    if hasattr(claim, "icdf") and hasattr(claim, "sample"):  # SciPy's newer kind
        batch = shape[: len(shape) - np.ndim(claim.median())]
        density = claim.logpmf if is_whole else claim.logpdf
        return _elementwise(
            lambda rows: density(rows.reshape(-1, *shape)).reshape(rows.shape),
            lambda count, rng: claim.sample((count, *batch), rng=rng).reshape(count, -1),
            space,
        )
    if callable(claim) and not hasattr(claim, "rvs"):
        return Stated(_row_by_row(_by_variable(claim, space)))
    return None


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


def _univariate(frozen: Any, space: ParameterSpace, shape: tuple[int, ...]) -> Stated:
    def flat(x: Any) -> Array:
        # As floats: SciPy's moments overflow on large whole-number parameters.
        return np.broadcast_to(np.asarray(x, float), shape).ravel()

    family, size = frozen.dist, int(np.prod(shape))
    args, keywords = list(map(flat, frozen.args)), {k: flat(x) for k, x in frozen.kwds.items()}
    if np.isnan(family.support(*args, **keywords)).any():
        about = " and ".join(space.variables)
        raise InvalidParameterError(f"The claim about {about} has invalid parameters.")
    is_whole = hasattr(family, "logpmf")

    def each(rows: Array) -> Array:
        return np.asarray((family.logpmf if is_whole else family.logpdf)(rows, *args, **keywords))

    def draw(count: int, rng: np.random.Generator) -> Array:
        return np.reshape(frozen.rvs((count, *shape), random_state=rng), (count, size))

    def marginal(i: int) -> Marginal:
        one = copy(frozen)  # Freezing builds the family anew, which takes a millisecond.
        one.args, one.kwds = tuple(x[i] for x in args), {k: x[i] for k, x in keywords.items()}
        return FromScipy(one)

    return _summed(each, draw, lambda: list(map(marginal, range(size))))


def _of_marginals(marginals: Sequence[Marginal], shape: tuple[int, ...]) -> Stated:
    """From one of our own results."""
    if len(marginals) != np.prod(shape):
        raise _MisshapenError

    def by_column(method: str, rows: Array) -> Array:
        columns = (getattr(one, method)(x) for one, x in zip(marginals, rows.T, strict=True))
        return np.column_stack(list(columns))

    return _summed(
        lambda rows: by_column("logpdf", rows),
        lambda count, rng: by_column("ppf", rng.random((count, len(marginals)))),
        lambda: marginals,
    )


def _labels(chances: Array) -> Stated:
    """For each element, the probability of each index along the last axis."""
    table = chances.reshape(-1, chances.shape[-1])
    if not ((table >= 0).all() and np.allclose(table.sum(axis=1), 1)):
        raise InvalidParameterError("The claimed probabilities of a label do not add up to 1.")
    table = table / table.sum(axis=1, keepdims=True)

    def each(rows: Array) -> Array:
        picked = table[np.arange(len(table)), rows.astype(int).clip(0, table.shape[1] - 1)]
        return np.where((rows >= 0) & (rows < table.shape[1]), np.log(picked), -np.inf)

    def draw(count: int, rng: np.random.Generator) -> Array:
        return np.asarray(rng.multinomial(1, table, (count, len(table))).argmax(axis=-1))

    return _summed(each, draw, tuple)


def _elementwise(each: Callable[[Array], Array], draw: Draw, space: ParameterSpace) -> Stated:
    def marginals() -> Sequence[Marginal]:
        pilot = draw(_PILOT, np.random.default_rng(0))
        if pilot.shape[1] > _MOST_INTEGRATED:
            return _from_draws(draw)

        def of(i: int) -> Marginal:
            def log_density(x: Array) -> Array:
                return each(np.repeat(x, pilot.shape[1], axis=1))[:, i]

            return tabulate(log_density, REAL, pilot[:, i], space.names[i])

        return list(map(of, range(pilot.shape[1])))

    return _summed(each, draw, marginals)


def _summed(
    each: Callable[[Array], Array], draw: Draw, marginals: Callable[[], Sequence[Marginal]]
) -> Stated:
    return Stated(lambda rows: each(rows).sum(axis=1), draw, marginals, True, each)


def _multivariate(frozen: Any, kind: str, shape: tuple[int, ...]) -> Stated:
    def draw(count: int, rng: np.random.Generator) -> Array:
        drawn = frozen.rvs(count, random_state=rng)
        return np.reshape(
            np.column_stack(drawn) if isinstance(drawn, tuple) else drawn, (count, -1)
        )

    def all_at_once(rows: Array) -> Array:
        return np.reshape(frozen.logpdf(rows), len(rows))

    if draw(2, np.random.default_rng(0)).shape[1] != np.prod(shape):
        raise _MisshapenError
    stats, one_by_one = scipy_stats(), _row_by_row(lambda row: frozen.logpdf(row.reshape(shape)))
    match kind:
        case "multivariate_normal":
            return Stated(
                all_at_once,
                draw,
                lambda: list(map(Normal, frozen.mean, np.diag(frozen.cov) ** 0.5, strict=True)),
            )
        case "multivariate_t":
            pairs = zip(frozen.loc, np.diag(frozen.shape) ** 0.5, strict=True)
            return Stated(
                all_at_once, draw, lambda: [FromScipy(stats.t(frozen.df, *x)) for x in pairs]
            )
        case "dirichlet":
            alpha = frozen.alpha
            return Stated(
                one_by_one, draw, lambda: [FromScipy(stats.beta(a, alpha.sum() - a)) for a in alpha]
            )
        case "normal_inverse_gamma":  # It takes its two apart.
            return _joint(lambda rows: frozen.logpdf(*rows.T), draw)
    return _joint(one_by_one, draw)


def _joint(log_density: Callable[[Array], Array], draw: Draw) -> Stated:
    return Stated(log_density, draw, lambda: _from_draws(draw))


def _from_draws(draw: Draw) -> Sequence[Marginal]:
    rng = np.random.default_rng(0)
    count = min(_STAND_IN_DRAWS, _MOST_NUMBERS // draw(2, rng).shape[1])
    return list(map(Empirical, draw(count, rng).T))


def _stacked(read: Sequence[Stated | None]) -> Stated | None:
    """One distribution for each row of a variable, as for the rows of a transition matrix."""
    parts = [part for part in read if part is not None and part.draw is not None]
    if len(parts) < len(read):
        return None

    def log_density(rows: Array) -> Array:
        blocks = zip(parts, np.split(rows, len(parts), axis=1), strict=True)
        return np.asarray(sum(part.log_density(block) for part, block in blocks))

    return Stated(
        log_density,
        lambda count, rng: np.hstack([part.draw(count, rng) for part in parts if part.draw]),
        lambda: [marginal for part in parts for marginal in part.marginals()],
        all(part.elementwise for part in parts),
    )


def _by_variable(function: Callable[..., Any], space: ParameterSpace) -> Callable[[Array], Any]:
    """Call a user's function with one argument a variable, by name if the names are its own."""
    names = space.variables
    if len(names) > 1 and set(names) <= parameters_of(function).keys():
        return lambda row: function(**dict(zip(names, space.split(row), strict=True)))
    return lambda row: function(*space.split(row))


def _row_by_row(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    def one(row: Array) -> float:
        try:
            return float(np.sum(function(row)))
        except ValueError, ArithmeticError:  # how `math` and SciPy say "outside the support"
            return np.nan

    return lambda rows: np.array([one(row) for row in rows])
