"""The checks behind a verdict, under one name. Importing them imports PyMC."""

from bayescheck.analysis.check_density import residual
from bayescheck.analysis.check_figures import (
    FIGURE_TOLERANCE,
    TRUSTED_ERROR,
    check_figures,
    check_quadrature,
)
from bayescheck.analysis.check_likelihood import (
    check_likelihood,
    evidence_rounding,
    likelihood_verdict,
    mle_is_highest,
)
from bayescheck.analysis.check_mode import check_mode
from bayescheck.analysis.check_sampler import check_sampler, explained
from bayescheck.analysis.check_update import bulk, check_closed_form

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
