"""A likelihood that is quick enough to sample, and is held to the whole table's."""

from dataclasses import replace

import numpy as np

from bayescheck.analysis.groups.structured.fitting import Fit
from bayescheck.analysis.groups.structured.interpolation import interpolated
from bayescheck.analysis.groups.structured.reduction import Probes, reduced
from bayescheck.analysis.optimum import with_scipy
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.columns import Array
from bayescheck.models.linear import frame_of
from bayescheck.models.populations.structured.model import StructuredModel

TOLERANCE = 0.005
"""In the log likelihood. An error with this sd moves no posterior mean by more of its own."""

_ROUGH, _HOPELESS = 0.1, 0.5
_WORK = 1_000_000
"""Terms of the kernel for one round of probes, where a few probes do not take more."""
_WIDER = 1.5
"""The probes' spread, over the posterior's."""
_ROUNDS = 4
_QUICK, _SLOW, _TOO_SLOW = 250, 1000, 4000
"""Terms in a reduced likelihood. A quick one needs no patch. A slow one would take minutes to
sample, so even a rough patch is kept. One that is too slow is not used beyond the patch either."""
_EDGE, _AT_THE_EDGE = 0.9, 5e-4
"""A share of a closed patch's radius, and the most of the posterior that may lie beyond it."""
_PILOT = 4096
_ENOUGH_PROBES = 20
_STEP = 0.05
"""In sds."""


def stand_in(model: StructuredModel, fit: Fit, seed: int) -> tuple[StructuredModel, Check]:
    """Each round fits it where the last round's posterior lay, and tries it at fresh points."""
    rng, space, size = np.random.default_rng([seed, 5]), fit.structure.space, len(fit.point)
    count = int(np.clip(_WORK // fit.likelihood.work, 2, 20 * size))
    steps = _WIDER * rng.normal(size=(max(count, size + 1), size)) @ frame_of(fit.root).T
    probes = Probes(fit.point[None], (fit.data.unit_weights @ fit.rows)[None])
    probes += Probes.at(fit.likelihood, fit.point + steps)
    sample, tried, wants_a_patch = None, [], True

    def trial(model: StructuredModel, points: Array, weights: Array) -> tuple[float, Probes]:
        exact = Probes.at(fit.likelihood, points[rng.choice(len(points), count, p=weights)])
        error = _error(model, exact)
        if model.patch and model.patch.is_closed:
            cut_off = weights @ (model.patch.reach(points) > _EDGE)
            error = max(error, TOLERANCE * cut_off / _AT_THE_EDGE)
        return error, exact

    for attempt in range(_ROUNDS):
        model = _centred(replace(model, reduced=reduced(fit, probes), patch=None))
        if model.work > (_QUICK if wants_a_patch else _TOO_SLOW):
            model = _patched(model, sample, rng)
        if sample is not None and model.patch is None and model.work > _SLOW:
            points, weights = sample
        else:
            values, weights = WeighedRoutes(model, seed).weighted(_PILOT, attempt)
            points = space.to_free(values)
        error, exact = trial(model, points, weights)
        if error < _HOPELESS or not model.patch:  # or else the points are not the posterior's
            sample = points, weights
        if model.patch and TOLERANCE < error < _HOPELESS and model.work <= _SLOW:
            model = replace(model, patch=None)
            error = _error(model, exact)
        tried.append((error, model, points, weights))
        if error <= TOLERANCE or (attempt and model.work > _SLOW and error <= _ROUGH):
            break
        wants_a_patch &= error < _HOPELESS
        further = points[rng.choice(len(points), count, p=weights)]
        further += (_WIDER - 1) * (further - weights @ points)
        probes, count = probes + exact + Probes.at(fit.likelihood, further), max(count, size)
    if len(tried) > 1:  # the least of several errors would flatter the one that is chosen by it
        _, model, points, weights = min(tried, key=lambda one: np.nan_to_num(one[0], nan=np.inf))
        error, exact = trial(model, points, weights)
    return model, _check(model, error, len(exact.points))


def _centred(model: StructuredModel) -> StructuredModel:
    """With the prior, the peak has moved."""
    density, start = density_of(model), model.start
    frame = density.local_frame(start)
    whitened, base = density.mapped(start, frame), density.log(start)[0]

    def objective(z: Array) -> tuple[float, Array]:
        heights, slopes = whitened.log_and_gradient(z)
        return max(heights[0] - base, -1e100), slopes[0]

    peak = start + frame @ with_scipy(len(start), objective, "L-BFGS-B", gtol=_STEP, maxiter=100)
    return replace(model, start=peak, root=np.linalg.inv(density.local_frame(peak)))


def _patched(
    model: StructuredModel,
    sample: tuple[Array, Array] | None,
    rng: np.random.Generator,
) -> StructuredModel:
    """With no `sample` of the posterior yet, it is taken to be Normal."""
    assert model.reduced is not None and model.root is not None
    if sample is None:
        points = model.start + rng.normal(size=(_PILOT, len(model.start))) @ frame_of(model.root).T
        sample = (
            model.structure.space.to_free(model.space.to_values(points)),
            np.full(_PILOT, 1 / _PILOT),
        )
    return replace(
        model, patch=replace(interpolated(model, *sample, rng), is_closed=model.work > _TOO_SLOW)
    )


def _error(model: StructuredModel, exact: Probes) -> float:
    """The sd of the compiled likelihood less the whole table's. Where the probes are too few to
    show it, its slopes bound it, by Poincare's inequality."""
    assert model.root is not None
    density = density_of(model)
    points = model.space.to_free(model.structure.space.to_values(exact.points))
    error = float(np.std(density.terms(points)[1] - exact.totals[:, 0], ddof=1))
    if len(points) >= _ENOUGH_PROBES:
        return error
    frame = _STEP * frame_of(model.root)
    moved = exact.points[:, None] + np.array([frame.T, -frame.T])[:, None]
    moved = model.space.to_free(model.structure.space.to_values(moved))
    above, below = density.terms(moved)[1].reshape(2, len(points), -1)
    slopes = ((above - below) / 2 - exact.totals[:, 1:] @ frame) / _STEP
    return max(error, float(np.sqrt(np.square(slopes).sum(axis=1).mean())))


def _check(model: StructuredModel, error: float, points: int) -> Check:
    assert model.reduced is not None
    source = f"{len(model.reduced.x):,} weighted groups"
    source = f"a polynomial through {source}" if model.patch else source
    detail = (
        f"The hyperparameters' likelihood came from {source}. At {points} fresh points of the "
        f"posterior, its log differs from that of all {model.rows:,} by {error:.1g}."
    )
    verdict = Verdict.CONSISTENT if error <= _ROUGH else Verdict.INCONCLUSIVE
    verdict = Verdict.AGREE if error <= TOLERANCE else verdict
    return Check("reduction", verdict, detail, ("statistics",), error, TOLERANCE)
