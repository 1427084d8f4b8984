"""Populations of groups: each group has its own rate, drawn from a prior that is learnt."""

from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.gamma_poisson import GammaPoisson
from bayescheck.models.populations.normal_normal import NormalNormal

POPULATIONS = (BetaBinomial(), GammaPoisson(), NormalNormal())
