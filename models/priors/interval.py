"""A conjugate prior from a belief such as "90% between 0.02 and 0.08", with equal tails."""

import re

import numpy as np
from scipy import special

from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import REAL, UNIT, Support
from bayescheck.models.priors.component import show

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_BELIEF = re.compile(rf"{_NUMBER} ?% between {_NUMBER}(%?) and {_NUMBER}(%?)", re.IGNORECASE)
_LOG_SHAPES = np.linspace(-5, 25, 31)
"""Where alpha is looked for: from ends 190 orders of magnitude apart to ends five digits alike."""


def to_distribution(text: str, domain: Support) -> str | None:
    """The text of a Beta, Gamma or Normal prior, or None if `text` states no interval."""
    if len(text) > 200 or not (belief := _BELIEF.fullmatch(" ".join(text.split()))):
        return None
    mass = float(belief[1]) / 100
    lower, upper = (float(belief[i]) / (100 if belief[i + 1] else 1) for i in (2, 4))
    if not (0 < mass < 1 and domain.lower < lower < upper < domain.upper):
        raise InputError(
            f"{text.strip()!r} needs a percentage below 100 and two rising values inside {domain}."
        )
    prior = with_quantiles(domain, lower, upper, (1 - mass) / 2)
    if prior is None:
        raise InputError(f"No conjugate prior puts {text.strip()}. Name a distribution instead.")
    if isinstance(prior, Normal):
        return f"Normal({show(prior.mu)}, {show(prior.sigma)})"
    alpha, beta = vars(prior).values()
    return f"{type(prior).__name__}({alpha:.10g}, {beta:.10g})"


def with_quantiles(
    domain: Support, lower: float, upper: float, tail: float
) -> GroupDistribution | None:
    """The conjugate prior with probability `tail` beyond each end, if there is one."""
    if not domain.lower < lower < upper < domain.upper:
        return None
    if domain == REAL:
        return Normal((lower + upper) / 2, (upper - lower) / (-2 * special.ndtri(tail)))
    from scipy.optimize import brentq

    def other(alpha: float) -> float:
        """The second parameter, such that the lower tail is right."""
        if domain == UNIT:
            return float(special.btdtrib(alpha, tail, lower))
        return float(special.gammaincinv(alpha, tail) / lower)

    def excess(log_alpha: float) -> float:
        alpha = np.exp(log_alpha)
        if domain == UNIT:
            return float(special.betaincc(alpha, other(alpha), upper) - tail)
        return float(special.gammaincc(alpha, other(alpha) * upper) - tail)

    falls = np.flatnonzero(np.diff(np.sign(list(map(excess, _LOG_SHAPES)))) < 0)
    if not len(falls):
        return None
    alpha = float(np.exp(brentq(excess, *_LOG_SHAPES[falls[-1] :][:2], xtol=1e-14)))
    return Beta(alpha, other(alpha)) if domain == UNIT else Gamma(alpha, other(alpha))
