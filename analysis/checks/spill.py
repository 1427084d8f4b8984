"""The density test probes the model's own range, so only a claim's draws can show it to leave."""

from collections.abc import Callable

import numpy as np

from bayescheck.analysis.residual import PROMINENT
from bayescheck.models.columns import Array
from bayescheck.models.model import Model

_STRETCHES = np.array([1, 2, 4])[:, None, None]


def impossible_row(model: Model, drawn: Array, claimed: Callable[[Array], Array]) -> Array | None:
    """Among rows of values that were drawn from a claim, or stretched into its tails."""
    centre = np.where(np.ptp(drawn, axis=0) == 0, drawn[0], drawn.mean(axis=0))
    rows = (centre + _STRETCHES * (drawn - centre)).reshape(-1, drawn.shape[1])
    rows[: len(drawn)] = drawn
    heights = claimed(rows)
    rows = rows[heights > np.nanmedian(heights[: len(drawn)]) - PROMINENT]
    lower, upper = np.transpose([(support.lower, support.upper) for support in model.space.ranges])
    values = rows[:, : len(lower)]
    slack = 8 * np.spacing(np.abs(values))
    is_outside = ((values + slack < lower) | (values - slack > upper)).any(axis=1)
    # A draw may underflow onto the edge of a simplex, where its free coordinates are lost too.
    has_zero = ((values == 0) & (np.ptp(drawn, axis=0)[: len(lower)] > 0)).any(axis=1)
    is_outside |= np.isnan(model.to_free(rows)).any(axis=1) & ~has_zero
    return rows[is_outside.argmax()] if is_outside.any() else None
