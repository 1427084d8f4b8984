"""Whether the numbers of some suspect rows sum up those of the rest."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from bayescheck.models.columns import Array

_MANY = 5
"""So many rows seldom add up to another by chance, and few categories have so many kinds."""
_BY_CHANCE = 100
"""Whole sums whose product is below this are equal by chance more than once in as many tables."""
_LARGER = 1.5
"""A total of two rows is twice their mean, or somewhat less if it counts each user once."""
_ROUNDING = 1e-4
"""Relative: the most that rounded fractions are taken to move their sum."""
_MOST_LEVELS = 7
"""The times that a row is counted again in a table with totals along three dimensions."""


class Reading(Enum):
    DATA = auto()
    SUMMARY = auto()
    DOUBTFUL = auto()


@dataclass(frozen=True)
class Tally:
    """Of some rows. Each array has one entry for each column of numbers."""

    rows: int
    nonzero: Array
    total: Array
    least: Array
    most: Array

    @classmethod
    def of(cls, numbers: Array) -> Tally:
        """From columns by rows, with NaN for a blank."""
        return cls(
            numbers.shape[1],
            (np.abs(numbers) > 0).sum(axis=1),
            np.nansum(numbers, axis=1),
            np.fmin.reduce(numbers, axis=1, initial=np.nan),
            np.fmax.reduce(numbers, axis=1, initial=np.nan),
        )

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.rows + other.rows,
            self.nonzero + other.nonzero,
            self.total + other.total,
            np.fmin(self.least, other.least),
            np.fmax(self.most, other.most),
        )

    @property
    def mean(self) -> Array:
        return self.total / max(self.rows, 1)

    @property
    def is_binary(self) -> bool:
        """Zeros and ones show nothing by adding up."""
        return not (np.fmax(self.most, -self.least) > 1).any()

    @property
    def rarity(self) -> float:
        """About how many tables it takes for one to have these sums by chance."""
        return float(np.where(self.total % 1, 1 / _ROUNDING, np.abs(self.total).clip(1)).prod())

    def is_sum_of(self, rest: Tally, times: float = 1) -> bool:
        slack = np.where(rest.total % 1, _ROUNDING * np.abs(rest.total), 0)
        equal = np.abs(self.total - times * rest.total) <= slack
        return bool(rest.rows and equal.size and equal.all())

    def is_mean_of(self, rest: Tally) -> bool:
        """To its own last digit, if that is fine enough to tell."""
        digits = [len(f"{x:.6f}".rstrip("0").partition(".")[2]) for x in self.total]
        unit = 0.1 ** np.array(digits)
        slack = np.maximum(0.51 * unit, 5e-3 * np.abs(rest.mean))
        is_fine = (10 * unit <= rest.most - rest.least).any()
        return bool(is_fine and (np.abs(self.total - rest.mean) <= slack).all())

    def exceeds(self, rest: Tally) -> bool:
        return bool((self.most > rest.most).any() and not (self.most < rest.most).any())

    def is_among(self, rest: Tally) -> bool:
        return not ((self.most < rest.least) | (self.least > rest.most)).any()


def of_lone_total(
    row: Tally, rest: Tally, leads: bool, is_measured: bool, is_apart: bool
) -> Reading:
    """The one row that is called a total, at an end of the table.

    It `leads` if that word starts the row, and `is_apart` if something else sets it off.
    """
    if row.is_sum_of(rest):
        is_firm = not row.is_binary and (is_apart or rest.nonzero.sum() > 1)
        return Reading.SUMMARY if is_firm else Reading.DOUBTFUL
    if row.exceeds(rest):  # An export may list only some of the rows that its total covers.
        is_firm = leads and (is_apart or rest.rows >= _MANY) and not (is_measured or row.is_binary)
        return Reading.SUMMARY if is_firm else Reading.DOUBTFUL
    may_be_mean = is_measured and row.is_among(rest)
    return Reading.DOUBTFUL if leads and (may_be_mean or not rest.rows) else Reading.DATA


def of_totals(
    rows: Tally, rest: Tally, have_ids: bool, are_hollow: bool, are_mixed: bool
) -> Reading:
    """Rows that are called totals within the table: subtotals, or a category of that name.

    They `have_ids` if each is a record of its own, `are_hollow` if they lack a label, and
    `are_mixed` unless they may be a block that comes before the rows that it sums.
    """
    if rows.is_binary:
        return Reading.DATA
    levels = range(1, min(rows.rows, _MOST_LEVELS) + 1)
    add_up = any(rows.is_sum_of(rest, times) for times in levels)
    if add_up and rest.rarity >= _BY_CHANCE ** (1 + have_ids) and rows.rows <= 2 * rest.rows:
        return Reading.SUMMARY
    are_too_many = are_mixed and not add_up and rows.rows >= rest.rows > 1
    if are_too_many or (have_ids and rows.rows > 1):
        return Reading.DATA
    are_large = (np.abs(rows.mean) >= _LARGER * np.abs(rest.mean)).all()
    return Reading.DOUBTFUL if add_up or are_large or are_hollow else Reading.DATA


def of_unlabelled(row: Tally, rest: Tally, lacks_key: bool) -> Reading:
    """A first or last row with no label, or with one such as "All".

    It `lacks_key` if that is in the column that names the rows, and not in some other.
    """
    is_sum = row.is_sum_of(rest)
    if is_sum and not row.is_binary and rest.nonzero.sum() >= 3:
        return Reading.SUMMARY
    stands_out = rest.rows > 1 and not row.is_binary and (row.exceeds(rest) or row.is_mean_of(rest))
    return Reading.DOUBTFUL if lacks_key and (is_sum or stands_out) else Reading.DATA


def of_opening_mean(row: Tally, rest: Tally) -> Reading:
    """A first row called Average, which is also where the alphabet puts a grade of that name."""
    return Reading.DOUBTFUL if row.is_mean_of(rest) else Reading.DATA


def of_statistics(centre: Tally, rest: Tally, count: int) -> Reading:
    """A closing block of `count` rows such as Mean, SD and Max, going by its mean or median."""
    if centre.rows and rest.rows > 2 and centre.is_mean_of(rest):
        return Reading.SUMMARY
    return (
        Reading.DOUBTFUL if count > 1 or (centre.rows and centre.is_among(rest)) else Reading.DATA
    )


def of_half(part: Tally, whole: Tally) -> Reading:
    """Rows that were taken for data, and so are in the whole: are they the sum of the others?"""
    others = (whole.nonzero - part.nonzero).min(initial=whole.rows)
    are_large = len(part.total) > 1 and part.rarity > _BY_CHANCE**2
    is_telling = (others >= _MANY and part.rarity >= 2 * _MANY) or (others >= 3 and are_large)
    is_few = 2 * part.rows < whole.rows - part.rows
    return (
        Reading.DOUBTFUL if is_telling and is_few and part.is_sum_of(whole, 0.5) else Reading.DATA
    )
