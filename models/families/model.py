"""A family, a prior and data: the model behind `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from bayescheck.models.columns import LARGEST_COUNT, Array, Columns
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.statistics import Totals
from bayescheck.models.kernels import Kernel
from bayescheck.models.libraries import Tensor
from bayescheck.models.model import (
    SUBSAMPLE,
    BuiltInModel,
    ImproperError,
    cancellation,
    sample_of_rows,
    uneven_thirds,
)
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.priors.joint import GraphPrior, JointPrior, Separate

_MOST_ROWS_FOR_A_GRID = 2_000
"""Distinct ones. Two integrals in two dimensions visit each some 200,000 times."""


@dataclass(frozen=True)
class Data:
    """The statistics that every answer rests on, and what they can be held to."""

    statistics: Totals
    rows: Columns | None = None
    """None if they stayed on a cluster, or if the statistics were simulated."""
    subsample: Columns | None = None
    batches: Sequence[Totals] = ()
    """Where the rows are not at hand: the statistics that were added up."""

    def __post_init__(self) -> None:
        if self.statistics.n > LARGEST_COUNT:
            raise InputError(f"The counts add up to {self.statistics.n:.3g}; the limit is 1e15.")

    @classmethod
    def of(cls, family: AnyFamily, rows: Columns) -> Data:
        return cls(family.statistics(rows), rows, subsample_of(rows))


@dataclass(frozen=True, eq=False)
class FamilyModel(BuiltInModel):
    family: AnyFamily
    prior: JointPrior
    data: Data

    @property
    def statistics(self) -> Totals:
        return self.data.statistics

    def given(self, statistics: Totals) -> Self:
        return replace(self, data=Data(statistics))

    def updated(self, data: Data) -> Self:
        """On more data. A default prior that followed the scale of the old follows theirs."""
        if not (self.family.needs_rows and isinstance(self.prior, Separate)):
            return replace(self, data=data)
        defaults = (self.family.prior("", one.statistics) for one in (self.data, data))
        old, new = (cast(Separate, default).priors for default in defaults)
        triples = zip(self.prior.priors, old, new, strict=True)
        priors = tuple(fresh if own == stale else own for own, stale, fresh in triples)
        return replace(self, prior=replace(self.prior, priors=priors), data=data)

    @cached_property
    def graph_prior(self) -> GraphPrior:
        return self.family.graph_prior(self.prior, self.statistics)

    @cached_property
    def space(self) -> ParameterSpace:
        return self.family.space.constrained(self.family.constraints(self.prior, self.statistics))

    @cached_property
    def stiffness(self) -> Array | None:
        return self.family.stiffness(self.prior, self.statistics)

    @property
    def starts(self) -> list[Array]:
        points = (self.to_free(np.array(x)) for x in self.family.guesses(self.statistics))
        return [point for point in points if np.isfinite(point).all()]

    @property
    def is_costly(self) -> bool:
        return getattr(self.statistics, "distinct", 0) > _MOST_ROWS_FOR_A_GRID

    @cached_property
    def likelihood(self) -> Kernel:
        return self.family.kernel(self.statistics)

    @cached_property
    def offset(self) -> float:
        return float(self._at_anchor + self.family.log_base(self.statistics))

    @cached_property
    def closed_form(self) -> Posterior | None:
        exact = self.family.closed_form(self.prior, self.statistics)
        if exact is None or exact.log_evidence is None:
            return exact
        log_evidence = exact.log_evidence + self.family.log_base(self.statistics)
        return replace(exact, log_evidence=log_evidence)

    @cached_property
    def mle(self) -> Array:
        return np.array(self.family.mle(self.statistics), dtype=float)

    @cached_property
    def tail_indices(self) -> dict[str, float]:
        if not isinstance(self.prior, Separate):
            return {}
        priors = dict(zip(self.space.names, self.prior.priors, strict=True))
        return self.family.tail_indices(priors, self.statistics)

    def vetted(self) -> list[Caveat]:
        """What there is to say before any route is taken. Refuses an improper posterior."""
        caveats = self.family.vet(self.prior, self.statistics, self.mle)
        for name, index in self.tail_indices.items():
            if index <= 0:
                raise ImproperError(
                    f"The posterior is improper: these data do not keep {name} from growing "
                    f"without limit, and nor does its prior. Give {name} a proper prior."
                )
        pairs = zip(self.family.space, getattr(self.prior, "priors", ()), strict=False)
        for parameter, prior in pairs:
            is_real = parameter.constraint == REAL
            if is_real and not prior.proper and prior.power_at_zero <= -1:
                raise ImproperError(
                    f"The posterior is improper: the prior's mass near {parameter.name} = 0 is "
                    "infinite, and no data rule that value out. Give it a proper prior."
                )
        return caveats

    def improper(self) -> ImproperError:
        return self.family.improper(self.prior)

    @property
    def rows(self) -> int:
        return _length(self.data.rows or {})

    @cached_property
    def subsample(self) -> Self:
        rows = self.data.subsample
        if rows is None or rows is self.data.rows:
            return self
        return replace(self, data=Data.of(self.family, rows))

    @property
    def batches(self) -> list[Self]:
        if (rows := self.data.rows) is None:
            return list(map(self.given, self.data.batches))
        parts = ({role: x[part] for role, x in rows.items()} for part in uneven_thirds(self.rows))
        return [self.given(self.family.statistics(part)) for part in parts]

    def twin_log_likelihoods(self, values: Array) -> Array:
        assert self.data.rows is not None
        return self.family.log_likelihoods(self.data.rows, *self.space.split(values[:, None]))

    def rounding(self, values: Array) -> Array:
        own = self.family.rounding(self.data.rows or {}, *self.space.split(values[:, None]))
        return np.asarray(np.full(len(values), self.evidence_rounding) + own)

    @cached_property
    def evidence_rounding(self) -> float:
        """The log evidence is a small difference of terms as large as n log n."""
        terms = abs(self._at_anchor) + abs(self.family.log_base(self.statistics))
        size = self.statistics.size + self.prior.strength
        return float(4 * np.finfo(float).eps * terms + cancellation(size))

    def plain(self) -> Any:
        model = super().plain()
        for parameter, declared in zip(self.space, self.prior.constraints, strict=True):
            if parameter.constraint != declared and parameter.name in map(str, model.free_RVs):
                # The data rule out part of the prior, and perhaps PyMC's own start with it.
                model.set_initval(model[parameter.name], parameter.ranges[0].to_value(0.0))
        return model

    def observe(self, *values: Tensor) -> None:
        assert self.data.rows is not None
        self.family.observe({role: x.copy() for role, x in self.data.rows.items()}, *values)

    @cached_property
    def _at_anchor(self) -> float:
        return self.family.level(self.statistics)


def subsample_of(rows: Columns, most: int = SUBSAMPLE) -> Columns:
    if _length(rows) <= most:
        return rows
    chosen = sample_of_rows(_length(rows), most)
    return {role: column[chosen] for role, column in rows.items()}


def _length(rows: Columns) -> int:
    return max(map(len, rows.values()), default=0)
