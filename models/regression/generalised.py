"""Regressions that have no closed form: logistic, Poisson, negative binomial and Student-t.

The default priors are Normals that follow the columns' scales, after Gelman et al.
(arXiv:0901.4011), so that a change of units or of origin changes nothing.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.models import kernels
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import Caveat, InputError, listed
from bayescheck.models.families.dispersed import ALPHA_PRIOR, Dispersed
from bayescheck.models.families.rowwise import Kept, RowKernel, distinct
from bayescheck.models.families.student_t import NU_PRIOR, HeavyTails, StudentT
from bayescheck.models.linear import least_squares
from bayescheck.models.maximum import maximum
from bayescheck.models.model import ImproperError, cancellation, sample_of_rows
from bayescheck.models.parameters import REAL, Support
from bayescheck.models.priors.joint import JointPrior
from bayescheck.models.regression.kernels import Linked, Logits, Rates
from bayescheck.models.regression.prior_text import Defaults, normal_text
from bayescheck.models.regression.priors import Coefficients
from bayescheck.models.regression.regression import Regression, require_usual_size
from bayescheck.models.regression.separation import separating
from bayescheck.models.scatter import Scatter

MOST_CELLS = 5_000_000
"""Distinct rows times coefficients."""

_WIDTH = 2.5
"""A coefficient's prior sd, for one sd of its column or for the step of an indicator."""
_LARGE = 1e5
"""Trials in a row."""
_SATURATED = 12.0
"""A fitted logit or log rate this far from the overall one may be on its way to infinity."""
_SUBSETS = 300
_EXACT = 1e-12
"""Of the response's sd: a smaller residual is rounding."""


@dataclass(frozen=True)
class Rows(Kept):
    columns: Any = None
    """The design's scatter."""
    signs: Any = None
    """See `separating`."""


@dataclass(frozen=True)
class Generalised(Regression[Rows]):
    record = Rows
    needs_rows = True

    @abstractmethod
    def reduced(self, data: Columns) -> tuple[Columns, RowKernel, Array, Array]:
        """The distinct rows, their kernel, their weights, and their signs."""

    @property
    def scale(self) -> Support:
        """Of the kernel's first parameter."""
        return self.link

    def statistics(self, data: Columns) -> Rows:
        rows, kernel, weights, signs = self.reduced(data)
        require_room(len(weights), self.count)
        matrix = self.design.matrix(rows)
        columns = Scatter.of(matrix, weights)
        # The coefficients that come nearest to giving every row the overall value.
        overall = self.scale.to_free(kernel.anchor[0])
        target = np.eye(self.count + 1)[0] * np.sqrt(columns.n) * overall
        fit = least_squares(columns.rows, target, not columns.first_dependent())
        fit = np.eye(self.count)[0] * overall if self.design.has_intercept else fit
        linked = Linked(kernel, self.scale, matrix.T.ravel(), fit, np.array(kernel.anchor[1:]))
        n = float(data["trials"].sum() if "trials" in data else len(self.outcomes(data)))
        return Rows(n, kernel=linked, distinct=len(weights), columns=columns, signs=signs)

    def columns(self, stats: Rows) -> Scatter:
        scatter: Scatter = stats.columns
        return scatter

    def kernel(self, stats: Rows) -> Linked:
        kernel: Linked = stats.kernel
        return kernel

    def level(self, stats: Rows) -> float:
        return self.kernel(stats).rows.offset

    def default_texts(self, stats: Rows) -> Defaults:
        kernel, columns = self.kernel(stats), self.columns(stats)
        spreads = columns.sds if self.design.has_intercept else np.hypot(columns.sds, columns.means)
        low, high = kernel.matrix.min(axis=0), kernel.matrix.max(axis=0)
        is_binary = ((kernel.matrix == low) | (kernel.matrix == high)).all(axis=0) & (low < high)
        spreads = np.where(is_binary, high - low, np.where(spreads > 0, spreads, 1))
        texts = list(map(normal_text, kernel.fit, _WIDTH * self.unit(stats) / spreads, strict=True))
        return Defaults(texts, self.further_defaults(stats), columns.means, is_centred=True)

    def unit(self, stats: Rows) -> float:
        """Of the linear predictor."""
        return 1.0

    def further_defaults(self, stats: Rows) -> Sequence[str]:
        return ()

    def mle(self, stats: Rows) -> tuple[Numbers, ...]:
        kernel, none = self.kernel(stats), (np.nan,) * len(self.space.names)
        if self.columns(stats).first_dependent():
            return none
        best = maximum(kernel, self.space, kernel.stiffness, self.guesses(stats) or [kernel.anchor])
        reach = np.abs(kernel.matrix @ (best[: self.count] - kernel.fit)).max()
        is_separated = reach > _SATURATED and self._separating(stats, [REAL] * self.count)
        return none if is_separated else tuple(best)

    def vet(self, prior: JointPrior, stats: Rows, mle: Array) -> list[Caveat]:
        if not isinstance(prior, Coefficients):
            raise InputError("That prior is for a Normal regression whose sigma is unknown.")
        caveats = super().vet(prior, stats, mle)
        if np.isfinite(mle).all():
            return caveats
        free = [None if own.proper else own.support for own in prior.priors[: self.count]]
        if found := self._separating(stats, free):
            raise ImproperError(
                f"The posterior is improper: {self._separated(found)}. Give proper priors, or "
                "leave them at their defaults."
            )
        if caveats or not (found := self._separating(stats, [REAL] * self.count)):
            return caveats
        message = (
            f"No MLE exists: {self._separated(found)}. Only the prior keeps the answer finite."
        )
        return [Caveat("separation", message)]

    def _separating(self, stats: Rows, supports: Sequence[Support | None]) -> list[int]:
        """A coefficient with no support is held."""
        free = {i: support for i, support in enumerate(supports) if support}
        matrix = self.kernel(stats).matrix[:, list(free)]
        return [list(free)[i] for i in separating(matrix, stats.signs, list(free.values()))]

    def _separated(self, found: Sequence[int]) -> str:
        names = [self.design.names[i] for i in found]
        names = [name for name in names if name != "Intercept"] or names
        return f"the outcomes are separated by {listed(names)}, so the likelihood has no peak"

    def _pooled(self, data: Columns, sizes: Array) -> tuple[Columns, Array, Array, Array]:
        """For each distinct row of predictors: its outcomes, its sizes, and its count."""
        predictors = {key: data[key] for key in self.design.formula.predictors}
        rows, places, repeats = distinct(predictors or {"none": np.zeros(len(sizes))})
        return rows, np.bincount(places, self.outcomes(data)), np.bincount(places, sizes), repeats


@dataclass(frozen=True)
class Logistic(Generalised):
    @property
    def scale(self) -> Support:
        return REAL

    def reduced(self, data: Columns) -> tuple[Columns, RowKernel, Array, Array]:
        sizes = data.get("trials", np.ones(len(self.outcomes(data))))
        rows, k, n, _ = self._pooled(data, sizes)
        kernel = Logits(
            k, n, self.response.statistics(data).log_base, bool(n.max(initial=0) > _LARGE)
        )
        return rows, kernel, n, 1 * (k == n) - (k == 0)

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        """SciPy is given the chance, which has few digits left of its distance from 1."""
        if not data:
            return 0.0
        (chance,) = self.response_values(data, *values)
        failures = data.get("trials", 1) - self.outcomes(data)
        lost = np.finfo(float).eps * np.nansum(failures / (1 - chance), axis=-1)
        return lost + super().rounding(data, *values)


@dataclass(frozen=True)
class LogLinear(Generalised):
    def reduced(self, data: Columns) -> tuple[Columns, RowKernel, Array, Array]:
        sizes = data.get("exposure", np.ones(len(data["values"])))
        rows, counts, exposure, repeats = self._pooled(data, sizes)
        kernel = Rates(kernels.Rate(counts, exposure), self.response.statistics(data).log_base)  # type: ignore[arg-type]
        return rows, kernel, repeats, -1 * (counts == 0)

    def rounding(self, data: Columns, *values: Numbers) -> Numbers:
        return super().rounding(data, *values) + cancellation(float(np.sum(data.get("values", 0))))


@dataclass(frozen=True)
class Overdispersed(Generalised):
    response: Dispersed

    def reduced(self, data: Columns) -> tuple[Columns, RowKernel, Array, Array]:
        rows, _, repeats = distinct(data)
        return rows, self.response.of_rows(rows, repeats), repeats, -1 * (rows["values"] == 0)

    def further_defaults(self, stats: Rows) -> Sequence[str]:
        return (ALPHA_PRIOR,)


@dataclass(frozen=True)
class Robust(Generalised):
    response: StudentT

    def reduced(self, data: Columns) -> tuple[Columns, RowKernel, Array, Array]:
        rows, _, repeats = distinct(data)
        return rows, self.response.of_rows(rows, repeats), repeats, np.zeros(len(repeats))

    def unit(self, stats: Rows) -> float:
        rows = self._rows(stats)
        response = Scatter.of(rows.values[:, None], rows.repeats)
        require_usual_size([self.design.formula.response.name], response)
        return float(response.sds[0]) or 1.0

    def further_defaults(self, stats: Rows) -> Sequence[str]:
        return (f"HalfNormal({_WIDTH * self.unit(stats)!r})", NU_PRIOR)[: len(self.others.names)]

    def guesses(self, stats: Rows) -> list[Sequence[Numbers]]:
        """Outliers can make a peak of their own. So: least squares, and least median of squares."""
        kernel, chosen = self.kernel(stats), sample_of_rows(stats.distinct)
        matrix, y = kernel.matrix[chosen], self._rows(stats).values[chosen]
        sizes = np.linalg.norm(matrix, axis=0) + np.finfo(float).tiny
        subsets = np.random.default_rng(0).integers(len(y), size=(_SUBSETS, self.count + 1))
        fits = (np.linalg.pinv(matrix[subsets] / sizes) @ y[subsets, None])[..., 0] / sizes
        fits = np.vstack([least_squares(matrix, y, has_full_rank=False), fits])
        scales = np.median(np.abs(y - fits @ matrix.T), axis=1)
        scales = np.maximum(scales, _EXACT * self.unit(stats))
        best = [(*fits[i], scales[i], *kernel.others[1:]) for i in (0, scales.argmin())]
        return [kernel.anchor, *best]

    def vet(self, prior: JointPrior, stats: Rows, mle: Array) -> list[Caveat]:
        caveats, rows = super().vet(prior, stats, mle), self._rows(stats)
        assert isinstance(prior, Coefficients)
        matrix, tied = self.kernel(stats).matrix, 0.0
        values, places = np.unique(rows.values, return_inverse=True)
        commonest = values[np.bincount(places, rows.repeats).argmax()]
        fitted = [matrix @ guess[: self.count] for guess in self.guesses(stats)]
        if self.design.has_intercept:
            fitted.append(commonest)
        for fit in fitted:
            tied = max(tied, rows.repeats @ (np.abs(rows.values - fit) < _EXACT * self.unit(stats)))
        tied = max(tied, min(self.count, stats.n))
        return caveats + self.response.vet_ties(
            prior.priors[self.count :], int(tied), stats.n, self.count
        )

    def _rows(self, stats: Rows) -> HeavyTails:
        rows: HeavyTails = stats.kernel.rows
        return rows


def require_room(rows: int, count: int) -> None:
    if rows * count > MOST_CELLS:
        raise InputError(
            f"There are {rows:,} distinct rows and {count} coefficients, and their product may be "
            f"{MOST_CELLS:,}. Round the predictors, so that more rows are alike, or take a sample."
        )
