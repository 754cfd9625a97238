"""Azure's full self-test, on the simulator."""

import inspect
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from typing import get_args
from unittest import mock

import pytest
from azure.mgmt.sql.operations import JobExecutionsOperations

from pulumi_dbjobs.azure import client, connection
from pulumi_dbjobs.self_test import Scratch
from tests.simulators.azure import scheduler, service, writes
from tests.simulators.azure.errors import ArmError
from tests.support.azure_backend import SERVER
from tests.support.self_test import BYSTANDER, assert_covers, full_self_test, names_in, strings_in_code, titles

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)

PROCEDURES = r"\bsp_\w+"
CHANGES_THE_AGENT = "it would change the user's agent, and a scratch one takes a database of its own"


@pytest.fixture
def runs(backend, monkeypatch):
    """How each job's runs go, by the last word of its name. The simulator's clock moves while the self-test waits."""
    scripts, start = defaultdict(dict), scheduler.start
    scripts.update(failing={"outcome": "Failed"}, slow={"outcome": "Failed", "takes": timedelta(minutes=3)})

    def scripted(job, *arguments):
        job.hidden["runs"] = scripts[job.name.rpartition("_")[2]]
        return start(job, *arguments)

    def poll(_scratch, look, seconds):
        for _ in range(0, seconds + 1, 10):
            if answer := look():
                return answer
            backend.advance(seconds=10)
        return None

    backend.service.clock_offset = timedelta(0)
    backend.server.after = lambda request: backend.server.refill()
    monkeypatch.setattr(scheduler, "start", scripted)
    monkeypatch.setattr(Scratch, "poll", poll)
    return scripts


def self_test(quick, only="", status=0):
    return full_self_test(quick, only, status=status, patience=150)


def requests_in_code():
    """As `<group>.<method>` of the SDK, and the filters of its lists."""
    files = [file for file in Path(client.__file__).parent.glob("*.py") if not file.stem.startswith("self_test")]
    code = [file.read_text(encoding="utf-8") for file in files]
    for_any = names_in(code, r"getattr\(self\._sdk, collection\)\.(\w+)")
    calls = {f"{group}.{method}" for group in get_args(client.Collection) for method in for_any}
    filters = "|".join(inspect.getfullargspec(inspect.unwrap(JobExecutionsOperations.list_by_job)).kwonlyargs)
    named = names_in(code, r"\b_sdk\.(\w+\.\w+)") | names_in(code, rf"\b({filters})(?:=|\":)")
    # Steps are read only through their job.
    return (calls | named) - {"job_steps.get", "job_steps.list_by_agent"}


def test_it_passes_and_sends_all_that_the_code_can(quick, backend, runs, monkeypatch):
    sent, open_sdk = set(), connection.open_sdk

    class Noting:
        def __init__(self, target, *names):
            self.target, self.names = target, names

        def __getattr__(self, name):
            return Noting(getattr(self.target, name), *self.names, name)

        def __call__(self, *arguments, **options):
            sent.update([".".join(self.names)], (key for key, value in options.items() if value is not None))
            return self.target(*arguments, **options)

    def open_noting(*arguments):
        sdk, transport = open_sdk(*arguments)
        return Noting(sdk), transport

    monkeypatch.setattr(connection, "open_sdk", open_noting)
    checks = self_test(quick)
    assert titles(checks, "passed") == list(checks)
    assert_covers(
        requests_in_code() | names_in(strings_in_code("azure"), PROCEDURES),
        sent | names_in(backend.server.journal.batches, PROCEDURES),
        exempt=dict.fromkeys(["job_agents.begin_create_or_update", "job_agents.begin_delete"], CHANGES_THE_AGENT),
    )


def test_with_a_sql_login_and_the_fewest_rights_it_skips_what_takes_more(quick, backend, runs):
    def only_the_agent(request):
        if request.path == f"{SERVER}/jobAgents":
            raise ArmError(403, "AuthorizationFailed", "The client 'dba@shop.example' may not read this.")

    backend.create_by_hand(BYSTANDER)
    del backend.agent.top["identity"]
    backend.server.before, backend.server.databases.may_purge = only_the_agent, False
    checks = self_test(quick, "Change a (job|target)|Read the agent|Purge|credential|timeout")
    assert [title.split()[0] for title in titles(checks, "skipped")] == ["Read", "Purge", "What"]
    assert "GRANT EXECUTE" in checks["Purge the history"]["detail"]


def no_catching_up(job, now, tick=scheduler.tick):
    job.hidden.setdefault("lastRun", now)
    tick(job, now)


def steps_are_appended(node, body):
    body["properties"].pop("stepId", None)
    writes.put_step(node, body)


def an_edit_cancels_runs(node, body):
    writes.put_step(node, body)
    for run in node.parent.all("executions"):
        run.hidden |= {"outcome": "Canceled", "ends": run.hidden["began"]}


def members_lose_their_pool(node, body):
    writes.put_group(node, body)
    for member in node.properties["members"]:
        member.pop("elasticPoolName", None)


@pytest.mark.parametrize(
    ("difference", "title", "said"),
    [
        (mock.patch.object(scheduler, "tick", no_catching_up), "overdue one-off", "never"),
        (mock.patch.dict(writes.PUTS, steps=steps_are_appended), "Change a job", "reads back with another steps"),
        (mock.patch.dict(writes.PUTS, steps=an_edit_cancels_runs), "while it runs", "['cancelled']"),
        (mock.patch.dict(writes.PUTS, targetGroups=members_lose_their_pool), "target group", "another members"),
        (mock.patch.dict(service._TIME_FILTERS, endTimeMax=lambda run, time: True), "Search", "[2, 2]"),
    ],
)
def test_it_fails_on_a_simulator_that_differs(quick, runs, difference, title, said):
    with difference:
        checks = self_test(quick, title, status=2)
    (failed,) = titles(checks, "failed")
    assert said in checks[failed]["detail"]


def test_an_answer_that_the_code_suits_too_is_only_reported(quick, runs, monkeypatch):
    runs["timed"] = {"outcome": "TimedOut"}
    monkeypatch.setattr(writes, "delete", lambda node: node.remove())
    checks = self_test(quick, "timeout|running job")
    assert [checks[title]["detail"] for title in titles(checks, "differs")] == ["yes", "the job's start"]
