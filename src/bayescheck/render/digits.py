"""Numbers, printed to the digits that their uncertainty supports."""

import re
from dataclasses import dataclass
from math import floor, isfinite, log10

import numpy as np

from bayescheck.models.columns import Array

MISSING = "–"

_MOST_EXTRA = 4
"""Digits past the typical spread's first, for the sake of a column's narrowest row."""
_MOST_DIGITS = 14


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


@dataclass(frozen=True)
class Digits:
    """One format for a whole column."""

    last: int
    """The power of ten of the last digit."""
    exponent: int = 0
    percent: bool = False

    @classmethod
    def fitting(cls, values: Array, spreads: Array, percent: bool = False) -> Digits:
        """Two digits of the typical spread, and within reason one of the least."""
        values, spreads = (np.abs(x[np.isfinite(x) & (x != 0)]) for x in (values, spreads))
        typical = floor(log10(np.median(spreads))) if len(spreads) else 0
        least = floor(log10(spreads.min())) if len(spreads) else 0
        last = max(min(typical - 1, least), typical - _MOST_EXTRA)
        first = max(floor(log10(np.median(values))) if len(values) else 0, typical)
        last = max(last, first - _MOST_DIGITS)
        shift = 2 * percent
        plain = -6 <= first + shift <= 11
        return cls(
            min(last, -3) + shift if percent else last, 0 if plain else first + shift, percent
        )

    def __call__(self, value: float, sign: str = "-") -> str:
        if not isfinite(value):
            return MISSING
        value, unit = (100 * value, "%") if self.percent else (value, "")
        if abs(value) > 10.0 ** (self.last + _MOST_DIGITS + 2):
            return f"{value:{sign}.3g}{unit}"
        decimals, power = (
            max(self.exponent - self.last, 0),
            f"e{self.exponent}" if self.exponent else "",
        )
        return f"{value / 10.0**self.exponent:{sign}z,.{decimals}f}{power}{unit}"

    def at_least_a_digit(self, value: float) -> str:
        """For a size that is never quite 0."""
        least = 10.0**self.last / (100 if self.percent else 1)
        return self(value) if value >= least else f"under {self(least)}"


def chance(p: float) -> str:
    if not isfinite(p):
        return MISSING
    return "<0.1%" if p < 0.001 else ">99.9%" if p > 0.999 else f"{p:.1%}"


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
