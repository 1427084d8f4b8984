"""The ways to a posterior that quadrature may not reach, with importance sampling among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescheck.analysis.batched import batched
from bayescheck.analysis.density import Bulk, Density
from bayescheck.analysis.optimum import Optimum, climb_from
from bayescheck.analysis.references import solve
from bayescheck.analysis.references.importance import weighing
from bayescheck.analysis.references.importance.adaptation import Source, adapted
from bayescheck.analysis.references.importance.cells import cells_around
from bayescheck.analysis.references.importance.columns import SCRAMBLES, USUAL_TAIL
from bayescheck.analysis.references.importance.proposal import Component
from bayescheck.analysis.references.importance.weighing import Stream, Weighing
from bayescheck.analysis.references.over_sigma import over_sigma
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.search import MOST_PEAKS, MOST_SCANNED, NEGLIGIBLE_PEAK, find_peaks
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Mode
from bayescheck.models.model import Model
from bayescheck.models.posterior import LocalMode, Posterior

_WEIGHTLESS = 1e-12
_AT_BOUND = 1e-4
"""In the posterior's widths."""
_NARROW_RIDGE = 8.0
"""A marginal sd over a conditional one. Past this, NUTS adapts to correlations from the start."""
_TOO_NARROW_FOR_A_GRID = 15.0


@dataclass(frozen=True)
class WeighedRoutes(Routes):
    seed: int = 0
    tail: float = USUAL_TAIL
    """The probability beyond each end of the interval that will be printed."""

    @cached_property
    def starts(self) -> list[Array]:
        """Past two parameters: the data's guess, the prior's centre, and the model's own."""
        if self._is_small:
            return super().starts
        guesses = np.transpose([(x[0], x[:2][-1]) for x in self.model.landmarks])
        return [*guesses, *self.model.starts]

    @cached_property
    def all_peaks(self) -> Sequence[Optimum]:
        if self.model.is_local:
            return climb_from(self.density, self.starts)
        return find_peaks(self.density, self.density, self.starts, self.model.landmarks)

    @cached_property
    def peaks(self) -> list[Optimum]:
        found = self.all_peaks
        return [peak for peak in found if peak.log_mass > found[0].log_mass - NEGLIGIBLE_PEAK]

    @cached_property
    def heights(self) -> Density:
        """The density, for work that needs no gradient."""
        return batched(self.model, self.density, self.peaks[0].point)

    @cached_property
    def reference(self) -> Posterior | None:
        return self.model.closed_form or over_sigma(self.model) or self.by_integration

    @cached_property
    def by_integration(self) -> Posterior | None:
        if self._is_small and self.narrowness < _TOO_NARROW_FOR_A_GRID:
            integrated = solve.by_quadrature(self.model, self.density)
            if integrated.error <= solve.TRUSTED_ERROR:
                return integrated
        return self.by_importance

    @cached_property
    def by_importance(self) -> Posterior | None:
        """Its marginals are those of `weighed`."""
        if self.doubt is not None:
            return None
        found, space = self.weighed(), self.model.space
        assert found is not None
        modes = [
            LocalMode(self._values(peak.point), float(mass), self._column(axis), cell)
            for (peak, axis, cell), mass in zip(self._cells, found.masses, strict=True)
            if mass > solve.MINOR_MODE
        ]
        return Posterior(
            "importance",
            space,
            mode=self._mode,
            log_evidence=found.log_integral + (self.model.offset or 0),
            evidence_error=found.log_integral_error,
            local_modes=tuple(modes) if modes[1:] else (),
        )

    @cached_property
    def doubt(self) -> str | None:
        """Why importance sampling cannot be trusted for the parameters, if it cannot."""
        if self.density.size > MOST_SCANNED:
            return f"it reaches {MOST_SCANNED} parameters, and this model has {self.density.size}"
        if len(self.all_peaks) >= MOST_PEAKS:
            return f"the search stopped at {MOST_PEAKS} modes, and there may be more"
        if (found := self.weighed()) is None:
            return "none of its points has any weight"
        if not found.has_light_weights:
            return f"its weights have a Pareto k of {found.pareto_k:.2f} (limit 0.7)"
        for name in self.model.space.names:
            if name not in found.marginals or not weighing.has_quantiles(found.marginals[name]):
                return (
                    f"its {found.count:,} points are worth only {found.effective:,.0f}, too few "
                    f"for the quantiles of {name}"
                )
        return None

    def weighed(self, first: int = 0) -> Weighing | None:
        """Of the outputs from the `first` scalar on."""
        if first not in self._weighings:
            outputs, streams = (
                self.model.outputs,
                self._streams(SCRAMBLES, np.random.default_rng([self.seed, 2])),
            )
            wanted = np.arange(first, len(outputs.names))
            cells = [] if first else [cell for *_, cell in self._cells]
            cost = self.heights.cost
            self._weighings[first] = (
                weighing.weigh(streams, outputs, wanted, cells, cost, self.tail)
                if streams
                else None
            )
        return self._weighings[first]

    @property
    def is_weighed(self) -> bool:
        return self.reference is not None and self.reference.method == "importance"

    def joint_rows(self, count: int) -> tuple[Array, float] | None:
        """Equally weighted rows of the outputs, and how many independent draws they are worth."""
        rng, is_trusted = np.random.default_rng([self.seed, 3]), self._is_trusted
        if not (is_trusted and (streams := self._streams(1, rng))):
            return None
        return weighing.resampled(streams[0], count, rng)

    def weighted(self, count: int, seed: int) -> tuple[Array, Array]:
        """The values and weights of a scrambled sequence that no figure has come from."""
        _, values, logs = self._streams(1, np.random.default_rng([self.seed, 4, seed]))[0](count)
        weights = np.exp(logs - logs.max())
        is_kept = weights > _WEIGHTLESS
        return values[is_kept], weights[is_kept] / weights[is_kept].sum()

    @cached_property
    def narrowness(self) -> float:
        """The most that knowing the other parameters narrows one, at the heaviest peak."""
        if self.density.size == 1:
            return 1.0
        root = Component.at(self.density, self.peaks[0]).root
        return float((np.linalg.norm(root, axis=1) / self.peaks[0].scale).max())

    @property
    def is_correlated(self) -> bool:
        is_whitened = self.density.stiffness is not None and len(self.peaks) == 1
        return (
            not is_whitened
            and self.density.size <= MOST_SCANNED
            and self.narrowness > _NARROW_RIDGE
        )

    def bulk(self, reference: Posterior | None) -> Bulk:
        if self.density.stiffness is None or not (reference and reference.marginals):
            return super().bulk(
                reference if self._is_small and reference and reference.marginals else None
            )
        # A marginal's width would lead far off a ridge, and a funnel's peak is not in its bulk.
        centre = self.peaks[0].point
        if self.model.space.is_box:
            centre = super().bulk(reference).centre
        return Bulk(centre, self.density.local_scale(centre))

    @property
    def _is_trusted(self) -> bool:
        """Whether the streams of points stand for the posterior."""
        return self.doubt is None

    @property
    def _is_small(self) -> bool:
        return solve.has_a_grid(self.model)

    @cached_property
    def _weighings(self) -> dict[int, Weighing | None]:
        return {}

    @cached_property
    def _source(self) -> Source:
        rng = np.random.default_rng([self.seed, 1])
        return adapted(self.density, self.heights, self.peaks, rng)

    @cached_property
    def _cells(self) -> list[tuple[Optimum, int, Array]]:
        return cells_around(self.density, self.peaks)

    def _streams(self, count: int, rng: np.random.Generator) -> list[Stream]:
        is_in_reach = self.density.size <= MOST_SCANNED
        return [weighing.stream_of(self._source, rng) for _ in range(count * is_in_reach)]

    @cached_property
    def _mode(self) -> Mode | None:
        """By SciPy, from the peaks. None if it finds no point at which to stop."""
        density = self.density if self.model.mode_is_of_free_coordinates else self.density.natural
        best = climb_from(density, [peak.point for peak in self.peaks])[0]
        if not best.converged:
            return None
        point, space = np.array(self._values(best.point)), self.model.space
        peak = self.peaks[0]
        widths = np.abs(
            np.subtract(self._values(peak.point + peak.scale), self._values(peak.point))
        )
        bounds = np.array([(support.lower, support.upper) for support in space.ranges]).T
        is_at = np.abs(bounds - point) < _AT_BOUND * widths
        point = np.where(is_at[0], bounds[0], np.where(is_at[1], bounds[1], point))
        return Mode("boundary" if is_at.any() else "interior", tuple(point.tolist()))

    def _values(self, point: Array) -> tuple[float, ...]:
        return tuple(self.density.values(point)[0, : len(self.model.space.names)].tolist())

    def _column(self, axis: int) -> int:
        """The scalar that a free coordinate moves most."""
        peak = self.peaks[0]
        step = peak.scale * (np.arange(self.density.size) == axis)
        space = self.model.space
        (name,) = (v for v in space.variables if axis in space.coordinates([v]))
        own = space.columns([name])
        moves = np.subtract(self._values(peak.point + step), self._values(peak.point))
        return int(own[np.abs(moves[own]).argmax()])


def routes_to(model: Model, seed: int = 0, tail: float = USUAL_TAIL) -> Routes:
    """For a model of our own."""
    is_stiff = model.stiffness is not None
    is_plain = solve.has_a_grid(model) or model.closed_form is not None
    return Routes(model) if is_plain and not is_stiff else WeighedRoutes(model, seed, tail)
