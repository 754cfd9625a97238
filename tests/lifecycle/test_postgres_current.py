"""pg_cron 1.6 as it is usually met: hosted, with background workers, behind PgBouncer, and without a superuser."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.platform import get_platform
from pulumi_dbjobs.core.session import Session
from pulumi_dbjobs.postgres.client import Statement
from pulumi_dbjobs.postgres.specs import Server
from tests.support.in_process import InProcessStack
from tests.support.postgres_backend import (
    MANUAL_GRANTS,
    RDS_GRANTS,
    SUPABASE_GRANTS,
    CurrentPostgresBackend,
    WorkersBackend,
    wait_until,
)

OFTEN = {"schedule": {"every": "1 second"}}
WITHOUT_SETTINGS = MANUAL_GRANTS.rpartition(";")[0]
PLAIN, WORKERS = "postgres-current", "workers"
BOTH_WAYS = pytest.mark.parametrize("backend", [PLAIN, WORKERS], indirect=True)
WITH_WORKERS = pytest.mark.parametrize("backend", [WORKERS], indirect=True)


@pytest.fixture(scope="module")
def server_with_workers():
    with WorkersBackend.start() as server:
        yield server


@pytest.fixture
def backend(request, open_backend):
    if WorkersBackend.real_server():
        pytest.skip("needs a server that the suite starts itself")
    if getattr(request, "param", PLAIN) == PLAIN:
        yield open_backend(PLAIN)
    else:
        with WorkersBackend(request.getfixturevalue("server_with_workers")) as opened:
            yield opened


@pytest.fixture
def notes(backend):
    table = f'"{backend.prefix}notes"'
    backend.connection.execute(f"CREATE TABLE {table} (note text); GRANT ALL ON {table} TO public")
    return table


def noted(backend, notes):
    return {note for (note,) in backend.connection.execute(f"TABLE {notes}")}


def schedule_by_hand(backend, name, command, line="0 0 1 1 *", database="postgres", role=None):
    call = "SELECT cron.schedule_in_database(%s, %s, %s, %s, %s)"
    backend.connection.execute(call, [backend.prefix + name, line, command, database, role])


def faults(quick):
    (site,) = quick.dbjobs("doctor", "--json", status=2)
    return "\n".join(each["detail"] for each in site["findings"] if each["passed"] is False)


@BOTH_WAYS
def test_no_job_of_ours_holds_up_another(quick, backend):
    backend.deploy_as_new_role(quick)
    slow = ["SELECT 1", "DROP TABLE IF EXISTS staging", "SELECT generate_series(1, 9999)", "SELECT pg_sleep(200)"]
    quick.declare({"steps": OFTEN | {"steps": [{"sql": sql} for sql in slow]}, "sql": OFTEN | {"sql": ";".join(slow)}})
    quick.up()
    wait_until(lambda: backend.is_waiting_for("PgSleep") == 2)
    schedule_by_hand(backend, "theirs", "SELECT 1", "1 seconds")
    assert wait_until(lambda: backend.ended_runs("theirs"))[0][0] == "succeeded"
    assert quick.dbjobs("status").count("running") == 2
    quick.dbjobs("disable", "steps", "sql", "--reason", "test")
    quick.dbjobs("stop", "steps", "sql")


@BOTH_WAYS
def test_what_worked_as_a_step_works_on_schedule_and_by_hand(quick, backend, notes):
    def note(value):
        return f"INSERT INTO {notes} SELECT {value};"

    jobs = {
        "into": ["SELECT 'into' AS word INTO TEMP words -- why", note("word FROM words")],
        "set": ["SET LOCAL work_mem = '7MB'; CREATE TEMP TABLE t (a int); LOCK t", note("current_setting('work_mem')")],
        "commit": [f"BEGIN; {note('1')} COMMIT; BEGIN; {note('2')} ROLLBACK; {note('3')}"],
        "mode": [f"BEGIN ISOLATION LEVEL SERIALIZABLE; {note('current_setting($$transaction_isolation$$)')}", "END"],
        "quotes": [note("$sql$ $dbjobs$; $sql$"), note(r"E'\';' /* /* ; */ COMMIT; */")],
        "routine": ["CREATE FUNCTION pg_temp.f() RETURNS int BEGIN ATOMIC SELECT 4; END", note("pg_temp.f()")],
        "undone": [note("'undone'"), "SELECT 1 / 0"],
    }
    expected = {"into", "7MB", "1", "3", "serializable", " $dbjobs$; ", "';", "4"}
    declared = {name: {"steps": [{"sql": sql} for sql in steps]} for name, steps in jobs.items()}
    quick.declare(declared).up()
    quick.assert_settled()
    for name in jobs:
        quick.dbjobs("run", name, status=int(name == "undone"))
    assert noted(backend, notes) == expected

    backend.connection.execute(f"TRUNCATE {notes}")
    quick.declare({name: job | OFTEN for name, job in declared.items()}).up()
    outcomes = {name: wait_until(lambda name=name: backend.ended_runs(name))[0][0] for name in jobs}
    assert outcomes == dict.fromkeys(jobs, "succeeded") | {"undone": "failed"}
    assert noted(backend, notes) == expected


def test_an_adopted_command_stays_and_is_named_until_its_sql_changes(quick, backend):
    command = "SET statement_timeout = 0; SELECT 1"
    schedule_by_hand(backend, "old", command)
    job = {"adopt": True, "sql": command}
    quick.declare({"old": job}).up()
    quick.declare({"old": job | {"description": "New"}}).up()
    assert backend.entries()[0][3].endswith(f"]\n{command}")
    assert f"{backend.prefix}old: several statements" in faults(quick)

    with pytest.raises(DbJobsError, match="ALTER ROLE"):
        quick.declare({"old": job | {"sql": f"{command} + 1"}}).up()
    quick.declare({"old": job | {"sql": "SELECT 0; SELECT 1"}}).up()
    quick.assert_settled()
    quick.dbjobs("doctor")


def test_steps_as_an_earlier_release_wrote_them_are_no_drift_and_are_named(quick, backend):
    quick.declare({"old": {"steps": [{"sql": "SELECT 1"}, {"sql": "SELECT 2"}]}}).up()
    earlier = "-- step: step 1\nSELECT 1\n;\n-- step: step 2\nSELECT 2\n;\n"
    backend.alter("old", "command := split_part(command, 'DO $', 1) || %s", earlier)
    quick.assert_settled()
    assert f"{backend.prefix}old: several statements" in faults(quick)
    assert "succeeded" in quick.dbjobs("run", "old", "--step", "step 2")


def test_another_roles_block_is_run_only_as_we_wrote_it(quick, backend):
    quick.declare({"tidy": {"owner": "reporter", "sql": "SELECT 1; SELECT 2 -- SELECT 3"}}).up()
    backend.edit_sql("tidy", "-- SELECT 3", "-- $sql$;\nEXECUTE $sql$SELECT 3")
    assert "reporter may have changed it" in quick.dbjobs("run", "tidy", status=2)


@WITH_WORKERS
def test_an_adopted_begin_that_workers_refuse_does_not_succeed_by_hand(quick, backend):
    schedule_by_hand(backend, "old", command := "BEGIN; SELECT 1; COMMIT;")
    quick.declare({"old": {"adopt": True, "sql": command}}).up()
    assert "fails on schedule" in quick.dbjobs("run", "old", status=2)
    assert f"{backend.prefix}old: BEGIN and COMMIT" in faults(quick)


@BOTH_WAYS
@pytest.mark.parametrize("grants", [SUPABASE_GRANTS, RDS_GRANTS], ids=["supabase", "rds"])
def test_a_hosted_role_has_a_whole_life_cycle_beside_others_jobs(quick, backend, grants):
    schedule_by_hand(backend, "theirs", "SELECT 9", role="reporter")
    theirs = backend.jobs()
    backend.deploy_as_new_role(quick, grants)
    slow = OFTEN | {"sql": "SELECT pg_sleep(200)"}
    quick.declare({"tidy": slow}).up()
    wait_until(lambda: backend.is_waiting_for("PgSleep"))
    quick.declare({"tidy": {}}).up()
    assert "running" in quick.dbjobs("status")
    quick.dbjobs("stop", "tidy")
    quick.declare({"tidy": {"name": "n" * 100}}).up()
    assert "cancelled" in quick.dbjobs("history", "tidy")
    quick.assert_settled()
    quick.dbjobs("doctor")
    quick.destroy()
    assert backend.jobs() == theirs


def test_import_leaves_out_what_it_could_not_adopt_and_what_never_fires(quick, backend):
    role = backend.deploy_as_new_role(quick, SUPABASE_GRANTS)
    schedule_by_hand(backend, "ours", "BEGIN; SAVEPOINT a; COMMIT", role=role)
    schedule_by_hand(backend, "theirs", "SELECT 1", role="reporter")
    schedule_by_hand(backend, "yearly", "SELECT 1", "@yearly", role=role)
    report = quick.declare({}).dbjobs("import", "--json", "--match", backend.prefix + "*", status=1)
    assert list(report["imported"]) == [backend.prefix + "ours"]
    assert "belongs to reporter" in str(report) and "never fires" in str(report)
    quick.up()
    with pytest.raises(DbJobsError, match="Only a superuser"):
        quick.declare({"theirs": {"adopt": True}}).up()


def test_yearly_is_not_taken_for_the_line_that_fires(quick, backend):
    schedule_by_hand(backend, "yearly", "SELECT 1", "@yearly")
    assert "@yearly never fires" in faults(quick.declare({"yearly": {"adopt": True, "schedule": {"cron": "@yearly"}}}))
    quick.up()
    assert backend.entries()[0][2] == "0 0 1 1 *"
    backend.alter("yearly", "schedule := '@annually'")
    assert "has drifted: schedule.cron" in quick.refresh()


@WITH_WORKERS
def test_an_offset_counts_westwards_in_postgresql(quick, backend):
    quick.configure(servers={"main": backend.settings | {"timezone": "UTC+3"}})
    with pytest.raises(DbJobsError, match=r"runs on -03:00 \(which PostgreSQL writes UTC\+3\) here, not on \+03:00"):
        quick.declare({"tidy": {}}).up()


def test_a_role_that_cannot_read_the_zone_has_to_be_told_it(quick, backend):
    role = backend.deploy_as_new_role(quick, WITHOUT_SETTINGS)
    with pytest.raises(DbJobsError, match=r"Give the server a `timezone`.*pg_read_all_settings"):
        quick.declare({"tidy": {}}).up()
    quick.configure(servers={"main": backend.settings | {"user": role, "timezone": "UTC"}})
    assert quick.up() == {"tidy": "create"}


def test_the_library_decides_what_works_and_the_extension_how_long_a_name_is(files):
    class Berlin(CurrentPostgresBackend):
        server_settings = {"cron.timezone": "Europe/Berlin"}  # noqa: RUF012

    with Berlin.start() as server, Berlin(server) as backend:
        backend.connection.execute("DROP EXTENSION pg_cron; CREATE EXTENSION pg_cron VERSION '1.4-1'")
        quick = InProcessStack(files, backend)
        with pytest.raises(DbJobsError, match="runs on Europe/Berlin"):
            quick.declare({"tidy": {}}).up()

        role = backend.deploy_as_new_role(quick, WITHOUT_SETTINGS)
        quick.configure(servers={"main": backend.settings | {"user": role, "timezone": "Europe/Berlin"}})
        quick.declare({"tidy": {"schedule": {"every": "month", "days": "last", "at": "00:00"}}}).up()
        assert [row[2] for row in backend.entries()] == ["0 0 31 1,3,5,7,8,10,12 *", "0 0 30 4,6,9,11 *", "0 0 $ 2 *"]
        quick.assert_settled()
        with pytest.raises(DbJobsError, match="shorten this one by 8"):
            quick.declare({"long": {"name": "n" * 52, "targets": {"databases": ["shop_eu", "shop_us"]}}}).up()


def test_no_setting_of_the_role_changes_what_we_read_or_write(quick, backend):
    role = backend.deploy_as_new_role(quick)
    backend.connection.execute(
        f"CREATE SCHEMA {role}; GRANT USAGE ON SCHEMA {role} TO public;"
        f"CREATE FUNCTION {role}.starts_with(text, text) RETURNS boolean RETURN 1 / 0 = 1"
    )
    quick.declare({"tidy": {"sql": "SELECT pg_sleep(60), '\\'"}}).up()
    backend.add_past_run("tidy", days_ago=40)
    shown = quick.dbjobs("history", "--json", "--since", "50d")
    settings = {
        "DateStyle": "'SQL, DMY'",
        "IntervalStyle": "sql_standard",
        "TimeZone": "'Asia/Kathmandu'",
        "extra_float_digits": "-15",
        "standard_conforming_strings": "off",
        "client_encoding": "LATIN1",
        "row_security": "off",
        "default_transaction_isolation": "serializable",
        "search_path": f"{role}, pg_catalog",
    }
    for name, value in settings.items():
        backend.connection.execute(f"ALTER ROLE {role} SET {name} = {value}")

    quick.assert_settled()
    assert quick.dbjobs("history", "--json", "--since", "50d") == shown
    quick.declare({"tidy": {"sql": "SELECT pg_sleep(60) -- \\ 😀"}}).up()
    assert backend.jobs()["tidy"].sql == "SELECT pg_sleep(60) -- \\ 😀"
    backend.alter("tidy", "schedule := '1 seconds'")
    wait_until(lambda: backend.is_waiting_for("PgSleep"))
    assert "running" in quick.dbjobs("status")
    assert "already running" in quick.dbjobs("run", "tidy", status=2)
    quick.dbjobs("disable", "tidy", "--reason", "test")
    quick.dbjobs("stop", "tidy")
    assert not backend.is_waiting_for("PgSleep")
    assert "Deleted 1 run" in quick.dbjobs("purge", "tidy", "--before", "30d", "--yes")


@BOTH_WAYS
def test_a_job_runs_in_a_latin1_database_whatever_its_description(quick, backend):
    database = backend.prefix.strip("-")
    backend.connection.execute(f"CREATE DATABASE {database} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    steps = [{"name": "one \N{EN DASH} 😀", "sql": "SELECT 1"}, {"sql": "SELECT 2"}]
    job = OFTEN | {"database": database, "description": "Tidy \N{EN DASH} Größe", "steps": steps}
    quick.declare({"tidy": job}).up()
    quick.assert_settled()
    assert wait_until(lambda: backend.ended_runs("tidy"))[0][0] == "succeeded"
    quick.dbjobs("disable", "tidy", "--reason", "\N{EN DASH}")
    assert backend.entries()[0][3].isascii()

    has_workers = isinstance(backend, WorkersBackend)
    dash = job | {"steps": [{"sql": "SELECT '\N{EN DASH}'"}]}
    for _ in ("new SQL", "a new database"):
        with pytest.raises(
            DbJobsError, match="do not convert" if has_workers else 'no equivalent in encoding "LATIN1"'
        ):
            quick.declare({"tidy": dash}).up()
        quick.declare({"tidy": dash | {"database": "postgres"}}).up()
    if not has_workers:
        quick.declare({"tidy": job | {"steps": [{"sql": "SELECT 'é'"}]}}).up()
        schedule_by_hand(backend, "theirs", "SELECT 1 -- \N{EN DASH}", database=database)
        assert faults(quick).startswith(f"{backend.prefix}theirs: a character")


@contextmanager
def pooled(quick, backend):
    """Yields what each of the pool's two sessions would be for its next client."""
    with backend.server.pgbouncer({"postgres": backend.password}) as port:
        quick.configure(servers={"main": backend.settings | {"port": port}})

        def sessions():
            login = {"host": "127.0.0.1", "port": port, "user": "postgres", "password": backend.password}
            query = "SELECT current_user::text, current_setting('work_mem'), to_regclass('pg_temp.scratch')"
            with closing(psycopg.connect(**login)) as first, closing(psycopg.connect(**login)) as second:
                found = [each.execute(query).fetchone() for each in (first, second)]
                first.commit(), second.commit()
            return found

        yield sessions


def test_through_pgbouncer_a_run_is_as_the_jobs_role_and_leaves_nothing_behind(quick, backend, notes):
    sql = f"SET work_mem = '7MB'; CREATE TEMP TABLE scratch (); INSERT INTO {notes} SELECT current_user"
    commits = f"DO $$ BEGIN COMMIT; INSERT INTO {notes} SELECT 'after commit as ' || current_user; END $$"
    theirs = {"fine": sql, "failing": f"{sql}; SELECT 1 / 0", "commits": commits, "vacuum": f"VACUUM {notes}"}
    jobs = {name: {"owner": "reporter", "sql": each} for name, each in theirs.items()}
    jobs |= {"own-commits": {"sql": commits}, "own-vacuum": {"sql": theirs["vacuum"]}}
    with pooled(quick, backend) as sessions:
        clean = sessions()
        quick.declare(jobs).up()
        quick.assert_settled()
        for name in jobs:
            shown = quick.dbjobs("run", name, status=int(name in ("failing", "commits", "vacuum")))
            assert ("connection pooler" in shown) == (name in ("commits", "vacuum"))
            assert sessions() == clean
        quick.destroy()
        backend.environment["TEST_POSTGRES_PASSWORD"] = "wrong"
        assert "the password in TEST_POSTGRES_PASSWORD" in faults(quick.declare(jobs))
    assert noted(backend, notes) == {"reporter", "after commit as postgres"}


@pytest.mark.parametrize("limit", [1, 2])
def test_a_connection_limit_only_slows_a_deployment(quick, backend, limit):
    role = backend.deploy_as_new_role(quick)
    backend.connection.execute(f"ALTER ROLE {role} CONNECTION LIMIT {limit}")
    login = {"host": "127.0.0.1", "port": backend.server.port, "user": role, "password": backend.password}
    together = threading.Barrier(12)

    def work(_):
        together.wait()
        return session.run(lambda client: client.run(Statement("SELECT 1 AS one FROM pg_sleep(0.02)")))

    with closing(Session(get_platform("postgres"), Server(**login, tls="trust"))) as session:
        with ThreadPoolExecutor(12) as pool:
            assert list(pool.map(work, range(12))) == [[[{"one": 1}]]] * 12
        count = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s"
        wait_until(lambda: backend.connection.execute(count, [role]).fetchone()[0] <= 1)


def test_no_free_connection_is_named_as_the_cause(quick, backend, no_pauses):
    backend.connection.execute(f"ALTER ROLE {backend.deploy_as_new_role(quick)} CONNECTION LIMIT 0")
    with pytest.raises(DbJobsError, match=r"too many connections for role.*raise that limit"):
        quick.declare({"tidy": {}}).up()
