"""Draws from a compiled density, by nutpie's NUTS."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow

from bayescheck.analysis.backend import native
from bayescheck.analysis.density import Density
from bayescheck.analysis.draws.chains import Effort, Sample
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.ridge import Funnel, Ridge
from bayescheck.models.columns import Array
from bayescheck.models.libraries import deferring
from bayescheck.models.posterior import everywhere, is_within

with deferring("arviz"):  # and so Matplotlib, for a conversion that is never used here
    import nutpie

CHAINS = 4
_WHITENED = Effort(tune=200, target_accept=0.8)
"""For a first run in whitened coordinates, which have little left to adapt to."""
_IN_A_FUNNEL = 0.92
"""The least target acceptance. At the usual one, a run in five diverges and has to be repeated."""
_FAIR_SHARE = 4
"""In log mass, below the heaviest peak."""
_RETREAT = 0.25 ** np.arange(20)[:, None]
"""A start that is impossible moves this much nearer to its peak."""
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
    density: Density,
    optima: list[Optimum],
    rng: np.random.Generator,
    effort: Effort,
    cell: Array | None = None,
) -> Iterator[Callable[[], Sample]]:
    """Start the chains in the background, and give the function that waits for their draws.

    They start around the optima that hold a fair share of the mass, so that R-hat sees them.
    They stay within `cell`: a row of lower bounds on the free coordinates, and one of upper.
    """
    heavy = sorted(optima, key=lambda optimum: -optimum.log_mass)
    heavy = [optimum for optimum in heavy if optimum.log_mass >= heavy[0].log_mass - _FAIR_SHARE]
    origin, frame = np.zeros(density.size), None
    if density.stiffness is not None and cell is None:
        origin, frame = heavy[0].point, density.local_frame(heavy[0].point)
        if effort == Effort():
            effort = _WHITENED
        heavy = [
            replace(
                one, point=np.linalg.solve(frame, one.point - origin), scale=np.ones(len(frame))
            )
            for one in heavy
        ]
    whitened = density if frame is None else density.mapped(origin, frame)
    cell = everywhere(density.size) if cell is None else cell
    with _chains(whitened, heavy, rng, effort, cell) as wait:

        def sample() -> Sample:
            points, statistics = wait()
            if frame is None:
                values = density.values(points).reshape(CHAINS, effort.draws, -1)
            else:  # its rows need not be gone through again
                values = density.space.to_values(points := origin + points @ frame.T)
            return replace(collect(values, statistics, effort.tune), points=points)

        yield sample


@contextmanager
def _chains(
    density: Density, heavy: list[Optimum], rng: np.random.Generator, effort: Effort, cell: Array
) -> Iterator[Callable[[], tuple[Array, Any]]]:
    """The function gives the points, and nutpie's statistics."""
    peak, scale = heavy[0].point, heavy[0].scale
    left, right = _scales(density, heavy[0]) if len(heavy) == 1 else (scale, scale)
    ridge = Ridge.of(density, heavy[0]) if len(heavy) == 1 else None
    funnel = ridge.funnel if ridge else Funnel()
    if ridge and left[1] == right[1] and (sides := ridge.sides) is not None:
        left[1], right[1] = sides
    if funnel.neck != funnel.mouth:  # then the first coordinate is sampled as it is at the neck
        effort = replace(effort, target_accept=max(effort.target_accept, _IN_A_FUNNEL))
        narrowing, peak = np.exp(-funnel.log_width(peak[1])), peak.copy()
        peak[0] = funnel.axis + (peak[0] - funnel.axis) * narrowing
        left, right = (np.array([narrowing, 1]) * side for side in (left, right))
    turn = np.log(left / right)
    centre = peak - right * np.logaddexp(0, turn) + left * np.logaddexp(0, -turn)

    def to_points(z: Array) -> Array:
        points = centre + right * z + (right - left) * np.logaddexp(0, -z)
        if funnel.neck != funnel.mouth:
            widths = np.exp(funnel.log_width(points[..., 1]))
            points[..., 0] = funnel.axis + (points[..., 0] - funnel.axis) * widths
        return np.asarray(points)

    def start(seed: int) -> Array:
        generator = np.random.default_rng(seed)
        near = heavy[generator.integers(len(heavy))]
        jitter = near.scale / scale * generator.uniform(-2, 2, density.size)
        z = (near.point - heavy[0].point) / scale + turn + (jitter - turn) * _RETREAT
        points = to_points(z)
        return np.asarray(z[(np.isfinite(density.log(points)) & is_within(points, cell)).argmax()])

    model = nutpie.compile_pymc.CompiledPyMCModel(
        compiled_logp_func=native.log_density_callback,
        compiled_expand_func=native.keep_draw_callback,
        user_data=native.pack(density, centre, np.array([left, right]), funnel, cell),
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

    def wait() -> tuple[Array, Any]:
        nonlocal finished
        draws, statistics = running.wait().get_arrow_trace()
        finished = True
        z = np.array([_flat(chain.column("z")) for chain in draws])
        return to_points(z.reshape(CHAINS, -1, density.size)[:, effort.tune :]), statistics

    try:
        yield wait
    finally:
        if not finished:
            running.cancel()


def collect(values: Array, statistics: Sequence[Any], tune: int) -> Sample:
    """With nutpie's statistics for each chain, less their warm-up."""

    def kept(column: str) -> Array:
        return np.array([chain.column(column).to_numpy()[tune:] for chain in statistics])

    found = {name: kept(column) for name, column in _STATISTICS.items()}
    if found["diverging"].any():
        # Turning back where the density is zero leaves the draws exact, unlike a true divergence.
        messages = [chain.column("divergence_message").to_pylist()[tune:] for chain in statistics]
        at_wall = np.char.endswith(np.array(messages, dtype=str), f"code: {native.AT_WALL}")
        if at_wall.any():
            found |= {"diverging": found["diverging"] & ~at_wall, "reached_wall": at_wall}
    return Sample(values, found)


def _scales(density: Density, optimum: Optimum) -> tuple[Array, Array]:
    """A scale for each side of the peak; they differ only where it is very lopsided.

    On the log scale, Gamma(0.001) slopes gently for thousands of units and then meets a wall.
    No one step size suits both, so the sampler's coordinate bends smoothly between the two.
    """
    left, right = optimum.scale, optimum.scale
    if density.space.is_box:
        left, right = density.half_widths(optimum.point, density.space.curved)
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
