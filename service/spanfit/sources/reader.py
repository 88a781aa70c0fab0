"""What a pull needs of a database. Each kind has a module that provides it."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import polars as pl

from spanfit.errors import InvalidError, excerpt, near_miss


class Reader(Protocol):
    """One query, on one read-only snapshot."""

    names: list[str]  # of the query's columns

    def rows(self, cursor: str | None = None, since: str | None = None) -> Iterator[pl.DataFrame]:
        """Batches of all rows, or of those whose `cursor` is at least `since`, or is null."""

    def keys(self, names: Sequence[str], cursor: str, since: str | None) -> Iterator[pl.DataFrame]:
        """Those columns of the same rows, and last the cursor, which sorts as in the database."""

    def has_rows(self) -> bool: ...


def select(query: str, columns: Sequence[str], cursor: str | None, since: str | None) -> str:
    """The query as a subquery, where nothing but a SELECT is valid. `since` is a SQL literal."""
    # On lines of its own, since it may end in a comment.
    statement = f"SELECT {', '.join(columns)} FROM (\n{query}\n) AS q"
    if cursor is None or since is None:
        return statement
    return f"{statement} WHERE {column(cursor)} >= {since} OR {column(cursor)} IS NULL"


def column(name: str) -> str:
    return 'q."{}"'.format(name.replace('"', '""'))


def mixed_cursor(name: str) -> InvalidError:
    return InvalidError(
        "bad_cursor", f"The cursor {excerpt(name)} must be all numbers or all text."
    )


def check_names(names: Sequence[str], needed: Sequence[str]) -> None:
    for position, name in enumerate(names):
        if name in names[:position]:
            detail = f"The query has two columns named {excerpt(name)}. Rename one with AS."
            raise InvalidError("duplicate_column", detail)
    for name in needed:
        if name not in names:
            detail = f"The query has no column {excerpt(name)}.{near_miss(name, names)}"
            raise InvalidError("unknown_column", detail)
