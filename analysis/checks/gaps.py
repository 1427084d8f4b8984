"""How far each figure of a marginal lies from what an integral gives for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.references.cubature import Integrated
from bayescheck.analysis.references.solve import TRUSTED_ERROR
from bayescheck.analysis.references.summaries import Interval, Rope, Summary, spread_of
from bayescheck.analysis.verdicts import listed
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal

FIGURE_TOLERANCE = 1e-6
"""In sds. Two routes may differ by this, and by ten times their own errors."""

_CONFIRMED = 2e-4
"""In sds, a fiftieth of the last printed digit. No error estimate excuses a larger gap."""
_LAST_DIGITS = 8
"""Floats either side of a figure that count as the same number."""
_SLACK = 1e-9
"""In sds: a quantile piled against a bound need not be right in relative terms."""
_EDGE_STRIP = 4e-4
"""In sds. The density is compared this far inside and outside each end of an HDI."""
_SCAN = np.array([0.001, 0.02, 0.1, 0.3, 0.7, 0.9, 0.98, 0.999])
"""And between these quantiles."""
_FAR = FIGURE_TOLERANCE / 10
_FAINT = 1e-11
"""A stretch with less probability has no density that the integral can vouch for."""


@dataclass(frozen=True)
class Gap:
    """Sizes and errors are in sds."""

    kind: str
    size: float
    error: float
    """The two routes' own."""
    text: str
    """What is wrong, if it is."""
    trusted: bool = True

    @property
    def tolerance(self) -> float:
        return FIGURE_TOLERANCE + 10 * self.error

    @property
    def confirmed(self) -> bool:
        return self.trusted and self.size <= min(self.tolerance, _CONFIRMED)

    @property
    def contradicted(self) -> bool:
        return self.trusted and self.size > self.tolerance


@dataclass(frozen=True)
class Printed:
    """One scalar's figures, and the marginal that they were read from."""

    summary: Summary
    marginal: Marginal
    interval: Interval
    error: float
    modes: tuple[tuple[float, float, float], ...] = ()
    """The ends and the mass of each mode on this axis."""
    rope: Rope | None = None

    @cached_property
    def cuts(self) -> Array:
        """Values at which an integral has to give the cdf."""
        points = [
            *self._brackets.ravel(),
            *(x for *ends, _ in self.modes for x in ends),
            *self._rope_ends,
        ]
        if self.interval.hdi:
            strip = np.maximum(_EDGE_STRIP * self._spread, 8 * self._slack[1:])
            ends = np.ravel(self.summary.region)
            points += [*(ends - strip), *(ends + strip), *self.marginal.ppf(_SCAN)]
        return np.unique(points)

    def gaps(self, other: Integrated) -> Iterator[Gap]:
        yield from self._of_moments(other)
        least, most = other.cdf(self._brackets)
        median, ends = self.summary.median, np.ravel(self.summary.region)
        text = f"median, {median:.10g}, has probability {least[0]:.10g} below it"
        yield self._of_probability("median", 0.5, least[0], most[0], other, text)
        text = f"interval, {listed(ends)}, has probabilities {listed(least[1:])} below its ends"
        if self.interval.hdi:
            smallest, largest = least[2::2] - most[1::2], most[2::2] - least[1::2]
            mass = self.interval.mass
            yield self._of_probability("interval", mass, smallest.sum(), largest.sum(), other, text)
            yield self._of_density(other)
        else:
            for tail, low, high in zip(self.interval.tails, least[1:], most[1:], strict=True):
                yield self._of_probability("interval", tail, low, high, other, text)
        if self.rope is not None:
            found, error = (
                float(np.diff(other.cdf(self._rope_ends))[0]),
                self.error + other.cdf_error,
            )
            text = f"range's probability is given as {self.rope[1]:.6g}, not {found:.6g}"
            yield Gap(
                "prob_in_rope", abs(self.rope[1] - found), error, text, error <= TRUSTED_ERROR
            )
        for *stretch, mass in self.modes:
            found = float(np.diff(other.cdf(np.array(stretch)))[0])
            text = f"mass of a mode is given as {mass:.6g}, but integration gives {found:.6g}"
            error = self.error + other.cdf_error
            yield Gap("mode_masses", abs(mass - found), error, text, error <= TRUSTED_ERROR)

    @cached_property
    def _rope_ends(self) -> Array:
        """An end far in a tail is moved in, to where an integral reaches."""
        if self.rope is None:
            return np.empty(0)
        return np.clip(self.rope[0], *self.marginal.ppf(np.array([_FAR, 1 - _FAR])))

    @cached_property
    def _spread(self) -> float:
        return spread_of(self.marginal)

    @cached_property
    def _points(self) -> Array:
        return np.append(self.summary.median, self.summary.region)

    @cached_property
    def _slack(self) -> Array:
        return np.asarray(_LAST_DIGITS * np.spacing(np.abs(self._points)) + _SLACK * self._spread)

    @cached_property
    def _brackets(self) -> Array:
        """Just below and just above each quantile; the quantile itself where that is the same."""
        both = self._points + np.outer([-1, 1], self._slack)
        matters = np.ptp(self.marginal.cdf(both), axis=0) > 10 * _SLACK
        return np.where(matters, both, self._points)

    def _of_moments(self, other: Integrated) -> Iterator[Gap]:
        summary, rounding = self.summary, _LAST_DIGITS * np.spacing(abs(self.summary.median))
        for kind, order, given, found, error, unit in (
            ("mean", 1, summary.mean, other.mean, other.mean_error, self._spread),
            ("sd", 2, summary.sd, other.sd, other.sd_error, summary.sd or other.sd),
        ):
            trusted = error / unit <= TRUSTED_ERROR
            text = f"{kind} is given as {given}, but integration gives {found:.10g}"
            if given is not None:
                size = max(abs(given - found) - rounding, 0) / unit
                yield Gap(kind, size, self.error + error / unit, text, trusted)
            elif trusted and self.marginal.tail_index <= order:
                yield Gap(kind, np.inf, 0.0, text)

    def _of_probability(
        self, kind: str, wanted: float, least: float, most: float, other: Integrated, text: str
    ) -> Gap:
        """In normal scores, so that a far quantile is held as tightly as the median."""
        score, error = ndtri(wanted), self.error + other.cdf_error
        size = abs(ndtri(np.clip(np.clip(wanted, least, most), 0, 1)) - score)
        steepness = np.sqrt(2 * np.pi) * np.exp(score**2 / 2)
        return Gap(kind, float(size), float(error * steepness), text, error <= TRUSTED_ERROR)

    def _of_density(self, other: Integrated) -> Gap:
        """No stretch outside a highest-density region is denser than any stretch inside it."""
        widths, middles = np.diff(other.edges), (other.edges[1:] + other.edges[:-1]) / 2
        inside = np.searchsorted(np.ravel(self.summary.region), middles) % 2 == 1
        # A bracket straddles an end, and a stretch of a few floats has no width to divide by.
        resolved = widths > 4 * (_LAST_DIGITS * np.spacing(np.abs(middles)) + _SLACK * self._spread)
        densities = other.masses / widths
        lowest = np.min(densities, where=inside & resolved, initial=np.inf)
        highest = np.max(densities, where=~inside & resolved & (other.masses > _FAINT), initial=0)
        error = self.error + other.cdf_error
        text = "interval leaves out values of higher density than some that it holds"
        size = float(max(np.log(highest / lowest), 0))
        return Gap("interval", size, error, text, error <= TRUSTED_ERROR)
