"""Operating Agent jobs, through both drivers, as a login with only SQLAgentUserRole unless a test says otherwise."""

import re
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyodbc
import pytest

from pulumi_dbjobs.core.errors import DbJobsError, TryAgain
from pulumi_dbjobs.core.mark import Hold
from pulumi_dbjobs.core.operations import LiveJob, RunFilter, Scripted, operations_of
from pulumi_dbjobs.core.platform import Tracked
from pulumi_dbjobs.core.state import State
from pulumi_dbjobs.schedule import describe
from pulumi_dbjobs.sqlserver.client import Client
from pulumi_dbjobs.sqlserver.history import duration_of, recorded_runs
from pulumi_dbjobs.sqlserver.platform import PLATFORM
from pulumi_dbjobs.sqlserver.server import Server
from tests.support.backends import BACKENDS
from tests.support.in_process import InProcessStack

JOB = PLATFORM.kind("Job")
OPERATIONS = operations_of(PLATFORM)
BERLIN = ZoneInfo("Europe/Berlin")
FAILED, SUCCEEDED = 0, 1
MINUTE = timedelta(minutes=1)


def steps(*names, **settings):
    return [{"name": name, "sql": "SELECT 1", **settings.get(name, {})} for name in names]


def parts(run):
    return [(part.name, part.outcome) for part in run.parts]


class Desk:
    """A server of its own, with a stack on it and the operations for that."""

    def __init__(self, files, backend, closer):
        self.backend, self.server, self._closer = backend, backend.server, closer
        backend.prefix = ""
        self.stack = InProcessStack(files, backend)
        self.sign_in("SQLAgentUserRole")

    def sign_in(self, *roles, **settings):
        self.server.add_login("dba", "secret", roles=roles)
        own = {key: value for key, value in self.backend.settings.items() if key not in ("passwordEnv", "platform")}
        settings = own | {"user": "dba", "password": "secret", "tls": "off"} | settings
        self.stack.configure(servers={"main": {"platform": "sqlserver", **settings}})
        self.client = self._closer.enter_context(closing(Client(Server.model_validate(settings))))
        self.operations = OPERATIONS(self.client)

    def deploy(self, **jobs):
        self.stack.declare(jobs).up()
        return self.job(next(iter(jobs)))

    def job(self, name):
        catalog = JOB.fetch(self.client, None)
        state = State.load(self.stack.resources["jobs", name][1])
        return LiveJob(catalog.by_name(name), state.expected(JOB), catalog)

    def start(self, job, step=None):
        ticket = self.operations.start(job, step, None).ticket
        self.server.advance(MINUTE)
        return ticket

    def run(self, job, step=None):
        return self.operations.progress(job, self.start(job, step))

    def history(self, job, since=None):
        return self.operations.history([job], RunFilter(since))[0]

    def activity(self, job):
        return self.operations.activity([job])[0]

    def findings(self):
        return {finding.topic: finding for finding in self.operations.diagnose()}


@pytest.fixture(params=["sqlserver", "sqlserver-freetds"])
def desk(request, files, monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.sqlserver.control.SECOND_LOOK_SECONDS", 0)
    kind = BACKENDS[request.param]
    if kind.real_server():
        pytest.skip("needs a server that the suite starts itself")
    with ExitStack() as closer:
        backend = kind(closer.enter_context(kind.start(timezone=BERLIN.key)))
        closer.callback(backend.connection.close)
        yield Desk(files, backend, closer)


def test_a_new_failure_is_not_hidden_by_the_last_success(desk):
    job = desk.deploy(load={})
    assert desk.activity(job).last is None
    first = desk.run(job)
    assert (first.outcome, "simulated" in first.message) == ("succeeded", True)
    desk.backend.failing_job("load")
    ticket = desk.operations.start(job, None, None).ticket
    while (run := desk.operations.progress(job, ticket)).outcome == "running":
        time.sleep(0.01)
    assert (run.outcome, "boom" in run.parts[0].message) == ("failed", True)
    assert desk.history(job) == [run, first]
    assert desk.backend.run_count("load") == 2
    desk.run(job)
    assert desk.operations.progress(job, ticket) == run


def test_a_run_follows_jumps_and_retries_and_can_begin_at_a_step(desk):
    job = desk.deploy(
        load={"steps": steps("a", "b", "c", a={"onFailure": "c", "retries": 1}, c={"logToTable": "overwrite"})}
    )
    desk.server.fail_runs("load", "boom", "a")
    assert parts(desk.run(job)) == [("a", "failed"), ("a", "failed"), ("c", "succeeded")]
    assert parts(desk.run(job, "B")) == [("b", "succeeded"), ("c", "succeeded")]
    assert [run.parts[-1].output for run in desk.history(job)] == ["Simulated output of c\n", ""]
    for unknown in ("d", " ", ""):
        with pytest.raises(DbJobsError, match="no step is called"):
            desk.start(job, unknown)
    assert desk.backend.run_count("load") == 2


def test_stopping_reaches_the_run_that_was_meant_and_no_other(desk):
    job = desk.deploy(load={"steps": steps("a", "b")}, other={})
    desk.server.hang_runs("load", "b")
    desk.backend.endless_job("other")
    desk.start(desk.job("other"))
    ticket = desk.start(job)
    (run,) = desk.activity(job).running
    assert parts(run) == [("a", "succeeded"), ("b", "running")]
    assert MINUTE - timedelta(seconds=2) < run.duration < 2 * MINUTE
    with pytest.raises(DbJobsError, match="already running"):
        desk.start(job)
    desk.operations.stop(job, [run])
    stopped = desk.operations.progress(job, ticket)
    assert (stopped.id, stopped.outcome) == (run.id, "cancelled")
    desk.start(job)
    desk.operations.stop(job, [run])
    assert desk.backend.is_running("load")
    assert desk.backend.is_running("other")


def test_a_start_whose_reply_is_lost_is_not_tried_again(desk, monkeypatch):
    job, query = desk.deploy(load={}), desk.client.query

    def lose_reply(sql, parameters=()):
        rows = query(sql, parameters)
        if "sp_start_job" in sql:
            raise TryAgain("Communication link failure.")
        return rows

    monkeypatch.setattr(desk.client, "query", lose_reply)
    with pytest.raises(DbJobsError, match="may or may not have started") as raised:
        desk.start(job)
    assert not isinstance(raised.value, TryAgain)
    assert desk.backend.run_count("load") == 1


def test_agent_stops_in_the_middle_of_a_run(desk):
    job = desk.deploy(load={"steps": steps("a", "b")})
    desk.server.hang_runs("load", "b")
    ticket = desk.start(job)
    desk.server.stop_agent()
    assert desk.activity(job).running == []
    assert desk.operations.progress(job, ticket).outcome == "unknown"
    with pytest.raises(DbJobsError, match=r"not currently running.*Configuration Manager"):
        desk.start(job)
    desk.server.start_agent()
    assert desk.operations.progress(job, ticket).outcome == "unknown"
    desk.server.fail_runs("load", "boom")
    assert parts(desk.run(job)) == [("a", "failed")]
    assert [(run.outcome, len(run.parts)) for run in desk.history(job)] == [("failed", 1), ("unknown", 1)]


def test_an_outcome_outlasts_its_history(desk):
    job = desk.deploy(load={})
    desk.run(job)
    desk.backend.failing_job("load")
    ticket = desk.start(job)
    desk.backend.call("sp_purge_jobhistory", "load")
    assert desk.history(job) == []
    assert desk.operations.progress(job, ticket).outcome == desk.activity(job).last.outcome == "failed"


def test_times_are_in_the_declared_zone_or_else_at_the_servers_offset(desk):
    job = desk.deploy(load={"schedule": [{"every": "day", "at": "02:00"}, {"every": "hour", "enabled": False}]})
    for days_ago in (2, 180):
        desk.backend.add_past_run("load", days_ago, succeeded=days_ago == 2)
    offset = desk.server.now().utcoffset()
    assert [run.started.utcoffset() for run in desk.history(job)] == [offset, offset]
    (schedule,) = desk.operations.schedules(job)
    assert (desk.operations.zone(job).utcoffset(None), "02:00" in describe(schedule)) == (offset, True)
    desk.sign_in("SQLAgentUserRole", timezone=BERLIN.key)
    (run,) = desk.history(job, since=datetime.now(UTC) - timedelta(days=3))
    assert (run.outcome, run.duration, run.started.tzinfo) == ("succeeded", timedelta(seconds=90), BERLIN)
    assert abs(desk.server.now() - timedelta(days=2) - run.started) < MINUTE


def test_round_trips_do_not_grow_with_the_jobs(desk):
    desk.deploy(**{f"job{number}": {} for number in range(4)})
    jobs = [desk.job(f"job{number}") for number in range(4)]
    assert [found.name for found in sorted(desk.operations.all_jobs(jobs[0].catalog), key=lambda each: each.name)] == [
        job.found.name for job in jobs
    ]
    desk.backend.add_past_run("job2", 1)
    before = desk.server.round_trips
    assert [bool(each.last) for each in desk.operations.activity(jobs)] == [False, False, True, False]
    assert [len(runs) for runs in desk.operations.history(jobs, RunFilter())] == [0, 0, 1, 0]
    assert desk.server.round_trips - before == 2


def test_purging_takes_whole_ended_runs_of_one_job(desk):
    job = desk.deploy(load={"steps": steps("a", "b")}, other={})
    desk.backend.add_past_run("other", 30)
    old = desk.server.now() - timedelta(days=9)
    for step_id, started in ((1, old), (2, old + 10 * MINUTE), (0, old)):
        desk.server.add_history("load", step_id, SUCCEEDED, started, MINUTE)
    desk.backend.add_past_run("load", 2)
    with pytest.raises(DbJobsError, match=r"dba may not purge.*SQLAgentOperatorRole"):
        desk.operations.purge(job, old + MINUTE)
    desk.sign_in("SQLAgentOperatorRole")
    desk.operations.purge(job, old - 120 * MINUTE)
    assert len(desk.history(job)) == 2
    desk.sign_in("SQLAgentOperatorRole", timezone=BERLIN.key)
    desk.operations.purge(job, (old + MINUTE).astimezone(UTC))
    assert [parts(run) for run in desk.history(job)] == [[("a", "succeeded")]]
    desk.server.hang_runs("load", "b")
    desk.start(job)
    desk.operations.purge(job, old + timedelta(days=99))
    assert [parts(run) for run in desk.history(job)] == [[("a", "succeeded"), ("b", "running")]]
    assert desk.backend.run_count("other") == 1


def test_a_multi_server_job_shows_each_targets_last_outcome(desk):
    desk.sign_in("sysadmin")
    desk.stack.declare({"load": {"targets": "all"}}, targetGroups={"all": {"servers": ["EAST", "WEST"]}}).up()
    job = desk.job("load")
    assert desk.history(job) == []
    desk.server.report_from_target("load", "EAST", SUCCEEDED, "fine")
    assert desk.activity(job).last.outcome == "unknown"
    desk.server.report_from_target("load", "WEST", FAILED, "boom")
    (run,) = desk.history(job)
    assert (run.outcome, run.parts[1].name, run.parts[1].message) == ("failed", "WEST", "boom")
    ticket = desk.start(job)
    for refused, reason in (
        (lambda: desk.operations.progress(job, ticket), "cannot be followed"),
        (lambda: desk.start(job, "load"), "at a step"),
        (lambda: desk.operations.stop(job, []), "sp_stop_job @job_id"),
        (lambda: desk.operations.purge(job, desk.server.now()), "on each of them"),
    ):
        with pytest.raises(DbJobsError, match=reason):
            refused()


def test_a_hold_fits_beside_any_description(desk):
    job = desk.deploy(load={"description": "😀" * 200})
    held = replace(job.found.mark, holds=(Hold("disk is full " * 40),))
    before = desk.backend.jobs()
    desk.operations.switch(job, held, enabled=False)
    job = desk.job("load")
    assert job.found.mark.holds[0].reason.startswith("disk is full")
    assert not desk.backend.jobs()["load"].enabled
    JOB.set_mark(desk.client, job.found, held)
    job = desk.job("load")
    JOB.write(desk.client, job.catalog, job.found, job.expected, held)
    assert desk.job("load").found.mark == job.found.mark
    desk.operations.switch(desk.job("load"), replace(held, holds=()), enabled=True)
    assert desk.backend.jobs() == before


@pytest.mark.parametrize("description", [" ", "x" * 512], ids=["cleared", "filled"])
def test_a_job_is_switched_whatever_has_drifted(desk, description):
    held = replace(desk.deploy(load={"steps": steps("a", "b", "c"), "startStep": "c"}).found.mark, holds=(Hold(""),))
    desk.backend.call("sp_update_job", "load", description=description)
    desk.backend.call("sp_delete_jobstep", "load", step_id=0)
    desk.server.stop_agent()
    desk.operations.switch(desk.job("load"), held, enabled=False)
    assert (desk.job("load").found.mark, desk.backend.row("load")["enabled"]) == (held, 0)
    assert desk.backend.row("load")["description"].startswith(description.strip())


def test_a_time_that_passed_during_a_hold_cannot_be_caught_up(desk):
    job = desk.deploy(load={"schedule": {"once": f"{desk.server.now() + timedelta(days=1):%Y-%m-%d %H:%M}"}})
    desk.operations.switch(job, replace(job.found.mark, holds=(Hold("wait"),)), enabled=False)
    desk.server.stop_agent()
    desk.server.advance(timedelta(days=2))
    assert desk.backend.schedules("load")[0]["enabled"]
    desk.operations.switch(desk.job("load"), job.found.mark, enabled=True)
    assert not desk.backend.schedules("load")[0]["enabled"]
    desk.stack.assert_settled()


def test_the_doctor_names_each_fix(desk):
    assert [finding.passed for finding in desk.findings().values()] == [True, None, True]
    desk.sign_in("sysadmin", timezone="Asia/Tokyo")
    assert [finding.passed for finding in desk.findings().values()] == [True, True, False]
    desk.server.stop_agent()
    desk.sign_in("SQLAgentUserRole")
    scheduler = desk.findings()["scheduler"]
    assert (scheduler.passed, "sqlagent.enabled" in scheduler.detail) == (False, True)
    desk.sign_in("db_datareader")
    rights = desk.findings()["rights"]
    assert (rights.passed, "SQLAgentUserRole" in rights.detail) == (False, True)


def test_the_scratch_job_deploys_disabled(desk):
    desk.stack.declare(**OPERATIONS.scratch_job(desk.client.server)).up()
    assert [job.enabled for job in desk.backend.jobs().values()] == [False]


def test_the_script_makes_what_a_deployment_makes(desk):
    desk.sign_in("sysadmin")
    awkward = "PRINT 'a?' -- C:\\\nGO\n  go 2 -- again\n:r x\n$(ESCAPE_NONE(JOBID)) 😀\\\r\nGO\n" + "x" * 5000
    desk.stack.declare(
        {
            "load": {"steps": steps("a", "b", a={"sql": awkward}), "schedule": ["often", {"every": "hour"}]},
            "odd": {"name": "it's $(x)", "category": "New?", "targets": "all", "description": "\\\n."},
        },
        schedules={"often": {"every": "day", "at": ["03:00", "03:20", "05:30"]}},
        targetGroups={"all": {"servers": ["EAST"]}},
    ).up()
    deployed, catalog, objects = desk.backend.jobs(), JOB.fetch(desk.client, None), []
    for (section, key), (_, stored) in desk.stack.resources.items():
        state = State.load(stored)
        state = replace(state, links={link: link for link in state.links}, tracked=Tracked(state.tracked.token))
        kind = PLATFORM.kind(state.kind)
        mark = (catalog.by_name(state.name) or catalog.by_name("load")).mark
        objects.append(Scripted(f"{section}/{key}", kind, state.expected(kind), mark))
    desk.stack.destroy()
    script = OPERATIONS.script(desk.client.server, objects)
    assert not re.search(r"\$\(|^\s*:|\r", script, re.MULTILINE)
    *batches, rest = re.split(r"(?im)^\s*go\b.*$", script)
    assert (len(batches), rest.strip()) == (len(objects), "")
    for batch in batches:
        desk.client.query(batch)

    def without_ids(jobs):
        return {name: [row | {"job_id": None} for row in job.rows] for name, job in jobs.items()}

    assert without_ids(desk.backend.jobs()) == without_ids(deployed)
    with pytest.raises(pyodbc.Error, match="already exists"):
        desk.backend.query(batches[-1])


@pytest.mark.parametrize(("number", "expected"), [(15614, (1, 56, 14)), (1231535, (123, 15, 35)), (-9500, (0, 0, 0))])
def test_durations(number, expected):
    hours, minutes, seconds = expected
    assert duration_of(number) == timedelta(hours=hours, minutes=minutes, seconds=seconds)


def test_rows_become_runs_across_a_clock_change_and_within_one_second():
    columns = ("step_id", "run_status", "run_time", "message")
    history = [(1, 4, 25000, "out"), (1, 1, 25000, ""), (2, 1, 20500, ""), (0, 1, 25000, ""), (0, 0, 25000, "")]
    common = {"run_date": 20271031, "run_duration": 0, "step_name": "s"}
    rows = [dict(zip(columns, row, strict=True), instance_id=n, **common) for n, row in enumerate(history, start=1)]
    first, second = (each.run for each in recorded_runs(rows, None, BERLIN))
    assert [part.output for part in first.parts] == ["out", ""]
    assert (first.id, second.id) == ("20271031-025000", "20271031-025000-2")


@pytest.fixture
def rows_read(monkeypatch):
    """The history rows of each reply."""
    counts, query = [], Client.query

    def counted(*arguments):
        rows = query(*arguments)
        counts.append(sum("instance_id" in row for row in rows))
        return rows

    monkeypatch.setattr(Client, "query", counted)
    return counts


def test_commands_read_only_the_runs_that_they_show(desk, rows_read):
    desk.sign_in("SQLAgentUserRole", timezone=BERLIN.key)
    job = desk.deploy(load={"steps": steps("a", "b")})
    desk.server.keep_all_history()
    # Each run goes on over midnight.
    starts = [desk.server.now().replace(hour=23, minute=0) - timedelta(days=2 * back) for back in range(150, 0, -1)]
    for number, started in enumerate(starts):
        status = FAILED if number % 40 == 0 else SUCCEEDED
        for step_id, delay in ((1, 0), (2, 90), (0, 0)):
            desk.server.add_history("load", step_id, status, started + delay * MINUTE, 90 * MINUTE)
    everything = desk.history(job)
    assert [parts(run)[0][0] for run in everything] == ["a"] * 150

    after_midnight = starts[-9] + 70 * MINUTE
    for wanted, runs in [
        (RunFilter(count=1), 1),
        (RunFilter(count=20), 20),
        (RunFilter(after_midnight), 8),
        (RunFilter(after_midnight.astimezone(UTC), count=3), 3),
        (RunFilter(only_failed=True, count=3), 3),
        (RunFilter(starts[100], only_failed=True), 1),
    ]:
        assert desk.operations.history([job], wanted) == [wanted.pick(everything)]
        assert rows_read[-1] == 3 * (runs + wanted.only_failed)

    rows_read.clear()
    assert desk.activity(job).last == everything[0]
    assert desk.run(job).outcome == "succeeded"
    assert max(rows_read) == 3
    assert desk.operations.count_ended(job, starts[70] + MINUTE) == 71
    desk.sign_in("SQLAgentOperatorRole", timezone=BERLIN.key)
    desk.operations.purge(job, starts[70] + MINUTE)
    assert max(rows_read) == 300
    assert desk.history(job)[1:] == everything[:79]


def test_whether_a_job_runs_is_told_without_its_history(desk):
    job = desk.deploy(load={})
    desk.run(job)
    desk.server.hang_runs("load")
    desk.server.fail_next("sp_help_jobhistory", 50000, "The history was read.")
    assert desk.operations.running(job) == []
    desk.backend.call("sp_start_job", "load")
    desk.server.advance(MINUTE)
    assert [(run.outcome, bool(run.started)) for run in desk.operations.running(job)] == [("running", True)]
    desk.server.stop_agent()
    assert desk.operations.running(job) == []
