"""Other learners with their defaults, given the columns as a careful user would prepare them."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.learner.tables import Score, Split, clock

# What a careful user would tell the peers. Spanfit is told none of it.
FREE_TEXT = {"banking77": ["text"], "bird-strikes": ["remarks"], "videogame-sales": ["Name"]}
IDS = {
    "course-ratings": ["student_id", "lecturer_id", "dept"],
    "flights": ["flight"],
    "medical-costs": ["person_id"],
}
ROW_NAMES = {"midwest-survey": ["RespondentID"], "package-check-times": ["package"]}
TOO_SLOW_FOR_CATBOOST = ("banking77", "bird-strikes")  # minutes, on text with many classes


class _Columns(NamedTuple):
    numbers: np.ndarray
    codes: np.ndarray  # of the categories
    texts: np.ndarray  # strings


def prepared(split: Split, free_text: list[str]) -> _Columns:
    """Off the clock: dates in parts, and strings and ids as whole-number codes."""
    numbers, codes, texts = [], [], []
    for column in split.table.frame.drop(*split.targets, *ROW_NAMES.get(split.name, [])):
        if column.name in free_text:
            texts.append(column.fill_null("").to_numpy())
        elif column.dtype == pl.String or column.name in IDS.get(split.name, []):
            codes.append(column.rank("dense").fill_null(0).to_numpy().astype(int))
        elif column.dtype.is_temporal():
            date = column.dt
            parts = date.epoch("s"), date.year(), date.month(), date.day(), date.weekday()
            parts += date.ordinal_day(), date.hour()
            numbers += [part.cast(pl.Float64).to_numpy() for part in parts if part.n_unique() > 1]
        else:
            numbers.append(column.cast(pl.Float64).to_numpy())
    nothing = np.empty((len(split.table), 0))
    return _Columns(*(np.column_stack(b) if b else nothing for b in (numbers, codes, texts)))


def _run(
    model: Any, matrix: np.ndarray, split: Split, one_for_all: bool = False, **options: Any
) -> Score:
    from sklearn.multioutput import MultiOutputRegressor

    truth = split.truth[split.train].squeeze()
    if truth.ndim > 1 and not one_for_all:
        model = MultiOutputRegressor(model)
    with warnings.catch_warnings(action="ignore"):
        started = clock()
        model.fit(matrix[split.train], truth, **options)
        seconds = clock() - started
        answer = model.predict if split.regression else model.predict_proba
        return split.score(seconds, np.column_stack([answer(matrix[split.test])]))


def light_gbm(split: Split) -> Score:
    from lightgbm import LGBMClassifier, LGBMRegressor

    numbers, codes, _ = prepared(split, [])
    kind = LGBMRegressor if split.regression else LGBMClassifier
    model = kind(n_jobs=1, random_state=split.seed, verbose=-1)
    categorical = list(range(codes.shape[1]))
    return _run(model, np.hstack([codes, numbers]), split, categorical_feature=categorical)


def cat_boost(split: Split) -> Score:
    from catboost import CatBoostClassifier, CatBoostRegressor

    numbers, codes, texts = prepared(split, FREE_TEXT.get(split.name, []))
    kind = CatBoostRegressor if split.regression else CatBoostClassifier
    model = kind(thread_count=1, random_seed=split.seed, verbose=0, allow_writing_files=False)
    if not codes.size and not texts.size:
        return _run(model, numbers, split)
    matrix = np.hstack([block.astype(object) for block in (codes, texts, numbers)])
    places, first_text = list(range(matrix.shape[1] - numbers.shape[1])), codes.shape[1]
    return _run(
        model, matrix, split, cat_features=places[:first_text], text_features=places[first_text:]
    )


def linear(split: Split) -> Score:
    """On tf-idf of words, word pairs and character n-grams, one-hot levels and scaled numbers."""
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    blocks = prepared(split, FREE_TEXT[split.name])
    ends = np.cumsum([block.shape[1] for block in blocks])
    numbers, codes, texts = (places.tolist() for places in np.split(np.arange(ends[2]), ends[:2]))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), codes),
        *((vectoriser, at) for at in texts for vectoriser in (words, grams)),
    )
    # With the default C of 1, it is far too unsure on tf-idf to be a fair peer.
    model = Ridge(alpha=3) if split.regression else LogisticRegression(C=10)
    matrix = np.hstack([block.astype(object) for block in blocks])
    return _run(make_pipeline(encoder, model), matrix, split)


def mlp(split: Split) -> Score:
    from sklearn.compose import TransformedTargetRegressor, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers, codes, _ = prepared(split, [])
    places = list(range(numbers.shape[1] + codes.shape[1]))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), places[: numbers.shape[1]]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), places[numbers.shape[1] :]),
    )
    network = MLPClassifier(random_state=split.seed)
    if split.regression:
        regressor = MLPRegressor(random_state=split.seed)
        network = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    return _run(
        make_pipeline(encoder, network), np.hstack([numbers, codes]), split, one_for_all=True
    )
