"""ASE has no transactions: nothing may run that should not, whichever call fails."""

import itertools
from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.simulators.ase.procedures import JOBS, SCHEDULES
from tests.simulators.ase.session import SqlError
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS, NEW, OLD, fail_at, up_until_killed, watch

pytestmark = pytest.mark.parametrize("backend", ["ase", "ase-other-encoding"], indirect=True)


def test_a_job_never_fires_with_half_a_command(quick, backend):
    seen = watch(backend.server)
    quick.declare({"load": {"sql": OLD}}).up()
    quick.declare({"load": {"sql": NEW, "schedule": [DAILY, DAILY | {"at": "03:00"}]}}).up()
    quick.destroy()
    assert seen == {OLD + "\n", NEW + "\n"}


def test_what_should_not_run_is_never_live_even_briefly(quick, backend):
    seen = watch(backend.server)
    idle = {
        "off": {"enabled": False},
        "off-schedule": {"schedule": "off"},
        "passed": {"schedule": {"once": "2001-01-01 12:00"}},
        "ended": {"schedule": DAILY | {"end": "2001-01-01"}},
    }
    schedules = {"off": DAILY | {"enabled": False}}
    quick.declare(idle, schedules=schedules).up()
    quick.assert_settled()
    quick.configure(paused=True)
    changed = {key: job | {"sql": NEW, "targets": BOTH_SERVERS} for key, job in idle.items()}
    quick.declare(changed | {"paused": {}}, schedules=schedules).up()
    quick.assert_settled()
    assert (len(backend.jobs()), seen) == (5, set())


def test_a_change_while_pausing_is_never_live(quick, backend):
    quick.declare({"load": {"sql": OLD}}).up()
    seen = watch(backend.server)
    quick.declare({"load": {"sql": NEW, "enabled": False, "targets": BOTH_SERVERS}}).up()
    assert seen <= {OLD + "\n"}
    assert backend.server.live_commands() == {}


def test_a_shared_schedule_moved_into_the_past_is_switched_off_first(quick, backend):
    jobs = {"load": {"schedule": "cutover"}}
    quick.declare(jobs, schedules={"cutover": {"once": "2090-01-01 12:00"}}).up()
    live_when_retimed = []

    def intercept(_procedure, arguments, run):
        if "startdate=2001" in arguments.get("option", ""):
            live_when_retimed.append(backend.server.live_commands())
        return run(**arguments)

    backend.server.intercept = intercept
    quick.declare(jobs, schedules={"cutover": {"once": "2001-01-01 12:00"}}).up()
    assert (live_when_retimed, backend.server.live_commands()) == ([{}], {})
    quick.assert_settled()
    quick.declare(jobs, schedules={"cutover": {"once": "2091-01-01 12:00"}}).up()
    assert backend.jobs()["load"].enabled


def test_a_finished_schedule_is_no_drift_whatever_the_server_does_with_it(quick, backend):
    once = {"schedule": {"once": f"{backend.server.now() + timedelta(days=2):%Y-%m-%d %H:%M}"}}
    quick.declare({"kept": once, "disabled": once, "removed": once}).up()
    backend.pass_time()
    backend.disable("disabled")
    backend.server.by_hand("sp_sjobdrop", str(backend.links("removed")[0]["id"]))
    quick.assert_settled()


CHANGE = {"sql": NEW, "timeout": "1 hour", "schedule": [DAILY | {"at": "04:00"}, DAILY | {"at": "05:00"}]}


@pytest.mark.parametrize("exists", [False, True])
def test_the_next_up_finishes_after_a_kill_at_any_call(quick, backend, exists):
    for number in itertools.count():
        quick.destroy()
        if exists:
            quick.declare({"load": {"sql": OLD}}).up()
        if up_until_killed(quick.declare({"load": CHANGE}), number):
            break
        assert set(backend.server.live_commands().values()) <= {OLD + "\n", NEW + "\n"}
        if number % 2:
            quick.refresh()
        quick.up()
        assert (number, list(backend.server.live_commands().values())) == (number, [NEW + "\n"] * 2)
        assert quick.refresh() == ""
    assert number > 7


def test_ignored_fields_do_not_keep_what_a_kill_left(quick, backend):
    job = {"sql": OLD, "options": {"ignoreChanges": ["sql", "enabled"]}}
    assert not up_until_killed(quick.declare({"load": job}), 2)
    quick.up()
    assert list(backend.server.live_commands().values()) == [OLD + "\n"]
    assert not up_until_killed(quick.declare({"load": job | {"schedule": DAILY | {"at": "04:00"}}}), 2)
    quick.up()
    assert backend.jobs()["load"].enabled


def test_a_kill_does_not_enable_a_target_that_a_person_disabled(quick, backend):
    quick.declare({"load": {"targets": BOTH_SERVERS}}).up()
    backend.server.by_hand("sp_sjobcontrol", str(backend.links("load")[0]["id"]), "disable")
    assert not up_until_killed(quick.declare({"load": {"targets": BOTH_SERVERS, "sql": NEW}}), 3)
    quick.up()
    assert "stays so" in quick.messages
    assert not backend.links("load")[0]["enabled"]


@pytest.mark.parametrize("held", [False, True])
def test_no_command_starts_the_half_that_a_kill_left(quick, backend, held):
    quick.declare({"load": {"sql": OLD, "description": "d" * 80}}).up()
    if held:
        quick.dbjobs("disable", "load", "--reason", "busy")
    job = {"sql": NEW, "description": "d" * 80}
    assert not up_until_killed(quick.declare({"load": job}), 3, of="sp_sjobcmd")
    assert backend.jobs()["load"].sql not in (OLD, NEW)
    assert "only part of its SQL" in quick.dbjobs("run", "load", "--despite-hold", status=2)
    if held:
        assert "only part of its SQL" in quick.dbjobs("enable", "load", status=2)
    assert (backend.server.live_commands(), backend.run_count("load")) == ({}, 0)
    quick.up()
    if held:
        quick.dbjobs("enable", "load")
    assert list(backend.server.live_commands().values()) == [NEW + "\n"]


def test_a_kill_before_a_job_is_disabled_for_good_leaves_no_edit_by_hand(quick, backend):
    quick.declare({"load": {"sql": OLD}}).up()
    assert not up_until_killed(quick.declare({"load": {"sql": NEW, "enabled": False}}), 0, of="sp_sjobcontrol")
    quick.up()
    assert (backend.jobs()["load"].sql, backend.server.live_commands()) == (NEW, {})
    quick.assert_settled()


def test_sql_is_not_rewritten_under_a_queued_run(quick, backend, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.ase.job_writer.QUEUE_PAUSES_SECONDS", (0,))
    quick.declare({"load": {"sql": OLD}}).up()
    backend.add_past_run("load", 0, state="Q", jobend=None)
    before = backend.jobs()
    with pytest.raises(DbJobsError, match=r"a run is queued.*as it was before"):
        quick.declare({"load": {"sql": NEW}}).up()
    assert backend.jobs() == before


def test_a_name_from_the_server_sets_no_option(quick, backend):
    job = {"options": {"ignoreChanges": ["name"]}}
    quick.declare({"load": job | {"schedule": None}}, schedules={"nightly": DAILY}).up()
    backend.server.storage.update(JOBS, backend.row("load")["id"], name=backend.prefix + "load,timeout=5")
    with pytest.raises(DbJobsError, match="holds a comma"):
        quick.declare({"load": job | {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    assert backend.server.live_commands() == {}


def test_a_timeout_that_the_server_does_not_change_is_an_error(quick, backend):
    def keep_timeout(_procedure, arguments, run):
        return 0 if "timeout=120" in arguments.get("option", "") and "jname" in arguments["name"] else run(**arguments)

    quick.declare({"load": {"timeout": "1 hour"}}).up()
    backend.server.intercept = keep_timeout
    with pytest.raises(DbJobsError, match=r"did not store the timeout of the job.*as it was before"):
        quick.declare({"load": {"timeout": "2 hours"}}).up()


def test_a_failed_adoption_leaves_the_job_as_the_dba_made_it(quick, backend):
    backend.create_by_hand("load")
    links = backend.links("load")
    fail_at(backend.server, 8)
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({"load": {"adopt": True}}).up()
    assert (backend.jobs()["load"].sql, backend.links("load")) == ("SELECT 99", links)
    assert "dbjobs" not in backend.row("load")["description"]


@pytest.mark.parametrize(
    ("procedure", "parameter", "sent", "stored", "what"),
    [
        ("sp_sjobcmd", "text", "SELECT 2", "SELECT", "the SQL"),
        ("sp_sjobcmd", "text", "é", "?", "the SQL"),
        ("sp_sjobmodify", "option", "04:0", "02:0", "the timing of the schedule"),
        ("sp_sjobmodify", "option", "default_timeout=60", "", "the timeout of the job"),
        ("sp_sjobcontrol", "option", "disable", "enable", "the switch of the scheduled job"),
    ],
)
def test_a_write_that_the_server_alters_is_an_error(quick, backend, procedure, parameter, sent, stored, what):
    def alter(called, arguments, run):
        if called == procedure and parameter in arguments:
            arguments[parameter] = arguments[parameter].replace(sent, stored)
        return run(**arguments)

    quick.declare({"load": {}}).up()
    before = backend.jobs()
    backend.server.intercept = alter
    with pytest.raises(DbJobsError, match=f"did not store {what}"):
        quick.declare({"load": {"sql": "SELECT 2, 'é'", "timeout": "1 hour", "schedule": DAILY | {"at": "04:00"}}}).up()
    assert backend.jobs() == before


def test_a_positive_status_is_success_and_a_printed_refusal_is_not(quick, backend):
    backend.server.intercept = lambda _procedure, arguments, run: run(**arguments) + 7
    assert quick.declare({"load": {}}).up() == {"load": "create"}
    fail_at(backend.server, 2)
    with pytest.raises(DbJobsError, match=r"status -1: The log is full\. Nothing was created"):
        quick.declare({"load": {}, "second": {}}).up()
    assert (list(backend.jobs()), len(backend.server.find(SCHEDULES))) == (["load"], 1)


def test_a_scheduler_that_is_starting_is_tried_again(quick, backend, no_pauses):
    def starting(*_):
        backend.server.intercept = None
        raise SqlError(16008, "The Job Scheduler is starting.")

    backend.server.intercept = starting
    quick.declare({"load": {}}).up()
    assert backend.jobs()["load"].enabled
