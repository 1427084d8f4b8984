"""A conjugate prior from a belief such as "90% between 0.02 and 0.08", with equal tails."""

import re

import numpy as np
from scipy import special

from bayescheck.models.errors import InputError
from bayescheck.models.parameters import REAL, UNIT, Support
from bayescheck.models.priors.component import show

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_BELIEF = re.compile(rf"{_NUMBER} ?% between {_NUMBER}(%?) and {_NUMBER}(%?)", re.IGNORECASE)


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
    tail = (1 - mass) / 2
    if domain == REAL:
        sigma = (upper - lower) / (-2 * special.ndtri(tail))
        return f"Normal({show((lower + upper) / 2)}, {show(sigma)})"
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

    grid = np.linspace(-5, 25, 31)
    falls = np.flatnonzero(np.diff(np.sign(list(map(excess, grid)))) < 0)
    if not len(falls):
        raise InputError(f"No conjugate prior puts {text.strip()}. Name a distribution instead.")
    alpha = np.exp(brentq(excess, grid[falls[-1]], grid[falls[-1] + 1], xtol=1e-14))
    return f"{'Beta' if domain == UNIT else 'Gamma'}({alpha:.10g}, {other(alpha):.10g})"
