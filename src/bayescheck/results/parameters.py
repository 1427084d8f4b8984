"""The `parameters` part of a record, which fits, hierarchies and users' models share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.analysis.report import Estimate, NutsEstimate, ReferenceEstimate
from bayescheck.render.page import Record


def restored(found: Record) -> Estimate:
    reference, nuts = found.get("reference"), found["nuts"]
    return Estimate(
        found.get("mle"),
        found.get("find_map"),
        ReferenceEstimate(**reference) if reference else None,
        NutsEstimate(**nuts) if nuts else None,
    )


def flattened(estimates: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    """One row a parameter: the reference's figures, then the other routes'."""
    rows = {}
    for name, estimate in estimates.items():
        row: dict[str, Any] = {}
        if estimate.reference is not None:
            row |= vars(estimate.reference) | {"mle": estimate.mle, "find_map": estimate.find_map}
            del row["region"], row["error"]
        for key, value in (vars(estimate.nuts) if estimate.nuts else {}).items():
            row[f"nuts_{key}" if key in row else key] = value
        rows[name] = {key: np.nan if value is None else value for key, value in row.items()}
    return rows
