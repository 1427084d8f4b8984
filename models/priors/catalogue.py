"""Make a checked `Component` from a name and arguments.

Names, parameters and their order are PyMC's. They are written out here, so that reading a prior
never imports PyMC and saved text keeps its meaning.
"""

from dataclasses import replace
from functools import lru_cache
from math import inf, isfinite
from typing import Any

import numpy as np

from bayescheck.models.errors import InputError, InvalidParameterError, NegligibleMassError, unknown
from bayescheck.models.parameters import Support
from bayescheck.models.priors import truncation
from bayescheck.models.priors.component import IMPROPER, Arguments, Component, as_conjugate, show
from bayescheck.models.priors.twins import twin_of

MAX_POINTS = 2_000

_SIGMA_OR_TAU: dict[str, float | None] = {"sigma": None, "tau": None}
_SIGMA_OR_LAM: dict[str, float | None] = {"sigma": None, "lam": None}
# PolyaGamma is left out: its density needs a package of its own and has no gradient.
SIGNATURES: dict[str, dict[str, float | None]] = {
    "AsymmetricLaplace": dict.fromkeys(["kappa", "mu", "b", "q"]),
    "Beta": dict.fromkeys(["alpha", "beta", "mu", "sigma", "nu"]),
    "Cauchy": dict.fromkeys(["alpha", "beta"]),
    "ChiSquared": {"nu": None},
    "ExGaussian": {"mu": 0.0, "sigma": 1.0, "nu": None},
    "Exponential": dict.fromkeys(["lam", "scale"]),
    "Flat": {},
    "Gamma": dict.fromkeys(["alpha", "beta", "mu", "sigma"]),
    "Gumbel": dict.fromkeys(["mu", "beta"]),
    "HalfCauchy": {"beta": None},
    "HalfFlat": {},
    "HalfNormal": _SIGMA_OR_TAU,
    "HalfStudentT": {"nu": None, **_SIGMA_OR_LAM},
    "Interpolated": dict.fromkeys(["x_points", "pdf_points"]),
    "InverseGamma": dict.fromkeys(["alpha", "beta", "mu", "sigma"]),
    "Kumaraswamy": dict.fromkeys(["a", "b"]),
    "Laplace": dict.fromkeys(["mu", "b"]),
    "LogNormal": {"mu": 0.0, **_SIGMA_OR_TAU},
    "Logistic": {"mu": 0.0, "s": 1.0},
    "LogitNormal": {"mu": 0.0, **_SIGMA_OR_TAU},
    "Moyal": {"mu": 0.0, "sigma": 1.0},
    "Normal": {"mu": 0.0, **_SIGMA_OR_TAU},
    "Pareto": dict.fromkeys(["alpha", "m"]),
    "PowerLaw": {"exponent": None},
    "Rice": dict.fromkeys(["nu", "sigma", "b"]),
    "SkewNormal": {"alpha": 1.0, "mu": 0.0, **_SIGMA_OR_TAU},
    "SkewStudentT": {"a": None, "b": None, "mu": 0.0, **_SIGMA_OR_LAM},
    "StudentT": {"nu": None, "mu": 0.0, **_SIGMA_OR_LAM},
    "Triangular": {"lower": 0.0, "upper": 1.0, "c": 0.5},
    "TruncatedNormal": {"mu": 0.0, **_SIGMA_OR_TAU, "lower": None, "upper": None},
    "Uniform": {"lower": 0.0, "upper": 1.0},
    "VonMises": {"mu": 0.0, "kappa": 1.0},
    "Wald": {"mu": None, "lam": None, "phi": None, "alpha": 0.0},
    "Weibull": dict.fromkeys(["alpha", "beta"]),
}
KNOWN = (*SIGNATURES, "ScaledInverseChiSquared")
_CONJUGATE = (*IMPROPER, "Beta", "ChiSquared", "Exponential", "Gamma", "InverseGamma", "Normal")

# A parameter must be above 0 unless it is listed here.
_POSITIVE_MEAN = ("Beta", "Gamma", "InverseGamma", "Wald")
_SIGNED = ("lower", "upper", "c", "exponent")
_SIGNED_ALPHA = ("Cauchy", "SkewNormal")
_MAY_BE_ZERO = {("Rice", "nu"), ("Rice", "b"), ("Wald", "alpha")}


def distribution_names() -> list[str]:
    return list(SIGNATURES)


def bind(
    name: str, signature: dict[str, Any], args: list[Any], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Arguments by name, in the signature's order and with its defaults."""
    if len(args) > len(signature):
        raise InputError(f"Too many arguments: {name} takes ({', '.join(signature)}).")
    given = dict(zip(signature, args, strict=False))
    for key, value in kwargs.items():
        if key not in signature:
            raise unknown(f"parameter of {name}", key, signature)
        if key in given:
            raise InputError(f"{name} was given {key} twice.")
        given[key] = value
    bound = {key: given.get(key, default) for key, default in signature.items()}
    return {key: value for key, value in bound.items() if value is not None}


def positive_arguments(
    name: str, keys: tuple[str, ...], args: list[Any], kwargs: dict[str, Any]
) -> list[float]:
    """One finite number for each key. Only `mu` may be 0 or less."""
    given = bind(name, dict.fromkeys(keys), args, kwargs)
    for key in keys:
        least = -inf if key == "mu" else 0
        if not (isinstance(value := given.get(key), float) and least < value < inf):
            found = "missing" if value is None else show(value)
            rule = "finite" if key == "mu" else "above 0"
            raise InvalidParameterError(
                f"{name} takes ({', '.join(keys)}). Its {key} is {found}; it must be {rule}."
            )
    return list(given.values())


def component(
    name: str, args: list[Any], kwargs: dict[str, Any], within: Support | None = None
) -> Component:
    """`within` truncates it."""
    if name == "ScaledInverseChiSquared":
        nu, s2 = positive_arguments(name, ("nu", "s2"), args, kwargs)
        return component("InverseGamma", [nu / 2, nu * s2 / 2], {}, within)
    if name not in SIGNATURES:
        raise unknown("prior distribution", name, KNOWN)
    given = bind(name, SIGNATURES[name], args, kwargs)
    if name == "Normal" and len(given) == 1:
        given["sigma"] = 1.0
    if name == "Interpolated":
        return _interpolated(given, within)
    for key, value in given.items():
        if not isinstance(value, float) or not (isfinite(value) or name == "TruncatedNormal"):
            raise InvalidParameterError(
                f"{name}'s {key} is {show(value)}; it must be one finite number."
            )
    if name == "TruncatedNormal":
        bounds = Support(given.pop("lower", -inf), given.pop("upper", inf))
        return component("Normal", [], given, _overlap(bounds, within or bounds))
    whole = _whole(name, tuple(given.items()))
    return whole if within is None or within.covers(whole.support) else _truncated(whole, within)


@lru_cache(maxsize=1024)  # a sweep comes back to the same small numbers
def _whole(name: str, arguments: Arguments) -> Component:
    given = dict(arguments)
    _check_ranges(name, given)
    if name in _CONJUGATE:
        support = _conjugate_support(name, given)
        if name in IMPROPER:
            return Component(name, arguments, support)
    try:
        twin = twin_of(name, given)
    except TypeError:
        names = ", ".join(SIGNATURES[name])
        raise InputError(f"{name} cannot be made from {given}. It takes ({names}).") from None
    support = Support(float(twin.support.lower), float(twin.support.upper))
    return Component(name, arguments, support, concentrated=twin.standard.concentrated)


def _truncated(whole: Component, within: Support) -> Component:
    if whole.name in IMPROPER:
        raise InputError(f"{whole} is improper and cannot be truncated. Use Uniform(lower, upper).")
    kept = _overlap(within, whole.support)
    message = f"{whole} has no mass between {within.lower:g} and {within.upper:g}."
    if not kept.lower < kept.upper:
        raise InvalidParameterError(message)
    if not isfinite(log_mass := truncation.log_mass(whole.twin, kept)):
        raise NegligibleMassError(message)
    return replace(whole, support=kept, log_mass=log_mass)


def _overlap(one: Support, other: Support) -> Support:
    return Support(max(one.lower, other.lower), min(one.upper, other.upper))


def _check_ranges(name: str, given: dict[str, float]) -> None:
    for key, value in given.items():
        if (name, key) in _MAY_BE_ZERO:
            if value < 0:
                raise InvalidParameterError(f"{name}'s {key} is {value:g}; it must be 0 or more.")
        elif value <= 0 and not _is_signed(name, key):
            raise InvalidParameterError(f"{name}'s {key} is {value:g}; it must be above 0.")
    match given:
        case {"q": q} if q >= 1:
            raise InvalidParameterError(f"{name}'s q is {q:g}; it must be below 1.")
        case {"lower": lower, "upper": upper} if lower >= upper:
            raise InvalidParameterError(f"{name}'s lower must be below its upper.")
        case {"lower": lower, "upper": upper, "c": c} if not lower <= c <= upper:
            raise InvalidParameterError(f"{name} needs lower <= c <= upper, but was given {given}.")


def _is_signed(name: str, key: str) -> bool:
    if key == "mu":
        return name not in _POSITIVE_MEAN
    return name in _SIGNED_ALPHA if key == "alpha" else key in _SIGNED


def _conjugate_support(name: str, given: dict[str, float]) -> Support:
    distribution = as_conjugate("Gamma" if name == "InverseGamma" else name, given)
    needed = list(SIGNATURES[name])[: 1 if name == "Exponential" else 2]
    if distribution is None or len(given) != len(needed):
        raise InputError(f"Give {name} its {' and '.join(needed)}, or one other such set.")
    if not (distribution.proper or name in IMPROPER):
        raise InvalidParameterError(f"No {name} distribution has {given}.")
    return distribution.support


def _interpolated(given: dict[str, Any], within: Support | None) -> Component:
    x, y = (np.asarray(given.get(key, ()), dtype=float) for key in SIGNATURES["Interpolated"])
    if within is not None:
        raise InputError("Interpolated cannot be truncated; cut its x_points instead.")
    if x.ndim != 1 or x.shape != y.shape or not 2 <= len(x) <= MAX_POINTS:
        raise InputError(f"Interpolated needs x_points and pdf_points, 2 to {MAX_POINTS} of each.")
    if not (np.isfinite(x + y).all() and (np.diff(x) > 0).all() and y.min() >= 0 < y.max()):
        raise InputError("Interpolated's x_points must rise, and its pdf_points be 0 or more.")
    return Component("Interpolated", (("x_points", x), ("pdf_points", y)), Support(x[0], x[-1]))
