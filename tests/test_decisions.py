"""What `compare` and `smooth` tell their reader."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.models.distributions.beta import Beta
from bayescheck.render.digits import Digits

CLICKS = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}
QUICK = {"pool": "none", "check": False, **CLICKS}


def table(k, n):
    return pd.DataFrame({"ad": [f"ad{i}" for i in range(len(k))], "clicks": k, "impressions": n})


@pytest.mark.parametrize(
    ("k", "options", "choice", "words"),
    [
        ([100, 160], {"baseline": "ad0"}, "ad1", r"^Choose ad1: .* lift over ad0 of \+59\.\d%"),
        ([100, 160], {"baseline": "ad1"}, "ad1", r"^Keep ad1, the baseline.* rival, ad0, .* -37"),
        ([100, 160], {"best": "lowest"}, "ad0", r"^Choose ad0: .* Its rate is 10\.\d+% \(95%"),
        ([100, 125], {}, None, r"^Too early to tell: ad1 leads.* 96\.\d%, short of 97\.5%"),
        ([100, 125], {"interval": 0.9}, "ad1", r"^Choose ad1"),
        ([100, 160, 158], {"baseline": "ad0"}, None, r"^Too early.* of the two is >99\.9%"),
    ],
)
def test_the_page_leads_with_the_decision(k, options, choice, words):
    result = bc.compare(table(k, 1000), **options, **QUICK)
    headline = " ".join(result.page().headline)
    assert result.choice == result.to_dict()["decision"]["choose"] == choice
    assert re.search(words, headline)
    assert re.search(
        r"Risk of choosing .* expected loss is (under )?[\d.]+ percentage points", headline
    )


def test_a_flat_prior_does_not_make_an_unseen_ad_the_choice():
    result = bc.compare(table([10, 12, 0], [10_000, 10_000, 0]), **QUICK)
    assert (result.table.prob_best[2] > 0.99, result.choice) == (True, None)
    assert "ad2 leads by its prior alone" in repr(result)


def test_the_baseline_is_shown_however_far_down_it_is():
    result = bc.compare(table(np.arange(100, 160), 1000), baseline="ad0", **QUICK)
    assert result.page().tables[0].rows[-1][::3][:2] == ["ad0", "baseline"]


@pytest.mark.parametrize("rate", [1e-7, 0.04, 0.999])
def test_rates_are_percentages_with_one_number_of_digits_a_column(rate):
    n = np.array([1, 3, 100, 2000]) * round(30 / min(rate, 1 - rate))
    result = bc.compare(table((rate * n).round(), n), baseline="ad0", **QUICK)
    ranking, estimates = result.page().tables
    for column in [*zip(*estimates.rows, strict=True)][3:] + [*zip(*ranking.rows, strict=True)][1:]:
        cells = [cell for cell in column if cell not in ("baseline", "")]
        assert len({len(re.fullmatch(r"[<>+-]?\d+\.(\d+)%", cell)[1]) for cell in cells}) == 1
    shown = {row[0]: float(row[4][:-1]) / 100 for row in estimates.rows}
    found = result.table
    assert (np.abs(found.ad.map(shown) - found["mean"]) <= found.sd / 2).all()


@pytest.mark.parametrize(
    ("values", "spreads", "texts"),
    [
        ([1234.56, 0.004], [2, 3], ["1,234.6", "0.0"]),
        ([5.226e-12, 1.08e-11], [1e-12, 2e-12], ["5.2e-12", "10.8e-12"]),
        ([1, 2, 3e40], [0.1, 0.1, np.nan], ["1.00", "2.00", "3e+40"]),
        ([-1e-9, np.nan], [1, 1], ["0.0", "–"]),
    ],
)
def test_one_format_serves_a_column(values, spreads, texts):
    assert list(map(Digits.fitting(np.array(values), np.array(spreads)), values)) == texts


@pytest.mark.slow
def test_the_report_leads_with_the_decision_and_not_the_verdict(ads, tmp_path):
    bc.compare(ads, baseline="a", **CLICKS).save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<title>compare: 5 groups</title>" in page
    assert page.index("Too early to tell") < page.index("<img") < page.index("<strong>agree")
    assert "no approval of any group" in page
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.png")) == ["lifts", "top"]


def test_the_chart_of_lifts_draws_the_tables_intervals():
    result = bc.compare(table([100, 160, 50, 104], 1000), baseline="ad0", **QUICK)
    axes = result.plot()[0].axes[0]
    drawn = sorted(tuple(ends[:, 0]) for lines in axes.collections for ends in lines.get_segments())
    assert drawn == sorted(
        zip(result.table.lift_lower[1:], result.table.lift_upper[1:], strict=True)
    )
    assert axes.get_legend_handles_labels()[1] == ["better", "not clear", "worse"]


@pytest.mark.parametrize(
    ("pool", "figures"), [("none", ["top"]), ("empirical", ["top", "shrinkage", "population"])]
)
def test_figures_that_would_show_nothing_are_left_out(pool, figures):
    result = bc.smooth(table(np.arange(30, 80, 4), 1000), pool=pool, check=False, **CLICKS)
    assert [figure.get_label() for figure in result.plot()] == figures


@pytest.mark.parametrize("pool", ["none", "hierarchical"])
@pytest.mark.parametrize("counts", [False, True])
def test_each_row_carries_its_distribution(ads, pool, counts):
    frame = pd.read_csv(ads).query("impressions > 0")
    columns = {"by": "ad", "values": "clicks", "exposure": "impressions"} if counts else CLICKS
    found = bc.smooth(frame, pool=pool, check=False, **columns).table
    each = (
        stats.gamma(found.alpha, scale=1 / found.beta)
        if counts
        else stats.beta(found.alpha, found.beta)
    )
    assert np.array([each.mean(), each.std()]) == pytest.approx(found[["mean", "sd"]].to_numpy().T)


def test_wrong_parameters_fail(ads, monkeypatch):
    wrong = property(lambda smoothed: vars(Beta(smoothed.joint.alpha + 1, smoothed.joint.beta)))
    monkeypatch.setattr("bayescheck.analysis.groups.table.Smoothed.parameters", wrong)
    assert bc.smooth(ads, pool="none", **CLICKS).verdict == "disagree"
