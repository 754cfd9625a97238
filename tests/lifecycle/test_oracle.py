"""Oracle's jobs. After each test, the backend also checks that no job ran because it was enabled."""

import shutil
import socket
from datetime import timedelta
from itertools import count
from unittest import mock

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_examples import deploy_example
from tests.simulators.oracle.values import Ora, Timestamp

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

DAILY = {"every": "day", "at": "02:00"}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()


def in_days(backend, days):
    return f"{backend.server.store.now + timedelta(days=days):%Y-%m-%d}"


def watch_calls(backend):
    calls = []
    backend.server.before_call = lambda procedure, arguments: calls.append((procedure, arguments))
    return calls


def test_no_change_of_schedule_starts_a_run(quick, backend):
    for schedule in (None, DAILY, "nightly", DAILY, None, "nightly", {"once": "2001-01-01 12:00"}, None):
        for description in ("One", "Two"):
            job = {"schedule": schedule, "description": description}
            quick.declare({"load": job}, schedules={"nightly": DAILY}).up()
            assert backend.jobs()["load"].enabled == (schedule in (DAILY, "nightly"))
        quick.assert_settled()
    assert backend.server.store.started == []


def test_a_new_comment_neither_disables_a_job_nor_resets_its_counts(quick, backend):
    quick.declare({"load": {}}).up()
    backend.server.store.end_run(backend.thing("load"))
    calls = watch_calls(backend)
    quick.declare({"load": {"description": "New"}}).up()
    assert ([procedure for procedure, _ in calls], backend.thing("load").run_count) == (["set_attribute"], 1)


def test_finished_and_broken_jobs_stay_and_are_not_run_again(quick, backend):
    jobs = {
        "once": {"schedule": {"once": f"{in_days(backend, 3)} 12:00"}},
        "ended": {"schedule": DAILY | {"end": in_days(backend, 3)}},
        "shared": {"schedule": "season"},
        "counted": {"maxRuns": 1},
        "broken": {"maxFailures": 1},
    }
    quick.declare(jobs, schedules=(season := {"season": DAILY | {"end": in_days(backend, 3)}})).up()
    assert all(job.enabled for job in backend.jobs().values())
    backend.server.store.end_run(backend.thing("counted"))
    backend.server.store.end_run(backend.thing("broken"), failed=True)
    backend.pass_time()
    quick.assert_settled()

    quick.declare({key: job | {"sql": "fixed;"} for key, job in jobs.items()}, schedules=season).up()
    assert {name: job.enabled for name, job in backend.jobs().items()} == dict.fromkeys(jobs, False)
    quick.assert_settled()

    later = DAILY | {"end": in_days(backend, 30)}
    quick.declare(jobs | {"ended": {"schedule": later}, "counted": {"maxRuns": 5}}, schedules={"season": later}).up()
    assert {name for name, job in backend.jobs().items() if job.enabled} == {"ended", "shared", "counted"}


@pytest.mark.parametrize("client_zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_a_region_reads_back_and_an_offset_in_its_place_is_drift(quick, backend, monkeypatch, client_zone):
    monkeypatch.setenv("TZ", client_zone)
    zones = {"berlin": "Europe/Berlin", "chicago": "America/Chicago"}
    quick.declare({key: {"schedule": DAILY | {"start": "2030-01-05", "timezone": zones[key]}} for key in zones}).up()
    assert backend.row("berlin")["start_date"] == "2030-01-05 00:00:00 EUROPE/BERLIN"
    backend.set("berlin", "repeat_interval", " freq=daily; byhour=02;")
    quick.assert_settled()

    backend.thing("chicago").values["start_date"] = Timestamp.parse("2030-01-05 00:00:00.0 -06:00")
    assert quick.refresh().endswith("has drifted: schedule.start\n")
    assert quick.up() == {"chicago": "update"}
    assert backend.row("chicago")["start_date"].endswith("AMERICA/CHICAGO")


def test_events_that_oracle_adds_are_not_drift_and_go_with_their_cause(quick, backend):
    mail = {"to": "dba@example.com", "on": "broken"}
    quick.declare({"load": {"maxRunDuration": "1 hour", "events": "failed", "notify": mail | {"subject": "S"}}}).up()
    assert backend.row("load")["raise_events"] == "JOB_FAILED,JOB_BROKEN,JOB_OVER_MAX_DUR"
    quick.assert_settled()

    quick.declare({"load": {"events": "failed", "notify": mail}}).up()
    assert (backend.row("load")["raise_events"], backend.row("load")["max_run_duration"]) == (
        "JOB_FAILED,JOB_BROKEN",
        None,
    )
    assert backend.jobs()["load"].rows[-1]["subject"].startswith("Oracle Scheduler Job Notification")


def test_a_job_named_like_a_class_reaches_only_itself(quick, backend):
    member, classes = {"jobClass": "batch"}, {"batch": {}}
    quick.declare({"member": member, "namesake": {"name": "batch"}}, jobClasses=classes).up()
    quick.declare({"member": member, "namesake": {"name": "batch", "enabled": False}}, jobClasses=classes).up()
    quick.declare({"member": member}, jobClasses=classes).up()
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"member": True}


def test_steps_run_in_order_as_one_block(quick, backend):
    steps = [{"name": "load", "sql": "load('a;') -- first;"}, {"sql": "DECLARE n INT; BEGIN NULL; END;\n/\n"}]
    quick.declare({"load": {"steps": steps}}).up()
    assert backend.jobs()["load"].sql == (
        "BEGIN\n-- step: load\nBEGIN\nload('a;') -- first;\n;\nEND;\nCOMMIT;\n"
        "-- step: step 2\nBEGIN\nDECLARE n INT; BEGIN NULL; END;\nEND;\nCOMMIT;\nEND;"
    )


def test_a_run_in_progress_outlasts_an_edit_and_a_deferred_drop(quick, backend):
    quick.declare({"load": {}}).up()
    (job := backend.thing("load")).running = True
    quick.declare({"load": {"sql": "load(2);"}}).up()
    assert (job.running, job.enabled, job["job_action"]) == (True, True, "load(2);")

    # As if the run had begun between our look and our drop.
    with mock.patch("pulumi_dbjobs.oracle.operations.SchedulerOperations.running", return_value=[]):
        quick.destroy()
    assert (job.running, backend.names()) == (True, ["load"])
    with pytest.raises(DbJobsError, match="goes when its run ends"):
        quick.declare({"load": {"sql": "load(2);"}}).up()
    backend.server.store.end_run(job)
    assert backend.names() == []


def test_a_job_is_not_edited_while_its_window_is_open(quick, backend):
    job, windows = {"schedule": None, "window": "night"}, {"night": {"schedule": DAILY, "duration": "2 hours"}}
    quick.declare({"load": job}, windows=windows).up()
    backend.thing("night").running = True
    with pytest.raises(DbJobsError, match="is open, so a change could start it again"):
        quick.declare({"load": job | {"description": "New"}}, windows=windows).up()
    assert backend.jobs()["load"].enabled


@pytest.mark.parametrize(
    ("first", "change"), [({"enabled": False}, {}), ({"schedule": DAILY, "window": None}, {}), ({}, {"name": "new"})]
)
def test_a_job_is_not_enabled_moved_or_renamed_into_an_open_window(quick, backend, first, change):
    job, windows = {"schedule": None, "window": "night"}, {"night": {"schedule": DAILY, "duration": "2 hours"}}
    quick.declare({"load": job | first}, windows=windows).up()
    before, backend.thing("night").running = backend.jobs(), True
    with pytest.raises(DbJobsError, match=r"is open.*as it was before"):
        quick.declare({"load": job | change}, windows=windows).up()
    assert backend.jobs() == before


@pytest.mark.parametrize("failing", range(2))
def test_an_adoption_that_fails_before_its_mark_gives_the_job_back(quick, backend, failing):
    backend.create_by_hand("load")
    before, calls = backend.jobs(), count()

    def fail_once(*_):
        if next(calls) == failing:
            raise Ora(1653, "unable to extend table")

    backend.server.before_call = fail_once
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({"load": {"adopt": True}}).up()
    assert backend.jobs() == before


@pytest.mark.parametrize("change", [{"adopt": True}, {"name": "renamed"}], ids=["adoption", "new name"])
def test_a_change_that_is_cut_off_once_the_job_is_disabled_is_finished_by_the_next_up(quick, backend, change):
    def fail_once_disabled(*_):
        if not job.enabled:
            raise Ora(1653, "unable to extend table")

    backend.create_by_hand("load") if "adopt" in change else quick.declare({"load": {}}).up()
    job, backend.server.before_call = backend.thing("load"), fail_once_disabled
    with pytest.raises(DbJobsError, match="may be left disabled"):
        quick.declare({"load": change}).up()
    watch_calls(backend)
    quick.up()
    assert [each.enabled for each in backend.jobs().values()] == [True]


@pytest.mark.parametrize("old_is_valid", [True, False])
def test_a_change_that_also_ends_a_job_does_not_leave_it_unfinished(quick, backend, old_is_valid):
    backend.call("CREATE_PROGRAM", program_name=backend.full("old"), program_type="PLSQL_BLOCK", program_action="x;")
    backend.call("ENABLE", name=backend.full("old"))
    quick.declare({"load": {"sql": None, "program": {"existing": backend.full("old")}}}).up()
    backend.thing("old").enabled = old_is_valid
    quick.declare({"load": {"schedule": DAILY | {"end": "2020-01-01"}}}).up()
    assert "unfinished" not in backend.row("load")["comments"]
    quick.assert_settled()


def test_a_new_name_never_has_both_jobs_enabled(quick, backend):
    quick.declare({"load": {}}).up()
    things, live = backend.server.store.things, set()
    backend.server.before_call = lambda *_: live.add(
        sum(thing.enabled for key, thing in things.items() if key[1].startswith(backend.prefix))
    )
    assert quick.declare({"load": {"name": "new"}}).up() == {"load": "replace"}
    assert (max(live), backend.names(), backend.jobs()["new"].enabled) == (1, ["new"], True)


@pytest.mark.parametrize("limit", ["maxRuns", "maxFailures"])
def test_a_new_name_does_not_revive_a_finished_or_broken_job(quick, backend, limit):
    quick.declare({"load": {limit: 1}}).up()
    backend.server.store.end_run(backend.thing("load"), failed=True)
    with pytest.raises(DbJobsError, match="under a new name it would run again"):
        quick.declare({"load": {limit: 1, "name": "new"}}).up()
    quick.declare({"load": {limit: 1}}).assert_settled()

    quick.declare({"load": {limit: 1, "name": "new", "enabled": False}}).up()
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"new": False}


def test_utc_does_not_stand_in_for_another_clock(quick, backend, monkeypatch):
    monkeypatch.setattr(backend.server.store, "default_timezone", "Europe/Berlin")
    with pytest.raises(DbJobsError, match=r"clock is on Europe/Berlin.*Nothing was created"):
        quick.declare({"load": {}}).up()
    assert "Europe/Berlin" in quick.dbjobs("doctor", status=2)

    quick.configure(servers={"main": backend.settings | {"timezone": "Europe/Berlin"}})
    quick.up()
    assert backend.row("load")["start_date"].endswith("EUROPE/BERLIN")


def test_a_hold_that_cannot_be_lifted_stands(quick, backend):
    quick.declare({"load": {"sql": None, "program": "block"}}, programs={"block": {"sql": "NULL;"}}).up()
    quick.dbjobs("disable", "load", "--reason", "incident")
    backend.thing("block").enabled = False
    quick.dbjobs("enable", "load", status=2)
    backend.thing("block").enabled = True
    quick.dbjobs("enable", "load")
    assert backend.jobs()["load"].enabled


def test_a_run_by_hand_during_a_hold_does_not_finish_the_job(quick, backend):
    quick.declare({"load": {"schedule": DAILY | {"end": in_days(backend, 30)}}}).up()
    quick.dbjobs("disable", "load", "--reason", "incident")
    backend.thing("load").state = "SUCCEEDED"
    quick.dbjobs("enable", "load")
    assert backend.jobs()["load"].enabled


def test_a_run_on_a_group_fails_if_any_member_does(quick, backend):
    quick.declare({"load": {"targets": "sites"}}, targetGroups={"sites": {"local": True}}).up()
    store, job = backend.server.store, backend.thing("load")
    members = ("SUCCEEDED", "FAILED")
    backend.server.before_call = lambda *_: [store.add_log(job, status, store.now) for status in members]
    quick.dbjobs("run", "load", "--wait", status=1)


def test_import_skips_oracles_own_jobs(quick, backend):
    backend.create_by_hand("theirs")
    backend.thing("theirs").values["system"] = True
    assert "Oracle" in quick.declare({}).dbjobs("import", "--server", "main", "--match", f"{backend.prefix}*")


def test_import_leaves_out_an_argument_that_it_cannot_read(quick, backend):
    backend.create_by_hand("load", job_type="STORED_PROCEDURE", job_action="p", number_of_arguments=1, enabled=False)
    backend.thing("load").arguments[1] = None
    output = quick.declare({}).dbjobs("import", "--server", "main", "--match", f"{backend.prefix}*", status=1)
    assert "ANYDATA" in output


def test_a_kill_at_any_call_is_finished_by_the_next_up(quick, backend):
    changed = {"load": {"sql": "load(2);", "priority": 1, "schedule": DAILY | {"at": "03:00"}}}
    for survived in range(7):
        quick.declare({"load": {}}).up()
        calls = []

        def fail_from_then_on(procedure, _, calls=calls, survived=survived):
            calls.append(procedure)
            if len(calls) > survived:
                raise Ora(1653, "unable to extend table")

        backend.server.before_call = fail_from_then_on
        with pytest.raises(DbJobsError, match=r"as it was before|may be left disabled and half changed"):
            quick.declare(changed).up()
        watch_calls(backend)
        quick.up()
        assert (backend.jobs()["load"].enabled, backend.jobs()["load"].sql) == (True, "load(2);")
        quick.assert_settled()


def test_a_failed_adoption_gives_the_job_back(quick, backend):
    backend.create_by_hand("load", start_date=None)
    before = backend.jobs()
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({"load": {"adopt": True, **backend.rejected_by_server}}).up()
    assert backend.jobs() == before


def test_a_job_is_finished_after_its_last_run_even_before_its_end(quick, backend):
    first = backend.server.store.now + timedelta(days=2)
    season = {"season": {"calendar": f"FREQ=YEARLY;BYDATE={first:%m%d};BYHOUR=2", "end": in_days(backend, 100)}}
    quick.declare({"load": {"schedule": "season"}}, schedules=season).up()
    backend.pass_time()
    backend.server.store.finish(backend.thing("load"), "COMPLETED")
    quick.assert_settled()
    quick.declare({"load": {"schedule": "season", "priority": 1}}, schedules=season).up()
    assert not backend.jobs()["load"].enabled


def test_a_lock_is_waited_out(quick, backend, no_pauses):
    quick.declare({"load": {}}).up()
    locked = ["enable"]

    def lock_once(procedure, _):
        if procedure in locked:
            raise Ora(27468, f"{locked.pop()} is locked by another process")

    backend.server.before_call = lock_once
    quick.declare({"load": {"sql": "load(2);"}}).up()
    assert (locked, backend.jobs()["load"].enabled) == ([], True)


def test_a_job_that_a_login_cannot_see_is_not_taken_for_deleted(quick, backend):
    backend.settings |= {"owner": "deploy", "user": "modest"}
    quick.configure(servers={"main": backend.settings})
    with mock.patch.dict(backend.server.users, MODEST=("CREATE ANY JOB",)):
        quick.declare({"load": {}}).up()
    with pytest.raises(DbJobsError, match="Grant that user CREATE ANY JOB"):
        quick.refresh()


def test_a_new_login_does_not_make_a_second_copy(quick, backend):
    quick.declare({"load": {}}).up()
    quick.configure(servers={"main": backend.settings | {"user": "modest"}})
    with pytest.raises(DbJobsError, match="`owner: DEPLOY`"):
        quick.declare({"load": {"priority": 1}}).up()
    assert backend.names() == ["load"]


def test_signing_in_to_a_listener_that_never_answers_ends(quick, backend, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.oracle.client.CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        quick.configure(servers={"main": backend.settings | {"host": "127.0.0.1", "port": silent.getsockname()[1]}})
        with pytest.raises(DbJobsError, match=r"cannot connect: .*Check `host`"):
            quick.declare({"load": {}}).up()


def test_every_way_to_connect(quick, backend, tmp_path):
    server = backend.server
    address = f"(ADDRESS=(PROTOCOL=tcps)(HOST=localhost)(PORT={server.port}))"
    (tmp_path / "tnsnames.ora").write_text(f"billing = (DESCRIPTION={address}(CONNECT_DATA=(SERVICE_NAME=pdb)))")
    shutil.copy(server.ca_file, tmp_path / "ewallet.pem")
    login = {key: backend.settings[key] for key in ("platform", "user", "passwordEnv")}
    direct = {"host": "localhost", "port": server.port, "database": "pdb"}
    ways = {
        "easy": {"dsn": f"tcps://localhost:{server.port}/pdb", "caFile": str(server.ca_file)},
        "alias": {"dsn": "billing", "wallet": str(tmp_path)},
        "trust": direct | {"tls": "trust"},
        "plain": direct | {"port": server.plain_port, "tls": "off"},
    }
    for name, settings in ways.items():
        quick.resources.clear()
        quick.configure(servers={"main": login | settings})
        quick.declare({name: {}}).up()
    assert backend.names() == sorted(ways)

    # 127.1 is loopback too, under a name that the certificate lacks.
    for unverified in (direct, direct | {"host": "127.1", "caFile": str(server.ca_file)}):
        quick.resources.clear()
        quick.configure(servers={"main": login | unverified})
        with pytest.raises(DbJobsError, match="as `caFile` or `wallet`"):
            quick.up()


def test_the_example_stack(files, backend):
    stack = deploy_example(files, backend, "billing-prod")

    times = "BYMINUTE=0;BYSECOND=0"
    assert (
        backend.row("collect_payments")["repeat_interval"] == f"FREQ=WEEKLY;BYDAY=MON,WED,FRI;BYHOUR=7,12,15,20;{times}"
    )
    assert backend.row("send_reminders")["repeat_interval"] == f"FREQ=WEEKLY;BYDAY=MON;BYHOUR=0,6,12,18;{times}"
    assert "ownname => 'BILLING'" in backend.jobs()["gather_statistics"].sql
    assert backend.row("month_end")["job_action"] == backend.full("invoicing_steps")
    assert sorted(backend.thing("invoicing_steps").steps) == ["INVOICE", "POST", "RATE"]
    stack.assert_settled()
    stack.destroy()
    assert backend.names() == []
