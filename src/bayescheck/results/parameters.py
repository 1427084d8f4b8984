"""The `parameters` part of a record, which fits, hierarchies and users' models share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.fit import Estimate
from bayescheck.analysis.references import summaries as figures
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.distributions.base import Marginal
from bayescheck.render.page import Record


def of_estimate(
    estimate: Estimate, interval: Interval, mle: Sequence[float] | None = None
) -> Record:
    reference, mode = estimate.reference, estimate.reference.mode
    return {
        name: {
            "mle": None if mle is None else mle[i],
            "find_map": None if estimate.find_map is None else estimate.find_map[i],
            "reference": {
                "method": reference.method,
                **vars(estimate.figures[i]),
                "map": mode.point and mode.point[i],
                "map_kind": mode.kind,
            },
            "nuts": estimate.sample
            and of_draws(estimate.sample, i, interval, reference.marginals[i]),
        }
        for i, name in enumerate(estimate.names)
    }


def of_draws(
    sample: Sample, index: int, interval: Interval, like: Marginal | None = None
) -> Record:
    found = vars(figures.of_draws(sample.of(index), interval, like)) | vars(sample.mixing(index))
    del found["region"]
    return found | ({"mcse_mean": None} if found["sd"] is None else {})


def flattened(parameters: Record) -> dict[str, dict[str, Any]]:
    """One row a parameter: the reference's figures, then the other routes'."""
    rows = {}
    for name, found in parameters.items():
        row = {k: v for k, v in (found.get("reference") or {}).items() if k != "region"}
        prefixed = {"mean", "sd", "median", "lower", "upper"} if row else set()
        row |= {key: found[key] for key in ("mle", "find_map") if key in found}
        row |= {"nuts_" * (k in prefixed) + k: v for k, v in (found["nuts"] or {}).items()}
        rows[name] = {key: np.nan if value is None else value for key, value in row.items()}
    return rows
