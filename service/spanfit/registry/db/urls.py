"""Reading the database setting: a SQLAlchemy URL, or anything else that libpq accepts."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import starmap, zip_longest
from pathlib import Path
from urllib.parse import quote, unquote

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from spanfit.errors import InvalidError

_DRIVER = "postgresql+psycopg"


def parse(text: str) -> sa.URL:
    try:
        return _sqlite(text) if text.startswith("sqlite") else _postgres(text)
    except (sa.exc.ArgumentError, psycopg.ProgrammingError, ValueError):
        raise InvalidError(  # without the library's message, which can quote the password
            "bad_database_url",
            "The database URL must look like sqlite:///spanfit.db or postgresql://user@host/name, "
            "with only libpq's parameters, and with any @ in a password written as %40.",
        ) from None


def check_source(name: str, text: str) -> None:
    """Users see a source's errors, which name its host and database."""
    with suppress(InvalidError):
        url = parse(text)
        # What follows a bare @ in a password is taken for one of those.
        if file_of(url) or "@" not in f"{url.query.get('host', '')}{url.database}":
            return
    raise InvalidError(
        "bad_sources",
        f"In SPANFIT_SOURCES, {name} must look like sqlite:///shop.db or "
        "postgresql://user@host/name, with any @ in a password written as %40.",
    )


def file_of(url: sa.URL) -> Path | None:
    return Path(str(url.database)) if url.drivername == "sqlite" else None


def describe(url: sa.URL) -> str:
    """Where the data lives, with no password."""
    if file := file_of(url):
        return str(file)
    hosts, ports = (str(url.query.get(key, "")).split(",") for key in ("host", "port"))
    servers = ",".join(starmap(_server, zip_longest(hosts, ports, fillvalue="")))
    user = f"{url.username}@" if url.username else ""
    return f"postgresql://{user}{servers}/{url.database or ''}"


def _server(host: str, port: str) -> str:
    name = f"[{host}]" if ":" in host else quote(host, safe="")
    return f"{name}:{port}" if port else name


def _sqlite(text: str) -> sa.URL:
    url = sa.make_url(text)
    if not url.database or url.database == ":memory:":
        raise InvalidError(
            "bad_database_url",
            "Several processes share the database, so SQLite needs a file: sqlite:///spanfit.db.",
        )
    return url.set(drivername="sqlite", database=str(Path(url.database).expanduser().resolve()))


def _libpq_options(text: str) -> Mapping[str, object]:
    """The two read some URLs differently, such as a + in a parameter. SQLAlchemy goes first."""
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        return conninfo_to_dict(text)
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise ValueError
    url = url.set(drivername=_DRIVER, host=unquote(url.host or ""))
    _, options = url.get_dialect()().create_connect_args(url)
    return conninfo_to_dict(make_conninfo(**options))


def _postgres(text: str) -> sa.URL:
    options = {key: str(value) for key, value in _libpq_options(text).items()}
    hosts, ports = (options.get(key, "").split(",") for key in ("host", "port"))
    if len(ports) == 1:
        ports *= len(hosts)  # libpq lets one port stand for all, and SQLAlchemy does not
    if not text or len(ports) != len(hosts) or not all(port.isdigit() for port in ports if port):
        raise ValueError
    if any(ports):
        options["port"] = ",".join(ports)
    return sa.URL.create(
        _DRIVER,
        username=options.pop("user", None),
        password=options.pop("password", None),
        database=options.pop("dbname", None),
        query=options,
    )
