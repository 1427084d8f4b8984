"""ESS, R-hat and MCSE, as in Vehtari et al. (arXiv:1903.08008), for many series at once.

The last two axes are chain and draw. The figures are ArviZ's, which ranks each series three times
and takes longer than NUTS does on a small model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from bayescheck.models.columns import Array

FEWEST_DRAWS = 8
"""In a chain: each half needs four."""
_TAILS = 0.05, 0.95
"""The quantiles whose ESS is that of the tails."""
_BLOM = 3 / 8
"""The offset that makes ranks into nearly unbiased Normal scores."""


@dataclass(frozen=True)
class Mixing:
    """How well the chains explored one parameter. NaN where it cannot be told."""

    mcse_mean: float
    ess_bulk: float
    ess_tail: float
    r_hat: float


@np.errstate(all="ignore")
def mixing_of(x: Array) -> list[Mixing]:
    """Of each scalar, from scalar by chain by draw."""
    figures = np.full((4, len(x)), np.nan)
    if x.shape[-1] >= FEWEST_DRAWS and (varies := _varies(x)).any():
        x = x[varies]
        halves, flat = _split(x), x.reshape(len(x), -1)
        scores = _normal_scores(halves)
        tails = quantiles(np.sort(flat), _TAILS).T[..., None, None]
        mean, bulk, low, high = _ess(np.array([_scaled(halves), scores, *(halves <= tails)]))
        figures[:, varies] = (
            flat.std(axis=-1, ddof=1) / np.sqrt(mean),
            bulk,
            np.minimum(low, high),
            _rank_r_hat(halves, scores) if x.shape[-2] > 1 else r_hat(x),
        )
    return [Mixing(*one) for one in figures.T.tolist()]


@np.errstate(all="ignore")
def ess_mean(x: Array) -> Array:
    """The effective sample size of each series' mean. NaN for one that is constant or broken."""
    if x.shape[-1] < FEWEST_DRAWS // 2:
        return np.full(x.shape[:-2], np.nan)
    return np.where(_varies(x), _ess(_scaled(_split(x))), np.nan)


@np.errstate(all="ignore")
def r_hat(x: Array) -> Array:
    """Rank-normalised and split. A lone chain is judged by its halves, as if they were two."""
    if x.shape[-2] == 1:
        x = _split(x[..., : x.shape[-1] // 2 * 2])
    halves = _split(x)
    return _rank_r_hat(halves, _normal_scores(halves))


@np.errstate(all="ignore")
def bfmi(energy: Array) -> Array:
    """Step by chain. Samplers that take turns each have an energy of their own."""
    steps = np.moveaxis(energy.reshape(*energy.shape[:2], -1), 2, 0)
    return np.asarray((np.diff(steps) ** 2).mean(axis=-1) / steps.var(axis=-1, ddof=1))


def ranks(x: Array) -> Array:
    """Along the last axis, from 1. Ties share their mean rank."""
    rows = x.reshape(-1, x.shape[-1])
    found, places = np.empty(rows.shape), np.arange(1.0, x.shape[-1] + 1)
    for row, own in zip(rows, found, strict=True):
        order = row.argsort()
        ordered = row[order]
        if (rises := ordered[1:] != ordered[:-1]).all():
            own[order] = places
        else:
            edges = np.flatnonzero(np.concatenate([[True], rises, [True]]))
            own[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return found.reshape(x.shape)


def quantiles(ordered: Array, levels: Sequence[float]) -> Array:
    """As `np.quantile`, along a sorted last axis. Even with the sort, it takes a third as long."""
    places = (ordered.shape[-1] - 1) * np.array(levels)
    below, above = ordered[..., places.astype(int)], ordered[..., np.ceil(places).astype(int)]
    return np.where(np.isnan(ordered[..., -1:]), np.nan, below + (above - below) * (places % 1))


def _varies(x: Array) -> Array:
    spread = np.ptp(x, axis=(-2, -1))
    return np.asarray((spread > 0) & (spread < np.inf))


def _split(x: Array) -> Array:
    """Each chain as two, less its middle draw if it has one."""
    half = x.shape[-1] // 2
    return np.concatenate([x[..., :half], x[..., -half:]], axis=-2)


def _scaled(x: Array) -> Array:
    """To a range of 1, so that no square overflows or underflows."""
    spread = np.ptp(x, axis=(-2, -1), keepdims=True)
    return np.asarray((x - x[..., :1, :1]) / np.where(spread > 0, spread, 1))


def _normal_scores(x: Array) -> Array:
    pooled = ranks(x.reshape(*x.shape[:-2], -1))
    return _score_table(pooled.shape[-1]).take((2 * pooled).astype(np.intp)).reshape(x.shape)


@lru_cache(maxsize=4)
def _score_table(count: int) -> Array:
    """By twice the rank, which is whole even among ties."""
    return np.asarray(ndtri((np.arange(2 * count + 1) / 2 - _BLOM) / (count + 1 - 2 * _BLOM)))


def _rank_r_hat(halves: Array, scores: Array) -> Array:
    """The worse of the location's and the spread's."""
    ordered = np.sort(halves.reshape(*halves.shape[:-2], -1))
    middle = ordered.shape[-1] // 2  # of an even number
    median = (ordered[..., middle - 1] + ordered[..., middle]) / 2
    both = np.array([scores, _normal_scores(np.abs(halves - median[..., None, None]))])
    between, within = both.mean(axis=-1).var(axis=-1, ddof=1), both.var(axis=-1, ddof=1).mean(-1)
    return np.asarray(np.fmax(*np.sqrt(between / within + 1 - 1 / halves.shape[-1])))


def _ess(x: Array) -> Array:
    """Of chains that are already split. A constant series is worth all its draws."""
    chains, draws = x.shape[-2:]
    means = x.mean(axis=-1, keepdims=True)
    covariances = _autocovariances(x - means)
    within = covariances[..., :1] * draws / (draws - 1)
    total = covariances[..., :1] + means.var(axis=-2, ddof=1)
    correlations = 1 - (within - covariances) / total
    correlations[..., 0] = 1
    size = chains * draws
    time = np.maximum(_autocorrelation_time(correlations), 1 / np.log10(size))
    return np.asarray(np.where(total[..., 0] == 0, size, size / time))


def _autocovariances(centred: Array) -> Array:
    """At each lag, averaged over the chains. Their spectra are added, to invert only one."""
    chains, draws = centred.shape[-2:]
    padded = np.zeros((*centred.shape[:-1], 2 ** (2 * draws - 1).bit_length()))
    padded[..., :draws] = centred
    parts = np.fft.rfft(padded).view(float)
    squares = np.einsum("...cf,...cf->...f", parts, parts)
    sums = np.fft.irfft(squares[..., ::2] + squares[..., 1::2])
    return np.asarray(sums[..., :draws] / (chains * draws))


def _autocorrelation_time(correlations: Array) -> Array:
    """By Geyer's initial monotone sequence: pairs of lags count until one is not positive."""
    last = max((correlations.shape[-1] - 3) // 2, 0)
    even = correlations[..., : 2 * last + 1 : 2]
    pairs = even + correlations[..., 1 : 2 * last + 2 : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    counted[..., last] = False
    total = np.minimum.accumulate(pairs, axis=-1).sum(axis=-1, where=counted)
    # The next even lag counts once, which steadies the sum for antithetic chains.
    further = np.where(pairs < 0, even.clip(0), even)
    stop = counted.argmin(axis=-1, keepdims=True)
    return np.asarray(2 * total - 1 + np.take_along_axis(further, stop, axis=-1)[..., 0])
