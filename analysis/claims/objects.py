"""A claimed posterior given as an object: a SciPy or PyMC distribution, or a log density."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from bayescheck.analysis.checks.draws import Expected
from bayescheck.analysis.draws.reading import element_names
from bayescheck.analysis.references.quadrature.panels import Tabulated, nodes_and_weights
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import REAL, Support

type Shapes = Mapping[str, tuple[int, ...]]

_STAND_IN_DRAWS = 1_000_000


@dataclass(frozen=True)
class Claimed:
    """A claim about one variable, or about several together."""

    variables: tuple[str, ...]
    names: list[str]
    columns: Array
    """Where its scalars lie among the values."""
    log_density: Callable[[Array], Array]
    """Of each row of its own scalars."""
    elementwise: bool
    """It gives each scalar a distribution of its own, and says nothing of their dependence."""
    scipy: Any = None
    """If univariate and SciPy's: the claim, with one flat entry for each scalar."""
    simulate: Callable[[int], Array] | None = None

    @property
    def normalised(self) -> bool:
        return self.scipy is not None or self.simulate is not None


def claimed_names(claims: Any) -> list[str]:
    if not isinstance(claims, Mapping):
        return []
    return [name for key in claims for name in (key if isinstance(key, tuple) else (key,))]


def read_claims(claims: Any, shapes: Shapes, everything: Sequence[str]) -> list[Claimed]:
    """`claims` maps a name, or a tuple of them, to a claim. A bare claim is about `everything`."""
    if claims is None:
        return []
    by_key = claims if isinstance(claims, Mapping) else {tuple(everything): claims}
    starts = dict(zip(shapes, np.cumsum([0, *map(prod, shapes.values())]), strict=False))
    found = []
    for key, claim in by_key.items():
        own = {name: shapes[name] for name in (key if isinstance(key, tuple) else (key,))}
        names = [x for name, shape in own.items() for x in element_names(name, shape)]
        columns = np.hstack([starts[name] + np.arange(prod(shape)) for name, shape in own.items()])
        shape = next(iter(own.values())) if len(own) == 1 else (len(names),)
        found.append(Claimed(tuple(own), names, columns, *_adapt(claim, own, shape)))
    return found


def expectations(
    claims: Sequence[Claimed], pilot: Callable[[], Array], bounds: Sequence[Support], width: int
) -> tuple[list[Expected], Callable[[Array], Array]]:
    """What draws should show, and the function that makes the columns beyond the first `width`.

    `pilot` gives rows of values, to show where a bare log density has to be integrated.
    """
    expected: list[Expected] = []
    pairs: list[tuple[int, int, float, float]] = []
    for claim in claims:
        labelled = list(zip(claim.names, claim.columns.tolist(), strict=True))
        if claim.scipy is not None:
            with np.errstate(all="ignore"):
                moments = zip(claim.scipy.mean(), claim.scipy.std(), strict=True)
            for i, (mean, sd) in enumerate(moments):
                ppf = _element(claim.scipy, i).ppf
                expected.append(Expected.of(*labelled[i], ppf, _finite(mean), _finite(sd)))
        elif claim.simulate is not None:
            draws = claim.simulate(min(_STAND_IN_DRAWS, 40 * _STAND_IN_DRAWS // len(labelled)))
            expected += [_empirical(*label, x) for label, x in zip(labelled, draws.T, strict=True)]
            # Sums of neighbours show a wrong correlation, which the marginals cannot.
            weights = 1 / draws.std(axis=0)
            for i, j in pairwise(range(0 if claim.elementwise else len(labelled))):
                name = f"{labelled[i][0]} + {labelled[j][0]} (each in sds)"
                sums = weights[i] * draws[:, i] + weights[j] * draws[:, j]
                if sums.std() > 1e-6:
                    expected.append(_empirical(name, width + len(pairs), sums))
                    pairs.append((labelled[i][1], labelled[j][1], weights[i], weights[j]))
        elif len(labelled) == 1:
            column = labelled[0][1]
            law = _tabulate(
                claim, pilot()[:, column], bounds[column] if column < len(bounds) else REAL
            )
            expected.append(Expected.of(*labelled[0], law.ppf, law.mean, law.sd))

    def derive(values: Array) -> Array:
        sums = [a * values[..., i] + b * values[..., j] for i, j, a, b in pairs]
        return np.stack(sums, axis=-1) if sums else values[..., :0]

    return expected, derive


def _adapt(claim: Any, own: Shapes, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The fields of `Claimed` from `log_density` on."""
    about = " and ".join(own)
    if hasattr(claim, "to_pymc"):
        claim = claim.to_pymc()
    if hasattr(claim, "owner"):
        return _from_pymc(claim, shape, about)
    if hasattr(claim, "ppf") and hasattr(getattr(claim, "dist", None), "logpdf"):
        try:
            # As floats: SciPy's moments overflow on large whole-number parameters.
            args = [np.broadcast_to(np.asarray(x, float), shape).ravel() for x in claim.args]
            keywords = {
                k: np.broadcast_to(np.asarray(x, float), shape).ravel()
                for k, x in claim.kwds.items()
            }
        except ValueError:
            raise InputError(f"The claim about {about} does not have its shape, {shape}.") from None
        flat = claim.dist(
            *args, **(keywords if args or keywords else {"loc": np.zeros(prod(shape))})
        )
        if np.isnan(flat.support()).any():
            raise InputError(f"The claim about {about} has invalid parameters.")
        return lambda rows: flat.logpdf(rows).sum(axis=1), True, flat
    if hasattr(claim, "rvs") and hasattr(claim, "logpdf") and not callable(claim):
        if np.size(claim.rvs(1, random_state=0)) != prod(shape):
            raise InputError(f"The claim about {about} does not have its shape, {shape}.")

        def simulate(count: int) -> Array:
            return np.reshape(claim.rvs(count, random_state=0), (count, -1))

        return _row_by_row(lambda row: claim.logpdf(row.reshape(shape))), False, None, simulate
    if hasattr(claim, "icdf") and hasattr(claim, "sample"):  # SciPy's newer kind

        def sample(count: int) -> Array:
            own_axes = np.ndim(claim.median())
            return np.reshape(
                claim.sample((count, *shape[: len(shape) - own_axes]), rng=0), (count, -1)
            )

        return _row_by_row(lambda row: claim.logpdf(row.reshape(shape))), True, None, sample
    if callable(claim) and not hasattr(claim, "rvs"):
        return _row_by_row(_spread(claim, own)), False
    raise InputError(
        f"The claim about {about} is a {type(claim).__name__}. Give a frozen continuous SciPy "
        "distribution, a pm.X.dist(...), or a function that returns the log density."
    )


def _from_pymc(dist: Any, shape: tuple[int, ...], about: str) -> tuple[Any, ...]:
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.distributions.shape_utils import change_dist_size

    value = pt.tensor(shape=shape, dtype="float64")
    event = dist.owner.op.ndim_supp
    try:
        np.broadcast_to(np.empty(pm.draw(dist, mode="FAST_COMPILE").shape), shape)
    except ValueError:
        raise InputError(f"The claim about {about} does not have its shape, {shape}.") from None
    function = pm.compile([value], pm.logp(dist, value).sum(), mode="FAST_COMPILE")

    def simulate(count: int) -> Array:
        many = change_dist_size(dist, (count, *shape[: len(shape) - event]))
        return np.reshape(pm.draw(many, random_seed=0, mode="FAST_COMPILE"), (count, -1))

    return _row_by_row(lambda row: function(row.reshape(shape))), event == 0, None, simulate


def _spread(function: Callable[..., Any], own: Shapes) -> Callable[[Array], Any]:
    """Call a user's function with one argument a variable, by name if the names are its own."""
    stops = np.cumsum([prod(shape) for shape in own.values()])[:-1]
    by_name = len(own) > 1 and set(own) <= inspect.signature(function).parameters.keys()

    def call(row: Array) -> Any:
        parts = [
            x.reshape(shape)[()]
            for x, shape in zip(np.split(row, stops), own.values(), strict=True)
        ]
        return function(**dict(zip(own, parts, strict=True))) if by_name else function(*parts)

    return call


def _row_by_row(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    def one(row: Array) -> float:
        try:
            return float(np.sum(function(row)))
        except (ValueError, ArithmeticError):  # how `math` and SciPy say "outside the support"
            return np.nan

    return lambda rows: np.array([one(row) for row in rows])


def _element(flat: Any, i: int) -> Any:
    return flat.dist(*(x[i] for x in flat.args), **{k: x[i] for k, x in flat.kwds.items()})


def _finite(x: float) -> float | None:
    return float(x) if np.isfinite(x) else None


def _empirical(name: str, column: int, draws: Array) -> Expected:
    """A great many draws stand in for a distribution with no quantile function."""
    return Expected.of(name, column, lambda p: np.quantile(draws, p), draws.mean(), draws.std())


def _tabulate(claim: Claimed, pilot: Array, support: Support) -> Tabulated:
    free = support.to_free(pilot).clip(-700, 700) if any(support.bounded) else pilot
    low, middle, high = np.quantile(free, [0.16, 0.5, 0.84])
    edges = middle + (high - low) / 2 * np.sinh(np.linspace(-12, 12, 241))
    nodes, weights = nodes_and_weights(edges)
    with np.errstate(all="ignore"):
        logs = claim.log_density(support.to_value(nodes)[:, None]) + support.log_jacobian(nodes)
    if not np.isfinite(logs).any():
        raise InputError(f"The claimed log density of {claim.names[0]} is nowhere finite.")
    masses = weights * np.exp(
        np.where(np.isfinite(logs), logs, -np.inf) - logs[np.isfinite(logs)].max()
    )
    return Tabulated(support, edges, masses / masses.sum())
