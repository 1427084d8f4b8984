"""Whether draws can be trusted, in plain words. NaN is always a failure."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Draws, Sample, arviz
from bayescheck.analysis.verdicts import Check, Verdict

MAX_R_HAT, MIN_ESS = 1.01, 400
"""The limits of Vehtari et al. (arXiv:1903.08008), for four chains."""
MIN_BFMI = 0.3
"""Betancourt's (arXiv:1604.00695)."""
MAX_PARETO_K = 0.7
"""Past this, a mean needs an impractical number of draws (Vehtari et al., arXiv:1507.02646)."""


def findings(sample: Sample, names: Sequence[str]) -> list[Check]:
    """One check for each diagnostic that the sample allows."""
    return [*_of_parameters(sample, names), *_of_sampler(sample)]


def healthy(sample: Sample, names: Sequence[str]) -> Check:
    """The findings as one check."""
    found = findings(sample, names)
    if failures := [finding.detail for finding in found if not finding.passed]:
        return Check("diagnostics", Verdict.INCONCLUSIVE, " ".join(failures))
    chains, draws, _ = sample.values.shape
    detail = f"{chains} chains of {draws:,} draws. " + " ".join(f.detail for f in found)
    return Check("diagnostics", Verdict.CONSISTENT, detail)


def diagnose(draws: Draws) -> list[Check]:
    checks = findings(draws.sample, draws.names)
    if checks[0].name != "r_hat":  # constant or NaN draws, of which nothing more can be said
        return checks
    shapes = [_pareto_k(draws.sample.of(i)) for i in range(len(draws.names))]
    worst = int(np.argmax(shapes))
    if shapes[worst] <= MAX_PARETO_K:
        return [*checks, Check("tails", Verdict.CONSISTENT, "No tail is too heavy for a mean.")]
    detail = (
        f"{draws.names[worst]} has a heavy tail (Pareto k = {shapes[worst]:.2f}, limit "
        f"{MAX_PARETO_K}): its mean, sd and MCSE cannot be trusted and may not exist. Report its "
        "median and interval, or use a prior with lighter tails."
    )
    return [*checks, Check("tails", Verdict.INCONCLUSIVE, detail)]


def _pareto_k(x: np.ndarray) -> float:
    if len(np.unique(x)) < max(100, x.size / 10):  # a discrete quantity has no tail to fit
        return 0.0
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(
                arviz().pareto_khat((x - np.median(x)) / np.ptp(x), chain_axis=0, draw_axis=1)
            )
        )


def _finding(name: str, passed: object, fact: str, advice: str) -> Check:
    if passed:
        return Check(name, Verdict.CONSISTENT, f"{fact}.")
    return Check(name, Verdict.INCONCLUSIVE, f"{fact}: {advice}")


def _of_parameters(sample: Sample, names: Sequence[str]) -> Iterator[Check]:
    def listed(flags: Any) -> str:
        chosen = [name for name, flag in zip(names, flags, strict=True) if flag]
        return ", ".join(chosen[:5]) + (f" and {len(chosen) - 5} more" if chosen[5:] else "")

    values = sample.values[:, :, : len(names)]
    if broken := listed(~np.isfinite(values).all(axis=(0, 1))):
        advice = "look for an overflow, or the log of a negative number, in the model."
        yield _finding("finite", False, f"Some draws of {broken} are NaN or infinite", advice)
        return
    if stuck := listed((np.ptp(values, axis=1) == 0).any(axis=0)):
        advice = (
            "check the starting point and the step size, or leave out what is meant to be fixed."
        )
        yield _finding("moving", False, f"A chain never moved in {stuck}", advice)
        return
    mixings = [sample.mixing(index) for index in range(len(names))]
    r_hats = np.array([mixing.r_hat for mixing in mixings])
    yield _finding(
        "r_hat",
        (r_hats < MAX_R_HAT).all(),
        f"R-hat is at most {r_hats.max():.3f}",
        f"the chains differ about {listed(~(r_hats < MAX_R_HAT))}, so they have not converged "
        f"(limit {MAX_R_HAT}). Run them longer; if that fails, look for a second mode.",
    )
    sizes = np.array([(mixing.ess_bulk, mixing.ess_tail) for mixing in mixings])
    bulk, tail = sizes.min(axis=0)
    yield _finding(
        "ess",
        (sizes > MIN_ESS).all(),
        f"ESS is at least {bulk:,.0f} in the bulk and {tail:,.0f} in the tails",
        f"too few effective draws of {listed(~(sizes > MIN_ESS).all(axis=1))} to trust a mean or "
        f"an interval ({MIN_ESS} needed). Draw more, or reparameterise.",
    )


def _of_sampler(sample: Sample) -> Iterator[Check]:
    statistics = sample.statistics
    if "diverging" in statistics:
        count = int(np.count_nonzero(statistics["diverging"]))
        yield _finding(
            "divergences",
            count == 0,
            f"{count or 'No'} divergence{'s' * (count != 1)}",
            "the sampler met curvature that it could not follow, so the draws may be biased. "
            "Raise target_accept; in a hierarchy, use a non-centred form.",
        )
    if "reached_max_treedepth" in statistics:
        count = int(np.count_nonzero(statistics["reached_max_treedepth"]))
        yield _finding(
            "tree_depth",
            count == 0,
            f"{count or 'No'} draw{'s' * (count != 1)} hit the tree depth limit",
            "trajectories were cut short. Rescale or decorrelate the parameters, or raise the "
            "limit.",
        )
    if "energy" in statistics:
        with np.errstate(all="ignore"):
            lowest = float(np.min(arviz().bfmi(statistics["energy"])))
        yield _finding(
            "e_bfmi",
            lowest >= MIN_BFMI,
            f"E-BFMI is at least {lowest:.2f}",
            f"the sampler moves too slowly between energy levels to explore the tails "
            f"({MIN_BFMI} needed). Reparameterise, or use priors with lighter tails.",
        )
