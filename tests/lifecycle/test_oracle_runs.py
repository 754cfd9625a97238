"""Oracle's runs: which rows the commands read, and which changes wait for a run's end."""

from datetime import timedelta

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.platform import Expected, Tracked, Wanted
from pulumi_dbjobs.oracle.client import Client
from pulumi_dbjobs.oracle.platform import PLATFORM
from tests.lifecycle.test_oracle import watch_calls
from tests.simulators.oracle.values import Ora, Timestamp

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

STEP = {"name": "a", "program": {"existing": "by_hand"}}


@pytest.fixture(autouse=True)
def _simulated(backend):
    backend.needs_own_server()
    yield
    backend.server.store.log.clear()


def log(backend, minutes_ago, status="SUCCEEDED", step=None):
    store = backend.server.store
    store.add_log(backend.thing("load"), status, store.now - timedelta(minutes=minutes_ago), step=step)
    return store.log[-1]


def report(quick, *command):
    (job,) = quick.dbjobs(*command, "--json")[0]["jobs"]
    return job


def test_the_newest_run_is_not_the_one_with_the_highest_id(quick, backend):
    quick.declare({"load": {}}).up()
    log(backend, 10)["log_id"] = 9_000_000
    log(backend, 5, "FAILED")
    assert report(quick, "status")["last"]["outcome"] == "failed"
    assert [run["outcome"] for run in report(quick, "history", "-n", "1")["runs"]] == ["failed"]
    assert "succeeded" in quick.dbjobs("run", "load", "--wait")
    backend.failing_job("load")
    assert "boom" in quick.dbjobs("run", "load", "--wait", status=1)


def test_commands_read_only_the_runs_that_they_show(quick, backend, monkeypatch):
    quick.declare({"load": {}}).up()
    for number in range(300):
        log(backend, 5_000 + number * 2, "FAILED" if number == 200 else "SUCCEEDED")
        log(backend, 5_000 + number * 2 - 0.5, step=f"STEP{number}")
    sizes, query = [], Client.query
    monkeypatch.setattr(Client, "query", lambda *given: sizes.append(len(rows := query(*given))) or rows)

    (failed,) = report(quick, "history", "--failed", "-n", "1")["runs"]
    assert [part["name"] for part in failed["parts"]] == ["STEP200"]
    assert [run["parts"][0]["name"] for run in report(quick, "history", "-n", "2")["runs"]] == ["STEP0", "STEP1"]
    quick.dbjobs("status")
    quick.dbjobs("run", "load", "--wait")
    assert "Deleted 300 runs" in quick.dbjobs("purge", "load", "--before", "2 days", "--yes")
    assert max(sizes) == 20


def test_purge_takes_the_last_day_too_unless_a_newer_run_would_go_with_it(quick, backend):
    quick.declare({"load": {}}).up()
    for hours in (50, 60, 80):
        log(backend, hours * 60)
    assert "the newest 1 stay" in quick.dbjobs("purge", "load", "--before", "55 hours", "--yes", status=2)
    assert backend.run_count("load") == 2
    backend.server.store.offset = timedelta(seconds=5)
    assert "Deleted 2 runs" in quick.dbjobs("purge", "load", "--before", "2 days", "--yes")


def test_status_shows_oracles_own_state_and_next_run(quick, backend):
    jobs = {"broken": {"maxFailures": 1}, "finished": {"maxRuns": 1}, "off": {"enabled": False}, "retrying": {}}
    quick.declare(jobs | {"dropped": {"maxRuns": 1, "autoDrop": True}}).up()
    for name in ("broken", "finished", "dropped"):
        backend.server.store.end_run(backend.thing(name), failed=name == "broken")
    backend.thing("retrying").state = "RETRY SCHEDULED"
    backend.thing("retrying").values["next_run_date"] = Timestamp.parse("2090-01-01 12:34:00.0 Europe/Berlin")
    shown = {job["key"]: (job["state"], job["next_run"]) for job in quick.dbjobs("status", "--json")[0]["jobs"]}
    assert shown == {
        "broken": ("broken", None),
        "finished": ("finished", None),
        "dropped": ("finished", None),
        "off": ("disabled", None),
        "retrying": ("idle", "2090-01-01T12:34:00+01:00"),
    }
    assert "Oracle says RETRY SCHEDULED" in quick.dbjobs("status")
    assert "not on hold" in quick.dbjobs("enable", "finished", status=2)


@pytest.mark.parametrize("is_held", [False, True])
def test_enable_revives_a_broken_job_with_the_runs_that_it_has_left(quick, backend, is_held):
    quick.declare({"load": {"maxFailures": 1, "maxRuns": 3}}).up()
    backend.server.store.end_run(job := backend.thing("load"), failed=True)
    if is_held:
        quick.dbjobs("disable", "load", "--reason", "wait")
        assert report(quick, "status")["state"] == "held"
    quick.dbjobs("enable", "load")
    assert (job.enabled, job.failure_count, job["max_runs"], report(quick, "status")["state"]) == (True, 0, 2, "idle")
    quick.assert_settled()


def test_a_running_chain_keeps_its_steps_and_rules(quick, backend, no_pauses):
    jobs = {"load": {"sql": None, "chain": "flow"}}
    quick.declare(jobs, chains={"flow": {"steps": [STEP]}}).up()
    backend.thing("load").running, calls = True, watch_calls(backend)
    with pytest.raises(DbJobsError, match=r"load is running it, since 20.*as it was before"):
        quick.declare(jobs, chains={"flow": {"steps": [STEP, STEP | {"name": "b"}]}}).up()
    assert calls == []
    backend.thing("load").running = False
    quick.up()
    assert sorted(backend.thing("flow").steps) == ["A", "B"]


@pytest.mark.parametrize(
    ("change", "waits"),
    [({"priority": 1}, False), ({"enabled": False}, False)]
    + [({key: '"A"."B"'}, True) for key in ("calls", "destination")],
)
def test_which_edits_wait_for_the_end_of_a_run(backend, monkeypatch, change, waits):
    backend.create_by_hand("load", job_type="CHAIN", job_action="chain_by_hand")
    backend.set("load", "destination_name", "sys.host1")
    monkeypatch.setenv("TEST_ORACLE_PASSWORD", backend.password)
    settings = {key: value for key, value in backend.settings.items() if key != "platform"}
    kind, name, client = PLATFORM.kind("Job"), f"{backend.prefix}load", Client(PLATFORM.server.model_validate(settings))
    catalog = kind.fetch(client, Wanted((), (name,)))
    client.close()
    job = catalog.by_name(name)
    live = kind.observe(job, Expected(kind.definition(name=name, enabled=True), {}, Tracked("")))
    assert kind.ends_a_run(catalog, job, Expected(live.model_copy(update=change), {}, Tracked(""))) == waits


def test_the_new_mark_precedes_the_first_change_to_any_object(quick, backend):
    def declare(number):
        program = {"sql": f"load({number});", "description": str(number)}
        job = program | {"enabled": False}
        return quick.declare(
            {"load": job},
            programs={"block": program},
            jobClasses={"slow": {"logHistory": number, "description": str(number)}},
        )

    declare(1).up()
    calls, first = watch_calls(backend), {}
    declare(2).up()
    for _, arguments in calls:
        first.setdefault(arguments["name"], arguments["attribute"])
    assert list(first.values()) == ["comments"] * 3


def test_what_a_failed_undo_leaves_does_not_pass_for_an_edit_by_hand(quick, backend):
    def refuse(_, given):
        if (given.get("attribute"), given.get("value")) in (("job_weight", "2"), ("job_priority", "3")):
            raise Ora(1653, "unable to extend table")

    quick.declare({"load": {"enabled": False}}).up()
    old, backend.server.before_call = backend.row("load")["comments"], refuse
    with pytest.raises(DbJobsError, match="Undoing that failed too"):
        quick.declare({"load": {"enabled": False, "sql": "load(2);", "priority": 1, "weight": 2}}).up()
    assert backend.row("load")["comments"] != old
    watch_calls(backend)
    quick.up()
    quick.assert_settled()
