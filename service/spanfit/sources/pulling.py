"""One pull. Its rows, its cursor's position and its job's end are stored together or not at all."""

from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import asdict

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import InvalidError, excerpt
from spanfit.registry.datasets import chunks, revisions, uploads
from spanfit.registry.datasets.writing import Changes
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Dataset, Job, JobState, Revision, Source
from spanfit.registry.jobs import records
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.jobs.sources import Plan, Position
from spanfit.settings import Connections
from spanfit.sources import cursors
from spanfit.sources.connections import reading
from spanfit.sources.reader import Reader, check_names
from spanfit.tables.table import Table
from spanfit.tables.typed_rows import TypeChangedError, read_batches


class _OvertakenError(Exception):
    """Since this pull began, another has ended, or its job or its source has changed."""


def pull(db: Database, attempt: Attempt, connections: Connections) -> None:
    named = sa.select(Source, Dataset).join(Dataset).where(Dataset.name == attempt.pulled_dataset)
    while True:
        with db.read() as session:
            job = session.scalar(sa.select(Job).where(attempt.holds_job))
            found = session.execute(named).first()
            if not (job and found):
                break
            this = _Pull(db, session, attempt, *found, reshape=job.request["reshape"])
        with suppress(_OvertakenError):
            return this.run(connections)
    with db.write() as session:  # the dataset may have been deleted
        records.finish(session, JobState.CANCELLED, attempt.holds_job)
    return None


class _Pull:
    def __init__(
        self,
        db: Database,
        session: Session,
        attempt: Attempt,
        source: Source,
        dataset: Dataset,
        *,
        reshape: bool,
    ) -> None:
        self._db, self._attempt, self._name, self._source = db, attempt, dataset.name, source
        self._plan, self._now = Plan.of(source.plan), db.now(session)
        self._id = self._plan.id or dataset.id_columns
        self._is_first = reshape or source.position is None
        self._scan = cursors.Scan(None, Position(), b"")
        if not self._is_first:
            self._scan = cursors.Scan(None, msgspec.convert(source.position, Position), source.seen)
        self._seen_before = source.seen
        self._replaces = self._is_first or not self._plan.cursor
        has_shape = dataset.revision and not reshape
        self._columns = chunks.columns_of(revisions.find(session, dataset)) if has_shape else []

    def run(self, connections: Connections) -> None:
        with closing(self._tables(connections)) as tables:
            uploads.write_batches(
                self._db,
                self._name,
                tables,
                replaces=self._replaces,
                id=self._id,
                on_commit=self._finish,
            )

    def _tables(self, connections: Connections) -> Generator[Table, None, None]:
        """The connection closes when they end, which is before any is stored."""
        with reading(connections, self._plan) as reader:
            self._check_columns(reader)
            if cursor := self._plan.cursor:
                last = self._scan
                self._scan = cursors.scan(
                    reader, self._id, cursor, last.position, last.seen, self._now
                )
            frames = reader.rows(cursor, None if self._replaces else self._scan.since)
            is_empty = True
            try:
                for table in read_batches(frames, self._columns):
                    is_empty = False
                    yield table
            except TypeChangedError as error:
                raise self._reshaped(f"{error.detail} CAST it in the query.") from None
            if is_empty and (self._replaces or not reader.has_rows()):
                detail = "The query gave no rows, so the dataset stays as it was."
                raise InvalidError("source_empty", detail)
            if is_empty:
                schema = {column.name: column.dtype for column in self._columns}
                yield Table(pl.DataFrame(schema=schema), tuple(self._columns))

    def _check_columns(self, reader: Reader) -> None:
        known, cursor = [column.name for column in self._columns], self._plan.cursor
        if lost := [name for name in known if name not in reader.names]:
            raise self._reshaped(f"The query lacks the dataset's columns {excerpt(lost)}.")
        if not self._is_first and (new := [name for name in reader.names if name not in known]):
            raise self._reshaped(f"The query has gained the columns {excerpt(new)}.")
        if cursor and not self._id:
            raise InvalidError("id_required", "The dataset has lost the id that a cursor needs.")
        check_names(reader.names, [*self._id, *([cursor] if cursor else [])])

    def _reshaped(self, problem: str) -> InvalidError:
        fix = f"If that is meant, POST /v1/datasets/{self._name}/sync?reshape=true."
        return InvalidError("source_reshaped", f"{problem} {fix}")

    def _finish(self, session: Session, revision: Revision, changes: Changes) -> None:
        source = session.get(Source, revision.dataset_id)
        result = {"revision": revision.number, "rows": revision.rows, "changes": asdict(changes)}
        if not (
            source
            and (source.last_pull, Plan.of(source.plan)) == (self._source.last_pull, self._plan)
            and records.finish(
                session, JobState.SUCCEEDED, self._attempt.holds_job, result=result, progress=1
            )
        ):
            raise _OvertakenError
        source.last_pull = self._attempt.job
        source.position = msgspec.to_builtins(self._scan.position)
        if self._scan.seen != self._seen_before:
            source.seen = self._scan.seen
