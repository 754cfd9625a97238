"""What the full self-test's runner does for every platform, shown on pg_cron."""

import json
import os
import signal
from contextlib import closing
from threading import Thread
from unittest import mock

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.lifecycle import Lifecycle
from pulumi_dbjobs.core.mark import Hold, Mark
from pulumi_dbjobs.postgres.platform import JobKind
from pulumi_dbjobs.self_test import Fact, Skipped, Trial, deploying
from tests.support.self_test import BYSTANDER, full_self_test, titles

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)

JOB = {"jobs": {"job": {"sql": "SELECT pg_sleep(60)", "schedule": {"cron": "0 0 29 2 *"}}}}


def raising(error):
    def run(scratch):
        scratch.deploy(JOB)
        raise error

    return run


def test_each_check_has_its_verdict_and_none_stops_the_next(quick):
    harmless = [
        Trial("unfit", raising(Skipped("needs a queue"))),
        Fact("agrees?", "yes", lambda _: "yes"),
        Fact("no matter?", "yes", lambda _: "no", either_way=True),
    ]
    faulty = [
        Trial("refused", raising(DbJobsError("no"))),
        Trial("unforeseen", raising(KeyError("column"))),
        Fact("matters?", "yes", lambda _: "no"),
        Trial("in vain", lambda scratch: scratch.wait("a run", lambda: None)),
    ]
    full_self_test(quick, checks=harmless)
    checks = full_self_test(quick, checks=faulty + harmless, status=2, patience=0)
    assert [(title, check["verdict"], check["detail"]) for title, check in checks.items()][1:] == [
        ("refused", "failed", "no"),
        ("unforeseen", "failed", "KeyError: 'column'"),
        ("matters?", "failed", "no"),
        ("in vain", "failed", "waited 0 seconds in vain for a run"),
        ("unfit", "skipped", "needs a queue"),
        ("agrees?", "passed", "yes"),
        ("no matter?", "differs", "no"),
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_run_and_cleans_up(quick, backend, number):
    def run(scratch):
        scratch.deploy(JOB)
        query = "SELECT command FROM cron.job WHERE starts_with(jobname::text, %s)"
        ((command,),) = backend.connection.execute(query, [scratch.prefix])
        runs.append(Thread(target=as_the_scheduler, args=[command]))
        runs[0].start()
        scratch.wait("the run", lambda: scratch.running("job"))
        os.kill(os.getpid(), number)
        scratch.wait("the interrupt", lambda: None)

    def as_the_scheduler(command):
        with closing(backend.server.connect()) as connection, pytest.raises(Exception, match="canceling") as stopped:
            connection.execute(command)
        runs.append(stopped)

    runs, handler = [], signal.getsignal(number)
    checks = full_self_test(quick, checks=[Trial("first", run), deploying("second", JOB)], status=2)
    runs[0].join()
    assert (titles(checks, "interrupted"), len(runs), signal.getsignal(number)) == (["first", "second"], 2, handler)


def test_what_a_failed_create_made_is_removed(quick):
    def answer_lost(*arguments):
        create(*arguments)
        raise DbJobsError("the connection was lost")

    create = Lifecycle.create
    with mock.patch.object(Lifecycle, "create", answer_lost):
        assert "lost" in full_self_test(quick, checks=[deploying("lost", JOB)], status=2)["lost"]["detail"]


def test_what_cannot_be_removed_is_named(quick, backend):
    with mock.patch.object(JobKind, "remove", side_effect=DbJobsError("permission denied")):
        checks = full_self_test(quick, checks=[Trial("kept", lambda it: it.deploy(JOB))], status=2, leaves=True)
        shown = quick.dbjobs("doctor", "--self-test", status=2)
    query = "DELETE FROM cron.job WHERE starts_with(jobname::text, 'dbjobs_test_') RETURNING jobname"
    names = [name for (name,) in backend.connection.execute(query)]
    assert checks["kept"]["left"] == [f"the job {names[1]}: permission denied"]
    assert f"Remove by hand the job {names[2]}: permission denied" in shown


def test_the_report_hides_what_a_server_may_quote(quick, backend):
    def run(scratch):
        quoted = [backend.password, scratch.password, "hunter2-hunter2", backend.prefix + BYSTANDER, "POSTGRES"]
        raise DbJobsError(" ".join([*quoted, "10.1.2.3.", "fe80::1", "shop/dev", "version 19.0.0.0.0 at 10:11:12"]))

    quick.configure(secrets={"key": "hunter2-hunter2"})
    detail = full_self_test(quick, checks=[Trial("quotes", run)], status=2)["quotes"]["detail"]
    assert detail == "[secret] " * 3 + "[hidden] [hidden] [hidden]. [hidden] [hidden] version 19.0.0.0.0 at 10:11:12"


def test_a_server_that_cannot_be_reached_gets_a_report_without_its_messages(quick, backend):
    quick.declare({}).configure(servers={"main": backend.settings | {"user": "nobody_here"}})
    assert "nobody_here" in quick.dbjobs("doctor", "--full", "--report", "report.json", status=2)
    (report,) = json.loads((quick.files.folder / "report.json").read_text())
    assert (report["findings"], report["checks"]) == ([{"topic": "connection", "passed": False, "detail": ""}], [])


def test_a_report_needs_the_full_self_test_and_a_place(quick):
    quick.declare({})
    assert "add --self-test --full" in quick.dbjobs("doctor", "--report", "report.json", status=2)
    assert "nowhere" in quick.dbjobs("doctor", "--full", "--report", "nowhere/report.json", status=2)


def test_the_report_does_not_name_the_operator(quick, monkeypatch):
    def quote_a_hold(scratch):
        hold = Hold("self-test", "zoë.miller")
        scratch.notes += [str(hold), str(Mark("stack", (), holds=(hold,)))]

    monkeypatch.setattr("getpass.getuser", lambda: "zoë.miller")
    notes = full_self_test(quick, checks=[Trial("Hold", quote_a_hold)])["Hold"]["notes"]
    assert ["[hidden]" in note and "miller" not in note for note in notes] == [True, True]
