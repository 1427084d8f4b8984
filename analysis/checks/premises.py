"""What every route shares, and so none of them can vouch for: the compiled model and its data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.density import EPSILON, Bulk, Density
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.model import BuiltInModel, Model, cancellation

ROUNDING_MARGIN = 10
"""A gap must be this many times the estimated rounding error to count."""

_RELATIVE = 1e-9
"""Of a term: what two libraries' special functions may differ by."""
_USERS_RELATIVE = 1e-5
"""A user's graph is run without PyTensor's stabilising rewrites, and may hold float32."""
_SUMMED = 1e-13
"""Of a sum over rows: the rounding of adding them in another order."""
_NUDGE = 8 * EPSILON
"""The twins see values only after rounding. Their response to this much measures the harm."""
_WIDTHS = np.array([0, 1.3, -1.1, 997, -991])
"""From the centre. Far out, an error too small to see in the bulk is a thousand times larger."""
_PRIOR_WIDTHS = np.array([0, 0.4, 1.3, 2.9, 5.3, 9.1, 17, 41, 230])
_FURTHEST = 3.0
"""On a log or logit axis: any further, and the twins lose their digits."""
_IMMATERIAL = 40
"""Where the posterior is this far below its top in the log, a wrong prior moves no figure."""
_RESOLVED = 1e-3
"""Relative: a value that gives back its free coordinate this closely still stands for it."""
_COMPILED = "The compiled density"


def check_prior(model: BuiltInModel, density: Density, bulk: Bulk, modes: list[Array]) -> Check:
    """`modes` are further free points, to be probed with the model's landmarks."""
    widths = np.append(_PRIOR_WIDTHS, -_PRIOR_WIDTHS[1:])
    points = [_probes(density, bulk, widths, np.inf), *modes]
    for axis, marks in enumerate(model.landmarks):
        between = np.linspace(marks[:20], bulk.centre[axis], 4)[:-1].ravel() + bulk.scale[axis] / 7
        points.append(np.where(np.arange(density.size) == axis, between[:, None], bulk.centre))
    probes = np.vstack(points)
    values, (ours, likelihood) = density.values(probes), density.terms(probes)
    twin = _Twin.of(lambda rows: model.prior.twin_logpdf(*model.space.split(rows)), values)
    heights = likelihood + np.fmax(ours, twin.total)
    material = ~(heights < heights[0] - _IMMATERIAL)
    # The twin sees only the value, which may have rounded to a bound.
    material &= np.isclose(model.space.to_free(values), probes, _RESOLVED, _RESOLVED).all(axis=1)
    # A density that underflows where its twin does not would cut the posterior short.
    ours = np.where(material, np.where(np.isfinite(ours), ours, -np.inf), np.nan)
    rounding = ROUNDING_MARGIN * cancellation(model.prior.strength)
    return twin.check("prior", ours, rounding, "The prior's density", "SciPy's", ("prior",))


def check_likelihood(model: BuiltInModel, density: Density, bulk: Bulk) -> Check:
    """The reduced likelihood against SciPy's on raw rows: all of them, if they are few."""
    part = model.subsample
    probes = _probes(density, bulk, _WIDTHS, _FURTHEST)
    if part.offset is None:  # a wrong model might peak where SciPy has no digits left
        probes = np.vstack([[marks[0] for marks in part.landmarks], probes])
    values = density.values(probes)
    covers = ("likelihood", "statistics") if part is model else ("likelihood",)
    if _is_cut_short(part, values[0]):
        detail = f"A parameter's range is narrower than SciPy's likelihood on {_rows(part)} allows."
        return Check("likelihood", Verdict.DISAGREE, detail, covers)
    return _Twin.of(part.twin_log_likelihoods, values).check(
        "likelihood",
        density_of(part).terms(_for(part, density, probes))[1] + (part.offset or 0),
        ROUNDING_MARGIN * part.rounding(values),
        "The log likelihood",
        f"SciPy's on {_rows(part)}",
        covers,
        constant=part.offset is not None,
    )


def check_statistics(model: BuiltInModel, density: Density, bulk: Bulk) -> Check:
    """Log likelihoods add up over parts of the data, however the statistics were combined."""
    if not (parts := model.batches):
        return Check.not_applicable("statistics", "the rows were not kept")
    probes = _probes(density, bulk, _WIDTHS, _FURTHEST)
    nudged = probes + 8 * _NUDGE * np.maximum(np.abs(probes), model.space.curved)
    lowest = np.max([[support.lower for support in part.space.ranges] for part in parts], axis=0)
    if (lowest != [support.lower for support in model.space.ranges]).any():
        detail = "A parameter's range is not what separate batches of the data allow."
        return Check("statistics", Verdict.DISAGREE, detail, ("statistics",))
    points = np.vstack([probes, nudged])
    both = np.array([density_of(part).terms(_for(part, density, points))[1] for part in parts])
    terms, moved = np.split(both, 2, axis=1)
    ours, noise = density.terms(probes)[1], density.noise(bulk.centre, bulk.scale)
    allowed = _SUMMED * np.abs(terms).sum(axis=0) + _RELATIVE * (1 + np.abs(ours - ours[0]))
    allowed += ROUNDING_MARGIN * (np.abs(moved - terms).sum(axis=0) + noise)
    gaps = ours - terms.sum(axis=0)
    # The shape is compared apart from the constant, whose rounding would drown it.
    gaps[1:] -= gaps[0]
    allowed += allowed[0]
    if model.offset is None:
        gaps[0] = np.nan
    else:
        gaps[0] += model.offset - sum(part.offset or 0 for part in parts)
        allowed[0] += ROUNDING_MARGIN * model.evidence_rounding + _SUMMED * abs(model.offset)
    what = f"the sum over {len(parts):,} separate batches of the data"
    return _compared("statistics", gaps, allowed, "The log likelihood", what, ("statistics",))


def check_batched(heights: Density, density: Density, bulk: Bulk) -> Check:
    """The form that importance sampling evaluates, against the compiled one, on all the rows."""
    probes = _probes(density, bulk, _PRIOR_WIDTHS[:6], _FURTHEST)
    ours = density.log(probes)
    noise = sum(one.noise(bulk.centre, bulk.scale) for one in (heights, density))
    allowed = _RELATIVE * (1 + np.abs(ours)) + ROUNDING_MARGIN * noise
    gaps = np.where(ours > ours[0] - 10 * _IMMATERIAL, heights.log(probes) - ours, np.nan)
    return _compared(
        "batches", gaps, allowed, "The density for importance sampling", "the compiled one", ()
    )


def check_model(model: Model, density: Density, bulk: Bulk) -> Check:
    """The compiled density against the PyMC model that the user holds."""
    from bayescheck.analysis.backend.plain_model import plain_log_densities
    from bayescheck.analysis.backend.user_model import UserModel

    probes = _probes(density, bulk, _WIDTHS[:3], _FURTHEST)
    if isinstance(model, UserModel):
        ours, theirs = density.natural.log(probes), model.own_log_density(probes)
        allowed = _USERS_RELATIVE * (1 + np.abs(theirs))
        allowed += ROUNDING_MARGIN * density.noise(bulk.centre, bulk.scale)
        gaps = np.where(np.isfinite(theirs), ours - theirs, np.nan)
        return _compared("model", gaps, allowed, _COMPILED, "PyMC's own", ("model",))
    assert isinstance(model, BuiltInModel)
    part, values = model.subsample, density.values(probes)
    return _Twin.of(lambda rows: plain_log_densities(part, rows), values).check(
        "model",
        density_of(part).natural.log(_for(part, density, probes))
        + part.twin_log_conditional(values),
        ROUNDING_MARGIN * (part.rounding(values) + cancellation(model.prior.strength)),
        _COMPILED,
        f"that of the plain PyMC model on {_rows(part)}",
        ("model",),
        constant=False,  # labels are handed out as their counts, which changes only the constant
    )


@dataclass(frozen=True)
class _Twin:
    """Another library's log density at each probe, with its rounding error."""

    total: Array
    error: Array

    @classmethod
    def of(cls, function: Callable[[Array], Array], values: Array) -> _Twin:
        # Alternate signs, so that the nudges of two parameters, or of shares, cannot cancel.
        nudged = values * (1 - _NUDGE * (-1) ** np.arange(values.shape[1]))
        both = function(np.vstack([values, nudged])).reshape(2, len(values), -1)
        response = np.abs(both[1] - both[0]).sum(axis=1)
        error = _RELATIVE * (1 + np.abs(both[0]).sum(axis=1)) + ROUNDING_MARGIN * response
        return cls(both[0].sum(axis=1), error)

    def check(
        self,
        name: str,
        ours: Array,
        rounding: Array | float,
        subject: str,
        other: str,
        covers: tuple[Figure, ...],
        constant: bool = True,
    ) -> Check:
        """Without `constant`, the two may differ by one."""
        allowed = np.where(np.isfinite(self.total + self.error), self.error + rounding, np.inf)
        gaps = np.where(allowed < np.inf, ours - self.total, np.nan)
        if not constant:
            base = allowed.argmin()
            gaps, allowed = (
                np.delete(gaps - gaps[base], base),
                np.delete(allowed + allowed[base], base),
            )
        return _compared(name, gaps, allowed, subject, other, covers)


def _compared(
    name: str, gaps: Array, allowed: Array, subject: str, other: str, covers: tuple[Figure, ...]
) -> Check:
    """A NaN gap is a probe at which nothing could be compared."""
    excess = np.abs(gaps) / allowed
    if np.isnan(excess).all():
        detail = f"{subject} could not be compared with {other}, which is not finite."
        return Check(name, Verdict.INCONCLUSIVE, detail, covers)
    worst = np.nanargmax(excess)
    sizes = float(abs(gaps[worst])), float(allowed[worst])
    if excess[worst] <= 1:
        return Check(name, Verdict.AGREE, f"{subject} equals {other}.", covers, *sizes)
    detail = f"{subject} differs from {other}, by {sizes[0]:.3g} in the log."
    return Check(name, Verdict.DISAGREE, detail, covers, *sizes)


def _probes(density: Density, bulk: Bulk, widths: Array, furthest: float) -> Array:
    """Along a slant that changes from probe to probe, so that every parameter is tried."""
    slants = np.random.default_rng(0).choice([-1, -0.6, 0.7, 1], (len(widths), density.size))
    slants[:, 0] = 1
    steps = widths[:, None] * slants * bulk.scale
    limit = np.where(density.space.curved, furthest, np.inf)
    return np.asarray(bulk.centre + steps.clip(-limit, limit))


def _for(part: BuiltInModel, density: Density, points: Array) -> Array:
    """The same points for a part of the data, which may rule out less."""
    return points if part.space == density.space else part.to_free(density.values(points))


def _is_cut_short(model: BuiltInModel, values: Array) -> bool:
    """Whether SciPy finds the data possible just below a bound that they are said to set."""
    for own, declared in zip(model.space, model.prior.constraints, strict=True):
        if own.constraint != declared:
            below = values.copy()
            below[model.space.columns([own.name])] = own.ranges[0].lower * (1 - _NUDGE)
            if np.isfinite(model.twin_log_likelihoods(below[None]).sum()):
                return True
    return False


def _rows(model: BuiltInModel) -> str:
    return "1 row" if model.rows == 1 else f"{model.rows:,} rows"
