"""Generated bodies, written to a file of about a given size."""

import json

import numpy as np
import polars as pl

from benchmarks.ingest import MB

WIDE = 10_000
CLASSES = 1_000


def wide(random, rows, width=WIDE):
    return pl.DataFrame(random.normal(size=(rows, width)).round(2))


def labelled(rows):
    labels = np.arange(rows) % CLASSES
    return pl.DataFrame({"x": labels, "y": [f"c{label}" for label in labels]})


def digits(random, rows, width=20):
    return pl.DataFrame(random.integers(0, 10, (rows, width)))


def letters(random, rows, width=20):
    return pl.DataFrame({f"c{i}": random.choice(list("abcdeg"), rows) for i in range(width)})


def wide_letters(random, rows):
    return letters(random, rows, WIDE)


def long_text(random, rows):
    words = np.array(["".join(random.choice(list("abcdefghé"), 7)) for _ in range(5_000)])
    return pl.DataFrame({"text": [" ".join(random.choice(words, 600)) for _ in range(rows)]})


def write_text(file, size, make, write=pl.DataFrame.write_csv):
    """Repeats 8 MB of rows, each time with new row numbers where there is a column for them."""
    random = np.random.default_rng(0)
    row_bytes = len(write(make(random, 200)).encode()) / 200
    frame = make(random, round(min(size, 8 * MB) / row_bytes))
    with file.open("wb") as out:
        for block in range(max(round(size / (8 * MB)), 1)):
            numbers = pl.int_range(frame.height, eager=True) + block * frame.height + 10**8
            ids = {"id": "id-" + numbers.cast(pl.String)} if "id" in frame.columns else {}
            text = write(frame.with_columns(**ids))
            is_repeat = block and write is pl.DataFrame.write_csv
            out.write((text.partition("\n")[2] if is_repeat else text).encode())


def write_parquet(file, size):
    random = np.random.default_rng(0)
    pl.DataFrame(random.normal(size=(size // 165, 20))).write_parquet(file)


def write_lists(file, size):
    rows = json.dumps(np.random.default_rng(0).normal(size=(10_000, 20)).round(3).tolist())[1:-1]
    file.write_text(f"[{','.join([rows] * round(size / len(rows)))}]")


def write_keys(file, size):
    file.write_text(json.dumps([{f"k{row % 2_000}": 1} for row in range(size // 13)]))


def write_workbook(file, size):
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, random = book.add_worksheet(), np.random.default_rng(0)
        for row, values in enumerate(random.normal(size=(size // 150, 20)).round(4).tolist()):
            sheet.write_row(row, 0, values)
