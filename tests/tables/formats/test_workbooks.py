import io
import zipfile

import pytest
import xlsxwriter

from tests.tables.samples import FILES, read, records, refusal, scored, workbook


def formatted(cells, number_format):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("R&D")
        sheet.write_column(1, 2, ["v", *cells], book.add_format({"num_format": number_format}))
    return file.getvalue()


@pytest.mark.parametrize("number_format", [9, 10, "0.0%;[Red]-0.0%"])
def test_a_percentage_is_the_same_from_a_sheet_and_from_csv(number_format):
    sheet, text = formatted([0.45, 0.07], number_format), "v\n45%\n7%\n"
    for learnt in (sheet, text):
        columns = read(learnt).columns
        for body in (sheet, text):
            assert records(body) == records(body, columns) == [{"v": 45}, {"v": 7}]
            assert scored(body, columns) == [[45], [7]]


def test_a_column_of_fractions_and_a_written_percent_sign_are_not_scaled():
    assert scored(formatted([0.45], 9), read("v\n0.5\n").columns) == [[0.45]]
    assert scored(formatted([45], '0"%"'), read("v\n50%\n").columns) == [[45]]


def test_a_fraction_whose_format_is_unknown_is_no_percentage():
    source, file = zipfile.ZipFile(io.BytesIO(formatted([0.45], 9))), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in set(source.namelist()) - {"xl/styles.xml"}:
            archive.writestr(name, source.read(name))
    assert refusal(scored, file.getvalue(), read("v\n50%\n").columns).code == "ambiguous_number"


@pytest.mark.parametrize(
    ("hours", "number_format"),
    [([8.75, 26.75], "[h]:mm:ss"), ([1, 2], 46), ([1, 2000], "[h]:mm"), ([1, 2, 30], "h:mm")],
)
def test_durations_are_seconds(hours, number_format):
    body = formatted([hour / 24 for hour in hours], number_format)
    assert records(body) == [{"v": hour * 3600} for hour in hours]
    assert scored("v\n1:30:00\n", read(body).columns) == [[5400]]


def test_units_and_notes_are_skipped():
    table = [["name", "age", "kg"], ["Ann", 30, 61.5], ["Bob", 41, 80.5], ["Cy", 52, 70.5]]
    notes = [["Some"], [None, "people write"], [None, None, "down here"]]
    body = workbook(data=[table[0], [None, "years", "kilos"], *table[1:], *notes])
    assert records(body) == records(workbook(data=table))
    assert len(read(body, skip=1, skip_footer=4)) == 2


def test_an_empty_row_gets_an_answer():
    body = workbook(data=[["a", "b"], [1, 2], [], [3, 4]])
    assert scored(body, read(body).columns) == [[1, 2], [None, None], [3, 4]]


def test_an_xls_is_read_but_not_taken_at_its_word_for_percentages():
    body = (FILES / "stock.xls").read_bytes()
    row = {"share": 0.45, "day": "2024-01-13", "wait": 129_600, "code": "0123", "price": 1.25}
    assert records(body) == [row | {"sold": True}]
    assert scored(body, read("price\n2.5\n").columns) == [[1.25]]
    assert refusal(scored, body, read("share\n50%\n").columns).code == "ambiguous_number"


@pytest.mark.parametrize("shown", [1, 2])
def test_only_the_cells_that_are_shown_in_percent_are_scaled(shown):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["v", 45, 45, 45])
        sheet.write_column(1, 0, [0.45] * shown, book.add_format({"num_format": "0%"}))
    assert records(file.getvalue()) == [{"v": 45}] * 3


def test_a_duration_in_seconds_is_not_taken_for_hours_or_minutes():
    columns = read("v\n26:45\n").columns
    assert "h:mm or m:ss" in refusal(scored, formatted([1.5], "[h]:mm"), columns).detail


def test_a_document_that_is_no_workbook_is_not_called_damaged():
    sheet = (FILES / "stock.xls").read_bytes()
    bodies = [sheet.replace("Workbook".encode("utf-16-le"), "Contents".encode("utf-16-le"))]
    for parts in (["[Content_Types].xml", "word/document.xml"], ["mimetype", "content.xml"]):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name in parts:
                archive.writestr(name, "application/vnd.oasis.opendocument.text")
        bodies.append(file.getvalue())
    for body in bodies:
        assert "no workbook" in refusal(read, body).detail
    assert refusal(read, sheet[:700]).code == "damaged_file"


def test_leading_zeros_that_a_sheet_shows_are_kept_as_from_csv():
    sheet, text = formatted([1234, 98765, 7], "00000"), "v\n01234\n98765\n00007\n"
    codes = [{"v": "01234"}, {"v": "98765"}, {"v": "00007"}]
    assert records(sheet) == records(sheet, read(text).columns) == codes
    numbers = read("v\n1234\n").columns
    assert records(sheet, numbers) == [{"v": 1234}, {"v": 98765}, {"v": 7}]
    assert scored(sheet, numbers) == [[1234], [98765], [7]]
    assert records(formatted([1.5, 2], "00")) == [{"v": 1.5}, {"v": 2}]
