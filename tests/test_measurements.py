"""`--values` alone: one measurement a row."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayescheck as bc
from bayescheck.analysis.groups import student
from bayescheck.analysis.groups.compare import Comparison, Ranking
from bayescheck.models.distributions.student_t import StudentTs

VALUES = {"by": "arm", "values": "x", "seed": 1}


def table(*samples):
    arms = np.repeat(list("ABCDEF")[: len(samples)], list(map(len, samples)))
    return pd.DataFrame({"arm": arms, "x": np.concatenate(samples)})


def normal(*arms):
    rng = np.random.default_rng(0)
    return [rng.normal(*arm) for arm in arms]


def average(function, over):
    return integrate.cubature(lambda p: function(over.ppf(p[:, 0])), [0], [1], atol=1e-8).estimate


@pytest.mark.parametrize(
    ("rows", "best"),
    [(2, "highest"), (2, "lowest"), (3, "highest"), (8, "lowest"), (400, "highest")],
)
def test_independent_means_are_students_t(rows, best):
    samples = normal((10, 1, 30), (10.5, 3, rows), (-2, 0.1, 5))
    result = bc.compare(table(*samples), pool="none", baseline="A", best=best, **VALUES)
    found, each = result.table, [stats.t(len(x) - 1, x.mean(), stats.sem(x)) for x in samples]
    beaten = [one.cdf if best == "highest" else one.sf for one in each]
    assert result.verdict == "agree"
    for i, (own, row) in enumerate(zip(each, found.itertuples(), strict=True)):
        moments = np.where(np.isfinite([own.mean(), own.std()]), [own.mean(), own.std()], np.nan)
        expected = [*moments, *own.interval(0.95)]
        assert [row.mean, row.sd, row.lower, row.upper] == pytest.approx(expected, nan_ok=True)
        others = beaten[:i] + beaten[i + 1 :]
        wins = average(lambda x, others=others: others[0](x) * others[1](x), own)
        assert row.prob_best == pytest.approx(wins, abs=1e-5)
        if i:
            below = (
                average(lambda b, own=own, row=row: own.cdf(b + row.difference_lower), each[0]),
                average(lambda b, own=own, row=row: own.cdf(b * (1 + row.lift_upper)), each[0]),
            )
            assert below == pytest.approx((0.025, 0.975), abs=1e-5)
    assert found.expected_loss.isna().all() == (rows == 2)


def test_groups_with_one_mean_and_error_but_unlike_rows_rank_apart():
    result = bc.compare(table([1, 3], [1, 1, 4], [4, 5, 7]), pool="none", baseline="C", **VALUES)
    assert result.table.error[0] == result.table.error[1]
    assert result.verdict == "agree"
    assert result.table.prob_best[0] > result.table.prob_best[1]


def test_a_narrow_group_of_two_rows_keeps_its_far_tail():
    frame = table(*normal((10, 1, 30)), [11, 11.01])
    result = bc.compare(frame, pool="none", baseline="A", interval=0.999, **VALUES)
    assert result.verdict == "agree"


def test_the_expected_loss_of_two_arms_is_half_their_mean_distance_less_their_gap():
    samples = normal((10, 1, 4), (10.5, 3, 6))
    a, b = (stats.t(len(x) - 1, x.mean(), stats.sem(x)) for x in samples)
    loss = integrate.quad(lambda x: a.cdf(x) * b.sf(x), -np.inf, np.inf)[0]
    found = bc.compare(table(*samples), pool="none", check=False, **VALUES).table
    assert found.expected_loss[0] == pytest.approx(loss, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"pool": "empirical"}, {"prior": "Normal(0, 100)"}])
def test_each_group_keeps_its_own_variance(options):
    samples = normal((10, 0.1, 300), (15, 10, 300), (30, 1, 300))
    result = bc.compare(table(*samples), baseline="A", **options, **VALUES)
    found = result.table
    assert (result.verdict, result.choice) == ("agree", "C")
    assert found.sd.tolist() == pytest.approx([stats.sem(x) for x in samples], rel=0.02)
    assert found.lift[1:].tolist() == pytest.approx(
        found.difference[1:] / found["mean"][0], rel=1e-3
    )


@pytest.mark.parametrize("pool", ["none", "hierarchical"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e30, 0), (1e-30, 0), (1, 1e9), (-1, 0)])
def test_units_and_origin_change_nothing(pool, unit, origin):
    frame = table(*normal((10, 1, 3000), (10.05, 2, 2000)))
    moved = frame.assign(x=origin + unit * frame.x)
    plain, found = (bc.compare(f, pool=pool, check=False, **VALUES).table for f in (frame, moved))
    assert (found.sd / abs(unit)).tolist() == pytest.approx(plain.sd.tolist(), rel=1e-3)
    assert found.prob_best[:: int(np.sign(unit))].tolist() == pytest.approx(
        plain.prob_best.tolist(), abs=5e-4
    )


@pytest.mark.parametrize(("pool", "mean"), [("none", 0), ("none", -5), ("hierarchical", 0)])
def test_there_is_no_percentage_of_a_baseline_that_may_be_zero_or_less(pool, mean):
    frame = table(*normal((mean, 1, 20), (2, 1, 20)))
    result = bc.compare(frame, pool=pool, baseline="A", **VALUES)
    assert (result.verdict, result.warnings[-1].code) == ("agree", "no-percentage")
    assert result.table.lift.isna().all()
    assert result.table.difference_lower[1] > 0
    assert "Choose B" in repr(result)


def test_a_group_with_one_row_or_no_sale_borrows_a_variance():
    frame = table(*normal((5, 4, 50), (6, 4, 50)), [30.0], np.zeros(4))
    result = bc.compare(frame, **VALUES)
    assert result.verdict == "agree"
    assert (result.table.error[2:] * [1, 2]).between(3, 6).all()
    with pytest.raises(bc.InputError, match=r"'C' has no two different values.*--pool none"):
        bc.compare(frame, pool="none", **VALUES)


@pytest.mark.slow
def test_many_groups_of_skewed_revenue_are_covered_and_not_biased():
    rng, arms = np.random.default_rng(0), np.repeat(np.arange(2000), 500)
    means = rng.gamma(25, 0.4, 2000)
    x = (rng.random(len(arms)) < 0.1) * rng.lognormal(-0.5, 1, len(arms)) * 10 * means[arms]
    found = bc.smooth(pd.DataFrame({"arm": arms, "x": x}), check=False, **VALUES).table
    assert 0.93 < ((found.lower < means) & (means < found.upper)).mean() < 0.97
    assert found["mean"].mean() == pytest.approx(means.mean(), rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (([3], [9], [4]), {}),
        (([3, 4], [9, 7]), {"rows": "independent"}),
        (([3, 4], [9, 7]), {"prior": "Gamma(2, 1)"}),
        (([3, 4], [9, 7]), {"hyperprior": "spread ~ HalfNormal(2)"}),
    ],
)
def test_when_values_are_still_counts(samples, options):
    frame = table(*samples).assign(t=1)
    found, counts = (
        bc.smooth(frame, check=False, **options, **VALUES, **more)
        for more in ({}, {"exposure": "t"})
    )
    assert found.table.equals(counts.table)
    assert "Poisson" in repr(found)


@pytest.mark.parametrize("samples", [([3.5], [9]), ([-3], [9]), ([0.1] * 3, [7, 7])])
def test_values_that_show_no_uncertainty_are_refused(samples):
    with pytest.raises(bc.InputError, match=r"No group has two different values.*--errors"):
        bc.smooth(table(*samples), **VALUES)


def test_a_comma_groups_thousands_only_in_counts(tmp_path):
    path = tmp_path / "values.csv"
    path.write_text('arm,x\nA,"1,204"\nB,58\n')
    assert bc.smooth(path, check=False, **VALUES).table["count"].tolist() == [1204, 58]
    path.write_text('arm,x\nA,"1,204"\nB,58\nB,60\n')
    with pytest.raises(bc.InputError, match=r"column 'x': '1,204' reads two ways.*--decimal"):
        bc.smooth(path, **VALUES)


@pytest.mark.parametrize(("missing", "mean"), [("zero", 1), ("drop", 1.5)])
def test_blank_revenue(missing, mean):
    found = bc.smooth(table([1, np.nan, 2]), missing=missing, check=False, **VALUES).table
    assert found.raw[0] == mean


@pytest.mark.usefixtures("unpainted")
def test_a_saved_result_draws_from_students_t_and_gives_its_model(tmp_path):
    (x,) = normal((10, 1, 4))
    bc.smooth(table(x), pool="none", **VALUES).save(tmp_path)
    saved, exact = bc.load(tmp_path), stats.t(3, x.mean(), stats.sem(x))
    assert stats.kstest(saved.sample().posterior["mu"].to_numpy().ravel(), exact.cdf).pvalue > 1e-4
    logp = saved.model.compile_logp(mode="FAST_COMPILE")
    points = [(9.0, 0.3), (11.0, -0.2)]
    ours = [logp({"mu": [mu], "log_sigma": [s]}) for mu, s in points]
    theirs = [stats.norm.logpdf(x, mu, np.exp(s)).sum() for mu, s in points]
    assert np.diff(ours) == pytest.approx(np.diff(theirs))


def test_a_wrong_count_of_degrees_of_freedom_fails(tamper):
    tamper(student, "posteriors", lambda t: StudentTs(t.nu + 1, t.mu, t.sigma))
    assert bc.smooth(table(*normal((10, 1, 90))), pool="none", **VALUES).verdict == "disagree"


@pytest.mark.parametrize("pool", ["none", "hierarchical"])
@pytest.mark.parametrize("column", ["lift", "difference_upper"])
def test_a_wrong_lift_of_either_kind_fails(tamper, pool, column):
    tamper(Comparison, "rank", lambda r: Ranking(r.columns | {column: 1.02 * r.columns[column]}))
    frame = table(*normal((10, 1, 30), (12, 2, 20)))
    result = bc.compare(frame, pool=pool, baseline="A", **VALUES)
    assert (result.verdict, result.choice) == ("disagree", None)
    assert "No decision" in repr(result)
