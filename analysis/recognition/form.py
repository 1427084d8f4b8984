"""Put the factors together, and hold their product to the density."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.density import Bulk, Density, along
from bayescheck.analysis.recognition.arrays import fit_array
from bayescheck.analysis.recognition.factor import Factor, NoClosedFormError
from bayescheck.analysis.recognition.gaussian import Gaussian, scaled_factor
from bayescheck.analysis.recognition.scalars import Betas, Gammas
from bayescheck.analysis.residual import MULTIVARIATE_PRECISION, Residual, residual
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, ParameterSpace, Support
from bayescheck.models.posterior import Posterior, product_of

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

MOST_COORDINATES = 3000
"""The Normal's precision is a dense matrix."""

_SCALAR_PRECISION = 1e-9
"""Relative: how well a few slopes fix a scalar's parameters."""
_MOST_MARKED = 16
_FAR = 1e7
"""In widths."""
_SCATTERED = 120
_FURTHEST = 6.0
"""In sds, for probes scattered over the form itself."""


@dataclass(frozen=True)
class Form:
    space: ParameterSpace
    factors: Sequence[Factor]
    found: Residual

    @property
    def claims(self) -> dict[Any, Any]:
        keys = (factor.posterior.space.variables for factor in self.factors)
        return {
            key if key[1:] else key[0]: f.claim for key, f in zip(keys, self.factors, strict=True)
        }

    @property
    def check(self) -> Check:
        return replace(self.found.check("The closed form", "posterior"), name="closed form")

    @property
    def texts(self) -> list[str]:
        return [factor.posterior.text or "" for factor in self.factors]

    @property
    def posterior(self) -> Posterior:
        parts = [factor.posterior for factor in self.factors]
        order = np.argsort(self.space.columns([v for part in parts for v in part.space.variables]))
        marginals = [marginal for part in parts for marginal in part.marginals]
        draws = [part.draw for part in parts if part.draw]

        def draw(count: int, rng: np.random.Generator) -> Array:
            return np.hstack([one(count, rng) for one in draws])[:, order]

        return Posterior(
            "closed-form",
            self.space,
            tuple(marginals[i] for i in order) if len(marginals) == len(order) else (),
            log_evidence=self.found.constant,
            log_density=product_of(parts, self.space),
            draw=draw if len(draws) == len(parts) else None,
            evidence_rounding=self.found.tolerance,
            text="; ".join(self.texts),
        )


def recognised(model: UserModel) -> Form | None:
    start, also = model.possible_start, list(model.prior_points)
    return recognise(model.density, start, model.marks, also, model.precision)


def recognise(
    density: Density,
    start: Array,
    marks: Sequence[Array],
    also: Sequence[Array] = (),
    precision: float = 0.0,
) -> Form | None:
    """A density can depart from a form that fits its bulk, so it is probed too at the `marks` on
    each axis, and at the points `also`."""
    if density.size > MOST_COORDINATES or density.space.whole.any():
        return None
    try:
        with np.errstate(all="ignore"):
            factors, peak, scattered = _guess(density, start.copy())
    except NoClosedFormError:
        return None
    log_density = product_of([factor.posterior for factor in factors], density.space)
    is_simple = density.space.is_box and density.space.curved.sum() in (
        density.size,
        density.size - 1,
    )
    precision = max(precision, _SCALAR_PRECISION if is_simple else MULTIVARIATE_PRECISION)
    bulk = Bulk(
        peak, np.minimum(density.local_scale(peak), np.where(density.space.curved, 1, np.inf))
    )
    also = [*scattered, *also]
    for axis, places in enumerate(marks if density.size <= _MOST_MARKED else ()):
        also += list(
            along(axis, peak, places[np.abs(places - peak[axis]) < _FAR * bulk.scale[axis]])
        )
    found = residual(density, log_density, bulk, precision, also)
    return Form(density.space, factors, found) if found.verdict is Verdict.AGREE else None


def _guess(density: Density, point: Array) -> tuple[list[Factor], Array, Array]:
    """The factors, their peak, and points scattered over them."""
    space, factors = density.space, []
    real, positive, unit = (_ranging_over(space, support) for support in (REAL, POSITIVE, UNIT))
    reals, positives, units = (_axes(space, part) for part in (real, positive, unit))
    arrays = [v.name for v in space if v.name not in (real + positive + unit).variables]
    if any(space[name].is_box for name in arrays):
        raise NoClosedFormError
    exponents = np.zeros((len(reals), len(positives)))
    if len(reals):
        normal = Gaussian.fit(density, point, reals)
        exponents, point[reals] = normal.exponents(density, point, reals, positives), normal.mean
        normal = Gaussian(
            normal.mean, np.exp(exponents @ point[positives] / 2)[:, None] * normal.root
        )
    for name in arrays:
        own = space.coordinates([name])
        factor, point[own] = fit_array(density.given([name], point), point[own])
        factors.append(factor)
    betas = Betas.fit(density, point, units)
    # At its mean, a Normal leaves the root of its precision in the density of the scales.
    gammas = Gammas.fit(density, point, positives, exponents.sum(axis=0) / 2)
    if ((exponents != 0) & (exponents != gammas.power)).any():
        raise NoClosedFormError
    point[units], point[positives] = betas.peak, gammas.peak
    for part, fitted in ((unit, betas), (positive, gammas)):
        factors += [fitted.factor(part.select([v]), part.columns([v])) for v in part.variables]
    rng = np.random.default_rng(0)
    ways = rng.normal(size=(_SCATTERED, density.size))
    ways *= rng.uniform(1, _FURTHEST, (_SCATTERED, 1)) / np.linalg.norm(ways, axis=1, keepdims=True)
    steps = ways * np.minimum(density.local_scale(point), 1)
    if len(reals):
        stretch = np.exp(-exponents @ point[positives] / 2)
        steps[:, reals] = ways[:, reals] @ normal.root.T * stretch
        for block in normal.blocks(real):
            columns = real.columns(block.variables)
            factors.append(
                scaled_factor(
                    normal.part(columns), block, exponents[columns], gammas, positive, space
                )
                if exponents[columns].any()
                else normal.part(columns).factor(block)
            )
    return factors, point, point + steps


def _ranging_over(space: ParameterSpace, support: Support) -> ParameterSpace:
    return ParameterSpace(tuple(v for v in space if v.is_box and set(v.ranges) == {support}))


def _axes(space: ParameterSpace, part: ParameterSpace) -> Array:
    return space.coordinates(part.variables) if part.variables else np.empty(0, dtype=int)
