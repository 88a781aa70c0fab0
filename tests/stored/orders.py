"""A dataset and models that use what 0.2.0 began to store, and the calls that show it all."""

import numpy as np

from tests.service import eventually, ok

DATASET, RETURNS = "/v1/datasets/orders", "/v1/models/returns"
WORDS = ["late", "broken", "small", "fine", "lovely", "quick", "blue", "gift", "box", "again"]
A_CENTURY = "36500d"


def orders(numbers):
    """With an id, free text, a long list of categories, a date and a count."""
    rows = []
    for number in numbers:
        rng = np.random.default_rng(number)
        shop, note = int(rng.integers(80)), " ".join(rng.choice(WORDS, 6))
        rows.append(
            {
                "order": f"order-{number}",
                "shop": f"shop-{shop}",
                "day": str(np.datetime64("2026-01-01") + int(rng.integers(300))),
                "note": note,
                "units": int(rng.poisson(1 + shop % 9)),
                "returned": "Yes" if ("broken" in note) != (rng.random() < 0.05) else "No",
            }
        )
    return rows


def refresh(service, numbers):
    """The new versions are patches on the old."""
    service.append("orders", orders(numbers))
    for model in ("returns", "units"):
        service.retrain(model, mode="refresh", promote="always")


def send_outcomes(service, numbers):
    return ok(service.post(f"{RETURNS}/outcomes", json=orders(numbers)))


def populate(service):
    service.upload("orders", orders(range(800)), id="order")
    ok(service.patch(f"{DATASET}/rows", json=[{"order": "order-1", "units": 40}]))
    ok(service.post(f"{DATASET}/rows/delete", json=[{"order": "order-2"}]))
    ok(service.post(f"{DATASET}/erase", json={"column": "order", "values": ["order-3"]}))
    costs = {"false_positive": 1, "false_negative": 4}
    service.train("returns", dataset="orders", target="returned", costs=costs)
    service.train("units", dataset="orders", target="units")
    refresh(service, range(800, 820))
    refresh(service, range(820, 840))

    ok(service.put(f"{RETURNS}/capture", json={"id": "order", "keep": A_CENTURY}))
    service.predict("returns", orders(range(900, 960)))
    eventually(lambda: service.read(f"{RETURNS}/capture")["rows"] == 60)
    send_outcomes(service, [*range(900, 930), 999])  # the last waits for its prediction
    canary = {"version": 2, "share": 0.1}
    ok(service.put(f"{RETURNS}/aliases/champion", json={"version": 3, "canary": canary}))


def answers(service):
    """They store nothing: the rows to predict have no id, so they are not captured."""
    asked = [row | {"order": None} for row in orders(range(1000, 1003))]
    rows = {
        f"revision {number}": service.read(f"{DATASET}/rows", revision=number, limit=5)
        for number in (1, 2, 3)
    }
    return rows | {
        "dataset": service.read(DATASET),
        "model": service.read(RETURNS),
        "capture": service.read(f"{RETURNS}/capture"),
        "performance": service.read(f"{RETURNS}/performance", by="version"),
        "returns": service.predict("returns", asked, version=3, explain=2),
        "units": service.predict("units", asked, version=3, quantiles="0.1,0.9"),
    }
