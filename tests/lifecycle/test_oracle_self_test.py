"""Oracle's full self-test, on the simulator."""

import re
from datetime import datetime, time, timedelta

import pytest

from pulumi_dbjobs.oracle.platform import PLATFORM
from pulumi_dbjobs.self_test import Scratch
from tests.lifecycle.test_oracle import watch_calls
from tests.simulators.oracle import views
from tests.simulators.oracle.packages import Scheduler
from tests.simulators.oracle.simulator import ALL_RIGHTS
from tests.simulators.oracle.store import Store
from tests.simulators.oracle.values import Ora, Timestamp, last_date
from tests.support.self_test import assert_covers, full_self_test, names_in, strings_in_code, titles

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

VERBS = "CREATE|DROP|DEFINE|ALTER|SET|RESET|GET|ADD|REMOVE|RUN|STOP|PURGE|UPDATE|ENABLE|DISABLE"
CALLS_IN_CODE = rf"^(?:DBMS_CREDENTIAL\.)?((?:{VERBS})(?:_[A-Z]+)+|ENABLE|DISABLE)$"
VIEWS = r"\b(?:all_\w*[a-z]\b|v\$\w+|\w*session_p\w+)"
NEXT_RUNS = "first run when"
UNTRIED_ATTRIBUTES = {"nls_env", "service", "resource_plan", "database_role", "group_type"}


@pytest.fixture(autouse=True)
def _scheduler(backend, monkeypatch):
    """The simulator runs no PL/SQL and has no clock of its own. Here time passes while the self-test waits."""
    backend.needs_own_server()
    store, error_of, poll = backend.server.store, Store.error_of, Scratch.poll

    def by_command(self, job):
        action = job["job_action"] or ""
        return None if "SLEEP(180)" in action else "ORA-20001" if "RAISE_" in action else error_of(self, job)

    def with_time_passing(self, look, seconds):
        with backend.server.lock:
            for job in [job for job in store.things.values() if job.kind == "job" and job.enabled]:
                if job.key[1] in store.started or is_due_soon(job, store.now):
                    Scheduler(store, "DEPLOY", ALL_RIGHTS).run_job('"{}"."{}"'.format(*job.key), False)
            store.started.clear()
        return poll(self, look, min(seconds, 1))

    monkeypatch.setattr(Store, "error_of", by_command)
    monkeypatch.setattr(Scratch, "poll", with_time_passing)


def is_due_soon(job, now):
    """Of a calendar with one time of day, on its one date or its first."""
    calendar, start = job["repeat_interval"] or "", job["start_date"]
    if not (start and (at := re.search(r"BYHOUR=(\d+);BYMINUTE=(\d+);BYSECOND=(\d+)$", calendar))):
        return False
    due = datetime.combine(last_date(calendar) or start.moment, time(*map(int, at.groups())), start.moment.tzinfo)
    has_ended = job["end_date"] and job["end_date"].moment < due
    return abs(due - now) < timedelta(minutes=1) and not (has_ended or job.running or job.last_start)


def test_it_passes_and_sends_all_that_the_code_can(quick, backend):
    backend.server.statements.clear()
    calls = watch_calls(backend)
    checks = full_self_test(quick)
    # The simulator evaluates no calendar.
    assert [title for title in checks if checks[title]["verdict"] != "passed" and NEXT_RUNS not in title] == []
    code, sent = list(strings_in_code("oracle")), backend.server.statements
    assert_covers(names_in(code, CALLS_IN_CODE), names_in(sent, r"DBMS_\w+\.(\w+)\("))
    assert_covers(names_in(code, VIEWS), names_in(sent, VIEWS))
    attributes = {each.name for kind in PLATFORM.declarables for each in kind.attributes}
    assert attributes - {given.get("attribute") for _, given in calls} == UNTRIED_ATTRIBUTES


def test_a_modest_login_skips_what_it_has_no_right_to(quick, backend):
    quick.configure(servers={"main": backend.settings | {"user": "modest"}})
    checks = full_self_test(quick, "chain|credential|class|windows|Follow")
    assert "purge was left out" in checks["Follow real runs, stop one, and purge"]["notes"][0]
    assert len(titles(checks, "skipped")) == 5


def keeping_counts(enable):
    def differ(self, thing):
        count = thing.run_count
        enable(self, thing)
        thing.run_count = count

    return differ


def with_next_run(enable):
    def differ(self, thing):
        enable(self, thing)
        thing.values["next_run_date"] = Timestamp.parse("2090-01-16 02:00:00.0 Europe/Berlin")

    return differ


def refusing(_):
    def differ(*_, **__):
        raise Ora(27465, "invalid value")

    return differ


@pytest.mark.parametrize(
    ("owner", "name", "change", "title", "said"),
    [
        (Store, "enable", keeping_counts, "Does enabling zero", "no"),
        (Store, "enable", with_next_run, "every 2 weeks", "no: 2090-01-16 02:00:00+01:00, not 2090-01-09"),
        (views, "LEVELS", lambda levels: levels | {128: "FULL"}, "each setting", "another logging"),
        (Scheduler, "remove_job_email_notification", lambda _: lambda *_, **__: None, "a job's e-mail", "notify"),
        (Scheduler, "alter_chain", refusing, "chain's steps", "ALTER_CHAIN of skip failed"),
    ],
)
def test_it_fails_on_a_server_that_differs(quick, monkeypatch, owner, name, change, title, said):
    monkeypatch.setattr(owner, name, change(getattr(owner, name)))
    checks = full_self_test(quick, title, status=2)
    (failed,) = titles(checks, "failed")
    assert said in checks[failed]["detail"]
