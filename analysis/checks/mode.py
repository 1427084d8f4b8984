"""`pm.find_MAP` against the reference's mode."""

import numpy as np

from bayescheck.analysis.backend import optimiser as mode
from bayescheck.analysis.backend.density import Density
from bayescheck.analysis.verdicts import Check, Verdict, listed
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Mode

MODE_TOLERANCE = 1e-3
"""In widths of the peak."""


def check_mode(
    density: Density, starts: list[Array], reference: Mode
) -> tuple[Check, Array | None]:
    """Also gives what `pm.find_MAP` found. `density` is the one whose peak is wanted."""
    if reference.kind != "interior":
        what = "on a boundary" if reference.kind == "boundary" else "at no single point"
        detail = f"The density is highest {what}, so there is no interior mode for find_MAP."
        return Check("mode", Verdict.CONSISTENT, detail), None
    wanted = np.array(reference.point)
    top = mode.climb_from(density, starts)[0]
    steps = np.vstack([np.zeros(density.size), np.diag(top.scale), -np.diag(top.scale)])
    values = density.values(top.point + steps)[:, : len(wanted)]
    found, widths = values[0], np.abs(values - values[0]).max(axis=0)
    gap = float(
        np.max(np.maximum(np.abs(found - wanted) - 4 * np.spacing(np.abs(wanted)), 0) / widths)
    )
    if gap <= MODE_TOLERANCE:
        detail = f"find_MAP is within {max(gap, 1e-9):.0e} peak widths of the reference's mode."
        return Check("mode", Verdict.AGREE, detail), found
    lower = bool(density.supports) and density.log(density.to_free(wanted))[0] > top.height + 1e-6
    if lower or not top.converged:
        detail = f"find_MAP stopped {gap:.2g} peak widths short. Use the reference's mode."
        return Check("mode", Verdict.INCONCLUSIVE, detail), found
    detail = f"find_MAP gives {listed(found)} but the reference gives {listed(wanted)}."
    return Check("mode", Verdict.DISAGREE, detail), found
