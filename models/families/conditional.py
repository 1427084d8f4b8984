"""A Normal model with one of its two parameters held: its posterior is the full conditional."""

from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.registry import with_constants
from bayescheck.models.priors.catalogue import component
from bayescheck.models.priors.joint import JointPrior, NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior


def conditional(model: FamilyModel, held: str, value: float) -> FamilyModel:
    (name,) = set(model.space.variables) - {held}
    prior = Separate.of(**{name: _given(model.prior, name, value)})
    return FamilyModel(with_constants(model.family, **{held: value}), prior, model.data)


def variance_prior(alpha: float, beta: float) -> Prior:
    return Prior((component("InverseGamma", [alpha, beta], {}),), (1.0,), squared=True)


def _given(prior: JointPrior, name: str, value: float) -> Prior:
    if isinstance(prior, Separate):
        return prior.priors[prior.names.index(name)]
    assert isinstance(prior, NormalInverseGamma)
    if name == "mu":
        return Prior((component("Normal", [prior.mu, value / prior.lam**0.5], {}),), (1.0,))
    return variance_prior(prior.alpha + 0.5, prior.beta + prior.lam * (value - prior.mu) ** 2 / 2)
