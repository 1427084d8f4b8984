"""The same jobs in CmdStan: its MAP, 4 × 1000 draws on every core, and its summary.

Set CMDSTAN to its folder, and put the compiler that it was installed with on the PATH.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from timing import process

COIN = """
data { int rows; array[rows] int x; }
parameters { real<lower=0, upper=1> p; }
model { p ~ beta(2, 2); x ~ bernoulli(p); }
"""
GROUPS = """
data { int rows; array[rows] int k; array[rows] int n; }
parameters { real m; real<lower=0> s; }
model {
  m ~ normal(logit((sum(k) + 0.5) / (sum(n) + 1)), 2);
  s ~ normal(0, 1);
  k ~ beta_binomial(n, 1 / (s^2 * inv_logit(-m)), 1 / (s^2 * inv_logit(m)));
}
"""


def build(folder: Path, program: str) -> None:
    (folder / "model.stan").write_text(program)
    process(["make", folder / "model"], cwd=os.environ["CMDSTAN"])


def run(folder: Path, table: pd.DataFrame) -> None:
    (folder / "data.json").write_text(json.dumps({"rows": len(table), **table.to_dict("list")}))
    # From Stan's random starts, chains on the groups get stuck where beta_binomial cancels.
    (folder / "start.json").write_text(json.dumps({"p": 0.5, "m": -3, "s": 0.5}))
    data = ["data", "file=data.json", "init=start.json", "output"]
    process(["./model", "optimize", *data, "file=mode.csv"], cwd=folder)
    chains = [["./model", "sample", f"id={i + 1}", *data, f"file=chain{i}.csv"] for i in range(4)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: process(command, cwd=folder), chains))
    summary = Path(os.environ["CMDSTAN"]) / "bin" / "stansummary"
    process([summary, *(f"chain{i}.csv" for i in range(4))], cwd=folder)
