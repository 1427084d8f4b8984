"""The posterior of a structured population's hyperparameters, through the one pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayescheck.analysis.groups.structured.fitting import Fit
from bayescheck.analysis.groups.structured.stand_in import stand_in
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.report import Report
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.models.linear import frame_of
from bayescheck.models.populations.structured.model import StructuredModel
from bayescheck.models.populations.structured.prior import Hyperprior, Order
from bayescheck.models.populations.structured.table import GroupData


@dataclass(frozen=True)
class Learnt:
    model: StructuredModel
    report: Report
    reduction: Check

    @property
    def checklist(self) -> Checklist:
        """The reduction's check takes the place of that on the statistics, which are the table."""
        whole = self.report.checklist
        checks = tuple(one for one in whole.checks if one.name != "statistics")
        return Checklist((*checks, self.reduction), whole.printed)

    @property
    def caveats(self) -> list[Caveat]:
        unconfirmed = self.checklist.unconfirmed
        found = [one for one in self.report.caveats if one.code != "limited-check"]
        message = f"No second route could confirm {', '.join(unconfirmed)}."
        is_limited = bool(self.report.draws) and self.checklist.verdict is Verdict.CONSISTENT
        return [*found, Caveat("limited-check", message)] if is_limited else found

    def weighted(self, count: int, seed: int) -> tuple[Array, Array]:
        """Rows of hyperparameters and their weights: by importance sampling, or else from NUTS."""
        routes = self.report.routes
        assert isinstance(routes, WeighedRoutes)
        if routes.doubt is None:
            return routes.weighted(count, seed)
        assert self.report.draws is not None
        draws = self.report.draws.sample.values.reshape(-1, len(self.model.start))
        chosen = np.random.default_rng(seed).permutation(len(draws))[:count]
        return draws[chosen], np.full(len(chosen), 1 / len(chosen))


def learn(fit: Fit, data: GroupData, texts: Mapping[str, str], settings: Settings) -> Learnt:
    """`data` has each group once, where the fit may count like ones together."""
    structure = fit.structure
    prior = Hyperprior.from_texts(structure.space, texts, _order(fit))
    start = structure.space.constrained(prior.constraints).to_free(structure.joined(fit.parts))
    start = np.nan_to_num(start, posinf=2, neginf=-2)  # a stated hyperprior may rule it out
    model, check = stand_in(
        StructuredModel(structure, prior, data, start, fit.root), fit, settings.seed
    )
    return Learnt(model, crosscheck(model, settings=settings), check)


def _order(fit: Fit) -> Order:
    """For each pair of components, their means or their spreads, whichever differ more clearly."""
    frame, count, pairs = frame_of(fit.root), fit.structure.components, []

    def apart(pair: tuple[int, int]) -> float:
        i, j = pair
        return float((fit.point[j] - fit.point[i]) / np.linalg.norm(frame[j] - frame[i]))

    for i, j in combinations(range(count), 2):
        pairs.append(
            max([(i, j), (j, i), (count + i, count + j), (count + j, count + i)], key=apart)
        )
    return tuple(pairs)
