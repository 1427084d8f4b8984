"""Posterior predictive checks: does data simulated from the fit look like the data?"""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.report import Report
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import Caveat
from bayescheck.models.families.categorical import Categorical
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import FamilyModel

LEVEL = 0.003
"""Three sds: with up to four measures, about one well-fitting model in a hundred is flagged."""
_TIE = 1e-12
"""Counts often tie, and rounding must not decide which is the more extreme."""


@dataclass(frozen=True)
class Discrepancy:
    """One measure, on the data and on a replicate, for each of some posterior draws."""

    name: str
    description: str
    observed: Array
    replicated: Array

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
    if found and rows is not None and rows is not subsample:
        lone = lone_outlier(model.family, rows, np.median(draws, axis=0))
    return found, poor_fit(found, lone)


def discrepancies(family: AnyFamily, data: Columns, draws: Array) -> list[Discrepancy]:
    """None for a handful of rows, or for yes-or-no outcomes and categories, which any
    probabilities can fit. `draws` are rows of parameter values."""
    outcomes = family.outcomes(data)
    binary = (
        Kind.OUTCOME in family.layouts[0].values() and np.max(data.get("trials", 1), initial=1) <= 1
    )
    if len(outcomes) < 5 or binary or isinstance(family, Categorical) or "censored" in data:
        return []
    rng = np.random.default_rng(0)
    count = int(np.clip(200_000 // len(outcomes), 300, 1000))
    values = family.space.split(draws[rng.integers(len(draws), size=count), None])
    replicates = family.sampling(data, *values).rvs((count, len(outcomes)), random_state=rng)
    both = np.stack([np.broadcast_to(outcomes, replicates.shape), replicates])
    squares = family.residuals(data, both, *values) ** 2
    return [
        Discrepancy("dispersion", "variance, over the model's", *squares.mean(axis=-1)),
        Discrepancy("outlier", "largest residual, in sds", *np.sqrt(squares.max(axis=-1))),
    ]


def lone_outlier(family: AnyFamily, data: Columns, values: Array) -> float | None:
    """The lowest or highest of many rows, if it is too extreme even for that many.

    The replicates cover only a sample of the rows, which a single wild one would slip past.
    """
    outcomes = family.outcomes(data)
    ends = [int(outcomes.argmin()), int(outcomes.argmax())]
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
        elif measure.name == "dispersion" and measure.p < LEVEL:
            problems.append(f"they are overdispersed, with {size:.3g} times the model's variance")
        elif (
            measure.name == "dispersion"
            and np.mean(measure.replicated <= measure.observed) < LEVEL / 3
        ):
            problems.append(f"they are underdispersed, with {size:.3g} times the model's variance")
    if not problems:
        return []
    message = (
        f"The model fits these data poorly: {'; '.join(problems)}. The verdict covers the "
        "computation only, and the interval may mislead. Check the data, or try a model with "
        "heavier tails or a rate for each group."
    )
    return [Caveat("poor-fit", message)]
