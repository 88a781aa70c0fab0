"""Currencies and other units that are written beside a number."""

import re

import polars as pl

# Codes that are also words or brands, such as TOP or AMD, are left out.
_CODES = (
    "USD|EUR|JPY|GBP|CNY|RMB|AUD|CAD|CHF|HKD|SGD|SEK|KRW|NOK|NZD|INR|MXN|TWD|ZAR|BRL|DKK|PLN|THB|"
    "ILS|IDR|CZK|AED|TRY|HUF|CLP|SAR|PHP|MYR|COP|RUB|RON|ARS|UAH|EGP|NGN|KES|PKR|VND|kr|zł|Kč|"
    "Rs|Rp|TL"
)
# A currency in letters: R$ or US$, or a code that a space sets apart from the number.
CURRENCY = rf"\b[A-Z]{{1,3}}\$|\b(?:{_CODES}|Fr)\.|\b(?:{_CODES})\s|\s?(?:{_CODES})\b\.?|[円元]"
JOINED_CURRENCY = rf"\b(?:{_CODES}|RM)"  # USD12.50, but not the code CAD001
_UNIT = rf"{CURRENCY}|{JOINED_CURRENCY}|[\p{{Sc}}%]"
# These count only if most of a column has them.
_RARER = re.compile(
    "BGN|ISK|RSD|HRK|QAR|KWD|BHD|OMR|JOD|MAD|TND|DZD|GHS|UGX|TZS|XOF|XAF|BDT|LKR|NPR|KZT|PEN|UYU|"
    "RM|S/|K[Ss]hs?|Tk|Bs|Gs|Dhs?|S?Fr|Kr|lei|Ft|din|kn|[Ee]uros?|лв|руб|грн|원"  # noqa: RUF001
)
_DIGITS = r"-?\d(?:[\d.,'\s]*\d)?"
_AMOUNT = re.compile(rf"[-+(]*([^\d\s(+-]{{0,5}}?)\.?\s?{_DIGITS}\s?([^\d\s)]{{0,6}}?)\.?\)?")
_CENTS, _GROUPED = r"[0-9][.,][0-9]{2}\b|[0-9][ ,][0-9]{3}\b", r"[0-9][ ,.][0-9]{3}[.,][0-9]{2}\b"
_ANY_CODE = re.compile("[A-Z]{3}")
_DIAGNOSIS = r"^R[0-9]{2}(?:\.[0-9]+)?$"
_MONEY_NAME = re.compile(r"price|amount|cost|total|balance|salary|revenue|fees?\b|paid", re.I)


def units_in(cells: pl.Series) -> pl.Series:
    """The distinct currencies or percent signs, in the order in which they occur."""
    units = cells.str.extract(_UNIT, 0).drop_nulls()
    return units.str.strip_chars(". \xa0").unique(maintain_order=True)


def first_unit(cells: pl.Series) -> str:
    rows = cells.str.contains(_UNIT).arg_true()  # far cheaper than extracting from each
    return units_in(cells[rows[:1]])[0] if len(rows) else ""


def rarer_unit(name: str, cells: pl.Series, are_numbers: bool) -> str:
    """What `units_in` would miss in a new column: R 12.50 or $5 USD, but not the code A 12."""
    if not (match := _AMOUNT.fullmatch(cells[0])) or not any(match.groups()):
        return ""
    before, after = match.groups()
    if not (are_numbers or _is_currency(name, before, after, cells)):
        return ""
    is_shared = cells.str.contains(after or before, literal=True).sum() * 2 > len(cells)
    return f"{before} {after}".strip() if is_shared else ""


def _is_currency(name: str, before: str, after: str, cells: pl.Series) -> bool:
    if before and after:
        return before == "$" and bool(re.fullmatch(_CODES, after))
    is_named, is_listed = _MONEY_NAME.search(name), _RARER.fullmatch(before or after)
    if (is_listed and after) or (is_named and (is_listed or before == "R")):
        return True
    if is_listed or (before == "R" and not cells.str.contains(_DIAGNOSIS).all()):
        return cells.str.contains(_CENTS).any()
    # Any other word needs more to show for it, since V 1.10 is no amount.
    is_word = before.isalpha() and before[0].isupper() if before else _ANY_CODE.fullmatch(after)
    return bool(is_word) and cells.str.contains(_CENTS if is_named else _GROUPED).any()
