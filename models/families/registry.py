"""The registry of families."""

from dataclasses import MISSING, fields
from math import isfinite
from typing import Any

from bayescheck.models.errors import InputError, unknown
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.categorical import Categorical, Multinomial
from bayescheck.models.families.dispersed import Dispersed
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.gamma import Exponential, KnownShape
from bayescheck.models.families.lognormal import LogNormal, LogNormalMean, LogNormalScale
from bayescheck.models.families.mvnormal import MvNormal
from bayescheck.models.families.negative_binomial import Geometric, NegativeBinomial
from bayescheck.models.families.normal import Normal
from bayescheck.models.families.normal_mean import NormalMean
from bayescheck.models.families.normal_scale import NormalScale
from bayescheck.models.families.pareto import Pareto
from bayescheck.models.families.poisson import Poisson
from bayescheck.models.families.student_t import KnownTails, StudentT
from bayescheck.models.families.uniform import Uniform
from bayescheck.models.families.weibull import Weibull

FAMILIES: dict[str, tuple[type[AnyFamily], ...]] = {
    "bernoulli": (Bernoulli,),
    "binomial": (Bernoulli,),
    "geometric": (Geometric,),
    "negative-binomial": (NegativeBinomial, Dispersed),
    "poisson": (Poisson,),
    "exponential": (Exponential,),
    "gamma": (KnownShape,),
    "normal": (Normal, NormalMean, NormalScale),
    "lognormal": (LogNormal, LogNormalMean, LogNormalScale),
    "student-t": (StudentT, KnownTails),
    "mvnormal": (MvNormal,),
    "weibull": (Weibull,),
    "uniform": (Uniform,),
    "pareto": (Pareto,),
    "categorical": (Categorical,),
    "multinomial": (Multinomial,),
}
"""Where a name has several classes, the known constants pick one."""


def name_of(name: str) -> str:
    """As the registry spells it."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalpha, text.lower()))

    for known in FAMILIES:
        if plain(known) == plain(str(name)):
            return known
    raise unknown("family", str(name), FAMILIES)


def classes_of(name: str) -> tuple[type[AnyFamily], ...]:
    return FAMILIES[name_of(name)]


def constants_of(kind: type[AnyFamily]) -> list[str]:
    """What a user has to state for this class."""
    return [field.name for field in fields(kind) if field.default is MISSING]


def make_family(name: str, **constants: Any) -> AnyFamily:
    """Constants that are None count as not given."""
    given = {key: _checked(key, value) for key, value in constants.items() if value is not None}
    classes = classes_of(name)
    for kind in classes:
        if set(constants_of(kind)) == given.keys():
            return kind(**given)
    takes = [
        " and ".join(f"--{c}" for c in constants_of(k)) or "no known constant" for k in classes
    ]
    got = " and ".join(f"--{key}" for key in given) or "none"
    raise InputError(f"The {name} family takes {' or '.join(takes)}, but was given {got}.")


def with_constants(family: AnyFamily, **constants: float) -> AnyFamily:
    """The family of the same name in which just these are known."""
    classes = next(classes for classes in FAMILIES.values() if type(family) in classes)
    return next(kind for kind in classes if constants_of(kind) == list(constants))(**constants)


def _checked(key: str, value: Any) -> Any:
    if key in ("categories", "columns"):
        return tuple(map(str, value))
    try:
        number = float(value)
    except TypeError, ValueError:
        raise InputError(f"--{key} is {value!r}; it must be one number.") from None
    if key == "mu" and not (isfinite(number) and abs(number) <= 1e100):
        raise InputError(f"--mu is {number:g}; it must be between -1e100 and 1e100.")
    if key != "mu" and not 1e-100 <= number <= 1e100:
        raise InputError(f"--{key} is {number:g}; it must be above 0 (from 1e-100 to 1e100).")
    return number
