"""Draws to and from ArviZ's objects and files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Draws
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError


def to_idata(draws: Draws | None, observations: Mapping[str, Array]) -> Any:
    """Holds copies, so that changing it cannot change the result."""
    from arviz_base import from_dict

    groups: dict[str, Any] = {}
    dims, coords = {role: ["row"] for role in observations}, {}
    if draws is not None:
        parts = draws.space.split(draws.sample.values)
        groups["posterior"] = dict(zip(draws.space.variables, map(np.copy, parts), strict=True))
        if draws.sample.statistics:
            groups["sample_stats"] = {name: x.copy() for name, x in draws.sample.statistics.items()}
        for parameter in draws.space:
            if parameter.labels:
                dims[parameter.name], coords["category"] = ["category"], list(parameter.labels)
    if observations:
        groups["observed_data"] = {role: x.copy() for role, x in observations.items()}
    return from_dict(groups, dims=dims, coords=coords)


def read_netcdf(path: str | PathLike[str]) -> Any:
    import xarray

    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with xarray.open_datatree(Path(path), engine="h5netcdf") as tree:
            return tree.load()
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a NetCDF file of ArviZ draws, as written by to_netcdf."
        ) from error
