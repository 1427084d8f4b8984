"""Break the routes of regressions, further families and hypotheses. None may be called `agree`."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import bayescheck as bc
from bayescheck.analysis.held import Held
from bayescheck.analysis.references import summaries
from bayescheck.models.distributions.cross_covariance import CrossCovariance
from bayescheck.models.distributions.normal_mixture import NormalMixture
from bayescheck.models.families.uniform import Uniform
from bayescheck.models.regression.gaussian import GivenSigma
from bayescheck.models.regression.generalised import Generalised
from bayescheck.models.regression.kernels import Logits
from bayescheck.models.regression.linear import Linear
from bayescheck.models.scatter import Scatter

x, w, noise = np.random.default_rng(0).normal(size=(3, 80))
TABLE = pd.DataFrame({"x": np.sort(x), "w": w, "y": np.sort(x) + noise}).eval("b = y > 0")
LINEAR = {"family": "normal", "data": TABLE, "formula": "y ~ x + w"}
RIDGE = LINEAR | {"prior": "Normal(0, 1)"}
LOGISTIC = {"family": "bernoulli", "data": TABLE, "formula": "b ~ x + w"}
NULL = {"family": "normal", "data": w, "prior": "NormalInverseGamma(0, 1, 2, 2)", "null": 0}
FAULTS = {
    "merging": (
        LINEAR | {"data": dd.from_pandas(TABLE, 3)},
        (Scatter, "__add__", lambda found: replace(found, root=found.root * 1.001)),
        "statistics",
    ),
    "widths": (
        LINEAR,
        (GivenSigma, "combinations", lambda found: (found[0], found[1] * 1.001)),
        "quadrature",
    ),
    "evidence": (
        LINEAR | {"prior": "NormalInverseGamma(0, 1, 2, 2)"},
        (GivenSigma, "log_integral", lambda found: found + 0.01),
        "quadrature",
    ),
    "mixture": (RIDGE, (NormalMixture, "ppf", lambda found: found + 1e-3), "quadrature"),
    "least squares": (LINEAR, (Linear, "mle", lambda found: np.add(found, 0.002)), "mle"),
    "maximum": (LOGISTIC, (Generalised, "mle", lambda found: np.add(found, 0.005)), "mle"),
    "batches": (LOGISTIC, (Logits, "total", lambda found: found * 1.001), "batches"),
    "constant": (LOGISTIC, (Logits, "offset", lambda found: found + 0.01), "likelihood"),
    "largest": (
        {"family": "uniform", "data": [1, 2, 4]},
        (Uniform, "statistics", lambda found: replace(found, largest=found.largest * 1.01)),
        "likelihood",
    ),
    "covariance": (
        {"family": "mvnormal", "data": TABLE, "values": "x,y"},
        (CrossCovariance, "sd", lambda found: found * 1.03),
        "importance",
    ),
    "null": (NULL, (Held, "offset", lambda found: found + 0.01), "bayes factor"),
    "range": (
        LINEAR | {"rope": (0, 1)},
        (summaries, "probability", lambda found: found * 0.999),
        "quadrature",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_by_its_check(fault, monkeypatch):
    options, (owner, name, spoil), check = FAULTS[fault]
    assert bc.fit(**options, seed=1).verdict == "agree"
    right = getattr(owner, name)
    if isinstance(right, property):
        monkeypatch.setattr(owner, name, property(lambda self: spoil(right.fget(self))))
    else:
        monkeypatch.setattr(owner, name, lambda *arguments: spoil(right(*arguments)))
    result = bc.fit(**options, seed=1)
    assert check in {one.name for one in result.checks if one.applies and not one.passed}
    assert result.verdict.exit_status
