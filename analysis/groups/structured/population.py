"""The mixture that stands for a structured population, for a group of which nothing is known.

Each part has its component's mean and variance, at the central hyperparameters, over the parents'
effects and the table's covariates.
"""

import numpy as np
from scipy.special import roots_hermitenorm

from bayescheck.analysis.groups.rows import TOLERANCE
from bayescheck.analysis.groups.structured.rows import Averaging
from bayescheck.analysis.groups.structured.thinning import sampled
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.populations.structured.table import GroupData
from bayescheck.models.populations.structured.twin import Twin

_GROUPS = 300
_ORDER = 60
_SCORES = np.linspace(-14, 14, 141)


def typical(averaging: Averaging) -> Blend:
    structure, data = averaging.likelihood.structure, _sample(averaging)
    parts = structure.split(averaging.nodes[0].values[:, 0])
    scores, masses = roots_hermitenorm(_ORDER if structure.is_nested else 1)
    shifts = (data.design @ parts.coefficients)[:, None] + parts.parent_sd.sum() * scores
    priors = structure.prior(parts.means, parts.spreads, shifts[..., None])
    mean, variance = _moments(
        np.outer(data.weights, masses), *np.broadcast_arrays(priors.mean, priors.sd**2)
    )
    return Blend(parts.shares, structure.population.distribution.matching(mean, variance))


def check(averaging: Averaging, printed: Blend) -> Check:
    structure, data = averaging.likelihood.structure, _sample(averaging)
    scores = _SCORES if structure.is_nested else np.zeros(1)
    priors = Twin(structure, data, averaging.nodes[0].values.T).priors(scores[None, None])[:, 0]
    weights = np.outer(data.weights, scipy_stats().norm.pdf(scores))
    mean, variance = _moments(weights, *priors.to_scipy().stats())
    ours = printed.parts.to_scipy().stats()
    gap = float(np.abs([ours[0] - mean, ours[1] ** 0.5 - variance**0.5] / variance**0.5).max())
    detail = f"The population prior was held to a second integration, to {gap:.2g} of its spread."
    verdict = Verdict.AGREE if gap <= TOLERANCE else Verdict.INCONCLUSIVE
    return Check("population", verdict, detail, ("population_prior",), gap, TOLERANCE)


def _sample(averaging: Averaging) -> GroupData:
    data = averaging.likelihood.data.without_parents()
    most = _GROUPS if data.design.size else 1
    return data.of_units(*sampled(np.zeros(len(data.x)), data.weights, most))


def _moments(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    mean = np.tensordot(weights / weights.sum(), means, 2)
    return mean, np.tensordot(weights / weights.sum(), variances + (means - mean) ** 2, 2)
