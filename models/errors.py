"""What users are told about their input: an error that stops the run, or a caveat beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the fix."""


class InvalidParameterError(InputError):
    """A distribution is well written, but these numbers do not make one."""


class NegligibleMassError(InvalidParameterError):
    """A truncated distribution keeps less of its mass than a float can hold."""


@dataclass(frozen=True)
class Caveat:
    """Something to know about a result that does not change its verdict."""

    code: str
    message: str


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with its near matches."""
    known = list(known)
    by_lower = {option.lower(): option for option in known}
    near = [by_lower[match] for match in get_close_matches(name.lower(), by_lower)]
    advice = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
    choices = ", ".join(known[:40]) + (", ..." if len(known) > 40 else "")
    return InputError(f"Unknown {what} {name!r}. {advice}Choose from: {choices}.")


def listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:8], "others"] if names[8:] else names)
