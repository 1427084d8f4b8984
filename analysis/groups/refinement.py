"""Find how fine a rule has to be, axis by axis."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescheck.models.columns import Array

type Levels = tuple[int, ...]


def refine(
    figures: Callable[..., Array],
    change: Callable[[Array, Array], float],
    first: Sequence[int],
    finest: Sequence[int],
    most: float = np.inf,
    slack: float = 1,
) -> tuple[Levels, bool]:
    """The lowest levels from which a finer one changes the figures by at most 1, and whether there
    were any. `change` takes the coarser figures and then the finer. The levels stay
    within `finest`, and add up to at most `most`; at those limits, a change of `slack` will do."""
    levels = np.array(first)
    while True:
        coarse = figures(*levels.tolist())
        steps = np.eye(len(levels), dtype=int)
        changes = [change(coarse, figures(*(levels + step).tolist())) for step in steps]
        moving = ~(np.array(changes) <= 1)
        finer = moving & (levels < finest)
        if not finer.any() or (levels + finer).sum() > most:
            return tuple(levels.tolist()), bool((np.array(changes) <= slack).all())
        levels += finer
