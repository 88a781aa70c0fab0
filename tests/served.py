"""Small models to predict with. Each is trained once for a service, and never changed."""

from functools import cache

import numpy as np

ROWS = [{"z": 3, "a": "red", "m": 1.5}, {"z": 40, "a": "blue", "m": -0.5}]
COSTS = {"false_positive": 1, "false_negative": 9}
SPECS = {
    "words": {"target": "word"},
    "costly": {"target": "warm", "features": ["z", "m"], "costs": COSTS},
    "digits": {"target": "digit"},
    "amounts": {"target": "amount"},
    "pairs": {"target": ["amount", "double"]},
    "flags": {"target": ["large", "warm"]},
    "numeric": {"target": "word", "features": ["z", "m"]},
    "corners": {"target": "digit", "algorithm": "cc2"},
}


def table(rows=400):
    generator = np.random.default_rng(0)
    colours = generator.choice(["red", "blue", "grün"], rows).tolist()
    drawn = zip(generator.integers(0, 50, rows).tolist(), colours, generator.normal(size=rows))  # noqa: B905
    return [
        {"z": z, "a": a, "m": round(m.item(), 3), "word": "Yes" if z > 25 else "No"}
        | {"digit": z // 17, "amount": z + m.item(), "double": 2 * z - m.item()}
        | {"large": int(z > 25), "warm": int(a == "red")}
        for z, a, m in drawn
    ]


@cache
def served(service, kind):
    """The name of a model whose features are z, a and m, unless its spec says otherwise."""
    name = f"served-{kind}"
    service.upload(name, table())
    service.train(name, **{"features": ["z", "a", "m"], **SPECS[kind]})
    return name
