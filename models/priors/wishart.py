"""The conjugate prior on a multivariate Normal's mean and covariance."""

from dataclasses import dataclass
from math import log, pi
from typing import Any, Self

import numpy as np
from scipy.special import multigammaln

from bayescheck.models.columns import Array
from bayescheck.models.errors import InvalidParameterError
from bayescheck.models.libraries import Tensor, pymc, scipy_stats
from bayescheck.models.parameters import REAL, Constraint, Covariance
from bayescheck.models.priors import catalogue
from bayescheck.models.priors.component import show

NAMES = ("NormalInverseWishart", "Jeffreys")
_SINGULAR = 1e-11
"""An eigenvalue of a correlation matrix that has under five digits left."""


@dataclass(frozen=True)
class NormalInverseWishart:
    """cov ~ InverseWishart(psi, nu), and mu ~ MvNormal(mu, cov / lam) given cov.

    With lam = 0, psi = 0 and nu = -1 it is Jeffreys' prior, det(cov)^(-(size + 1) / 2).
    """

    mu: Array
    lam: float
    root: Array
    """Flat. As a matrix, root.T @ root is psi."""
    nu: float
    size: int
    proper: bool = True
    names = ("mu", "cov")
    squared = (False, False)

    @classmethod
    def read(cls, name: str, args: list[Any], kwargs: dict[str, Any], size: int) -> Self:
        """One number serves every mean, and psi may be one number, a diagonal or a matrix."""
        keys = () if name == "Jeffreys" else ("mu", "lam", "psi", "nu")
        given = catalogue.bind(name, dict.fromkeys(keys), args, kwargs)
        if not keys:
            return cls(np.zeros(size), 0.0, np.zeros(size**2), -1.0, size, proper=False)
        try:
            mu, lam, psi, nu = (np.asarray(given[key], dtype=float) for key in keys)
            psi = psi if psi.ndim == 2 else np.diag(np.broadcast_to(psi, size))
            mu, root = np.broadcast_to(mu, size), np.linalg.cholesky(psi).reshape(size, size).T
            is_valid = np.allclose(psi, psi.T, 1e-9, 0) and float(lam) > 0 and float(nu) > size - 1
            is_valid &= bool(np.isfinite([*mu, lam, *root.flat, nu]).all())
        except KeyError, TypeError, ValueError:
            is_valid = False
        if not is_valid:
            raise InvalidParameterError(
                f"{name} takes (mu, lam, psi, nu): one mean or {size}; lam above 0; psi as one "
                f"number, a diagonal or a positive definite matrix; and nu above {size - 1}."
            )
        return cls(mu.copy(), float(lam), root.ravel(), float(nu), size)

    def __str__(self) -> str:
        arguments = {"mu": self.mu, "lam": self.lam, "psi": self.psi, "nu": self.nu}
        text = ", ".join(f"{key}={show(x)}" for key, x in arguments.items())
        return f"NormalInverseWishart({text})" if self.proper else "Jeffreys()"

    @property
    def rows(self) -> Any:
        return self.root.reshape((self.size, self.size))

    @property
    def psi(self) -> Array:
        return np.asarray(self.rows.T @ self.rows)

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return REAL, Covariance(self.size)

    @property
    def strength(self) -> float:
        return abs(self.nu) * self.size

    @property
    def landmarks(self) -> list[list[float]]:
        return []

    @property
    def log_constant(self) -> float:
        if not self.proper:
            return 0.0
        size, half = self.size, np.linalg.slogdet(self.rows)[1]
        of_cov = self.nu * (half - size * log(2) / 2) - multigammaln(self.nu / 2, size)
        return float(of_cov + size * log(self.lam / (2 * pi)) / 2)

    def logpdf(self, mu: Array, cov: Array) -> Array:
        rows = np.broadcast_to(self.rows, cov.shape)
        rows = np.concatenate([rows, self.lam**0.5 * (mu - self.mu)[..., None, :]], axis=-2)
        return np.asarray(self.log_constant + normal_kernel(rows, cov, self.nu + self.size + 2))

    def rounding(self, mu: Array, cov: Array) -> Array:
        """Of `logpdf`."""
        size = np.abs(self.logpdf(mu, cov) - self.log_constant) + self.strength
        return np.asarray(size * relative_rounding(cov))

    def log_density(self, *points: Any) -> Tensor:
        import pytensor.tensor as pt

        (mu, cov), size = points, self.size
        rows = pt.concatenate([self.rows, self.lam**0.5 * (mu.value - self.mu)[None]])
        kernel = -(self.nu + size + 2) * cov.half_log_determinant - cov.misfit(rows) / 2
        if not self.proper:
            return kernel
        half = pt.log(abs(pt.diagonal(self.rows))).sum()
        gammas = pt.gammaln((self.nu - np.arange(size)) / 2).sum() + size * (size - 1) * log(pi) / 4
        return (
            kernel
            + self.nu * (half - size * log(2) / 2)
            - gammas
            + size * pt.log(self.lam / (2 * pi)) / 2
        )

    def twin_logpdf(self, *values: Array) -> Array:
        def at(mu: Array, cov: Array) -> float:
            if not self.proper:
                return float(-(self.size + 1) / 2 * np.linalg.slogdet(cov)[1])
            location = normal_of(self.mu, cov / self.lam).logpdf(mu)
            return float(location + scipy_stats().invwishart.logpdf(cov, self.nu, self.psi))

        return np.array(
            [at(*row) if is_sound(row[1]) else np.nan for row in zip(*values, strict=True)]
        )

    def variables(self) -> list[Tensor]:
        """PyMC has no inverse Wishart, so its density is a potential."""
        import pytensor.tensor as pt

        pm, size = pymc(), self.size
        transform = pm.distributions.transforms.CholeskyCovTransform(size)
        start = self.psi / (self.nu + size + 1) if self.proper else np.eye(size)
        cov = pm.Flat("cov", shape=(size, size), default_transform=transform, initval=start)
        log_determinant = 2 * pt.log(pt.diagonal(pt.linalg.cholesky(cov))).sum()
        if not self.proper:
            pm.Potential("cov_prior", -(size + 1) / 2 * log_determinant)
            return [pm.Flat("mu", shape=size), cov]
        misfit = pt.trace(pt.linalg.solve(cov, self.psi))
        constant = self.log_constant - size * log(self.lam / (2 * pi)) / 2
        pm.Potential("cov_prior", constant - ((self.nu + size + 1) * log_determinant + misfit) / 2)
        return [pm.MvNormal("mu", self.mu, cov / self.lam), cov]


def normal_kernel(rows: Array, cov: Array, n: float) -> Array:
    """-(n log det(cov) + the sum of row @ inverse @ row) / 2. NaN where floats cannot tell."""
    sds, spreads, ways = _standardised(cov)
    misfit = (((rows / sds) @ ways) ** 2 / spreads[..., None, :]).sum(axis=(-2, -1))
    log_determinant = np.log(spreads).sum(axis=-1) + 2 * np.log(sds).sum(axis=(-2, -1))
    return np.where(spreads[..., 0] > _SINGULAR, -(n * log_determinant + misfit) / 2, np.nan)


def relative_rounding(cov: Array) -> Array:
    """Of an inverse. A matrix that is nearly singular has lost digits before it gets here."""
    return np.asarray(np.finfo(float).eps / _standardised(cov)[1][..., 0])


def _standardised(cov: Array) -> tuple[Array, Array, Array]:
    """A row of the sds, and the eigenvalues and eigenvectors of the correlations."""
    sds = np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))[..., None, :]
    spreads, ways = np.linalg.eigh(np.nan_to_num(cov / sds / sds.swapaxes(-1, -2)))
    return sds, spreads, ways


def is_sound(cov: Array) -> bool:
    return bool(np.isfinite(normal_kernel(cov, cov, 1)))


def normal_of(mu: Array, cov: Array) -> Any:
    """SciPy's. Given the matrix itself, it would take unlike units for singularity."""
    stats = scipy_stats()
    return stats.multivariate_normal(mu, stats.Covariance.from_cholesky(np.linalg.cholesky(cov)))
