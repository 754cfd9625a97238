"""`maxRuns` limits all of a job's runs, although Oracle counts from 0 whenever it is enabled."""

from itertools import count

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_oracle import watch_calls
from tests.lifecycle.test_oracle_job_sorts import notes
from tests.simulators.oracle.values import Ora

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

JOB = {"maxRuns": 5}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()


def run(backend, times):
    for _ in range(times):
        backend.server.store.end_run(backend.thing("load"))


def runs_left(backend):
    job, runs = backend.thing("load"), 0
    while job.enabled:
        run(backend, 1)
        runs += 1
    return runs


def hold(quick):
    quick.dbjobs("disable", "load", "--reason", "wait")
    assert "drifted" not in quick.refresh()
    quick.dbjobs("enable", "load")


def switch_off_and_on(quick):
    quick.declare({"load": JOB | {"enabled": False}}).up()
    quick.declare({"load": JOB}).up()


def edit(quick):
    quick.declare({"load": JOB | {"priority": 1}}).up()
    quick.declare({"load": JOB}).up()


@pytest.mark.parametrize("interrupt", [hold, switch_off_and_on, edit])
def test_no_run_is_given_again(quick, backend, interrupt):
    quick.declare({"load": JOB}).up()
    for runs in (2, 0, 1):
        run(backend, runs)
        interrupt(quick)
    quick.assert_settled()
    assert runs_left(backend) == 2
    quick.assert_settled()
    interrupt(quick)
    assert not backend.thing("load").enabled
    quick.destroy()
    assert notes(backend) == []


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize(("old", "new", "left"), [(5, 7, 4), (5, 4, 1), (5, 2, 0), (None, 2, 2)])
def test_a_new_limit_counts_the_runs_under_the_old_one(quick, backend, old, new, left, is_held):
    quick.declare({"load": {"maxRuns": old}}).up()
    run(backend, 2)
    hold(quick)
    run(backend, 1)
    if is_held:
        quick.dbjobs("disable", "load", "--reason", "wait")
    quick.declare({"load": {"maxRuns": new}}).up()
    if is_held:
        quick.dbjobs("enable", "load")
    quick.assert_settled()
    assert runs_left(backend) == left
    quick.declare({"load": {}}).up()
    assert (backend.thing("load")["max_runs"], notes(backend)) == (None, [])


@pytest.mark.parametrize("undo_fails", [False, True])
def test_an_edit_that_fails_at_any_call_gives_and_takes_no_run(quick, backend, undo_fails):
    for failing in range(7):
        quick.declare({"load": JOB}).up()
        run(backend, 2)
        calls = count()

        def refuse(*_, calls=calls, failing=failing):
            if (number := next(calls)) == failing or (undo_fails and number > failing):
                raise Ora(1653, "unable to extend table")

        backend.server.before_call = refuse
        with pytest.raises(DbJobsError, match="unable to extend"):
            quick.declare({"load": JOB | {"priority": 1}}).up()
        watch_calls(backend)
        quick.up()
        assert runs_left(backend) == 3, failing
        quick.destroy()


def test_the_declared_limit_put_back_by_hand_is_drift(quick, backend):
    quick.declare({"load": JOB}).up()
    run(backend, 2)
    hold(quick)
    backend.set("load", "max_runs", "5")
    assert quick.refresh().endswith("has drifted: maxRuns\n")
    quick.up()
    assert runs_left(backend) == 3


def test_a_new_name_takes_only_the_runs_that_are_left(quick, backend):
    quick.declare({"load": JOB}).up()
    run(backend, 3)
    with pytest.raises(DbJobsError, match=r"the runs that are left, 2\."):
        quick.declare({"load": JOB | {"name": "new"}}).up()
    assert backend.thing("load").enabled
    quick.declare({"load": {"name": "new", "maxRuns": 2}}).up()
    assert (backend.names(), backend.thing("new").enabled, notes(backend)) == (["new"], True, [])
