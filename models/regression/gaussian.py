"""A linear regression's posterior under Normal or flat priors: Gaussian, once sigma is given.

In one basis the data's precision and the prior's are both diagonal, with entries c^2 and s^2 that
add up to 1 (the cosine-sine decomposition). Then every sigma costs only a division.
"""

from dataclasses import dataclass
from math import log, pi
from typing import Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Mode, Numbers
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.distributions.normal_mixture import NormalMixture
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Method, Posterior

_LARGEST_LOG = 600.0
_UNSEEN = 1e-13
"""A cosine below this is rounding: the data say nothing in that direction."""
_GROWS = 1e-9
"""A combination with a smaller share in the flat directions has none."""


@dataclass(frozen=True)
class GivenSigma:
    """The coefficients are origin + basis @ w. Minus twice the log density is, but for a constant,
    (unit / sigma)^2 (rest + |targets - cosines w|^2) + |misses - prior_rows w|^2 + 2 n log sigma.
    """

    origin: Array
    basis: Array
    whitening: Array
    """The inverse of the basis."""
    cosines: Array
    targets: Array
    rest: float
    prior_rows: Array
    misses: Array
    n: float
    unit: float
    constant: float

    @classmethod
    def of(
        cls,
        matrix: Array,
        y: Array,
        n: float,
        rows: Array,
        means: Array,
        unit: float,
        constant: float,
    ) -> Self:
        """The prior makes rows @ coefficients standard Normal around `means`."""
        q, upper = np.linalg.qr(np.vstack([matrix / unit, rows]))
        origin = np.linalg.solve(upper, q.T @ np.append(y / unit, means))
        of_data, of_prior = np.split(q, [len(matrix)])
        # The flat directions are set apart exactly, since they decide which moments exist.
        held, flat = np.split(np.linalg.qr(of_prior.T, mode="complete")[0], [len(rows)], axis=1)
        ways, cosines, turn = np.linalg.svd(of_data @ held, full_matrices=False)
        cosines = np.append(cosines * (cosines > _UNSEEN), np.ones(flat.shape[1]))
        ways, axes = (
            np.hstack([ways, of_data @ flat]) * (cosines > 0),
            np.hstack([held @ turn.T, flat]),
        )
        residuals = (y - matrix @ origin) / unit
        targets = ways.T @ residuals
        return cls(
            origin,
            np.linalg.solve(upper, axes),
            axes.T @ upper,
            cosines,
            targets,
            float(np.sum((residuals - ways @ targets) ** 2)),
            np.pad(of_prior @ axes[:, : len(rows)], ((0, 0), (0, flat.shape[1]))),
            means - rows @ origin,
            n,
            unit,
            constant - float(np.log(np.abs(np.diag(upper))).sum()),
        )

    @property
    def is_flat(self) -> bool:
        return not len(self.misses)

    @property
    def squares(self) -> float:
        """The least sum of squared residuals."""
        return self.rest * self.unit**2

    def moments(self, sigma: Array) -> tuple[Array, Array]:
        """For each sigma, a row of the means of w, and one of their precisions' logs."""
        log_weight, pull = self._log_weight(sigma), self.misses @ self.prior_rows
        logs = np.logaddexp(log_weight + 2 * np.log(self.cosines), np.log(self._squared_sines))
        weight = np.exp(log_weight.clip(-_LARGEST_LOG, _LARGEST_LOG))
        precisions = weight * self.cosines**2 + self._squared_sines
        return (weight * self.cosines * self.targets + pull) / precisions, logs

    def log_top(self, sigma: Array) -> Array:
        """The most that the likelihood times the coefficients' prior can be."""
        w, _ = self.moments(sigma)
        weight = np.exp(self._log_weight(sigma).clip(-_LARGEST_LOG, _LARGEST_LOG))
        gaps = self.targets * self._squared_sines - self.cosines * (self.misses @ self.prior_rows)
        gaps = gaps / (weight * self.cosines**2 + self._squared_sines)
        of_data = weight[..., 0] * (self.rest + (gaps**2).sum(axis=-1))
        of_prior = ((self.misses - w @ self.prior_rows.T) ** 2).sum(axis=-1)
        return np.asarray(-self.n * np.log(sigma) - (of_data + of_prior) / 2)

    def log_integral(self, sigma: Array) -> Array:
        """Of the same, over the coefficients."""
        volume = (log(2 * pi) - self.moments(sigma)[1]).sum(axis=-1) / 2
        return np.asarray(self.constant + self.log_top(sigma) + volume)

    def logpdf(self, coefficients: Array, sigma: Array) -> Array:
        means, logs = self.moments(sigma)
        z = ((coefficients - self.origin) @ self.whitening.T - means) * np.exp(logs / 2)
        normaliser = np.linalg.slogdet(self.whitening)[1] + (logs - log(2 * pi)).sum(axis=-1) / 2
        return np.asarray(normaliser - (z**2).sum(axis=-1) / 2)

    def combinations(self, rows: Array, sigma: Array) -> tuple[Array, Array]:
        """The means and variances of rows @ coefficients, with sigma along the last axis."""
        (means, logs), loadings = self.moments(sigma), rows @ self.basis
        centres = (rows @ self.origin)[..., None] + loadings @ means.T
        return centres, loadings**2 @ np.exp(-logs.clip(-_LARGEST_LOG, None)).T

    def grows(self, rows: Array) -> Array:
        """Whether each combination's spread grows with sigma without limit."""
        loadings = np.abs(rows @ self.basis)
        flat = loadings[..., len(self.misses) :].sum(axis=-1)
        return np.asarray(flat > _GROWS * loadings.sum(axis=-1))

    @property
    def _squared_sines(self) -> Array:
        return np.asarray((self.prior_rows**2).sum(axis=0))

    def _log_weight(self, sigma: Array) -> Array:
        return np.asarray(2 * (np.log(self.unit) - np.log(sigma))[..., None])


@dataclass(frozen=True)
class LinearPosterior:
    given: GivenSigma
    sigma: Marginal | None
    """None if it is known."""
    nodes: Array
    """Values of sigma that stand for its distribution, with `masses`."""
    masses: Array
    peak: Mode
    """Of sigma, in the joint density."""
    log_evidence: float

    @classmethod
    def at(cls, given: GivenSigma, sigma: float) -> Self:
        nodes = np.array([sigma])
        evidence = float(given.log_integral(nodes)[0])
        return cls(given, None, nodes, np.ones(1), Mode("interior", (sigma,)), evidence)

    @classmethod
    def conjugate(cls, given: GivenSigma, old: RootInverseGamma, new: RootInverseGamma) -> Self:
        """Its one node is the scale of the Student-t."""
        nodes = np.array([(new.beta / new.alpha) ** 0.5])
        peak = Mode("interior", ((new.beta / (new.alpha + (1 + len(given.origin)) / 2)) ** 0.5,))
        evidence = given.log_integral(nodes) + old.logpdf(nodes) - new.logpdf(nodes)
        return cls(given, new, nodes, np.ones(1), peak, float(evidence[0]))

    def of_combinations(self, rows: Array, with_noise: bool = False) -> Marginal:
        """Of rows @ coefficients, or of new observations there. Its fields follow the rows."""
        means, variances = self.given.combinations(rows, self.nodes)
        sds = np.sqrt(variances + with_noise * self.nodes**2)
        if self.sigma is None:
            return Normal(means[..., 0][()], sds[..., 0][()])
        if isinstance(self.sigma, RootInverseGamma):
            return StudentT(2 * self.sigma.alpha, means[..., 0][()], sds[..., 0][()])
        follows = with_noise or self.given.grows(rows).any()
        return NormalMixture(self.masses, means, sds, self.sigma.tail_index if follows else np.inf)

    def whole(
        self, space: ParameterSpace, method: Method = "closed-form", error: float = 0.0
    ) -> Posterior:
        count = len(self.given.origin)
        marginals = *map(self.of_combinations, np.eye(count)), *filter(None, [self.sigma])
        mode = self.peak
        if mode.point is not None:
            top = self.given.combinations(np.eye(count), np.array(mode.point))[0][:, 0]
            mode = Mode(mode.kind, (*top.tolist(), *mode.point)[: len(marginals)])
        return Posterior(
            method,
            space,
            marginals,
            mode,
            self.log_evidence,
            self._log_density,
            self._draw,
            error,
            text=self._text if method == "closed-form" else None,
            source=self,
        )

    @property
    def _text(self) -> str:
        if not isinstance(self.sigma, RootInverseGamma):
            return "coefficients ~ MvNormal"
        return f"coefficients ~ MvStudentT(nu={2 * self.sigma.alpha:.10g}); sigma ~ {self.sigma}"

    def _log_density(self, values: Array) -> Numbers:
        if self.sigma is None:
            return self.given.logpdf(values, self.nodes)
        return self.given.logpdf(values[:, :-1], values[:, -1]) + self.sigma.logpdf(values[:, -1])

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        sigma = self.sigma.ppf(rng.random(count)) if self.sigma else self.nodes.repeat(count)
        means, logs = self.given.moments(sigma)
        coefficients = self.given.origin + rng.normal(means, np.exp(-logs / 2)) @ self.given.basis.T
        return np.column_stack([coefficients, sigma]) if self.sigma else coefficients
