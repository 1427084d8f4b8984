"""The `parameters` part of a record, which fits, hierarchies and users' models share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.analysis.report import ClaimedEstimate, Estimate, NutsEstimate, ReferenceEstimate
from bayescheck.render.page import Record


def restored(found: Record) -> Estimate:
    reference, nuts = found.get("reference"), found["nuts"]
    return Estimate(
        found.get("mle"),
        found.get("find_map"),
        ReferenceEstimate(**reference) if reference else None,
        NutsEstimate(**nuts) if nuts else None,
        ClaimedEstimate(**found["claim"]) if found.get("claim") else None,
        found.get("prob_in_rope"),
    )


def flattened(estimates: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    """One row a parameter: the reference's figures, then the other routes'."""
    rows = {}
    has_errors = any(e.reference and e.reference.method == "importance" for e in estimates.values())
    has_reference = any(estimate.reference for estimate in estimates.values())
    for name, estimate in estimates.items():
        row: dict[str, Any] = {}
        if estimate.reference is not None:
            row |= vars(estimate.reference) | {"mle": estimate.mle, "find_map": estimate.find_map}
            del row["region"], row["quantile_error"]
            if not has_errors:
                del row["error"]
        for key, value in (vars(estimate.nuts) if estimate.nuts else {}).items():
            is_shared = has_reference and key in ReferenceEstimate.__annotations__
            row[f"nuts_{key}" if is_shared else key] = value
        for key, value in (vars(estimate.claim) if estimate.claim else {}).items():
            row[f"claim_{key}"] = value
        if estimate.prob_in_rope is not None:
            row["prob_in_rope"] = estimate.prob_in_rope
        rows[name] = {key: np.nan if value is None else value for key, value in row.items()}
    return rows
