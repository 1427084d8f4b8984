"""Draws as samplers leave them, brought to the forms that `read_draws` takes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bayescheck.analysis.draws import statistics
from bayescheck.analysis.draws.reading import ByChain
from bayescheck.inputs.draw_tables import from_tables, read_table
from bayescheck.models.errors import InputError
from bayescheck.reading import expanded, is_frame, paths_in, refuse_repeats

_HDF5 = b"\x89HDF"
_ENCODINGS = "_FillValue", "missing_value", "scale_factor", "add_offset", "coordinates"
"""NetCDF's attributes that change what a stored number or variable stands for."""


def open_draws(source: Any) -> Any:
    library = type(source).__module__.partition(".")[0]
    if library == "cmdstanpy":  # Its files give the limit on depth, which ArviZ leaves out.
        source = getattr(source, "runset", source).csv_files
    if paths := [str(expanded(path)) for path in paths_in(source)]:
        return _read_files(paths)
    if is_frame(source) or (isinstance(source, dict) and {"chain", "draw"} <= source.keys()):
        return from_tables({"The table": _as_pandas(source)})
    if library in ("emcee", "numpyro"):
        import arviz_base

        return getattr(arviz_base, f"from_{library}")(source)
    return source


def are_draws(given: Any) -> bool:
    """As opposed to distributions."""
    if isinstance(given, dict):
        return bool(given) and all(map(are_draws, given.values()))
    library = type(given).__module__.partition(".")[0]
    is_numbers = isinstance(given, list) and bool(given) and np.asarray(given).dtype.kind in "fi"
    return (
        library in ("numpy", "jax", "jaxlib", "xarray", "arviz", "cmdstanpy", "emcee", "numpyro")
        or is_numbers
        or is_frame(given)
        or bool(paths_in(given))
    ) and not callable(given)


def read_netcdf(path: str | os.PathLike[str]) -> Any:
    import xarray

    try:
        with xarray.open_datatree(Path(path), engine="h5netcdf") as tree:
            return tree.load()
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a NetCDF file of ArviZ draws, as written by to_netcdf."
        ) from error


def _plain_netcdf(path: str) -> dict[str, dict[str, ByChain]] | None:
    """Only what is examined, and without xarray, whose import takes longer than the diagnostics.

    None unless it is all stored as ArviZ stores it.
    """
    import h5netcdf

    with suppress(OSError, ValueError, KeyError), h5netcdf.File(path, "r") as file:
        own = file["sample_stats"].variables if "sample_stats" in file else {}
        posterior = file["posterior"]
        groups = {
            "posterior": {
                k: x for k, x in posterior.variables.items() if k not in posterior.dimensions
            },
            "sample_stats": {k: own[k] for k in own if statistics.is_used(k)},
        }
        if all(_is_plain(x) for group in groups.values() for x in group.values()):
            return {
                name: {k: ByChain(x[...], dict(x.attrs)) for k, x in group.items()}
                for name, group in groups.items()
            }
    return None


def _is_plain(variable: Any) -> bool:
    attrs = dict(variable.attrs)
    # Only NaN, the usual fill value, differs from itself.
    is_encoded = any(np.all(attrs[key] == attrs[key]) for key in _ENCODINGS if key in attrs)
    return variable.dimensions[:2] == ("chain", "draw") and not is_encoded


def _read_files(paths: list[str]) -> Any:
    refuse_repeats(paths)
    for path in paths:
        try:
            with Path(path).open("rb") as file:
                signature = file.read(len(_HDF5))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        if signature == _HDF5 and len(paths) > 1:
            raise InputError(f"{path} is NetCDF, which holds all its chains. Name it alone.")
        if signature == _HDF5:
            return _plain_netcdf(path) or read_netcdf(path)
    return from_tables({path: read_table(path) for path in paths})


def _as_pandas(frame: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    if not isinstance(frame, pd.DataFrame | dict):
        return pa.table(frame).to_pandas()
    frame = pd.DataFrame(frame)
    return frame.reset_index() if any(frame.index.names) else frame
