"""One sample from several, each drawn around one mode."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.draws.chains import Sample
from bayescheck.models.columns import Array
from bayescheck.models.posterior import LocalMode, Posterior, everywhere

_MOSTLY = 0.99
"""A core with more of the mass is no spike."""
_CORE = 5
"""A spike's own widths, beyond which whatever it stands on is all that is left."""


def core_and_flanks(mode: LocalMode, reference: Posterior, density: Density) -> list[LocalMode]:
    """A spike on a broad base is two scales in one cell, so on a line it gets one of its own."""
    if density.size > 1 or not reference.marginals or not density.space.is_box:
        return [mode]
    axis, peak = mode.axis, density.space.to_free(np.array(mode.point))
    if not np.isfinite(peak).all():
        return [mode]
    reach, (low, high) = _CORE * density.local_scale(peak)[axis], mode.cell[:, axis]
    cuts = np.unique(np.clip([low, peak[axis] - reach, peak[axis] + reach, high], low, high))
    marginal, parts = reference.marginals[axis], []
    for ends in pairwise(cuts):
        below, up_to = marginal.cdf(density.space.ranges[axis].to_value(ends))
        cell, point = mode.cell.copy(), list(mode.point)
        cell[:, axis], point[axis] = ends, float(marginal.ppf((below + up_to) / 2))
        parts.append(LocalMode(tuple(point), float(up_to - below), axis, cell))
    return parts


def of_a_spike(reference: Posterior, density: Density) -> list[LocalMode]:
    """The cells for a posterior with one mode, if that can be parted from its base."""
    if reference.mode is None or reference.mode.point is None:
        return []
    parts = core_and_flanks(
        LocalMode(reference.mode.point, 1, 0, everywhere(density.size)), reference, density
    )
    return parts if max(part.mass for part in parts) < _MOSTLY else []


def shares_of(masses: Array, count: int) -> Array:
    """Whole numbers that add up to `count`, each within 1 of its part."""
    return np.asarray(np.diff(np.round(count * np.cumsum(masses) / masses.sum()), prepend=0), int)


def interleaved(samples: Sequence[Sample], counts: Array, rng: np.random.Generator) -> Sample:
    """So many draws of each, in random places. They keep their order, so that ESS stays true."""
    chains = len(samples[0].values)
    # Dealt out in turn, so that every chain has its share of every mode.
    sources = np.repeat(np.arange(len(samples)), counts).reshape(-1, chains).T
    sources = rng.permuted(sources, axis=1)
    turns = np.cumsum(sources[..., None] == np.arange(len(samples)), axis=1) - 1
    turns = np.take_along_axis(turns, sources[..., None], axis=2)[..., 0]

    def taken(parts: Sequence[Array]) -> Array:
        shortest = sources.shape[1]
        stacked = np.array([part[:, :shortest] for part in parts])
        return np.asarray(stacked[sources, np.arange(chains)[:, None], turns])

    # Each mode has an energy of its own, so a series that mixes them would say nothing.
    names = [n for n in samples[0].statistics if n not in ("energy", "reached_wall")]
    return Sample(
        taken([sample.values for sample in samples]),
        {name: taken([sample.statistics[name] for sample in samples]) for name in names},
        taken([sample.points for sample in samples if sample.points is not None]),
    )
