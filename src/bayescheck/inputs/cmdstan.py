"""What CmdStan's CSV files say in their comments."""

import re
from math import ceil
from typing import TYPE_CHECKING

from bayescheck.models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def after_warmup(table: pd.DataFrame, text: str, path: str) -> pd.DataFrame:
    """The kept draws, with names as Stan's programs write them: `theta[1]` for `theta.1`."""
    settings = dict(re.findall(r"(?m)^#\s*(\w+) ?= ?(\S+)", text))
    if (method := settings.get("method", "sample")) not in ("sample", "sampling"):
        raise InputError(f"{path} is from Stan's {method} method, which runs no Markov chain.")
    last = text.rstrip().rpartition("\n")[2]
    if settings and not last.startswith("#") and last.count(",") < len(table.columns) - 1:
        raise InputError(f"{path} is cut short in its last draw. Is the sampler still running?")
    table = table[_warmup_rows(text, settings) :]
    limit = settings.get("max_depth", settings.get("max_treedepth"))
    if limit is not None and "treedepth__" in table:
        table = table.assign(reached_max_treedepth=table["treedepth__"] >= int(limit))
    return table.rename(columns=_bracketed)


def _warmup_rows(text: str, settings: dict[str, str]) -> int:
    before, marker, _ = text.partition("# Adaptation terminated")
    if marker:
        return max(len(re.findall(r"(?m)^[^#\n]", before)) - 1, 0)
    if (
        settings.get("save_warmup") not in ("1", "true")
        or settings.get("algorithm") == "fixed_param"
    ):
        return 0
    return ceil(int(settings.get("num_warmup", 0)) / int(settings.get("thin", 1)))


def _bracketed(name: str) -> str:
    return re.sub(r"\.([\d.]*\d)$", lambda found: f"[{found[1].replace('.', ',')}]", name)
