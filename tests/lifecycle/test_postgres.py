"""What is particular to pg_cron, on the real server."""

import re
import time

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.postgres.client import Client

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)


@pytest.fixture
def ordinary_role(quick, backend):
    backend.needs_own_server()
    role = backend.prefix.strip("-")
    backend.connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'ordinary'")
    backend.connection.execute(f"GRANT USAGE ON SCHEMA cron TO {role}; GRANT pg_read_all_settings TO {role}")
    settings = {key: value for key, value in backend.settings.items() if key != "passwordEnv"}
    quick.configure(servers={"main": settings | {"user": role, "password": "ordinary"}})
    return role


def grant(backend, role):
    backend.connection.execute(f"GRANT EXECUTE ON FUNCTION cron.schedule_in_database, cron.alter_job TO {role}")


def entries(backend):
    return [(id_, cron, database, active) for id_, _, cron, _, database, _, active in backend.entries()]


def test_the_scheduler_runs_what_we_deploy(quick, backend):
    table = f'"{backend.prefix}runs"'
    backend.connection.execute(f"CREATE TABLE {table} (id serial, note text)")
    every_minute = {"schedule": {"every": "minute"}, "description": "*/ 😀\nDROP TABLE x"}
    steps = [{"sql": f"INSERT INTO {table} (note) VALUES ('{note}') -- no semicolon"} for note in ("one 😀", "two")]
    quick.declare(
        {
            "steps": every_minute | {"steps": steps},
            "failing": every_minute | {"steps": [steps[0], {"sql": "SELECT 1/0"}, steps[1]]},
            "vacuum": every_minute | {"sql": f"VACUUM {table};"},
            "endless": every_minute | backend.endless_job("endless"),
            "disabled": every_minute | {"steps": steps, "enabled": False},
        }
    ).up()
    names = {job.id: name for name, job in backend.jobs().items()}
    finished = (
        "SELECT jobid, status FROM cron.job_run_details WHERE status IN ('succeeded', 'failed') AND jobid = ANY(%s)"
    )

    for _ in range(130):
        if len(runs := backend.connection.execute(finished, [list(names)]).fetchall()) >= 3:
            break
        time.sleep(1)

    assert {names[id_]: status for id_, status in runs} == {
        "steps": "succeeded",
        "failing": "failed",
        "vacuum": "succeeded",
    }
    assert backend.connection.execute(f"SELECT note FROM {table} ORDER BY id").fetchall() == [("one 😀",), ("two",)]
    assert "division by zero" in quick.dbjobs("history", "failing", "--failed")

    # pg_cron now logs the run as over, while its query carries on.
    assert "the query may still finish" in quick.dbjobs("disable", "endless", "--reason", "test")
    assert backend.is_running("endless")
    quick.dbjobs("stop", "endless")
    assert not backend.is_running("endless")
    backend.connection.execute(f"DROP TABLE {table}")


def test_each_database_of_a_group_keeps_its_entry_and_history(quick, backend):
    def deploy(*databases):
        quick.declare({"tidy": {"targets": "shops"}}, targetGroups={"shops": {"databases": databases}}).up()
        quick.assert_settled()
        return {database: id_ for id_, _, database, _ in entries(backend)}

    both = deploy("shop_us", "shop_eu")
    assert both.keys() == {"shop_eu", "shop_us"}
    assert deploy("shop_us") == {"shop_us": both["shop_us"]}
    assert deploy("postgres", "shop_us")["shop_us"] == both["shop_us"]
    quick.destroy()
    assert entries(backend) == []


def test_one_entry_of_several_disabled_or_dropped_by_hand(quick, backend):
    job = {"targets": {"databases": ["shop_eu", "shop_us"]}}
    quick.declare({"tidy": job}).up()
    backend.disable("tidy [dbjobs 2]")
    quick.declare({"tidy": job | {"sql": "SELECT 2"}}).up()
    assert [active for *_, active in entries(backend)] == [True, False]

    backend.connection.execute("SELECT cron.unschedule(%s::bigint)", [entries(backend)[0][0]])
    assert "has drifted: enabled, schedule" in quick.refresh()
    quick.up()
    assert sorted(entry[2:] for entry in entries(backend)) == [("shop_eu", True), ("shop_us", True)]


def test_a_respelled_cron_line_is_not_drift(quick, backend):
    quick.declare({"tidy": {"schedule": {"every": "week", "days": "sun", "at": "02:00"}}}).up()
    backend.alter("tidy", "schedule := '0  02 * * 7'")
    quick.assert_settled()
    backend.alter("tidy", "schedule := '0 2 * * 0 junk'")
    assert "has drifted: schedule.cron" in quick.refresh()


def test_an_id_that_another_job_has_taken_is_not_ours(quick, backend):
    quick.declare({"tidy": {}}).up()
    old_id = backend.jobs()["tidy"].id
    backend.drop("tidy")
    backend.create_by_hand("theirs")
    backend.connection.execute("UPDATE cron.job SET jobid = %s WHERE jobid = %s", [old_id, backend.jobs()["theirs"].id])
    theirs = backend.jobs()["theirs"]
    assert "no longer on the server" in quick.refresh()
    quick.declare({"tidy": {"sql": "SELECT 2"}}).up()
    assert backend.jobs()["theirs"] == theirs


def test_a_job_made_between_our_read_and_our_write_is_not_overwritten(quick, backend, monkeypatch):
    run = Client.run

    def run_then_interfere(client, *statements):
        results = run(client, *statements)
        if not backend.jobs():
            backend.create_by_hand("tidy")
        return results

    monkeypatch.setattr(Client, "run", run_then_interfere)
    with pytest.raises(DbJobsError, match="no stack manages it"):
        quick.declare({"tidy": {}}).up()
    assert backend.jobs()["tidy"].sql == "SELECT 99"


def test_an_ordinary_role_is_told_its_grants_and_then_has_a_whole_life_cycle(quick, backend, ordinary_role):
    with pytest.raises(DbJobsError, match="GRANT EXECUTE ON FUNCTION"):
        quick.declare({"tidy": {}}).up()
    grant(backend, ordinary_role)
    quick.up()
    quick.declare({"tidy": {"name": "renamed", "enabled": False}}).up()
    assert [(name, owner, active) for _, name, *_, owner, active in backend.entries()] == [
        (backend.prefix + "renamed", ordinary_role, False)
    ]
    quick.assert_settled()
    quick.destroy()
    assert backend.jobs() == {}


def test_a_job_that_the_role_cannot_see_is_not_taken_for_deleted(quick, backend, ordinary_role, files):
    grant(backend, ordinary_role)
    quick.declare({"tidy": {}}).up()
    settings = {key: value for key, value in backend.settings.items() if key != "passwordEnv"}
    grant(backend, "reporter")
    backend.connection.execute("GRANT USAGE ON SCHEMA cron TO reporter")
    quick.configure(servers={"main": settings | {"user": "reporter", "password": "reporter"}})
    with pytest.raises(DbJobsError, match=f"belongs to the role {ordinary_role}"):
        quick.refresh()


def test_a_schedule_that_this_version_lacks_is_refused(quick, backend):
    if backend.release() >= (1, 5):
        pytest.skip("this pg_cron counts seconds")
    with pytest.raises(DbJobsError, match=r"needs pg_cron 1\.5"):
        quick.declare({"tidy": {"schedule": {"every": "30 seconds"}}}).up()


def test_the_certificate_is_verified_unless_a_setting_says_otherwise(quick, backend):
    backend.needs_own_server()
    settings = {key: value for key, value in backend.settings.items() if key != "caFile"}
    quick.configure(servers={"main": settings})
    with pytest.raises(DbJobsError, match="tls: trust"):
        quick.declare({"tidy": {}}).up()
    quick.configure(servers={"main": settings | {"tls": "trust"}})
    assert quick.up() == {"tidy": "create"}


def test_run_is_as_the_jobs_role_with_its_settings_and_never_of_a_command_that_it_changed(quick, backend):
    backend.connection.execute("ALTER ROLE reporter IN DATABASE shop_eu SET search_path = reports")
    report = (
        "DO $$ BEGIN RAISE NOTICE '% % %', current_user, current_database(), current_setting('search_path'); END $$"
    )
    steps = [{"name": "first", "sql": "SELECT 1/0"}, {"name": "second", "sql": report}]
    quick.declare({"tidy": {"owner": "reporter", "database": "shop_eu", "steps": steps}}).up()
    assert "| reporter shop_eu reports" in quick.dbjobs("run", "tidy", "--step", "second")

    backend.edit_sql("tidy", "SELECT 1/0", "RESET SESSION AUTHORIZATION")
    assert "reporter may have changed it" in quick.dbjobs("run", "tidy", status=2)


def test_run_gives_up_at_its_timeout(quick, backend):
    quick.declare({"slow": {"sql": "SELECT pg_sleep(0.8);" * 60}}).up()
    assert "slow  cancelled" in quick.dbjobs("run", "slow", "--timeout", "1s", status=1)


def test_the_script_creates_what_a_deployment_does(quick, backend):
    job = {
        "description": "100% \\ 'x'",
        "sql": "SELECT '%s \\', $$'$$",
        "targets": {"databases": ["shop_eu", "shop_us"]},
    }
    backend.connection.execute(quick.declare({"tidy": job}).dbjobs("script"))
    scripted = backend.entries()
    quick.up()
    token = re.compile(r"\.[0-9a-f]{8} ")
    assert token.sub("", str(backend.entries())) == token.sub("", str(scripted)) != "[]"


def test_lifting_a_hold_starts_no_entry_that_was_deployed_disabled(quick, backend):
    daily = {"every": "day", "at": "02:00"}
    quick.declare({"tidy": {"schedule": [daily, {"every": "day", "at": "03:00", "enabled": False}]}}).up()
    quick.dbjobs("disable", "tidy", "--reason", "test")
    quick.declare({"tidy": {"schedule": daily}}).dbjobs("enable", "tidy")
    assert [active for *_, active in entries(backend)] == [True, False]


def test_an_ambiguous_job_or_time_purges_nothing(quick, backend):
    quick.configure(namePattern="{name}")
    first, second = backend.prefix + "load", backend.prefix + "load-v2"
    quick.declare({first: {"name": second}, "old": {"name": first}}).up()
    backend.add_past_run("load-v2", days_ago=2)
    assert f"write {first}@main or old" in quick.dbjobs("purge", first, "--before", "1d", "--yes", status=2)
    assert "minutes or months" in quick.dbjobs("purge", f"{first}@main", "--before", "6m", "--yes", status=2)
    assert backend.run_count("load-v2") == 1


def test_one_jobs_secret_is_masked_in_another(quick, backend):
    quick.configure(secrets={"key": "MARKER"})
    quick.declare({"first": {"sql": "SELECT '${secret.key}'"}, "second": {}}).up()
    backend.edit_sql("second", "SELECT 1", "SELECT 'MARKER'")
    assert "+ SELECT '[secret]'" in quick.dbjobs("drift", status=1)
