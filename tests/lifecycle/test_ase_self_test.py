"""ASE's full self-test, against the simulator."""

from unittest import mock

import pytest

from pulumi_dbjobs.ase import layout, native_timing
from pulumi_dbjobs.self_test import Scratch
from tests.simulators.ase.procedures import Refusal
from tests.support.self_test import assert_covers, full_self_test, names_in, strings_in_code, titles

PROCEDURES = r"^sp_sjob\w+$"
ACTIONS = ("ADD_TEXT", "DROP_TEXT", "ENABLE", "DISABLE", "RUN_NOW", "TERMINATE", "ALL_USERS", "SERVER_KEY", "RESET")
STRICT = pytest.mark.parametrize("backend", ["ase-other-encoding"], indirect=True)


@pytest.fixture(autouse=True)
def passing_time(backend):
    """Each look at the server comes a minute after the last."""
    poll, now = Scratch.poll, backend.server.now()
    backend.server.clock_offset = now.replace(hour=12, second=0) - now

    def hurried(scratch, look, seconds):
        def later():
            for _ in range(3):
                if answer := look():
                    break
                backend.server.run_for_a_minute()
            return answer

        return poll(scratch, later, seconds)

    # A scheduled job that got an earlier one's id would inherit its history, which the self-test rightly fails.
    storage = backend.server.storage
    with (
        mock.patch.object(Scratch, "poll", hurried),
        mock.patch.object(storage, "encoding", storage.encoding._replace(reuses_ids=False)),
    ):
        yield


@pytest.mark.parametrize(
    ("backend", "differing"),
    [
        ("ase", []),
        ("ase-other-encoding", ["Which exit code has a job that sets none?", "Does a job take default_timeout=0?"]),
    ],
    indirect=["backend"],
)
def test_it_passes_and_sends_all_that_the_code_can(quick, backend, differing):
    quick.configure(servers={"main": backend.settings | {"user": "admin"}})
    backend.server.batches.clear()
    checks = full_self_test(quick)
    assert titles(checks, "skipped") == []
    assert [title for title in titles(checks, "differs") if "properties=" not in title] == differing
    batches = backend.server.batches
    assert_covers(names_in(strings_in_code("ase"), PROCEDURES), names_in(batches, r"\.\.(sp_\w+)"))
    assert_covers(names_in(strings_in_code("ase"), r"^js_[a-z]+$"), names_in(batches, r"\.\.(js_\w+)"))
    keys = [value for table in layout.TABLES for name, value in vars(table).items() if name.endswith("_key")]
    options = [*keys, *native_timing._FORMS, layout.PLACEHOLDER, *(getattr(layout, name) for name in ACTIONS)]
    assert_covers(names_in(options, r"^\w+"), names_in(batches, r"[',](\w+)(?=[=,'])"))


def sending(procedure, old, new):
    """A server that takes one thing for another, or for None refuses it."""

    def intercept(called, arguments, run):
        if called == procedure and old in arguments.get("option", ""):
            if new is None:
                raise Refusal("Unknown option.", 19078)
            arguments["option"] = arguments["option"].replace(old, new)
        return run(**arguments)

    return lambda server: mock.patch.object(server, "intercept", intercept)


def days_shifted(_server):
    days = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
    return mock.patch("tests.simulators.ase.scheduler.WEEKDAYS", days)


@STRICT
@pytest.mark.parametrize(
    ("differ", "title", "said"),
    [
        (sending("sp_sjobmodify", "reset=true", None), "Store each kind", "Unknown option"),
        (sending("sp_sjobcontrol", "enable", "disable"), "Hold a job", "did not store the switch"),
        (sending("sp_sjobcreate", "timeout=1", "timeout=60"), "End a run after", "how the run ended"),
        (days_shifted, "Run on the days", "weekly-today is 0"),
        (lambda server: mock.patch.object(server, "logs_errors", False), "Run jobs on request", "failing is 'succ"),
    ],
)
def test_it_fails_on_a_server_that_differs(quick, backend, differ, title, said):
    with differ(backend.server):
        checks = full_self_test(quick, title, status=2)
    (failed,) = titles(checks, "failed")
    assert said in checks[failed]["detail"]
