import gzip

import pytest

from spanfit.tables.formats import delimited, dialects, header_layout
from tests.tables.samples import read, records, refusal, scored

CLEAN = "name,size,café\nAnn Lee,1.5,3\nBob,-2,4\nCy,10.25,5\n"
EXPECTED = [
    {"name": "Ann Lee", "size": 1.5, "café": 3},
    {"name": "Bob", "size": -2, "café": 4},
    {"name": "Cy", "size": 10.25, "café": 5},
]


@pytest.fixture(autouse=True, params=["as rows", "in one block", "in many blocks"])
def _file_size(request, monkeypatch):
    """Every file is also read the way a large one is."""
    if request.param != "as rows":
        monkeypatch.setattr(delimited, "_SMALL_BYTES", 0)
        monkeypatch.setattr(delimited, "TAIL_ROWS", 1)
    if request.param == "in many blocks":
        monkeypatch.setattr(dialects, "BLOCK_BYTES", 40)


R_TABLE = '"name" "size" "café"\n"1" "Ann Lee" 1.5 3\n"2" "Bob" -2 4\n"3" "Cy" 10.25 5\n'
TWINS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": ' name   size café\n"Ann Lee"  1.5\t3\n Bob -2 4 \nCy 10.25   5',
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": 'name, size, café\n "Ann Lee" , "1.5", 3\nBob, -2, 4\nCy, 10.25, 5\n',
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("Bob", "  \nBob"),
    "empty rows": CLEAN.replace("Bob", ",,\nBob") + " , ,\n",
    "title": "Sales, by name\n\n" + CLEAN,
    "padded title": "Report,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,me\n" + CLEAN,
    "group names": "Who,What,\n" + CLEAN,
    "dashes": CLEAN.replace("Ann", ",-,-\nAnn"),
    "units": CLEAN.replace("Ann", ",m/s,kg\nAnn"),
    "questions": CLEAN.replace("Ann", 'Who?,How tall?,How many?\n"{""q"":1}",Q2,Q3\nAnn'),
    "row names": R_TABLE,
    "row names, commas": R_TABLE.replace(" ", ",").replace("Ann,", "Ann "),
    "row names, tabs": "name\tsize\tcafé\n4\tAnn Lee\t1.5\t3\n7\tBob\t-2\t4\n9\tCy\t10.25\t5\n",
    "totals": CLEAN + "Total,9.75,12\n",
    "joined files": CLEAN.replace("Bob", "name,size,café\nBob"),
    "joined and padded": CLEAN.replace("Bob", "name,size,café\nBob").replace(",", ", "),
    "joined with marks": CLEAN.replace("Cy", '\ufeff"name","size","café"\nCy'),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing commas in rows": "name,size,café\nAnn Lee,1.5,3,\nBob,-2,4,\nCy,10.25,5,\n",
    "pandas index": ",name,size,café\n7,Ann Lee,1.5,3\n1,Bob,-2,4\n2,Cy,10.25,5\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_file_as_people_save_it_equals_its_clean_twin(twin):
    assert records(TWINS[twin]) == EXPECTED
    assert records(TWINS[twin], read(CLEAN).columns) == EXPECTED


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('a,b\n5" nail,2\n3" nail,4\n', [['5" nail', 2], ['3" nail', 4]]),
        ('a,b\n"x\n\n""y"", z",\nw,1\n', [['x\n\n"y", z', None], ["w", 1]]),
        ("a,b\nx;y|z,1\nu;v|w,2\n", [["x;y|z", 1], ["u;v|w", 2]]),
        ("a;b\nx, y, z;1\nu, v, w;2\n", [["x, y, z", 1], ["u, v, w", 2]]),
        ("a\tb\tc\nx\t\t1\n\ty\t2\n", [["x", None, 1], [None, "y", 2]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("price\n1,5\n2,25\n3\n", [[1.5], [2.25], [3]]),
        ("name\nAnn Lee\nBob Ray\nCy Young\n", [["Ann Lee"], ["Bob Ray"], ["Cy Young"]]),
        ("full name\nAnn Lee\nBob Ray\n", [["Ann Lee"], ["Bob Ray"]]),
        ("start time\n2024-01-31 10:00\n", [["2024-01-31T10:00:00Z"]]),
        ('"weight"\n1 kg\n2 kg\n', [["1 kg"], ["2 kg"]]),
        ("floor area\n12\n13\n", [[12], [13]]),
        ('a\n1\n""\n3\n', [[1], [None], [3]]),
        ("a\n1\n\n3\n\n", [[1], [None], [3]]),
        ("f,n\nShell,5\nBP,4\nTotal,30\n", [["Shell", 5], ["BP", 4], ["Total", 30]]),
        ("op,n\nsum,5\nmax,4\nsum,9\n", [["sum", 5], ["max", 4], ["sum", 9]]),
        (",a\nx,1\ny,2\n", [["x", 1], ["y", 2]]),
        ("a,b\nx,u\na,b\ny,v\n", [["x", "u"], ["y", "v"]]),
        ("a,b,c,d\nx,u,p,q\na,b,r,s\n", [["x", "u", "p", "q"], ["a", "b", "r", "s"]]),
        ("0,1,2\n0,0,0\n0,1,2\n1,0,1\n", [[0, 0, 0], [0, 1, 2], [1, 0, 1]]),
        ('a\tb\n"x\t1\ny\t2\nz 5"\t3\nw\t4\n', [['"x', 1], ["y", 2], ['z 5"', 3], ["w", 4]]),
        ('a,b\n"x,1\ny 5",2\nw,4\n', [['"x', 1], ['y 5"', 2], ["w", 4]]),
        ('a\tb\n"x\t1\ny\t2\nw\t4\n', [['"x', 1], ["y", 2], ["w", 4]]),
        ('a\tb\n"Big" top\t1\ny\t"2"\nw\t4\n', [['"Big" top', 1], ["y", 2], ["w", 4]]),
        ('a,b\n"The "Best" Inn, Rye",1\nw,4\n', [['The "Best" Inn, Rye', 1], ["w", 4]]),
        ('a,b\n"5\\" bolt",1\n"7\\"",2\n"w",4\n', [['5" bolt', 1], ['7"', 2], ["w", 4]]),
        ('a,b\nv,0\n"5\\", wide",1\nw,4\n', [["v", 0], ['5", wide', 1], ["w", 4]]),
        ('a,b\n"x\n\\"y\\" \\\\",1\nw,4\n', [['x\n"y" \\', 1], ["w", 4]]),
        ('a,b\n"C:\\dir\\",1\n"\\""x\\"", y",4\n', [["C:\\dir\\", 1], ['\\"x\\", y', 4]]),
        ('a,b\nAnn,"1 High St\nRye, UK"\nw,x\n', [["Ann", "1 High St\nRye, UK"], ["w", "x"]]),
        ("[id],{b}\n1,2\n", [[1, 2]]),
    ],
)
def test_cells_that_resemble_structure_stay_cells(body, expected):
    assert [list(row.values()) for row in records(body)] == expected


@pytest.mark.parametrize(
    ("body", "names", "rows"),
    [
        ("5.1,3,a\n4.9,2,b\n", ["c1", "c2", "c3"], 2),
        ("1,,,\n1,2,3,4\n5,6,7,8\n", ["c1", "c2", "c3", "c4"], 3),
        ("low,red\nlow,blue\nhigh,red\n", ["c1", "c2"], 3),
        ("0,0,0\n0,1,1\n1,0,1\n1,1,0\n", ["c1", "c2", "c3"], 4),
        ("size,colour\nlow,blue\nhigh,red\n", ["size", "colour"], 2),
        ("country,2019,2020\nPeru,3.5,4\n", ["country", "2019", "2020"], 1),
        ("shop,Jan-24,Feb-24\nRye,3.5,4\n", ["shop", "Jan-24", "Feb-24"], 1),
        ('"a","b"\n"Fiat",1,2\n"Saab",3,4\n', ["c1", "a", "b"], 2),
        ("a b\nFiat 1.5 2\nSaab 3 4\n", ["c1", "a", "b"], 2),
        ("a,b\ntext,(kg)\nx,1.5\ny,2\n", ["a", "b"], 2),
        ("0,1,2,y\n0.5,0.1,3,1\n", ["0", "1", "2", "y"], 1),
        ("0,1,2\n0.5,0.1,3\n", ["0", "1", "2"], 1),
        ("a,a,a_2,\n1,2,3,x\n", ["a", "a_3", "a_2", "c4"], 1),
        ('"a""b",<b>,=1+1,^a.*$,*\n1,2,3,4,5\n', ['a"b', "<b>", "=1+1", "^a.*$", "*"], 1),
    ],
)
def test_the_header_is_told_from_data(body, names, rows):
    table = read(body)
    assert (table.frame.columns, len(table)) == (names, rows)


def test_guesses_about_the_layout_are_reported():
    assert "?header=true" in read("1,2\n3,4\n").warnings[0]
    assert "'Report'" in read(TWINS["padded title"]).warnings[0]
    assert "totals" in read(TWINS["totals"]).warnings[0]
    assert read(TWINS["joined files"]).warnings == [header_layout.SKIPPED_HEADER]
    assert "?charset=" in read(TWINS["cp1252"]).warnings[0]
    assert read(CLEAN).warnings == []


def test_overrides_settle_the_layout():
    assert records("7,9\n3,4\n", header=True) == [{"7": 3, "9": 4}]
    assert records("a,b\nc,d\n", header=False)[0] == {"c1": "a", "c2": "b"}
    assert records("1,2\n", columns=("x", "y")) == [{"x": 1, "y": 2}]
    assert records("a,b\n1,2\n", columns=("x", "y")) == [{"x": 1, "y": 2}]
    assert records("a:b\n1:2\n", separator=":") == [{"a": 1, "b": 2}]
    assert records("имя\nЯн\n".encode("cp1251"), charset="cp1251") == [{"имя": "Ян"}]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("a,b,c\n" + "1,2,3\n" * 20 + "\n4,5\n6,7,8\n", "ragged_row", "Line 23 "),
        ('a,b\n"x\ny",1\n2,3,4\n5,6\n', "ragged_row", "Line 4 "),
        ("a,b\n1,5,2\n3,5,4\n5,5,1\n", "ragged_row", "Line 2 "),
        ("a,b\n1,2,5\n2,3,5\n", "ragged_row", "Line 2 "),
        ("a,b\nx,oops\ny,1.5\nz,2.5\n", "mixed_column", "Line 2,"),
        ("a,b,c\n1,2\n3,4\n5,6\n", "ragged_row", "Line 2 "),
        ('a,b\n1,x\n2,"y\n3,z\n4,"w\n', "unclosed_quote", "Line 3 "),
        ('a,b\n1,x\n2,"cut of', "unclosed_quote", "Line 3 "),
        ("t\n\na,b\n" + "1.5,x\n" * 30 + "\noops,y\n", "mixed_column", "Line 35, column 'a'"),
        ("a,b\n" + "1.5,x\n" * 30 + "a,b\noops,y\n", "mixed_column", "Line 33, column 'a'"),
        (CLEAN.replace("\n", ""), "single_line", "--data-binary"),
        ("a,b\n", "empty_table", "no rows"),
        ("", "empty_table", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81\x8d", "unknown_format", "?charset="),
        (CLEAN.encode("utf-16-le"), "unknown_format", "?charset="),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(body, code, words):
    error = refusal(read, body)
    assert error.code == code
    assert words in error.detail


def test_a_late_cell_can_change_the_type_of_all():
    numbers = "a,b\n" + "1.0,10\n" * 30
    assert records(numbers + "2.5,007\n")[::30] == [{"a": 1, "b": "10"}, {"a": 2.5, "b": "007"}]


@pytest.mark.parametrize(
    ("body", "skip"),
    [
        ("a,b\n1,1\n7,8\n", 1),
        ("Run 5,2024\n\na,b\n7,8\n", 2),
        ("Report\na,b\nkg,2\n7,8\n", 2),
        ("Some; notes\n" * 150 + "a,b\n7,8\n", 150),
    ],
)
def test_skipped_lines_may_be_above_or_below_the_header(body, skip):
    assert records(body, skip=skip) == [{"a": 7, "b": 8}]
    assert records(body, skip=skip + 1, header=False) == [{"c1": 7, "c2": 8}]


def test_bad_lines_are_named_together_and_can_be_skipped():
    body = "a,b\n" + "1,2\n1,2\n3\n" * 25 + '4,"x\n5,6\n'
    detail = refusal(read, body).detail
    assert "Line 4 " in detail
    assert f"line {', '.join(map(str, range(7, 62, 3)))}. " in detail
    table = read(body, bad_lines="skip")
    assert table.frame.rows() == [(1, 2)] * 50 + [(5, 6)]
    assert "Skipped 26 bad line(s): 4, 7, " in table.warnings[0]


def test_each_row_of_a_file_to_score_gets_an_answer():
    body, empty = "a,b\n1,2\n,\n\n3,4\n5,6\n,\n", [None, None]
    assert scored(body, read(body).columns) == [[1, 2], empty, [3, 4], [5, 6], empty]


def test_the_index_of_joined_frames_is_left_out():
    assert read(",a\n0,5\n1,6\n0,7\n1,8\n").frame.columns == ["a"]


@pytest.mark.parametrize(
    "body",
    [
        '"logger","site","model","7"\na,b\nm,kg\n1.5,2\n3.5,4\n',
        "# one, two\n# by a program\na,b\n1.5,2\n3.5,4\n",
        "a,b\n3,1.5,2\n7,3.5,4\n",
        "a b\n3 1.5 2\n7 3.5 4\n",
    ],
)
def test_wide_titles_and_the_row_numbers_of_a_subset_are_left_out(body):
    assert records(body) == [{"a": 1.5, "b": 2}, {"a": 3.5, "b": 4}]


def test_r_escapes_its_quotes_between_spaces():
    body = '"a" "b"\n"1" "5\\" bolt" 2\n"2" "x" 3\n'
    assert records(body) == [{"a": '5" bolt', "b": 2}, {"a": "x", "b": 3}]
