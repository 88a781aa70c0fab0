"""Any table, written in any format by that format's usual writer, reads back the same."""

import csv
import gzip
import io
import json
import unicodedata
from contextlib import suppress
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanfit.errors import SpanfitError
from spanfit.tables.chunks import decode_chunks, encode_chunk
from spanfit.tables.formats import delimited
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.writing import to_csv, to_parquet, to_records
from tests.tables.samples import parquet, read, records, workbook

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

_inner = st.text(
    st.characters(exclude_categories=["C"]) | st.sampled_from(",;|\t\n\"' %"), max_size=6
)
KINDS = [
    st.integers(-(10**14), 10**14),
    st.floats(-1e200, 1e200, allow_subnormal=False).map(lambda number: float(f"{number:.15g}")),
    st.booleans(),
    st.dates(date(1901, 1, 1), date(2200, 1, 1)),
    _inner.map(lambda text: unicodedata.normalize("NFC", f"w{text}z")),
]


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4))
    cells = {f"col {i}": kind | st.none() for i, kind in enumerate(kinds)}
    rows = draw(st.lists(st.fixed_dictionaries(cells), min_size=1, max_size=8))
    return [{"n": n} | {name: row[name] for name in cells} for n, row in enumerate(rows)]


def as_lists(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def as_json(rows):
    return json.loads(json.dumps(rows, default=str))


def as_text(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    spelt = [[json.dumps(c) if isinstance(c, bool) else c for c in row] for row in as_lists(rows)]
    csv.writer(text, **dialect).writerows(spelt)
    return text.getvalue().encode(encoding)


def as_arff(rows):
    def spell(cell):
        if isinstance(cell, str):
            return "'" + cell.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
        return "?" if cell is None else json.dumps(cell)

    header = "".join(f"@attribute '{name}' string\n" for name in rows[0])
    lines = (",".join(map(spell, row.values())) for row in as_json(rows))
    return f"@relation r\n{header}@data\n" + "\n".join(lines)


WRITERS = {
    "csv": as_text,
    "quoted csv": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "tsv in utf-16": lambda rows: as_text(rows, "utf-16", delimiter="\t"),
    "gzipped pipes": lambda rows: gzip.compress(as_text(rows, delimiter="|")),
    "json": lambda rows: json.dumps(as_json(rows)),
    "json lines": lambda rows: "\n".join(map(json.dumps, as_json(rows))),
    "parquet": lambda rows: parquet(pl.DataFrame(rows)),
    "xlsx": lambda rows: workbook(data=as_lists(rows)),
    "arff": as_arff,
}


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(rows=tables())
def test_a_table_survives_its_format(name, rows):
    assert records(WRITERS[name](rows)) == as_json(rows)


@seeded
@given(rows=tables())
def test_a_table_survives_storage_and_export(rows):
    table = read(as_text(rows))
    stored = decode_chunks([encode_chunk(table.frame)], table.columns)
    assert (
        to_records(stored)
        == records(to_csv(stored))
        == records(to_parquet(stored))
        == as_json(rows)
    )


def outcome(body, action):
    try:
        return action(body)
    except SpanfitError as error:
        return error.detail


@settings(seeded, max_examples=200)
@given(
    st.lists(
        st.sampled_from(['"', ",", ",", "\n", "\n", "\r\n", " ", "1", "x", '"y"']), max_size=14
    )
)
def test_both_tokenisers_agree_on_any_text(pieces):
    body = "a,b\nw,z\n" + "".join(pieces)
    small = outcome(body, lambda text: records(text, separator=",", text=("a", "b")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_SMALL_BYTES", 0)
        assert outcome(body, lambda text: records(text, separator=",", text=("a", "b"))) == small


@pytest.mark.parametrize("name", ["csv", "json", "arff", "xlsx", "parquet"])
@seeded
@given(rows=tables(), where=st.floats(0, 1), junk=st.binary(max_size=3))
@pytest.mark.faults
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, rows, where, junk):
    body = WRITERS[name](rows)
    body = body.encode() if isinstance(body, str) else body
    reader = CellReader(read(body).columns)
    cut = int(where * len(body))
    for action in (read, reader.read):
        with suppress(SpanfitError):  # any other exception fails the test
            action(body[:cut] + junk + body[cut + 1 :])
