"""Whether a claim holds in one case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.analysis.formulas.arithmetic import Arithmetic


@dataclass(frozen=True)
class Outcome:
    holds: bool
    claimed: Any
    actual: Any
    note: str = ""

    @property
    def is_defined(self) -> bool:
        """Whether the claim gave a number or a distribution at all."""
        claimed = self.claimed
        return isinstance(claimed, str) or (claimed is not None and bool(np.isfinite(claimed)))


type Test = Callable[[Arithmetic], Outcome | None]
"""Of one claim in one case. It gives None if rounding leaves it blunt."""


def of_logs(holds: bool, claimed: float, actual: float, note: str = "") -> Outcome:
    """Figures that were compared as logs, shown as themselves unless they underflow."""
    if np.exp(actual) > np.finfo(float).tiny:
        return Outcome(holds, float(np.exp(claimed)), float(np.exp(actual)), note)
    return Outcome(holds, float(claimed), float(actual), f"{note} Both are given as logs.".strip())
