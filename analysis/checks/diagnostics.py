"""Whether draws can be trusted, in plain words. NaN is always a failure."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil

import numpy as np

from bayescheck.analysis.draws.chains import Draws, Sample
from bayescheck.analysis.draws.mixing import MAX_PARETO_K, bfmi, pareto_k
from bayescheck.analysis.draws.movement import Movement, movement
from bayescheck.analysis.draws.trouble import find_funnel, follower_of, gathering, stay_apart
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array

MAX_R_HAT, MIN_ESS = 1.01, 400
"""The limits of Vehtari et al. (arXiv:1903.08008), for four chains."""
MIN_BFMI = 0.3
"""Betancourt's (arXiv:1604.00695)."""
_MOST_NAMED = 5
_TIED = 0.01
"""A tail whose last value has this share of the draws ends there."""
_FEWEST_VALUES = 100
"""With fewer distinct values, or with under a tenth distinct, there is no tail to fit."""
_FLAGS = {
    "diverging": (
        "divergences",
        "ended in a divergence",
        "the sampler met curvature that it could not follow, so the draws may be biased. Raise "
        "target_accept, or reparameterise.",
    ),
    "reached_max_treedepth": (
        "tree_depth",
        "hit the tree depth limit",
        "trajectories were cut short. Rescale or decorrelate the parameters, or raise the limit.",
    ),
}
"""For each flag that a sampler may raise: the finding, what it means, and what to do."""


def healthy(sample: Sample, names: Sequence[str], judged: Sequence[int] | None = None) -> Check:
    """As one check. The `judged` columns, by default all that are named, must move."""
    columns = range(len(names)) if judged is None else judged
    movements = {i: movement(sample.of(i), may_be_fixed=False) for i in columns}
    found = _Examination(sample, names, movements).findings()
    if failures := [finding.detail for finding in found if not finding.passed]:
        return Check("diagnostics", Verdict.INCONCLUSIVE, " ".join(failures))
    chains, draws, _ = sample.values.shape
    counted = "1 chain" if chains == 1 else f"{chains} chains"
    detail = f"{counted} of {draws:,} draws. " + " ".join(f.detail for f in found)
    if count := np.count_nonzero(sample.statistics.get("reached_wall", 0)):
        detail += f" {count:,} turned back where the density is zero, which does not bias them."
    return Check("diagnostics", Verdict.CONSISTENT, detail)


def diagnose(draws: Draws) -> list[Check]:
    """One check for each diagnostic that the draws allow. Failures come first, causes first."""
    movements = {i: movement(draws.sample.of(i)) for i in range(len(draws.names))}
    examination = _Examination(draws.sample, draws.names, movements)
    checks = [*examination.findings(), *examination.tails(), *examination.fixed()]
    return sorted(checks, key=lambda check: check.verdict is not Verdict.INCONCLUSIVE)


class _Examination:
    """Of the columns that `movements` holds."""

    def __init__(
        self, sample: Sample, names: Sequence[str], movements: Mapping[int, Movement]
    ) -> None:
        self.sample, self.names, self.movements = sample, names, movements
        self.moving = self._that_are(Movement.MOVING)
        self.varying = self._that_are(Movement.MOVING, Movement.STUCK)

    def findings(self) -> list[Check]:
        """Each comes before those that it could explain."""
        with np.errstate(all="ignore"):
            causes = [*self._of_movement(), *self._of_flags(), *self._of_energy()]
            checks = [*causes, *self._of_mixing()]
            if all(check.passed for check in checks) or not (funnel := list(self._funnel())):
                return checks
            return [*funnel, *causes, *self._of_mixing("Mend the funnel first.")]

    def tails(self) -> Iterator[Check]:
        shapes = {
            i: _pareto_k(self.sample.of(i), self.sample.mixing(i).ess_tail) for i in self.moving
        }
        if heavy := [i for i, k in shapes.items() if k > MAX_PARETO_K]:
            yield _failure(
                "tails",
                f"Pareto k reaches {max(shapes.values()):.2f} (limit {MAX_PARETO_K})",
                f"{self._listed(heavy)} may have no mean or sd, so those and the MCSE cannot be "
                "trusted. For such a heavy tail, report the median and interval, or use a prior "
                "with lighter tails.",
            )
        elif shapes:
            yield _pass("tails", "No tail is too heavy for a mean")

    def fixed(self) -> Iterator[Check]:
        if constant := self.moving and self._that_are(Movement.CONSTANT):
            detail = (
                f"Not judged, as every draw is the same: {self._listed(constant)}. "
                "Check that this is meant."
            )
            yield Check("constant", Verdict.UNCHECKED, detail)
        if rare := self.moving and self._that_are(Movement.RARE):
            detail = f"Not judged, as nearly every draw is the same: {self._listed(rare)}."
            yield Check("rare", Verdict.UNCHECKED, detail)

    def _of_movement(self) -> Iterator[Check]:
        if broken := self._that_are(Movement.BROKEN):
            advice = "look for an overflow, or the log of a negative number, in the model."
            fact = f"Some draws of {self._listed(broken)} are NaN or infinite"
            yield _failure("finite", fact, advice)
        still = () if self.moving else (Movement.CONSTANT, Movement.RARE)
        if stuck := self._that_are(Movement.STUCK, *still):
            fact = f"A chain stands still in {self._listed(stuck)}"
            yield _failure("moving", fact, "check the starting point and the step size.")
        chains = self.sample.values[..., self.moving[:_MOST_NAMED]]
        if self.moving and len({chain.tobytes() for chain in chains}) < len(chains):
            fact = f"Two chains have the very same draws of {self._listed(self.moving)}"
            yield _failure("copies", fact, "give each its own seed.")

    def _funnel(self) -> Iterator[Check]:
        if funnel := find_funnel(self.sample, self.names, self.varying):
            scale, body = self.names[funnel.scale], self.names[funnel.body]
            yield _failure(
                "funnel",
                f"The posterior is a funnel, in which the spread of {body.partition('[')[0]} is "
                f"{funnel.narrowing:,.0f} times narrower where {scale} is "
                f"{'low' if funnel.is_low else 'high'}",
                "no one step size suits both ends. Use a non-centred form, which draws standard "
                "Normals and then scales them.",
            )

    def _of_flags(self) -> Iterator[Check]:
        for statistic, (name, event, advice) in _FLAGS.items():
            if (flags := self.sample.statistics.get(statistic)) is None:
                continue
            if not (count := np.count_nonzero(flags)):
                yield _pass(name, f"No draws {event}")
                continue
            fact = f"{count:,} of {flags.size:,} draws of {self._subject} {event}"
            if place := gathering(self.sample, self.varying, statistic):
                column, is_low = place
                fact += f", mostly where {self.names[column]} is {'low' if is_low else 'high'}"
            yield _failure(name, fact, advice)

    def _of_energy(self) -> Iterator[Check]:
        if (energy := self.sample.statistics.get("energy")) is None:
            return
        by_step = bfmi(energy).min(axis=1)
        if (lowest := by_step.min()) >= MIN_BFMI:
            yield _pass("e_bfmi", f"E-BFMI is at least {lowest:.2f}")
        elif np.isnan(lowest):
            fact = f"The sampler's energy for {self._subject} is constant or NaN"
            yield _failure("e_bfmi", fact, "E-BFMI cannot be computed.")
        else:
            slowest = energy.reshape(*energy.shape[:2], -1)[..., by_step.argmin()]
            column = follower_of(slowest, self.sample, self.varying)
            yield _failure(
                "e_bfmi",
                f"E-BFMI falls to {lowest:.2f} ({MIN_BFMI} needed)",
                "the sampler moves too slowly between energy levels to explore the tails of "
                f"{self._subject if column is None else self.names[column]}. Reparameterise, or "
                "use priors with lighter tails.",
            )

    def _of_mixing(self, remedy: str | None = None) -> list[Check]:
        return [self._r_hat(remedy), self._ess(remedy)] if self.moving else []

    def _r_hat(self, remedy: str | None) -> Check:
        found = np.nan_to_num([self.sample.mixing(i).r_hat for i in self.moving], nan=np.inf)
        if not (differing := self._worst_first(-found, found >= MAX_R_HAT)):
            return _pass("r_hat", f"R-hat is at most {found.max():.3f}")
        if not remedy and stay_apart(self.sample.of(differing[0])):
            remedy = "The chains have settled in different places: look for a second mode."
        return _failure(
            "r_hat",
            f"R-hat reaches {found.max():.3f} (limit {MAX_R_HAT})",
            f"the chains differ about {self._listed(differing)}, so they have not converged. "
            f"{remedy or 'Run them longer; if that fails, look for a second mode.'}",
        )

    def _ess(self, remedy: str | None) -> Check:
        mixings = map(self.sample.mixing, self.moving)
        sizes = np.nan_to_num([(one.ess_bulk, one.ess_tail) for one in mixings])
        (bulk, tail), least = sizes.min(axis=0), sizes.min(axis=1)
        if not (few := self._worst_first(least, least <= MIN_ESS)):
            fact = f"ESS is at least {bulk:,.0f} in the bulk and {tail:,.0f} in the tails"
            return _pass("ess", fact)
        return _failure(
            "ess",
            f"ESS falls to {min(bulk, tail):,.0f} in the {'bulk' if bulk <= tail else 'tails'} "
            f"({MIN_ESS} needed)",
            f"there are too few effective draws of {self._listed(few)} to trust a mean or an "
            f"interval. {remedy or 'Draw more, or reparameterise.'}",
        )

    def _worst_first(self, merits: Array, failed: Array) -> list[int]:
        """Each array has an entry for each moving column."""
        return [self.moving[i] for i in np.argsort(merits, kind="stable") if failed[i]]

    @property
    def _subject(self) -> str:
        """The variables, for a failure that belongs to no one scalar."""
        return _some(list(dict.fromkeys(self.names[i].partition("[")[0] for i in self.movements)))

    def _that_are(self, *movements: Movement) -> list[int]:
        return [i for i, one in self.movements.items() if one in movements]

    def _listed(self, columns: Sequence[int]) -> str:
        return _some([self.names[i] for i in columns])


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else shown


def _pass(name: str, fact: str) -> Check:
    return Check(name, Verdict.CONSISTENT, f"{fact}.")


def _failure(name: str, fact: str, advice: str) -> Check:
    return Check(name, Verdict.INCONCLUSIVE, f"{fact}: {advice}")


def _pareto_k(x: Array, ess_tail: float) -> float:
    """Of the heavier tail. A tied tail is light, and a discrete quantity has none to fit."""
    ordered = np.sort(x, axis=None)
    if 1 + np.count_nonzero(np.diff(ordered)) < max(_FEWEST_VALUES, x.size / 10):
        return 0.0
    efficiency = 1 if np.isnan(ess_tail) else ess_tail / x.size
    sides = (side for side in (ordered, -ordered[::-1]) if side[-ceil(_TIED * x.size)] < side[-1])
    return float(np.fmax.reduce([0, *(pareto_k(side, efficiency) for side in sides)]))
