from tests.service import ok
from tests.traffic import Shop, orders


def test_shifted_requests_are_drift_before_any_outcome(sqlite_service, name):
    shop = Shop(sqlite_service, name)
    path = f"{shop.path}/drift"
    assert sqlite_service.read(path)["on"] == "dataset"
    assert sqlite_service.read(path, on="captured")["rows"] == 0
    shop.predict(orders(200, 1000))
    assert not sqlite_service.read(path)["drifted"]

    shop.predict(orders(600, 2000, shift=3) * 2)
    report = sqlite_service.read(path)
    assert (report["on"], report["rows"], report["metrics"]) == ("captured", 800, None)
    assert [feature["name"] for feature in report["features"] if feature["drifted"]] == ["size"]
    assert sqlite_service.read(path, on="dataset")["rows"] == 0


def test_degradation_is_told_once_for_each_episode(sqlite_service, name):
    shop = Shop(sqlite_service, name, orders(1000), learn=False)
    hook = {"url": f"http://127.0.0.1:{sqlite_service.port}/nowhere", "model": name}
    hook = ok(sqlite_service.post("/v1/webhooks", json=hook | {"events": ["model.degraded"]}))
    told = []
    for step, flipped in enumerate([False, True, True, False, True], 1):
        shop.predict(rows := orders(1000, 1000 * step, flipped=flipped))
        shop.tell(rows)
        sent = sqlite_service.read(f"/v1/webhooks/{hook['id']}/deliveries")["items"]
        told.append(len(sent))
    ok(sqlite_service.delete(f"/v1/webhooks/{hook['id']}"))
    assert told == [0, 1, 1, 1, 2]
    data = sent[0]["payload"]["data"]
    assert (data["model"], data["version"], data["degraded"]) == (name, 1, True)
    assert sqlite_service.read(f"{shop.path}/drift")["degraded"]
