"""The prior on a structured population's hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import unknown
from bayescheck.models.libraries import Tensor, pymc
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Constraint, ParameterSpace
from bayescheck.models.populations.structured.structure import Structure
from bayescheck.models.populations.structured.table import GroupData
from bayescheck.models.priors.text import PriorText
from bayescheck.models.regression.prior_text import variable_name
from bayescheck.models.regression.priors import Coefficients, Stacked

if TYPE_CHECKING:
    from bayescheck.models.point import Point

type Order = tuple[tuple[int, int], ...]
"""Pairs of hyperparameters, of which the first is the smaller."""

_NORMALS = {REAL: "Normal", POSITIVE: "LogNormal", UNIT: "LogitNormal"}
_WEAK = 2.5
"""The sd of a covariate's effect, for one sd of a number or for one level of a factor."""


@dataclass(frozen=True, eq=False)
class Hyperprior(Coefficients):
    order: Order = ()
    """It tells the components apart. Without it, every relabelling would be another mode."""

    @classmethod
    def from_texts(
        cls, space: ParameterSpace, texts: Mapping[str, str], order: Order
    ) -> Hyperprior:
        priors = []
        for one in space:
            alone = ParameterSpace.of(x=one.ranges[0])
            bound: Any = PriorText(f"x ~ {texts[one.name]}", alone).bind({})
            priors.append(bound.priors[0])
        names = tuple(map(variable_name, space.names))
        supports = tuple(prior.support for prior in priors)
        return cls(names, tuple(priors), supports, labels=space.names, order=order)

    @classmethod
    def read(cls, space: ParameterSpace, text: str) -> Hyperprior:
        """From its own `str`."""
        clauses = text.split("; ")
        count, place = len(space.names), space.names.index
        texts = {
            name: x.rpartition(" ~ ")[2] for name, x in zip(space.names, clauses, strict=False)
        }
        pairs = (clause.split(" < ") for clause in clauses[count:])
        return cls.from_texts(space, texts, tuple((place(low), place(high)) for low, high in pairs))

    def __str__(self) -> str:
        clauses = [f"{name} ~ {text}" for name, text in self.texts.items()]
        return "; ".join(
            [*clauses, *(f"{self.labels[i]} < {self.labels[j]}" for i, j in self.order)]
        )

    @property
    def texts(self) -> dict[str, str]:
        return dict(zip(self.labels, map(str, self.priors), strict=True))

    @cached_property
    def graph(self) -> _Ordered:
        smaller, larger = np.array(self.order, float).reshape(-1, 2).T
        return _Ordered(self.stacked, smaller, larger)

    def twin_logpdf(self, *values: Array) -> Array:
        is_ordered = np.all([values[i] <= values[j] for i, j in self.order], axis=0)
        return np.where(is_ordered, super().twin_logpdf(*values), -np.inf)

    def variables(self) -> list[Tensor]:
        found, pm = super().variables(), pymc()
        for i, j in self.order:
            name = f"{self.names[i]} < {self.names[j]}"
            pm.Potential(name, pm.math.switch(found[i] <= found[j], 0.0, -np.inf))
        return found


@dataclass(frozen=True)
class _Ordered:
    stacked: Stacked
    smaller: Array
    larger: Array

    @property
    def names(self) -> tuple[str, ...]:
        return self.stacked.names

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.stacked.constraints

    def log_density(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        low, high = (points[0].value[x.astype("int64")] for x in (self.smaller, self.larger))
        return self.stacked.log_density(*points) + pt.switch(pt.all(low <= high), 0.0, -np.inf)


def unit_of(structure: Structure, data: GroupData, rows: Numbers) -> float:
    """A large difference between groups, on the scale on which covariates and parents act."""
    if structure.link != REAL:
        return 1.0
    default = structure.population.default_hyperpriors(data.x, data.size, rows)["tau"]
    prior: Any = PriorText(default, ParameterSpace.of(tau=structure.space.ranges[1])).bind({})
    return float(dict(prior.priors[0].components[0].arguments)["sigma"])


def default_texts(
    structure: Structure, data: GroupData, rows: Numbers, centre: Array, widths: Array
) -> dict[str, str]:
    """The first component has the single population's. Each further one has Normals on its free
    coordinates, with this centre and these widths."""
    space, unit = structure.space, unit_of(structure, data, rows)
    texts = [
        f"{_NORMALS[support]}({float(place)!r}, {float(width)!r})"
        for support, place, width in zip(space.ranges, centre, widths, strict=True)
    ]
    plain = structure.population.default_hyperpriors(data.x, data.size, rows)
    texts[0], texts[structure.components] = plain.values()
    is_indicator = [len(np.unique(column[:1000])) <= 2 for column in data.design.T]
    scales = np.where(is_indicator, np.ptp(data.design, axis=0), data.design.std(axis=0))
    texts[3 * structure.components - 1 :] = [
        *[f"HalfNormal({unit!r})"] * structure.is_nested,
        *(f"Normal(0, {_WEAK * unit / float(scale)!r})" for scale in scales),
    ]
    return dict(zip(space.names, texts, strict=True))


def stated_texts(structure: Structure, text: str) -> dict[str, str]:
    """The clauses of a `--hyperprior`. One with no name is on the mean."""
    names, found = structure.space.names, {}
    for clause in filter(str.strip, text.split(";")):
        name, _, prior = clause.rpartition("~")
        if (name := name.strip() or names[0]) not in names:
            raise unknown("hyperparameter", name, names)
        found[name] = prior.strip()
    return found
