"""Labels beside a scatter plot's points, wherever they fit."""

from collections.abc import Sequence
from typing import Any

from bayescheck.models.columns import Array
from bayescheck.render import style

_SIDES = (
    (4, 2, "left", "bottom"),
    (-4, 2, "right", "bottom"),
    (4, -2, "left", "top"),
    (-4, -2, "right", "top"),
)


def label_points(axes: Any, points: Array, labels: Sequence[str]) -> None:
    """In order. One that would cover a label or its point, or leave the axes, is left out."""
    axes.figure.draw_without_rendering()
    frame, dots, taken = axes.get_window_extent(), axes.transData.transform(points), list[Any]()
    for point, label in zip(points, labels, strict=True):
        for right, up, across, down in _SIDES:
            look = {"ha": across, "va": down, "fontsize": 7, "color": style.GREY, **style.literal()}
            text = axes.annotate(label, point, (right, up), textcoords="offset points", **look)
            text.set_in_layout(False)
            box = text.get_window_extent()
            is_inside = frame.contains(*box.min) and frame.contains(*box.max)
            if is_inside and not box.count_overlaps(taken) and not box.count_contains(dots):
                taken.append(box)
                break
            text.remove()
