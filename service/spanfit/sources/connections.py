"""Opening one of the connections that the operator has named."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
import sqlalchemy as sa

from spanfit.errors import ConflictError
from spanfit.registry.db import urls
from spanfit.registry.jobs.sources import Plan, url_of
from spanfit.settings import Connections
from spanfit.sources import postgres, sqlite
from spanfit.sources.reader import Reader


@contextmanager
def reading(connections: Connections, plan: Plan) -> Iterator[Reader]:
    """Whatever goes wrong there is the source's failure, and never an outage to wait out."""
    url = urls.parse(url_of(connections, plan.connection))
    file, query = urls.file_of(url), plan.query.rstrip("; \t\r\n")
    try:
        with (
            sqlite.connect(file, query) if file else postgres.connect(url, query, plan.time_limit)
        ) as reader:
            yield reader
    except (sa.exc.DBAPIError, psycopg.Error, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        detail = f"The query failed on connection {plan.connection!r}: {cause}."
        raise ConflictError("source_failed", detail) from None
