"""Long lists of records, a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

Record = TypeVar("Record")
_WALKED_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Page:
    limit: int = 100
    cursor: int | None = None

    def fetch(
        self,
        session: Session,
        query: sa.Select[*tuple[Any, ...]],
        order: InstrumentedAttribute[int],
    ) -> tuple[Sequence[Any], str | None]:
        """This page's rows, newest first, and the cursor of the next page."""
        if self.cursor is not None:
            query = query.where(order < self.cursor)
        query = query.add_columns(order.label("position")).order_by(order.desc())
        rows = session.execute(query.limit(self.limit + 1)).all()
        more = len(rows) > self.limit
        return rows[: self.limit], str(rows[self.limit - 1].position) if more else None


def walk(session: Session, query: sa.Select[Record]) -> Iterator[Record]:
    """Every record, for a caller that may change it, without holding them all."""
    for page in session.scalars(query.execution_options(yield_per=_WALKED_AT_ONCE)).partitions():
        yield from page
        session.flush()  # the session keeps a changed record until then
