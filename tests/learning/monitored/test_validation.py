import numpy as np
import pytest

from spanfit.learning.monitored.validation import Validation
from spanfit.learning.problem import Targets, Task


def rows_trained_on(labels, most_rows=None):
    inputs = np.arange(len(labels), dtype=np.float32)[:, None]
    targets = Targets(Task.CLASSIFICATION, labels, labels.max() + 1)
    rule = Validation(
        "off", inputs, targets, np.random.default_rng(0), grace=5, most_rows=most_rows
    )
    rows = rule.inputs[:, 0].astype(int)
    assert (rule.targets.values == labels[rows]).all()
    return rows


def test_each_class_gives_its_share_and_keeps_a_training_row():
    labels = np.concatenate([np.repeat([0, 1], [700, 70]), np.arange(2, 40)])
    counts = np.bincount(labels[rows_trained_on(labels)], minlength=40)
    assert counts[:2] == pytest.approx([600, 60], abs=1)
    assert (counts[2:] == 1).all()


def test_a_small_table_spares_no_rows():
    assert len(rows_trained_on(np.arange(30) % 2)) == 30


def test_a_sample_is_drawn_from_the_whole_table():
    rows = rows_trained_on(np.arange(1000) % 2, most_rows=100)
    assert len(set(rows)) == 100
    assert 400 < rows.mean() < 600
