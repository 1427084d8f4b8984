"""Hold a reference against the optimiser, the sampler, quadrature and SciPy's likelihood."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescheck.analysis import mode
from bayescheck.analysis.check_density import residual
from bayescheck.analysis.check_draws import Expected, Sampled
from bayescheck.analysis.density import EPSILON, Density
from bayescheck.analysis.figures import Figures, Interval
from bayescheck.analysis.problem import Problem, Target
from bayescheck.analysis.reference import Basin, Reference
from bayescheck.analysis.sample import Sample
from bayescheck.analysis.sampling import Derive, sample_and_check, summits_of
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array, Columns
from bayescheck.models.laws import Marginal, Mode

MODE_TOLERANCE = 1e-3
"""In widths of the peak."""
FIGURE_TOLERANCE = 1e-6
"""In sds for a moment, and in probability for a quantile."""
TRUSTED_ERROR = 1e-3
"""Quadrature whose own error estimate is above this settles nothing."""


def check_mode(
    density: Density, starts: list[Array], reference: Mode
) -> tuple[Check, Array | None]:
    """Also gives what `pm.find_MAP` found. `density` is the one whose peak is wanted."""
    if reference.kind != "interior":
        what = "on a boundary" if reference.kind == "boundary" else "at no single point"
        detail = f"The density is highest {what}, so there is no interior mode for find_MAP."
        return Check("mode", Verdict.CONSISTENT, detail), None
    top = mode.climb_from(density, starts)[0]
    found, *around = density.values(
        np.vstack([top.point, top.point + np.diag(top.scale), top.point - np.diag(top.scale)])
    )
    widths = np.abs(np.array(around) - found).max(axis=0)
    wanted = np.array(reference.point)
    gap = float(
        np.max(np.maximum(np.abs(found - wanted) - 4 * np.spacing(np.abs(wanted)), 0) / widths)
    )
    if gap <= MODE_TOLERANCE:
        detail = f"find_MAP is within {max(gap, 1e-9):.0e} peak widths of the reference's mode."
        return Check("mode", Verdict.AGREE, detail), found
    lower = bool(density.supports) and density.log(density.to_free(wanted))[0] > top.height + 1e-6
    if lower or not top.converged:
        detail = f"find_MAP stopped {gap:.2g} peak widths short. Use the reference's mode."
        return Check("mode", Verdict.INCONCLUSIVE, detail), found
    detail = f"find_MAP gives {_listed(found)} but the reference gives {_listed(wanted)}."
    return Check("mode", Verdict.DISAGREE, detail), found


def check_draws(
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


def check_closed_form(problem: Problem) -> Check:
    """The conjugate update and its evidence, against the model's own density."""
    exact, target = problem.closed_form, problem.target
    assert exact is not None
    centre, scale = bulk(target, exact.marginals)
    found = residual(target.density, exact.log_density, centre, scale)
    gap = found.constant + problem.offset - exact.log_evidence
    # A strong prior adds terms as large as the data's would, at a width of 1 / sqrt(n).
    strength = (scale[target.density.curved] ** -2.0).sum()
    rounding = found.tolerance + evidence_rounding(problem, strength)
    if found.verdict is Verdict.AGREE and not abs(gap) <= rounding:
        detail = f"The log evidence differs by {gap:.3g} from the constant in Bayes' rule."
        return Check("density", Verdict.DISAGREE, detail)
    return found.check("The closed form")


def evidence_rounding(problem: Problem, strength: float = 0.0) -> float:
    """Log evidence is a small difference of terms as large as n log n."""
    size = (
        problem.stats.n + np.sum(problem.stats.total) * (problem.stats.exposure > 0) + strength + 1
    )
    return float(1e-8 + 1e-14 * (abs(problem.offset) + size * np.log1p(size)))


def bulk(target: Target, marginals: Sequence[Marginal]) -> tuple[Array, Array]:
    """Where to put probes: a centre and a scale, in free coordinates."""
    density = target.density
    if not density.supports:
        shares = np.array([law.mean for law in marginals], dtype=float)
        centre = np.log(shares[:-1] / np.cumsum(shares[::-1])[::-1][1:])
        return centre, np.minimum(mode.local_scale(density, centre), 1)
    centres, scales = [], []
    for support, law in zip(density.supports, marginals, strict=True):
        low, middle, high = support.to_free(law.ppf(np.array([0.16, 0.5, 0.84])))
        if any(support.bounded) and not high - low < 4:  # piled up against a bound
            middle = support.to_free(law.mean if law.mean is not None else law.ppf(0.5))
            low, high = middle - 1, middle + 1
        centres.append(middle)
        scales.append(max((high - low) / 2, np.spacing(abs(middle))))
    return np.array(centres), np.array(scales)


def check_quadrature(numeric: Reference) -> Check:
    """Quadrature as the reference: its own error estimate has to be small."""
    if numeric.error <= TRUSTED_ERROR:
        return Check(
            "quadrature", Verdict.AGREE, f"Converged, with error below {numeric.error:.0e} sd."
        )
    detail = (
        f"Quadrature did not converge (error {numeric.error:.1g} sd), so its figures are rough."
    )
    return Check("quadrature", Verdict.INCONCLUSIVE, detail)


def check_figures(
    names: Sequence[str],
    printed: Sequence[Figures],
    peak: Mode | None,
    numeric: Reference,
    interval: Interval,
) -> Check:
    """Every figure printed from a closed form, against quadrature on the model."""
    if not (converged := check_quadrature(numeric)).passed:
        return converged
    tolerance = FIGURE_TOLERANCE + 10 * numeric.error
    for i, (name, figures, law) in enumerate(zip(names, printed, numeric.marginals, strict=True)):
        wrong = wrong_figure(figures, law, interval, tolerance)
        if not wrong and peak and not _same_mode(peak, numeric.mode, i, law):
            wrong = f"mode is {_mode_text(peak)}, but the density's is {_mode_text(numeric.mode)}"
        if wrong:
            return Check("quadrature", Verdict.DISAGREE, f"For {name}, the {wrong}.")
    detail = f"Integrating the model gives the same figures, to {tolerance:.0e} sd."
    return Check("quadrature", Verdict.AGREE, detail)


def wrong_figure(
    figures: Figures, law: Marginal, interval: Interval, tolerance: float
) -> str | None:
    spread = law.sd or float(np.ptp(law.ppf(np.array([0.16, 0.84]))))
    grain = 8 * np.spacing(abs(figures.median))
    for label, given, actual in (("mean", figures.mean, law.mean), ("sd", figures.sd, law.sd)):
        if given is None or actual is None:
            same = given is actual
        else:
            same = abs(given - actual) <= tolerance * spread + grain
        if not same:
            return f"{label} is given as {given}, but integration gives {actual}"
    # Quantiles are judged by the probability below them, give or take their last digits.
    points = np.append(figures.median, figures.region)
    slack = 8 * np.spacing(np.abs(points)) + 1e-300
    least, most = law.cdf(points - slack) - tolerance, law.cdf(points + slack) + tolerance
    if not least[0] <= 0.5 <= most[0]:
        return f"median is given as {figures.median}, but integration gives {law.ppf(0.5)}"
    holds = (least[2::2] - most[1::2]).sum() <= interval.mass <= (most[2::2] - least[1::2]).sum()
    if not (holds and (interval.hdi or least[1] <= interval.tails[0] <= most[1])):
        actual = law.cdf(points[1:])
        return f"interval {_listed(points[1:])} has probabilities {_listed(actual)} below its ends"
    return None


def check_likelihood(problem: Problem, witness: Columns, points: Array) -> Check:
    """Every route shares the sufficient statistics, so hold them to SciPy on raw observations.

    `points` are free coordinates in the posterior's bulk.
    """
    family = problem.family
    stats = family.statistics(witness)
    with_data, without = problem.given(stats), problem.given(type(stats)())
    prior = Density.of(without.spec).log(points) + without.offset
    density = Density.of(with_data.spec)
    ours = density.log(points) + with_data.offset + family.log_base(stats) - prior
    values = density.values(points)
    terms = np.array(
        [np.ravel(family.log_likelihoods(witness, *family.arguments(row))) for row in values]
    )
    # SciPy sees the values only after rounding, which matters close to a bound or far from zero.
    nudged = family.log_likelihoods(witness, *family.arguments(values[0] * (1 - 8 * EPSILON)))
    allowed = evidence_rounding(with_data) + 1e-14 * (abs(family.log_base(stats)) + np.abs(prior))
    allowed += 1e-9 * np.abs(terms).sum(axis=1) + 10 * np.abs(nudged - terms[0]).sum()
    return likelihood_verdict(ours, terms.sum(axis=1), allowed, f"{terms.shape[1]:,} of the rows")


def likelihood_verdict(ours: Array, scipys: Array, allowed: Array, rows: str) -> Check:
    gaps = np.abs(ours - scipys)
    if (gaps <= allowed).all():
        return Check("likelihood", Verdict.AGREE, f"It equals SciPy's on {rows}.")
    if not np.isfinite(gaps).all():
        return Check("likelihood", Verdict.INCONCLUSIVE, f"SciPy gives no finite value on {rows}.")
    detail = f"The log likelihood differs from SciPy's by {gaps.max():.3g} on {rows}."
    return Check("likelihood", Verdict.DISAGREE, detail)


def _same_mode(one: Mode, other: Mode, index: int, law: Marginal) -> bool:
    if one.point is None or other.point is None:
        return one.point is other.point
    allowed = 1e-4 * (law.sd or np.ptp(law.ppf(np.array([0.16, 0.84])))) + 8 * np.spacing(
        abs(one.point[index])
    )
    return bool(abs(one.point[index] - other.point[index]) <= allowed)


def _mode_text(peak: Mode) -> str:
    return "missing" if peak.point is None else _listed(np.array(peak.point))


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.10g}" for value in values)
