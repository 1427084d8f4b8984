"""Measurements with heavy tails: x ~ StudentT(nu, mu, sigma). Nothing is conjugate.

With k of the n values tied, the likelihood goes as sigma^((n - k) nu - k) while mu is within sigma
of them, so it can have no finite integral (Fernández and Steel, Biometrika, 1999).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions import student_t
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import Caveat
from bayescheck.models.families.rowwise import Kept, OfDistinctRows, RowKernel
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.priors.joint import JointPrior, Separate
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point

NU_PRIOR = "Truncated(Gamma(2, 0.1), lower=1)"
"""Juárez and Steel's (2010), kept from the small nu at which a few ties make a pole."""


@dataclass(frozen=True)
class HeavyTails(RowKernel):
    values: Array
    repeats: Array
    nu: float | None
    """If it is known."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        values = np.repeat(self.values, self.repeats.astype(int))
        distances = np.abs(values - (median := np.median(values)))
        sigma = np.median(distances) or distances.mean() or 1.0
        return (median, sigma, 5.0) if self.nu is None else (median, sigma)

    @property
    def guesses(self) -> list[Sequence[Numbers]]:
        """Each cluster of values can make a peak of its own."""
        anchor, weights = self.anchor, self.repeats
        sides = np.quantile(self.values, [0.15, 0.85], method="inverted_cdf", weights=weights)
        return [anchor, *((side, anchor[1] / 4, *anchor[2:]) for side in sides)]

    @property
    def information(self) -> Sequence[Numbers]:
        n = self.repeats.sum()
        of_mu = self.repeats / self.anchor[1] ** 2
        return (of_mu, n, 1 + n / 100) if self.nu is None else (of_mu, n)

    def terms(self, *values: Numbers) -> Array:
        mu, sigma, nu, *_ = *values, self.nu
        return np.asarray(self.repeats * student_t.StudentT(nu, mu, sigma).logpdf(self.values))

    def centred(self, *points: Point) -> Tensor:
        from bayescheck.models.priors.special import log1p_square, log_t_constant

        mu, sigma = points[:2]
        nu = points[2].value if self.nu is None else self.nu
        tails = self.repeats * log1p_square((self.values - mu.value) * (nu**-0.5 / sigma.value))
        return self.repeats.sum() * (log_t_constant(nu) - sigma.log) - (nu + 1) / 2 * tails.sum()


@dataclass(frozen=True)
class StudentT(OfDistinctRows):
    space = ParameterSpace.of(mu=REAL, sigma=POSITIVE, nu=POSITIVE)
    default_priors = ("Flat()", "PowerLaw(-1)", NU_PRIOR)
    layouts = ({"values": Kind.REAL},)
    enough_data = "at least two different values"

    def of_rows(self, data: Columns, repeats: Array) -> HeavyTails:
        return HeavyTails(data["values"], repeats, self.constants.get("nu"))

    def observe(self, data: Columns, *values: Tensor) -> None:
        mu, sigma, nu = self._with_nu(values)
        pymc().StudentT("y", nu=nu, mu=mu, sigma=sigma, observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        mu, sigma, nu = self._with_nu(values)
        return scipy_stats().t(nu, mu, sigma)

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        """As normal scores, since there may be no sd."""
        mu, sigma, nu = self._with_nu(values)
        below = student_t.StudentT(nu, 0, 1).cdf(-np.abs(outcomes - mu) / sigma)
        return np.asarray(np.sign(mu - outcomes) * scipy_stats().norm.ppf(below))

    def tail_indices(self, priors: Mapping[str, Prior], stats: Any) -> dict[str, float]:
        """As nu grows the likelihood levels off, at the Normal's."""
        return {} if self.constants else {"nu": priors["nu"].tail_index}

    def _with_nu(self, values: Sequence[Numbers]) -> list[Numbers]:
        return [*values, *self.constants.values()]

    def vet(self, prior: JointPrior, stats: Kept, mle: Array) -> list[Caveat]:
        if not isinstance(prior, Separate):
            return []
        return self.vet_ties(prior.priors[1:], int(stats.kernel.repeats.max()), stats.n, 1)

    def vet_ties(self, priors: Sequence[Prior], tied: int, n: float, free: int) -> list[Caveat]:
        """`priors` are sigma's and nu's. `free` parameters place the centre."""
        least = self.constants.get("nu") or priors[1].support.lower
        spike = tied - free - priors[0].power_at_zero - 1

        def is_improper(nu: float) -> bool:
            return bool(spike >= (n - tied) * nu - 1e-9 and (nu or spike > 0))

        problem = f"{tied:,} of the {n:,.0f} values can be fitted exactly"
        if is_improper(least if self.constants else max(least, 1)):
            raise ImproperError(
                f"The posterior is improper: {problem}, so it piles up at sigma = 0. Give sigma a "
                "prior that vanishes there, such as a LogNormal, or give a larger --nu."
            )
        message = (
            f"{problem}, so the density has a pole at sigma = 0 for nu near 0. The figures leave "
            f"it out, as rounding would. nu ~ {NU_PRIOR} has no such pole."
        )
        return [Caveat("tied-values", message)] if is_improper(least) else []


@dataclass(frozen=True)
class KnownTails(StudentT):
    nu: float
    space = ParameterSpace.of(mu=REAL, sigma=POSITIVE)
    default_priors = ("Flat()", "PowerLaw(-1)")  # type: ignore[assignment]
