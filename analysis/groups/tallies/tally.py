"""What every kind of table is reduced to."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayescheck.analysis.groups.table import Groups, Label
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import Caveat
from bayescheck.models.moments import Reduction
from bayescheck.models.populations.population import Population


@dataclass(frozen=True)
class Tally:
    groups: Groups
    """As the model takes them."""
    observed: Columns
    """The table's first columns."""
    allowance: Columns = field(default_factory=dict)
    """Where rows scatter: each group's `widening`, and what its data are then worth."""
    caveats: tuple[Caveat, ...] = ()
    sds: Array | None = None
    """Of each group's rows, if they are measurements."""
    checklist: Checklist = field(default_factory=Checklist)


@dataclass(frozen=True)
class Layout(ABC):
    """What a table's rows hold."""

    kinds: Mapping[str, Kind]
    population: Population
    independent: bool = False
    """The rows' scatter is to be ignored."""

    @property
    @abstractmethod
    def reduction(self) -> Reduction: ...
    @abstractmethod
    def tally(self, sums: Columns, label: Label) -> Tally: ...


def widened(widening: Array, changed: Array, label: Label, noise: str, remedy: str) -> Caveat:
    """Says which groups' standard errors grew, and by how much."""
    which = np.flatnonzero(changed)
    most = which[widening[which].argmax()]
    if len(which) == 1:
        who, size = f"{label(most)!r}", f"Its uncertainty is {widening[most]:.3g} times as wide"
    else:
        who = f"{len(which):,} of {len(widening):,} groups"
        size = (
            f"Their uncertainty is typically {np.median(widening[which]):.3g} times as wide, and "
            f"at most {widening[most]:.3g} times, for {label(most)!r}"
        )
    message = f"The rows of {who} scatter more than {noise}. {size}. {remedy}"
    return Caveat("rows-scatter", message)
