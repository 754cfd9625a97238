"""Faults at every call, for what only SQL Server has."""

import re
from dataclasses import replace
from functools import partial

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.effort import effort
from tests.support.faults import Scenario, try_faults, try_refusals

pytestmark = pytest.mark.parametrize(
    "backend", effort(["sqlserver"], ["sqlserver", "sqlserver-freetds"]), indirect=True
)

PASSING = re.compile(r"[0-9A-F-]{36}|\d{4}-\d\d-\d\dT[\d:]{8}")
PROXY = {"identity": "CORP\\etl", "password": "secret", "subsystems": "CmdExec"}
# For each section: a declaration, the same changed, and queries for all that the server holds of it, by name.
KINDS = {
    "schedules": (
        {"every": "day", "at": "02:00"},
        {"every": "day", "at": ["03:00", "03:20", "05:30"]},
        ["SELECT name, enabled, active_start_time, freq_subday_interval FROM msdb.dbo.sysschedules"],
    ),
    "targetGroups": (
        {"servers": ["EAST", "WEST"]},
        {"servers": ["NORTH", "WEST"]},
        [
            "SELECT g.name, m.server_id FROM msdb.dbo.systargetservergroups AS g"
            " LEFT JOIN msdb.dbo.systargetservergroupmembers AS m ON m.servergroup_id = g.servergroup_id"
        ],
    ),
    "operators": (
        {"email": "dba@example.com"},
        {"email": "ops@example.com", "pagerDays": "sun"},
        ["SELECT name, email_address, pager_days FROM msdb.dbo.sysoperators"],
    ),
    "alerts": (
        {"severity": 20, "notify": "On call"},
        {"severity": 21, "notify": {"operator": "On call", "by": "page"}},
        [
            "SELECT a.name, a.severity, n.notification_method FROM msdb.dbo.sysalerts AS a"
            " LEFT JOIN msdb.dbo.sysnotifications AS n ON n.alert_id = a.id"
        ],
    ),
    "proxies": (
        PROXY,
        PROXY | {"identity": "CORP\\load", "subsystems": "SSIS"},
        [
            "SELECT name, credential_identity FROM sys.credentials",
            "SELECT p.name, s.subsystem_id FROM msdb.dbo.sysproxies AS p"
            " LEFT JOIN msdb.dbo.sysproxysubsystem AS s ON s.proxy_id = p.proxy_id",
        ],
    ),
}


def held(backend, section):
    rows = [row for query in KINDS[section][2] for row in backend.query(query) if row["name"] == backend.prefix + "it"]
    return sorted(map(repr, rows))


@pytest.mark.parametrize("operation", ["create", "update", "delete"])
@pytest.mark.parametrize("section", KINDS)
def test_an_object_is_the_old_or_the_new_and_none_is_left_over(
    quick, backend, wire, no_pauses, tally, section, operation
):
    first, changed = ({section: {"it": values}} for values in KINDS[section][:2])
    before, after = {"create": ({}, first), "update": (first, changed), "delete": (first, {})}[operation]
    jobs = {"load": {}}
    scenario = Scenario(
        jobs, jobs, look=lambda _: {"it": held(backend, section)}, sections_before=before, sections_after=after
    )
    tally("faults on sqlserver", try_faults(quick, wire, scenario))
    assert held(backend, section) == []


SHARED = {"schedules": {"it": KINDS["schedules"][0]}}
ON_DEMAND = {"after": "first", "schedule": None}
JOBS = {
    "wait step": Scenario({"first": {}, "load": {}}, {"first": {}, "load": {"after": "first"}}),
    "starter added": Scenario({"first": {}}, {"first": {}, "load": ON_DEMAND}),
    "starter replaced": Scenario({"first": {}, "load": ON_DEMAND}, {"first": {}, "load": {"after": "first"}}),
    "starter deleted": Scenario({"first": {}, "load": ON_DEMAND}, {"first": {}}),
    "mark step": Scenario({"load": {}}, {"load": {"description": "x" * 512}}),
    "shared schedule": Scenario(
        {"load": {}}, {"load": {"schedule": "it"}}, sections_before=SHARED, sections_after=SHARED
    ),
}


@pytest.mark.parametrize("case", JOBS)
def test_a_job_and_what_is_generated_for_it_change_together(quick, backend, wire, no_pauses, tally, monkeypatch, case):
    monkeypatch.setattr(backend, "jobs", partial(jobs_with_starters_inside, backend.jobs))
    tally("faults on sqlserver", try_faults(quick, wire, JOBS[case]))


AT_ODD_TIMES = {"schedule": [{"every": "day", "at": "02:00"}, {"every": "week", "days": "mon", "at": "05:30"}]}
REMOVALS = {
    "schedules": Scenario(
        {"load": AT_ODD_TIMES}, {"load": {"schedule": "it"}}, sections_before=SHARED, sections_after=SHARED
    ),
    "targets": Scenario({"load": {}}, {"load": {"targets": {"servers": ["EAST"]}}}),
    "targets and category": Scenario({"load": {}}, {"load": {"targets": {"servers": ["EAST"]}, "category": "Fleet"}}),
    "job and starter": Scenario({"first": {}, "load": ON_DEMAND}, {"first": {}}),
    "starter": Scenario(
        {"first": {}, "other": {}, "load": ON_DEMAND},
        {"first": {}, "other": {}, "load": ON_DEMAND | {"after": "other"}},
    ),
}


@pytest.mark.parametrize("case", REMOVALS)
def test_a_change_that_is_rolled_back_leaves_agent_with_all_that_it_had(quick, backend, wire, tally, monkeypatch, case):
    backend.needs_own_server()
    every_job = backend.jobs

    def jobs():
        assert backend.server.lost_by_agent() == set()
        return jobs_with_starters_inside(every_job)

    monkeypatch.setattr(backend, "jobs", jobs)
    tally("lasting refusals on sqlserver", try_refusals(quick, wire, REMOVALS[case]))


def test_agent_is_reminded_of_a_schedule_that_was_detached_before_a_failure(quick, backend):
    backend.needs_own_server()
    quick.declare({"load": AT_ODD_TIMES}).up()
    backend.server.fail_next("sp_detach_schedule", 50000, "Refused.", skip=1)
    with pytest.raises(DbJobsError, match="nothing was changed"):
        quick.declare({"load": {"schedule": None}}).up()
    assert (len(backend.schedules("load")), backend.server.lost_by_agent()) == (2, set())


def jobs_with_starters_inside(every_job):
    """Ids and times differ from one deployment to the next, so they are blanked."""
    jobs = every_job()
    for name in [name for name in jobs if " - dbjobs starter " in name]:
        started = name.partition(" - ")[0]
        jobs[started].rows.extend(jobs.pop(name).rows)
    return {name: replace(job, rows=PASSING.sub("", repr(job.rows))) for name, job in jobs.items()}


@pytest.mark.parametrize("jobs", [{}, {"load": {"schedule": "it"}}])
def test_a_schedule_that_never_reached_the_state_is_not_left_beside_the_new_one(quick, backend, jobs):
    twins = {"it": KINDS["schedules"][0], "twin": KINDS["schedules"][0] | {"name": "it"}}
    quick.declare({}, schedules=twins).up()
    del quick.resources["schedules", "it"]
    quick.declare(jobs, schedules=twins).up()
    quick.assert_settled()
    assert len(held(backend, "schedules")) == 2
    quick.destroy()
