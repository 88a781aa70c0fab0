import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from spanfit.modeling.evaluation import curves

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(0.5, 4, 20_000).astype(np.float32)
POSITIVE, WEIGHTS = RNG.random(len(CHANCES)) < CHANCES, RNG.exponential(size=len(CHANCES))


@pytest.mark.parametrize("positive_is_second", [True, False])
def test_each_point_is_what_its_threshold_gives(positive_is_second):
    second = CHANCES if positive_is_second else 1 - CHANCES
    curve = curves.precision_recall(second, positive_is_second, POSITIVE, WEIGHTS)
    assert curve.recall == pytest.approx(curves.RECALLS, abs=0.01)
    for at in (0, 9, 19):
        chosen = (second >= curve.threshold[at]) == positive_is_second
        for own, score in ((curve.precision, precision_score), (curve.recall, recall_score)):
            assert own[at] == pytest.approx(score(POSITIVE, chosen, sample_weight=WEIGHTS), 0.005)


def test_the_calibration_curve_shows_probabilities_that_run_high():
    curve = curves.calibration(CHANCES, POSITIVE & (RNG.random(len(CHANCES)) < 0.5), WEIGHTS)
    assert curve.rows == [2000] * 10
    assert curve.observed == pytest.approx(np.array(curve.predicted) / 2, abs=0.03)


def test_probabilities_of_only_zero_and_one_have_curves():
    sure, positive, ones = np.float32([0, 0, 1, 1]), np.array([0, 1, 1, 1]) == 1, np.ones(4)
    curve = curves.precision_recall(sure, True, positive, ones)
    assert {*zip(curve.precision, curve.recall, strict=True)} == {(1, 0.667), (0.75, 1)}
    assert curves.calibration(sure, positive, ones).observed == [0.5, 1]
