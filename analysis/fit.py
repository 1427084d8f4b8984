"""Estimate a family's parameters by every route, and say whether the routes agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.criticism.model_fit import (
    Discrepancy,
    discrepancies,
    lone_outlier,
    poor_fit,
)
from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.problem import Problem
from bayescheck.analysis.references import summaries as figures
from bayescheck.analysis.references.solve import Basin, Reference, by_quadrature, solve
from bayescheck.analysis.references.summaries import Figures, Interval
from bayescheck.analysis.verdicts import Check, Verdict, overall
from bayescheck.models.columns import Array, Columns
from bayescheck.models.errors import Caveat

WITNESS_ROWS = 2_000


@dataclass(frozen=True)
class Estimate:
    """A posterior by each route, for a family or for a population of groups."""

    names: Sequence[str]
    reference: Reference
    figures: Sequence[Figures]
    find_map: Array | None = None
    sample: Sample | None = None
    checks: Sequence[Check] = ()
    caveats: Sequence[Caveat] = ()
    detectable_error: float | None = None
    discrepancies: Sequence[Discrepancy] = ()

    @property
    def verdict(self) -> Verdict:
        return overall(check.verdict for check in self.checks)


def witness_of(data: Columns, most: int = WITNESS_ROWS) -> Columns:
    """A fixed, random sample of the rows: enough to test the likelihood and the model's fit."""
    rows = len(next(iter(data.values())))
    if rows <= most:
        return data
    chosen = np.random.default_rng(0).choice(rows, most, replace=False)
    return {role: column[chosen] for role, column in data.items()}


def unchecked(problem: Problem, interval: Interval) -> Estimate:
    reference = solve(problem)
    names = problem.family.parameter_names
    printed = [figures.of_marginal(law, interval) for law in reference.marginals]
    caveats = multimodal(names, reference.basins)
    if reference.error > 1e-4:
        caveats.append(
            Caveat(
                "rough-reference", f"The reference is accurate only to {reference.error:.1g} sd."
            )
        )
    return Estimate(names, reference, printed, caveats=caveats)


def checked(
    problem: Problem, witness: Columns, interval: Interval, seed: int, rows: Columns | None = None
) -> Estimate:
    """`witness` is a sample of the `rows`, which may have stayed on a cluster."""
    estimate = unchecked(problem, interval)  # first, so that a refusal need not wait for PyMC
    from bayescheck.analysis import crosscheck
    from bayescheck.analysis.references.quadrature.grid import DivergentError

    names, reference, target = estimate.names, estimate.reference, problem.target
    centre, scale = crosscheck.bulk(target, reference.marginals)
    checks = [crosscheck.check_likelihood(problem, witness, centre + scale * [[0], [-1], [1]])]
    if reference.quadrature:
        checks.append(crosscheck.check_quadrature(reference))
    else:
        checks.append(crosscheck.check_closed_form(problem))
        if target.density.supports:
            try:
                numeric = by_quadrature(target)
            except DivergentError:
                checks.append(Check("quadrature", Verdict.INCONCLUSIVE, "It did not converge."))
            else:
                reference = replace(reference, basins=numeric.basins)
                checks.append(
                    crosscheck.check_figures(
                        names, estimate.figures, reference.mode, numeric, interval
                    )
                )
    peak, found = crosscheck.check_mode(target.density.natural, target.starts, reference.mode)
    rng = np.random.default_rng(seed)
    sampled = crosscheck.check_sampler(target, names, reference.marginals, reference.basins, rng)
    draws = sampled.sample.values.reshape(-1, len(names))
    misfits = discrepancies(problem.family, witness, draws) if sampled.checks[0].passed else []
    sampled_only = misfits and rows is not None and rows is not witness
    lone = (
        lone_outlier(problem.family, rows or {}, np.median(draws, axis=0)) if sampled_only else None
    )
    return replace(
        estimate,
        reference=reference,
        find_map=found,
        sample=sampled.sample,
        checks=[*checks, peak, *sampled.checks],
        caveats=[*multimodal(names, reference.basins), *poor_fit(misfits, lone)],
        detectable_error=sampled.detectable_error,
        discrepancies=misfits,
    )


def multimodal(names: Sequence[str], basins: Sequence[Basin]) -> list[Caveat]:
    if not basins:
        return []
    heaviest = sorted(basins, key=lambda basin: -basin.mass)[:5]
    places = "; ".join(
        f"{100 * b.mass:.3g}% around {names[b.axis]} = {b.point[b.axis]:.6g}" for b in heaviest
    )
    message = (
        f"The posterior has {len(basins)} modes: {places}. No one estimate describes it; "
        "--hdi gives the region in pieces."
    )
    return [Caveat("multimodal", message)]
