"""Bayesian parameter estimation that checks its own answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayescheck import testing
    from bayescheck.analysis.verdicts import Verdict
    from bayescheck.api.calibration import calibrate
    from bayescheck.api.claims import check
    from bayescheck.api.conditionals import check_conditionals, derive
    from bayescheck.api.draws import check_draws, check_model, diagnose
    from bayescheck.api.fitting import fit
    from bayescheck.api.grouping import compare, smooth
    from bayescheck.api.worked import examples
    from bayescheck.models.errors import InputError
    from bayescheck.results.base import Result
    from bayescheck.results.calibration import CalibrationResult
    from bayescheck.results.claims import ClaimsResult
    from bayescheck.results.conditionals import ConditionalsResult, DerivationResult
    from bayescheck.results.draws import DrawsResult
    from bayescheck.results.examples import ExamplesResult
    from bayescheck.results.fit import FitResult
    from bayescheck.results.groups import GroupsResult
    from bayescheck.results.loading import load
    from bayescheck.results.regression import RegressionResult
    from bayescheck.results.sensitivity import SensitivityResult

__all__ = [
    "CalibrationResult",
    "ClaimsResult",
    "ConditionalsResult",
    "DerivationResult",
    "DrawsResult",
    "ExamplesResult",
    "FitResult",
    "GroupsResult",
    "InputError",
    "RegressionResult",
    "Result",
    "SensitivityResult",
    "Verdict",
    "calibrate",
    "check",
    "check_conditionals",
    "check_draws",
    "check_model",
    "compare",
    "derive",
    "diagnose",
    "examples",
    "fit",
    "load",
    "smooth",
    "testing",
]

# Names are imported on first use, so that `--help` does not wait for NumPy.
_MODULES = {
    "CalibrationResult": "results.calibration",
    "ClaimsResult": "results.claims",
    "ConditionalsResult": "results.conditionals",
    "DerivationResult": "results.conditionals",
    "DrawsResult": "results.draws",
    "ExamplesResult": "results.examples",
    "FitResult": "results.fit",
    "RegressionResult": "results.regression",
    "GroupsResult": "results.groups",
    "Result": "results.base",
    "SensitivityResult": "results.sensitivity",
    "InputError": "models.errors",
    "Verdict": "analysis.verdicts",
    "calibrate": "api.calibration",
    "check": "api.claims",
    "check_conditionals": "api.conditionals",
    "check_draws": "api.draws",
    "check_model": "api.draws",
    "compare": "api.grouping",
    "derive": "api.conditionals",
    "diagnose": "api.draws",
    "examples": "api.worked",
    "fit": "api.fitting",
    "load": "results.loading",
    "smooth": "api.grouping",
}


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("bayescheck.testing")
    if name not in _MODULES:
        raise AttributeError(f"module 'bayescheck' has no attribute {name!r}")
    return getattr(import_module(f"bayescheck.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
