"""Bayesian parameter estimation that checks its own answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayescheck import testing
    from bayescheck.analysis.verdicts import Verdict
    from bayescheck.api.calibration import calibrate
    from bayescheck.api.claims import check
    from bayescheck.api.draws import check_draws, check_model, diagnose
    from bayescheck.api.fitting import fit
    from bayescheck.api.grouping import compare, smooth
    from bayescheck.api.worked import examples
    from bayescheck.models.errors import InputError
    from bayescheck.results.loading import load

__all__ = [
    "InputError",
    "Verdict",
    "calibrate",
    "check",
    "check_draws",
    "check_model",
    "compare",
    "diagnose",
    "examples",
    "fit",
    "load",
    "smooth",
    "testing",
]

# Names are imported on first use, so that `--help` does not wait for NumPy.
_HOMES = {
    "InputError": "models.errors",
    "Verdict": "analysis.verdicts",
    "calibrate": "api.calibration",
    "check": "api.claims",
    "check_draws": "api.draws",
    "check_model": "api.draws",
    "compare": "api.grouping",
    "diagnose": "api.draws",
    "examples": "api.worked",
    "fit": "api.fitting",
    "load": "results.loading",
    "smooth": "api.grouping",
}


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("bayescheck.testing")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayescheck' has no attribute {name!r}")
    return getattr(import_module(f"bayescheck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
