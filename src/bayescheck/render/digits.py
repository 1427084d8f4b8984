"""Numbers, printed to the digits that their uncertainty supports."""

import re
from math import floor, isfinite, log10

MISSING = "–"


def to_sd(value: float | None, sd: float | None) -> str:
    """Down to the third significant digit of `sd`."""
    if value is None or not isfinite(value):
        return MISSING
    if not sd or not isfinite(sd):
        return f"{value:.6g}"
    last = floor(log10(sd)) - 2
    first = floor(log10(max(abs(value), sd)))
    if value and (first < -5 or (first > 11 and last > 2)):
        return f"{round(value, -last):.{min(first - last, 16)}e}"
    text = f"{round(value, -last):,.{min(max(-last, 0), 20)}f}"
    return text.removeprefix("-") if not text.strip("-0.") else text


def general(value: float | None, digits: int = 7) -> str:
    if value is None or not isfinite(value):
        return MISSING
    return f"{int(value):,}" if value % 1 == 0 and abs(value) < 1e16 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def rounded(text: str) -> str:
    """A distribution's text with its long numbers cut for reading. The JSON keeps them whole."""
    text = re.sub(r"\d+\.\d{7,}(e[-+]\d+)?", _shorter, text)
    return text if len(text) <= 400 else text[:397] + "..."


def _shorter(number: re.Match[str]) -> str:
    value = float(number[0])
    return f"{value:.3f}" if 1e3 < value < 1e15 else f"{value:.6g}"
