"""MLServer, set up to be as fast as it can: no access log, metrics or gzip, and a C parser."""

import json
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from tests.service import eventually, free_port

PACKAGES = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvloop==0.21.*", "httptools"]
MODELS = {"plain": {}, "batching": {"max_batch_size": 16, "max_batch_time": 0.001}}

NETWORK = """
from sklearn.neural_network import MLPClassifier
model = MLPClassifier((100,), max_iter=20).fit(x.to_numpy(), y)
"""
PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
encoder = make_column_transformer(
    (StandardScaler(), list(x.select_dtypes("number"))),
    (OneHotEncoder(handle_unknown="ignore"), list(x.select_dtypes(exclude="number"))[:-1]),
    (TfidfVectorizer(ngram_range=(1, 2)), x.columns[-1]),
)
model = make_pipeline(encoder, LogisticRegression()).fit(x, y)
"""
_FIT = """
import joblib, pandas
x = pandas.read_csv("rows.csv")
y = x.pop("y")
{}
joblib.dump(model, "model.joblib")
"""


def _install(environment: Path) -> None:
    """Its pins conflict with ours, so it gets an environment of its own."""
    if not (environment / "bin/mlserver").exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "-q", "-p", sys.executable, environment], check=True)
        subprocess.run([*uv, "pip", "install", "-q", "-p", environment, *PACKAGES], check=True)


@contextmanager
def mlserver(environment: Path, table: pl.DataFrame, model: str) -> Iterator[dict[str, str]]:
    """Serves one model of the table's `y` twice. Yields the URL of each configuration."""
    _install(environment)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.write_csv(folder / "rows.csv")
        fit = [environment / "bin/python", "-W", "ignore", "-c", _FIT.format(model)]
        subprocess.run(fit, cwd=folder, check=True)
        port = _configure(folder)
        start = ["env", "OPENBLAS_NUM_THREADS=1", environment / "bin/mlserver", "start", "."]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(start, cwd=folder, stdout=quiet, stderr=quiet) as process:
            try:
                models = f"http://127.0.0.1:{port}/v2/models"
                eventually(lambda: all(_answers(f"{models}/{each}/ready") for each in MODELS), 60)
                yield {model: f"{models}/{model}/infer" for model in MODELS}
            finally:
                process.terminate()


def _configure(folder: Path) -> int:
    settings = {
        "host": "127.0.0.1",
        "http_port": free_port(),
        "grpc_port": free_port(),
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    for model, options in MODELS.items():
        described = {
            "name": model,
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": str(folder / "model.joblib")},
        }
        (folder / model).mkdir()
        (folder / model / "model-settings.json").write_text(json.dumps(described | options))
    return settings["http_port"]


def _answers(url: str) -> bool:
    with suppress(OSError), urllib.request.urlopen(url):
        return True
    return False
