"""Keeping a request to the models and datasets whose names begin with its key's prefix.

The guard checks the name in a request's path, and the registry every name that it looks up.
"""

from contextvars import ContextVar

from spanfit.errors import ForbiddenError

current = ContextVar("prefix", default="")  # empty outside requests, and for a key without one


def reaches(name: str, prefix: str | None = None) -> bool:
    """An internal name, `kind/name`, belongs to whoever has `name`."""
    return name.rpartition("/")[2].startswith(current.get() if prefix is None else prefix)


def check(name: str) -> None:
    if not reaches(name):
        raise refusal(repr(name), current.get())


def refusal(what: str, prefix: str) -> ForbiddenError:
    return ForbiddenError(
        "outside_prefix", f"This key reaches only names that begin with {prefix!r}, and not {what}."
    )
