"""Rows against SciPy's distributions, and the conjugate update against Bayes' rule."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.rows import (
    COLUMNS,
    TOLERANCE,
    Posteriors,
    in_chunks,
    spread_of,
    spreads,
)
from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Groupwise
from bayescheck.models.libraries import Frozen

ROW_FIGURES = ("mean[groups]", "sd[groups]", "interval[groups]")

FIXED_TOLERANCE = 1e-6
"""In a row's spread. Both routes are exact, but for the rounding of their special functions."""

_CDF_ERROR = 1e-10
"""In probability. At large shapes, no inverse of a distribution function does much better."""
_NEARLY_NORMAL = 2e-5
"""Squared skewness plus excess kurtosis, as of a Gamma with shape 500,000. Beyond that SciPy's
incomplete functions lose digits, while the series errs by under a tenth of the tolerance."""
_LAST_SCORE = 10.0
"""Beyond this no probability is left, and the series would in the end turn back."""
_UPDATED_GROUPS = 2000
"""Every group goes through the same formula, so a sample with the extremes tests it."""
_LOG_ROUNDING = 1e-12
"""Relative to a log density's terms, which are differences of much larger ones."""
_LEAST_LOG_ERROR = 2 * FIXED_TOLERANCE
"""What moving a posterior by the tolerance does to its log density, from one sd below to above."""
_LAST_LOGIT = 30.0
"""Rates stay this far inside a bound, where floats still tell them apart."""


@np.errstate(all="ignore")
def check_fixed_rows(
    groups: Groups, prior: GroupDistribution, table: Array, interval: Interval
) -> list[Check]:
    """Every row of `table` against SciPy's twin of its posterior under `prior`."""
    which = distinct_rows(groups, table)
    posteriors = Posteriors.of(groups, which).given(prior)[:, 0]
    return [check_rows(groups, posteriors, which, table, interval), check_update(groups, prior)]


@np.errstate(all="ignore")
def check_rows(
    groups: Groups, posteriors: Groupwise, which: Indices, table: Array, interval: Interval
) -> Check:
    """`posteriors` are those of the groups in `which`."""

    def compare(part: Indices) -> Array:
        printed, each = table[:, which[part]], posteriors[part, None]
        found = gaps(each, np.ones(1), printed, interval, FIXED_TOLERANCE, _CDF_ERROR)
        if np.isnan(printed).any():
            lacking = ~np.isfinite(each.to_scipy().stats())[..., 0]
            found[:2][lacking & np.isnan(printed[:2])] = 0
        return found

    sizes = np.nan_to_num(np.abs(in_chunks(compare, len(which))), nan=np.inf, posinf=np.inf)
    column, row = np.unravel_index(sizes.argmax(), sizes.shape)
    worst = float(sizes[column, row])
    detail = (
        f"Every row was held to SciPy's distribution. The furthest is the {COLUMNS[column]} of "
        f"{groups.label(which[row])!r}, by {worst:.2g} of its spread."
    )
    verdict = Verdict.AGREE if worst <= FIXED_TOLERANCE else Verdict.DISAGREE
    return Check("rows", verdict, detail, ROW_FIGURES, worst, FIXED_TOLERANCE)


def check_fitted_rows(
    groups: Groups, reports: Mapping[int, Report], table: Array, interval: Interval
) -> Check:
    """Some rows against the first parameter of their groups' own fits."""
    summaries = (report.summaries[0] for report in reports.values())
    fitted = np.array([[getattr(one, key) for key in COLUMNS] for one in summaries], dtype=float).T
    printed = table[:, list(reports)]
    sizes = np.abs(printed - fitted) / spreads(fitted, interval, FIXED_TOLERANCE)
    sizes = np.where(np.isnan(printed) & np.isnan(fitted), 0, np.nan_to_num(sizes, nan=np.inf))
    worst = float(sizes.max())
    detail = f"The rows of {groups.named(list(reports))} match their own fits to {worst:.2g} sd."
    verdict = Verdict.AGREE if worst <= FIXED_TOLERANCE else Verdict.DISAGREE
    return Check("update", verdict, detail, ROW_FIGURES, worst, FIXED_TOLERANCE)


@np.errstate(all="ignore")
def check_parameters(smoothed: Smoothed, interval: Interval) -> Checklist:
    """SciPy's distribution with each row's parameters must have that row's mean and sd."""
    given = np.isfinite(list(smoothed.parameters.values())).all(axis=0)
    if not (smoothed.parameters and given.any()):
        return Checklist()
    family, table = smoothed.groups.population.distribution, smoothed.rows[:, given]
    mean, variance = family(**smoothed.parameters)[given].to_scipy().stats()
    sizes = np.abs([mean, variance**0.5] - table[:2]) / spreads(table, interval)[:2]
    worst, covers = float(np.nan_to_num(sizes, nan=np.inf).max()), ("parameters[groups]",)
    detail = f"Each row's {family.__name__} has its mean and sd, to {worst:.2g} of its spread."
    verdict = Verdict.AGREE if worst <= TOLERANCE else Verdict.DISAGREE
    return Checklist((Check("alpha and beta", verdict, detail, covers, worst, TOLERANCE),), covers)


@np.errstate(all="ignore")
def check_update(groups: Groups, prior: GroupDistribution) -> Check:
    """Bayes' rule: likelihood times prior over posterior is the same at every rate."""
    first = groups.distinct.first
    which = first[spread_of(groups.raw[first], groups.size[first], _UPDATED_GROUPS)]
    x, size = groups.x[which], groups.size[which]
    posterior = groups.population.update(prior, x, size)
    family, data = groups.population.as_family(x, size)
    rates = _three_rates(posterior)
    log_prior = prior.to_scipy().logpdf(rates) if prior.proper else prior.logpdf(rates)
    terms = np.array(
        [family.log_likelihoods(data, rates), log_prior, -posterior.to_scipy().logpdf(rates)]
    )
    errors = np.ptp(terms.sum(axis=0), axis=0)
    # The posterior's own parameters are rounded, which moves it by a float or so.
    shifts = np.spacing(np.abs(rates)) * np.abs(posterior.score(rates))
    rounding = _LOG_ROUNDING * np.abs(terms).sum(axis=0) + 4 * shifts
    allowed = _LEAST_LOG_ERROR + rounding.sum(axis=0)
    ratios = np.nan_to_num(errors / allowed, nan=np.inf)
    i = ratios.argmax()
    detail = (
        f"Bayes' rule was tested on {len(which):,} distinct groups. The furthest is "
        f"{groups.label(which[i])!r}, by {errors[i]:.2g} in the log."
    )
    verdict = Verdict.AGREE if ratios[i] <= 1 else Verdict.DISAGREE
    return Check("update", verdict, detail, ROW_FIGURES, float(errors[i]), float(allowed[i]))


def distinct_rows(groups: Groups, table: Array) -> Indices:
    """One group for each distinct pair of data and row, whatever `groups.distinct` claims."""
    first = groups.distinct.first
    inverse = groups.distinct.inverse
    differs = np.zeros(len(inverse), dtype=bool)
    for column in (groups.x, groups.size, *table):
        twin = column[first][inverse]
        differs |= (column != twin) & ~(np.isnan(column) & np.isnan(twin))
    return np.append(first, np.flatnonzero(differs))


def gaps(
    parts: Groupwise,
    weights: Array,
    printed: Array,
    interval: Interval,
    tolerance: float,
    cdf_error: float,
) -> Array:
    """How far each printed figure is above that of a mixture of SciPy's twins, in its spread.

    `parts` is group by component. The gap of an end is within `tolerance` just when the
    distribution function passes that end's probability within that distance, or `cdf_error`.
    """
    units = spreads(printed, interval, tolerance)
    means, variances, cdf = moments_and_cdf(parts.to_scipy())
    origin = means[:, weights.argmax()]
    mean = origin + (means - origin[:, None]) @ weights
    sd = np.sqrt((variances + (means - mean[:, None]) ** 2) @ weights)

    # Strictly inside, since a bound stands for all the quantiles that round to it.
    lower, upper = parts.support.lower, parts.support.upper
    ends = printed[2:].clip(lower + np.finfo(float).tiny, np.nextafter(upper, lower))
    at_end = cdf(ends[..., None]) @ weights
    excess = at_end - np.array(interval.tails)[:, None]
    beside = (ends - np.sign(excess) * tolerance * units[2:]).clip(lower, upper)
    rise = np.abs(cdf(beside[..., None]) @ weights - at_end)
    found = ends - np.abs(beside - ends) * excess / (rise + cdf_error)
    return np.asarray((printed - [mean, sd, *found]) / units)


def moments_and_cdf(twin: Frozen) -> tuple[Array, Array, Callable[[Array], Array]]:
    """Where it is nearly Normal, the distribution function is Cornish and Fisher's series."""
    means, variances, skew, kurtosis = twin.stats("mvsk")
    nearly_normal = skew**2 + np.abs(kurtosis) < _NEARLY_NORMAL
    if not nearly_normal.any():
        return means, variances, twin.cdf

    def cdf(x: Array) -> Array:
        w = np.nan_to_num((x - means) / np.sqrt(variances)).clip(-_LAST_SCORE, _LAST_SCORE)
        square = w * w
        second_order = skew**2 * (4 * square - 7) / 36 - kurtosis * (square - 3) / 24
        series = ndtr(w - skew * (square - 1) / 6 + w * second_order)
        exact = twin.cdf(np.where(nearly_normal, np.inf, x))  # infinity spares SciPy the work
        return np.asarray(np.where(nearly_normal, series, exact))

    return means, variances, cdf


def _three_rates(posterior: GroupDistribution) -> Array:
    """Far enough apart that a wrong parameter shows: three points fix two parameters."""
    support, steps = posterior.support, np.array([[-1.0], [0.0], [1.0]])
    if not any(support.bounded):
        return np.asarray(posterior.mean + steps * posterior.sd)
    free = support.to_free(posterior.mean)
    return support.to_value(steps + (np.minimum(free, _LAST_LOGIT) if support.bounded[1] else free))
