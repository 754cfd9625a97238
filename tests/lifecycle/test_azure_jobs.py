"""Elastic jobs on the simulator: no surprise run, no half-edited job, and failures at every call."""

import re
import time
from datetime import timedelta
from itertools import permutations

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.simulators.azure import scheduler
from tests.simulators.azure.errors import ArmError
from tests.support.azure_backend import AGENT

pytestmark = pytest.mark.parametrize("backend", ["azure"], indirect=True)

AT_THREE = {"schedule": {"every": "day", "at": "03:00"}}


def steps(names, sql="SELECT 1", **keys):
    return {"steps": [{"name": name, "sql": sql, **keys} for name in names]}


def stop_failing(backend):
    backend.server.before = backend.server.after = lambda request: None
    backend.server.refill()


def test_deploying_editing_and_enabling_again_start_no_run(quick, backend):
    quick.declare({"load": AT_THREE}).up()
    backend.advance(days=1)
    quick.declare({"load": AT_THREE | steps("ab")}).up()
    quick.declare({"load": AT_THREE | {"enabled": False}}).up()
    backend.advance(days=3)
    quick.declare({"load": AT_THREE}).up()
    backend.disable("load")
    backend.advance(days=2)
    quick.refresh()
    quick.up()
    quick.declare({"renamed-resource": AT_THREE | {"name": "load"}}).up()
    assert backend.runs("load") == ["03-04 03:00"]
    backend.advance(days=1)
    assert backend.runs("load") == ["03-04 03:00", "03-10 03:00"]
    quick.assert_settled()


def test_no_run_begins_on_a_half_edited_job(quick, backend):
    every_minute = {"schedule": {"every": "minute"}}
    backend.server.after = lambda request: backend.advance(minutes=1)
    quick.declare({"load": every_minute | steps("abc", "OLD")}).up()
    quick.declare({"load": every_minute | steps("cda", "NEW")}).up()
    backend.advance(minutes=1)
    runs = backend.node("load").all("executions")
    ran = {" ".join(name + step["action"]["value"] for name, step in run.hidden["steps"]) for run in runs}
    assert ran == {"aOLD bOLD cOLD", "cNEW dNEW aNEW"}


def test_a_one_off_runs_once_and_is_no_drift_afterwards(quick, backend):
    once = {"schedule": {"once": "2031-03-03 15:00"}}
    others = {
        "past": {"schedule": {"once": "2030-01-01 00:00"}},
        "ended": {"schedule": {"every": "hour", "end": "2030-01-01"}},
        "on-demand": {"schedule": None},
    }
    quick.declare({"load": once, **others}).up()
    backend.advance(days=1)
    assert not backend.jobs()["load"].enabled
    quick.assert_settled()
    quick.declare({"load": once | {"sql": "SELECT 2"}, **others}).up()
    backend.advance(days=1)
    assert [backend.runs(name) for name in ("load", *others)] == [["03-03 15:00"], [], [], []]

    quick.declare({"load": {"schedule": {"once": "2031-03-06 09:00"}}}).up()
    backend.advance(days=2)
    assert backend.runs("load") == ["03-03 15:00", "03-06 09:00"]


@pytest.mark.parametrize(
    "edit",
    [
        {"startTime": "2032-01-03T02:00:00Z"},
        {"interval": "P30D"},
        {"interval": "PT1M"},
        {"endTime": "2033-01-01T00:00:00Z"},
    ],
)
def test_any_change_to_the_coming_runs_is_drift(quick, backend, edit):
    quick.declare({"load": {"schedule": {"every": "month", "days": 3, "at": "02:00"}}}).up()
    before = backend.jobs()
    backend.edit("load", **edit)
    assert "has drifted: schedule." in quick.refresh()
    quick.up()
    assert backend.jobs() == before


def test_a_step_added_in_the_portal_is_drift_and_up_removes_it(quick, backend):
    quick.declare({"load": steps("ab")}).up()
    before = backend.jobs()
    backend.put_step("load", "extra", "SELECT 666", stepId=1)
    assert "has drifted: steps" in quick.refresh()
    quick.up()
    assert backend.jobs() == before


def test_a_step_called_dot_dot_never_deletes_its_job(quick, backend):
    quick.declare({"load": {}}).up()
    backend.put_step("load", "..", "SELECT 666")
    quick.refresh()
    with pytest.raises(DbJobsError, match="Rename it in T-SQL"):
        quick.declare({"load": {"sql": "SELECT 2"}}).up()
    assert backend.jobs()["load"].enabled


def test_steps_end_up_in_any_order(quick, backend):
    for names in [*permutations("abc"), "xbya", "a"]:
        quick.declare({"load": steps(names)}).up()
        assert list(backend.steps("load")) == list(names)


def test_a_new_description_is_one_write_that_keeps_the_schedule(quick, backend):
    quick.declare({"load": {}}).up()
    schedule = dict(backend.schedule("load"))
    backend.server.requests.clear()
    quick.declare({"load": {"description": "New"}}).up()
    assert backend.schedule("load") == schedule
    assert [request.method for request in backend.server.requests if request.method != "GET"] == ["PUT"]


def test_no_credential_sends_no_key_and_no_retries_sends_zero(quick, backend):
    output = {"server": "s", "database": "d", "table": "t"}
    quick.declare({"load": steps("ab", output=output) | {"credential": {"name": "REPORTER"}}}).up()
    assert backend.steps("load")["b"]["output"]["credential"] == f"{AGENT}/credentials/REPORTER"
    backend.server.requests.clear()

    groups = {"all": {"include": {"server": "s"}}}
    quick.declare({"load": steps("ab", output=output, retries=0)}, targetGroups=groups).up()

    assert "credential" not in str([backend.server.requests, backend.steps("load")]).lower()
    assert [step["executionOptions"]["retryAttempts"] for step in backend.steps("load").values()] == [0, 0]
    quick.assert_settled()


def test_a_new_name_never_has_both_jobs_live(quick, backend):
    quick.declare({"load": {}}).up()
    live = []
    backend.server.after = lambda request: live.append(sum(job.enabled for job in backend.jobs().values()))
    assert quick.declare({"load": {"name": "new"}}).up() == {"load": "replace"}
    assert (max(live), live[-1], list(backend.jobs())) == (1, 1, ["new"])

    quick.declare({"load": {"name": "NEW"}}).up()
    assert [job.enabled for job in backend.jobs().values()] == [True]
    quick.assert_settled()


def test_a_new_name_neither_enables_a_disabled_job_nor_doubles_an_unmarked_one(quick, backend):
    quick.declare({"load": {}}).up()
    backend.disable("load")
    quick.declare({"load": {"name": "new"}}).up()
    assert not backend.jobs()["new"].enabled
    assert "stays so" in quick.messages

    backend.remove_mark("new")
    with pytest.raises(DbJobsError, match="both would run"):
        quick.declare({"load": {}}).up()
    assert list(backend.jobs()) == ["new"]


def test_a_start_whose_reply_is_lost_is_one_run(quick, backend):
    quick.declare({"load": {}}).up()

    def lose_reply(request):
        if request.method == "PUT":
            raise ArmError(500, "InternalServerError", "Lost.")

    backend.server.after = lose_reply
    quick.dbjobs("run", "load")
    assert backend.run_count("load") == 1


@pytest.mark.parametrize("held", [True, False])
def test_commands_start_no_half_edited_job(quick, backend, held):
    schedule = AT_THREE if held else {"schedule": None}
    quick.declare({"load": schedule | steps("ab", "OLD")}).up()
    if held:
        quick.dbjobs("disable", "load", "--reason", "broken")

    def kill_after_one_step(request):
        if backend.steps("load")["a"]["action"]["value"] == "NEW":
            raise ArmError(400, "Injected", "A fault from the test.")

    backend.server.before = kill_after_one_step
    with pytest.raises(DbJobsError, match="half changed"):
        quick.declare({"load": schedule | steps("ab", "NEW")}).up()
    stop_failing(backend)

    assert "has not finished" in quick.dbjobs("run", "load", "--despite-hold", status=2)
    if held:
        assert "stays disabled" in quick.dbjobs("enable", "load")
    backend.advance(days=1)
    assert backend.runs("load") == []
    quick.up()
    assert backend.jobs()["load"].enabled == held
    quick.assert_settled()


@pytest.mark.parametrize("outcome", ["Skipped", "SucceededWithSkipped"])
def test_skipped_is_not_success(quick, backend, outcome):
    quick.declare({"load": {}}).up()
    backend.agent.hidden["runs"] |= {"outcome": outcome}
    assert "load  skipped" in quick.dbjobs("run", "load", "--wait", status=1)


def test_history_names_a_failed_target_with_its_message(quick, backend):
    quick.declare({"load": backend.failing_job("load")}).up()
    for days_ago in range(1, 13):
        backend.add_past_run("load", days_ago, succeeded=days_ago < 12)
    history = quick.dbjobs("history", "--failed")
    assert "step 1 on s/shops  failed" in history
    assert "boom" in history


def test_status_names_the_running_step_without_reading_all_history(quick, backend):
    quick.declare({"load": {"schedule": {"every": "hour"}}}).up()
    backend.advance(days=2)
    run = scheduler.start(backend.node("load"), backend.service.now)
    run.hidden["ends"] += timedelta(hours=1)
    target = {"stepName": "step 1", "target": {"serverName": "s", "databaseName": "shops"}}
    run.add("steps", "step 1").add("targets", "t").properties = run.properties | target
    backend.service.page_size = 3
    backend.server.requests.clear()
    assert "in step 1 on s/shops" in quick.dbjobs("status")
    assert len(backend.server.requests) < 10


@pytest.mark.parametrize("code", ["JobAgentNotFound", "ResourceNotFound", "ParentResourceNotFound"])
def test_a_missing_agent_is_an_error_and_not_a_deletion(quick, backend, code):
    quick.declare({"load": {}}).up()

    def no_agent(request):
        if request.path.startswith(AGENT):
            raise ArmError(404, code, "Not found.")

    backend.server.before = no_agent
    for operation in (quick.refresh, quick.destroy):
        with pytest.raises(DbJobsError, match="Check the server entry's `agent`"):
            operation()
    assert len(quick.resources) == 1


@pytest.mark.parametrize(("status", "advice"), [(429, "still throttling"), (500, "500 Refused")])
def test_retries_come_to_an_end(quick, backend, status, advice):
    def refuse(request):
        raise ArmError(status, "Refused", "No.")

    backend.server.before = refuse
    with pytest.raises(DbJobsError, match=advice):
        quick.declare({"load": {}}).up()


def test_throttling_waits_as_long_as_azure_says(quick, backend):
    times = []

    def throttle_first_write(request):
        times.extend([time.monotonic()] * (request.method == "PUT"))
        if len(times) == 1:
            raise ArmError(429, "TooManyRequests", "Slow down.", {"Retry-After": "1"})

    backend.server.before = throttle_first_write
    quick.declare({"load": {}}).up()
    assert times[1] - times[0] >= 1
    assert backend.jobs()["load"].enabled


def test_no_wait_that_azure_asks_for_is_longer_than_a_minute(quick, backend, monkeypatch):
    waits = []
    monkeypatch.setattr("azure.core.pipeline.transport.RequestsTransport.sleep", lambda _, wait: waits.append(wait))

    def throttle_once(request):
        if not waits:
            raise ArmError(429, "TooManyRequests", "Slow down.", {"Retry-After": "3600"})

    backend.server.before = throttle_once
    quick.declare({"load": {}}).up()
    assert waits == [60]


def test_each_change_takes_the_fewest_requests(quick, backend):
    def methods(jobs):
        backend.server.requests.clear()
        quick.declare(jobs).up()
        return " ".join(request.method for request in backend.server.requests if request.path != AGENT)

    assert methods({"load": steps("ab")}) == "GET PUT PUT PUT GET PUT"
    assert methods({"load": steps("ac")}) == "GET GET DELETE GET PUT PUT DELETE GET PUT"
    assert methods({"load": steps("ac") | {"description": "New"}}) == "GET GET GET PUT"
    assert methods({}) == "GET GET DELETE"
    assert methods({"load": steps("ab") | {"enabled": False}}) == "GET PUT PUT PUT"
    backend.remove_mark("load")
    assert "has drifted: ownership mark" in quick.refresh()


def test_status_and_history_of_many_jobs_read_the_agents_one_list(quick, backend):
    def requests(command):
        backend.server.requests.clear()
        return quick.dbjobs(command), len(backend.server.requests)

    quick.declare({f"job{number}": {} for number in range(12)}).up()
    backend.add_past_run("job1", 1, succeeded=False)
    backend.add_past_run("job2", 2)
    (status, for_status), (history, for_history) = requests("status"), requests("history")
    assert (for_status, for_history) == (1 + 1 + 4, 1 + 1 + 3 + 2)
    for text in (status, history.replace("\n  ", " ")):
        assert re.search("job1\\b.*failed", text) and re.search("job2\\b.*succeeded", text)

    backend.create_by_hand("busy")
    for _ in range(13):
        backend.add_past_run("busy", 1)
    backend.agent.all("jobs").reverse()
    backend.service.page_size = 1
    assert requests("history")[0] == history


def test_refresh_follows_pages_and_makes_one_call_per_job(quick, backend):
    quick.declare({f"job{number}": steps("abc") for number in range(7)}).up()
    backend.create_by_hand("not-ours")
    backend.service.page_size = 3
    backend.server.requests.clear()
    assert quick.refresh() == ""
    assert len(backend.server.requests) == 1 + 3 + 7

    backend.service.page_size = 2
    quick.assert_settled()


def test_refresh_slows_down_before_the_quota_runs_out(quick, backend):
    quick.declare({f"job{number}": {} for number in range(8)}).up()
    backend.server.buckets["reads"] = 2, time.monotonic()
    assert (quick.refresh(), backend.server.throttled) == ("", 0)
