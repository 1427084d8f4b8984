"""What every result can do."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.report import Estimate
from bayescheck.analysis.verdicts import Check, Checklist, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.render.page import Page, Record
from bayescheck.results import storage, tables
from bayescheck.results.netcdf import to_idata
from bayescheck.results.parameters import restored

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_LIBRARIES = ("bayescheck", "pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy")


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    record: Record
    draws: Draws | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)
    """The observations, or a table's numbers."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """A table's labels, as Arrow arrays."""
    parts: Sequence[Result] = ()
    sources: Sequence[Path] = ()
    """The input files and folders, which saving must never overwrite."""

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.record["verdict"])

    @property
    def seed(self) -> int | None:
        seed: int | None = self.record["seed"]
        return seed

    @property
    def checks(self) -> list[Check]:
        return list(map(_restored, self.record["checks"]))

    @property
    def warnings(self) -> list[Caveat]:
        return [Caveat(**warning) for warning in self.record["warnings"]]

    @property
    def parameters(self) -> dict[str, Estimate]:
        """Each scalar's figures, by every route."""
        return {
            name: restored(found)
            for name, found in copy.deepcopy(self.record.get("parameters", {})).items()
        }

    @property
    def withheld(self) -> list[str]:
        """The figures that exist, but could not be confirmed and so are not given."""
        return list(self.record.get("withheld", ()))

    @property
    def detectable_error(self) -> float | None:
        """The smallest shift, in posterior sds, that the draws alone would have shown."""
        return self.record.get("detectable_error")

    @cached_property
    def idata(self) -> Any:
        """The draws as ArviZ takes them; None if nothing was sampled."""
        return None if self.draws is None else self._tree()

    @property
    def observations(self) -> Mapping[str, Array]:
        return {} if self.keys else self.columns

    def to_dict(self) -> Record:
        """What `--json` prints."""
        return copy.deepcopy(self.record)

    def to_text(self, *, verbose: bool = False) -> str:
        """What `print` shows. With `verbose`, the checks that passed are listed too."""
        from bayescheck.render.terminal import as_text

        return as_text(self.page(), verbose)

    def summary(self) -> pd.DataFrame:
        import pandas as pd

        rows = self._rows()
        return pd.DataFrame(list(rows.values()), index=list(rows))

    def plot(self) -> list[Figure]:
        """Matplotlib figures, each with its name as its label. No global setting changes."""
        from bayescheck.render.style import styled

        with styled():
            return self._figures()

    def save(
        self, directory: str | PathLike[str], *, figures: Literal["png", "svg", "pdf"] = "png"
    ) -> None:
        """Write the JSON, the draws, the figures and an HTML report. `load` reads them back."""
        storage.check_figure_format(figures)

        def write(folder: Path) -> None:
            self._write(folder)
            self._write_figures_and_report(folder, figures)

        storage.save(Path(directory), self.record, write, self.sources)

    @abstractmethod
    def page(self) -> Page:
        """What the terminal, the notebook and the report show."""

    @abstractmethod
    def _rows(self) -> Mapping[str, Mapping[str, Any]]: ...

    def _figures(self) -> list[Figure]:
        return []

    def _symbols(self) -> dict[str, str]:
        """Each scalar as a figure names it."""
        from bayescheck.render.style import symbol

        return {name: symbol(name) for name in self.record["parameters"]}

    def _tree(self) -> Any:
        return to_idata(self.draws, self.observations)

    def _saved_tree(self) -> Any:
        """None if there is nothing to put in `draws.nc`."""
        return self._tree() if self.draws or self.observations else None

    def _write(self, folder: Path) -> None:
        """The draws and the tables."""
        prefixes = ["", *(f"{i + 1}-" for i in range(len(self.parts)))]
        for prefix, part in zip(prefixes, [self, *self.parts], strict=True):
            if (tree := part._saved_tree()) is not None:
                # By way of memory, since HDF5 crashes the process if its own write fails.
                with tree.to_netcdf(engine="h5netcdf") as content:
                    (folder / f"{prefix}{storage.DRAWS}").write_bytes(content)
            for name in storage.TABLES if part.keys else ():
                table = tables.to_arrow(part.keys, part.columns)
                tables.write(table, folder / f"{prefix}{name}", ())

    def _write_figures_and_report(self, folder: Path, kind: str) -> None:
        from bayescheck.render import html, style

        images = {}
        for figure in self.plot():
            name = str(figure.get_label())
            images[name] = style.as_bytes(figure, "png")
            content = images[name] if kind == "png" else style.as_bytes(figure, kind)
            (folder / f"{name}.{kind}").write_bytes(content)
        report = html.report(self.page(), self.record, images)
        (folder / storage.REPORT).write_text(report, encoding="utf-8")

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from bayescheck.render.html import fragment

        return fragment(self.page())


def record_of(
    command: str,
    checklist: Checklist,
    seed: int | None,
    caveats: Iterable[Caveat],
    inputs: Record,
    **body: Any,
) -> Record:
    """The fields that every record has, around its own."""
    head = {
        "format_version": storage.FORMAT_VERSION,
        "command": command,
        "verdict": checklist.verdict,
        "seed": seed,
    }
    tail = {
        "checks": checklist.checks,
        "warnings": list(caveats),
        "inputs": inputs,
        "versions": _versions(),
    }
    record: Record = plain(head | body | tail)
    return record


def of_parts(checks: Sequence[Check]) -> Checklist:
    """For a result made of others, each with one check that gives its verdict."""
    covering = tuple(replace(check, covers=(check.name,)) for check in checks)
    return Checklist(covering, tuple(check.name for check in checks))


def plain(value: Any) -> Any:
    """Strict JSON values: null stands for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
    return value


def whole(number: float) -> float:
    """Counts print as counts."""
    return int(number) if number % 1 == 0 and abs(number) < 2**63 else number


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def _restored(check: Record) -> Check:
    typed: Record = {"verdict": Verdict(check["verdict"]), "covers": tuple(check.get("covers", ()))}
    return Check(**check | typed)
