"""Which group is best, what choosing another would cost, and each one's lift over a baseline."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, ndtr

from bayescheck.analysis.references.quadrature.panels import nodes_and_weights
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError

MOST_WORK = 2e8
"""Contending groups times integration nodes, or groups times draws."""

_NEGLIGIBLE = 1e-13
_LEVELS = ndtr(np.array([-7.3, -5, -3, -1.5, 0, 1.5, 3, 5, 7.3]))
_LOGITS = np.linspace(-18, 18, 61)


def by_integration(laws: GroupDistribution, sign: int) -> tuple[dict[str, Array], Check]:
    """For independent groups. `sign` is 1 if the highest is best and -1 if the lowest is."""
    from scipy.optimize import brentq

    def beaten(law: GroupDistribution, x: Numbers) -> Numbers:
        return np.maximum(law.cdf(x) if sign > 0 else law.sf(x), 1e-300)

    # The best of all is almost surely beyond `threshold`; only groups that reach it contend.
    near, far = (laws.mean + sign * z * laws.sd for z in (-40, 40))
    span = sorted([near[np.argmax(sign * near)], far[np.argmax(sign * far)]])
    some = laws[np.argsort(-sign * laws.mean)[:2000]]

    def excess(x: float) -> float:
        return float(np.log(beaten(some, x)).sum() - np.log(_NEGLIGIBLE))

    threshold = (
        brentq(excess, *span, xtol=1e-300, rtol=1e-14, disp=False)
        if excess(span[0]) * excess(span[1]) < 0
        else span[sign < 0]
    )
    contending = np.flatnonzero(beaten(laws, threshold) < 1 - _NEGLIGIBLE)
    rivals, support = laws[contending], laws.support
    edges = _edges(rivals)
    start = np.clip(support.to_free(threshold), edges[0], edges[-1])
    edges = np.union1d(start, edges[sign * (edges - start) > 0])
    free, weights = nodes_and_weights(edges)
    if len(contending) * len(free) > MOST_WORK:
        raise InputError(
            f"{len(contending):,} groups could each be best, which is too many to rank. Compare "
            "fewer."
        )
    x, weights = support.to_value(free), weights * np.exp(support.log_jacobian(free))
    chunks = np.array_split(np.arange(len(contending)), 1 + len(contending) * len(x) // 2_000_000)
    log_all = sum(np.log(beaten(rivals[rows, None], x)).sum(axis=0) for rows in chunks)
    best = np.zeros(len(laws.mean))
    for rows in chunks:
        own = rivals[rows, None]
        best[contending[rows]] = np.exp(own.logpdf(x) + log_all - np.log(beaten(own, x))) @ weights
    # E[best] less the starting value is the integral of the chance that the best lies beyond x.
    gain = -np.expm1(log_all) @ weights
    loss = np.maximum(gain + sign * (support.to_value(start) - laws.mean), 0)
    error = abs(best.sum() - 1)
    detail = f"The probabilities of being best add up to 1, to within {max(error, 1e-15):.0e}."
    check = Check("ranking", Verdict.AGREE if error < 1e-5 else Verdict.INCONCLUSIVE, detail)
    return {"prob_best": np.minimum(best, 1), "expected_loss": loss}, check


def lift_by_integration(
    laws: GroupDistribution, baseline: int, interval: Interval, sign: int
) -> dict[str, Array]:
    from scipy.optimize.elementwise import find_root

    if len(laws.mean) * len(_LOGITS) * 30 > MOST_WORK:
        raise InputError(
            f"{len(laws.mean):,} groups are too many to give each a lift. Compare fewer."
        )
    # A ratio is a difference of logs. Integrate over whichever of the two groups is narrower.
    forward, back = (np.asarray,) * 2 if isinstance(laws, Normal) else (np.log, np.exp)
    weights = expit(_LOGITS) * expit(-_LOGITS)
    with np.errstate(divide="ignore", over="ignore"):
        grid = forward(laws[:, None].ppf(expit(_LOGITS))).clip(
            -1e300 if isinstance(laws, Normal) else -700, None
        )
        widths, base = grid[:, 35] - grid[:, 25], laws[baseline]

        def below(gap: Array, row: Array, p: Array | float = 0.0) -> Array:
            over_base = laws[row, None].cdf(back(grid[baseline] + gap[..., None]))
            over_own = base.sf(back(grid[row] - gap[..., None]))
            chosen = np.where((widths[row] > widths[baseline])[..., None], over_base, over_own)
            return np.asarray(chosen @ weights / weights.sum() - p)

        rows, levels = np.arange(len(grid)), np.array([0.5, *interval.tails])[:, None]
        bracket = grid[:, 0] - grid[baseline, -1], grid[:, -1] - grid[baseline, 0]
        gaps = find_root(below, bracket, args=(rows, levels), tolerances={"fatol": 1e-9}).x
        worse = below(np.zeros(len(rows)), rows)
        lifts = gaps if isinstance(laws, Normal) else np.expm1(gaps)
    return _lift_columns(lifts, worse if sign < 0 else 1 - worse, baseline)


def by_draws(
    draw: Callable[[slice], Array],
    count: int,
    baseline: int | None,
    interval: Interval,
    sign: int,
    difference: bool,
) -> dict[str, Array]:
    """For groups that a hierarchy ties together. `draw` gives draws by groups."""
    base = None if baseline is None else draw(slice(baseline, baseline + 1))
    top: Numbers = -np.inf
    winners: Numbers = 0
    means, lifts = [], []
    for start in range(0, count, 1000):
        rates = draw(slice(start, start + 1000))
        own, places = (sign * rates).max(axis=1), start + (sign * rates).argmax(axis=1)
        winners, top = np.where(own > top, places, winners), np.maximum(top, own)
        means.append(rates.mean(axis=0))
        if base is not None:
            lift = rates - base if difference else rates / np.maximum(base, 1e-300) - 1
            lifts.append(
                [*np.quantile(lift, [0.5, *interval.tails], axis=0), (sign * lift > 0).mean(axis=0)]
            )
    columns = {
        "prob_best": np.bincount(winners, minlength=count) / len(top),
        "expected_loss": top.mean() - sign * np.hstack(means),
    }
    if baseline is not None:
        columns |= _lift_columns(np.hstack(lifts)[:3], np.hstack(lifts)[3], baseline)
    return columns


def against_draws(
    laws: GroupDistribution, columns: dict[str, Array], sign: int, rng: np.random.Generator
) -> Check:
    """The integrated figures of the leading groups, against independent draws."""
    best = columns["prob_best"]
    leaders = np.argsort(-best)[: max(np.count_nonzero(best > 1e-9), 1)]
    count = int(np.clip(5e6 // len(leaders), 200, 100_000))
    rates = sign * laws[leaders].draw(rng, (count, len(leaders)))
    shares, wanted = (
        np.bincount(rates.argmax(axis=1), minlength=len(leaders))[:10] / count,
        best[leaders[:10]],
    )
    scores = 2 * np.sqrt(count) * (np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(wanted)))
    losses = rates.max(axis=1) - rates[:, 0]
    error = max(losses.std(), 0.1 * laws.sd[leaders].max()) / np.sqrt(count)
    worst = max(
        np.abs(scores).max(), abs(losses.mean() - columns["expected_loss"][leaders[0]]) / error
    )
    detail = f"The ranking is within {worst:.1f} standard errors of {count:,} independent draws."
    return Check("ranking draws", Verdict.CONSISTENT if worst < 6 else Verdict.DISAGREE, detail)


def _lift_columns(lifts: Array, beats: Array, baseline: int) -> dict[str, Array]:
    lifts[:, baseline], beats[baseline] = 0, np.nan
    return dict(
        zip(
            ("lift", "lift_lower", "lift_upper", "prob_beats_baseline"),
            [*lifts, beats],
            strict=True,
        )
    )


def _edges(laws: GroupDistribution) -> Array:
    """Panel edges that resolve every group. Rounding each group's quantiles to a lattice as
    fine as their own spacing lets similar groups share them."""
    support = laws.support
    free = support.to_free(laws[:, None].ppf(_LEVELS))
    if any(support.bounded):
        free = free.clip(-700, 36 if support.bounded[1] else 700)
    gaps = np.maximum(np.diff(free, axis=1), 4 * np.spacing(np.abs(free[:, 1:])))
    step = 2.0 ** np.floor(np.log2(np.minimum(gaps[:, [0, *range(8)]], gaps[:, [*range(8), 7]])))
    edges = np.union1d(np.floor(free / step) * step, np.ceil(free / step) * step)
    return np.unique(edges.clip(free.min(), free.max()))
