"""The look that all figures share. It is applied while they are built, and never globally."""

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


def literal() -> dict[str, Any]:
    """Text properties for a user's words: no maths between dollar signs, and a font for Chinese."""
    return {"parse_math": False, "fontfamily": _fonts()}


def legend_below(figure: Figure, axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(len(labels), 6), columnspacing=1.2
    )


def shortened(label: str, most: int = 36) -> str:
    label = "".join(filter(str.isprintable, " ".join(label.split())))
    return label if len(label) <= most else label[: most - 1] + "…"


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
