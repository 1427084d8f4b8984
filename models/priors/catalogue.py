"""Make a checked `Component` from a name and arguments.

The conjugate distributions are known here, so that using or refusing them never imports PyMC.
For every other name, PyMC says what the parameters are, whether they are valid, and the support.
"""

import inspect
from functools import cache
from math import inf, isfinite, pi
from typing import Any

import numpy as np

from bayescheck.models.errors import InputError, InvalidParameterError, NegligibleMassError, unknown
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Support
from bayescheck.models.priors.component import IMPROPER, Component, as_law, show

MAX_POINTS = 2_000

_SIGNATURES: dict[str, dict[str, float | None]] = {
    "Beta": dict.fromkeys(["alpha", "beta", "mu", "sigma", "nu"]),
    "Gamma": dict.fromkeys(["alpha", "beta", "mu", "sigma"]),
    "InverseGamma": dict.fromkeys(["alpha", "beta", "mu", "sigma"]),
    "Exponential": dict.fromkeys(["lam", "scale"]),
    "ChiSquared": {"nu": None},
    "Normal": {"mu": 0.0, "sigma": None, "tau": None},
    "Uniform": {"lower": 0.0, "upper": 1.0},
    "Flat": {},
    "HalfFlat": {},
    "PowerLaw": {"exponent": None},
    "Interpolated": dict.fromkeys(["x_points", "pdf_points"]),
}
_SIGNED = {("Normal", "mu"), ("Uniform", "lower"), ("Uniform", "upper"), ("PowerLaw", "exponent")}


def distribution_names() -> list[str]:
    from pymc.distributions import continuous

    # PolyaGamma's density needs a package of its own and has no gradient.
    return sorted({*continuous.__all__, *_SIGNATURES} - {"PolyaGamma"})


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


def component(
    name: str, args: list[Any], kwargs: dict[str, Any], within: Support | None = None
) -> Component:
    """`within` truncates it."""
    given = bind(name, _signature(name), args, kwargs)
    if name == "Normal" and len(given) == 1:
        given["sigma"] = 1.0
    if name == "Interpolated":
        return _interpolated(given, within)
    for key, value in given.items():
        if not isinstance(value, float) or not (isfinite(value) or name == "TruncatedNormal"):
            raise InvalidParameterError(
                f"{name}'s {key} is {show(value)}; it must be one finite number."
            )
    if name == "TruncatedNormal" and within is None:
        bounds = Support(given.pop("lower", -inf), given.pop("upper", inf))
        return component("Normal", [], given, bounds)
    arguments = tuple(given.items())
    support = _known_support(name, given) if name in _SIGNATURES else _inspect(name, given)[0]
    if within is None or within.covers(support):
        return Component(name, arguments, support)
    kept = Support(max(within.lower, support.lower), min(within.upper, support.upper))
    whole = Component(name, arguments, support)
    if name in IMPROPER:
        raise InputError(f"{whole} is improper and cannot be truncated. Use Uniform(lower, upper).")
    message = f"{whole} has no mass between {within.lower:g} and {within.upper:g}."
    if kept.lower >= kept.upper:
        raise InvalidParameterError(message)
    if not isfinite(log_mass := _log_mass(name, given, kept)):
        raise NegligibleMassError(message)
    return Component(name, arguments, kept, log_mass)


def landmarks(part: Component) -> list[float]:
    """Places where the density may have a peak or a kink."""
    if (law := part.law) is not None:
        return [law.typical] if law.proper else []
    given = dict(part.arguments)
    if part.name == "Interpolated":
        return list(given["x_points"])
    # A kink or a jump always lies at one of the parameters, such as Laplace's mu.
    return [_inspect(part.name, given)[1], *given.values()]


@cache
def _signature(name: str) -> dict[str, float | None]:
    if name in _SIGNATURES:
        return _SIGNATURES[name]
    if name not in distribution_names():
        raise unknown("prior distribution", name, distribution_names())
    import pymc as pm

    return {
        key: float(p.default) if isinstance(p.default, int | float) else None
        for key, p in inspect.signature(getattr(pm, name).dist).parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def _known_support(name: str, given: dict[str, float]) -> Support:
    for key, value in given.items():
        if value <= 0 and (name, key) not in _SIGNED:
            raise InvalidParameterError(f"{name}'s {key} is {value:g}; it must be above 0.")
    if name == "Uniform":
        if given["lower"] >= given["upper"]:
            raise InvalidParameterError("Uniform's lower must be below its upper.")
        return Support(given["lower"], given["upper"])
    law = as_law("Gamma" if name == "InverseGamma" else name, given)
    needed = list(_SIGNATURES[name])[: 1 if name == "Exponential" else 2]
    if law is None or len(given) != len(needed):
        raise InputError(f"Give {name} its {' and '.join(needed)}, or one other such set.")
    if not (law.proper or name in IMPROPER):
        raise InvalidParameterError(f"No {name} distribution has {given}.")
    return law.support


def _interpolated(given: dict[str, Any], within: Support | None) -> Component:
    x, y = (np.asarray(given.get(key, ()), dtype=float) for key in _SIGNATURES["Interpolated"])
    if within is not None:
        raise InputError("Interpolated cannot be truncated; cut its x_points instead.")
    if x.ndim != 1 or x.shape != y.shape or not 2 <= len(x) <= MAX_POINTS:
        raise InputError(f"Interpolated needs x_points and pdf_points, 2 to {MAX_POINTS} of each.")
    if not (np.isfinite(x + y).all() and (np.diff(x) > 0).all() and y.min() >= 0 < y.max()):
        raise InputError("Interpolated's x_points must rise, and its pdf_points be 0 or more.")
    return Component("Interpolated", (("x_points", x), ("pdf_points", y)), Support(x[0], x[-1]))


def _inspect(name: str, given: dict[str, float]) -> tuple[Support, float]:
    """The support, and a point in the bulk."""
    lower, upper, point, density = _ask_pymc(name, given, _describe)
    if np.isnan(density):
        raise InvalidParameterError(f"{name} has no density with {given}.")
    return Support(lower, upper), point


def _log_mass(name: str, given: dict[str, float], kept: Support) -> float:
    below, above, beyond_lower, beyond_upper = _ask_pymc(
        name, given, _tails, max(kept.lower, -1e150), min(kept.upper, 1e150)
    )
    # Subtract within whichever tail is smaller, where the logs keep their digits.
    outer, inner = (above, below) if below < -0.7 else (beyond_lower, beyond_upper)
    with np.errstate(all="ignore"):
        return float(outer + np.log(-np.expm1(inner - outer)))


def _ask_pymc(name: str, given: dict[str, float], question: Any, *extra: float) -> list[float]:
    from pymc.logprob.utils import ParameterValueError

    try:
        answer = _compiled(name, tuple(given), question, len(extra))
        with np.errstate(all="ignore"):
            return [float(x) for x in answer(*given.values(), *extra)]
    except ParameterValueError as error:
        rule = str(error).splitlines()[0]
        raise InvalidParameterError(f"{name} needs {rule}, but was given {given}.") from None
    except NotImplementedError:
        raise InputError(f"PyMC has no distribution function for {name} to truncate.") from None
    except (TypeError, ValueError):
        names = ", ".join(_signature(name))
        raise InputError(f"{name} cannot be made from {given}. It takes ({names}).") from None


@cache
def _compiled(name: str, keys: tuple[str, ...], question: Any, extra: int) -> Any:
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    inputs = [pt.dscalar() for _ in range(len(keys) + extra)]
    given = dict(zip(keys, inputs, strict=False))
    outputs = question(name, getattr(pm, name).dist(**given), given, *inputs[len(keys) :])
    mode = pytensor.compile.Mode("py", optimizer=None)  # a few scalars: interpreting is quickest
    outputs = [pt.as_tensor(output) for output in outputs]
    return pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")


def _describe(name: str, dist: Any, given: dict[str, Any]) -> list[Any]:
    import pymc as pm
    from pymc.distributions.distribution import support_point
    from pymc.distributions.transforms import _default_transform

    if name == "LogitNormal":  # PyMC derives it, and states neither a support nor a centre
        normal = pm.Normal.dist(**given)
        return [0.0, 1.0, pm.math.invlogit(given["mu"]), pm.logp(normal, given["mu"])]
    transform = _default_transform(dist.owner.op, dist)
    supports = {None: REAL, "log": POSITIVE, "logodds": UNIT, "circular": Support(-pi, pi)}
    if (support := supports.get(getattr(transform, "name", None))) is None:
        lower, upper, *_ = transform.get_a_and_b(dist.owner.inputs)
    else:
        lower, upper = np.float64(support.lower), np.float64(support.upper)
    if name == "Wald":  # its alpha shifts it, which PyMC's transform overlooks
        lower = given["alpha"]
    point = support_point(dist) + (lower if name == "Wald" else 0)
    return [lower, upper, point, pm.logp(dist, point)]


def _tails(_name: str, dist: Any, _given: dict[str, Any], lower: Any, upper: Any) -> list[Any]:
    import pymc as pm

    return [tail(dist, x) for tail in (pm.logcdf, pm.logccdf) for x in (lower, upper)]
