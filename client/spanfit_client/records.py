"""The types of the service's main answers, which are plain dictionaries. Times are ISO strings."""

from typing import Any, NotRequired, TypedDict

Document = dict[str, Any]


class Dataset(TypedDict):
    name: str
    revision: int
    rows: int
    bytes: int
    id: list[str] | None
    columns: list[Document]
    warnings: list[str]
    created_at: str
    changes: NotRequired[dict[str, int]]  # after a write


class Job(TypedDict):
    id: str
    model: str | None
    state: str
    progress: float
    created_at: str
    finished_at: str | None
    error: dict[str, str] | None
    result: Document | None


class Version(TypedDict):
    model: str
    version: int
    aliases: list[str]
    parent: int | None
    dataset: Document
    algorithm: str
    task: str
    mode: str
    spec: Document
    targets: list[str]
    features: list[str]
    types: dict[str, str] | None
    ignored: list[dict[str, str]]
    classes: list[Any] | None
    positive: Any
    threshold: float | None
    metrics: Document
    training: Document
    gate: Document
    warnings: list[str]
    job: str
    tags: dict[str, str]
    created_at: str
