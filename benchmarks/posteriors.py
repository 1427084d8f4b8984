"""Seven posteriors of posteriordb (github.com/stan-dev/posteriordb, BSD-3) in PyMC.

As a script, one side of a timing: posteriors.py FOLDER NAME plain|ours
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt


def kidiq(data: Any) -> None:
    beta, sigma = pm.Flat("beta", shape=2), pm.HalfCauchy("sigma", 2.5)
    pm.Normal("y", beta[0] + beta[1] * data["mom_iq"], sigma, observed=data["kid_score"])


def mesquite(data: Any) -> None:
    names = "diam1", "diam2", "canopy_height", "total_height", "density", "group"
    beta, x = pm.Flat("beta", shape=7), np.column_stack([data[name] for name in names])
    pm.Normal("y", beta[0] + x @ beta[1:], pm.HalfFlat("sigma"), observed=data["weight"])


def kilpisjarvi_mod(data: Any) -> None:
    alpha, beta = pm.Normal("alpha", 9.3129032258, 100), pm.Normal("beta", 0, 1 / 30)
    pm.Normal("y", alpha + beta * data["x"], pm.HalfFlat("sigma"), observed=data["temperature"])


def ark(data: Any) -> None:
    lags = np.column_stack([data["y"][4 - k : -1 - k] for k in range(5)])
    mean = pm.Normal("alpha", 0, 10) + lags @ pm.Normal("beta", 0, 10, shape=5)
    pm.Normal("y", mean, pm.HalfCauchy("sigma", 2.5), observed=data["y"][5:])


def garch(data: Any) -> None:
    mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("jointly_flat", pt.log1p(-alpha1))
    variances = pytensor.scan(
        lambda error, variance, a0, a1, b1: a0 + a1 * error**2 + b1 * variance,
        sequences=[data["y"][:-1] - mu],
        outputs_info=[np.float64(0.25)],
        non_sequences=[alpha0, alpha1, beta1],
        return_updates=False,
    )
    pm.Normal("y", mu, pt.sqrt(pt.concatenate([[0.25], variances])), observed=data["y"])


def gp_pois_regr(data: Any) -> None:
    rho, alpha, x = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2), data["x"]
    kernel = alpha**2 * pt.exp(-((x[:, None] - x) ** 2) / (2 * rho**2)) + 1e-10 * np.eye(len(x))
    f = pm.Deterministic("f", pt.linalg.cholesky(kernel) @ pm.Normal("z", shape=len(x)))
    pm.Poisson("k", pt.exp(f), observed=data["k"])


def eight_schools(data: Any) -> None:
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
    pm.Normal("y", theta, data["std_error"], observed=data["effect"])


def listed(folder: Path) -> dict[str, Any]:
    """`posteriordb.json` gives each one's data, or its CSV file, and its published figures."""
    entries = json.loads((folder / "posteriordb.json").read_text())
    return {name.partition("-")[0].lower(): entry for name, entry in entries.items()}


def model(folder: Path, name: str) -> pm.Model:
    data = listed(folder)[name]["data"]
    columns = pd.read_csv(folder / data) if isinstance(data, str) else data
    with pm.Model() as built:
        globals()[name]({key: np.asarray(x) for key, x in columns.items()})
    return built


def plain(built: pm.Model) -> Any:
    import arviz as az

    with built:
        pm.find_MAP(progressbar=False)
        idata = pm.sample(1000, chains=4, nuts_sampler="nutpie", progressbar=False, quiet=True)
    return az.summary(idata)


def ours(built: pm.Model) -> Any:
    import bayescheck as bc

    return bc.check_model(built)


if __name__ == "__main__":
    print({"plain": plain, "ours": ours}[sys.argv[3]](model(Path(sys.argv[1]), sys.argv[2])))
