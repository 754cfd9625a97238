"""The commands that talk to servers, on every platform."""

import re
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from pulumi_dbjobs.estate.stack import load_estate
from pulumi_dbjobs.estate.visit import visit
from pulumi_dbjobs.stackfiles.project import Project
from tests.support.commands import dbjobs
from tests.support.in_process import InProcessStack


def statuses(quick):
    (site,) = quick.dbjobs("status", "--json")
    return {job["key"]: job for job in site["jobs"]}


def wait_until(condition):
    for _ in range(200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_status(quick, backend):
    quick.declare({"[red]x": {"name": "idle"}, "off": {"enabled": False}, "gone": {}}).up()
    backend.add_past_run("idle", days_ago=2)
    backend.add_past_run("idle", days_ago=1, succeeded=False)
    backend.drop("gone")

    found = statuses(quick)

    assert {key: job["state"] for key, job in found.items()} == {"[red]x": "idle", "off": "disabled", "gone": "missing"}
    assert (found["[red]x"]["last"]["outcome"], found["[red]x"]["last"]["duration"]) == ("failed", 90)
    assert (found["off"]["last"], found["off"]["next_run"]) == (None, None)
    (planned,) = quick.dbjobs("next", "[red]x", "-n", "1", "--json")["[red]x"]
    assert datetime.fromisoformat(found["[red]x"]["next_run"]) == datetime.fromisoformat(planned)
    (row,) = (line for line in quick.dbjobs("status").splitlines() if line.startswith("[red]x "))
    assert row.split()[1:3] == ["idle", "failed"]
    assert "1 min 30 s" in row


def test_history(quick, backend):
    quick.declare({"load": {}, "other": {}}).up()
    for days_ago, succeeded in [(20, False), (3, True), (2, False), (1, True)]:
        backend.add_past_run("load", days_ago, succeeded)

    def outcomes(*options):
        ((job,),) = (site["jobs"] for site in quick.dbjobs("history", "load", "--json", *options))
        assert (job["typical"], job["worst"]) == (90, 90)
        return [
            (run["outcome"], (datetime.now(UTC) - datetime.fromisoformat(run["started"])).days) for run in job["runs"]
        ]

    assert [outcome for outcome, _ in outcomes()] == ["succeeded", "failed", "succeeded", "failed"]
    assert [outcome for outcome, _ in outcomes("--failed", "--since", "7d")] == ["failed"]
    assert "load: 1 run shown, typical 1 min 30 s, worst 1 min 30 s" in quick.dbjobs("history", "-n", "1")


def test_run_reports_the_new_run_and_not_the_last(quick, backend):
    backend.needs("running a job that was never enabled")
    quick.declare({"load": {"enabled": False}}).up()
    assert "load  succeeded" in quick.dbjobs("run", "load", "--wait")

    quick.declare({"load": {"enabled": False, **backend.failing_job("load")}}).up()
    failed = quick.dbjobs("run", "load", "--wait", status=1)

    assert "load  failed" in failed
    assert "boom" in failed
    assert backend.run_count("load") == (2 if backend.runs_in_scheduler else 0)
    assert ("outside the scheduler" in failed) != backend.runs_in_scheduler
    assert not backend.jobs()["load"].enabled


def test_stop_ends_the_run(quick, backend):
    quick.declare({"endless": backend.endless_job("endless"), "idle": {}}).up()
    with quick.as_pulumis_state():
        (site,) = load_estate(Project.around(quick.files.folder), quick.name, needs_state=True).sites
        job = next(job for job in site.jobs if job.key == "endless")
        starting = threading.Thread(
            target=visit, args=(site, lambda at: at.operations.start(at.own_job(job), None, None))
        )
        starting.start()
        wait_until(lambda: backend.is_running("endless"))

    (run,) = statuses(quick)["endless"]["running"]
    assert "is already running" in quick.dbjobs("run", "endless", status=2)
    assert "idle is not running" in quick.dbjobs("stop", "idle")
    assert "running run nope" in quick.dbjobs("stop", "--run", "nope", status=2)
    assert backend.is_running("endless")

    quick.dbjobs("stop", "--run", run["id"])

    wait_until(lambda: not backend.is_running("endless"))
    starting.join()
    assert statuses(quick)["endless"]["state"] == "idle"


def test_purge_asks_first_and_reaches_only_that_jobs_older_runs(quick, backend):
    backend.needs("purge")
    quick.declare({"load": {}, "other": {}}).up()
    for name, days_ago in [("load", 30), ("other", 30), ("load", 20), ("load", 1)]:
        backend.add_past_run(name, days_ago)
    before = str((datetime.now(UTC) - timedelta(days=10)).date())

    for answer in ("n\n", ""):
        assert "Delete 2 runs of load" in quick.dbjobs("purge", "load", "--before", before, answer=answer, status=2)
    assert backend.run_count("load") == 3

    assert "Deleted 2 runs" in quick.dbjobs("purge", "load", "--before", before, answer="y\n")
    assert (backend.run_count("load"), backend.run_count("other")) == (1, 1)


def test_a_hold_survives_up_and_lifting_it_restores_the_files(quick, backend):
    reason = "disk full, [b]ticket=42 (100%) 😀"
    quick.declare({"load": {}, "off": {"enabled": False}}).up()
    quick.dbjobs("disable", "load", "off", "--reason", reason)
    assert not backend.jobs()["load"].enabled
    assert f"is on hold: {reason}" in quick.refresh()
    assert "drifted" not in quick.messages
    assert quick.up() == {}

    changed = backend.field_changes["sql"]
    quick.declare({"new-key": {"name": "load", **changed}, "off": {"enabled": False}}).up()
    assert (backend.jobs()["load"].sql, backend.jobs()["load"].enabled) == (changed["sql"], False)
    assert (statuses(quick)["new-key"]["state"], statuses(quick)["new-key"]["hold"]) == ("held", reason)
    assert f"job new-key is on hold: {reason}" in quick.dbjobs("drift")

    assert "add --despite-hold" in quick.dbjobs("run", "new-key", status=2)

    assert "stays disabled" in quick.dbjobs("enable", "new-key", "off")
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"load": True, "off": False}
    assert backend.run_count("load") == 0
    quick.assert_settled()
    assert "is not on hold" in quick.dbjobs("enable", "off", status=2)


def test_a_hold_changes_nothing_else_and_follows_a_new_name(quick, backend):
    quick.declare({"load": {}}).up()
    backend.edit_sql("load", backend.plain_job["sql"], backend.field_changes["sql"]["sql"])
    quick.dbjobs("disable", "load", "--reason", "bad edit")
    assert backend.jobs()["load"].sql == backend.field_changes["sql"]["sql"]

    quick.refresh()
    quick.declare({"load": {"name": "renamed"}}).up()

    assert {name: job.enabled for name, job in backend.jobs().items()} == {"renamed": False}
    assert statuses(quick)["load"]["hold"] == "bad edit"


def test_drift(quick, backend):
    declared = {"edited": {}, "dropped": {}, "same": {}, "removed": {}}
    quick.declare(declared).up()
    backend.create_by_hand("theirs")
    assert backend.prefix + "theirs" in quick.dbjobs("drift")

    old, new = backend.plain_job["sql"], backend.field_changes["sql"]["sql"]
    backend.edit_sql("edited", old, new)
    backend.drop("dropped")
    quick.declare({"edited": {}, "dropped": {}, "same": {}, "added": {}})
    before = backend.jobs()

    (site,) = quick.dbjobs("drift", "--json", status=1)

    drifted = {each["key"]: each for each in site["drift"]["drifted"]}
    assert {key: each["state"] for key, each in drifted.items()} == {
        "edited": "changed",
        "dropped": "missing",
        "added": "not deployed",
        "removed": "no longer declared",
    }
    (field,) = drifted["edited"]["fields"]
    assert field["diff"] == [f"- {old}", f"+ {new}"]
    assert f"```diff\n@@ {field['field']} @@\n- {old}\n+ {new}\n```" in quick.dbjobs("drift", "--markdown", status=1)
    assert backend.jobs() == before
    assert f"has drifted: {field['field']}\n" in quick.refresh()


def test_drift_shows_no_secret_present_or_past(quick, backend):
    template = backend.plain_job["sql"] + "\n-- key ${secret.key}"
    quick.configure(secrets={"key": "MARKER-1"})
    quick.declare({"load": {"sql": template}}).up()
    quick.configure(secrets={"key": "MARKER-2"})
    shown = quick.dbjobs("drift", status=1)
    backend.edit_sql("load", "MARKER-1", "MARKER-0")
    shown += quick.dbjobs("drift", status=1)
    quick.declare({"load": {}})
    shown += quick.dbjobs("drift", status=1)
    assert shown.count("differs (") == 3
    assert "MARKER" not in shown


def test_all_reports_a_server_that_fails_and_finishes_the_rest(quick, backend, files):
    quick.declare({"load": {}}).up()
    settings, _ = backend.wrong_settings[0]
    InProcessStack(files, backend, "broken").declare({"other": {}}).configure(
        servers={"main": backend.settings | settings}
    )
    for command in ("status", "drift"):
        broken, working = quick.dbjobs(command, "--all", "--json", status=2)
        assert (broken["stack"], "error" in broken, working["stack"], "error" in working) == (
            "broken",
            True,
            "dev",
            False,
        )


def test_a_job_can_be_held_without_the_state(quick, backend, monkeypatch):
    quick.declare({"load": {}}).up()
    monkeypatch.setattr("pulumi_dbjobs.core.pulumi_cli.shutil.which", lambda _: None)
    for name, value in backend.environment.items():
        monkeypatch.setenv(name, value)
    assert "going by the files alone" in dbjobs("disable", "load", "--reason", "backend down")
    assert not backend.jobs()["load"].enabled
    assert "cannot read the state" in dbjobs("drift", status=2)
    dbjobs("enable", "load")
    quick.assert_settled()


def test_doctor(quick, backend):
    quick.declare({"load": {}})
    (site,) = quick.dbjobs("doctor", "--self-test", "--json")
    topics = {finding["topic"]: finding["passed"] for finding in site["findings"]}
    assert list(topics) == ["driver", "connection", "rights", "scheduler", "clock", "self-test"]
    assert topics["self-test"] is True
    assert "self_test" not in quick.dbjobs("drift", status=1).lower()

    for settings, message in backend.wrong_settings:
        quick.configure(servers={"main": backend.settings | settings})
        (site,) = quick.dbjobs("doctor", "--json", status=2)
        assert [each for each in site["findings"] if each["passed"] is False and re.search(message, each["detail"])]


def test_script_needs_no_server_and_has_placeholders_for_secrets(quick, backend):
    backend.needs("script")
    quick.configure(secrets={"key": "MARKER"})
    quick.declare({"load": {"sql": backend.plain_job["sql"] + " -- ${secret.key}"}, "other": {}})
    script = dbjobs("script", "load")
    assert (backend.prefix + "load").lower() in script.lower()
    assert "${secret.key}" in script
    assert "MARKER" not in script
    assert (backend.prefix + "other").lower() not in script.lower()


def test_calendar_takes_durations_from_history(quick, backend, monkeypatch):
    drawn = []
    monkeypatch.setattr("pulumi_dbjobs.cli.calendar.render_week", lambda servers, day: drawn.extend(servers) or "page")
    quick.declare({"load": {}, "new": {}}).up()
    backend.add_past_run("load", days_ago=1)
    quick.dbjobs("calendar", "--history", "--from", "2030-01-07", "--out", "week.html")
    assert [(job.name, len(job.starts), job.duration) for job in drawn[0].jobs] == [
        ("load", 7, timedelta(seconds=90)),
        ("new", 7, None),
    ]
    assert (quick.files.folder / "week.html").read_text() == "page"


def test_status_knows_the_next_run_of_a_named_schedule(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": backend.named_schedules[0]}).up()
    (planned,) = quick.dbjobs("next", "load", "-n", "1", "--json")["load"]
    assert datetime.fromisoformat(statuses(quick)["load"]["next_run"]) == datetime.fromisoformat(planned)


def test_commands_say_that_a_job_is_missing(quick, backend):
    quick.declare({"gone": {}, "here": {}}).up()
    backend.drop("gone")
    for command in (["stop"], ["history"], ["run"], ["disable", "--reason", "Upgrade"], ["enable"]):
        assert "job 'gone' is not on the server" in quick.dbjobs(*command, "gone", status=2), command
    both = quick.dbjobs("stop", "gone", "here", status=2)
    assert ("'gone' is not on the server" in both, "here is not running" in both) == (True, True)


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
@pytest.mark.parametrize("command", ["next", "script", "status", "history", "stop"])
def test_every_command_looks_jobs_up_alike(quick, backend, command):
    first, second = f"{backend.prefix}Nightly", f"{backend.prefix}other"
    quick.declare({"load": {"name": "Nightly"}, "other": {}, second: {"name": "third"}}).up()
    for name in ("load", "load@main", first):
        shown = quick.dbjobs(command, name)
        assert (first if command == "script" else "load") in shown
        assert "other" not in shown
    assert "has no job 'laod'; did you mean 'load'?" in quick.dbjobs(command, "laod", status=2)
    assert f"write {second}@main or other@main" in quick.dbjobs(command, second, status=2)
