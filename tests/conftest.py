from collections import Counter
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.backend import port_that_refuses
from tests.support.backends import BACKENDS
from tests.support.files import ProjectFiles
from tests.support.in_process import InProcessStack
from tests.support.pulumi_stack import PulumiStack
from tests.support.wire import Wire

pytest.register_assert_rewrite("tests.support.faults")


@pytest.fixture(scope="session")
def servers():
    """Starts each server once, when a test first asks for it."""
    with ExitStack() as running:
        yield cache(lambda name, _number=1: running.enter_context(BACKENDS[name].start()))


@pytest.fixture
def open_backend(servers):
    """A view of a server that shows only this test's objects, and removes them afterwards."""
    with ExitStack() as opened:
        yield lambda name, number=1: opened.enter_context(BACKENDS[name](servers(name, number)))


@pytest.fixture(params=list(BACKENDS))
def backend(request, open_backend):
    return open_backend(request.param)


@pytest.fixture
def files(tmp_path, monkeypatch):
    project = ProjectFiles(tmp_path / "project")
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PULUMI_STACK", raising=False)
    return project


@pytest.fixture
def stack(files, backend):
    """Deploys with the real Pulumi CLI."""
    return PulumiStack(files, backend)


@pytest.fixture
def quick(files, backend):
    """Deploys by calling the provider directly, which is a hundred times quicker."""
    return InProcessStack(files, backend)


@pytest.fixture
def wire(quick, backend):
    """Puts a relay between the `quick` stack and its server."""
    backend.needs_own_server()
    with Wire(backend.settings[backend.port_setting]) as relay:
        quick.configure(servers={"main": backend.settings | {backend.port_setting: relay.port}})
        yield relay


@pytest.fixture
def tally(record_property):
    """Adds to a count that is printed after the run."""
    return record_property


def pytest_terminal_summary(terminalreporter):
    counts = Counter()
    for report in terminalreporter.getreports("passed"):
        for label, count in report.user_properties:
            counts[label] += count
    for label, count in sorted(counts.items()):
        terminalreporter.write_line(f"{label}: {count:,}")


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("pulumi_dbjobs.core.session.RETRY_PAUSES_SECONDS", (0, 0))


@pytest.fixture
def closed_port():
    with port_that_refuses() as port:
        yield port
