"""Codes, versions and phone numbers, which could pass for numbers and would lose their spelling."""

import re

import polars as pl

PADDED = r"^0[0-9]{1,3}\.[0-9]+$"  # 038.9. Amounts are padded wider
_VERSION = r"[0-9]+(?:\.[12]?[0-9])?"
_VERSIONS = re.compile(rf"{_VERSION}(?: {_VERSION})*+")
_ODD_NUMBER = re.compile(r"E[0-9]|\+[0-9]{10}")
_GLANCE, _FEW_VERSIONS = 200, 30


def may_be_codes(cells: pl.Series) -> bool:
    """A glance at the first strings, which spares most columns of numbers a closer look."""
    some = set((cells.drop_nulls() if cells.has_nulls() else cells).head(_GLANCE).to_list())
    text = " ".join(some)
    are_versions = len(some) <= _FEW_VERSIONS and "." in text and _VERSIONS.fullmatch(text)
    return bool(are_versions or _ODD_NUMBER.search(text))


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
