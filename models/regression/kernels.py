"""Row-by-row likelihoods of counts, and the linear predictor that feeds any such likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, log_expit, logit

from bayescheck.models import kernels
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.rowwise import RowKernel
from bayescheck.models.libraries import Tensor
from bayescheck.models.linear import block_diagonal
from bayescheck.models.parameters import UNIT, Support
from bayescheck.models.scatter import Scatter

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_BLOCK = 2**16
"""Numbers at a time, which stay in the processor's cache."""
_FACTORS = 1000
"""A product of so many numbers up to 2 is still a float."""
_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Logits(RowKernel):
    """Its parameter is the log odds, which keep their digits where a chance rounds to 1."""

    successes: Array
    trials: Array
    log_base: float
    is_large: bool
    """Then it takes the slower form that does not cancel."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (logit((self.successes.sum() + 0.5) / (self.trials.sum() + 1)),)

    @property
    def information(self) -> Sequence[Numbers]:
        return (self.trials * expit(self.anchor[0]) * expit(-self.anchor[0]),)

    @property
    def offset(self) -> float:
        rows = self._rows
        return self.log_base + (rows.log_likelihood(*rows.anchor).sum() if self.is_large else 0.0)

    def terms(self, *values: Numbers) -> Array:
        (x,) = values
        if self.is_large:
            (own,), k = self._rows.anchor, self.successes
            gains = log_expit(x) - np.log(own), log_expit(-x) - np.log1p(-own)
            return np.asarray(k * gains[0] + (self.trials - k) * gains[1])
        softplus = np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
        return np.asarray(self.successes * x - self.trials * softplus)

    def total(self, *values: Numbers) -> Array:
        """With one trial a row, one log serves many rows, in a third of the time."""
        if self._signs is None:
            return super().total(*values)
        margins = values[0] * self._signs
        linear = np.minimum(margins, 0).sum(axis=-1)
        factors = np.exp(np.copysign(margins, -1, out=margins), out=margins)
        factors += 1
        products = np.multiply.reduceat(factors, np.arange(0, len(self.trials), _FACTORS), axis=-1)
        return np.asarray(linear - np.log(products).sum(axis=-1))

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        from bayescheck.models.point import FreePoint

        x = points[0].value
        if self.is_large:
            return self._rows.centred(FreePoint(x, UNIT)).sum()
        # Spelt so that PyTensor keeps it: its softplus and gradient take half as long again.
        softplus = (x + abs(x)) / 2 + pt.log(0.5 + 0.5 * pt.exp(-abs(x))) + np.log(2)
        return (self.successes * x - self.trials * softplus).sum()

    @cached_property
    def _signs(self) -> Array | None:
        return 2 * self.successes - 1 if (self.trials == 1).all() else None

    @property
    def _rows(self) -> kernels.Binomial:
        return kernels.Binomial(self.successes, self.trials - self.successes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Rates(RowKernel):
    rows: kernels.Rate
    """With arrays for its fields."""
    log_base: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return ((np.sum(self.rows.count) + 0.5) / np.sum(self.rows.exposure),)

    @property
    def information(self) -> Sequence[Numbers]:
        return (self.rows.exposure * self.anchor[0],)

    @property
    def offset(self) -> float:
        return float(self.log_base + self.rows.log_likelihood(*self.rows.anchor).sum())

    def terms(self, *values: Numbers) -> Array:
        ratios = values[0] / self.rows.anchor[0]  # so that large counts do not cancel
        expected = self.rows.exposure * self.rows.anchor[0]
        return np.asarray(self.rows.count * np.log(ratios + _TINY) - expected * (ratios - 1))

    def centred(self, *points: Point) -> Tensor:
        return self.rows.centred(*points).sum()


@dataclass(frozen=True)
class Linked:
    """A row kernel whose first parameter has matrix @ coefficients for its free coordinate."""

    rows: RowKernel
    link: Support
    columns: Array
    """The matrix, column after column."""
    fit: Array
    """A first guess at the coefficients."""
    others: Array
    """And at the further parameters."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return *self.fit, *self.others

    @property
    def matrix(self) -> Array:
        return self.columns.reshape(len(self.fit), -1).T

    @cached_property
    def stiffness(self) -> Array:
        weights, *others = self.rows.information
        return block_diagonal(Scatter.of(self.matrix, weights).rows, others)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        table = np.stack(np.broadcast_arrays(*values), axis=-1)
        rows, found = table.reshape(-1, len(values)), [np.empty(0)]
        step = -(-_BLOCK // len(self.matrix))
        for some in (rows[i : i + step] for i in range(0, len(rows), step)):
            first = self.link.to_value(some[:, : len(self.fit)] @ self.matrix.T)
            found.append(self.rows.total(first, *some.T[len(self.fit) :, :, None]))
        return np.concatenate(found).reshape(table.shape[:-1])[()]

    def centred(self, *points: Point) -> Tensor:
        from bayescheck.models.point import FreePoint, Point

        linear = points[0].value @ self.columns.reshape((self.fit.shape[0], -1))
        first = FreePoint(linear, self.link) if any(self.link.bounded) else Point(linear)
        return self.rows.centred(first, *points[1:])
