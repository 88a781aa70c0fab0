"""Times a pull from Postgres beside `psql \\copy` piped to curl, into a service on SQLite."""

import argparse
import os
import subprocess
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.ingest import measure
from benchmarks.markdown import print_table
from tests.service import Service, ok, postgres_database

REPEATS = 3
QUERY = "select * from orders"
TABLE = """
    CREATE TABLE orders AS SELECT
        i AS id,
        (random() * 1000)::int AS items,
        round((random() * 500)::numeric, 2) AS price,
        random() AS score,
        random() * 100 AS distance,
        (ARRAY['basic', 'plus', 'gold, yearly'])[1 + i % 3] AS plan,
        'customer-' || (random() * 50000)::int AS customer,
        random() < 0.3 AS paid,
        date '2020-01-01' + i % 1500 AS day,
        timestamptz '2024-01-01' + i * interval '1.5 s' AS updated_at
    FROM generate_series(1, {rows}) AS i;
    CREATE INDEX ON orders (updated_at);
"""


@contextmanager
def fresh_service(shop):
    with (
        TemporaryDirectory() as folder,
        Service(f"sqlite:///{folder}/spanfit.db", workers=1, sources=f"shop={shop}") as service,
    ):
        set_source(service, "warm", query=f"{QUERY} limit 100")
        pull(service, "warm")  # so that start-up is over
        yield service


def set_source(service, dataset, **plan):
    plan = {"connection": "shop", "query": QUERY, "every": "1d"} | plan
    ok(service.put(f"/v1/datasets/{dataset}/source", json=plan))


def pull(service, dataset):
    wait = {"wait": 55, "require": "succeeded"}
    return ok(service.post(f"/v1/datasets/{dataset}/sync", params=wait))["result"]


def pipe(service, shop, dataset, query):
    export = ["psql", "-X", shop, "-c", f"\\copy ({QUERY}) to stdout csv header"]
    url = f"{service.url}/v1/datasets/{dataset}{query}"
    with subprocess.Popen(export, stdout=subprocess.PIPE) as psql:
        upload = ["curl", "-sSf", "--noproxy", "*", "-H", "Expect:", "-T", "-", url]
        subprocess.run(upload, stdin=psql.stdout, stdout=subprocess.DEVNULL, check=True)


def cpu_seconds(service):
    """Of the service, psql and curl. The source's server is left out."""
    return os.times().children_user + os.times().children_system + service.cpu_seconds()


def run(service, action):
    before = cpu_seconds(service)
    _, seconds, memory = measure(service, action)
    return seconds, cpu_seconds(service) - before, memory


def first_pulls(shop, rows):
    for label, plan, query in (("No id", {}, ""), ("`id`", {"id": "id"}, "?id=id")):
        pulls, pipes = [], []
        with fresh_service(shop) as service:
            for i in range(REPEATS):  # in turns, so that other load falls on both alike
                set_source(service, f"pulled{i}", **plan)
                pulls.append(run(service, lambda i=i: pull(service, f"pulled{i}")))
                pipes.append(run(service, lambda i=i, q=query: pipe(service, shop, f"sent{i}", q)))
                for name in (f"pulled{i}", f"sent{i}"):
                    assert service.read(f"/v1/datasets/{name}")["rows"] == rows
        ratio = median(seconds for seconds, *_ in pulls) / median(seconds for seconds, *_ in pipes)
        yield {"Rows": label, **figures("Pull", pulls), **figures("Pipe", pipes)} | {
            "Pull ÷ pipe": f"{ratio:.2f}"
        }


def figures(way, runs):
    seconds, cpu, memory = zip(*runs, strict=True)
    return {
        way: f"{median(seconds):.2f} s",
        f"{way} CPU": f"{median(cpu):.2f} s",
        f"{way} memory": f"{memory[0]:.0f} MB",  # later runs reuse what the first one freed
    }


def other_pulls(shop):
    with fresh_service(shop) as service:
        set_source(service, "large", query=f"{QUERY}, generate_series(1, 4) AS copy")
        yield {"Case": "Four times the rows"} | timed_pull(service, "large")
    with fresh_service(shop) as service, psycopg.connect(shop, autocommit=True) as connection:
        set_source(service, "d", id="id", cursor="updated_at")
        yield {"Case": "With `cursor`, the first"} | timed_pull(service, "d")
        connection.execute("UPDATE orders SET items = -1, updated_at = now() WHERE id <= 100")
        yield {"Case": "Then after 100 updates"} | timed_pull(service, "d")
        assert service.read("/v1/datasets/d/source")["last_run"]["changes"]["updated"] == 100


def timed_pull(service, dataset):
    return figures("Pull", [run(service, lambda: pull(service, dataset))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", required=True, help="a server to make a database on")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with postgres_database(arguments.postgres) as shop:
        with psycopg.connect(shop, autocommit=True) as connection:
            connection.execute(TABLE.format(rows=arguments.rows))
            connection.execute("VACUUM ANALYZE orders")
        print_table("Into a new dataset", first_pulls(shop, arguments.rows))
        print_table("Other pulls", other_pulls(shop))


if __name__ == "__main__":
    main()
