"""The generated tables, and the specs of the models that are served."""

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

X, Y = make_classification(10_000, 30, n_informative=12, n_clusters_per_class=4, random_state=0)
PRECISE, X = X, X.round(4)
NUMBERS = pl.DataFrame(X, schema=[f"f{at}" for at in range(30)])
MIXED = NUMBERS.with_columns(
    pl.col(NUMBERS.columns[20:]).round().cast(int).clip(-3, 3).cast(str).str.replace("^", "level ")
)


def _sentences() -> list[str]:
    """Of 15 made-up words, whose frequencies follow Zipf's law and depend on the class."""
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(2, 10, 5000)])
    ranks = rng.zipf(1.2, (len(Y), 15))
    return [" ".join(row) for row in words[(ranks + (ranks > 20) * 50 * Y[:, None]) % len(words)]]


WITH_TEXT = MIXED[:, 17:25].with_columns(remark=pl.Series(_sentences()))
MODELS = {
    "default": (NUMBERS, {}),
    "hundred": (NUMBERS, {"algorithm": "backprop", "options": {"hidden": [100], "max_epochs": 20}}),
    "mixed": (MIXED, {}),
    "text": (WITH_TEXT, {}),
}
