"""Codes, versions and phone numbers, which could pass for numbers and would lose their spelling."""

import re

import polars as pl

from spanfit.tables.parsing.words import CellError

PADDED = r"^0[0-9]{1,3}\.[0-9]+$"  # 038.9. Amounts are padded wider
_VERSION = r"[0-9]+(?:\.[12]?[0-9])?"
_VERSIONS = re.compile(rf"{_VERSION}(?: {_VERSION})*+")
_ODD_NUMBER = re.compile(r"E[0-9]|\+[0-9]{10}")
_DOTTED = r"^[0-9]{1,3}(?:\.[0-9]{1,3})+(?:[-+]?[a-zA-Z][\w.]*)?$"
_VERSION_NAME = re.compile(r"version|firmware|(?<![a-z])(?:sem)?ver(?![a-z])", re.IGNORECASE)
_GLANCE, _FEW_VERSIONS = 200, 30


def may_be_codes(cells: pl.Series) -> bool:
    """A glance at the first strings, which spares most columns of numbers a closer look."""
    some = set((cells.drop_nulls() if cells.has_nulls() else cells).head(_GLANCE).to_list())
    text = " ".join(some)
    may_be_versions = len(some) <= _FEW_VERSIONS and "." in text and _VERSIONS.fullmatch(text)
    return bool(may_be_versions or _ODD_NUMBER.search(text))


def first_code(cells: pl.Series) -> str | None:
    """A cell that is spelt as no program spells a number."""
    cells = cells.drop_nulls()
    if cells.str.starts_with("-").any():
        return None
    is_code = cells.str.contains(rf"{PADDED}|^[0-9]{{2,}}E[0-9]+$|^\+[0-9]{{10,}}$")
    if cells.str.contains(r"^[0-9]+E[0-9]+$").all():
        is_code |= True
    # A program drops every final zero or keeps them all, so 3.9 and 3.10 are versions.
    elif cells.str.contains(f"^{_VERSION}$").all() and cells.str.contains(r"\.[1-9]$").any():
        is_code |= cells.str.contains(r"\.[12]0$")
    return cells.filter(is_code)[0] if is_code.any() else None


def are_versions(name: str, cells: pl.Series) -> bool:
    """Whether 10.10.10 and 1.2.10 are no dates. Raises CellError if they may be either."""
    is_dotted = cells.str.contains(_DOTTED)
    if is_dotted.sum() * 2 <= cells.count():
        return False
    cells = cells.set(~is_dotted.fill_null(False), None)
    if _VERSION_NAME.search(name):
        return True
    if cells.str.contains(r"\b0[0-9]").any():  # only dates are padded
        return False
    if cells.str.contains(r"\b0\b|\.[0-9]$").any():  # no date has a part of 0, or such a year
        return True
    rows = cells.str.contains(r"\b[0-9]\b").arg_true()
    if rows.is_empty() or cells.str.contains(r"^(?:2[5-9]|3[01])\.").any():  # a month's last days
        return False
    problem = f"may be a version or a date. Pass ?text={name} or ?dates={name} to say which."
    raise CellError(rows[0], cells[rows[0]], problem, "ambiguous_date")
