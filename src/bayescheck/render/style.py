"""The look that all figures share. It is applied while they are built, and never globally."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY, PALE = "#555555", "#D5DDE5"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
MOST_PANELS = 6

_LEGEND_WIDTH, _HANDLE = 105, 7
"""In characters."""
_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_GREEK = dict(zip(_LETTERS.split(), "αβγδεζηθικλμνξπρστυφχψω", strict=True)) | {"lam": "λ"}
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
)


@contextmanager
def styled() -> Iterator[None]:
    settings: Any = {
        "font.family": _fonts(),
        "font.size": 10,
        "text.usetex": False,
        "pdf.fonttype": 42,  # journals refuse the default, Type 3
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "axes.titlelocation": "left",
        "legend.frameon": False,
    }
    with matplotlib.rc_context(settings), np.errstate(all="ignore"):
        yield


def panels(
    name: str, count: int = 1, columns: int = 2, height: float = 3.4
) -> tuple[Figure, list[Any]]:
    """A figure that pyplot does not know of, so nothing has to close it."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(8, height * rows), layout="constrained")
    figure.set_label(name)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def as_bytes(figure: Figure, kind: str) -> bytes:
    """The contents of a PNG, SVG or PDF file."""
    with styled(), io.BytesIO() as file:
        figure.savefig(file, format=kind, dpi=150)
        return file.getvalue()


def literal() -> dict[str, Any]:
    """Text properties for a user's words: no maths between dollar signs, and a font for Chinese."""
    return {"parse_math": False, "fontfamily": _fonts()}


def legend_below(figure: Figure, *panels: Any) -> None:
    """One entry for each label, in as few even rows as fit."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in panels)
    handles = {label: handle for each in pairs for handle, label in each}
    rows = -(-sum(len(label) + _HANDLE for label in handles) // _LEGEND_WIDTH)
    columns = -(-len(handles) // max(rows, 1))
    figure.legend(
        list(handles.values()),
        list(handles),
        loc="outside lower center",
        ncols=columns,
        columnspacing=1.2,
    )


def symbol(name: str) -> str:
    """A parameter, or a function of one, in Greek letters. A label in brackets is left as typed."""
    head, bracket, label = name.partition("[")
    head = re.sub(r"\w+", lambda word: _GREEK.get(word[0], word[0]), head)
    return re.sub(r"\^2(?![\d.])", "²", head) + bracket + label


def shortened(label: str, most: int = 36) -> str:
    label = "".join(filter(str.isprintable, " ".join(label.split())))
    return label if len(label) <= most else label[: most - 1] + "…"


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
