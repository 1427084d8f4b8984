"""How far an approximate posterior, such as Laplace's or a variational one, is from the truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescheck.analysis.draws.mixing import pareto_k
from bayescheck.analysis.references.importance.columns import BOUND
from bayescheck.analysis.report import Approximation, Closeness, Report
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.given import Empirical
from bayescheck.models.posterior import Posterior, product_of

_MOST_DRAWS, _FEWEST_DRAWS = 2**17, 2**13
_MOST_NUMBERS = 4_000_000
_MOST_WORK = 2e9
"""Draws times the numbers in the model."""
_EXACT = 1e-6
"""Log weights that vary less are rounding, and have no tail."""


def measure(report: Report, routes: UserRoutes, whole: Sequence[Posterior]) -> Approximation:
    """`whole` are the claims that multiply to a distribution of every parameter, if any do."""
    truths, draws = report.marginals, report.trusted_draws
    if draws is not None:
        sampled = {
            name: Empirical(draws[..., i].ravel()) for i, name in enumerate(report.space.names)
        }
        truths = sampled | truths
    found = Approximation(
        {name: _closeness(one, truths.get(name)) for name, one in report.claimed.items()}
    )
    if not whole:
        return found
    model, rng = routes.model, np.random.default_rng([routes.seed, 4])
    count = min(
        _MOST_NUMBERS / len(model.space.names), _MOST_WORK / (1 + routes.density.compiled.cost)
    )
    count = int(np.clip(count * model.space.is_box, _FEWEST_DRAWS, _MOST_DRAWS))
    rows = np.empty((count, len(model.space.names)))
    for part in whole:
        assert part.draw is not None
        rows[:, model.space.columns(part.space.variables)] = part.draw(count, rng)
    logs = model.log_density_of(rows) - product_of(whole, model.space)(rows)
    inside = logs[np.isfinite(logs)]
    found = replace(found, outside=1 - len(inside) / count)
    if len(inside) > _FEWEST_DRAWS / 10:
        is_exact = np.ptp(inside) < _EXACT * (1 + abs(inside[0]))
        found = replace(
            found, pareto_k=0.0 if is_exact else pareto_k(np.exp(inside - inside.max()))
        )
    if found.outside or report.reference is None or report.reference.log_evidence is None:
        return found
    error = np.hypot(BOUND * inside.std() / np.sqrt(count), report.reference.evidence_error)
    return replace(
        found, kl=max(report.reference.log_evidence - inside.mean(), 0.0), kl_error=error
    )


def _closeness(claimed: Marginal, truth: Marginal | None) -> Closeness:
    if truth is None or truth.mean is None or not truth.sd:
        return Closeness(None, None)
    return Closeness(
        None if claimed.mean is None else (claimed.mean - truth.mean) / truth.sd,
        None if claimed.sd is None else claimed.sd / truth.sd,
    )
