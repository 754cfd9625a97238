"""A run that falls due during our own edit happens, once. The simulator's clock starts at 12:00:30 on 3 March."""

from datetime import timedelta
from itertools import count

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.simulators.azure import scheduler
from tests.simulators.azure.errors import ArmError
from tests.support.azure_backend import NOON

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)

DUE = NOON.replace(minute=5, second=0)
ONCE = {"schedule": {"once": "2031-03-03 12:05"}}
MONTHLY = {"schedule": {"every": "month", "days": 3, "at": "12:05"}}
NEW_SQL = {"sql": "SELECT 2"}
CHANGES = {"sql": NEW_SQL, "description": {"description": "New"}, "name": {"name": "new"}}


@pytest.fixture(autouse=True)
def waits_pass_on_the_simulators_clock(backend, monkeypatch, no_pauses):
    def advance(seconds):
        backend.advance(seconds=seconds)

    monkeypatch.setattr("pulumi_dbjobs.azure.job_writer.sleep", advance)
    monkeypatch.setattr("azure.core.pipeline.transport.RequestsTransport.sleep", lambda _, seconds: advance(seconds))


@pytest.fixture
def runs(monkeypatch):
    """The SQL of each run of any job, even one that was deleted since."""
    seen, start = [], scheduler.start

    def noting(job, *arguments):
        seen.append(" ".join(step.properties["action"]["value"] for step in job.all("steps")))
        return start(job, *arguments)

    monkeypatch.setattr(scheduler, "start", noting)
    return seen


def go_to(backend, seconds):
    backend.service.clock_offset += DUE + timedelta(seconds=seconds) - backend.service.now
    backend.service.tick()


def at_each_step_write(backend, error=None):
    """The run falls due."""

    def delay(request):
        if request.method == "PUT" and "/steps/" in request.path:
            backend.advance(minutes=6)
            if error:
                raise error

    backend.server.before = delay


@pytest.mark.parametrize("hook", ["before", "after"])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("schedule", [ONCE, MONTHLY], ids=["once", "monthly"])
def test_a_delay_at_any_request_costs_no_run(quick, backend, runs, schedule, change, hook):
    for number in count():
        sent = []

        def throttle(request, number=number, sent=sent):
            sent.append(request)
            if len(sent) == number + 1:
                backend.advance(seconds=40)
                raise ArmError(429, "TooManyRequests", "Slow down.", {"Retry-After": "0"})

        go_to(backend, -200)
        quick.declare({"load": schedule}).up()
        go_to(backend, -19)
        setattr(backend.server, hook, throttle)
        quick.declare({"load": schedule | CHANGES[change]}).up()
        setattr(backend.server, hook, lambda request: None)
        backend.advance(hours=1)
        assert len(runs) == 1, sent[number:]
        quick.assert_settled()
        quick.destroy()
        runs.clear()
        backend.server.refill()
        if number >= len(sent):
            break


def test_a_one_off_whose_enabling_loses_its_reply_is_not_enabled_again(quick, backend, runs):
    def lose_the_reply(request):
        if request.method == "PUT" and request.body["properties"].get("schedule", {}).get("enabled"):
            enablings.append(request)
            raise ArmError(500, "InternalServerError", "Lost.")

    quick.declare({"load": ONCE}).up()
    at_each_step_write(backend)
    backend.server.after, enablings = lose_the_reply, []
    quick.declare({"load": ONCE | NEW_SQL}).up()
    assert (runs, len(enablings)) == (["SELECT 2"], 1)


@pytest.mark.parametrize("change", ["sql", "name"])
def test_after_a_failed_edit_the_old_job_makes_the_run(quick, backend, runs, change):
    quick.declare({"load": MONTHLY}).up()
    at_each_step_write(backend, ArmError(400, "Injected", "A fault from the test."))
    with pytest.raises(DbJobsError, match="as it was before"):
        quick.declare({"load": MONTHLY | NEW_SQL | CHANGES[change]}).up()
    assert runs == ["SELECT 1"]
    backend.advance(days=32)
    assert backend.runs("load") == ["03-03 12:06", "04-03 12:06"]


def cut_short(quick, backend, job):
    def outage(request):
        if "unfinished" in backend.node("load").properties["description"]:
            raise ArmError(400, "Injected", "A fault from the test.")

    backend.server.before = outage
    with pytest.raises(DbJobsError, match="half changed"):
        quick.declare({"load": job}).up()
    backend.server.before = lambda request: None


@pytest.mark.parametrize("schedule", [ONCE, MONTHLY], ids=["once", "monthly"])
@pytest.mark.parametrize(("minutes", "expected"), [(20, ["SELECT 2"]), (40, [])])
def test_the_up_that_finishes_an_edit_makes_up_only_for_a_recent_run(quick, backend, runs, schedule, minutes, expected):
    quick.declare({"load": schedule}).up()
    cut_short(quick, backend, schedule | NEW_SQL)
    backend.advance(minutes=minutes)
    at_each_step_write(backend, ArmError(400, "Injected", "A fault from the test."))
    with pytest.raises(DbJobsError):
        quick.up()
    assert runs == []
    backend.server.before = lambda request: None
    quick.up()
    assert runs == expected
    quick.assert_settled()


@pytest.mark.parametrize("by", ["hand", "hold"])
@pytest.mark.parametrize("schedule", [ONCE, MONTHLY], ids=["once", "monthly"])
def test_a_run_that_a_person_prevented_is_not_made_up_for(quick, backend, runs, schedule, by):
    quick.declare({"load": schedule}).up()
    backend.disable("load") if by == "hand" else quick.dbjobs("disable", "load", "--reason", "not today")
    backend.advance(minutes=10)
    quick.refresh() if by == "hand" else quick.dbjobs("enable", "load")
    cut_short(quick, backend, schedule | NEW_SQL)
    quick.up()
    assert runs == []


def test_a_reverted_rename_does_not_repeat_the_run_that_the_new_job_made(quick, backend, runs):
    quick.declare({"load": MONTHLY}).up()
    with backend.refusing_kind("DELETE jobs"), pytest.raises(DbJobsError):
        quick.declare({"load": MONTHLY | {"name": "new"}}).up()
    backend.advance(minutes=10)
    quick.declare({"load": MONTHLY}).up()
    assert (runs, backend.jobs()["load"].enabled) == (["SELECT 1"], True)


def test_a_disabled_job_that_another_resource_left_is_owed_no_run(quick, backend, runs):
    quick.declare({"load": MONTHLY}).up()
    cut_short(quick, backend, MONTHLY | NEW_SQL)
    backend.advance(minutes=10)
    quick.resources.clear()
    quick.up()
    assert (runs, backend.jobs()["load"].enabled) == ([], True)


def test_a_run_that_the_scheduler_is_late_for_is_kept(quick, backend, runs, monkeypatch):
    quick.declare({"load": MONTHLY}).up()
    with monkeypatch.context() as late:
        late.setattr(scheduler, "tick", lambda job, now: None)
        go_to(backend, 60)
        quick.declare({"load": MONTHLY | {"description": "New"}}).up()
    backend.advance(hours=1)
    assert runs == ["SELECT 1"]


def test_only_the_new_schedules_runs_are_made_up_for(quick, backend, runs):
    quick.declare({"load": ONCE}).up()
    at_each_step_write(backend)
    quick.declare({"load": NEW_SQL | {"schedule": {"once": "2031-03-03 15:00"}}}).up()
    assert runs == []
    quick.declare({"load": {"sql": "SELECT 3", "schedule": {"once": "2031-03-03 12:10"}}}).up()
    backend.advance(days=1)
    assert runs == ["SELECT 3"]


def test_an_edit_waits_for_a_run_that_is_seconds_away(quick, backend, runs):
    quick.declare({"load": ONCE}).up()
    go_to(backend, -3)
    quick.declare({"load": ONCE | NEW_SQL}).up()
    backend.advance(hours=1)
    assert runs == ["SELECT 1"]


def test_a_run_that_is_postponed_at_the_last_moment_is_not_waited_for(quick, backend):
    quick.declare({"load": ONCE}).up()
    go_to(backend, -12)
    quick.declare({"load": {"schedule": {"once": "2031-03-03 15:00"}}}).up()
    backend.advance(days=1)
    assert [began[:8] for began in backend.runs("load")] == ["03-03 15"]


def test_an_hourly_quota_leaves_no_job_half_changed(quick, backend, runs):
    quick.declare({"load": MONTHLY}).up()
    backend.server.hourly_writes, backend.server.next_hour = 1, NOON + timedelta(minutes=50)
    quick.declare({"load": MONTHLY | NEW_SQL}).up()
    assert runs == ["SELECT 2"]

    before, backend.server.hourly_writes = backend.jobs(), 0
    with pytest.raises(DbJobsError, match=r"by the hour.*as it was before"):
        quick.declare({"load": MONTHLY}).up()
    assert backend.jobs() == before
