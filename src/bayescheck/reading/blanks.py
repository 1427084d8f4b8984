"""What a blank means, which depends on what stands beside it."""

import numpy as np

from bayescheck.models.columns import BadValueError, Columns, Kind
from bayescheck.reading.cells import Mask
from bayescheck.reading.records import Request


def resolve_blanks(columns: Columns, request: Request, rows: int) -> tuple[Mask, Mask]:
    """Which rows to drop, and in which to read the blank count as 0."""
    blank = {role: np.isnan(column) for role, column in columns.items()}
    drop, zero = np.zeros(rows, np.bool_), np.zeros(rows, np.bool_)
    for mask in blank.values():
        drop |= mask
    missing = request.options.missing
    if missing == "drop" or not drop.any():
        return drop, zero

    observed = count_role(columns)
    size = next((role for role in ("trials", "exposure") if role in columns), None)
    if size is not None:
        # With no trials the count can only be 0, and the group keeps its place.
        zero = blank[observed] & (~blank[size] if missing == "zero" else columns[size] == 0)
        _refuse(
            blank[observed] & ~blank[size] & ~zero,
            observed,
            f"the count is blank though {request.names[size]!r} is not. "
            "Use --missing zero if a blank means none, or --missing drop if it means unknown.",
        )
    elif missing == "zero" and request.kinds.get(observed) in (
        Kind.OUTCOME,
        Kind.COUNT,
        Kind.AMOUNT,
    ):
        zero = blank[observed]

    for role in sorted(columns.keys() - {observed}):
        informative = ~blank[observed] & ((columns[observed] != 0) | (role != size))
        _refuse(
            blank[role] & informative,
            role,
            f"the cell is blank though {request.names[observed]!r} is not. "
            "Fill it in, or leave such rows out with --missing drop.",
        )
    return drop & ~zero, zero


def count_role(columns: Columns) -> str:
    """The role of what was observed, as against how much it was observed in."""
    return next((role for role in ("successes", "values") if role in columns), next(iter(columns)))


def _refuse(rows: Mask, role: str, problem: str) -> None:
    if rows.any():
        raise BadValueError(role, int(rows.argmax()), problem)
