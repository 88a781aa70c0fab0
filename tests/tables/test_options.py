from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema


def test_a_query_becomes_options():
    query = ReadOptionsSchema().load({"separator": "tab", "header": "false", "text": "zip, code"})
    assert ReadOptions.from_query(query | {"wait": 3}, "latin-1") == ReadOptions(
        separator="\t", header=False, text=("zip", "code"), charset="latin-1"
    )


def test_a_query_is_checked():
    assert set(ReadOptionsSchema().validate({"format": "xml", "decimal": "x"})) == {
        "format",
        "decimal",
    }
