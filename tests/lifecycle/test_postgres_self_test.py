"""pg_cron's full self-test, on the real server."""

from unittest import mock

import pytest

from pulumi_dbjobs.postgres.client import Client
from tests.support.self_test import assert_covers, full_self_test, names_in, strings_in_code, titles

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)

CALLS_AND_VIEWS = (
    r"\bcron\.\w+(?=\()|\bcron\.job\w*|\bpg_(?!cron|hba|read_all_settings)\w+|(?:UPDATE|DELETE FROM) cron\.\w+"
)


def test_it_passes_and_sends_all_that_the_code_can(quick, backend):
    with mock.patch.object(Client, "send", autospec=True, side_effect=Client.send) as run:
        checks = full_self_test(quick, patience=90)
    assert all("needs pg_cron 1." in checks[title]["detail"] for title in titles(checks, "skipped"))
    sent = [statement.sql for call in run.call_args_list for statement in call.args[1:]]
    assert_covers(
        names_in(strings_in_code("postgres"), CALLS_AND_VIEWS),
        names_in(sent, CALLS_AND_VIEWS),
        exempt={"pg_advisory_unlock_all": "only behind a pooler"},
    )
    assert not backend.connection.execute("SELECT FROM pg_roles WHERE rolname LIKE 'dbjobs_test%'").rowcount
    assert not backend.connection.execute("SELECT FROM cron.job_run_details WHERE command LIKE '%1 / 0'").rowcount


@pytest.mark.parametrize(
    ("change", "title", "said"),
    [
        ("NEW.schedule := replace(NEW.schedule, ' 2 ', ' feb ')", "How is the schedule '0 0 29", "as 0 0 29 feb *"),
        ("NEW.command := replace(NEW.command, '😀', '?')", "Change a job", "reads back with another description"),
        ("NEW.active := NEW.active AND coalesce(OLD.active, true)", "Hold a job", "'disabled', and should be 'idle'"),
    ],
)
def test_it_fails_on_a_server_that_differs(quick, backend, change, title, said):
    backend.needs_own_server()
    backend.connection.execute(
        f"CREATE FUNCTION differ() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {change}; RETURN NEW; END $$;"
        "CREATE TRIGGER differ BEFORE INSERT OR UPDATE ON cron.job FOR EACH ROW EXECUTE FUNCTION differ()"
    )
    try:
        checks = full_self_test(quick, title, status=2)
    finally:
        backend.connection.execute("DROP FUNCTION differ CASCADE")
    (failed,) = titles(checks, "failed")
    assert said in checks[failed]["detail"]


def test_an_ordinary_role_skips_what_takes_a_superuser(quick, backend):
    backend.needs_own_server()
    backend.connection.execute(
        f"CREATE ROLE ordinary LOGIN PASSWORD '{backend.password}'; GRANT USAGE ON SCHEMA cron TO ordinary;"
        "GRANT EXECUTE ON FUNCTION cron.schedule_in_database, cron.alter_job TO ordinary;"
        "GRANT pg_read_all_settings TO ordinary"
    )
    try:
        quick.configure(servers={"main": backend.settings | {"user": "ordinary"}})
        checks = full_self_test(quick, "^(?!Follow|How)")
    finally:
        backend.connection.execute("DROP OWNED BY ordinary; DROP ROLE ordinary")
    assert titles(checks, "skipped") == ["Run a job as another role"]
