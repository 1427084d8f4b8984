"""Right-censoring: where `censored` is 1, the value is only a lower bound."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Tensor, pymc


@dataclass(frozen=True)
class Lifetimes(Totals):
    censored: float = 0.0

    @property
    def events(self) -> float:
        return self.n - self.censored


def layouts_of(kind: Kind) -> tuple[Mapping[str, Kind], ...]:
    return {"values": kind}, {"values": kind, "censored": Kind.OUTCOME}


def censored_in(data: Columns) -> Array:
    return np.asarray(data.get("censored", np.zeros(len(data["values"]))) == 1)


def observe_lifetimes(data: Columns, distribution: Any, *arguments: Tensor) -> None:
    """Add a PyMC distribution of the values to the enclosing model."""
    x, censored = data["values"], censored_in(data)
    distribution("y", *arguments, observed=x[~censored])
    if censored.any():
        pymc().Potential("censored", pymc().logccdf(distribution.dist(*arguments), x[censored]))
