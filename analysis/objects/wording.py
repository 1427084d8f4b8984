"""Distributions in words, with PyMC's names and parameters wherever it has them."""

from typing import Any

import numpy as np

_MOST_SHOWN = 36
"""Numbers in one parameter. Of more, only the first and the last few are printed."""


def written(subject: str, family: str, **parameters: Any) -> str:
    arguments = ", ".join(f"{name}={numbers(x)}" for name, x in parameters.items())
    return f"{subject} ~ {family}({arguments})"


def numbers(x: Any) -> str:
    text = np.array2string(
        np.asarray(x, float),
        max_line_width=10**6,
        separator=", ",
        formatter={"float_kind": lambda number: f"{number:.7g}"},
        threshold=_MOST_SHOWN,
        edgeitems=2,
    )
    return " ".join(text.split())


def described(subject: str, frozen: Any) -> str | None:
    """Of a SciPy distribution, so that a slip such as a rate for a scale shows beside the truth."""
    match type(frozen).__name__:
        case "multivariate_normal_frozen":
            return written(subject, "MvNormal", mu=frozen.mean, cov=frozen.cov)
        case "dirichlet_frozen":
            return written(subject, "Dirichlet", a=frozen.alpha)
        case "wishart_frozen":
            return written(subject, "Wishart", nu=frozen.df, V=frozen.scale)
        case "rv_continuous_frozen" | "rv_discrete_frozen":
            return _univariate(subject, frozen)
    return None


def _univariate(subject: str, frozen: Any) -> str:
    shapes = (frozen.dist.shapes or "").replace(",", " ").split()
    given = dict(zip([*shapes, "loc", "scale"], frozen.args, strict=False)) | frozen.kwds
    loc, scale = given.get("loc", 0), np.asarray(given.get("scale", 1))
    match frozen.dist.name, bool(np.any(loc)):
        case "norm", _:
            return written(subject, "Normal", mu=loc, sigma=scale)
        case "t", _:
            return written(subject, "StudentT", nu=given["df"], mu=loc, sigma=scale)
        case "gamma", False:
            return written(subject, "Gamma", alpha=given["a"], beta=1 / scale)
        case "invgamma", False:
            return written(subject, "InverseGamma", alpha=given["a"], beta=scale)
        case "beta", False if (scale == 1).all():
            return written(subject, "Beta", alpha=given["a"], beta=given["b"])
    return written(subject, f"scipy.stats.{frozen.dist.name}", **given)
