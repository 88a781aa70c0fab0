"""Generated tables, made and stored a piece at a time."""

import io
from collections.abc import Callable

import numpy as np
import polars as pl

from tests.service import Service

PIECE_ROWS = 250_000
CUSTOMERS = 100_000
UNSEEN = 10**6  # a seed that no stored piece has

Maker = Callable[[int, int], pl.DataFrame]


def _numbers(rng: np.random.Generator, rows: int, columns: int) -> tuple[dict, np.ndarray]:
    """And their signal: a product, a wave, a step and a line, in noise."""
    x = rng.standard_normal((columns, rows))
    signal = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) + x[4:14].sum(axis=0) / 4
    return {f"x{at}": values for at, values in enumerate(x)}, signal + rng.normal(0, 0.5, rows)


def numbers(rows: int, seed: int) -> pl.DataFrame:
    """50 numbers, and two classes."""
    columns, signal = _numbers(np.random.default_rng(seed), rows, 50)
    return pl.DataFrame(columns | {"y": (signal > 0.3).astype(int)})


def mixed(rows: int, seed: int) -> pl.DataFrame:
    """26 numbers, three short lists and a customer, each with an effect; and two classes."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(UNSEEN + 1)
    columns, signal = _numbers(rng, rows, 26)
    for name, levels in ("plan", 3), ("channel", 8), ("region", 40), ("customer", CUSTOMERS):
        codes = rng.integers(levels, size=rows)
        columns[name] = name[0] + pl.Series(codes).cast(pl.String)
        signal += effects.normal(0, 0.6 if name == "customer" else 0.3, levels)[codes]
    return pl.DataFrame(columns | {"y": (signal > 0.3).astype(int)})


def pieces(make: Maker, rows: int):
    return (make(min(PIECE_ROWS, rows - at), at) for at in range(0, rows, PIECE_ROWS))


def parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO(), compression="uncompressed")
    return buffer.getvalue()


def stored(service: Service, make: Maker, rows: int) -> str:
    """The dataset's name. One that an earlier run has stored is used again."""
    name = f"{make.__name__}-{rows}"
    if service.get(f"/v1/datasets/{name}").json().get("rows", 0) < rows:
        for at, piece in enumerate(pieces(make, rows)):
            (service.append if at else service.upload)(name, parquet(piece))
    return name


def log_loss(probabilities: np.ndarray, test: pl.DataFrame) -> float:
    return float(-np.log(probabilities[np.arange(test.height), test["y"].to_numpy()]).mean())
