"""An oracle for hierarchies."""

import numpy as np
from scipy import special, stats

from bayescheck.analysis.references.summaries import Interval

TOLERANCE = 0.005  # as the manual states it
USUAL = Interval()


class DenseGrid:
    """The hierarchy in SciPy alone, on an even grid of free coordinates. It keeps some `rows`."""

    def __init__(self, kind, x, size, first, second, hyperpriors, by_shape=False, rows=slice(None)):
        x, size = np.array(x, float), np.array(size, float)
        u, v = (axis.reshape(-1, 1) for axis in np.meshgrid(first, second))
        a, b, log_jacobian = np.exp(u), np.exp(v), u + v
        if kind == "normal":
            a, log_jacobian = u, v
        elif kind == "beta" and not by_shape:
            a, log_jacobian = special.expit(u), special.log_expit(u) + special.log_expit(-u) + v
        logs = hyperpriors[0].logpdf(a) + hyperpriors[1].logpdf(b) + log_jacobian
        if kind == "beta":
            a, b = (a, b) if by_shape else (a / b**2, (1 - a) / b**2)
            terms = special.betaln(a + x, b + (size - x)) - special.betaln(a, b)
            family, shapes = stats.beta, (a + x, b + (size - x))
        elif kind == "gamma":
            a, b = (a, b) if by_shape else (b**-2, b**-2 / a)
            terms = special.gammaln(a + x) - special.gammaln(a)
            terms -= a * np.log1p(size / b) + x * np.log(b + size)
            family, shapes = stats.gamma, (a + x, 0 * (a + x), 1 / (b + size))
        else:
            terms, variance = stats.norm.logpdf(x, a, np.hypot(b, size)), 1 / (b**-2 + size**-2)
            family, shapes = stats.norm, (variance * (a / b**2 + x / size**2), variance**0.5)
        weights = special.softmax(logs[:, 0] + terms.sum(axis=1))
        kept = weights > 1e-16
        self.weights, self.each = weights[kept], family(*(shape[kept][:, rows] for shape in shapes))

    def cdf(self, x):
        return self.weights @ self.each.cdf(x)

    def assert_holds(self, table, interval=USUAL):
        mean = self.weights @ self.each.mean()
        sd = np.sqrt(self.weights @ (self.each.var() + (self.each.mean() - mean) ** 2))
        spread = np.fmin(sd, (table[3] - table[2]) / (2 * special.ndtri(interval.tails[1])))
        assert not (np.abs(table[0] - mean) > TOLERANCE * spread).any()
        assert not (np.abs(table[1] - sd) > TOLERANCE * sd).any()
        for end, level in zip(table[2:], interval.tails, strict=True):
            assert self.cdf(end - TOLERANCE * spread).max() <= level
            assert self.cdf(end + TOLERANCE * spread).min() >= level
