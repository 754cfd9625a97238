"""What the shared rules ask of ASE: rows explained without a memo, runs that a write could end, and long marks."""

from contextlib import closing
from dataclasses import replace
from unittest import mock

import pytest

from pulumi_dbjobs.ase.client import Client
from pulumi_dbjobs.ase.platform import PLATFORM
from pulumi_dbjobs.core.compare import differences
from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.mark import Hold
from pulumi_dbjobs.core.state import State
from tests.simulators.ase.procedures import LINKS, SCHEDULES
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS, fail_at, up_until_killed

pytestmark = pytest.mark.parametrize("backend", ["ase", "ase-other-encoding"], indirect=True)

JOB = PLATFORM.kind("Job")


@pytest.fixture
def client(backend):
    settings = {key: value for key, value in backend.settings.items() if key != "platform"}
    with mock.patch.dict("os.environ", backend.environment), closing(Client(PLATFORM.server(**settings))) as client:
        yield client


def deployed(quick, section="jobs", key="load"):
    state = State.load(quick.resources[section, key][1])
    return state.expected(PLATFORM.kind(state.kind))


def look(client, expected, kind=JOB):
    return kind.fetch(client, None).by_name(expected.definition.name)


@pytest.mark.parametrize("with_memo", [False, True])
@pytest.mark.parametrize(("section", "kind"), [("jobs", JOB), ("schedules", PLATFORM.kind("Schedule"))])
def test_decoded_rows_read_as_they_were_defined(quick, backend, client, section, kind, with_memo):
    night = {"every": "10 minutes", "between": "22:00-02:00", "days": "fri", "end": "2077-01-01"}
    quick.declare({"load": {}}, schedules={"load": DAILY}).up()
    old = deployed(quick, section)
    schedules = [night, {"once": "2070-01-01 12:00"}, {"every": "month", "days": [1, "last"], "at": "23:59"}]
    quick.declare({"load": {"schedule": schedules, "timeout": "2 hours"}}, schedules={"load": night}).up()
    stale = old if with_memo else replace(old, tracked=replace(old.tracked, memo={}))
    found, new = look(client, old, kind), deployed(quick, section).definition.fields()
    assert differences(kind.observe(found, stale).fields(), new)
    kind.decode(client, found)
    assert differences(kind.observe(found, stale).fields(), new) == []


def test_what_cannot_be_proven_stays_undecoded(quick, backend, client):
    quick.declare({"load": {}}).up()
    backend.server.storage.update(SCHEDULES, backend.schedules("load")[0]["id"], interval=5, interval_units="ss")
    backend.server.storage.update(LINKS, backend.links("load")[0]["id"], timeout=backend.encoding.timeout(5))
    found = look(client, deployed(quick))
    JOB.decode(client, found)
    live = JOB.observe(found, deployed(quick))
    assert (live.schedule[0]["timing"][:9], live.timeout) == ("stored as", 5)


@pytest.mark.parametrize(
    ("change", "ends"),
    [
        ({"name": "other", "sql": "select 2", "timeout": "2 hours", "schedule": DAILY | {"at": "04:00"}}, False),
        ({"targets": BOTH_SERVERS}, True),
        ({"schedule": None}, True),
        ({"timeout": "1 minute"}, True),
    ],
)
def test_the_writes_that_could_end_a_run(quick, backend, client, change, ends):
    quick.declare({"load": {"timeout": "1 hour"}}).up()
    old = deployed(quick)
    found = look(client, old)
    quick.declare({"load": {"timeout": "1 hour"} | change}).up()
    assert JOB.ends_a_run(found.native.snapshot, found, replace(deployed(quick), tracked=old.tracked)) == ends


def test_a_long_mark_loses_nothing_whichever_call_fails(quick, backend, client):
    quick.declare({"load": {"description": "é, " + "d" * 76}}).up()
    expected, before = deployed(quick), backend.jobs()
    marks = [look(client, expected).mark]
    holds = [Hold(f"reason {number}, " * 4, "dba@host", "2030-01-01T00:00Z") for number in range(3)]
    marks += [replace(marks[0], holds=tuple(holds[:count]), off=("0a1b",) * 9) for count in (1, 3)]
    for old, new in zip(marks, [*marks[1:], marks[0]], strict=True):
        for number in range(20):
            fail_at(backend.server, number)
            try:
                JOB.set_mark(client, look(client, expected), new)
                break
            except DbJobsError:
                assert look(client, expected).mark in (old, new)
        found = look(client, expected)
        assert (found.mark, JOB.observe(found, expected).description) == (new, expected.definition.description)
        assert "d" * 76 in backend.row("load")["description"]
    backend.server.intercept = None
    assert (backend.jobs(), len(backend.server.find(SCHEDULES))) == (before, 1)


def test_commands_read_only_the_runs_that_they_show(quick, backend, monkeypatch):
    def counted(client, *statements):
        rows = query(client, *statements)
        runs.extend(row for row in rows if "jsh_state" in row)
        return rows

    quick.declare({"load": {}}).up()
    for age in range(1, 400):
        backend.add_past_run("load", age, succeeded=age != 390)
    runs, query = [], Client.query
    monkeypatch.setattr(Client, "query", counted)
    for command, most in (("status", 1), ("run load --wait", 30), ("history load -n 1 --failed", 110)):
        runs.clear()
        output = quick.dbjobs(*command.split())
        assert 0 < len(runs) <= most
    assert "1 run shown" in output


def test_a_scratch_job_that_a_kill_left_is_cleared_away_once(quick, backend, client):
    quick.declare({"load": {}}).up()
    assert not up_until_killed(quick.declare({"load": {"sql": "select 2"}}), 1)
    assert len(backend.server.find("js_jobs")) == 2
    found = look(client, deployed(quick))
    for _ in range(2):
        JOB.decode(client, found)
    assert len(backend.server.find("js_jobs")) == 1
