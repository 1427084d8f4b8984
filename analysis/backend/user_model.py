"""A user's own `pm.Model` as a compiled density."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescheck.analysis.backend import reparameterise, starts
from bayescheck.analysis.backend.graphs import INTERPRETED, building
from bayescheck.analysis.backend.user_density import compile_outputs, user_density
from bayescheck.analysis.backend.user_graphs import UserGraphs
from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.search import MOST_SCANNED, find_peaks
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.models.model import Model
from bayescheck.models.parameters import ParameterSpace, Support
from bayescheck.models.posterior import Posterior

_WORTH_COMPILING = 20_000
"""A cost at which leaving out the gradient repays a second compilation."""
_ROUND_TRIP = 1e-5
"""Relative: more than rounding can move a value on its way to free coordinates and back."""
_SINGLE_PRECISION = 1e-5
"""The relative error in the shape of a density whose constants were rounded to float32."""


@dataclass(frozen=True)
class Labels:
    """The names of each variable's axes, and the labels along them."""

    dims: Mapping[str, Sequence[str]]
    coords: Mapping[str, Sequence[Any]]

    @classmethod
    def of(cls, model: Any) -> Self:
        dims = {name: list(own) for name, own in model.named_vars_to_dims.items() if all(own)}
        return cls(dims, {k: list(x) for k, x in model.coords.items() if x is not None})


@dataclass(frozen=True, eq=False)
class UserModel(Model):
    graphs: UserGraphs
    density: Density
    derived: ParameterSpace
    """The deterministics that are kept."""
    free: ParameterSpace
    """PyMC's value variables, which hold the free coordinates."""
    prior_points: Array
    """The model's initial point, then draws from its prior."""
    observed: Array
    """Some of the observations' distinct values."""
    is_drawable: bool
    labels: Labels
    notes: tuple[Caveat, ...] = ()
    solution: Posterior | None = None
    """Its closed form, if one is given. It is checked like any other."""
    as_written: UserModel | None = None
    """If this is the same model in other coordinates."""

    @property
    def source(self) -> Any:
        return self.graphs.model

    @property
    def closed_form(self) -> Posterior | None:
        return self.solution

    @property
    def space(self) -> ParameterSpace:
        return self.density.space

    @cached_property
    def outputs(self) -> ParameterSpace:
        return self.space + self.derived

    @property
    def offset(self) -> float:
        return 0.0

    @property
    def precision(self) -> float:
        return _SINGLE_PRECISION if self.graphs.precision == "float32" else 0.0

    @property
    def has_evidence(self) -> bool:
        return self.is_drawable and not self.graphs.cuts_its_prior

    @property
    def starts(self) -> list[Array]:
        return list(self.prior_points)

    @property
    def possible_start(self) -> Array:
        return np.asarray(
            self.prior_points[np.isfinite(self.density.log(self.prior_points)).argmax()]
        )

    @cached_property
    def varying(self) -> list[int]:
        columns = super().varying
        if self.space.is_box:
            return columns
        steps = np.random.default_rng(0).normal(size=(3, self.density.size))
        values = self.density.values(self.possible_start + steps)
        return [i for i in columns if not np.allclose(values[:, i], values[0, i], 1e-12, 0)]

    @property
    def typical(self) -> Array:
        """A row of the outputs at which the density is not zero."""
        return np.asarray(self.density.values(self.possible_start)[0])

    @cached_property
    def marks(self) -> list[Array]:
        """For each axis, where the prior and the data suggest that a peak could be."""
        # A likelihood's narrowest peaks tend to lie at the observations themselves.
        marks = (
            np.append(x, support.to_free(self.observed) if support else [])
            for x, support in zip(self.prior_points.T, self.space.axes, strict=True)
        )
        return [x[np.isfinite(x)] for x in marks]

    @cached_property
    def heights(self) -> Density:
        """The density for work that needs no gradient. If that is costly, it is left out."""
        if self.density.compiled.cost < _WORTH_COMPILING or len(self.density.inputs) > 1:
            return self.density
        shapes = {parameter.name: parameter.shape for parameter in self.outputs}
        compiled, _ = compile_outputs(self.graphs, self.free, shapes, with_gradient=False)
        return replace(self.density, compiled=compiled)

    @cached_property
    def peaks(self) -> list[Optimum]:
        heights = self.heights if self.density.size <= MOST_SCANNED else self.density
        return find_peaks(self.density, heights, self.starts, self.marks)

    @cached_property
    def landmarks(self) -> list[Array]:
        if not self.space.is_box:
            return []
        tops = np.transpose([peak.point for peak in self.peaks])
        return [
            np.array(list(dict.fromkeys(np.append(*x)))) for x in zip(tops, self.marks, strict=True)
        ]

    def to_free(self, values: Array) -> Array:
        values = values[:, : len(self.space.names)]
        if all(self.space.axes):
            return self.space.to_free(values)
        points = np.empty((len(values), self.density.size))
        for point, parts in zip(points, zip(*self.space.split(values), strict=True), strict=True):
            point[:] = self.graphs.free_coordinates(parts)
        return points

    def log_density_of(self, values: Array) -> Array:
        """log p(values, data), for rows of values."""
        points = self.to_free(values)
        heights, inside = np.full(len(points), -np.inf), np.isfinite(points).all(axis=1)
        inside[inside] = self.space.admits(points[inside])
        # A transform may take in what it cannot give back, such as shares that do not add up.
        back = self.density.values(points[inside])[:, : len(self.space.names)]
        given = values[inside, : back.shape[1]]
        allowed = _ROUND_TRIP * (np.abs(given) + np.abs(given).mean(axis=1, keepdims=True))
        inside[inside] = ~(np.abs(back - given) > allowed).any(axis=1)
        heights[inside] = self.density.natural.log(points[inside])
        return heights

    def observing(self, data: Sequence[Array]) -> Self:
        """Given other observations, for a model that was read with `new_data`."""
        density = replace(self.density, inputs=np.concatenate([*map(np.ravel, data), [1.0]]))
        points = starts.with_a_possible_one(density, self.prior_points[:1])[:1]
        return replace(self, density=density, prior_points=points, observed=np.empty(0))

    def within(self, supports: Mapping[str, Sequence[Support]]) -> UserModel:
        """In coordinates that keep these variables inside these intervals."""
        return self._transformed(reparameterise.bounded(self.graphs, supports))

    @property
    def unwrapped(self) -> UserModel:
        """With each angle kept to one turn."""
        angles = reparameterise.on_circles(self.graphs)
        turns = {name: [Support(-np.pi, np.pi)] * self.space[name].size for name in angles}
        return self.within(turns) if turns else self

    @property
    def is_centred(self) -> bool:
        return bool(reparameterise.non_centred(self.graphs))

    @cached_property
    def non_centred(self) -> UserModel | None:
        if not (transforms := reparameterise.non_centred(self.graphs)):
            return None
        message = (
            f"As written the model is too hard to sample, so {', '.join(transforms)} was worked "
            "on in non-centred form. The posterior is the same."
        )
        other = self._transformed(transforms)
        return replace(other, notes=(*self.notes, Caveat("non-centred", message)))

    def own_log_density(self, points: Array) -> Array:
        """PyMC's own `compile_logp`, without the Jacobian."""
        if self.as_written is not None:
            points = self.as_written.to_free(self.density.values(points))
        with building(self.graphs.precision):
            logp = self.source.compile_logp(jacobian=False, mode=INTERPRETED)
        variables = self.source.value_vars
        typed = [
            {v.name: np.asarray(x, v.dtype) for v, x in zip(variables, parts, strict=True)}
            for parts in map(self.free.split, points)
        ]
        return np.array(list(map(logp, typed)), dtype=float)

    def _transformed(self, transforms: Mapping[str, Any]) -> UserModel:
        changed = {self.source[name]: transform for name, transform in transforms.items()}
        graphs = replace(self.graphs, transforms={**self.graphs.transforms, **changed})
        shapes = {parameter.name: parameter.shape for parameter in self.outputs}
        density = user_density(graphs, self.free, shapes)
        other = replace(self, graphs=graphs, density=density, as_written=self.as_written or self)
        points = other.to_free(self.density.values(self.prior_points))
        points = starts.with_a_possible_one(density, points[np.isfinite(points).all(axis=1)])
        return replace(other, prior_points=points)
