"""Draws from a compiled density, by nutpie's NUTS."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel

from bayescheck.analysis.backend import native
from bayescheck.analysis.density import Density
from bayescheck.analysis.draws.chains import Effort, Sample
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.ridge import Funnel
from bayescheck.models.columns import Array

CHAINS = 4
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "tree_depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "acceptance_rate": "mean_tree_accept",
}
"""ArviZ's names for nutpie's."""


@contextmanager
def sampling(
    density: Density, optima: list[Optimum], rng: np.random.Generator, effort: Effort
) -> Iterator[Callable[[], Sample]]:
    """Start the chains in the background, and give the function that waits for their draws.

    They start around the optima that hold a fair share of the mass, so that R-hat sees them.
    """
    log_masses = np.array([s.height + np.log(s.scale).sum() for s in optima])
    heavy = [optima[i] for i in np.argsort(-log_masses) if log_masses[i] >= log_masses.max() - 4]
    peak, scale = heavy[0].point, heavy[0].scale
    left, right = _scales(density, heavy[0]) if len(heavy) == 1 else (scale, scale)
    funnel = Funnel.of(density, heavy[0]) if len(heavy) == 1 else Funnel()
    if funnel.neck != funnel.mouth:  # then the first coordinate is sampled as it is at the neck
        narrowing, peak = np.exp(-funnel.log_width(peak[1])), peak.copy()
        peak[0] = funnel.axis + (peak[0] - funnel.axis) * narrowing
        left, right = (np.array([narrowing, 1]) * side for side in (left, right))
    turn = np.log(left / right)
    centre = peak - right * np.logaddexp(0, turn) + left * np.logaddexp(0, -turn)

    def start(seed: int) -> Array:
        generator = np.random.default_rng(seed)
        near = heavy[generator.integers(len(heavy))]
        point = near.point + near.scale * generator.uniform(-2, 2, density.size)
        return np.asarray((point - heavy[0].point) / scale)

    model = CompiledPyMCModel(
        compiled_logp_func=native.log_density_callback,
        compiled_expand_func=native.keep_draw_callback,
        user_data=native.pack(
            density.compiled.address, centre, left, right, funnel, density.inputs
        ),
        logp_func=density.compiled.function,
        expand_func=None,
        initial_point_func=start,
        n_expanded=density.size,
        shape_info=(["z"], None, [(density.size,)]),
        shared_data={},
        shared_var_keys={},
        dims={},
        _n_dim=density.size,
        _shapes={},
        _coords={},
    )
    # The blocking call would swallow Ctrl-C and return part of the draws.
    running = nutpie.sample(
        model,
        draws=effort.draws,
        tune=effort.tune,
        target_accept=effort.target_accept,
        adaptation="low_rank" if effort.correlated and density.size > 1 else "diag",
        chains=CHAINS,
        cores=min(CHAINS, os.cpu_count() or 1),
        seed=int(rng.integers(1, 2**63)),
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    finished = False

    def wait() -> Sample:
        nonlocal finished
        draws, statistics = running.wait().get_arrow_trace()
        finished = True
        z = np.array([_flat(chain.column("z")) for chain in draws])
        z = z.reshape(CHAINS, -1, density.size)[:, effort.tune :]
        points = centre + right * z + (right - left) * np.logaddexp(0, -z)
        if funnel.neck != funnel.mouth:
            widths = np.exp(funnel.log_width(points[..., 1]))
            points[..., 0] = funnel.axis + (points[..., 0] - funnel.axis) * widths
        values = density.values(points)
        return collect(values.reshape(CHAINS, effort.draws, -1), statistics, effort.tune)

    try:
        yield wait
    finally:
        if not finished:
            running.cancel()


def collect(values: Array, statistics: Sequence[Any], tune: int) -> Sample:
    """With nutpie's statistics for each chain, less their warm-up."""
    return Sample(
        values,
        {
            name: np.array([chain.column(column).to_numpy()[tune:] for chain in statistics])
            for name, column in _STATISTICS.items()
        },
    )


def _scales(density: Density, optimum: Optimum) -> tuple[Array, Array]:
    """A scale for each side of the peak; they differ only where it is very lopsided.

    On the log scale, Gamma(0.001) slopes gently for thousands of units and then meets a wall.
    No one step size suits both, so the sampler's coordinate bends smoothly between the two.
    """
    left, right = (
        density.half_widths(optimum.point) if density.space.is_box else (optimum.scale,) * 2
    )
    sharp = np.minimum(optimum.scale, 1)
    lopsided = density.space.curved & (
        np.maximum(left, right) > 4 * np.maximum(sharp, np.minimum(left, right) / 2)
    )
    return (
        np.where(lopsided, np.where(left > right, left, sharp), optimum.scale),
        np.where(lopsided, np.where(left > right, sharp, right), optimum.scale),
    )


def _flat(column: object) -> Array:
    return np.asarray(pyarrow.array(column).flatten())
