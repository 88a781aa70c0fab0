"""A shop's orders, and the calls of live traffic."""

import numpy as np

from tests.service import ok


def orders(count, start=0, *, shift=0.0, flipped=False):
    """Whether an order is returned depends on its size and its colour."""
    random = np.random.default_rng([start, count])
    sizes, colours = random.normal(size=count), random.choice(["red", "blue", "grün"], count)
    chances = 1 / (1 + np.exp(-3 * sizes - (colours == "red")))
    returned = (random.random(count) < chances) ^ flipped
    return [
        {
            "order": start + at,
            "size": round(float(sizes[at] + shift), 6),
            "colour": str(colours[at]),
        }
        | {"buyer": f"buyer-{start + at}@example.com", "fate": "Back" if returned[at] else "Kept"}
        for at in range(count)
    ]


def only(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def requests(rows):
    return [{name: value for name, value in row.items() if name != "fate"} for row in rows]


class Shop:
    """A model that captures its requests, and a dataset of the same name."""

    def __init__(self, service, name, rows=None, *, id=None, spec=None, **capture):
        self.service, self.name, self.path = service, name, f"/v1/models/{name}"
        service.upload(name, rows or orders(300), **({"id": id} if id else {}))
        self.spec = {"target": "fate", "features": ["size", "colour"], **(spec or {})}
        self.train()
        self.capture(**capture)

    def train(self, **spec):
        return self.service.train(self.name, **self.spec | spec)

    def capture(self, **settings):
        return ok(self.service.put(f"{self.path}/capture", json={"id": "order", **settings}))

    def predict(self, rows, **query):
        return self.service.predict(self.name, requests(rows), **query)

    def tell(self, rows):
        body = {"content": rows} if isinstance(rows, str) else {"json": only(rows, "order", "fate")}
        return ok(self.service.post(f"{self.path}/outcomes", **body))

    def performance(self, by="version", **query):
        return self.service.read(f"{self.path}/performance", by=by, **query)["items"]

    def counts(self):
        return {row["version"]: (row["predictions"], row["outcomes"]) for row in self.performance()}

    def captured(self):
        """Oldest first."""
        return self.service.read(f"{self.path}/capture/rows", limit=10_000)["rows"][::-1]

    def dataset(self):
        return self.service.read(f"/v1/datasets/{self.name}/rows")["rows"]
