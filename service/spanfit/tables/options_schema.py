"""The query parameters of every route that reads a table."""

import marshmallow as ma
from marshmallow import validate

from spanfit.tables.formats.detection import FORMATS
from spanfit.tables.options import SEPARATOR_NAMES, SEPARATORS


def _option(description: str, check: validate.Validator | None = None) -> ma.fields.String:
    return ma.fields.String(validate=check, metadata={"description": description})


def _count(description: str) -> ma.fields.Integer:
    check = validate.Range(0, 1_000)
    return ma.fields.Integer(validate=check, metadata={"description": description})


class ReadOptionsSchema(ma.Schema):
    format = _option("The format, if not the one that the bytes show.", validate.OneOf([*FORMATS]))
    separator = _option(
        "What separates fields, as the character or its name. `space` means runs of spaces.",
        validate.OneOf([*SEPARATOR_NAMES, *SEPARATORS]),
    )
    decimal = _option("The decimal mark.", validate.OneOf([".", ","]))
    header = ma.fields.Boolean(metadata={"description": "Whether the first row names the columns."})
    columns = _option("Names for the columns, in order, separated by commas.")
    skip = _count("How many lines at the top are no data, apart from the header.")
    skip_footer = _count("How many lines at the end are no data.")
    bad_lines = _option(
        "Whether to refuse or skip lines with too few or too many fields, or an open quote.",
        validate.OneOf(["refuse", "skip"]),
    )
    missing = _option("More spellings of a missing value, separated by commas, such as `-200`.")
    sheet = _option("A workbook's sheet, by name or by number from 1, or a zip's file.")
    date_format = _option("How dates are written, in strftime notation, such as `%d/%m/%Y`.")
    zones = _option("What zones' names mean, such as `IST=Asia/Kolkata`, separated by commas.")
    dates = _option("Columns of numbers that are dates, separated by commas.")
    numbers = _option("Columns that look like codes but are numbers, separated by commas.")
    text = _option("Columns to keep as text, separated by commas.")
    charset = _option("The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
