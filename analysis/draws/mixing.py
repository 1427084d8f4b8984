"""ArviZ's ESS, R-hat and MCSE (Vehtari et al., arXiv:1903.08008), for many series at once.

The last two axes are chain and draw. ArviZ is handed the chains already split and rank-normalised:
left to itself it ranks each series three times, which takes longer than its estimators do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log10

import numpy as np
from scipy.special import ndtri

from bayescheck.models.columns import Array
from bayescheck.models.libraries import arviz

FEWEST_DRAWS = 8
"""In a chain: each half needs four."""
MAX_PARETO_K = 0.7
"""Past this, an average needs an impractical number of draws (Vehtari et al., arXiv:1507.02646)."""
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


def largest_ess(draws: int) -> float:
    """ArviZ's cap, which antithetic chains can reach."""
    return draws * max(log10(draws), 1)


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
    return np.asarray(arviz().bfmi(steps))


@np.errstate(all="ignore")
def pareto_k(x: Array, efficiency: float = 1.0) -> float:
    """Of the upper tail of draws that are each worth `efficiency` independent ones."""
    scaled = x.reshape(1, -1) / np.ptp(x)  # ArviZ takes a range under 1e-16 for a constant
    return float(arviz().pareto_khat(scaled, r_eff=efficiency, tail="right"))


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
    return np.asarray(np.fmax(*arviz().rhat(both, method="identity")))


def _ess(halves: Array) -> Array:
    return np.asarray(arviz().ess(halves, method="identity"))
