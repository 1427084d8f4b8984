"""Read a regression's prior, and give whatever it leaves out a default."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bayescheck.models.columns import Array
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.priors.joint import JointPrior, NormalInverseGamma, Separate
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.priors.targets import name_in
from bayescheck.models.priors.terms import NORMAL_PRIORS
from bayescheck.models.priors.text import PriorText
from bayescheck.models.regression.design import INTERCEPT, Design
from bayescheck.models.regression.priors import CENTRED, EVERY, Coefficients, Conjugate

_ONE = ParameterSpace.of(coefficient=REAL)


@dataclass(frozen=True)
class Defaults:
    coefficients: Sequence[str]
    others: Sequence[str]
    means: Array
    """Of the design's columns."""
    is_centred: bool
    """The intercept's default is for where the predictors are at their means."""


def prior_of(text: str, design: Design, others: ParameterSpace, defaults: Defaults) -> JointPrior:
    """`others` are the family's further parameters."""
    names = tuple(map(variable_name, design.names))
    if text.partition("(")[0].strip() in NORMAL_PRIORS:
        return Conjugate(_conjugate(text, others), (*names, "sigma"))
    given, rest = _clauses(text, design, others)
    is_centred = _plain(CENTRED) in given or (defaults.is_centred and INTERCEPT not in given)
    is_centred &= design.has_intercept
    priors, stated = [], []
    for name, term, default in zip(design.names, design.terms, defaults.coefficients, strict=True):
        keys = (name, CENTRED) if name == INTERCEPT else (name, term, EVERY)
        written = next((given[key] for key in map(_plain, keys) if key in given), None)
        priors.append(_scalar(written or default))
        stated.append(written is not None)
    normal = priors[0].conjugate
    if is_centred and not (isinstance(normal, Normal) and normal.proper):
        raise InputError(f"The prior on the {CENTRED} must be a Normal.")
    further = PriorText(rest, others, dict(zip(others.names, defaults.others, strict=True))).bind(
        {}
    )
    assert isinstance(further, Separate)
    priors += further.priors
    return Coefficients(
        (*names, *others.names),
        tuple(priors),
        tuple(prior.support for prior in priors),
        design.names,
        defaults.means if is_centred else None,
        tuple(stated),
    )


def variable_name(name: str) -> str:
    """PyMC and NetCDF take no slash, and the observations are called y."""
    return "y_" if name == "y" else name.replace("/", "∕").replace("::", ":∶")


def normal_text(mean: float, sd: float) -> str:
    return f"Normal({float(mean)!r}, {float(sd)!r})"


def _clauses(text: str, design: Design, others: ParameterSpace) -> tuple[dict[str, str], str]:
    """The coefficients' priors, by whatever they were said to be on; and the text of the rest."""
    known = [*design.names, *filter(None, design.terms), EVERY]
    if design.has_intercept:
        known.append(CENTRED)
    given: dict[str, str] = {}
    rest = []
    for clause in filter(str.strip, text.split(";")):
        name, _, written = re.sub(r"^([^=(~]+)=(?!.*~)", r"\1~", clause).rpartition("~")
        if (key := _plain(name) or EVERY) in map(_plain, known):
            if key in given or {key, *given} >= {INTERCEPT, _plain(CENTRED)}:
                raise InputError(f"Two priors are on {name.strip() or EVERY}.")
            given[key] = written
        elif _parameter_in(clause) in others.names:
            rest.append(clause)
        else:
            raise unknown("parameter", name.strip(), dict.fromkeys([*known, *others.names]))
    return given, ";".join(rest)


def _parameter_in(clause: str) -> str | None:
    try:
        return name_in(clause)
    except InputError:
        return None


def _plain(name: str) -> str:
    return "".join(name.split()).replace("`", "").replace("**", "^")


def _scalar(text: str) -> Prior:
    prior = PriorText(text, _ONE).bind({})
    assert isinstance(prior, Separate)
    return prior.priors[0]


def _conjugate(text: str, others: ParameterSpace) -> NormalInverseGamma:
    if others.names != ("sigma",):
        raise InputError("That prior is for a Normal regression whose sigma is unknown.")
    prior = PriorText(text, ParameterSpace.of(mu=REAL) + others).bind({})
    assert isinstance(prior, NormalInverseGamma)
    return prior
