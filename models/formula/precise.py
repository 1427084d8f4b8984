"""A formula's true value, so that a right one is not blamed for its own rounding.

Rational steps are exact. Any other gives bounds on its result, and mpmath's precision is raised
until the last bounds round to one float. More digits alone would not do: 1 + erf(-1000) is 0 at
any precision within reach, and only its bounds show that this is not its value.
"""

import ast
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import product
from math import isclose, isfinite
from threading import Lock
from typing import Any

from bayescheck.models.formula.floats import Scope
from bayescheck.models.formula.functions import FUNCTIONS, OPERATORS, parts_of
from bayescheck.models.formula.syntax import outlined

_DIGITS = (40, 160, 720)
"""At the last, even the root of what rounding leaves of an exact zero is 0 as a float."""
_GUARD_BITS = 8
"""What one of mpmath's functions may lose."""
_LARGEST_BITS = 1400
"""Of an exponent, or an argument of exp or gamma. Past this, mpmath would not finish."""
_LONGEST_FRACTION = 20_000
"""In bits."""
_LOCK = Lock()


class UndeterminedError(ArithmeticError):
    """A formula is 0 / 0 or the like here, or it cancels by more digits than were tried."""


@dataclass(frozen=True)
class _Bounds:
    """Both are NaN where the value is not a real number."""

    lower: Any
    upper: Any


type _Number = Fraction | _Bounds


def evaluate_precisely(node: ast.expr, scope: Scope) -> float:
    """The nearest float; NaN where it is no real number. Names stand for floats or fractions."""
    return _nearest_float(lambda: _value(node, scope))


def evaluate_precisely_along(
    node: ast.expr, scope: Scope, columns: Mapping[str, Iterable[float]]
) -> Iterator[float | None]:
    """For each row of values of further names; None where it is undetermined."""
    outline, coefficients = outlined(node, columns)

    @cache
    def fixed(_digits: int) -> Scope:
        return {**scope, **{name: _value(part, scope) for name, part in coefficients.items()}}

    def at(row: Scope) -> _Number:
        return _value(outline, {**fixed(_context().dps), **row})

    for values in zip(*columns.values(), strict=True):
        try:
            yield _nearest_float(partial(at, dict(zip(columns, values, strict=True))))
        except UndeterminedError:
            yield None


def _nearest_float(work_out: Callable[[], _Number]) -> float:
    with _LOCK:
        mp = _context()
        for digits in _DIGITS:
            mp.dps = digits
            with suppress(UndeterminedError):  # perhaps only for want of digits
                found = _bounds(work_out())
                lower, upper = float(found.lower), float(found.upper)
                if mp.isnan(found.lower) or isclose(lower, upper, rel_tol=2**-52):
                    return upper + 0.0
    raise UndeterminedError


@cache
def _context() -> Any:
    """Our own, so that a user's `mp.dps` is left alone."""
    import mpmath

    return mpmath.mp.clone()


def _value(node: ast.expr, scope: Scope) -> _Number:
    match node:
        case ast.Name("pi"):
            return _hull([+_context().pi])
        case ast.Name(name):
            return _number(float("inf") if name == "inf" else scope[name])
        case ast.Constant(value=int() | float() as number):
            return Fraction(repr(number))
        case ast.BinOp(left, ast.Pow(), right):
            return _power(_value(left, scope), _value(right, scope))
        case ast.BinOp(left, op, right):
            return _rational(OPERATORS[type(op)], _value(left, scope), _value(right, scope))
        case ast.UnaryOp(op, operand):
            return _rational(OPERATORS[type(op)], _value(operand, scope))
        case ast.Call(ast.Name(name), arguments):
            return _called(name, tuple(_value(x, scope) for x in arguments), _context().dps)
        case ast.Compare(left, ops, rest):
            sides = [_value(side, scope) for side in (left, *rest)]
            return _folded(min, map(_compared, ops, sides[:-1], sides[1:], strict=True))
        case ast.BoolOp(op, parts):
            truths = (_rational(bool, _value(part, scope)) for part in parts)
            return _folded(min if isinstance(op, ast.And) else max, truths)
    raise AssertionError("free_names admits no other node")


@lru_cache(maxsize=256)  # a step is written out wherever it is named
def _called(name: str, arguments: tuple[_Number, ...], _digits: int) -> _Number:
    if definition := FUNCTIONS[name].definition:
        return _value(*parts_of(definition, arguments))
    if name in ("min", "max"):
        return _folded(min if name == "min" else max, arguments)
    if name == "abs":
        return _rational(abs, *arguments)
    if name not in ("sqrt", "log", "log1p"):
        _require_moderate(*arguments)
    mp = _context()
    function = (lambda x: mp.psi(1, x)) if name == "trigamma" else getattr(mp, name)
    return _hull(_at_corners(function, arguments))


def _folded(choose: Callable[..., Any], numbers: Iterable[_Number]) -> _Number:
    chosen, *others = numbers
    for other in others:
        chosen = _rational(choose, chosen, other)
    return chosen


def _compared(op: ast.cmpop, left: _Number, right: _Number) -> _Number:
    """By way of the difference, whose bounds show whether the two may be equal."""
    return _rational(lambda gap: OPERATORS[type(op)](gap, 0), _rational(operator.sub, left, right))


def _power(base: _Number, exponent: _Number) -> _Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.is_integer():
        bits = base.numerator.bit_length() + base.denominator.bit_length()
        if bits * abs(exponent) <= _LONGEST_FRACTION:
            return _rational(operator.pow, base, exponent)
    _require_moderate(exponent)
    may_be_whole = isinstance(exponent, _Bounds) and exponent.lower <= _context().floor(
        exponent.upper
    )
    if may_be_whole and _bounds(base).upper < 0:  # and only then is the power real
        raise UndeterminedError
    return _hull(_at_corners(operator.pow, [base, exponent]))


def _rational(operation: Callable[..., Any], *operands: _Number) -> _Number:
    """An operation that is exact on fractions."""
    if all(isinstance(x, Fraction) for x in operands):
        with suppress(ZeroDivisionError):
            return Fraction(operation(*operands))
    mp, values = _context(), _at_corners(operation, operands)
    if values and all(map(mp.isnan, values)):
        raise UndeterminedError
    if all(isinstance(x, bool) for x in values) and len(set(values)) == 1:
        return Fraction(values[0])
    return _hull(values)


def _at_corners(function: Callable[..., Any], operands: Iterable[_Number]) -> list[Any]:
    """Over bounds so close, any of our functions turns or has a pole only at 0."""
    mp, values = _context(), []
    for corner in product(*(_corners(_bounds(x)) for x in operands)):
        try:
            value = function(*corner)
        except ZeroDivisionError:  # as in floats: x / 0 is infinite, and so is 0^-1
            value = mp.inf * corner[0] if function is operator.truediv else mp.inf
        except ValueError:  # a pole of gamma
            value = mp.inf
        except OverflowError:
            raise UndeterminedError from None
        values.append(mp.nan if isinstance(value, mp.mpc) else value)
    return values


def _corners(x: _Bounds) -> list[Any]:
    if _context().isnan(x.lower):
        return []
    if x.lower < 0 < x.upper:
        return [x.lower, _context().zero, x.upper]
    return [x.lower] if x.lower == x.upper else [x.lower, x.upper]


def _hull(values: list[Any]) -> _Bounds:
    """Widened by their rounding. Corners outside a function's domain are left out."""
    mp = _context()
    if not (real := [mp.mpf(x) for x in values if not mp.isnan(x)]):
        return _Bounds(mp.nan, mp.nan)
    slack = mp.ldexp(1, _GUARD_BITS - mp.prec)
    lower, upper = min(real), max(real)
    if lower != upper and mp.isinf(upper - lower):  # a pole may lie between
        raise UndeterminedError
    return _Bounds(lower * (1 - mp.sign(lower) * slack), upper * (1 + mp.sign(upper) * slack))


def _number(x: Any) -> _Number:
    if isinstance(x, Fraction | _Bounds):
        return x
    return Fraction(x) if isfinite(x) else _hull([x])


def _bounds(x: _Number) -> _Bounds:
    if isinstance(x, _Bounds):
        return x
    mp = _context()
    return _Bounds(*(mp.fdiv(x.numerator, x.denominator, rounding=way) for way in "fc"))


def _require_moderate(x: _Number) -> None:
    mp = _context()
    if any(mp.isfinite(end) and mp.mag(end) > _LARGEST_BITS for end in _corners(_bounds(x))):
        raise UndeterminedError
