"""Several measurements a row: x ~ MvNormal(mu, cov).

A NormalInverseWishart(m, lam, psi, nu) prior gives a NormalInverseWishart posterior with
(lam m + n mean x) / (lam + n), lam + n, psi + S + lam n / (lam + n) (mean x - m)(mean x - m)',
and nu + n, where S is the sum of products of deviations from the mean.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import log, pi
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Marginal, Mode, Numbers
from bayescheck.models.distributions.cross_covariance import CrossCovariance
from bayescheck.models.distributions.inverse_gamma import InverseGamma
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.family import Family
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import REAL, Covariance, Parameter, ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.priors.text import PriorText
from bayescheck.models.priors.wishart import (
    NormalInverseWishart,
    is_sound,
    normal_kernel,
    normal_of,
    relative_rounding,
)
from bayescheck.models.scatter import Scatter

MOST_COLUMNS = 9
"""Their 54 parameters are about as many as a second route reaches."""


@dataclass(frozen=True)
class Cloud:
    """det(cov)^(-n / 2) exp(-trace(inverse(cov) (S + n (mean - mu)(mean - mu)')) / 2)."""

    n: float
    means: Array
    root: Array
    """Of S, and flat."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        """Drawn a little towards independence, so that it is never singular."""
        squares = (rows := self._rows).T @ rows
        return self.means, (squares + np.diag(1e-9 * np.diag(squares) + ~squares.any(0))) / (
            self.n or 1
        )

    @property
    def stiffness(self) -> Array:
        size, root = len(self.means), np.linalg.cholesky(self.anchor[1])
        whitening, (i, j) = np.linalg.inv(root), np.tril_indices(size)
        # A step in coordinate (i, j) moves column j of the whitened factor.
        entries = np.where(i == j, i[:, None] == i, whitening[i[:, None], i] * root[j, j])
        entries *= j[:, None] == j
        stiffness = np.pad(whitening, (0, len(i)))
        stiffness[size:, size:] = entries
        return np.asarray(stiffness * np.sqrt(self.n + 1))

    def log_likelihood(self, *values: Numbers) -> Numbers:
        mu, cov = values
        shift = self.n**0.5 * (mu - self.means)[..., None, :]
        return normal_kernel(
            np.concatenate([np.broadcast_to(self._rows, cov.shape), shift], -2), cov, self.n
        )

    def centred(self, *points: Any) -> Tensor:
        import pytensor.tensor as pt

        mu, cov = points
        rows = pt.concatenate([self._rows, self.n**0.5 * (mu.value - self.means)[None]])
        return -self.n * cov.half_log_determinant - cov.misfit(rows) / 2

    @property
    def _rows(self) -> Any:
        return self.root.reshape((self.means.shape[0], -1))


@dataclass(frozen=True)
class MvNormal(Family[Scatter]):
    columns: tuple[str, ...]
    record = Scatter
    enough_data = "more rows than columns"

    def __post_init__(self) -> None:
        if not 2 <= len(set(self.columns)) == len(self.columns) <= MOST_COLUMNS:
            raise InputError(
                f"mvnormal takes 2 to {MOST_COLUMNS} different columns: --values x --values y."
            )

    @cached_property
    def space(self) -> ParameterSpace:  # type: ignore[override]
        size, pairs = len(self.columns), (f"{a},{b}" for a in self.columns for b in self.columns)
        cov = Parameter("cov", Covariance(size), (size, size), tuple(pairs))
        return ParameterSpace((Parameter("mu", REAL, (size,), self.columns), cov))

    @property
    def layouts(self) -> tuple[Mapping[str, Kind], ...]:  # type: ignore[override]
        return ({f"values_{i}": Kind.REAL for i in range(len(self.columns))},)

    def prior(self, text: str, stats: Scatter) -> JointPrior:
        parsed = PriorText(
            text.strip() or "Jeffreys()", self.space, {"mu": "Flat()", "cov": "Flat()"}
        )
        if not parsed.joint:
            raise InputError("The prior of mvnormal is NormalInverseWishart(mu, lam, psi, nu).")
        return parsed.bind({})

    def outcomes(self, data: Columns) -> Array:
        return np.column_stack([data[role] for role in self.layouts[0]])

    def statistics(self, data: Columns) -> Scatter:
        x = self.outcomes(data)
        return replace(Scatter.of(x), log_base=-x.size * log(2 * pi) / 2)

    def mle(self, stats: Scatter) -> tuple[Numbers, ...]:
        found = np.append(stats.means, stats.root.T @ stats.root / stats.n)
        return tuple(found * (np.nan if _dependent(stats) else 1))

    def kernel(self, stats: Scatter) -> Cloud:
        return Cloud(stats.n, stats.means, stats.root.ravel())

    def level(self, stats: Scatter) -> float:
        return 0.0

    def stiffness(self, prior: JointPrior, stats: Scatter) -> Array:
        return self._with_prior(prior, stats).stiffness

    def guesses(self, stats: Scatter) -> list[Sequence[Numbers]]:
        return [np.hstack(list(map(np.ravel, self.kernel(stats).anchor))).tolist()]

    def vet(self, prior: JointPrior, stats: Scatter, mle: Array) -> list[Caveat]:
        if not prior.proper and stats.n > len(self.columns) and (found := _dependent(stats)):
            name, *others = (self.columns[i] for i in found)
            cause = f"a combination of {', '.join(others)}" if others else "the same in every row"
            raise ImproperError(f"The posterior is improper: {name} is {cause}. Leave it out.")
        return []

    def closed_form(self, prior: JointPrior, stats: Scatter) -> Posterior:
        assert isinstance(prior, NormalInverseWishart)
        size, lam, nu = prior.size, prior.lam + stats.n, prior.nu + stats.n
        if nu <= size - 1:
            raise self.improper(prior)
        gap = stats.means - prior.mu
        rows = [*prior.rows, *stats.root, (prior.lam * stats.n / lam) ** 0.5 * gap]
        root = np.linalg.qr(rows, mode="r").ravel()
        new = NormalInverseWishart(stats.means - gap * prior.lam / lam, lam, root, nu, size)
        return Posterior(
            "closed-form",
            self.space,
            _marginals(new),
            Mode("interior", (*new.mu, *(new.psi / (nu + size + 2)).flat)),
            prior.log_constant - new.log_constant,
            lambda values: new.logpdf(*self.space.split(values)),
            text=str(new),
            source=new,
            rounding=lambda values: new.rounding(*self.space.split(values)),
        )

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().MvNormal("y", *values, observed=self.outcomes(data))

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return normal_of(*values)

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        return len(self.outcomes(data)) * relative_rounding(values[1][:, 0]) if data else 0.0

    def log_likelihoods(self, data: Columns, *values: Numbers) -> Array:
        x = self.outcomes(data)
        each = ((mu[0], cov[0]) for mu, cov in zip(*values, strict=True))
        none = np.full(len(x), np.nan)
        return np.array(
            [np.ravel(normal_of(*one).logpdf(x)) if is_sound(one[1]) else none for one in each]
        )

    def predictive(self, distribution: NormalInverseWishart, data: Columns) -> Frozen:
        nu = distribution.nu - distribution.size + 1
        shape = distribution.psi * (1 + 1 / distribution.lam) / nu
        return scipy_stats().multivariate_t(distribution.mu, shape, nu)

    def simulate(self, like: Scatter, rng: np.random.Generator, *values: Numbers) -> Scatter:
        raise InputError("mvnormal is not simulated.")

    def _with_prior(self, prior: JointPrior, stats: Scatter) -> Cloud:
        """Roughly: the prior counts as further rows."""
        assert isinstance(prior, NormalInverseWishart)
        root = np.linalg.qr([*prior.rows, *stats.root], mode="r")
        return Cloud(stats.n + max(prior.nu, 0), stats.means, root.ravel())


def _dependent(stats: Scatter) -> list[int]:
    """A column that earlier ones and a constant make up, and then those."""
    ones = Scatter(stats.n, means=np.append(1, stats.means), root=np.pad(stats.root, (1, 0)))
    return [i - 1 for i in ones.first_dependent() if i] if stats.n else [0]


def _marginals(posterior: NormalInverseWishart) -> tuple[Marginal, ...]:
    size, psi = posterior.size, posterior.psi
    nu = posterior.nu - size + 1

    @cache
    def of_cov(i: int, j: int) -> Marginal:
        variance = InverseGamma(nu / 2, psi[i, i] / 2)
        if i == j:
            return variance
        rest = np.linalg.qr(posterior.rows[:, [i, j]], mode="r")[1, 1] ** 2
        scale = (rest / psi[i, i] / (nu + 1)) ** 0.5
        return CrossCovariance(variance, StudentT(nu + 1, psi[i, j] / psi[i, i], scale))

    scales = np.sqrt(np.diag(psi) / posterior.lam / nu)
    means = (StudentT(nu, mu, scale) for mu, scale in zip(posterior.mu, scales, strict=True))
    return *means, *(of_cov(*sorted(pair)) for pair in np.ndindex(size, size))
