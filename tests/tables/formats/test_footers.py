import pytest

from tests.tables.samples import read, records, refusal

HEADER, ROWS = "name,stage,amount\n", "Acme,Won,100\nBolt,Lost,250\nCore,Won,75\n"


@pytest.fixture(params=[1, 1_000], ids=["small", "large"])
def table(request):
    return HEADER + ROWS * request.param


@pytest.mark.parametrize(
    "footer",
    [
        "\n\nPipeline report\nMade by: A Person\nExample Ltd\nConfidential\n",
        ",,\nPipeline report,,\n,,\n,,\n",
        "(3 rows)\n",
        "\n(3 rows affected)\n\nCompletion time: 2024-01-13\n",
        "Source: the registry, 2024",
        "* provisional,,\n",
        "```\n",
        "Notes\n1. Amounts are in euros\n",
        "\nGenerated on,2024-01-31\n",
        "\nCopyright 2024, Example Ltd, Rye\n",
    ],
)
def test_notes_below_the_table_are_skipped_and_reported(table, footer):
    assert read(table + footer).frame.equals(read(table).frame)
    assert "below the table" in read(table + footer).warnings[0]


@pytest.mark.parametrize(
    "last", ["Dune,,\n", "\nDune,Won,5\n", '"Dune\n\nSource: x",Won,5\n', "Dune,,\n\nA note\n"]
)
def test_a_last_row_that_is_data_stays(table, last):
    assert len(read(table + last)) == len(read(table)) + 1


@pytest.mark.parametrize("last", ["Dun", "Dune,Wo", "Dune Ltd\n"])
def test_a_file_that_was_cut_short_is_still_refused(table, last):
    assert refusal(read, table + last).code == "ragged_row"


def test_a_bad_cell_in_the_last_row_is_no_note(table):
    assert refusal(read, table + "Dune,Won,75\nEcho,Won,lots\n").code == "mixed_column"


def test_the_caller_can_say_how_long_the_footer_is(table):
    body = table + "\nMean,all,141.7\nMost,all,250\n\n"
    for lines in (2, 3):
        assert read(body, skip_footer=lines).frame.equals(read(table).frame)
    assert len(read(table + "Note: x,,\n", skip_footer=0)) == len(read(table)) + 1


def test_the_output_of_a_database_is_a_table():
    body = " name | n \n------+---\n Ann  | 1\n Bob  | 2\n(2 rows)\n\n"
    assert records(body) == [{"name": "Ann", "n": 1}, {"name": "Bob", "n": 2}]
    rule = "+------+---+\n"
    boxed = f"{rule}| name | n |\n{rule}| Ann  | 1 |\n| Bob  | 2 |\n{rule}2 rows in set (0 sec)\n"
    aligned = "name n\n---- --\nAnn   1\nBob   2\n\n(2 rows affected)\n"
    assert records(boxed) == records(aligned) == records(body)
    assert records(" n \n---\n 1\n 2\n(2 rows)\n") == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize(
    "footer",
    [
        "Summe,,21.00\n",
        "Total (6 items),,$21.00\n",
        "Closing balance,,1021.00\n",
        "TRAILER,6\n",
        ",Total,21.00\n,Average,3.50\n",
        ",,21.00\n",
    ],
)
def test_rows_that_sum_up_are_skipped(footer):
    table = "day,shop,amount\n" + "".join(f"2024-01-1{i},a,{i}.00\n" for i in range(1, 7))
    assert records(table + footer) == records(table)
    assert "?skip_footer=0" in read(table + footer).warnings[0]
    assert len(read(table + ",,20.00\n")) == len(read(table + ",Total,5.00\n")) == 7
