"""Which columns of a sample move enough to be judged."""

from enum import Enum, auto

import numpy as np

from bayescheck.models.columns import Array

_ROUNDING = 8
"""Spacings of a float. A correlation matrix's diagonal wavers by one or two."""
_RARE = 0.02
"""An event in fewer of the draws than this may well be absent from a whole chain."""


class Movement(Enum):
    BROKEN = auto()
    """Some draw is NaN or infinite."""
    CONSTANT = auto()
    RARE = auto()
    """Nearly every draw has one value, as those of a rare indicator do."""
    STUCK = auto()
    """Some chain never moves, though the others do or sit elsewhere."""
    MOVING = auto()


def movement(x: Array, may_be_fixed: bool = True) -> Movement:
    """Of one scalar's draws, chain by draw. A model's free parameter may not be fixed."""
    if not np.isfinite(x).all():
        return Movement.BROKEN
    if may_be_fixed:
        if not (unusual := _unusual(x)).any():
            return Movement.CONSTANT
        if np.count_nonzero(unusual) < _RARE * x.size and not _stays(unusual):
            return Movement.RARE
    return Movement.STUCK if (np.ptp(x, axis=1) == 0).any() else Movement.MOVING


def _stays(unusual: Array) -> bool:
    """An event passes, but a sampler that was stuck does not go back to the very same point."""
    returns = np.sum(unusual[:, :-1] & ~unusual[:, 1:])
    return bool(unusual[:, -1].sum() > returns or unusual.all(axis=1).any())


def _unusual(x: Array) -> Array:
    usual = np.partition(x, x.size // 2, axis=None)[x.size // 2]
    # JAX works in single precision, in which such a diagonal wavers further.
    is_single = usual == 1 and (x == x.astype(np.float32)).all()
    spacing = np.finfo(np.float32).eps if is_single else np.spacing(abs(usual))
    return np.asarray(np.abs(x - usual) > _ROUNDING * spacing)
