"""A deployment on ASE loses no run, doubles none, and drops no scheduled job under one."""

from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from types import SimpleNamespace

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.simulators.ase.procedures import HISTORY, Refusal
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS
from tests.support.backends import BACKENDS

pytestmark = pytest.mark.parametrize("backend", ["ase", "ase-other-encoding"], indirect=True)

DUE = datetime(2070, 3, 1, 2, 0)
MONTHLY = {"every": "month", "days": 1, "at": "02:00"}


@pytest.fixture
def edit(quick, backend, monkeypatch, no_pauses):
    """Deploys a change that begins 19 seconds before a run, and whose first `disable` is followed by a slow call."""
    clock = [DUE - timedelta(seconds=19)]
    monkeypatch.setattr(backend.server, "now", lambda: clock[0])
    monkeypatch.setattr("pulumi_dbjobs.ase.catch_up.PAUSES_SECONDS", (0,))

    def edit(before, after, *, trouble=None, starts_itself=False, slow_after="disable", shared=(MONTHLY, MONTHLY)):
        def intercept(procedure, arguments, run):
            nonlocal trouble
            if trouble and clock[0] > DUE:
                error, trouble = trouble, None
                raise error
            status, option = run(**arguments), arguments.get("option", "")
            if option.startswith(slow_after):
                clock[0] = DUE + timedelta(seconds=11)
            if starts_itself and option == "enable":
                run(name=arguments["name"], option="run_now")
            return status

        quick.declare({"load": before}, schedules={"shared": shared[0]}).up()
        backend.server.intercept = intercept
        quick.declare({"load": before | after}, schedules={"shared": shared[1]}).up()
        return backend.run_count("load")

    return edit


@pytest.mark.parametrize("trouble", [None, ConnectionError()], ids=["slow", "retried"])
@pytest.mark.parametrize("schedule", [MONTHLY, {"once": f"{DUE:%Y-%m-%d %H:%M}"}, "shared"], ids=str)
def test_a_run_that_falls_due_during_an_edit_happens_once(edit, schedule, trouble):
    assert edit({"schedule": schedule}, {"sql": "select 2"}, trouble=trouble) == 1


def test_each_target_gets_its_run(edit, backend):
    edit({"schedule": [MONTHLY, DAILY | {"at": "03:00"}], "targets": BOTH_SERVERS}, {"sql": "select 2"})
    ran = {link["id"]: link["server"] for link in backend.links("load")}
    assert sorted(ran[run["sjobid"]] for run in backend.runs("load")) == ["EAST", "WEST"]


def test_a_run_that_the_server_makes_up_for_is_not_doubled(edit):
    assert edit({"schedule": MONTHLY}, {"sql": "select 2"}, starts_itself=True) == 1


def test_the_run_happens_when_the_edit_is_undone(edit, backend):
    with pytest.raises(DbJobsError, match="as it was before"):
        edit({"schedule": MONTHLY}, {"sql": "select 2"}, trouble=Refusal("The log is full."))
    assert backend.run_count("load") == 1


def test_the_run_follows_a_job_to_another_schedule(edit):
    assert edit({"schedule": MONTHLY}, {"schedule": "shared"}) == 1


def test_the_run_follows_its_time_within_a_shared_schedule(edit):
    shared = MONTHLY, MONTHLY | {"at": ["01:00", "02:00"]}
    assert edit({"schedule": "shared"}, {}, slow_after="reset", shared=shared) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"schedule": MONTHLY}, {"enabled": False}),
        ({"schedule": MONTHLY}, {"schedule": MONTHLY | {"at": "03:00"}}),
        ({"schedule": MONTHLY | {"at": "03:00"}}, {"schedule": MONTHLY}),
        ({"schedule": MONTHLY | {"days": 2}}, {"sql": "select 2"}),
    ],
)
def test_no_run_is_made_up_that_was_not_owed(edit, before, after):
    assert edit(before, after) == 0


@pytest.mark.parametrize("after", [{}, {"load": {"targets": BOTH_SERVERS | {"servers": "EAST"}}}])
def test_no_scheduled_job_is_dropped_while_it_runs(quick, backend, no_pauses, after):
    quick.declare({"load": {"targets": BOTH_SERVERS} | backend.endless_job("load")}).up()
    backend.server.by_hand("sp_sjobcontrol", str(backend.links("load")[1]["id"]), "run_now")
    before = backend.jobs()
    with pytest.raises(DbJobsError, match="running since"):
        quick.declare(after).up()
    assert (backend.jobs(), backend.is_running("load")) == (before, True)


def test_a_run_that_begins_during_a_delete_leaves_the_job_whole_and_off(quick, backend):
    def start_one(_procedure, arguments, run):
        if not backend.server.find(HISTORY):
            run(name=str(backend.links("load")[1]["id"]), option="run_now")
        return run(**arguments)

    quick.declare({"load": {"targets": BOTH_SERVERS} | backend.endless_job("load")}).up()
    backend.server.intercept = start_one
    with pytest.raises(DbJobsError, match=r"running since.*left disabled"):
        quick.destroy()
    assert [link["enabled"] for link in backend.links("load")] == [0, 0]


@pytest.mark.parametrize("by", ["hand", "hold", "drop"])
def test_a_job_that_is_stopped_during_the_wait_is_not_started(edit, quick, backend, monkeypatch, by):
    def stop(seconds):
        if seconds:
            backend.server.intercept = lambda _procedure, arguments, run: sent.append(arguments) or run(**arguments)
            hold = partial(quick.dbjobs, "disable", "--reason", "not tonight")
            {"hand": backend.disable, "hold": hold, "drop": backend.drop}[by]("load")
            waits.append(seconds)

    sent, waits = [], []
    monkeypatch.setattr("pulumi_dbjobs.ase.catch_up.PAUSES_SECONDS", (7,))
    monkeypatch.setattr("pulumi_dbjobs.ase.catch_up.time", SimpleNamespace(sleep=stop))
    monkeypatch.setattr(backend, "run_count", lambda _name: None)  # It needs the job.
    edit({"schedule": MONTHLY}, {"sql": "select 2"})
    assert (waits, "run_now" in str(sent)) == ([7], False)


@pytest.mark.parametrize(
    ("deployed", "edited", "has_begun", "runs"),
    [(-3600, 3, False, 1), (-3600, 59, False, 1), (-3600, 30, True, 1), (-3600, 120, False, 0), (5, 30, False, 0)],
)
def test_a_run_that_was_due_just_before_an_edit(quick, backend, monkeypatch, deployed, edited, has_begun, runs):
    monkeypatch.setattr("pulumi_dbjobs.ase.catch_up.PAUSES_SECONDS", (0,))
    monkeypatch.setattr(backend.server, "now", lambda: DUE + timedelta(seconds=deployed))
    quick.declare({"load": {"schedule": MONTHLY}}).up()
    monkeypatch.setattr(backend.server, "now", lambda: DUE + timedelta(seconds=edited))
    if has_begun:
        backend.server.by_hand("sp_sjobcontrol", str(backend.links("load")[0]["id"]), "run_now")
    quick.declare({"load": {"schedule": MONTHLY, "sql": "select 2"}}).up()
    assert backend.run_count("load") == runs


@pytest.fixture
def servers():
    """Each test's own, in place of the shared ones: the next test takes a column away for good."""
    with ExitStack() as running:
        yield lambda name, _number=1: running.enter_context(BACKENDS[name].start())


def test_each_target_gets_its_run_without_a_column_for_the_server(edit, backend):
    backend.needs_own_server()
    backend.server.storage.rename_column("sjob_server", None)
    assert edit({"schedule": MONTHLY, "targets": BOTH_SERVERS}, {"sql": "select 2"}) == 2
