"""No deployment aborts or doubles a run."""

import threading
from types import SimpleNamespace

import pytest

from pulumi_dbjobs.core import running
from pulumi_dbjobs.estate.stack import load_estate
from pulumi_dbjobs.estate.visit import visit
from pulumi_dbjobs.stackfiles.project import Project
from tests.lifecycle.test_commands import wait_until
from tests.support.backends import ONE_PER_PLATFORM
from tests.support.engines import ModelStack
from tests.support.in_process import state_from
from tests.support.two_servers import second_server

pytestmark = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)


@pytest.fixture
def busy(files, backend, monkeypatch):
    """A stack whose job `load` is running."""
    monkeypatch.setattr(running, "WAIT_SECONDS", 0.3)
    for name, value in backend.environment.items():
        monkeypatch.setenv(name, value)
    stack = ModelStack(files, backend)
    stack.job = backend.endless_job("load")
    assert stack.declare({"load": stack.job}).deploy().ok
    with state_from(stack):
        (site,) = load_estate(Project.around(files.folder), stack.name, needs_state=True).sites

    def on_job(work):
        return visit(site, lambda at: work(at.operations, at.own_job(site.jobs[0])))

    starting = threading.Thread(target=on_job, args=[lambda operations, job: operations.start(job, None, None)])
    starting.start()
    wait_until(
        lambda: backend.is_running("load") and on_job(lambda operations, job: operations.running(job))[0].started
    )

    def stop():
        on_job(lambda operations, job: operations.stop(job, operations.running(job)))
        wait_until(lambda: not backend.is_running("load"))
        starting.join()

    stack.stop = stop
    yield stack
    if "load" in backend.jobs() and backend.is_running("load"):
        stop()


def assert_left_running(result, backend, before):
    assert not result.ok and "has been running since 20" in result.output
    assert backend.jobs() == before and backend.is_running("load")


def test_a_running_job_is_not_deleted(busy, backend):
    before = backend.jobs()
    assert_left_running(busy.tear_down(), backend, before)
    busy.stop()
    assert busy.tear_down().ok and backend.jobs() == {}


def test_a_running_job_is_not_moved(busy, backend, open_backend):
    other, before = second_server(open_backend, backend), backend.jobs()
    busy.configure(servers={"main": other.settings_for(busy)})
    assert_left_running(busy.deploy(), backend, before)
    assert other.jobs() == {}


def test_a_rename_does_not_make_a_second_job_beside_the_running_one(busy, backend):
    before = backend.jobs()
    result = busy.declare({"load": busy.job | {"name": "renamed"}}).deploy()
    if result.ok:
        assert backend.ids() == {"renamed": before["load"].id} and backend.is_running("renamed")
        assert busy.declare({"load": busy.job}).deploy().ok
    else:
        assert_left_running(result, backend, before)


def test_a_run_that_ends_soon_is_waited_for(busy, backend, monkeypatch):
    monkeypatch.setattr(running, "WAIT_SECONDS", 60)
    sleep, stops = running.time.sleep, [busy.stop]

    def pause(seconds):
        stops.pop()() if stops else sleep(seconds)

    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=running.time.monotonic, sleep=pause))
    assert busy.tear_down().ok
    assert (stops, backend.jobs()) == ([], {})


def test_a_held_job_that_is_still_running_is_not_moved(busy, backend, open_backend):
    other = second_server(open_backend, backend)
    busy.dbjobs("disable", "load", "--reason", "Waiting")
    busy.configure(servers={"main": other.settings_for(busy)})
    assert "has been running" in busy.deploy().output and other.jobs() == {}
