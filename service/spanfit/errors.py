"""What can go wrong for a user. Each message names the value at fault and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class SpanfitError(Exception):
    """`code` is stable, for programs; `detail` is for people."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class UnparsableError(SpanfitError):
    """The bytes are not the format that they should be."""


class UnauthorizedError(SpanfitError):
    """The caller has no valid key."""


class ForbiddenError(SpanfitError):
    """The caller may not do this."""


class NotFoundError(SpanfitError):
    """The named thing does not exist."""


class ConflictError(SpanfitError):
    """The request is sound, but the present state forbids it."""


class TooLargeError(SpanfitError):
    """The input is past a limit."""


class InvalidError(SpanfitError):
    """The input parses, but a value in it is wrong."""


class BusyError(SpanfitError):
    """Too much is waiting already; the same request can succeed later."""


class UnavailableError(SpanfitError):
    """The database cannot be reached or written now."""


class OverloadedError(SpanfitError):
    """The node has no memory or temporary space to spare now."""


class DamagedError(SpanfitError):
    """What was read from the database is not what was stored."""


def near_miss(name: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, if one of `choices` looks like `name`."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def excerpt(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
