"""Which regression each family has."""

from typing import Any

from bayescheck.models.errors import InputError
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.dispersed import Dispersed
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.normal import Normal
from bayescheck.models.families.normal_mean import NormalMean
from bayescheck.models.families.poisson import Poisson
from bayescheck.models.families.student_t import KnownTails, StudentT
from bayescheck.models.regression.generalised import Logistic, LogLinear, Overdispersed, Robust
from bayescheck.models.regression.linear import Linear
from bayescheck.models.regression.regression import Regression

_REGRESSIONS: dict[type[AnyFamily], type[Regression[Any]]] = {
    Normal: Linear,
    NormalMean: Linear,
    Bernoulli: Logistic,
    Poisson: LogLinear,
    Dispersed: Overdispersed,
    StudentT: Robust,
    KnownTails: Robust,
}


def regression_for(family: AnyFamily) -> type[Regression[Any]]:
    if type(family) not in _REGRESSIONS:
        raise InputError(
            "--formula is for normal (with no --mu), bernoulli, binomial, poisson, "
            "negative-binomial (with no --size) and student-t. For lognormal data, fit a normal "
            "to log(y)."
        )
    return _REGRESSIONS[type(family)]
