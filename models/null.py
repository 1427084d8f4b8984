"""A null hypothesis: that one parameter has one value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescheck.models.errors import InputError, listed, unknown
from bayescheck.models.families.measurements import Moments
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.families.normal import Normal
from bayescheck.models.parameters import Support
from bayescheck.models.priors.joint import NormalInverseGamma, Separate
from bayescheck.models.priors.widths import widened
from bayescheck.models.regression.priors import Conjugate

_TINY = 1e-90


@dataclass(frozen=True)
class Null:
    name: str
    value: float

    def vet(self, model: FamilyModel) -> None:
        """Refuse it unless it has a Bayes factor."""
        space, prior = model.family.space, model.prior
        if not space.is_box:
            raise InputError("--null is not for shares, which move together, or for mvnormal.")
        if self.name not in space.names:
            raise unknown("parameter", self.name, space.names)
        if isinstance(prior, Separate) and not prior.proper:
            loose = [x for x, own in zip(space.names, prior.priors, strict=True) if not own.proper]
            raise InputError(
                "A Bayes factor depends on the prior's total mass, so an improper prior gives "
                f"none. Give a proper prior for {listed(loose)}."
            )
        if isinstance(prior, Separate) and prior.by_scalar[self._axis(model)] is None:
            raise InputError(f"To test {self.name}, give it a prior of its own.")
        domain = space.ranges[self._axis(model)]
        if not domain.lower < self.value < domain.upper:
            raise InputError(f"--null is {self.value:g}, but {self.name} lies inside {domain}.")
        if not np.isfinite(self.log_prior(model)):
            raise InputError(
                f"The prior's density at {self.name} = {self.value:g} is 0 or infinite. The null "
                "must be a value that the prior allows."
            )

    def place(self, model: FamilyModel) -> float:
        """The value; or just inside it, where a one-sided prior starts at 0."""
        support = model.prior.constraints[self._axis(model)]
        assert isinstance(support, Support)
        return self.value or _TINY * ((support.lower == 0) - (support.upper == 0))

    def log_prior(self, model: FamilyModel) -> float:
        """The log density of the parameter's own prior, at the value."""
        prior, value = model.prior, np.array(self.place(model))
        if isinstance(prior, Separate):
            return float(prior.priors[self._axis(model)].twin_logpdf(value))
        before = Normal().closed_form(_joint(prior), Moments())  # with no data
        assert before is not None
        return float(before.marginals[self.name == "sigma"].logpdf(value))

    def prior_text(self, model: FamilyModel) -> str:
        if not isinstance(prior := model.prior, Separate):
            return str(prior)
        return prior.priors[self._axis(model)].clause(self.name)

    def under_wider_prior(self, model: FamilyModel, factor: float) -> FamilyModel | None:
        """None if the parameter's prior has no such form, or that would leave the value out."""
        prior: Any = model.prior
        if isinstance(prior, Separate):
            i, priors = self._axis(model), list(prior.priors)
            if (own := widened(priors[i], factor, model.family.space.ranges[i])) is None:
                return None
            priors[i] = own
            prior = replace(
                prior, priors=tuple(priors), constraints=tuple(x.support for x in priors)
            )
        elif self.name == "sigma":
            return None
        else:
            each = replace(_joint(prior), lam=_joint(prior).lam / factor**2)
            prior = replace(prior, each=each) if isinstance(prior, Conjugate) else each
        other = replace(model, prior=prior)
        try:
            self.vet(other)
            _ = other.space, other.vetted()
        except InputError:
            return None
        return other

    def _axis(self, model: FamilyModel) -> int:
        return model.family.space.names.index(self.name)


def _joint(prior: Any) -> NormalInverseGamma:
    each: NormalInverseGamma = prior.each if isinstance(prior, Conjugate) else prior
    return each
