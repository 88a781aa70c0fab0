from tests.service import ok, refusal
from tests.traffic import Shop, only, orders


def set_canary(shop, held, **canary):
    body = {"version": held, "canary": canary or None}
    return shop.service.put(f"{shop.path}/aliases/champion", json=body)


def versions(shop, rows):
    return [shop.predict([row])["version"] for row in rows]


def test_a_share_of_ids_or_of_requests_always_meets_the_canary(sqlite_service, name):
    shop, new = Shop(sqlite_service, name), orders(60, 1000)
    shop.train(features=["size"], promote="never")
    ok(set_canary(shop, 1, version=2, share=0.3))
    met = versions(shop, new)
    assert 8 < met.count(2) < 30
    assert versions(shop, [row | {"size": 0, "order": f"{row['order']}"} for row in new]) == met
    assert shop.counts() == {2: (2 * met.count(2), 0), 1: (2 * met.count(1), 0)}
    assert sqlite_service.metrics()["spanfit_predictions_total", name, "2"] == 2 * met.count(2)
    assert shop.predict([new[met.index(2)]], version=1)["version"] == 1

    nameless = only(new[:25], "size", "colour")
    assert set(met := versions(shop, nameless)) == {1, 2}
    assert versions(shop, nameless) == met


def test_a_request_that_lacks_the_canarys_new_input_is_still_answered(sqlite_service, name):
    shop, new = Shop(sqlite_service, name), orders(3, 1000)
    shop.train(features=["size"], promote="always")
    ok(set_canary(shop, 2, version=1, share=1))
    assert versions(shop, new) == [1] * 3
    assert versions(shop, only(new, "size")) == [2] * 3


def test_a_canary_is_spared_until_its_alias_is_set_or_rolled_back(service, name):
    shop, row = Shop(service, name), orders(1)
    for _ in range(2):
        shop.train(promote="never")
    refusal(set_canary(shop, 1, version=1, share=1), 422)
    refusal(set_canary(shop, 1, version=9, share=1), 404)
    ok(set_canary(shop, 1, version=2, share=1))
    model = ok(service.patch(shop.path, json={"keep_versions": 1}))
    assert model["canaries"] == {"champion": {"version": 2, "share": 1}}
    assert "canary" in refusal(service.delete(f"{shop.path}/versions/2"), 409)
    assert versions(shop, row) == [2]

    for end, champion in (
        (lambda: service.post(f"{shop.path}/rollback"), 1),
        (lambda: set_canary(shop, 1), 1),
        (lambda: set_canary(shop, 3), 3),
        (lambda: service.post(f"{shop.path}/rollback"), 1),
    ):
        ok(set_canary(shop, service.read(shop.path)["aliases"]["champion"], version=2, share=1))
        ok(end())
        assert versions(shop, row) == [champion]
        assert service.read(shop.path)["canaries"] == {}
    ok(set_canary(shop, 1, version=2, share=1))
    ok(service.delete(shop.path))
