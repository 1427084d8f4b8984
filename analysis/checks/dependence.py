"""Draws can have every marginal right and still be wrong together.

Each scalar is first replaced by its rank among the reference's draws, so that every statistic is
bounded, and heavy tails do not matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.draws.chains import Sample, effective_size
from bayescheck.models.columns import Array
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior

MOST_NUMBERS = 4_000_000
MOST_ROWS = 2**16

_SUSPECTS = 12
"""Of each kind. Pairs are screened all at once, and the correction counts them all."""
_DECIDED = 10
"""Standard errors."""
_LOCKED = 1e-3
"""A statistic that varies less is fixed by a constraint, up to ties in the ranks."""
_FULL_RANK = 1e-3
"""The least variance, in normal scores, of a direction that is not fixed by a constraint."""


@dataclass(frozen=True)
class Joint:
    """What some columns of a sample should look like together."""

    names: Sequence[str]
    columns: Array
    rows: Array
    size: float
    """How many independent draws the rows are worth."""

    @classmethod
    def of_claims(cls, claims: Sequence[Posterior], outputs: ParameterSpace) -> list[Self]:
        found = []
        for claim in claims:
            if claim.draw and not claim.elementwise and (size := len(claim.space.names)) > 1:
                rows = claim.draw(row_count(size), np.random.default_rng(0))
                columns = outputs.columns(claim.space.variables)
                found.append(cls(claim.space.names, columns, rows, len(rows)))
        return found


def row_count(size: int) -> int:
    return min(MOST_ROWS, MOST_NUMBERS // size)


def dependence_tests(sample: Sample, joint: Joint) -> tuple[list[tuple[float, str]], int]:
    """The z-score and description of the likeliest faults, and how many were screened."""
    ordered = np.sort(joint.rows, axis=0)
    kept = np.flatnonzero(_is_continuous(ordered) & np.isfinite(ordered).all(axis=0))
    if len(kept) < 2:
        return [], 0
    drawn = sample.values[..., joint.columns].reshape(-1, len(joint.columns))
    ours, theirs = (
        np.column_stack([np.searchsorted(ordered[:, i], rows[:, i]) + 0.5 for i in kept])
        / (len(ordered) + 1)
        - 0.5
        for rows in (drawn, joint.rows)
    )
    tests = []
    for found, wanted, text in _statistics(ours, theirs, [joint.names[int(i)] for i in kept]):
        size = effective_size(found.reshape(sample.values.shape[:2]))
        if wanted.std() > _LOCKED:
            spread = max(wanted.std(), found.std())
            error = spread * np.sqrt(1 / np.nan_to_num(size, nan=len(found)) + 1 / joint.size)
            tests.append((float((found.mean() - wanted.mean()) / error), text))
            if abs(tests[-1][0]) > _DECIDED:  # the plainest statistics come first
                break
    return tests, 3 * len(kept) * (len(kept) - 1) // 2 + 1


def _is_continuous(ordered: Array) -> Array:
    """A scalar with a twentieth of its draws on one value has no ranks to speak of."""
    step = len(ordered) // 20
    return np.asarray((ordered[step:] > ordered[:-step]).all(axis=0))


def _statistics(
    ours: Array, theirs: Array, names: Sequence[str]
) -> Iterator[tuple[Array, Array, str]]:
    """Each on the draws and on the reference, with what it would mean if they differed."""
    found, wanted = (np.corrcoef(x.T).clip(-1 + 1e-9, 1 - 1e-9) for x in (ours, theirs))
    for i, j in _largest(np.triu(np.arctanh(found) - np.arctanh(wanted), 1)):
        sign = np.copysign(1, wanted[i, j])
        text = (
            f"The draws' rank correlation of {names[i]} and {names[j]} is {found[i, j]:.3f}, "
            f"not {wanted[i, j]:.3f}"
        )
        yield (
            np.abs(ours[:, i] - sign * ours[:, j]),
            np.abs(theirs[:, i] - sign * theirs[:, j]),
            text,
        )
    spreads = [(np.abs(x) - 0.25).T @ x / len(x) for x in (ours, theirs)]
    for i, j in _largest((spreads[0] - spreads[1]) * (1 - np.eye(len(names)))):
        text = f"The draws' spread of {names[i]} does not change with {names[j]} as it should"
        yield (
            (np.abs(ours[:, i]) - 0.25) * ours[:, j],
            (np.abs(theirs[:, i]) - 0.25) * theirs[:, j],
            text,
        )
    # A fault that is spread thinly over many pairs shows in the distance from the centre.
    scores = [ndtri(x + 0.5) for x in (ours, theirs)]
    variances, axes = np.linalg.eigh(np.cov(scores[1].T))
    whitening = axes[:, variances > _FULL_RANK] / np.sqrt(variances[variances > _FULL_RANK])
    if len(theirs) > 200 * len(names) ** 1.5:  # with fewer, the whitening fits their own noise
        near, usual = (np.log1p(((z @ whitening) ** 2).mean(axis=1)) for z in scores)
        yield near, usual, "The draws are not spread as they should be in all directions together"


def _largest(gaps: Array) -> list[tuple[int, int]]:
    order = np.argsort(-np.nan_to_num(np.abs(gaps)), axis=None)[:_SUSPECTS]
    return [(i, j) for i, j in zip(*np.unravel_index(order, gaps.shape), strict=True) if gaps[i, j]]
