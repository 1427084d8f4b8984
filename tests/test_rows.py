"""The rows of `smooth` and its population prior: that they are right, and that errors are seen."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import mpmath
import numpy as np
import pandas as pd
import pytest
from dense_grid import TOLERANCE, DenseGrid
from scipy import special, stats

import bayescheck as bc
from bayescheck.analysis.groups import averaging, far_tails, learnt
from bayescheck.analysis.groups.averaging import averaged_rows
from bayescheck.analysis.groups.cells import Cells
from bayescheck.analysis.groups.checks import averaged_rows as second_route
from bayescheck.analysis.groups.checks.averaged_rows import check_averaged_rows, second_rules
from bayescheck.analysis.groups.checks.rows import check_fixed_rows
from bayescheck.analysis.groups.distinct import Distinct
from bayescheck.analysis.groups.population_prior import population_prior
from bayescheck.analysis.groups.rows import fixed_rows
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.references.quadrature.grid import integrate
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.routes import density_of
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.populations.registry import POPULATIONS

USUAL = Interval()
KINDS = dict(zip(("beta", "gamma", "normal"), POPULATIONS, strict=True))
PRIORS = {"beta": Beta(2.0, 60.0), "gamma": Gamma(3.0, 2.0), "normal": Normal(1.0, 2.0)}
PUMPS = (
    [5, 1, 5, 14, 3, 19, 1, 1, 4, 22, 0],
    [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5, 0],
)
BUGS = "alpha ~ Exponential(1); beta ~ Gamma(0.1, 1)"
BY_SPREAD = "mean ~ Uniform(0, 1); spread ~ HalfNormal(0.5)"

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def groups_of(kind, x, size):
    return Groups(KINDS[kind], np.array(x, float), np.array(size, float), "g{}".format)


def simulated(kind, count, seed=0):
    rng = np.random.default_rng(seed)
    rates, size = PRIORS[kind].draw(rng, (count,)), rng.lognormal(0, 1, count)
    if kind == "beta":
        trials = 1 + (150 * size).astype(int)
        return rng.binomial(trials, rates), trials
    return (rng.poisson(rates * size) if kind == "gamma" else rng.normal(rates, size)), size


class Hierarchy:
    def __init__(self, kind, x, size, hyperprior="", interval=USUAL):
        self.groups, prior = learnt.with_hyperprior(groups_of(kind, x, size), hyperprior)
        model = self.groups.pooled(prior)
        self.density, self.interval = density_of(model), interval
        self.quadrature = integrate(self.density, model.landmarks)
        self.rows = self.average()

    def average(self):
        return averaged_rows(self.groups, self.density, self.quadrature, self.interval)

    def checks(self, rows=None):
        found = check_averaged_rows(
            self.groups,
            second_rules(self.groups, self.density, self.quadrature),
            self.quadrature,
            rows or self.rows,
            self.interval,
        )
        return {check.name: check for check in found}

    def agrees(self):
        return all(check.verdict == "agree" for check in self.checks().values())


@cache
def hierarchy(kind, count):
    return Hierarchy(kind, *simulated(kind, count))


@cache
def pumps():
    return Hierarchy("gamma", *PUMPS, BUGS)


def beta_grid(k, n, logits=(-16, 16, 321)):
    axes = np.linspace(*logits), np.linspace(-9, 1.5, 71)
    return DenseGrid("beta", k, n, *axes, (stats.uniform(), stats.halfnorm(scale=0.5)))


def pumps_grid(shape):
    axes = np.linspace(-6, 3, 91), np.linspace(-30, 4, 273)
    return DenseGrid("gamma", *PUMPS, *axes, (stats.expon(), stats.gamma(shape)), by_shape=True)


@pytest.mark.slow
@pytest.mark.parametrize("mass", [0.5, 0.9999, 0.999999])
def test_far_quantiles(mass):
    k, n = [3, 4, 5, 4, 3, 0], [100] * 5 + [0]
    found = Hierarchy("beta", k, n, BY_SPREAD, Interval(mass))
    beta_grid(k, n, (-8, 5, 651)).assert_holds(found.rows.table, found.interval)
    assert found.agrees()
    if mass == 0.9999:
        assert found.rows.table[3, -1] == pytest.approx(0.8781, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("k", "n"),
    [([0] * 3, [40] * 3), ([40] * 3, [40] * 3), ([3], [10]), ([500, 500, 480, 499], [500] * 4)],
    ids=["no clicks", "all clicks", "one group", "near certain"],
)
def test_groups_against_a_bound(k, n):
    found = Hierarchy("beta", k, n, BY_SPREAD)
    beta_grid(k, n).assert_holds(found.rows.table)
    assert found.agrees()


@pytest.mark.slow
def test_huge_counts():
    k, n = [3e10, 3.1e10, 5e10], [1e12] * 3
    found = Hierarchy("beta", k, n)
    raw = np.divide(k, n)
    sd = np.sqrt(raw * (1 - raw) / n)  # so much data leaves the prior nothing to do
    exact = [raw, sd, *stats.norm(raw, sd).interval(0.95)]
    assert np.abs((found.rows.table - exact) / sd).max() < TOLERANCE
    assert found.agrees()
    assert Hierarchy("beta", [1e12, 1e12 - 1, 1e12], n).agrees()


@pytest.mark.parametrize(("shape", "withheld"), [(0.1, ["mean", "sd"]), (1.5, ["sd"]), (3, [])])
def test_moments_that_do_not_exist_are_withheld(shape, withheld):
    """An unseen pump's rate has moments of order below the shape of beta's prior."""
    found = Hierarchy("gamma", *PUMPS, f"alpha ~ Exponential(1); beta ~ Gamma({shape}, 1)")
    table = found.rows.table
    assert np.isnan(table[:2, -1]).tolist() == ["mean" in withheld, "sd" in withheld]
    assert np.isnan(table).sum() == len(withheld)
    assert [c.message.split(":")[0] for c in found.rows.caveats if c.code == "withheld"] == [
        f"The {name} is withheld for 'g10'" for name in withheld
    ]
    pumps_grid(shape).assert_holds(table)
    assert found.agrees()


def test_a_moment_beyond_the_quadratures_reach_is_withheld():
    found = Hierarchy("gamma", PUMPS[0], [*PUMPS[1][:-1], 1e-20], BUGS)
    assert np.isnan(found.rows.table[1]).tolist() == [False] * 10 + [True]
    assert "too far in their tails" in found.rows.caveats[0].message
    assert found.agrees()


def test_a_divergent_moment_that_is_printed_does_not_pass(monkeypatch):
    monkeypatch.setattr(far_tails.Ladder, "moments", lambda _, some: np.zeros((2, len(some))))
    monkeypatch.setattr(averaging, "_FINEST", 3)  # neither route can settle, so give up early
    monkeypatch.setattr(second_route, "_MOST_LEVELS", 9)
    assert not Hierarchy("gamma", *PUMPS, BUGS).checks()["rows"].passed


def test_a_population_with_no_moments_is_matched_by_its_quantiles():
    found, grid = pumps(), pumps_grid(0.1)
    ends = found.rows.prior.ppf(np.array([0.05, 0.95]))
    assert [grid.cdf(end)[-1] for end in ends] == pytest.approx([0.05, 0.95], abs=1e-4)


def test_a_population_that_its_moments_misdescribe_is_matched_by_its_quantiles():
    rows = Hierarchy("gamma", [0, 0, 0, 0], [1, 2, 3, 0], interval=Interval(0.9)).rows
    assert np.isfinite(rows.table).all()
    assert rows.prior.ppf(np.array([0.05, 0.95])) == pytest.approx(rows.table[2:, -1], rel=0.01)
    assert [caveat.code for caveat in rows.caveats] == ["population-by-quantiles"]


def test_a_very_narrow_population_with_no_sd():
    ends = np.array([1 - 1e-7, 1 + 1e-7])
    prior, matched, _ = population_prior(Gamma, np.array([1, np.nan, *ends]))
    assert matched == "quantiles"
    assert prior.cdf(ends) == pytest.approx([0.05, 0.95], abs=1e-5)


def test_an_ordinary_population_is_matched_by_its_moments():
    k, n = simulated("beta", 30)
    rows = Hierarchy("beta", [*k, 0], [*n, 0]).rows
    assert [rows.prior.mean, rows.prior.sd] == pytest.approx(rows.table[:2, -1], rel=1e-3)
    assert not rows.caveats


@pytest.mark.usefixtures("unpainted")
def test_a_withheld_row_is_shown_saved_and_drawn(tmp_path):
    frame = pd.DataFrame({"g": [*"abcdefghij", "new"], "x": PUMPS[0], "t": PUMPS[1]})
    result = bc.smooth(frame, by="g", values="x", exposure="t", hyperprior=BUGS, check=False)
    new = json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"][-1]
    assert (new["mean"], new["sd"]) == (None, None)
    assert new["upper"] == pytest.approx(4.7537, abs=0.005)
    page = result.page()
    assert page.tables[0].rows[-1][-4:] == ["–", "–", "0.00", "4.75"]
    assert page.headline[0].startswith("The highest rate, of those that have a mean, is that of j")
    result.save(tmp_path)
    assert bc.load(tmp_path).table.equals(result.table)


LOG_SPREAD = np.linspace(-9, 3.5, 85)
SWEEP = [
    (
        "beta",
        "mean ~ Beta(2, 20); spread ~ LogNormal(-2, 0.5)",
        (np.linspace(-9, 2, 221), LOG_SPREAD, (stats.beta(2, 20), stats.lognorm(0.5, 0, np.e**-2))),
    ),
    (
        "beta",
        BUGS,
        (
            np.linspace(-8, 3, 111),
            np.linspace(-12, 4, 161),
            (stats.expon(), stats.gamma(0.1)),
            True,
        ),
    ),
    (
        "gamma",
        "mean ~ LogNormal(0, 1); spread ~ HalfNormal(1)",
        (np.linspace(-6, 7, 521), LOG_SPREAD, (stats.lognorm(1), stats.halfnorm())),
    ),
    (
        "gamma",
        "alpha ~ Exponential(1); beta ~ Gamma(3, 1)",
        (np.linspace(-8, 4, 121), np.linspace(-12, 4, 161), (stats.expon(), stats.gamma(3)), True),
    ),
    (
        "normal",
        "mu ~ Normal(0, 5); tau ~ HalfCauchy(1)",
        (
            np.linspace(-25, 25, 1001),
            np.linspace(-9, 7, 81),
            (stats.norm(0, 5), stats.halfcauchy()),
        ),
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "hyperprior", "grid"), SWEEP, ids=range(len(SWEEP)))
def test_a_sweep_against_dense_grids(kind, hyperprior, grid, seed):
    x, size = simulated(kind, (2, 5, 14)[seed], seed)
    found = Hierarchy(kind, x, size, hyperprior, Interval((0.8, 0.999, 0.95)[seed]))
    assert np.isfinite(found.rows.table).all()
    DenseGrid(kind, x, size, *grid).assert_holds(found.rows.table, found.interval)
    assert found.agrees()


@pytest.mark.slow
def test_a_spread_far_smaller_than_the_doubt_about_the_mean():
    """Every group is then the common mean, whose posterior is conjugate."""
    found = Hierarchy("beta", [3, 9, 0], [100, 100, 0], "spread ~ HalfNormal(0.0001)")
    exact = stats.beta(13, 189)
    expected = np.array([exact.mean(), exact.std(), *exact.interval(0.95)])
    assert np.abs(found.rows.table.T - expected).max() < TOLERANCE * exact.std()
    assert found.agrees()


def ordinary(table):
    return int(np.argsort(table[0])[table.shape[1] // 2])


def planted(table, column, row, share):
    wrong = table.copy()
    wrong[column, row] += share * table[1, row]
    return wrong


@pytest.mark.slow
@pytest.mark.parametrize("count", [6, 2000])
@pytest.mark.parametrize("kind", KINDS)
def test_a_right_hierarchy_agrees_on_every_figure(kind, count):
    checks = hierarchy(kind, count).checks().values()
    assert {check.verdict for check in checks} == {"agree"}
    assert all(check.discrepancy <= check.tolerance for check in checks)
    assert {figure for check in checks for figure in check.covers} == {
        "mean[groups]",
        "sd[groups]",
        "interval[groups]",
        "population_prior",
    }


@pytest.mark.parametrize(
    ("kind", "count", "column"),
    [
        *(("gamma", 6, column) for column in range(4)),
        *(("beta", 2000, column) for column in (0, 2)),
        *(("gamma", 2000, column) for column in (1, 3)),
        *(("normal", 2000, column) for column in (1, 2)),
    ],
)
def test_one_wrong_figure_in_a_hierarchy(kind, count, column):
    found = hierarchy(kind, count)
    row = ordinary(found.rows.table)
    wrong = planted(found.rows.table, column, row, (-1) ** column * 1.5 * TOLERANCE)
    check = found.checks(replace(found.rows, table=wrong))["rows"]
    assert check.verdict == "disagree"
    assert f"'g{row}'" in check.detail


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_in_the_cells(monkeypatch, kind):
    found, honest = hierarchy(kind, 2000), Cells.rows
    monkeypatch.setattr(Cells, "rows", lambda *args: honest(*args) * [[1], [1.01], [1], [1]])
    checks = found.checks(found.average())
    assert (checks["rows"].verdict, checks["population"].verdict) == ("disagree", "disagree")


@pytest.mark.slow
@pytest.mark.parametrize("field", range(2))
@pytest.mark.parametrize("kind", [*KINDS, "by quantiles"])
def test_a_wrong_population_prior(kind, field):
    found = hierarchy(kind, 2000) if kind in KINDS else pumps()
    name, value = list(vars(found.rows.prior).items())[field]
    wrong = replace(found.rows.prior, **{name: 1.03 * value})
    checks = found.checks(replace(found.rows, prior=wrong))
    assert (checks["rows"].verdict, checks["population"].verdict) == ("agree", "disagree")


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_an_end_that_is_no_rate(value):
    found = hierarchy("gamma", 2000)
    wrong = found.rows.table.copy()
    wrong[2, ordinary(wrong)] = value
    assert found.checks(replace(found.rows, table=wrong))["rows"].verdict == "disagree"
    wrong = fixed_rows(found.groups, PRIORS["gamma"], USUAL)
    wrong[2, ordinary(wrong)] = value
    assert check_fixed_rows(found.groups, PRIORS["gamma"], wrong, USUAL)[0].verdict == "disagree"


def test_a_route_that_does_not_converge_blames_nothing(monkeypatch):
    found = hierarchy("normal", 6)
    with monkeypatch.context() as patch:
        patch.setattr(averaging, "_FINEST", 0)
        assert found.checks(found.average())["rows"].verdict == "inconclusive"
    monkeypatch.setattr(second_route, "_MOST_LEVELS", 0)
    monkeypatch.setattr(second_route, "_SETTLED", 0)
    assert found.checks()["rows"].verdict == "inconclusive"


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_one_wrong_figure_under_a_fixed_prior(kind, column):
    groups, prior = groups_of(kind, *simulated(kind, 2000)), PRIORS[kind]
    table = fixed_rows(groups, prior, USUAL)
    assert all(check.verdict == "agree" for check in check_fixed_rows(groups, prior, table, USUAL))
    row = ordinary(table)
    check, _ = check_fixed_rows(groups, prior, planted(table, column, row, 1e-5), USUAL)
    assert check.verdict == "disagree"
    assert f"'g{row}'" in check.detail


@pytest.mark.parametrize("figure", ["mean", "sd", "free_ppf"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_in_a_distribution(monkeypatch, kind, figure):
    groups, prior = groups_of(kind, *simulated(kind, 20)), PRIORS[kind]
    honest = getattr(type(prior), figure)
    if figure == "free_ppf":
        monkeypatch.setattr(type(prior), figure, lambda self, p: honest(self, p + 1e-4))
    else:
        monkeypatch.setattr(type(prior), figure, property(lambda self: 1.001 * honest.fget(self)))
    table = fixed_rows(groups, prior, USUAL)
    assert check_fixed_rows(groups, prior, table, USUAL)[0].verdict == "disagree"


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_update_for_the_largest_group_alone(monkeypatch, kind):
    found, prior = hierarchy(kind, 2000), PRIORS[kind]
    groups, honest = groups_of(kind, *simulated(kind, 5000)), type(KINDS[kind]).update
    largest = [groups.size.max(), found.groups.size.max()]
    monkeypatch.setattr(
        type(KINDS[kind]),
        "update",
        lambda self, prior, x, size: honest(self, prior, x + np.isin(size, largest), size),
    )
    table = fixed_rows(groups, prior, USUAL)
    assert check_fixed_rows(groups, prior, table, USUAL)[1].verdict == "disagree"
    assert found.checks(found.average())["update"].verdict == "disagree"


def test_groups_that_are_wrongly_taken_for_alike(monkeypatch):
    honest = Distinct.of
    monkeypatch.setattr(Distinct, "of", lambda x, size: honest(x, 0 * size))
    groups, prior = groups_of("beta", [3, 3], [50, 51]), PRIORS["beta"]
    table = fixed_rows(groups, prior, USUAL)
    assert check_fixed_rows(groups, prior, table, USUAL)[0].verdict == "disagree"


@pytest.mark.parametrize("mass", [0.001, 0.95, 0.999999])
@pytest.mark.parametrize(
    ("kind", "prior", "x", "size"),
    [
        ("beta", Beta(0.5, 0.5), [0, 1e12, 1e12 - 1, 0, 3e8], [1e12, 1e12, 1e12, 0, 1e10]),
        ("beta", Beta(0.001, 0.001), [0, 40, 0, 7], [40, 40, 0, 9]),
        ("gamma", Gamma(0.001, 0.001), [0, 0, 1e5, 2], [0, 1e9, 1, 1e-9]),
        ("gamma", Gamma(0.5, 0.0), [0, 7], [3, 1]),
        ("normal", Normal(0.0, np.inf), [1e9, -3], [1e-3, 1e6]),
    ],
)
def test_hard_rows_under_a_fixed_prior_agree(kind, prior, x, size, mass):
    groups = groups_of(kind, x, size)
    table = fixed_rows(groups, prior, Interval(mass))
    checks = check_fixed_rows(groups, prior, table, Interval(mass))
    assert [check.detail for check in checks if check.verdict != "agree"] == []


def test_a_fixed_row_against_mpmath():
    table = fixed_rows(groups_of("beta", [0], [1e12]), Beta(0.5, 0.5), USUAL)
    # So near zero, a Beta is a Gamma to twelve digits.
    levels = [float(mpmath.gammainc(0.5, 0, 1e12 * end, regularized=True)) for end in table[2:, 0]]
    assert levels == pytest.approx(USUAL.tails, rel=1e-9)


def test_the_far_tail_of_a_huge_count_is_judged_rightly():
    """SciPy's incomplete gamma function is wrong here, in step with its inverse."""
    groups, prior, interval = (
        groups_of("gamma", [1e8 - 1], [1]),
        Gamma(1.0, 0.0),
        Interval(0.999999),
    )
    with mpmath.workdps(30):
        ends = [
            mpmath.findroot(
                lambda x, p=p: (
                    mpmath.quad(
                        lambda t: mpmath.exp((1e8 - 1) * mpmath.log(t) - t - mpmath.loggamma(1e8)),
                        mpmath.linspace(1e8 - 1.2e5, x, 5),
                    )
                    - p
                ),
                [1e8 + 1e4 * special.ndtri(p) + step for step in (0, 10)],
                tol=1e-16,
            )
            for p in interval.tails
        ]
    table = np.array([1e8, 1e4, *ends], float)[:, None]
    assert check_fixed_rows(groups, prior, table, interval)[0].verdict == "agree"
    table[2] = special.gammaincinv(1e8, interval.tails[0])
    right = abs(table[2, 0] - ends[0]) < 0.01
    assert check_fixed_rows(groups, prior, table, interval)[0].passed == right


def test_an_improper_posterior_is_refused_in_any_group():
    exposure = np.append(np.ones(5000), 0)
    with pytest.raises(bc.InputError, match="'g5000' is improper"):
        fixed_rows(groups_of("gamma", 0 * exposure, exposure), Gamma(0.5, 0.0), USUAL)


def test_an_unchecked_fixed_table_loads_no_heavy_library(ads):
    code = (
        "import sys, bayescheck as bc;"
        "str(bc.smooth(sys.argv[1], by='ad', successes='clicks', trials='impressions',"
        " prior='Beta(5, 95)', check=False));"
        "assert not {'pymc', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, str(ads)], check=True)
