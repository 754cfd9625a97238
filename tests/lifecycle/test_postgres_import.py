"""What is particular to importing from pg_cron."""

import random
import shutil

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.effort import effort
from tests.support.in_process import InProcessStack
from tests.support.postgres_backend import NATIVE_LINES

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)

LINES = "SELECT schedule, active FROM cron.job ORDER BY jobid"
COMMANDS = (
    "CALL partman.run_maintenance_proc()",
    "SELECT partman.run_maintenance(p_analyze := false);",
    "VACUUM ANALYZE;",
    "\n  REFRESH MATERIALIZED VIEW CONCURRENTLY sales;\n  ",
    "DELETE FROM cron.job_run_details WHERE end_time < now() - interval '7 days'",
)


def whole_server(backend):
    """With no prefix, as a job without a name can have none."""
    backend.needs_own_server()
    backend.prefix = ""
    return backend


@pytest.fixture
def estate(files, backend):
    yield InProcessStack(files, whole_server(backend)).declare({})
    backend.connection.execute("DELETE FROM cron.job")


def add(backend, name, command="SELECT 1", role="postgres", cron="0 0 1 1 *"):
    statement = (
        "INSERT INTO cron.job (jobname, schedule, command, username, active) VALUES (%s, %s, %s, %s, false)"
        " RETURNING jobid"
    )
    return backend.connection.execute(statement, [name, cron, command, role]).fetchone()[0]


def rows(backend):
    body = r"regexp_replace(command, '^-- (\(by role\) )?\[dbjobs[^\n]*\n', '')"
    return backend.connection.execute(
        f"SELECT jobid, jobname::text, username, {body} FROM cron.job ORDER BY 1"
    ).fetchall()


@pytest.mark.parametrize("seed", range(effort(1, 20)))
def test_random_jobs_with_no_name_or_a_shared_one_are_adopted_as_they_are(estate, backend, open_backend, files, seed):
    rng = random.Random(seed)
    named = [(name, role) for name in ("tidy", "partman", "vacuum") for role in ("postgres", "reporter")]
    for name, role in rng.sample(named, 4) + [(None, rng.choice(["postgres", "reporter"])) for _ in range(4)]:
        add(backend, name, rng.choice(COMMANDS), role, rng.choice(NATIVE_LINES))
    before, lines = rows(backend), backend.connection.execute(LINES).fetchall()

    assert len(estate.dbjobs("import", "--json")["imported"]) == len(before)

    estate.up()
    assert (rows(backend), backend.connection.execute(LINES).fetchall()) == (before, lines)
    estate.assert_settled()
    assert "no drift" in estate.dbjobs("drift")
    assert estate.dbjobs("import", "--json")["imported"] == {}

    empty = whole_server(open_backend("postgres", 2))
    shutil.copytree(files.folder / "stacks/dev", files.folder / "stacks/copy")
    copy = InProcessStack(files, empty, "copy")
    copy.up()
    copy.assert_settled()
    assert sorted(row[1:] for row in rows(empty)) == sorted(
        (name or f"unnamed-{id_}", *rest) for id_, name, *rest in before
    )


def test_a_job_without_a_name_has_a_whole_life_cycle(estate, backend):
    job_id = add(backend, None)
    key = f"unnamed-{job_id}"
    estate.declare({key: {"adopt": True, "enabled": False}}).up()
    twice = {"every": "day", "at": ["02:00", "03:30"]}
    estate.declare({key: {"sql": "SELECT 2", "schedule": twice, "enabled": False}}).up()
    assert [row[1] for row in rows(backend)] == [None, f"{key} [dbjobs 2]"]
    estate.assert_settled()
    estate.declare({key: {"name": "tidy", "enabled": False}}).up()
    assert rows(backend) == [(job_id, "tidy", "postgres", "SELECT 1")]
    estate.destroy()
    assert rows(backend) == []


def test_another_job_with_the_same_id_is_never_taken(estate, backend):
    key = f"unnamed-{add(backend, None, 'SELECT 99')}"
    before = rows(backend)
    with pytest.raises(DbJobsError, match="may be another job"):
        estate.declare({key: {"adopt": True}}).up()
    assert rows(backend) == before

    later_id = before[0][0] + 2
    estate.declare({f"unnamed-{later_id}": {}}).up()
    assert add(backend, None) == later_id
    estate.assert_settled()
    estate.destroy()
    assert [row[0] for row in rows(backend)] == [before[0][0], later_id]


def test_each_of_two_roles_jobs_of_one_name_is_changed_and_deleted_alone(estate, backend):
    first, second = add(backend, "tidy"), add(backend, "tidy", role="reporter")
    ours, theirs = "tidy [dbjobs as postgres]", "tidy [dbjobs as reporter]"
    estate.declare({ours: {"adopt": True}, theirs: {"adopt": True, "sql": "SELECT 2"}}).up()
    assert rows(backend) == [(first, "tidy", "postgres", "SELECT 1"), (second, "tidy", "reporter", "SELECT 2")]
    estate.declare({theirs: {"sql": "SELECT 2"}}).up()
    assert rows(backend) == [(second, "tidy", "reporter", "SELECT 2")]
    estate.declare({theirs: {"name": "tidy", "owner": "reporter"}}).up()
    assert rows(backend) == [(second, "tidy", "reporter", "SELECT 1")]


def test_a_plain_name_never_means_the_job_that_is_named_with_its_role(estate, backend):
    theirs = {"tidy [dbjobs as reporter]": {"sql": "SELECT 2"}}
    estate.declare(theirs | {"tidy": {}}).up()
    both = [("tidy", "reporter", "SELECT 2"), ("tidy", "postgres", "SELECT 1")]
    assert [row[1:] for row in rows(backend)] == both
    backend.connection.execute("DELETE FROM cron.job WHERE username = 'postgres'")
    assert "no longer on the server" in estate.refresh()
    assert estate.up() == {"tidy": "create"}
    assert [row[1:] for row in rows(backend)] == both
    estate.assert_settled()
    estate.declare(theirs).up()
    with pytest.raises(DbJobsError, match=r"managed as 'tidy \[dbjobs as reporter\]'"):
        estate.declare(theirs | {"tidy": {"owner": "reporter"}}).up()


def test_a_leftover_adopt_never_takes_another_roles_job_for_one_that_is_gone(estate, backend):
    estate.declare({"tidy": {"adopt": True}}).up()
    backend.connection.execute("DELETE FROM cron.job")
    theirs = (add(backend, "tidy", "SELECT 9", "reporter"), "tidy", "reporter", "SELECT 9")
    with pytest.raises(DbJobsError, match="was deleted on the server"):
        estate.declare({"tidy": {"adopt": True, "sql": "SELECT 2"}}).up()
    estate.refresh()
    estate.declare({"tidy": {"adopt": True, "name": "tidy [dbjobs as postgres]"}}).up()
    assert rows(backend) == [theirs, (theirs[0] + 1, "tidy", "postgres", "SELECT 1")]


def test_a_password_is_moved_out_of_the_jobs_that_only_pass_it_on_too(estate, backend, files, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.importing.server.set_secret", lambda *_: None)
    add(backend, "a", "CALL remote_load('u', 'Hunter2Zz')")
    add(backend, "b", "SELECT dblink('password=Hunter2Zz', 'SELECT 1')")
    assert estate.dbjobs("import", "--json")["secrets"] == ["a-password"]
    assert "Hunter2Zz" not in "".join(file.read_text() for file in (files.folder / "stacks").rglob("*.*"))


def test_a_password_that_many_jobs_hold_is_stored_once(estate, backend, files, monkeypatch):
    stored = []
    monkeypatch.setattr("pulumi_dbjobs.importing.server.set_secret", lambda *call: stored.append(call[2:]))
    for number in range(30):
        add(backend, f"load-{number:02}", f"SELECT dblink('host=a password=MARKER{number % 2}', 'SELECT 1')")
    estate.dbjobs("import")
    assert stored == [("dbjobs:secrets.load-00-password", "MARKER0"), ("dbjobs:secrets.load-01-password", "MARKER1")]
    assert "password=${secret.load-01-password}" in (files.folder / "stacks/dev/load-29.yaml").read_text()
