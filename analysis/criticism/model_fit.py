"""Posterior predictive checks: does data simulated from the fit look like the data?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.report import Report
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import Caveat
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.regression.regression import Regression

LEVEL = 0.003
"""Three sds: with up to four measures, about one well-fitting model in a hundred is flagged."""
_BINS = 8
_TIE = 1e-12
"""Counts often tie, and rounding must not decide which is the more extreme."""


@dataclass(frozen=True)
class Discrepancy:
    """One measure, on the data and on a replicate, for each of some posterior draws."""

    name: str
    description: str
    observed: Array
    replicated: Array
    along: str | None = None
    """In a regression: the predictor on which it shows most."""

    @property
    def p(self) -> float:
        """How often the replicate is at least as extreme."""
        return float(np.mean(self.replicated >= self.observed * (1 - _TIE)))


def criticise(model: FamilyModel, report: Report) -> tuple[list[Discrepancy], list[Caveat]]:
    """Nothing, unless the draws can be trusted."""
    rows, subsample = model.data.rows, model.data.subsample
    if report.trusted_draws is None or subsample is None:
        return [], []
    draws = report.trusted_draws.reshape(-1, len(model.space.names))
    found, lone = discrepancies(model.family, subsample, draws), None
    has_outliers = any(measure.name == "outlier" for measure in found)
    if has_outliers and rows is not None and rows is not subsample:
        lone = lone_outlier(model.family, rows, np.median(draws, axis=0))
    return found, poor_fit(found, lone)


def discrepancies(family: AnyFamily, data: Columns, draws: Array) -> list[Discrepancy]:
    """None for a handful of rows, or for categories, which any probabilities can fit. Nor are
    yes-or-no outcomes judged, except against predictors. `draws` are rows of parameter values."""
    outcomes, is_regression = family.outcomes(data), isinstance(family, Regression)
    binary = (
        Kind.OUTCOME in family.layouts[0].values() and np.max(data.get("trials", 1), initial=1) <= 1
    )
    is_unjudged = isinstance(family, Categorical) or "censored" in data or outcomes.ndim > 1
    if len(outcomes) < 5 or is_unjudged or (binary and not is_regression):
        return []
    rng = np.random.default_rng(0)
    count = int(np.clip(200_000 // len(outcomes), 300, 1000))
    values = family.space.split(draws[rng.integers(len(draws), size=count), None])
    orders = {}
    if isinstance(family, Regression):
        orders = _orders(family, data, np.median(draws, axis=0))
        values = tuple(family.response_values(data, *values))
        family = family.response
    replicates = family.sampling(data, *values).rvs((count, len(outcomes)), random_state=rng)
    both = np.stack([np.broadcast_to(outcomes, replicates.shape), replicates])
    residuals = family.residuals(data, both, *values)
    squares = residuals**2
    found = []
    if not binary:
        variances, extremes = squares.mean(axis=-1), np.sqrt(squares.max(axis=-1))
        found += [
            Discrepancy("dispersion", "variance, as a multiple of the model's", *variances),
            Discrepancy("outlier", "largest residual, in sds", *extremes),
        ]
    if orders:
        found.append(_along("trend", "shift in the residuals, in sds", residuals, orders))
    if orders and not binary:
        sizes = np.abs(residuals)
        sizes = (sizes - sizes.mean(axis=-1, keepdims=True)) / sizes.std(axis=-1, keepdims=True)
        found.append(_along("spread", "shift in their size, in sds", np.nan_to_num(sizes), orders))
    return found


def _orders(family: Regression[Any], data: Columns, values: Array) -> dict[str, Array]:
    """What residuals should not depend on: the fitted value, and each predictor."""
    design = family.design
    orders = {one.name: design.values_of(one, data) for one in design.formula.variables}
    return orders and orders | {"the fitted value": family.response_values(data, *values)[0]}


def _along(name: str, description: str, scores: Array, orders: Mapping[str, Array]) -> Discrepancy:
    """The largest standardised sum of the scores in any bin of any of the orders."""
    count = int(np.clip(scores.shape[-1] // 10, 3, _BINS))
    sizes = []
    for x in orders.values():
        edges = np.unique(x)
        if len(edges) > _BINS:
            edges = np.quantile(x, np.arange(count) / count)
        bins = np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
        members = np.eye(bins.max() + 1)[bins]
        sizes.append(np.abs(scores @ (members / np.sqrt(members.sum(axis=0)))).max(axis=-1))
    worst = list(orders)[np.argmax([np.median(size[0]) for size in sizes])]
    observed, replicated = np.max(sizes, axis=0)
    return Discrepancy(name, description, observed, replicated, worst)


def lone_outlier(family: AnyFamily, data: Columns, values: Array) -> float | None:
    """The lowest or highest of many rows, if it is too extreme even for that many.

    The replicates cover only a sample of the rows, which a single wild one would slip past.
    """
    outcomes = family.outcomes(data)
    order = outcomes
    if isinstance(family, Regression):
        order = family.residuals(data, outcomes, *family.space.split(values))
    ends = [int(order.argmin()), int(order.argmax())]
    distribution = family.sampling(
        {role: x[ends] for role, x in data.items()}, *family.space.split(values)
    )
    x = outcomes[ends]
    tails = np.minimum(distribution.cdf(x), distribution.sf(np.nextafter(x, -np.inf)))
    rounded_to_zero = (
        (x == 0) & (distribution.support()[0] == 0) & (not hasattr(distribution.dist, "pmf"))
    )
    flagged = (2 * len(outcomes) * tails < LEVEL) & ~rounded_to_zero
    return float(x[flagged][-1]) if flagged.any() else None


def poor_fit(found: list[Discrepancy], lone: float | None) -> list[Caveat]:
    problems = [] if lone is None else [f"{lone:.6g} is an outlier"]
    for measure in found:
        size, usual = np.median(measure.observed), np.median(measure.replicated)
        if measure.name == "outlier" and measure.p < LEVEL:
            problems.append(
                f"an outlier lies {size:.3g} sd out, where {usual:.2g} is the usual extreme"
            )
        elif measure.along and measure.p < LEVEL:
            what = "residuals follow" if measure.name == "trend" else "residuals' size changes with"
            problems.append(f"the {what} {measure.along}")
        elif measure.name == "dispersion" and measure.p < LEVEL:
            problems.append(f"they are overdispersed, with {size:.3g} times the model's variance")
        elif (
            measure.name == "dispersion"
            and np.mean(measure.replicated <= measure.observed) < LEVEL / 3
        ):
            problems.append(f"they are underdispersed, with {size:.3g} times the model's variance")
    if not problems:
        return []
    is_regression = any(measure.along for measure in found)
    other = (
        "other terms or another family"
        if is_regression
        else "heavier tails or a rate for each group"
    )
    message = (
        f"The model fits these data poorly: {'; '.join(problems)}. The verdict covers the "
        f"computation only, and the interval may mislead. Check the data, or try a model "
        f"with {other}."
    )
    return [Caveat("poor-fit", message)]
