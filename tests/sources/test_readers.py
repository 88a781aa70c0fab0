from datetime import UTC, datetime

import psycopg
import pytest

from spanfit.sources import postgres, sqlite
from tests.service import eventually

only_postgres = pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)
DAY, TIME = datetime(2024, 1, 2, tzinfo=UTC), datetime(2024, 1, 2, 3, 4, 5, 600, UTC)
TEXTS = ["01234", "NA", "1,5", "true", "01/02/2024", 'a "b",\r\nc', "\\.", "#é"]


def test_values_keep_their_types_and_text_stays_text(shop, puller):
    texts = ", ".join(f"t{i} text" for i in range(len(TEXTS)))
    shop.execute(f"""
        CREATE TABLE t ("^a""$" int, price numeric, ratio float, long bigint, paid boolean,
            day date, at timestamp, {texts});
        INSERT INTO t VALUES (1, 1.360, 0.30000000000000004, 9007199254740993, true, '2024-01-02',
            '2024-01-02 03:04:05.0006', {", ".join(f"'{text}'" for text in TEXTS)});
        INSERT INTO t ("^a""$", price, long) VALUES (2, 955, 7)
    """)
    puller.set()
    puller.pull()
    assert puller.rows() == [
        (1, 1.36, 0.1 + 0.2, "9007199254740993", True, DAY, TIME, *TEXTS),
        (2, 955, None, "7", *[None] * (3 + len(TEXTS))),
    ]
    assert puller.table().columns[0].name == '^a"$'


@only_postgres
def test_a_first_cell_that_begins_as_a_zlib_stream_does_is_text(shop, puller):
    puller.set("select 'x^2' a, 1 b")
    puller.pull()
    assert puller.rows() == [("x^2", 1)]


@only_postgres
def test_the_servers_settings_change_no_value(shop, puller):
    shop.url += "?options=-c+DateStyle=German+-c+TimeZone=Asia/Kolkata+-c+extra_float_digits=-3"
    puller.set("""
        select '2024-01-02 05:04:05.0006+02'::timestamptz a, '2024-01-02'::date b,
            0.1::float8 + 0.2 c, 0.1::real d, 'NaN'::float8 e, '1 hour'::interval f, 1.5::money g,
            12345678901234567890 h, array[1, 2] i, '{"a": 1}'::jsonb j, 'NaN'::numeric k
    """)
    puller.pull()
    long = "12345678901234567890"
    assert puller.rows() == [
        (TIME, DAY, 0.1 + 0.2, 0.1, None, 3600, 1.5, long, "{1,2}", '{"a": 1}', None)
    ]


@only_postgres
@pytest.mark.parametrize(
    "value", ["'infinity'::date", "'-Infinity'::float8", "date '0044-03-15 BC'"]
)
def test_a_value_that_no_column_holds_is_named(shop, puller, value):
    puller.set(f"select {value} as odd")
    assert "Column 'odd' has" in puller.failure().detail


def test_batches_agree_on_their_types(shop, puller, monkeypatch):
    monkeypatch.setattr(postgres, "_BATCH_BYTES", 1)
    monkeypatch.setattr(sqlite, "_FIRST_ROWS", 1)
    shop.execute("CREATE TABLE t (x numeric); INSERT INTO t VALUES (NULL), (1), (NULL), (2.5)")
    puller.set()
    puller.pull()
    assert puller.table().frame["x"].to_list() == [None, 1, None, 2.5]


def test_a_query_can_only_read(shop, puller, tmp_path):
    shop.fill()
    queries = [
        "delete from t returning *",
        "with gone as (delete from t returning *) select * from gone",
        "select 1; delete from t",
        "commit; delete from t; select 1",
        "select 1) as q; commit; delete from t; select * from (select 1",
    ]
    if shop.is_postgres:
        shop.execute("""
            CREATE SEQUENCE s;
            CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM t RETURNING 1' LANGUAGE sql
        """)
        queries += [
            "select wipe()",
            "select nextval('s')",
            "select set_config('transaction_read_only', 'off', true), wipe()",
            "select set_config('transaction_read_only', null, true), wipe()",
            f"select 1) as q) to '{tmp_path}/made' --",
        ]
    else:
        queries += [f"attach '{tmp_path}/made' as a", f"vacuum into '{tmp_path}/made'"]
    for query in queries:
        puller.set(query)
        assert puller.failure().code == "source_failed", query
    assert not (tmp_path / "made").exists()
    puller.set()
    assert puller.pull() == (3, 0, 0)


@only_postgres
def test_the_server_stops_a_slow_query_and_no_connection_stays(shop, puller):
    puller.set("select pg_sleep(60)", time_limit=0.2)
    assert "statement timeout" in puller.failure().detail
    others = """
        SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
    """
    with psycopg.connect(shop.url, autocommit=True) as connection:
        eventually(lambda: not connection.execute(others).fetchall())


@pytest.mark.parametrize("shop", ["from-sqlite"], indirect=True)
def test_a_missing_file_is_not_created(shop, puller, tmp_path):
    puller.set("select 1")
    assert "unable to open" in puller.failure().detail
    assert not (tmp_path / "shop.db").exists()
