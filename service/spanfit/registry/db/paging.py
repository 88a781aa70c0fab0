"""Lists, newest first, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session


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
        """This page's rows, and the cursor of the next page."""
        if self.cursor is not None:
            query = query.where(order < self.cursor)
        query = query.add_columns(order.label("position")).order_by(order.desc())
        rows = session.execute(query.limit(self.limit + 1)).all()
        more = len(rows) > self.limit
        return rows[: self.limit], str(rows[self.limit - 1].position) if more else None
