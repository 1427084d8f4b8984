"""Counts that vary more than Poisson ones: x ~ NegativeBinomial(mu t, alpha) over an exposure t.

As in PyMC, the variance is mean + mean^2 / alpha. Nothing is conjugate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.rowwise import Kept, OfDistinctRows, RowKernel, scale_index
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import cancellation
from bayescheck.models.parameters import POSITIVE, ParameterSpace
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point

ALPHA_PRIOR = "LogNormal(1.5, 2)"
"""From 0.1 to 200: wild scatter, to nearly Poisson."""


@dataclass(frozen=True)
class Overdispersion(RowKernel):
    counts: Array
    exposure: Array
    repeats: Array
    levels: Array
    """The distinct counts, which are all that the costly gamma functions need."""
    frequencies: Array

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (self.repeats @ self.counts + 0.5) / (self.repeats @ self.exposure or 1.0), 2.0

    @property
    def information(self) -> Sequence[Numbers]:
        mu, alpha = self.anchor
        return self.repeats / (1 / (mu * self.exposure) + 1 / alpha), 1 + self.repeats.sum() / 10

    @property
    def offset(self) -> float:
        return float(self.repeats @ (xlogy(self.counts, self.exposure) - gammaln(self.counts + 1)))

    def terms(self, *values: Numbers) -> Array:
        (mu, alpha), x = values, self.counts
        choices = -np.log(self.levels + alpha) - betaln(self.levels + 1, alpha)
        odds = mu * self.exposure / alpha
        rest = x * np.log(odds + np.finfo(float).tiny) - (x + alpha) * np.log1p(odds)
        own = choices[..., np.searchsorted(self.levels, x)]
        return np.asarray(self.repeats * (own + rest))

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        from bayescheck.models.priors.special import stirling_error

        mu, alpha, k = points[0], points[1].value, self.levels
        # log(Gamma(k + alpha) / Gamma(alpha) / alpha^k), which tends to 0 without cancelling.
        rising = (k + alpha - 0.5) * pt.log1p(k / alpha) - k
        rising += stirling_error(k + alpha) - stirling_error(alpha)
        rest = (self.counts + alpha) * pt.log1p(mu.value * self.exposure / alpha)
        rows = self.repeats * (self.counts * mu.log - rest)
        return rows.sum() + (self.frequencies * rising).sum()


@dataclass(frozen=True)
class Dispersed(OfDistinctRows):
    space = ParameterSpace.of(mu=POSITIVE, alpha=POSITIVE)
    layouts = ({"values": Kind.COUNT}, {"values": Kind.COUNT, "exposure": Kind.NON_NEGATIVE})
    enough_data = "some counts above 0"

    def defaults(self, stats: Kept | None) -> tuple[str, ...]:
        """No power of mu would do: as alpha tends to 0, the data say nothing of it."""
        centre = np.log(stats.kernel.anchor[0]) if stats and stats.kernel else None
        return "HalfFlat()" if centre is None else f"LogNormal({centre}, 2)", ALPHA_PRIOR

    def tail_indices(self, priors: Mapping[str, Prior], stats: Any) -> dict[str, float]:
        """As alpha grows the likelihood levels off, at the Poisson's."""
        of_mu = (
            {"mu": scale_index(priors["mu"], priors["alpha"], stats.n)} if "mu" in priors else {}
        )
        return {"alpha": priors["alpha"].tail_index, **of_mu}

    def of_rows(self, data: Columns, repeats: Array) -> Overdispersion:
        levels, places = np.unique(counts := data["values"], return_inverse=True)
        exposure = data.get("exposure", np.ones(len(counts)))
        return Overdispersion(counts, exposure, repeats, levels, np.bincount(places, repeats))

    def observe(self, data: Columns, *values: Tensor) -> None:
        mean = values[0] * data.get("exposure", 1.0)
        pymc().NegativeBinomial("y", mu=mean, alpha=values[1], observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        mu, alpha = values
        return scipy_stats().nbinom(alpha, alpha / (alpha + mu * data.get("exposure", 1.0)))

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        return cancellation(data["values"] + values[1]).sum(axis=-1)
