"""Random regressions, each restated with SciPy alone and integrated on a lattice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from lattice import lattice

FAMILIES = ("normal", "bernoulli", "binomial", "poisson", "negative-binomial", "student-t")
PRIORS = {
    "Normal(0.2, 1.5)": stats.norm(0.2, 1.5),
    "StudentT(5, 0, 0.7)": stats.t(5, 0, 0.7),
    "Logistic(0, 0.5)": stats.logistic(0, 0.5),
}
FURTHER = {"normal": "sigma", "negative-binomial": "alpha", "student-t": "sigma"}


@dataclass
class Problem:
    family: str
    table: pd.DataFrame
    options: dict
    means: np.ndarray
    sds: np.ndarray
    log_evidence: float
    log_likelihood: object
    """Of rows of free coordinates."""


def distribution(family, linear, scale, size):
    match family:
        case "normal":
            return stats.norm(linear, scale)
        case "student-t":
            return stats.t(4, linear, scale)
        case "poisson":
            return stats.poisson(size * np.exp(linear))
        case "negative-binomial":
            return stats.nbinom(scale, scale / (scale + size * np.exp(linear)))
    return stats.binom(size if family == "binomial" else 1, special.expit(linear))


def table_of(family, rng, rows):
    x, group, size = rng.normal(1, 1, rows), rng.permutation(rows) % 2, rng.integers(1, 9, rows)
    linear = np.column_stack([np.ones(rows), x, group]) @ rng.normal(0, 0.6, 3)
    y = distribution(family, linear, 1.5, size).rvs(random_state=rng)
    return pd.DataFrame({"y": y, "x": x, "group": np.array(["a", "b"])[group], "size": size})


def problem(family, prior, rng, rows=30):
    table = table_of(family, rng, rows)
    matrix, y = np.column_stack([np.ones(rows), table.x, table.group == "b"]), table.y.to_numpy()
    further = FURTHER.get(family)

    def log_likelihood(points):
        each = distribution(
            family, points[:, :3] @ matrix.T, np.exp(points[:, 3:]), table["size"].to_numpy()
        )
        return (each.logpdf(y) if further == "sigma" else each.logpmf(y)).sum(axis=1)

    def log_density(points):
        logs = stats.norm(0, 3).logpdf(points[:, 0]) + PRIORS[prior].logpdf(points[:, 1:3]).sum(
            axis=1
        )
        return (
            logs + stats.norm(0.5, 0.6).logpdf(points[:, 3:]).sum(axis=1) + log_likelihood(points)
        )

    found = lattice(log_density, np.zeros(3 + bool(further)), 21 if further else 45)
    values = np.column_stack([found.points[:, :3], np.exp(found.points[:, 3:])])
    text = f"Intercept ~ Normal(0, 3); coefficients ~ {prior}"
    options = {
        "formula": "y ~ x + group",
        "prior": text + (f"; {further} ~ LogNormal(0.5, 0.6)" if further else ""),
        **own_options(family),
    }
    return Problem(
        family, table, options, *found.moments(values), found.log_integral, log_likelihood
    )


def own_options(family):
    counts = {"exposure": "size"}
    own = {"binomial": {"trials": "size"}, "student-t": {"nu": 4}}
    return (own | {"poisson": counts, "negative-binomial": counts}).get(family, {})
