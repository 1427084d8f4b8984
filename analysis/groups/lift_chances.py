"""The chance that a group's lift over the baseline lies below a value.

At each node of the joint posterior, it is exact for Normals and Gammas. For Betas and Student's t
it is an average, by Gauss-Hermite in normal scores. A rate's lift is worked with as the log of its
ratio. A mean's percentage lift is Fieller's: it is below t if the group is below 1 + t times the
baseline.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtr, roots_hermitenorm, stdtr

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import scaled_logit
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.distributions.student_t import StudentTs
from bayescheck.models.parameters import REAL

_LAST_SCORE = 7.5
_HARDLY_EVER = 4
"""In sds."""


@dataclass(frozen=True)
class LiftChances:
    groups: Groupwise
    """Group by node."""
    base: Groupwise
    """The same, or one row for all the groups."""
    weights: Array
    """Of the nodes, for all the groups or for each."""
    relative: bool
    level: int
    """Of the average, which has 4 nodes at level 0 and twice as many at each next."""

    @property
    def cost(self) -> int:
        """Evaluations of a distribution function, for one chance."""
        return int(self.weights.shape[-1]) * len(_hermite(self.level)[0])

    def at(self, points: Array) -> Array:
        owners = np.broadcast_to(np.arange(points.shape[1]), points.shape)
        return self.cdf(points.ravel(), owners.ravel()).reshape(points.shape)

    def cdf(self, t: Array, rows: Indices) -> Array:
        groups, base, t = self.groups[rows], self.base[self._bases[rows]], t[:, None]
        factor, shift = (1 + t, 0) if self.relative else (np.ones(1), t)
        match groups, base:
            case Normal(), Normal():
                gap = factor * base.mu + shift - groups.mu
                below = ndtr(gap / np.hypot(groups.sigma, factor * base.sigma))
            case StudentTs(), StudentTs():
                gap = factor * base.mu + shift - groups.mu
                below = self._behrens_fisher(
                    gap, groups, replace(base, sigma=factor * base.sigma), rows
                )
            case Gamma(), Gamma():  # the ratio of two standard Gammas is the odds of a Beta
                below = Beta(groups.alpha, base.alpha).free_cdf(t + np.log(groups.beta / base.beta))
            case _:
                below = self._of_betas(t, rows)
        return np.asarray(
            np.vecdot(below, self.weights[rows] if self.weights.ndim > 1 else self.weights)
        )

    @cached_property
    def rough(self) -> tuple[Array, Array]:
        """About where each lift lies, and how far one normal score moves it."""
        centres, (own, other) = self._centres, self._widths
        if self.groups.support != REAL:
            lifts, widths = np.log(centres[0] / centres[1]), np.hypot(own, other)
        elif self.relative:
            ratio = centres[0] / centres[1]
            lifts = ratio - 1
            widths = np.hypot(self.groups.scale, ratio * self.base.scale) / np.abs(centres[1])
        else:
            lifts, widths = centres[0] - centres[1], np.hypot(own, other)
        centre = np.vecdot(lifts, self.weights)
        return centre, np.vecdot(np.hypot(widths, lifts - centre[:, None]), self.weights)

    @cached_property
    def _bases(self) -> Indices:
        """Each group's row of the baseline."""
        return np.arange(len(self._centres[0])) % len(self.base.free_mode)

    def _behrens_fisher(self, gap: Array, own: StudentTs, other: StudentTs, rows: Indices) -> Array:
        """Given the ratio of their chi-squareds, the difference of two t's is a scaled t."""
        own, other, odds = own[..., None], other[..., None], np.exp(self._log_odds[rows])
        nu = own.nu + other.nu
        scales = np.hypot(
            own.sigma * np.sqrt(own.nu / nu * (1 + 1 / odds)),
            other.sigma * np.sqrt(other.nu / nu * (1 + odds)),
        )
        return np.asarray(stdtr(nu, gap[..., None] / scales) @ _hermite(self.level)[1])

    @cached_property
    def _log_odds(self) -> Array:
        assert isinstance(self.groups, StudentTs) and isinstance(self.base, StudentTs)
        shares = Beta(self.groups.nu / 2, self.base.nu / 2)
        return np.asarray(shares[..., None].free_ppf(_hermite(self.level)[0]))

    def _of_betas(self, t: Array, rows: Indices) -> Array:
        """Over the narrower of each pair, unless it would be scaled up to a kink at 1."""
        (own, other), bases = self._widths[:, rows], self._bases[rows]
        highest = np.where(other <= own, self._tops[1, rows], self._tops[0, rows])
        over_base = (other <= own) ^ (highest + np.where(other <= own, t, -t) > 0)
        fields = zip(vars(self.groups[rows]).values(), vars(self.base[bases]).values(), strict=True)
        wider = type(self.base)(*(np.where(over_base, *pair) for pair in fields))
        flipped, t = ~over_base[..., None], t[..., None]
        nodes = np.where(flipped, self._own_nodes(rows, ~over_base), self._base_nodes[bases])
        below = wider[..., None].free_cdf(scaled_logit(nodes, np.where(flipped, -t, t)))
        return np.asarray(np.where(flipped, 1 - below, below) @ _hermite(self.level)[1])

    def _own_nodes(self, rows: Indices, wanted: Array) -> Array:
        """Quantiles are costly, so each group's are found only if wanted, and only once."""
        missing = np.zeros(self._found_nodes.shape[:2], dtype=bool)
        np.logical_or.at(missing, rows, wanted)
        missing &= np.isnan(self._found_nodes[..., 0])
        self._found_nodes[missing] = self.groups[missing][:, None].free_ppf(_hermite(self.level)[0])
        return self._found_nodes[rows]

    @cached_property
    def _found_nodes(self) -> Array:
        return np.full((len(self._centres[0]), *self._base_nodes.shape[1:]), np.nan)

    @cached_property
    def _base_nodes(self) -> Array:
        return np.asarray(self.base[..., None].free_ppf(_hermite(self.level)[0]))

    @cached_property
    def _tops(self) -> Array:
        """The log of a rate that is hardly ever passed."""
        return np.asarray(np.log(np.minimum(self._centres * (1 + _HARDLY_EVER * self._widths), 1)))

    @cached_property
    def _centres(self) -> Array:
        return self.groups.support.to_value(
            np.broadcast_arrays(self.groups.free_mode, self.base.free_mode)
        )

    @cached_property
    def _widths(self) -> Array:
        scales = np.array(np.broadcast_arrays(self.groups.scale, self.base.scale))
        return scales / np.abs(self._centres) if self.relative else scales


@cache
def _hermite(level: int) -> tuple[Array, Array]:
    """Probabilities, and their weights."""
    scores, weights = roots_hermitenorm(4 * 2**level)
    kept = np.abs(scores) < _LAST_SCORE
    return ndtr(scores[kept]), weights[kept] / weights[kept].sum()
