"""Weka's ARFF: a list of attributes, then comma-separated rows."""

import re
from collections.abc import Sequence

from spanfit.errors import UnparsableError
from spanfit.limits import MEGABYTE
from spanfit.tables.formats.delimited import delimited_grid
from spanfit.tables.formats.dialects import Dialect
from spanfit.tables.formats.grid import Grid, damaged
from spanfit.tables.formats.header_layout import HeaderLayout
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.temporary import Data

_HEAD_BYTES = 16 * MEGABYTE
_DATA = re.compile(rb"^[ \t]*@data\b.*", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|([^\s{]+))""",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_QUOTE = re.compile(rb"""^(?!%)[^'"\n]*(['"])""", re.MULTILINE)
_SPARSE_ROW = re.compile(rb"(?:\s|%.*)*+\{")


def read_arff(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    head = data[:_HEAD_BYTES]
    start = _DATA.search(head)
    header = data[: start.end()].decode() if start else ""
    names = [re.sub(r"\\(.)", r"\1", "".join(name)) for name in _ATTRIBUTE.findall(header)]
    if not start or not names:
        raise damaged("ARFF", "it has no @attribute lines followed by @data")
    if _SPARSE_ROW.match(head, start.end()):
        raise UnparsableError("sparse_arff", "Sparse ARFF is not read. Save it dense, or as CSV.")
    quote = _FIRST_QUOTE.search(head, start.end())
    dialect = Dialect(options.separator or ",", quote[1].decode() if quote else "'", "\\", "%")
    layout = HeaderLayout(header.count("\n") + 1, names, [], skip_footer=options.skip_footer)
    return delimited_grid(data, dialect, layout, options, DecimalHints("."))
