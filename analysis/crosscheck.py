"""The checks behind a verdict, under one name. Importing them imports PyMC."""

from bayescheck.analysis.checks.density import residual
from bayescheck.analysis.checks.likelihood import (
    check_likelihood,
    evidence_rounding,
    likelihood_verdict,
    mle_is_highest,
)
from bayescheck.analysis.checks.mode import check_mode
from bayescheck.analysis.checks.sampler import check_sampler, explained
from bayescheck.analysis.checks.summaries import (
    FIGURE_TOLERANCE,
    TRUSTED_ERROR,
    check_figures,
    check_quadrature,
)
from bayescheck.analysis.checks.update import bulk, check_closed_form

__all__ = [
    "FIGURE_TOLERANCE",
    "TRUSTED_ERROR",
    "bulk",
    "check_closed_form",
    "check_figures",
    "check_likelihood",
    "check_mode",
    "check_quadrature",
    "check_sampler",
    "evidence_rounding",
    "explained",
    "likelihood_verdict",
    "mle_is_highest",
    "residual",
]
