"""Find a population's shape: add a component, or a trend with size, while the data call for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.groups.structured.fitting import Fit
from bayescheck.analysis.groups.structured.thinning import residuals, stakes, thinned
from bayescheck.models.columns import Array
from bayescheck.models.parameters import REAL
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.structure import Hyperparameters, Structure
from bayescheck.models.populations.structured.table import GroupData

MOST_COMPONENTS = 4
FEWEST_GROUPS = 20
"""With fewer, a single population widens to suit any that stand out."""

_CLEAR = 3.0
"""The log Bayes factor, by Schwarz's approximation, that a further part needs: 20 to 1."""
_STANDS_OUT = 5.0
"""A gain in one unit's log likelihood."""
_SURE = 2.0
"""Standard errors that are taken off a gain which is measured on a sample."""
_SAMPLE, _NESTED_SAMPLE = 5000, 2500
_FIRST_STEPS, _STEPS = 4, 60
_OUTLYING = 3.0
"""In sds."""
_OF_A_SPREAD = (1, 20), (0.1, 0.4)
"""A further component's groups, and the width of the prior on its log spread: few cannot say."""
_OF_A_SHARE = 0.6
"""The width of the prior on its logit."""
_LARGE_STEP = 3.0
"""In a logit, a log, or a unit of the data."""


@dataclass(frozen=True)
class Found:
    structure: Structure
    point: Array
    """Near the peak, in free coordinates."""
    scales: Array
    """A large step in each. For a component after the first, the width of its prior."""
    gain: float
    """In the log likelihood, over the structure that was asked for."""
    has_trend: bool


@dataclass(frozen=True)
class Search:
    structure: Structure
    data: GroupData
    """The last column of its design is the log size, which `structure` does not have."""
    unit: float
    """A large difference between groups."""
    trend: str | None
    """The name of that column, unless it is of no use."""

    def found(self, fewest: int, most: int) -> Found:
        """With this many components. If `most` is 1, nothing is added."""
        guess = self._guess()
        plain = _without_trend(self.data)
        room = _NESTED_SAMPLE if plain.is_nested else _SAMPLE
        sample = thinned(self.data, stakes(self.structure, plain, guess), room)
        fit = first = self._fit(self.structure, sample, guess).climbed(_STEPS)
        while most > 1:
            count = fit.structure.components
            tries = [self._fit(one, sample, start) for one, start in self._richer(fit, most)]
            tries = [one.climbed(_FIRST_STEPS) for one in tries if np.isfinite(one.rows).all()]
            if count < fewest:
                tries = [one for one in tries if one.structure.components > count]
            if not tries:
                break
            best = max(tries, key=lambda one: self._merit(one, fit))
            if self._merit(best, fit) > -self._price(best, fit) * 2 / 3 or count < fewest:
                best = best.climbed(_STEPS)
            if self._merit(best, fit) < 0 and count >= fewest:
                break
            fit = best
        gain = float(fit.data.unit_weights @ (fit.rows[:, 0] - first.rows[:, 0]))
        return Found(fit.structure, *_anchored(fit), gain, self._has_trend(fit.structure))

    def _scales(self, structure: Structure, data: GroupData) -> Array:
        count = structure.components
        of_effects = self.unit / np.sqrt(np.mean(data.design**2, axis=0)).clip(1e-300)
        ones = np.ones(2 * count - 1 + structure.is_nested)
        return np.asarray(
            _LARGE_STEP * np.concatenate([np.full(count, self.unit), ones / 2, of_effects])
        )

    def _has_trend(self, structure: Structure) -> bool:
        return structure.covariates != self.structure.covariates

    def _fit(self, structure: Structure, sample: GroupData, start: Hyperparameters) -> Fit:
        data = sample if self._has_trend(structure) else _without_trend(sample)
        point = structure.space.to_free(structure.joined(start))
        return Fit.at(TableLikelihood(structure, data), point, self._scales(structure, data))

    def _guess(self) -> Hyperparameters:
        """By weighted least squares on the groups' own logits or logs."""
        data, link = _without_trend(self.data), self.structure.link
        raw, noise = self.structure.population.on_link(data.x, data.size)
        roots = np.sqrt(data.weights / (noise + (self.unit / 4) ** 2))
        matrix = np.column_stack([np.ones(len(raw)), data.design])
        fitted = np.linalg.lstsq(matrix * roots[:, None], raw * roots)[0]
        excess = np.average((raw - matrix @ fitted) ** 2 - noise, weights=roots**4)
        spread = np.sqrt(np.clip(excess / (1 + data.is_nested), np.quantile(noise, 0.1) / 4, None))
        spread = np.array([spread if link == REAL else min(spread, 1.5)])
        mean = link.to_value(fitted[:1])
        if link != REAL:  # where events are rare, the groups' own logs say little
            mean = link.to_value(self.structure.population.on_link(*self._totals())[0])
        return Hyperparameters(
            mean, spread, np.ones(1), spread[: data.is_nested], fitted[1:] * (link == REAL)
        )

    def _totals(self) -> tuple[Array, Array]:
        """Of x and the size, with no group counting for more than the median one."""
        weights = self.data.weights / np.maximum(self.data.size, np.median(self.data.size))
        weights *= np.median(self.data.size)
        return np.array([weights @ self.data.x]), np.array([weights @ self.data.size])

    def _richer(self, fit: Fit, most: int) -> Iterator[tuple[Structure, Hyperparameters]]:
        structure, parts = fit.structure, fit.parts
        if self.trend and not self._has_trend(structure):
            sloped = replace(structure, covariates=(*structure.covariates, self.trend))
            yield sloped, parts._replace(coefficients=np.append(parts.coefficients, 0))
        if structure.components < most:
            larger = replace(structure, components=structure.components + 1)
            yield from ((larger, start) for start in _with_a_component(fit))

    def _price(self, richer: Fit, fit: Fit) -> float:
        added = len(richer.point) - len(fit.point)
        return float(added * np.log(self.data.weights.sum()) / 2 + _CLEAR)

    def _merit(self, richer: Fit, fit: Fit) -> float:
        """What the gain in the log likelihood leaves, once it has paid for its parameters."""
        data, gains = fit.data, richer.rows[:, 0] - fit.rows[:, 0]
        gain = float(data.unit_weights @ gains)
        variance = (data.unit_weights * (data.unit_weights - 1)) @ gains**2
        if data.is_nested:  # a sample of a parent's groups has its noise too
            variance += 2 * max(gain, 0) * (np.average(data.weights, weights=data.weights) - 1)
        price = self._price(richer, fit)
        if richer.structure.components > fit.structure.components:
            standing_out = gains[gains > _STANDS_OUT].sum()
            diffuse = max(price, self._worthwhile) * fit.structure.components
            price = price if standing_out > price else diffuse
        return float(gain - _SURE * np.sqrt(variance) - price)

    @property
    def _worthwhile(self) -> float:
        """A component that gains less, and nothing much for any one group, hardly moves a row. It
        is ill determined too, and so slow to sample: more so within parents, or beside others."""
        groups = self.data.weights.sum()
        return float(
            max(groups / 100, min(groups / 20, 100)) if self.data.is_nested else groups / 500
        )


def _without_trend(data: GroupData) -> GroupData:
    return replace(data, design=np.ascontiguousarray(data.design[:, :-1]))


def _with_a_component(fit: Fit) -> Iterator[Hyperparameters]:
    """Places to start: the largest component split in two, or given heavy tails; and a new one for
    the groups that lie far above the rest, or far below."""
    parts, link, weights = fit.parts, fit.structure.link, fit.data.weights
    centres, main = link.to_free(parts.means), int(parts.shares.argmax())
    centre, spread, share = centres[main], parts.spreads[main], parts.shares[main]

    def added(own: tuple[float, float], new: tuple[float, float], taken: float) -> Hyperparameters:
        columns = np.array([centres, parts.spreads, parts.shares])
        columns[:, main] = *own, share - taken
        means, spreads, shares = np.column_stack([columns, (*new, taken)])
        return parts._replace(means=link.to_value(means), spreads=spreads, shares=shares)

    yield added((centre - 0.8 * spread, spread / 2), (centre + 0.6 * spread, spread / 2), share / 2)
    yield added((centre, 0.7 * spread), (centre, 2 * spread), share / 8)
    places, noise = residuals(fit.structure, fit.data, parts)
    every = (places[:, None] - centres) / np.sqrt(noise[:, None] + parts.spreads**2)
    scores = np.take_along_axis(every, np.abs(every).argmin(axis=1)[:, None], axis=1)[:, 0]
    weights = weights * (fit.data.copies[fit.data.owners] if fit.data.is_nested else 1)
    for side in (scores, -scores):
        if (far := side >= max(0.7 * side.max(), _OUTLYING)).any():
            width = max(places[far].std(), spread / 2)
            taken = min(2 * weights[far].sum() / weights.sum(), share / 4)
            yield added((centre, 0.8 * spread), (float(np.median(places[far])), width), taken)


def _anchored(fit: Fit) -> tuple[Array, Array]:
    """The point with its largest component first, and its scales.

    Each further component gets a loose prior around where it was found. Many groups overrule it.
    With few, it keeps the component from collapsing onto one of them or merging with the rest.
    """
    structure, data, order = fit.structure, fit.data, np.argsort(-fit.parts.shares)
    means, spreads, shares = (column[order] for column in fit.parts[:3])
    gaps = np.abs(structure.link.to_free(means) - structure.link.to_free(means[0]))
    weights = data.weights * (data.copies[data.owners] if data.is_nested else 1)
    counts, noise = shares * weights.sum(), residuals(structure, data, fit.parts)[1]
    # No spread is taken to be less than the groups could show, and two groups' worth are wide.
    resolution = np.sqrt(2 / (shares * (weights @ (noise[:, None] + spreads**2) ** -2.0)))
    variances = (counts * spreads**2 + 2 * (gaps / 4) ** 2) / (counts + 2)
    spreads[1:] = np.sqrt(np.maximum(variances, np.minimum(resolution, (gaps / 3) ** 2)))[1:]
    count, scales = len(order), fit.scales.copy()
    scales[1:count] = np.maximum(2 * spreads, gaps / 3)[1:]
    scales[count + 1 : 2 * count] = np.interp(counts[1:], *_OF_A_SPREAD)
    scales[2 * count : 3 * count - 1] = _OF_A_SHARE
    moved = fit.parts._replace(means=means, spreads=spreads, shares=shares)
    return structure.space.to_free(structure.joined(moved)), scales
