"""A made-up table for a first visit, with something to learn."""

import numpy as np
import polars as pl

NAME = "sample-tickets"
ROWS = 3000
_CHANNEL_RISK = {"email": 0.8, "chat": -0.9, "phone": -1.6}


def table() -> bytes:
    """Support tickets, and whether each was escalated."""
    rng = np.random.default_rng(0)
    channel = rng.choice(list(_CHANNEL_RISK), ROWS)
    waited, replies = rng.gamma(2, 6, ROWS).round(1), rng.poisson(2.5, ROWS)
    years = rng.integers(0, 12, ROWS)
    risk = np.array([_CHANNEL_RISK[each] for each in channel]) + 0.25 * waited + 0.9 * replies
    escalated = risk - 0.3 * years + rng.logistic(size=ROWS) > 4.5
    columns = {
        "ticket": [f"T{number:04}" for number in range(ROWS)],
        "channel": channel,
        "hours_waited": waited,
        "replies": replies,
        "years_a_customer": years,
        "escalated": np.where(escalated, "Yes", "No"),
    }
    return pl.DataFrame(columns).write_csv().encode()
