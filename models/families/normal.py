"""Normal data with mu and sigma both unknown.

A NormalInverseGamma(m, lam, alpha, beta) prior gives a NormalInverseGamma posterior with
(lam m + sum x) / (lam + n), lam + n, alpha + n / 2, and
beta + ss / 2 + lam n (mean x - m)^2 / (2 (lam + n)), where ss = sum (x - mean x)^2.
A flat prior on mu is the case lam = 0, with alpha a half lower.
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.models import kernels
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions import normal
from bayescheck.models.distributions.base import Mode, Numbers
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.families.family import ratio
from bayescheck.models.families.measurements import Measurements, Moments
from bayescheck.models.families.normal_scale import conjugate_for_sigma
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import JointPrior, NormalInverseGamma, Separate


@dataclass(frozen=True)
class Normal(Measurements):
    space = ParameterSpace.of(mu=REAL, sigma=POSITIVE)
    default_priors = ("Flat()", "PowerLaw(-1)")
    enough_data = "at least two different values"

    def mu_and_sigma(self, *values: Numbers) -> tuple[Numbers, Numbers]:
        return values[0], values[1]

    def mle(self, stats: Moments) -> tuple[Numbers, ...]:
        return ratio(stats.total, stats.n), ratio(stats.squares, stats.n) ** 0.5

    def kernel(self, stats: Moments) -> kernels.LocationScale:
        return kernels.LocationScale(stats.mean, kernels.Scale(stats.n, stats.squares))

    def closed_form(self, prior: JointPrior, stats: Moments) -> Posterior | None:
        if isinstance(prior, NormalInverseGamma):
            old, scale = prior, RootInverseGamma(prior.alpha, prior.beta)
        elif (
            isinstance(prior, Separate)
            and prior.priors[0].conjugate == normal.Normal(0.0, np.inf)
            and (found := conjugate_for_sigma(prior.priors[1].conjugate))
        ):
            old, scale = NormalInverseGamma(0.0, 0.0, found.alpha - 0.5, found.beta), found
        else:
            return None
        lam = old.lam + stats.n
        misfit = ratio(old.lam * stats.n * (stats.mean - old.mu) ** 2, lam)
        new = NormalInverseGamma(
            float(ratio(old.lam * old.mu + stats.total, lam)),
            lam,
            old.alpha + stats.n / 2,
            float(old.beta + (stats.squares + misfit) / 2),
        )
        if not (new.lam > 0 and new.alpha > 0 and new.beta > 0):
            raise self.improper(prior)
        sigma = RootInverseGamma(new.alpha, new.beta)
        mu = StudentT(2 * new.alpha, new.mu, (new.beta / new.alpha / new.lam) ** 0.5)

        def log_density(values: Array) -> Array:
            location = normal.Normal(new.mu, values[:, 1] / new.lam**0.5)
            return np.asarray(location.logpdf(values[:, 0]) + sigma.logpdf(values[:, 1]))

        peak = new.mu, (new.beta / (new.alpha + 1)) ** 0.5
        log_prior = scale.logpdf(peak[1])
        if old.lam:
            log_prior += normal.Normal(old.mu, peak[1] / old.lam**0.5).logpdf(peak[0])
        evidence = (
            self.kernel(stats).log_likelihood(*peak) + log_prior - log_density(np.array([peak]))
        )
        mode = Mode("interior", peak)
        return Posterior(
            "closed-form",
            self.space,
            (mu, sigma),
            mode,
            float(evidence[0]),
            log_density,
            text=str(new),
            source=new,
        )

    def predictive(self, posterior: NormalInverseGamma, data: Columns) -> Frozen:
        scale = (posterior.beta / posterior.alpha * (1 + 1 / posterior.lam)) ** 0.5
        return scipy_stats().t(2 * posterior.alpha, posterior.mu, scale)
