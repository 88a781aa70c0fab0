import numpy as np

from tests.modeling.generated import sales, train

DAYS = np.repeat(np.arange(300), 10)
DATED = sales(3000) | {"day": (np.datetime64("2024-01-01") + DAYS).astype(str)}


def warnings(data, **spec):
    return train(data, **spec).artifact.summary["warnings"]


def test_a_random_holdout_is_doubted_only_if_the_version_relies_on_a_date():
    assert warnings(DATED) == []
    moving = DATED | {"y": DATED["y"] + np.random.default_rng(0).normal(0, 9, 300).cumsum()[DAYS]}
    (warning,) = warnings(moving)
    assert 'train with "order_by": "day"' in warning
    assert warnings(moving, order_by="day") == []
