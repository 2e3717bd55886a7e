"""Errors that the user can mend, and how any error is put in one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A setting or a file is wrong. The message is one line that names the cause."""


class JobFailed(Exception):
    """A job failed, and has already said why."""


def describe(error: BaseException) -> str:
    message = " ".join(str(error).split())
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"


def suggest(wrong: str, options: Iterable[str]) -> str:
    """The closest option, or all of them, as the end of an error message."""
    options = list(options)
    if close := get_close_matches(wrong, options, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from {listing(options, 25)}"


def listing(names: Iterable[object], limit: int = 10) -> str:
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
