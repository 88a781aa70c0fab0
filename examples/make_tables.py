"""Writes the tables of the README and the recipes. Every row is made up."""

import csv
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

Row = dict[str, object]

CONTRACT_RISK = {"monthly": 3.0, "yearly": -2.5, "two-year": -5.0}
SHOP_DEMAND = {"harbour": 40, "station": 120}
WEEKDAY_DEMAND = (0.8, 0.8, 0.9, 1.0, 1.3, 1.6, 0.6)
MERCHANT_RISK = {"groceries": -1.5, "fuel": -0.5, "travel": 0.5, "electronics": 1.5}
SUBJECTS = {
    "billing": ("my invoice", "the refund", "my card payment", "the monthly charge", "a receipt"),
    "delivery": ("my parcel", "the courier", "the tracking link", "my shipment", "the package"),
    "accounts": ("my password", "the login code", "my username", "signing in", "my profile"),
    "technical": ("the app", "the router", "the latest update", "my connection", "the screen"),
}
OPENINGS = ("", "Hello, ", "Hi team. ", "URGENT: ", "Good morning, ", "Sorry to write again, but ")
COMPLAINTS = (
    "something is wrong with {}",
    "I need help with {}",
    "I have had trouble with {} since Monday",
    "who can I ask about {}?",
    "nobody has answered me about {}",
)


def customer(number: int, rng: Generator) -> Row:
    """New customers leave, and so do those who pay much and have had to call for help."""
    contract = str(rng.choice(list(CONTRACT_RISK), p=[0.55, 0.25, 0.2]))
    tenure, charge, calls = rng.integers(1, 73), rng.uniform(20, 120), rng.poisson(1.2)
    risk = CONTRACT_RISK[contract] + 9 * np.exp(-tenure / 15) + calls * (charge - 45) / 14 - 5.5
    return {
        "customer": f"C{number:05}",
        "tenure": tenure,
        "contract": contract,
        "charge": "" if rng.random() < 0.02 else f"{charge:.2f}",
        "support_calls": calls,
        "Churn": "Yes" if risk + rng.logistic() > 0 else "No",
    }


def sales(day: date, shop: str, rng: Generator) -> Row:
    """The more a shop sells, the more its sales vary."""
    promotion = rng.random() < 0.15
    season = 1 + 0.25 * np.sin(2 * np.pi * day.timetuple().tm_yday / 365)
    mean = SHOP_DEMAND[shop] * WEEKDAY_DEMAND[day.weekday()] * season * (1.5 if promotion else 1)
    sold = rng.poisson(mean * rng.gamma(100, 0.01))
    return {"date": day, "shop": shop, "promotion": "yes" if promotion else "no", "sold": sold}


def ticket(number: int, rng: Generator) -> Row:
    """One in twenty was filed under a team at random."""
    team = str(rng.choice(list(SUBJECTS)))
    text = rng.choice(OPENINGS) + rng.choice(COMPLAINTS).format(rng.choice(SUBJECTS[team]))
    filed = rng.choice(list(SUBJECTS)) if rng.random() < 0.05 else team
    return {"ticket": f"T{number:04}", "text": text, "team": filed}


def payment(number: int, rng: Generator) -> Row:
    """About two in a hundred are fraud."""
    merchant = str(rng.choice(list(MERCHANT_RISK), p=[0.45, 0.25, 0.15, 0.15]))
    amount, hour, abroad = rng.lognormal(3.5, 1), rng.integers(24), rng.random() < 0.1
    risk = MERCHANT_RISK[merchant] + 1.3 * np.log(amount) + 2.5 * (hour < 5) + 2.5 * abroad - 10.7
    return {
        "payment": f"P{number:04}",
        "amount": f"{amount:.2f}",
        "merchant": merchant,
        "hour": hour,
        "abroad": int(abroad),
        "fraud": int(risk + rng.logistic() > 0),
    }


def spirals() -> Iterable[Row]:
    """Lang and Witbrock's two spirals, of three turns each."""
    for step, (arm, sign) in product(range(97), (("a", 1), ("b", -1))):
        angle, radius = step * np.pi / 16, sign * 6.5 * (104 - step) / 104
        x, y = radius * np.sin(angle), radius * np.cos(angle)
        yield {"x": f"{x:.3f}", "y": f"{y:.3f}", "arm": arm}


def write(name: str, rows: list[Row]) -> None:
    with (Path(__file__).parent / f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


def main() -> None:
    rng = np.random.default_rng(0)
    customers = [customer(number, rng) for number in range(1200)]
    write("churn", customers[:1000])
    write("new-customers", customers[1000:])

    days = [date(2024, 1, 1) + timedelta(days=n) for n in range(731 + 56)]
    demand = [sales(day, shop, rng) for day, shop in product(days, SHOP_DEMAND)]
    write("demand", demand[: 2 * 731])
    write("next-weeks", demand[2 * 731 :])

    payments = [payment(number, rng) for number in range(4000)]
    write("payments", payments[:3000])
    write("new-payments", payments[3000:])

    write("tickets", [ticket(number, rng) for number in range(600)])
    write("spirals", list(spirals()))


if __name__ == "__main__":
    main()
