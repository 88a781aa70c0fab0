from tests.service import ok
from tests.traffic import Shop, only, orders


def opposite(rows):
    return [row | {"fate": {"Back": "Kept", "Kept": "Back"}[row["fate"]]} for row in rows]


def test_a_row_joins_once_and_a_correction_replaces_it(service, name):
    shop, new = Shop(service, name, id="order"), orders(20, 1000)
    shop.predict([row | {"size": 9} for row in new])
    shop.predict(new)
    assert shop.tell(new)["learnt"] == 20
    assert shop.dataset()[300:] == new

    shop.predict([row | {"size": -9} for row in new])  # which may give the outcome away
    assert shop.tell(new)["learnt"] == 0
    assert shop.tell(opposite(new[:3]))["learnt"] == 3
    assert shop.dataset()[300:] == new[3:] + opposite(new[:3])
    assert shop.counts() == {1: (60, 60)}
    assert service.read(f"/v1/datasets/{name}")["revision"] == 3


def test_a_dataset_without_the_id_gains_no_column_and_no_double(sqlite_service, name):
    columns = "size", "colour", "fate"
    shop = Shop(sqlite_service, name, only(orders(300), *columns))
    [twin], others = orders(1, 1000), orders(5, 2000)
    new = [twin, twin | {"order": 1001}, twin | {"order": 1002}, *others]
    shop.predict(new)
    shop.tell(new + new)
    assert shop.dataset()[300:] == only(new, *columns)

    shop.tell(opposite(new[:2]) + new[2:])
    assert shop.dataset()[300:] == only(new[2:] + opposite(new[:2]), *columns)
    assert sqlite_service.retrain(name)["result"]["version"] == 2


def test_a_known_row_keeps_the_columns_that_its_request_left_out(sqlite_service, name):
    new = orders(4, 1000)
    unlabelled = [row | {"fate": None} for row in new[:2]]
    shop = Shop(sqlite_service, name, orders(300) + unlabelled, id="order")
    shop.predict(only(new, "order", "size", "colour"))
    shop.tell(new)
    assert shop.dataset()[300:] == new[:2] + [row | {"buyer": None} for row in new[2:]]


def test_rows_without_the_datasets_own_id_are_scored_but_not_learnt(sqlite_service, name):
    shop, new = Shop(sqlite_service, name, id="buyer"), orders(4, 1000)
    shop.predict(new[:1] + [row | {"buyer": None} for row in new[1:]])
    answer = shop.tell(new)
    assert (answer["matched"], answer["learnt"]) == (4, 1)
    assert "3 rows were not learnt" in answer["warnings"][0]
    assert shop.dataset()[300:] == new[:1]


def test_rows_get_a_weight_and_come_last_if_requests_have_neither(sqlite_service, name):
    rows = [row | {"step": row["order"], "worth": 4} for row in orders(300)]
    shop = Shop(sqlite_service, name, rows, spec={"weight": "worth", "order_by": "step"})
    shop.predict(new := orders(3, 1000))
    shop.tell(new)
    shop.tell(opposite(new))
    assert shop.dataset()[300:] == [row | {"step": 299, "worth": 4} for row in opposite(new)]


def test_outcomes_are_kept_without_the_dataset_and_learnt_when_sent_again(sqlite_service, name):
    shop, new = Shop(sqlite_service, name), orders(5, 1000)
    shop.predict(new)
    ok(sqlite_service.delete(f"/v1/datasets/{name}"))
    assert "were not learnt" in shop.tell(new)["warnings"][0]
    assert shop.counts() == {1: (5, 5)}
    sqlite_service.upload(name, orders(10))
    shop.capture(learn=False)
    assert shop.tell(new)["learnt"] == 0
    shop.capture()
    shop.tell(new)
    assert shop.dataset()[10:] == new
