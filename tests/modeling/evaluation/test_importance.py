import pytest

from spanfit.modeling.evaluation.importance import importance
from tests.modeling.generated import customers, loaded, sales, table, train


@pytest.mark.parametrize(
    ("data", "spec"),
    [(customers(2000), {}), (sales(60), {}), (sales(500), {"algorithm": "cc4", "window": 400})],
)
def test_features_are_ranked_by_how_much_they_decide(data, spec):
    ranked = importance(loaded(train(data, **spec).artifact), table(data))
    shares = {entry.name: entry.importance for entry in ranked}
    assert list(shares)[:2] == ["a", "b"]
    assert shares["unrelated"] < 0.03
    assert sum(shares.values()) == pytest.approx(1)
