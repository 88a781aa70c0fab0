"""The `spanfit` command. Each subcommand imports what it needs, so that --help is instant."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spanfit import __version__, limits, logs, temporary
from spanfit.errors import SpanfitError
from spanfit.jobs import children
from spanfit.memory import allocators, budget
from spanfit.settings import Connections, Settings, read_connections, read_memory

if TYPE_CHECKING:
    from spanfit.registry.db.database import Database

Command = TypeVar("Command", bound=Callable[..., Any])
_DEFAULTS = Settings()


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SpanfitError as error:
            ctx.exit(children.report(error))


def _setting(name: str, help: str, **options: Any) -> Callable[[Command], Command]:
    field = name.removeprefix("--").replace("-", "_")
    options.setdefault("default", getattr(_DEFAULTS, field))
    variable = f"SPANFIT_{field.upper()}"
    return click.option(
        name, envvar=variable, show_envvar=True, show_default=True, help=help, **options
    )


def _ensure_temporary_folder(context: click.Context, option: click.Parameter, database: str) -> str:
    """If no other folder can hold temporary files, they go beside the SQLite file."""
    if not temporary.has_folder():
        from spanfit.registry.db import urls

        if file := urls.file_of(urls.parse(database)):
            temporary.use_folder(file.parent)
    return database


def _read_sources(context: click.Context, option: click.Parameter, text: str) -> Connections:
    connections = read_connections(text)
    for name, url in connections.items():
        from spanfit.registry.db import urls

        urls.check_source(name, url)
    return connections


_database = _setting(
    "--database",
    "A sqlite:/// or postgresql:// URL.",
    metavar="URL",
    callback=_ensure_temporary_folder,
)
_webhook_hosts = _setting(
    "--webhook-hosts",
    "Hosts that webhooks may go to, separated by commas.",
    default="",
    callback=lambda context, option, text: tuple(text.replace(",", " ").split()),
)
_memory = _setting(
    "--memory",
    "The memory that the node may use, such as 2GB. By default its container's or machine's.",
    default="",
    metavar="SIZE",
    callback=lambda context, option, text: read_memory(text) if text else _DEFAULTS.memory,
)
_sources = _setting(
    "--sources",
    "Databases that datasets may pull from, as name=URL, separated by spaces. Prefer the variable.",
    default="",
    callback=_read_sources,
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """From a table to a versioned, self-retraining prediction endpoint."""
    logs.configure()
    # Kubernetes sets this to the address of any Service named spanfit. It is not meant for us.
    if os.environ.get("SPANFIT_PORT", "").startswith(("tcp://", "udp://", "sctp://")):
        del os.environ["SPANFIT_PORT"]


@main.command()
@_setting("--host", "The address to listen on. Any but loopback needs an API key.")
@_setting("--port", "The port to listen on.", type=click.IntRange(1, 65535))
@_database
@_setting("--workers", "Most training processes; 0 serves the API only.", type=click.IntRange(0))
@_memory
@_setting("--api-key", "An admin key. Prefer the variable, which `ps` does not show.")
@_setting("--public-url", "Where clients reach the service, behind a proxy.", metavar="URL")
@_webhook_hosts
@_sources
@_setting("--max-body-bytes", "The largest request.", type=click.IntRange(1, limits.BODY_BYTES))
@_setting("--keep-alive", "Seconds that an idle connection stays open.", type=click.IntRange(1))
def serve(**options: Any) -> None:
    """Migrate, then run the API, the training pool and schedules."""
    from spanfit.server import startup

    startup.serve(Settings(**options))


@main.command()
@_database
@_setting("--workers", "Most training processes.", type=click.IntRange(1))
@_memory
@_webhook_hosts
@_sources
def worker(**options: Any) -> None:
    """Run the training pool, schedules and webhooks, without the API."""
    allocators.configure()
    from spanfit.jobs import worker

    settings = Settings(**options)
    budget.open_ledger(settings.memory, web_processes=0)
    worker.run(settings, partial(_migrated, announce=True))


@main.command()
@_database
def migrate(database: str) -> None:
    """Bring the database up to date. The other commands do so too."""
    _migrated(database, announce=True)


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_database
def backup(file: Path, database: str) -> None:
    """Copy a SQLite database, even one in use, to a new FILE."""
    from spanfit.registry import transfer
    from spanfit.registry.db.database import Database

    transfer.back_up(db := Database(database), file)
    click.echo(f"Backed up {db} to {file} ({file.stat().st_size:,} bytes).")


@main.command()
@click.argument("target", envvar="SPANFIT_TARGET")
@_database
def copy(target: str, database: str) -> None:
    """Copy everything from SQLite to an empty Postgres database.

    TARGET is its URL, also read from SPANFIT_TARGET. Stop the service first: what it writes later
    is not copied.
    """
    from spanfit.registry import transfer
    from spanfit.registry.db.database import Database

    counts = transfer.copy(Database(database), to := Database(target))
    copied = ", ".join(f"{name}: {counts[name]:,}" for name in ("datasets", "versions", "jobs"))
    click.echo(f"Copied everything to {to} ({copied}).")


@main.command()
def openapi() -> None:
    """Print the API's description as YAML."""
    from spanfit.api.app import create_app
    from spanfit.registry.db.database import Database

    app = create_app(_DEFAULTS, Database(_DEFAULTS.database))
    click.echo(app.extensions["openapi"].to_yaml({"allow_unicode": True}), nl=False)


@main.group()
def keys() -> None:
    """Manage API keys. Once one exists, every call needs a key."""


@keys.command("create")
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(["predict", "read", "write", "admin"]),
    default="write",
    show_default=True,
    help="Each scope includes those before it.",
)
@click.option("--prefix", help="Reach only the models and datasets whose names begin with this.")
@_database
def create_key(name: str, scope: str, prefix: str | None, database: str) -> None:
    """Print a new key. It cannot be shown again."""
    from spanfit.registry.access import keys

    click.echo(keys.create(_migrated(database), name, keys.Scope[scope.upper()], prefix))


@keys.command("list")
@_database
def list_keys(database: str) -> None:
    """Show each key's name, scope, state and prefix."""
    from spanfit.registry.access import keys

    for key in keys.listing(_migrated(database)):
        state = "revoked" if key["revoked_at"] else "created"
        line = f"{key['name']:<24} {key['scope']:<8} {state} {key[f'{state}_at']:%F %R} UTC"
        click.echo(f"{line}  {key['prefix']}*" if key["prefix"] else line)


@keys.command("revoke")
@click.argument("name")
@_database
def revoke_key(name: str, database: str) -> None:
    """Make a key useless on every node within a second."""
    from spanfit.registry.access import keys

    keys.revoke(_migrated(database), name)


def _migrated(url: str, *, announce: bool = False) -> "Database":
    from spanfit.registry.db.database import Database
    from spanfit.registry.db.migration import migrate

    migrate(db := Database(url))
    if announce:
        click.echo(f"{db} is up to date.")
    return db
