"""A worked example's plain PyMC model through the pipeline, with its formulas as the reference."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescheck.analysis.objects.claims import read_claims
from bayescheck.analysis.pipeline import crosscheck
from bayescheck.analysis.report import Report
from bayescheck.analysis.settings import Settings
from bayescheck.models.distributions.base import Mode
from bayescheck.models.examples.closed_form import ClosedForm
from bayescheck.models.posterior import Posterior, product_of


def check_example(model: Any, closed_form: ClosedForm, seed: int) -> Report:
    from bayescheck.analysis.backend.read_model import read_model

    read = read_model(model)
    space = read.space
    parts = read_claims({name: closed_form.posterior[name] for name in space.variables}, space, ())
    solution = Posterior(
        "closed-form",
        space,
        tuple(marginal for part in parts for marginal in part.marginals),
        Mode("interior", tuple(np.hstack([closed_form.map[name] for name in space.variables]))),
        log_density=product_of(parts, space),
        elementwise=True,
    )
    return crosscheck(replace(read, solution=solution), settings=Settings(seed=seed))
