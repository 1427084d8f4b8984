"""Linear regression: y ~ Normal(X b, sigma), from the scatter of X and y.

With a flat prior and 1 / sigma, b is Student-t around the least-squares fit, with n - p degrees of
freedom. A NormalInverseGamma prior acts as one further row for each coefficient. See `gaussian.py`.
"""

from dataclasses import dataclass, replace
from math import log, pi
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.errors import Caveat
from bayescheck.models.families.normal_scale import conjugate_for_sigma
from bayescheck.models.kernels import Scale
from bayescheck.models.libraries import Tensor
from bayescheck.models.linear import block_diagonal, least_squares
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.regression.gaussian import GivenSigma, LinearPosterior
from bayescheck.models.regression.prior_text import Defaults
from bayescheck.models.regression.priors import Coefficients, Conjugate
from bayescheck.models.regression.regression import Regression, require_usual_size
from bayescheck.models.scatter import Scatter

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_EXACT = 1e-13
"""Residuals below this share of the response's spread are rounding."""


@dataclass(frozen=True)
class LeastSquares:
    """sigma^-n exp(-|residuals - matrix (b - fit)|^2 / (2 sigma^2))."""

    fit: Array
    matrix: Array
    """Flat, since an input has one axis."""
    residuals: Array
    scale: Scale
    sigma: float | None
    """If it is known."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (*self.fit, *self.scale.anchor) if self.sigma is None else tuple(self.fit)

    @property
    def stiffness(self) -> Array:
        rows = self.matrix.reshape(-1, len(self.fit)) / (self.sigma or self.scale.anchor[0])
        return block_diagonal(rows, [2 * self.scale.n] if self.sigma is None else [])

    def log_likelihood(self, *values: Numbers) -> Numbers:
        count = len(self.fit)
        steps = np.stack(np.broadcast_arrays(*values[:count]), axis=-1) - self.fit
        moved, sigma = steps @ self.matrix.reshape(-1, count).T, self.sigma or values[-1]
        misfit = (moved * (moved - 2 * self.residuals)).sum(axis=-1) / (2 * sigma**2)
        return self.scale.log_likelihood(sigma) - misfit

    def centred(self, *points: Point) -> Tensor:
        sigma = points[1].value if self.sigma is None else self.sigma
        matrix = self.matrix.reshape((self.residuals.shape[0], -1))
        moved = matrix @ (points[0].value - self.fit) / sigma
        misfit = (moved * (moved - 2 * self.residuals / sigma)).sum() / 2
        return self.scale.centred(points[1]) - misfit if self.sigma is None else -misfit


@dataclass(frozen=True)
class Linear(Regression[Scatter]):
    """The response is the last column of its statistics."""

    record = Scatter

    def statistics(self, data: Columns) -> Scatter:
        return scatter_of(self.design.matrix(data), data["values"])

    def columns(self, stats: Scatter) -> Scatter:
        return stats.columns(np.arange(self.count))

    def default_texts(self, stats: Scatter) -> Defaults:
        others = self.response.defaults(None)[1:]
        return Defaults(["Flat()"] * self.count, others, stats.means[:-1], is_centred=False)

    def kernel(self, stats: Scatter) -> LeastSquares:
        matrix, y = stats.rows[:, :-1], stats.rows[:, -1]
        fit = least_squares(matrix, y, not self.columns(stats).first_dependent())
        residuals = (y - matrix @ fit) * (not self._is_exact(stats))
        scale = Scale(stats.n, float(residuals @ residuals))
        return LeastSquares(fit, matrix.ravel(), residuals, scale, self.constants.get("sigma"))

    def mle(self, stats: Scatter) -> tuple[Numbers, ...]:
        kernel = self.kernel(stats)
        sigmas = [(kernel.scale.squares / stats.n) ** 0.5] * len(self.others.names)
        exists = all(sigmas) and not self.columns(stats).first_dependent()
        return tuple(np.append(kernel.fit, sigmas) * (1 if exists else np.nan))

    def vet(self, prior: JointPrior, stats: Scatter, mle: Array) -> list[Caveat]:
        require_usual_size(
            [self.design.formula.response.name], stats.columns(np.array([self.count]))
        )
        caveats = super().vet(prior, stats, mle)
        if isinstance(prior, Coefficients) and self.others.names and self._is_exact(stats):
            spare = max(stats.n - self.count, 0)
            if prior.priors[-1].power_at_zero - spare <= -1:
                raise self.improper(prior)
        return caveats

    def given_sigma(self, prior: JointPrior, stats: Scatter) -> GivenSigma | None:
        """If the coefficients' priors are all Normal or flat."""
        matrix, y, n = stats.rows[:, :-1], stats.rows[:, -1], stats.n
        if isinstance(prior, Conjugate):
            rows = prior.each.lam**0.5 * np.eye(self.count)
            matrix, y = np.vstack([matrix, rows]), np.append(y, rows.sum(axis=1) * prior.each.mu)
            constant = stats.log_base + self.count * log(prior.each.lam / (2 * pi)) / 2
            none = np.empty((0, self.count))
            return GivenSigma.of(matrix, y, n + self.count, none, none[:, 0], 1.0, constant)
        assert isinstance(prior, Coefficients)
        found = [own.conjugate for own in prior.priors[: self.count]]
        if not all(isinstance(one, Normal) for one in found):
            return None
        normals = {i: one for i, one in enumerate(found) if isinstance(one, Normal) and one.proper}
        rows = np.array([prior.weights_of(i) / one.sigma for i, one in normals.items()])
        means = np.array([one.mu / one.sigma for one in normals.values()])
        constant = stats.log_base + sum(one.logpdf(one.mu) for one in normals.values())
        unit = self.constants.get("sigma") or self.kernel(stats).scale.anchor[0]
        return GivenSigma.of(matrix, y, n, rows.reshape(-1, self.count), means, unit, constant)

    def closed_form(self, prior: JointPrior, stats: Scatter) -> Posterior | None:
        if (given := self.given_sigma(prior, stats)) is None:
            return None
        given = replace(given, constant=given.constant - stats.log_base)
        if "sigma" in self.constants:
            return LinearPosterior.at(given, self.constants["sigma"]).whole(self.space)
        if isinstance(prior, Conjugate):
            old: RootInverseGamma | None = RootInverseGamma(prior.each.alpha, prior.each.beta)
        else:
            assert isinstance(prior, Coefficients)
            old = conjugate_for_sigma(prior.priors[-1].conjugate) if given.is_flat else None
        if old is None:
            return None
        new = RootInverseGamma(old.alpha + (given.n - self.count) / 2, old.beta + given.squares / 2)
        if not new.proper:
            raise self.improper(prior)
        return LinearPosterior.conjugate(given, old, new).whole(self.space)

    def _is_exact(self, stats: Scatter) -> bool:
        """Whether the response is a combination of the columns, but for rounding."""
        kept = np.arange(self.count + 1)
        while found := stats.columns(kept).first_dependent(_EXACT):
            if kept[found[0]] == self.count:
                return True
            kept = np.delete(kept, found[0])
        return False


def scatter_of(matrix: Array, y: Array) -> Scatter:
    scatter = Scatter.of(np.column_stack([matrix, y]))
    return replace(scatter, log_base=-scatter.n * log(2 * pi) / 2)
