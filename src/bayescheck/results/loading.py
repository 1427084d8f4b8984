"""Read a saved result back. Nothing is unpickled or run."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.draws.reading import read_draws
from bayescheck.inputs.draws import read_netcdf
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import ParameterSpace
from bayescheck.render.group_view import key_names
from bayescheck.render.page import Record
from bayescheck.results.base import Result
from bayescheck.results.calibration import CalibrationResult
from bayescheck.results.claims import ClaimsResult, drawings_in
from bayescheck.results.conditionals import ConditionalsResult, DerivationResult
from bayescheck.results.draws import DrawsResult
from bayescheck.results.examples import ExamplesResult
from bayescheck.results.fit import FitResult
from bayescheck.results.groups import GroupsResult
from bayescheck.results.regression import RegressionResult
from bayescheck.results.sensitivity import SensitivityResult
from bayescheck.results.storage import DRAWS, SUMS, TABLE, read_record
from bayescheck.results.sums import read_sums
from bayescheck.results.tables import FLAGS

_KINDS: dict[str, type[Result]] = {
    "fit": FitResult,
    "sensitivity": SensitivityResult,
    "check": ClaimsResult,
    "check_model": DrawsResult,
    "check_draws": DrawsResult,
    "diagnose": DrawsResult,
    "derive": DerivationResult,
    "check_conditionals": ConditionalsResult,
    "smooth": GroupsResult,
    "compare": GroupsResult,
    "calibrate": CalibrationResult,
    "examples": ExamplesResult,
}


def load(directory: str | PathLike[str]) -> Result:
    """The result that `save` or `--out` wrote to a folder."""
    path = Path(directory)
    record = read_record(path)
    folder = path if path.is_dir() else path.parent
    try:
        files = record.pop("files")
        parts = [
            _restore(one, folder, files, f"{i + 1}-")
            for i, one in enumerate(record.get("fits", []))
        ]
        result = replace(_restore(record, folder, files, ""), parts=parts)
        for one in (result, *parts):
            _read_through(one)
    except (LookupError, TypeError, OSError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The result in {folder} is incomplete or damaged: {reason}") from error
    return result


def _read_through(result: Result) -> None:
    """So that a missing entry shows now, and not at some later call."""
    record = result.record
    _ = result.page(), result.checks, result.warnings, result.seed, record["versions"]
    if record["command"] == "fit":
        _ = record["predictive_checks"], record["inputs"]["statistics"]
    if record["command"] == "compare":
        _ = record["inputs"]["best"], record["inputs"]["baseline"]
    result.summary()


def _restore(record: Record, folder: Path, files: list[str], prefix: str) -> Result:
    is_regression = record["command"] == "fit" and "formula" in record["inputs"]
    result = (RegressionResult if is_regression else _KINDS[record["command"]])(record)
    if prefix + DRAWS in files:
        tree = read_netcdf(folder / f"{prefix}{DRAWS}")
        if isinstance(result, DrawsResult):
            result = replace(result, saved=tree)
        elif isinstance(result, ClaimsResult):
            result = replace(result, drawings=drawings_in(tree))
        elif "observed_data" in tree:
            result = replace(
                result,
                columns={k: x.to_numpy() for k, x in tree["observed_data"].data_vars.items()},
            )
        if "posterior" in tree:
            draws = read_draws(tree)
            sample = replace(
                draws.sample,
                statistics={k: x.to_numpy() for k, x in tree.get("sample_stats", {}).items()},
            )
            labels = tuple(record["inputs"].get("constants", {}).get("categories", ()))
            space = ParameterSpace(
                tuple(replace(one, labels=labels or one.labels) for one in draws.space)
            )
            result = replace(result, draws=Draws(sample, space))
    if prefix + TABLE in files:
        from bayescheck.reading.typed import open_parquet

        with (folder / f"{prefix}{TABLE}").open("rb") as file:
            table = open_parquet(file).read()
        by = key_names(record)
        keys = {name: table.column(i).combine_chunks() for i, name in enumerate(by)}
        columns = {
            name: np.asarray(table[name].to_numpy(), bool if name in FLAGS else float)
            for name in table.column_names[len(by) :]
        }
        result = replace(result, keys=keys, columns=columns)
    if isinstance(result, GroupsResult) and prefix + SUMS in files:
        result = replace(result, counted=read_sums(folder / f"{prefix}{SUMS}"))
    return result
