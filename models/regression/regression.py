"""What every regression shares: a link from design @ coefficients to a family's first parameter.

The link is that parameter's free coordinate: the identity, the log or the logit.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import Caveat, InputError, listed
from bayescheck.models.families.family import AnyFamily, Family
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc
from bayescheck.models.parameters import REAL, UNIT, Parameter, ParameterSpace, Support
from bayescheck.models.priors.joint import GraphPrior, JointPrior
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.regression.design import INTERCEPT, Design
from bayescheck.models.regression.prior_text import Defaults, prior_of
from bayescheck.models.regression.priors import EVERY, Coefficients, Conjugate
from bayescheck.models.scatter import Scatter

_LARGEST_SIZE = 1e30
"""Of a column. Much past this, powers of a coefficient's sd leave the range of floats."""
_EXTREME = 1e150
"""Past this rate or these odds, neither SciPy nor the kernels keep to the formula."""
_ONE_SD = np.array([0.16, 0.84])


@dataclass(frozen=True)
class Regression[S: Totals](Family[S]):
    response: AnyFamily
    design: Design

    def __post_init__(self) -> None:
        taken = [*self.others.names, EVERY, *self.design.names]
        for name in self.design.names:
            if taken.count(name) > 1:
                raise InputError(f"Two parameters would be called {name}. Rename the column.")

    @abstractmethod
    def columns(self, stats: S) -> Scatter:
        """Of the design matrix."""

    @abstractmethod
    def default_texts(self, stats: S) -> Defaults: ...

    @cached_property
    def space(self) -> ParameterSpace:  # type: ignore[override]
        return ParameterSpace(tuple(map(Parameter, self.design.names))) + self.others

    @property
    def others(self) -> ParameterSpace:
        return ParameterSpace(self.response.space.parameters[1:])

    @property
    def count(self) -> int:
        """Of the coefficients."""
        return len(self.design.names)

    @property
    def link(self) -> Support:
        return self.response.space.ranges[0]

    @property
    def layouts(self) -> Any:  # type: ignore[override]
        return self.response.layouts

    @property
    def constants(self) -> dict[str, Any]:
        return self.response.constants

    @property
    def enough_data(self) -> str:  # type: ignore[override]
        return "more rows than coefficients, which the formula does not fit exactly"

    def prior(self, text: str, stats: S) -> JointPrior:
        return prior_of(text, self.design, self.others, self.default_texts(stats))

    def graph_prior(self, prior: JointPrior, stats: S) -> GraphPrior:
        assert isinstance(prior, Coefficients | Conjugate)
        return prior.stacked

    def stiffness(self, prior: JointPrior, stats: S) -> Array:
        rows, count = self.kernel(stats).stiffness, self.count  # type: ignore[attr-defined]
        held = np.zeros((count, rows.shape[1]))
        if isinstance(prior, Conjugate):
            held[:, :count] = np.eye(count) * prior.each.lam**0.5 / prior.landmarks[-1][0]
            return np.vstack([rows, held])
        assert isinstance(prior, Coefficients)
        for i, own in enumerate(prior.priors[:count]):
            if own.support != REAL:  # a log or a logit, of which nothing is known yet
                rows, held[i, i] = rows * (np.arange(rows.shape[1]) != i), 1.0
            elif own.proper:
                held[i, :count] = 2 * prior.weights_of(i) / np.ptp(own.outer_quantiles(_ONE_SD))
        return np.vstack([rows, held])

    def tail_indices(self, priors: Mapping[str, Prior], stats: S) -> dict[str, float]:
        found = self.response.tail_indices(
            {name: priors[name] for name in self.others.names}, stats
        )
        if "sigma" in self.others.names:  # each flat coefficient takes up one row
            loose = (prior for prior in list(priors.values())[: self.count] if not prior.proper)
            flat = -sum(prior.tail_index for prior in loose)
            found["sigma"] = priors["sigma"].tail_index + stats.n - flat
        return found

    def vet(self, prior: JointPrior, stats: S, mle: Array) -> list[Caveat]:
        """Collinear columns are let through only under priors that their user chose."""
        columns, loose = self.columns(stats), np.empty(0, dtype=int)
        require_usual_size(self.design.names, columns)
        if isinstance(prior, Coefficients):
            pairs = zip(prior.priors, prior.stated, strict=False)
            loose = np.flatnonzero([not (own.proper and stated) for own, stated in pairs])
        if len(loose) and (found := columns.columns(loose).first_dependent()):
            raise InputError(
                f"{self._collinear(loose[found].tolist(), columns)} Take it out of the formula, or "
                f"give proper priors, as in '{EVERY} ~ Normal(0, 1)'."
            )
        if found := columns.first_dependent():
            message = (
                f"{self._collinear(found, columns)} There is no MLE, and only the prior parts them."
            )
            return [Caveat("collinear", message)]
        return []

    def response_values(self, data: Columns, *values: Numbers) -> list[Numbers]:
        """The family's parameters for each row, from values with a last axis of 1, or none."""
        coefficients = np.hstack(np.broadcast_arrays(*values[: self.count]))
        return [
            self.link.to_value(coefficients @ self.design.matrix(data).T),
            *values[self.count :],
        ]

    def observe(self, data: Columns, *values: Tensor) -> None:
        math = pymc().math
        linear = math.dot(self.design.matrix(data), math.stack(values[: self.count]))
        inverse = {REAL: lambda x: x, UNIT: math.sigmoid}.get(self.link, math.exp)
        self.response.observe(data, inverse(linear), *values[self.count :])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return self.response.sampling(data, *self.response_values(data, *values))

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        return self.response.residuals(data, outcomes, *self.response_values(data, *values))

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        if not data:
            return 0.0
        first, *others = self.response_values(data, *values)
        is_lost = (self.link != REAL) & ((first < 1 / _EXTREME) | (first > _EXTREME)).any(axis=-1)
        return np.where(is_lost, np.inf, self.response.rounding(data, first, *others))

    def predictive(self, distribution: Any, data: Columns) -> Frozen:
        return None  # it depends on the predictors

    def simulate(self, like: S, rng: np.random.Generator, *values: Numbers) -> S:
        raise InputError("To calibrate a regression, pass its PyMC model: bc.calibrate(r.model).")

    def _collinear(self, found: Sequence[int], columns: Scatter) -> str:
        name, *earlier = (self.design.names[i] for i in found)
        if columns.n < self.count:
            return f"With only {columns.n:,.0f} rows, {name} is a coefficient too many."
        if earlier in ([], [INTERCEPT]):
            return f"{name} is the same in every row."
        return f"The columns are collinear: {name} is a combination of {listed(earlier)}."


def require_usual_size(names: Sequence[str], columns: Scatter) -> None:
    for name, size in zip(names, np.hypot(columns.means, columns.sds), strict=True):
        if size and not 1 / _LARGEST_SIZE <= size <= _LARGEST_SIZE:
            raise InputError(
                f"The size of {name} is about {size:.0e}, and a regression takes "
                f"{1 / _LARGEST_SIZE:.0e} to {_LARGEST_SIZE:.0e}. Change its units."
            )
