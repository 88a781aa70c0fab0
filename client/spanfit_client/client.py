"""The calls. Each `**` takes the fields or parameters that the service's manual lists for it."""

import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from io import BytesIO
from typing import Any, Literal, Self, overload
from urllib.parse import quote

import httpx
import narwhals as nw
from narwhals.typing import IntoDataFrameT

from spanfit_client import tables
from spanfit_client.connection import Connection
from spanfit_client.errors import SpanfitWarning
from spanfit_client.records import Dataset, Document, Job, Version
from spanfit_client.tables import Row, Rows, Table, as_json

Require = Literal["succeeded", "promoted"]
_MOST_JSON_CELLS = 2000
_WAIT_SECONDS = 2  # between two reports of progress


def print_progress(job: Job) -> None:
    """Keeps one line of stderr up to date."""
    line = f"\r{job['model']}: {job['state']:<9} {job['progress']:4.0%}"
    print(line, end="\n" if job["finished_at"] else "", file=sys.stderr, flush=True)


class Spanfit:
    """Keep one, since it reuses its connections. Threads may share it.

    `progress` gets a job every two seconds once it has taken that long. `http` is for settings
    such as certificates, proxies and timeouts.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        key: str | None = None,
        *,
        retries: int = 5,
        progress: Callable[[Job], object] | None = print_progress,
        http: httpx.Client | None = None,
    ) -> None:
        http = http or httpx.Client(timeout=httpx.Timeout(600, connect=10))
        self._connection, self._progress = Connection(url, key, retries, http), progress

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(self, dataset: str, table: Table, **options: Any) -> Dataset:
        """Creates the dataset, or replaces its rows. `id=` names the columns that identify one."""
        if "text" not in options:
            options["text"] = tables.numerals(table) or None
        return self._write("PUT", _dataset(dataset), table, options)

    def append(self, dataset: str, table: Table, **options: Any) -> Dataset:
        """Adds rows. If the dataset has an id, a row replaces the one that has the same."""
        return self._write("POST", _dataset(dataset, "rows"), table, options)

    def update(self, dataset: str, table: Table, **options: Any) -> Dataset:
        """Sets the table's columns in the rows that have its ids, as for late labels."""
        return self._write("PATCH", _dataset(dataset, "rows"), table, options)

    def delete_rows(self, dataset: str, ids: Table, **options: Any) -> Dataset:
        return self._write("POST", _dataset(dataset, "rows", "delete"), ids, options)

    def dataset(self, dataset: str, revision: int | None = None) -> Dataset:
        found: Dataset = self._json("GET", _dataset(dataset), query={"revision": revision})
        return found

    def datasets(self) -> Iterator[Dataset]:
        return self._items("/v1/datasets")

    def rows(
        self, dataset: str, backend: Literal["pandas", "polars"] = "pandas", **query: Any
    ) -> Any:
        """The dataset as a frame of that library."""
        path = _dataset(dataset, "rows")
        if backend == "polars" or find_spec("pyarrow"):
            file = self._connection.send("GET", path, query=query | {"format": "parquet"}).content
            return (
                nw.Implementation.from_backend(backend)
                .to_native_namespace()
                .read_parquet(BytesIO(file))
            )
        import pandas

        about = self.dataset(dataset, query.get("revision"))
        rows = self._json("GET", path, query=query | {"revision": about["revision"]})["rows"]
        frame = pandas.DataFrame(rows, columns=[column["name"] for column in about["columns"]])
        for name in (column["name"] for column in about["columns"] if column["type"] == "datetime"):
            frame[name] = pandas.to_datetime(frame[name], format="ISO8601", utc=True)
        return frame

    def delete_dataset(self, dataset: str) -> None:
        self._connection.send("DELETE", _dataset(dataset))

    def train(self, model: str, *, require: Require = "succeeded", **spec: Any) -> Version:
        """Waits for the new version. Raises a JobError unless the job ends as `require` asks."""
        return self._run(model, "train", spec, require)

    def retrain(self, model: str, *, require: Require = "succeeded", **request: Any) -> Version:
        """Repeats the champion's spec on the newest rows, and waits as `train` does."""
        return self._run(model, "retrain", request, require)

    def models(self, tag: str | None = None) -> Iterator[Document]:
        return self._items("/v1/models", tag=tag)

    def delete_model(self, model: str) -> None:
        self._connection.send("DELETE", _model(model))

    def version(self, model: str, ref: int | str = "champion") -> Version:
        found: Version = self._json("GET", _model(model, "versions", ref))
        return found

    def versions(self, model: str) -> Iterator[Version]:
        """Newest first."""
        return self._items(_model(model, "versions"))

    def set_alias(self, model: str, alias: str, version: int, **fields: Any) -> Document:
        path = _model(model, "aliases", alias)
        return dict(self._json("PUT", path, as_json({"version": version, **fields})))

    def rollback(self, model: str, version: int | None = None) -> Document:
        """Restores the champion before, which must be `version` if that is given."""
        body = as_json({} if version is None else {"version": version})
        return dict(self._json("POST", _model(model, "rollback"), body, repeatable=False))

    def set_schedule(self, model: str, **plan: Any) -> Document:
        return dict(self._json("PUT", _model(model, "schedule"), as_json(plan)))

    def schedule(self, model: str) -> Document:
        return dict(self._json("GET", _model(model, "schedule")))

    def delete_schedule(self, model: str) -> None:
        self._connection.send("DELETE", _model(model, "schedule"))

    @overload
    def predict(self, model: str, table: IntoDataFrameT, **options: Any) -> IntoDataFrameT: ...
    @overload
    def predict(self, model: str, table: Row, **options: Any) -> Document: ...
    @overload
    def predict(self, model: str, table: Rows, **options: Any) -> list[Document]: ...

    def predict(self, model: str, table: Table, **options: Any) -> Any:
        """A frame gets a frame on the same index, a row gets a row, and all else a list of rows."""
        body = tables.body_of(table, _MOST_JSON_CELLS)
        answer = self._json("POST", _model(model, "predict"), body, options)
        _warn(answer, depth=3)
        columns = answer["columns"]
        columns.setdefault("version", [answer["version"]] * len(next(iter(columns.values()))))
        return tables.like(table, columns, top=options.get("top") is not None)

    def evaluate(self, model: str, table: Table, **options: Any) -> Document:
        """A version's `metrics` on a labelled table."""
        body = tables.body_of(table)
        return dict(self._json("POST", _model(model, "evaluate"), body, options))

    def capture(self, model: str, id: str, **settings: Any) -> Document:
        """Stores the model's predictions by `id`, so that outcomes can be matched with them."""
        return dict(self._json("PUT", _model(model, "capture"), as_json({"id": id, **settings})))

    def outcomes(self, model: str, table: Table, **options: Any) -> Document:
        """Reports what really happened: a table of the id and the target."""
        return dict(self._write("POST", _model(model, "outcomes"), table, options))

    def performance(self, model: str, **query: Any) -> list[Document]:
        return list(self._items(_model(model, "performance"), **query))

    def _json(self, *arguments: Any, **options: Any) -> Any:
        return self._connection.send(*arguments, **options).json()

    def _write(self, method: str, path: str, table: Table, options: Document) -> Dataset:
        body = tables.body_of(table)
        answer: Dataset = self._json(method, path, body, options, keyed=True)
        _warn(answer, depth=4)
        return answer

    def _items(self, path: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self._json("GET", path, query=query)
            yield from page["items"]
            if not (cursor := page["next"]):
                return
            query["cursor"] = cursor

    def _run(self, model: str, action: str, request: Document, require: Require) -> Version:
        wait = {"wait": _WAIT_SECONDS}
        job = self._json("POST", _model(model, action), as_json(request), wait, keyed=True)
        path, progress = f"/v1/jobs/{job['id']}", None if job["finished_at"] else self._progress
        while True:
            if progress:
                progress(job)
            if job["finished_at"]:
                break
            job = self._json("GET", path, query=wait)
        result = self._json("GET", path, query={"require": require})["result"]
        _warn(result, depth=4)
        return self.version(model, result["version"])


def _warn(answer: Any, depth: int) -> None:
    for warning in answer.get("warnings", ()):
        warnings.warn(warning, SpanfitWarning, stacklevel=depth)


def _path(*parts: object) -> str:
    # httpx would resolve a name such as "..", and the call would then go to another route.
    return "/v1/" + "/".join(
        quote(str(part), safe="").replace(".", "%2E") or "%20" for part in parts
    )


def _dataset(*parts: object) -> str:
    return _path("datasets", *parts)


def _model(*parts: object) -> str:
    return _path("models", *parts)
