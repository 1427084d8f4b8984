"""A structured population as it was learnt: all that it takes to apply it to other groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.populations.population import Population
from bayescheck.models.populations.structured.structure import Structure


@dataclass(frozen=True)
class Predictors:
    """What is known of each group besides its data."""

    sizes: Array
    """What a trend with size would follow."""
    size_name: str
    parents: Array | None = None
    """Numbered from 0."""
    names: tuple[str, ...] = ()
    design: Array | None = None
    """Group by covariate."""

    @property
    def trend(self) -> str:
        return f"log({self.size_name})"

    def matrix(self, size_range: list[float] | None) -> Array:
        """With a range, the log size comes last. A trend is not followed beyond that range."""
        columns = [np.empty((len(self.sizes), 0)) if self.design is None else self.design]
        columns += (
            [np.log(self.sizes.clip(size_range[0], size_range[1]))[:, None]] if size_range else []
        )
        return np.hstack(columns)


@dataclass(frozen=True)
class Shape:
    """Each field is a plain JSON value."""

    components: int
    has_parents: bool
    covariates: list[str]
    centres: list[float]
    """The covariates' means, at which a component has its stated mean."""
    size_trend: bool
    """If so, the last covariate is the log of the size."""
    size_range: list[float] | None
    gain: float
    """In the log likelihood, from the components and the trend that were found."""
    location: list[float]
    covariance: list[list[float]]
    """A Normal picture of the hyperparameters, in the coordinates of `picture_space`."""

    def structure(self, population: Population) -> Structure:
        return Structure(population, self.components, self.has_parents, tuple(self.covariates))

    def design(self, predictors: Predictors) -> Array:
        return np.asarray(predictors.matrix(self.size_range) - self.centres)

    def sequence(self, population: Population, count: int, seed: int) -> tuple[Array, Array]:
        """Evenly spread rows of hyperparameters, and their weights."""
        structure, stats = self.structure(population), scipy_stats()
        normal: Any = stats.qmc.MultivariateNormalQMC(self.location, self.covariance, rng=seed)
        values = picture_space(structure).to_values(normal.random(count))
        values = np.where([x == POSITIVE for x in structure.space.ranges], np.abs(values), values)
        values = values[structure.split(values).shares[:, 0] > 0]
        return values, np.full(len(values), 1 / len(values))


def picture_space(structure: Structure) -> ParameterSpace:
    """A spread stays as it is, since its log has a long tail where it may be near 0."""
    later = enumerate(structure.space.ranges)
    ranges = [REAL if x == POSITIVE and i >= structure.components else x for i, x in later]
    return structure.space.constrained(ranges)
