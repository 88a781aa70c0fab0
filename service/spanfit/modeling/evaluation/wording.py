"""Figures and names, as a reason gives them."""

from collections.abc import Sequence

MOST_DIGITS = 12


def distinct_figures(one: float, other: float) -> tuple[str, str]:
    """With four digits, or as many as it takes to tell them apart."""
    for digits in range(4, MOST_DIGITS + 1):
        first, second = (_figure(value, digits) for value in (one, other))
        if first != second:
            return first, second
    return _figure(one, 4), _figure(other, 4)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(repr, names[:3])) + more


def _figure(value: float, digits: int) -> str:
    is_long = 10 ** (digits - 1) <= abs(value) < 10**MOST_DIGITS
    return f"{value:,.0f}" if is_long else f"{value:,.{digits}g}"
