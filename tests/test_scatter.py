"""Groups with several rows, which may scatter more than their noise allows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.models.moments import Central
from bayescheck.reading import sums

CLICKS = {"by": "ad", "successes": "x", "trials": "n", "seed": 1}
EVENTS = {"by": "ad", "values": "x", "exposure": "n", "seed": 1}
ESTIMATES = {"by": "ad", "values": "x", "errors": "n", "seed": 1}
ALONE = {"pool": "none", "check": False}


def days(variations, count=200, seed=0, rate=0.05):
    """An ad for each coefficient of variation of its days' rates."""
    rng, ads = np.random.default_rng(seed), np.repeat(np.arange(len(variations)), count)
    n, rates = rng.integers(1000, 9000, len(ads)), rate * rng.lognormal(0, np.take(variations, ads))
    return pd.DataFrame({"ad": ads, "x": rng.binomial(n, rates), "n": n})


def totals(frame):
    return frame.groupby("ad", as_index=False, sort=False).sum()


def jackknife(frame):
    """Each ad's standard error, from leaving out one row at a time."""
    each = [(rows.x.sum() - rows.x) / (rows.n.sum() - rows.n) for _, rows in frame.groupby("ad")]
    return [rates.std(ddof=0) * (len(rates) - 1) ** 0.5 for rates in each]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "pool"),
    [(CLICKS, "none"), (CLICKS, "hierarchical"), (EVENTS, "none"), (EVENTS, "empirical")],
)
def test_the_sd_matches_the_jackknife(columns, pool):
    frame = pd.concat([days([0.2]), days([0.5], rate=0.1).assign(ad=1)])
    result = bc.compare(frame, pool=pool, baseline=0, **columns)
    found = result.table
    assert (result.verdict, result.warnings[0].code) == ("agree", "rows-scatter")
    assert found["sd"].tolist() == pytest.approx(jackknife(frame), rel=0.07)
    assert found.iloc[:, 1:3].to_numpy().tolist() == totals(frame)[["x", "n"]].to_numpy().tolist()
    assert f"{found.widening.max():.3g} times" in result.warnings[0].message


def test_the_widening_is_the_ratio_of_the_sds_and_either_outcome_can_be_the_rare_one():
    frame = days([0.3, 0.3])
    widened, plain = (
        bc.smooth(frame, rows=rows, **CLICKS, **ALONE) for rows in ("auto", "independent")
    )
    mirrored = bc.smooth(frame.assign(x=frame.n - frame.x), **CLICKS, **ALONE).table
    assert plain.table.equals(bc.smooth(totals(frame), **CLICKS, **ALONE).table)
    assert (widened.table.sd / plain.table.sd).tolist() == pytest.approx(
        widened.table.widening, rel=2e-3
    )
    assert mirrored.sd.tolist() == pytest.approx(widened.table.sd.tolist())


def test_plain_noise_is_seldom_widened():
    frames = [days([0, 0, 0], 7, seed) for seed in range(100)]
    found = [bc.smooth(frame, **CLICKS, **ALONE).table for frame in frames]
    same = [
        a.equals(bc.smooth(totals(b), **CLICKS, **ALONE).table)
        for a, b in zip(found, frames, strict=True)
    ]
    assert stats.binomtest(100 - sum(same), 100, 0.05, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("calm", [1, 500])
def test_only_the_group_that_scatters_is_widened(calm):
    found = bc.smooth(days([0.5] + [0] * calm, 30), **CLICKS, **ALONE).table
    assert found.widening[0] > 4
    assert (found.widening[1:] == 1).all()


def test_rare_events_in_many_groups_are_not_mistaken_for_scatter():
    rng, ads = np.random.default_rng(0), np.repeat(np.arange(20_000), 10)
    frame = pd.DataFrame({"ad": ads, "x": rng.poisson(0.4, len(ads)), "n": 1.0})
    assert "widening" not in bc.smooth(frame, **EVENTS, **ALONE).table


def test_single_trials_cannot_scatter():
    frame = days([0.5, 0.5]).assign(n=1, x=lambda rows: rows.x % 2)
    assert "widening" not in bc.smooth(frame, **CLICKS, **ALONE).table


@pytest.mark.parametrize(("second", "widened"), [(204, False), (100, True)])
def test_one_pair_of_rows_needs_firm_evidence(second, widened):
    frame = pd.DataFrame({"ad": list("aab"), "x": [1000, second, 58], "n": [20_000, 5000, 1250]})
    assert ("widening" in bc.smooth(frame, **CLICKS, **ALONE).table) == widened


def test_an_ad_with_one_day_is_as_unsure_as_a_day_is():
    frames = [days([0.3] * 6, 30, seed).iloc[:-29] for seed in range(30)]
    sds = [bc.smooth(frame, **CLICKS, **ALONE).table.sd.iloc[-1] for frame in frames]
    assert np.mean(sds) == pytest.approx(stats.lognorm.std(0.3, scale=0.05), rel=0.15)


def test_an_ad_far_above_the_rest_is_not_given_their_variance():
    star = days([0.3], 4, rate=0.2).assign(ad=-1)
    found = bc.smooth(pd.concat([star, days([0.3] * 3000, 4, rate=0.02)]), **CLICKS, **ALONE).table
    assert found.sd[0] / found["mean"][0] == pytest.approx(0.3 / 2, rel=0.4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["users", "days"])
def test_false_winners_are_as_rare_as_stated(kind):
    def table(seed):
        if kind == "days":
            return days([0.25, 0.25], 7, seed)
        rng, ads = np.random.default_rng(seed), np.repeat([0, 1], 300)
        n = 1 + rng.lognormal(2.5, 1, 600).astype(int)
        return pd.DataFrame({"ad": ads, "x": rng.binomial(n, rng.beta(0.5, 9.5, 600)), "n": n})

    winners = sum(
        bc.compare(table(seed), **CLICKS, **ALONE).choice is not None for seed in range(200)
    )
    assert stats.binomtest(winners, 200, 0.05).pvalue > 0.01


@pytest.mark.parametrize("columns", [CLICKS, ESTIMATES, {"by": "ad", "values": "x"}])
def test_batches_partitions_and_spellings_give_one_answer(columns, monkeypatch, tmp_path):
    frame = (
        days([0.3, 0.1, 0.6]).sample(frac=1, random_state=0).assign(ad=lambda f: f.ad.astype(str))
    )
    frame = frame.assign(n=frame.n / 1000) if columns is ESTIMATES else frame
    whole = bc.smooth(frame, **columns, **ALONE).table.set_index("ad")
    monkeypatch.setattr(sums, "BATCH_ROWS", 1)
    padded = frame.assign(ad=frame.ad + np.resize(["", " "], len(frame)))
    for source in (dd.from_pandas(frame, npartitions=11, sort=False), padded):
        found = bc.smooth(source, **columns, **ALONE).table.set_index("ad")
        assert found.loc[whole.index].to_numpy() == pytest.approx(whole.to_numpy(), rel=1e-9)


@pytest.mark.parametrize("columns", [CLICKS, ESTIMATES, {"by": "ad", "values": "x", "seed": 1}])
def test_a_merge_that_forgets_the_scatter_between_its_parts_fails(columns, monkeypatch):
    about = Central.about
    monkeypatch.setattr(
        Central,
        "about",
        lambda one, parts, centre: about(one, parts, 0.9 * centre + 0.1 * one.centre(parts)),
    )
    result = bc.smooth(days([0.3, 0.3], 10), pool="none", **columns)
    assert (result.verdict, result.checks[0].name, result.checks[0].passed) == (
        "disagree",
        "scatter",
        False,
    )


@pytest.mark.usefixtures("unpainted")
def test_a_saved_result_keeps_its_widening(tmp_path):
    result = bc.smooth(days([0.3, 0.3], 30), prior="Beta(1, 1)", **CLICKS)
    result.save(tmp_path)
    saved = bc.load(tmp_path)
    assert repr(saved) == repr(result)
    draws = saved.sample().posterior["theta"].std(("chain", "draw"))
    assert draws.to_numpy() == pytest.approx(result.table.sd.to_numpy(), rel=0.05)


def test_repeated_estimates_that_agree_are_weighted_by_their_precision():
    frame = pd.DataFrame({"ad": list("aab"), "x": [10, 12, 3], "n": [1, 2, 1]})
    found = bc.smooth(frame, **ESTIMATES, **ALONE).table
    assert found.loc[0, ["mean", "sd"]].tolist() == pytest.approx([10.4, 0.8**0.5])


def test_repeated_estimates_that_disagree_are_taken_as_measurements():
    x = np.random.default_rng(0).normal(10, 3, 200)
    found = bc.smooth(pd.DataFrame({"ad": "a", "x": x, "n": 0.5}), **ESTIMATES, **ALONE).table
    assert found.loc[0, ["mean", "sd"]].tolist() == pytest.approx(
        [x.mean(), stats.sem(x)], rel=0.01
    )


@pytest.mark.slow
def test_skewed_daily_means_are_not_biased_by_their_weights():
    rng, shape = np.random.default_rng(0), (40 * 30, 200)
    spent = (rng.random(shape) < 0.1) * rng.lognormal(3.5, 1, shape)
    frame = pd.DataFrame(
        {"ad": np.repeat(np.arange(40), 30), "x": spent.mean(1), "n": stats.sem(spent, 1)}
    )
    allowed, weighted = (
        bc.smooth(frame, rows=rows, check=rows == "auto", **ESTIMATES)
        for rows in ("auto", "independent")
    )
    assert allowed.verdict == "agree"
    assert allowed.table["mean"].mean() == pytest.approx(0.1 * np.exp(4), rel=0.03)
    assert weighted.table["mean"].mean() < 0.9 * 0.1 * np.exp(4)
