"""What a deployment to SQL Server does to other people's edits, and to a run under way."""

import re
from contextlib import closing, suppress
from dataclasses import replace

import pyodbc
import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.state import State
from pulumi_dbjobs.sqlserver.client import Client
from pulumi_dbjobs.sqlserver.define import define_job
from pulumi_dbjobs.sqlserver.platform import PLATFORM
from pulumi_dbjobs.sqlserver.server import Server
from pulumi_dbjobs.sqlserver.specs import Job

pytestmark = pytest.mark.parametrize("backend", ["sqlserver"], indirect=True)

JOB = PLATFORM.kind("Job")
DAILY = {"every": "day", "at": "02:00"}


@pytest.fixture(autouse=True)
def settings(quick, backend):
    """Of a login with only SQLAgentUserRole."""
    backend.needs_own_server()
    own = {key: value for key, value in backend.settings.items() if key not in ("passwordEnv", "platform")}
    own |= {"user": "reporter", "password": "reporter", "tls": "off"}
    quick.configure(servers={"main": own | {"platform": "sqlserver"}})
    yield own
    for name in backend.jobs():
        backend.drop(name)


def as_deployed(quick, settings):
    expected = State.load(quick.resources["jobs", "load"][1]).expected(JOB)
    with closing(Client(Server.model_validate(settings))) as client:
        catalog = JOB.fetch(client, None)
    return catalog, catalog.by_id(expected.tracked, ""), expected


def calls_during(backend, action):
    calls = []
    with backend.server.before_each_call(calls.append):
        action()
    return [name for name in calls if name.startswith(("sp_add", "sp_update", "sp_delete", "sp_attach", "sp_detach"))]


@pytest.mark.parametrize("part", ["job", "own schedule", "shared schedule"])
def test_a_disable_that_commits_after_our_read_is_not_overwritten(quick, backend, no_pauses, part):
    def declare(at):
        schedule = DAILY | {"at": at}
        job = {"description": at, "schedule": "shared" if part == "shared schedule" else schedule}
        return quick.declare({"load": job}, schedules={"shared": schedule} if part == "shared schedule" else {})

    def row():
        return backend.row("load") if part == "job" else backend.schedules("load")[0]

    def disable(procedure):
        if procedure == "sp_getapplock" and row()["enabled"]:
            if part == "job":
                backend.disable("load")
            else:
                backend.call("sp_update_schedule", schedule_id=row()["schedule_id"], enabled=0)

    declare("02:00").up()
    with backend.server.before_each_call(disable):
        declare("03:00").up()
    assert (row()["enabled"], backend.schedules("load")[0]["active_start_time"]) == (0, 30000)


def test_nobody_gets_in_between_the_check_and_the_first_write(quick, backend):
    got_in = []

    def edit(procedure):
        if procedure == "sp_update_jobstep":
            with suppress(pyodbc.Error):
                other.execute("SET LOCK_TIMEOUT 0; EXEC sp_update_job ?, @enabled = 0", job_id)
                got_in.append(True)

    quick.declare({"load": {}}).up()
    job_id = backend.row("load")["job_id"]
    with closing(backend.server.connect()) as other, backend.server.before_each_call(edit):
        quick.declare({"load": {"sql": "SELECT 2"}}).up()
    assert (got_in, backend.steps("load")[0]["command"]) == ([], "SELECT 2")


def test_a_schedule_moved_by_hand_after_our_read_stops_that_write(quick, backend, settings):
    quick.declare({"load": {}}).up()
    catalog, found, expected = as_deployed(quick, settings)
    backend.reschedule("load")
    on_demand = replace(expected, definition=expected.definition.model_copy(update={"schedule": []}))
    with closing(Client(Server.model_validate(settings))) as client, pytest.raises(DbJobsError, match="Someone else"):
        JOB.write(client, catalog, found, on_demand, found.mark)
    assert backend.schedules("load")[0]["active_start_time"] == 63000


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"sql": "SELECT 2"}, ["sp_update_jobstep"]),
        ({"description": "New"}, []),
        ({"schedule": DAILY | {"at": "03:00"}}, ["sp_update_schedule"]),
    ],
)
def test_only_what_differs_is_written(quick, backend, change, calls):
    job = {"notify": "On call", "category": "Database Maintenance"}
    quick.declare({"load": job}).up()
    assert calls_during(backend, quick.declare({"load": job | change}).up) == ["sp_update_job", *calls]
    # The description holds the mark, which is new with each definition.
    assert re.findall(r"sp_update_job @job_id = @job, (@\w+) = \S+;", backend.server.batches[-1]) == ["@description"]


def test_shared_schedules_that_are_off_leave_out_spent_ones(quick, backend, settings):
    schedules = {"on": DAILY, "off": DAILY | {"enabled": False}, "spent": {"once": "2020-01-01 12:00"}}
    quick.declare({"load": {"schedule": [*schedules, DAILY | {"enabled": False}]}}, schedules=schedules).up()
    _, found, expected = as_deployed(quick, settings)
    assert JOB.shared_schedules_off(found, expected) == {"off"}


def test_only_writes_that_renumber_steps_or_take_the_job_away_wait_for_a_run(quick, backend, settings):
    a, b, c = ({"name": name, "sql": "SELECT 1"} for name in "abc")
    quick.declare({"load": {"steps": [a, b], "description": "x" * 512}}).up()
    catalog, found, expected = as_deployed(quick, settings)

    def waits(steps, targets=None, **more):
        spec = Job.model_validate({"name": "other", "database": "master", "steps": steps} | more)
        job = define_job(spec, Server.model_validate(settings))
        job = job.model_copy(update={"targets": targets or job.targets})
        return JOB.ends_a_run(catalog, found, replace(expected, definition=job))

    assert not waits([a | {"sql": "SELECT 2", "retries": 2}, b], enabled=False, owner="sa", schedule=DAILY)
    assert not waits([a, b, c])
    assert all(waits(steps) for steps in ([a], [b], [b, a], [c, a, b], [a, c]))
    assert waits([a, b], primaryOnly="Warehouse")
    assert waits([a, b], targets=("EAST",))
