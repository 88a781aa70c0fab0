import numpy as np
import orjson

from tests.modeling.generated import customers, document, joined, with_shuffled_labels
from tests.service import ok

FIRST, NOISE, SOUND = customers(1500), with_shuffled_labels(customers(1200, 1)), customers(300, 2)
FRESH = customers(2000, seed=9)


def body(*parts):
    return orjson.dumps(document(joined(*parts)))


def champion(service, name):
    return service.read(f"/v1/models/{name}/versions/champion")


def evaluated(service, name, rows=FRESH):
    return ok(service.post(f"/v1/models/{name}/evaluate", content=body(rows)))


def test_a_bad_batch_is_set_aside_until_it_is_let_in(service, name):
    service.upload(name, body(FIRST))
    service.train(name, target="y")
    loss = evaluated(service, name)["metrics"]["log_loss"]
    service.append(name, body(NOISE))
    assert "1,200 new rows look like noise" in service.retrain(name)["result"]["reason"]

    service.append(name, body(SOUND))
    result = service.retrain(name)["result"]
    assert result["promoted"]
    assert "1,200 rows are set aside" in result["warnings"][-1]
    assert [(each["rows"], each["revisions"]) for each in champion(service, name)["set_aside"]] == [
        (1200, [2, 2])
    ]
    assert champion(service, name)["training"]["rows"] == 1800
    assert evaluated(service, name)["metrics"]["log_loss"] < 1.1 * loss

    # They stay out of a whole new upload, of its drift, and of another spec's training.
    service.upload(name, body(customers(100, 3), FIRST, NOISE, SOUND))
    report = service.read(f"/v1/models/{name}/drift")
    assert (report["rows"], report["drifted"]) == (100, False)
    assert service.retrain(name)["result"]["promoted"]
    service.train(name, target="y", ignore=["unrelated"], promote="always")
    assert champion(service, name)["training"]["rows"] == 1900

    assert service.retrain(name, let_in=True)["result"]["promoted"]
    learnt = champion(service, name)
    assert (learnt["training"]["rows"], learnt["set_aside"]) == (3100, [])


def test_noise_is_found_among_many_writes_between_two_retrainings(service, name):
    service.upload(name, body(FIRST))
    service.train(name, target="y")
    service.append(name, body(customers(1000, 4)))
    for seed in range(10, 16):
        service.append(name, body(customers(40, seed) | {"y": np.repeat("stays", 40)}))
    assert "240 new rows look like noise" in service.retrain(name)["result"]["reason"]
    service.append(name, body(SOUND))
    assert service.retrain(name)["result"]["promoted"]
    (aside,) = champion(service, name)["set_aside"]
    assert (aside["rows"], aside["revisions"]) == (240, [3, 8])


def test_scores_on_rows_that_were_learnt_say_so(service, name):
    service.upload(name, body(FIRST))
    service.train(name, target="y")
    assert evaluated(service, name)["warnings"] == []
    (warning,) = evaluated(service, name, joined(FIRST, customers(1500, 5)))["warnings"]
    assert warning.startswith("About 50% of these rows were in this version's training")
