"""Figures: their formats, their lettering, and what their curves are."""

import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.render.style import symbol

PROFILE = "profile likelihood (scaled)"


def curve(axes, label):
    (line,) = (line for line in axes.lines if line.get_label() == label)
    return line.get_data()


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_vector_figures_on_request(invoke, tmp_path, kind, start):
    line = ["fit", "poisson", "--values", "3", "--no-check", "--figures", kind]
    assert "--out" in invoke(*line).stderr
    assert invoke(*line, "--out", tmp_path).exit_code == 0
    (figure,) = tmp_path.glob("posterior.*")
    assert (figure.suffix, figure.read_bytes()[: len(start)]) == (f".{kind}", start)
    assert not re.search(rb"/Type3|<image", figure.read_bytes())
    assert "data:image/png" in (tmp_path / "report.html").read_text()


def test_an_unknown_format_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(bc.InputError, match="Did you mean 'svg'"):
        bc.fit("poisson", [3], check=False).save(tmp_path / "out", figures="svgz")
    assert not (tmp_path / "out").exists()


def test_parameters_are_greek_and_labels_stay_as_typed():
    names = ["theta", "1/sigma^2", "logit(theta)", "theta[mu]", "rate", "mu_a", "beta[$x^2$]"]
    wanted = ["θ", "1/σ²", "logit(θ)", "θ[mu]", "rate", "mu_a", "β[$x^2$]"]
    assert list(map(symbol, names)) == wanted
    (figure,) = bc.fit("categorical", ["mu", r"$\frac{$"], check=False).plot()
    figure.draw_without_rendering()  # as mathtext, that label would not parse
    assert [axes.get_xlabel() for axes in figure.axes] == [r"θ[$\frac{$]", "θ[mu]"]


def test_priors_in_a_legend_are_greek_too():
    (figure,) = bc.fit("bernoulli", [1], prior=[None, "Beta(2, 2)"], check=False).plot()
    assert figure.legends[0].get_texts()[1].get_text() == "2: θ ~ Beta(alpha=2, beta=2)"


@pytest.mark.slow
def test_a_column_with_a_greek_name_is_not_a_symbol():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["y", "delta"])
    figures = bc.fit("normal", table, formula="y ~ delta", seed=1).plot()
    (ecdf,) = (figure for figure in figures if figure.get_label() == "ecdf")
    assert [axes.get_title("left") for axes in ecdf.axes] == ["Intercept", "delta", "σ"]


@pytest.mark.parametrize(("n", "unit"), [(2, 1), (6, 1e-9), (400, 1e9)])
def test_with_two_parameters_the_likelihood_is_the_profile(n, unit):
    data = np.random.default_rng(0).normal(5, 1, n) * unit
    of_mu, of_sigma = bc.fit("normal", data, check=False).plot()[0].axes

    def logs(mu, sigma):
        return stats.norm.logpdf(data[:, None], mu, sigma).sum(axis=0)

    mu, sigma = (curve(axes, PROFILE)[0] for axes in (of_mu, of_sigma))
    best_sigma = np.sqrt(((data[:, None] - mu) ** 2).mean(axis=0))
    for axes, exact in ((of_mu, logs(mu, best_sigma)), (of_sigma, logs(data.mean(), sigma))):
        drawn = curve(axes, PROFILE)[1]
        # A line is about a hundredth of the panel thick.
        assert drawn / drawn.max() == pytest.approx(np.exp(exact - exact.max()), abs=0.01)


def test_a_likelihood_with_no_maximum_is_not_drawn():
    (figure,) = bc.fit("normal", [3], prior="NormalInverseGamma(0, 1, 3, 2)", check=False).plot()
    assert [x for axes in figure.axes for x in axes.lines if "likelihood" in x.get_label()] == []


def test_plotting_changes_no_global_state():
    import matplotlib.pyplot as plt

    before = dict(matplotlib.rcParams), plt.get_fignums()
    figures = bc.fit("bernoulli", successes=7, trials=10, seed=1).plot()
    assert [figure.get_label() for figure in figures] == ["posterior", "ecdf", "chains"]
    assert (dict(matplotlib.rcParams), plt.get_fignums()) == before
