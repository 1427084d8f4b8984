"""The registry of populations."""

from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.normal_normal import NormalNormal

POPULATIONS = (BetaBinomial(), GammaPoisson(), NormalNormal())
