"""Every platform through the real Pulumi CLI. Each result is asked of the server, not of the state."""

import os
from unittest.mock import ANY

import pytest

from tests.support.backends import ONE_PER_PLATFORM
from tests.support.pulumi_stack import PulumiStack

once_per_platform = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)


def test_changing_any_one_field_is_one_update_in_place(stack, backend):
    stack.declare({field: {} for field in backend.field_changes}).up()
    before = backend.jobs()
    assert before.keys() == backend.field_changes.keys()
    backend.pass_time()
    stack.assert_settled()

    outcome = stack.declare(backend.field_changes).up()

    assert outcome.changes == {"updated": len(before)}
    after = backend.jobs()
    for field, change in backend.field_changes.items():
        changed = after[change.get("name", field)]
        assert (field, changed.id) == (field, before[field].id)
        assert changed.rows != before[field].rows, field
    stack.assert_settled()
    stack.destroy()
    assert backend.jobs() == {}


def test_refresh_names_what_drifted_and_up_repairs_it(stack, backend):
    names = ["edited", "rescheduled", "disabled", "unmarked", "dropped", "untouched"] + ["renamed"] * backend.can_rename
    stack.declare({name: {} for name in names}).up()
    before = backend.jobs()
    backend.edit_sql("edited", backend.plain_job["sql"], "SELECT 666")
    backend.reschedule("rescheduled")
    backend.disable("disabled")
    if backend.can_rename:
        backend.rename("renamed", "by-hand")
    backend.remove_mark("unmarked")
    backend.drop("dropped")

    refreshed = stack.refresh()

    notices = {
        line.split("'")[1].removeprefix(backend.prefix): line
        for line in refreshed.output.splitlines()
        if " on " in line and "job '" in line
    }
    assert notices.keys() == set(names) - {"untouched"}
    assert notices["edited"].endswith("has drifted: steps.sql")
    assert "has drifted: schedule." in notices["rescheduled"]
    assert notices["disabled"].endswith("has drifted: enabled")
    assert not backend.can_rename or notices["renamed"].endswith("has drifted: name")
    assert notices["unmarked"].endswith("has drifted: ownership mark")
    assert notices["dropped"].endswith("is no longer on the server")
    assert refreshed.changes == {"updated": len(names) - 2, "deleted": 1}

    repaired = stack.up()

    assert repaired.changes == {"updated": len(names) - 2, "created": 1}
    assert "this update enables it" in repaired
    after = backend.jobs()
    assert after.pop("dropped").sql == before.pop("dropped").sql
    assert after == before


@once_per_platform
def test_a_declared_job_survives_every_kind_of_rename(stack, backend):
    stack.declare({"old": {"name": "load"}, "first": {}}).up()
    ids = backend.ids()

    stack.declare({"new": {"name": "load"}, "second": {"renamedFrom": "first"}}).up()
    assert backend.ids() == {"load": ids["load"], "second": ids["first"] if backend.can_rename else ANY}
    ids = backend.ids()

    assert stack.up("--replace", stack.urn("new")).changes == {"replaced": 1}
    assert backend.ids() == ids

    stack.configure(servers={"primary": backend.settings})
    stack.up()
    assert backend.ids() == ids
    stack.assert_settled()
    stack.destroy()
    assert backend.jobs() == {}


@once_per_platform
def test_a_rename_that_fails_halfway_and_is_reverted_keeps_the_job(stack, backend):
    stack.declare({"old": {"name": "load"}}).up()
    before = backend.jobs()

    failed = stack.declare(
        {"new": {"name": "load", **backend.field_changes["sql"]}, "broken": backend.rejected_by_server}
    ).up("--parallel=1", fails=True)
    assert failed.changes == {"created": 1}
    assert f"job '{backend.prefix}broken'" in failed

    assert stack.declare({"old": {"name": "load"}}).up().changes == {"deleted": 1}
    assert backend.jobs() == before


@once_per_platform
def test_a_job_is_taken_over_only_when_asked(stack, backend, files):
    backend.create_by_hand("load")
    by_hand = backend.jobs()
    assert "adopt: true" in stack.declare({"load": {}}).up(fails=True)
    assert backend.jobs() == by_hand

    stack.declare({"load": {"adopt": True}}).up()
    assert (backend.jobs()["load"].id, backend.jobs()["load"].sql) == (by_hand["load"].id, backend.plain_job["sql"])

    PulumiStack(files, backend, "prod").declare({"load": {"adopt": "shop/dev"}}).up()
    adopted = backend.jobs()
    assert "the stack shop/prod manages it now" in stack.destroy()
    assert backend.jobs() == adopted
    assert backend.ids() == {"load": by_hand["load"].id}


@once_per_platform
def test_jobs_move_with_their_holds_to_another_entry_or_address(stack, backend, open_backend):
    backend.needs_own_server()
    other = open_backend(backend.platform, 2)
    other.prefix = backend.prefix
    second = other.settings_for(stack)
    stack.configure(servers={"main": backend.settings, "other": second})
    protected = {"server": "main", "options": {"protect": True}}
    stack.declare({"moved": {"server": "main"}, "stays": {"server": "main"}, "copied": protected}).up()

    stack.dbjobs("disable", "moved", "--reason", "Waiting")

    jobs = {"moved": {"server": "other"}, "stays": {"server": "main"}, "copied": {"server": ["main", "other"]}}
    assert "moves from" in stack.declare(jobs).up()
    assert (sorted(backend.jobs()), sorted(other.jobs())) == (["copied", "stays"], ["copied", "moved"])

    backend.disable("stays")
    # The two servers have different passwords. Before 3.208, only a new key keeps the old one in the state.
    key = "new" if os.environ.get("DBJOBS_PULUMI") == "oldest" else "main"
    stack.configure(servers={key: second, "other": second})
    stack.declare(jobs | {"stays": {"server": key}, "copied": {"server": "other"}}).up()
    assert backend.jobs() == {}
    assert {name: job.enabled for name, job in other.jobs().items()} == {"copied": True, "moved": False, "stays": False}
