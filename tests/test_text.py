"""What a result prints: the answer, every doubt, and one line of verdict."""

import html
from pathlib import Path

import numpy as np
import pytest

import bayescheck as bc
from bayescheck.analysis.verdicts import in_words
from bayescheck.models.families.registry import FAMILIES
from bayescheck.render.digits import to_sd
from bayescheck.render.likelihoods import likelihood

DOCS = Path(__file__).parents[1] / "docs"
CLICKS = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}
PASSING = {
    "fit": lambda: bc.fit("normal", [1, 2, 4, 8, 3, 5], seed=1),
    "compare": lambda: bc.compare(DOCS / "ads.csv", pool="none", **CLICKS),
    "diagnose": lambda: bc.diagnose(np.random.default_rng(0).normal(size=(4, 500))),
    "calibrate": lambda: bc.calibrate("poisson", prior="Gamma(2, 2)", simulations=20, seed=1),
}


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("kind", PASSING)
def test_passed_checks_are_listed_only_on_request(kind):
    result = PASSING[kind]()
    brief, verbose = str(result), result.to_text(verbose=True)
    assert brief.splitlines()[-1].startswith(f"{result.verdict}: ")
    for detail in (check.detail for check in result.checks if check.passed):
        assert detail not in squeezed(brief)
        assert detail in squeezed(verbose)
    assert [line for line in verbose.splitlines() if line != line.rstrip()] == []


@pytest.mark.parametrize("prior", [None, [None, "Normal(1e15, 10)"]])
def test_every_doubt_is_shown_and_names_its_parameter(prior):
    result = bc.fit("normal", [1e15, 1e15 + 2], sigma=1, prior=prior, seed=1)
    fits, doubts = result.parts or [result], result.page().doubts
    assert len(doubts) == sum(not check.passed for fit in fits for check in fit.checks) > 1
    for doubt in doubts:
        assert "mu" in doubt["detail"]
        assert doubt["detail"] in squeezed(str(result))
        assert doubt["detail"] in html.unescape(result._repr_html_()).partition("<table")[0]


@pytest.mark.parametrize(
    ("family", "given", "text"),
    [
        ("poisson", {"values": [3], "exposure": [2]}, "x ~ Poisson(rate * exposure)"),
        (
            "exponential",
            {"values": [3, 1], "censored": [1, 0]},
            "Exponential(rate), right-censored",
        ),
        ("negative-binomial", {"values": [3], "size": 2}, "NegativeBinomial(n=size, p=theta)"),
        ("normal", {"data": DOCS / "exams.csv", "formula": "score ~ hours"}, "score ~ Normal(mu, "),
    ],
)
def test_the_likelihood_is_named(family, given, text):
    assert text in dict(bc.fit(family, check=False, **given).page().facts)["likelihood"]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_likelihood_is_in_its_family_s_parameters(family):
    text = likelihood({"family": family, "constants": {}}, ())
    general = FAMILIES[family][-1 if family == "negative-binomial" else 0]
    names = {"mvnormal": ["mu", "cov"], "categorical": ["theta"], "multinomial": ["theta"]}
    assert all(name in text for name in names.get(family) or general.space.variables)


def test_figures_are_named_in_words():
    figures = ["mean[mu]", "sd[mu]", "mean[tau]", "sd[tau]", "map[w[0]]", "log_evidence"]
    assert in_words(figures) == "the mean and sd of mu and tau; the MAP of w[0]; the log evidence"


@pytest.mark.parametrize(
    ("value", "sd", "text"),
    [
        (1234.5, 0.2, "1,234.500"),
        (0.71116, 0.0143, "0.7112"),
        (5225806.5, 1077631, "5,230,000"),
        (5.22581e-12, 1.08e-12, "5.23e-12"),
        (-1e-9, 1, "0.00"),
    ],
)
def test_digits_follow_the_sd(value, sd, text):
    assert to_sd(value, sd) == text
