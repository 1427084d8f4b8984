"""A family whose sufficient statistics do not survive censoring: the gamma and the lognormal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import Caveat
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.gamma import KnownShape
from bayescheck.models.families.lifetimes import censored_in, layouts_of
from bayescheck.models.families.lognormal import OfLogs
from bayescheck.models.families.rowwise import Kept, RowKernel, Rowwise, distinct
from bayescheck.models.kernels import Kernel
from bayescheck.models.libraries import Frozen, Tensor
from bayescheck.models.model import ImproperError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.priors.joint import JointPrior

if TYPE_CHECKING:
    from bayescheck.models.point import Point


@dataclass(frozen=True)
class Survivors(RowKernel):
    """The kernel of the rows that ended, times the chance that each other lasted so long."""

    family: Any
    ended: Kernel
    times: Array
    repeats: Array
    guess: Array
    left_out: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return tuple(self.guess)

    @property
    def information(self) -> Sequence[Numbers]:
        return (1 + self.repeats.sum(),) * len(self.guess)

    @property
    def offset(self) -> float:
        return self.left_out

    def terms(self, *values: Numbers) -> Array:
        lasted = self.repeats * self.family.sampling({}, *values).logsf(self.times)
        return np.concatenate([self.ended.log_likelihood(*values), lasted], axis=-1)

    def centred(self, *points: Point) -> Tensor:
        lasted = self.family.log_survival(self.times, *(point.value for point in points))
        return self.ended.centred(*points) + (self.repeats * lasted).sum()


@dataclass(frozen=True)
class Censored(Rowwise):
    whole: AnyFamily

    @property
    def space(self) -> ParameterSpace:  # type: ignore[override]
        return self.whole.space

    @property
    def layouts(self) -> Any:  # type: ignore[override]
        return layouts_of(self.whole.layouts[0]["values"])

    @property
    def constants(self) -> dict[str, Any]:
        return self.whole.constants

    @property
    def enough_data(self) -> str:  # type: ignore[override]
        return f"{self.whole.enough_data}, not censored"

    def defaults(self, stats: Kept | None) -> tuple[str, ...]:
        return self.whole.defaults(None)

    def statistics(self, data: Columns) -> Kept:
        x, censored, whole = data["values"], censored_in(data), self.whole
        ended, rough = whole.statistics({"values": x[~censored]}), whole.statistics({"values": x})
        rows, _, repeats = distinct({"values": x[censored]})
        guess, offset = np.array(whole.kernel(rough).anchor), whole.level(ended) + ended.log_base
        kernel = Survivors(whole, whole.kernel(ended), rows["values"], repeats, guess, offset)
        return _Ended(float(len(x)), kernel=kernel, distinct=len(repeats), ended=ended)

    def vet(self, prior: JointPrior, stats: Any, mle: Array) -> list[Caveat]:
        """A lower bound cannot hold an improper prior in, so the other rows have to."""
        try:
            self.whole.closed_form(prior, stats.ended)
        except ImproperError:
            raise self.improper(prior) from None
        return []

    def observe(self, data: Columns, *values: Tensor) -> None:
        self.whole.observe(data, *values)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return self.whole.sampling(data, *values)


@dataclass(frozen=True)
class _Ended(Kept):
    ended: Any = None


def for_roles(family: AnyFamily, roles: Any) -> AnyFamily:
    """The family that takes these columns."""
    is_wrapped = type(family) is KnownShape or isinstance(family, OfLogs)
    return Censored(family) if is_wrapped and "censored" in roles else family
