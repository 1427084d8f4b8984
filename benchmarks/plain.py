"""The baseline: the script that a PyMC user would write. Usage: plain.py JOB FILE [OUT]"""

import sys
from pathlib import Path
from typing import Any

import arviz as az
import pandas as pd
import pymc as pm

from jobs import JOBS


def run(job: str, table: pd.DataFrame, out: Path | None = None) -> Any:
    with pm.Model():
        JOBS[job].model(pm, {name: column.to_numpy() for name, column in table.items()})
        pm.find_MAP(progressbar=False)
        idata = pm.sample(1000, chains=4, nuts_sampler="nutpie", progressbar=False, quiet=True)
    summary = az.summary(idata)
    if out is not None:
        out.mkdir(exist_ok=True)
        idata.to_netcdf(out / "draws.nc")
        for plot in (az.plot_dist, az.plot_trace, az.plot_rank):
            plot(idata).savefig(out / f"{plot.__name__}.png", dpi=150)
    return summary


if __name__ == "__main__":
    print(run(sys.argv[1], pd.read_csv(sys.argv[2]), *map(Path, sys.argv[3:])))
