"""The posterior of a structured population's hyperparameters, through the one pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayescheck.analysis.groups.structured.fitting import Fit, work_in
from bayescheck.analysis.groups.structured.interpolation import interpolated
from bayescheck.analysis.groups.structured.reduction import Probes, reduced
from bayescheck.analysis.optimum import climb
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.report import Report
from bayescheck.analysis.routes import density_of
from bayescheck.analysis.settings import Settings
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.analysis.weighed_routes import WeighedRoutes
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.models.linear import frame_of
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.model import StructuredModel
from bayescheck.models.populations.structured.prior import Hyperprior, Order
from bayescheck.models.populations.structured.table import GroupData

TOLERANCE = 0.005
"""In the log likelihood. An error with this sd moves no posterior mean by more of its own."""

_WORK = 1_000_000
"""Terms of the kernel for one round of probes, where a few probes do not take more."""
_WIDER = 1.5
"""The first probes' spread, over the posterior's."""
_ROUNDS = 4
_QUICK, _TOO_SLOW = 120, 2500
"""Terms in a reduced likelihood. With few, it needs no patch. With many, sampling it would take
minutes, so a rough patch is kept, and the verdict is at best `consistent`."""
_ROUGH = 0.1
_ENOUGH_PROBES = 20
_STEP = 0.05
"""In sds."""
_PILOT = 1024


@dataclass(frozen=True)
class Learnt:
    model: StructuredModel
    report: Report
    reduction: Check | None = None

    @property
    def checklist(self) -> Checklist:
        """The reduction's check takes the place of that on the statistics, which are the table."""
        assert self.reduction is not None
        whole = self.report.checklist
        checks = tuple(one for one in whole.checks if one.name != "statistics")
        return Checklist((*checks, self.reduction), whole.printed)

    @property
    def caveats(self) -> list[Caveat]:
        unconfirmed = self.checklist.unconfirmed
        found = [one for one in self.report.caveats if one.code != "limited-check"]
        message = f"No second route could confirm {', '.join(unconfirmed)}."
        is_limited = self.checklist.verdict is Verdict.CONSISTENT
        return found + [Caveat("limited-check", message)] * is_limited

    def weighted(self, count: int, seed: int) -> tuple[Array, Array]:
        """Rows of hyperparameters and their weights: by importance sampling, or else from NUTS."""
        routes = self.report.routes
        assert isinstance(routes, WeighedRoutes)
        if (found := routes.weighted(count, seed)) is not None:
            weights = np.exp(found[1] - found[1].max())
            is_kept = weights > 1e-12
            return found[0][is_kept], weights[is_kept] / weights[is_kept].sum()
        assert self.report.draws is not None
        draws = self.report.draws.sample.values.reshape(-1, len(self.model.start))
        chosen = np.random.default_rng(seed).permutation(len(draws))[:count]
        return draws[chosen], np.full(len(chosen), 1 / len(chosen))


def learn(fit: Fit, data: GroupData, texts: Mapping[str, str], settings: Settings) -> Learnt:
    """`data` has each group once, where the fit may count like ones together."""
    structure, space = fit.structure, fit.structure.space
    prior = Hyperprior.from_texts(space, texts, _order(fit))
    start = space.constrained(prior.constraints).to_free(structure.joined(fit.parts))
    model = StructuredModel(
        structure, prior, data, np.nan_to_num(start, posinf=2, neginf=-2), fit.root
    )
    rng = np.random.default_rng([settings.seed, 5])
    count = int(np.clip(_WORK // work_in(fit.likelihood), 2, 10 * len(start)))
    steps = (
        _WIDER * rng.normal(size=(max(count, len(start) + 1), len(start))) @ frame_of(fit.root).T
    )
    probes = Probes(fit.point[None], (fit.data.unit_weights @ fit.rows)[None])
    probes += Probes.at(fit.likelihood, fit.point + steps)
    is_patched = True
    for _ in range(_ROUNDS):
        model = _centred(replace(model, reduced=reduced(fit, probes), patch=None))
        model = _patched(model, rng) if is_patched else model
        learnt = Learnt(model, crosscheck(model, settings=settings))
        values, weights = learnt.weighted(_PILOT, 0)
        exact = Probes.at(
            fit.likelihood, space.to_free(values[rng.choice(len(values), count, p=weights)])
        )
        if (error := _error(model, exact)) <= TOLERANCE:
            break
        if model.patch and _error(replace(model, patch=None), exact) <= TOLERANCE:
            if _work(model) > _TOO_SLOW and error <= _ROUGH:
                break
            is_patched = False
        probes, count = probes + exact, min(2 * count, 20 * len(start))
    return replace(learnt, reduction=_check(model, error, len(exact.points)))


def _centred(model: StructuredModel) -> StructuredModel:
    """With the prior, the peak has moved."""
    density = density_of(model)
    peak = climb(density, model.start).point
    return replace(model, start=peak, root=np.linalg.inv(density.local_frame(peak)))


def _patched(model: StructuredModel, rng: np.random.Generator) -> StructuredModel:
    assert model.reduced is not None and model.root is not None
    if _work(model) <= _QUICK or model.space != model.structure.space:
        return model
    likelihood = TableLikelihood(model.structure, model.reduced)
    patch, error = interpolated(likelihood, model.start, model.root, rng)
    allowed = _ROUGH if _work(model) > _TOO_SLOW else TOLERANCE
    return replace(model, patch=patch) if error <= allowed else model


def _work(model: StructuredModel) -> int:
    return work_in(TableLikelihood(model.structure, model.reduced or model.data))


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


def _error(model: StructuredModel, exact: Probes) -> float:
    """The sd of the compiled likelihood less the whole table's. Where the probes are too few to
    show it, its slopes bound it, by Poincare's inequality."""
    assert model.root is not None
    density = density_of(model)
    points = model.space.to_free(model.structure.space.to_values(exact.points))
    error = float(np.std(density.terms(points)[1] - exact.totals[:, 0], ddof=1))
    if len(points) >= _ENOUGH_PROBES:
        return error
    frame = _STEP * frame_of(model.root)
    moved = exact.points[:, None] + np.array([frame.T, -frame.T])[:, None]
    moved = model.space.to_free(model.structure.space.to_values(moved))
    above, below = density.terms(moved)[1].reshape(2, len(points), -1)
    slopes = ((above - below) / 2 - exact.totals[:, 1:] @ frame) / _STEP
    return max(error, float(np.sqrt(np.square(slopes).sum(axis=1).mean())))


def _check(model: StructuredModel, error: float, points: int) -> Check:
    assert model.reduced is not None
    source = f"{len(model.reduced.x):,} weighted groups"
    source = f"a polynomial through {source}" if model.patch else source
    detail = (
        f"The hyperparameters' likelihood came from {source}. At {points} fresh points of the "
        f"posterior, its log differs from that of all {model.rows:,} by {error:.1g}."
    )
    verdict = Verdict.CONSISTENT if error <= _ROUGH else Verdict.INCONCLUSIVE
    verdict = Verdict.AGREE if error <= TOLERANCE else verdict
    return Check("reduction", verdict, detail, ("statistics",), error, TOLERANCE)
