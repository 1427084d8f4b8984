"""NUTS against a reference, naming any mode that it misses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescheck.analysis.checks.draws import Expected, Sampled
from bayescheck.analysis.checks.schedule import Derive, sample_and_check, summits_of
from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.problem import Target
from bayescheck.analysis.references.solve import Basin
from bayescheck.analysis.verdicts import Verdict
from bayescheck.models.distributions.base import Marginal


def check_sampler(
    target: Target,
    names: Sequence[str],
    marginals: Sequence[Marginal],
    basins: Sequence[Basin],
    rng: np.random.Generator,
    also: Sequence[Expected] = (),
    derive: Derive | None = None,
) -> Sampled:
    expected = [
        Expected.of(name, i, law.ppf, law.mean, law.sd)
        for i, (name, law) in enumerate(zip(names, marginals, strict=True))
    ]
    summits = summits_of(target.density, target.starts)
    sampled = sample_and_check(
        target.density, summits, names, [*expected, *also], rng, bool(basins), derive
    )
    return explained(sampled, names, basins)


def explained(sampled: Sampled, names: Sequence[str], basins: Sequence[Basin]) -> Sampled:
    """Where the draws failed beside a reference, say which mode they missed and what to use."""
    *passed, last = sampled.checks
    if last.verdict is not Verdict.INCONCLUSIVE:
        return sampled
    detail = f"{missed_mode(sampled.sample, names, basins)}{last.detail} Use the reference figures."
    return replace(sampled, checks=[*passed, replace(last, detail=detail)])


def missed_mode(sample: Sample, names: Sequence[str], basins: Sequence[Basin]) -> str:
    if not basins:
        return ""

    def share(basin: Basin) -> float:
        x = sample.of(basin.axis)
        return float(np.mean((basin.between[0] <= x) & (x <= basin.between[1])))

    worst = min(basins, key=lambda basin: share(basin) / max(basin.mass, 1e-300))
    return (
        f"NUTS {'cannot weigh' if share(worst) else 'missed'} the mode at {names[worst.axis]} = "
        f"{worst.point[worst.axis]:.6g}, which holds {100 * worst.mass:.3g}% of the posterior and "
        f"{100 * share(worst):.3g}% of the draws. "
    )
