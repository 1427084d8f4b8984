"""Populations of groups: each group has its own rate, drawn from a prior that is learnt."""

from bayescheck.models.pooled.beta_binomial import BetaBinomial
from bayescheck.models.pooled.gamma_poisson import GammaPoisson
from bayescheck.models.pooled.normal_normal import NormalNormal

POPULATIONS = (BetaBinomial(), GammaPoisson(), NormalNormal())
