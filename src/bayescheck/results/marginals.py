"""What the results that have a posterior share."""

from abc import abstractmethod
from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from bayescheck.analysis.references import summaries
from bayescheck.analysis.report import Report
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.weighted import Interpolated
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.posterior import Posterior
from bayescheck.render.page import Record
from bayescheck.results.base import Result
from bayescheck.results.parameters import flattened


class PosteriorResult(Result):
    @property
    @abstractmethod
    def posterior(self) -> Mapping[str, Marginal]:
        """Each scalar's reference distribution, with `cdf`, `sf`, `ppf` and `logpdf`."""

    @property
    def log_evidence(self) -> float | None:
        """log p(data); None under an improper prior, where it means nothing, or if withheld."""
        return self.record.get("log_evidence")

    def probability(
        self, parameter: str | None = None, *, above: float = -inf, below: float = inf
    ) -> float:
        """The posterior probability that a parameter, by default the first, lies in a range."""
        if not self.posterior:
            raise InputError("This result has no reference posterior. Use the draws in `idata`.")
        name = parameter or next(iter(self.posterior))
        if name not in self.posterior:
            raise unknown("parameter", name, self.posterior)
        if not above <= below:
            raise InputError(f"No value is above {above:g} and below {below:g}.")
        marginal = self.posterior[name]
        if isinstance(marginal, Interpolated):  # it may have an atom, as an indicator does
            below = max(above, float(np.nextafter(below, -inf)))
        return summaries.probability(marginal, above, below)

    def _rows(self) -> Mapping[str, Mapping[str, Any]]:
        return flattened(self.parameters)


def evidence_of(report: Report) -> Record:
    reference, log = report.reference, report.log_evidence
    error = reference.evidence_error if reference and log is not None else None
    return {"log_evidence": log, "log_evidence_error": error}


def modes_of(reference: Posterior | None) -> list[Record]:
    if reference is None:
        return []
    return [
        {"point": dict(zip(reference.space.names, mode.point, strict=True)), "mass": mode.mass}
        for mode in reference.local_modes
    ]
