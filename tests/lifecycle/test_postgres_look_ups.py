"""A write finds its entries through pg_cron's indexes, so that it costs the same on a full server."""

import psycopg
import pytest

from pulumi_dbjobs.postgres.catalog import named
from pulumi_dbjobs.postgres.client import Client

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)

ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_xact_all_tables WHERE relid = 'cron.job'::regclass"


def test_a_write_reads_a_few_rows_of_thousands(quick, backend, monkeypatch):
    backend.needs_own_server()
    backend.connection.execute(
        "INSERT INTO cron.job (jobname, schedule, command, active)"
        " SELECT %s || n, '0 0 1 1 *', 'SELECT 1', false FROM generate_series(1, 3000) AS n",
        [backend.prefix + "load "],
    )
    # Or the planner goes by what earlier tests left.
    backend.connection.execute("ANALYZE cron.job")
    run, read = Client.run, []

    def counting(client, *statements):
        count = statements[0]._replace(sql=ROWS_READ, values=())
        (before,), *results, (after,) = run(client, count, *statements, count)
        read.append(after["n"] - before["n"])
        return results

    monkeypatch.setattr(Client, "run", counting)
    try:
        quick.declare({"load": {}}).up()
        quick.declare({"load": {"name": "renamed", "schedule": {"every": "day", "at": ["02:00", "03:30"]}}}).up()
        quick.destroy()
    finally:
        backend.connection.execute("DELETE FROM cron.job WHERE jobname LIKE %s", [backend.prefix + "%"])
    assert len(read) == 7
    assert 0 < max(read) < 30


@pytest.mark.parametrize("locale", [None, "en", "cs", "da", "ja", "en-u-kn", "en-u-ka-shifted", "en-u-kr-latn-digit"])
def test_every_entry_is_found_in_any_collation(backend, locale):
    """From pg_cron 1.5 on, names are text in the database's collation."""
    own = ["ch-é 1", *(f"ch-é 1 [dbjobs {number}]" for number in (2, 9, 10, 90, 99, 100, 9999))]
    others = ["ch-é 10", "CH-é 1 [dbjobs 2]", "ché 1 [dbjobs 2]", "ch-é 1 [dbjobs 2] old", "ch-é 1 [dbjobs x]"]
    condition, cursor = named(own[0]), psycopg.ClientCursor(backend.connection)
    with backend.connection.transaction(force_rollback=True):
        source = f"(provider = icu, locale = '{locale}')" if locale else 'FROM "C"'
        cursor.execute(f"CREATE COLLATION tried {source}")
        cursor.execute(
            f"SELECT * FROM (SELECT unnest(%s::text[]) COLLATE tried AS jobname) AS job WHERE {condition.sql}",
            [own + others, *condition.values],
        )
        assert [name for (name,) in cursor] == own
