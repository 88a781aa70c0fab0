import numpy as np
import pytest

from tests.service import ok, refusal
from tests.traffic import Shop, only, orders


def compare(shop, versions, rows=None):
    return shop.service.post(f"{shop.path}/compare", params={"versions": versions}, json=rows)


def test_the_interval_is_of_the_paired_difference(sqlite_service, name):
    shop, rows = Shop(sqlite_service, name), orders(400, 1000)
    shop.train(features=["colour"], promote="never")
    losses = []
    for version in (1, 2):
        answer = shop.predict(rows, version=version)
        truth = [answer["classes"].index(row["fate"]) for row in rows]
        losses.append(-np.log(np.array(answer["probabilities"])[np.arange(400), truth]))
    gaps = losses[1] - losses[0]
    margin = 1.96 * gaps.std(ddof=1) / 20

    found = ok(compare(shop, "champion,2", rows))
    assert (found["metric"], found["rows"], found["better"]) == ("log_loss", 400, 1)
    assert found["scores"] == pytest.approx({"1": losses[0].mean(), "2": losses[1].mean()}, 1e-4)
    bounds = [found[field] for field in ("low", "difference", "high")]
    assert bounds == pytest.approx(gaps.mean() + np.array([-margin, 0, margin]), 1e-3)
    assert ok(compare(shop, "2,1", rows))["better"] == 1
    assert ok(compare(shop, "1,1", rows))["better"] is None
    refusal(compare(shop, "1", rows), 422)

    shop.train(target="size", features=["colour"], promote="never")
    shop.train(target="size", features=["fate"], promote="never")
    canary = {"version": 1, "canary": {"version": 3, "share": 0.5}}
    as_canary = sqlite_service.put(f"{shop.path}/aliases/champion", json=canary)
    for response in (compare(shop, "1,3", rows), as_canary):
        assert "its target is 'size', not 'fate'" in refusal(response, 422)
    found = ok(compare(shop, "3,4", rows))
    exact = ok(sqlite_service.post(f"{shop.path}/evaluate?version=4", json=rows))["metrics"]
    assert found["scores"]["4"] == pytest.approx(exact["rmse"])
    assert found["low"] < found["difference"] < found["high"] < 0


@pytest.mark.parametrize("dropped", ["", "order"])
def test_a_replay_leaves_out_what_either_version_learnt(sqlite_service, name, dropped):
    columns = [column for column in orders(1)[0] if column != dropped]
    shop = Shop(sqlite_service, name, only(orders(300), *columns), spec={"features": ["colour"]})
    learnt, appended, later = orders(50, 1000), orders(30, 2000), orders(200, 3000)
    shop.predict(learnt + appended + later)
    shop.tell(learnt)
    sqlite_service.append(name, only(appended, *columns))
    shop.train(features=["size", "colour"], promote="never")
    refusal(compare(shop, "1,2"), 409)

    shop.tell(appended + later)
    assert ok(compare(shop, "1,2")) == ok(compare(shop, "1,2", later))
