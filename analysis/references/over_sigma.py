"""A linear regression under Normal priors and any prior on sigma: one integral, over sigma."""

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.quadrature import grid, peaks
from bayescheck.analysis.references.solve import TRUSTED_ERROR
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.model import Model
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import Posterior
from bayescheck.models.regression.gaussian import LinearPosterior
from bayescheck.models.regression.linear import Linear
from bayescheck.models.regression.priors import Coefficients
from bayescheck.models.scatter import Scatter

_RIVAL = 25.0
"""A second peak within this of the first, in the log, needs a search in all the parameters."""


def over_sigma(model: Model) -> Posterior | None:
    """None for any other model."""
    if not (isinstance(model, FamilyModel) and isinstance(model.family, Linear)):
        return None
    assert isinstance(model.prior, Coefficients) and isinstance(model.statistics, Scatter)
    if (given := model.family.given_sigma(model.prior, model.statistics)) is None:
        return None
    prior, marks = model.prior.priors[-1], model.landmarks[-1:]
    space = ParameterSpace(model.space.parameters[-1:])
    marginal, profile = (
        Density.of_values(lambda x, part=part: part(x) + prior.twin_logpdf(x), space)  # type: ignore[misc]
        for part in (given.log_integral, given.log_top)
    )
    try:
        found = grid.integrate(marginal, marks)
    except grid.DivergentError:
        raise model.improper() from None
    rivals = [peak for peak in found.peaks[1:] if peak.height > found.peaks[0].height - _RIVAL]
    if rivals or found.error > TRUSTED_ERROR:
        return None
    (sigma,), has_mass = found.marginals, found.masses > 0
    peak = peaks.highest(profile.natural, peaks.find_peaks(profile.natural, marks))
    nodes, masses = sigma.grid()[has_mass], found.masses[has_mass]
    posterior = LinearPosterior(given, sigma, nodes, masses, peak, found.log_integral)
    return posterior.whole(model.space, "quadrature", found.error)
