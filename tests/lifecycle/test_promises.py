"""The promises in cases that do not depend on Pulumi's engine, on every platform."""

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.in_process import InProcessStack

AWKWARD = '  $(ESCAPE_SQUOTE(SRVR)) it\'s "quoted" ? %s {call x} 😀 \\\n\\\r\nGO\n-- step: two\n[dbjobs:1 a/b] '


def test_awkward_text_comes_back_unchanged(quick, backend):
    name, description = backend.awkward_name, "*/ '; DROP TABLE x; --\n[dbjobs:1 a/b 00000000.00000000] 😀"
    sql = AWKWARD + "é" * (backend.longest_sql // 2 - len(AWKWARD) - 1) + " "
    quick.declare({"job": {"name": name, "description": description, "sql": sql}}).up()
    assert backend.jobs()[name].sql == sql
    quick.assert_settled()

    assert quick.declare({"job": {"name": name, "description": description, "sql": sql * 2}}).up() == {"job": "update"}
    assert backend.jobs()[name].sql == sql * 2
    quick.assert_settled()


def test_every_field_can_be_set_and_cleared_again(quick, backend):
    plain = {field: {} for field in backend.field_changes if field != "owner"}
    quick.declare(plain).up()
    before = backend.jobs()
    quick.declare({field: backend.field_changes[field] for field in plain}).up()

    assert quick.declare(plain).up() == dict.fromkeys(plain, "update")

    assert backend.jobs() == before
    quick.assert_settled()


def test_every_field_is_read_back(quick, backend):
    quick.declare({field: {} for field in backend.field_changes}).up()
    plain_state = dict(quick.resources)
    quick.declare(backend.field_changes).up()
    quick.resources = plain_state

    drifted = quick.refresh()

    assert [field for field in backend.field_changes if f"{backend.prefix}{field}' on" not in drifted] == []


def test_enabled_goes_false_and_back_to_true(quick, backend):
    seen = []
    for enabled in (False, True, False, True):
        quick.declare({"load": {"enabled": enabled}}).up()
        seen.append(backend.jobs()["load"].enabled)
        quick.assert_settled()
    assert seen == [False, True, False, True]


def test_pausing_disables_every_job_and_unpausing_restores_the_files(quick, backend):
    quick.declare({"on": {}, "off": {"enabled": False}}).up()
    before = backend.jobs()
    quick.configure(paused=True)
    quick.up()
    assert [job.enabled for job in backend.jobs().values()] == [False, False]
    quick.configure(paused=False)
    quick.up()
    assert backend.jobs() == before


@pytest.mark.parametrize("key", ["load", "renamed"])
def test_a_job_disabled_by_hand_is_enabled_only_after_a_preview_says_so(quick, backend, key):
    quick.declare({"load": {"name": "load"}}).up()
    backend.disable("load")

    quick.declare({key: {"name": "load", "sql": "SELECT 2"}}).up()
    assert (backend.jobs()["load"].sql, backend.jobs()["load"].enabled) == ("SELECT 2", False)
    assert "stays so" in quick.messages

    assert quick.up() == {}
    assert "has drifted: enabled" in quick.refresh()
    assert quick.up() == {key: "update"}
    assert "this update enables it" in quick.messages
    assert backend.jobs()["load"].enabled


def test_an_update_repairs_all_that_a_refresh_has_shown(quick, backend):
    quick.declare({"load": {}}).up()
    backend.edit_sql("load", backend.plain_job["sql"], "SELECT 666")
    if backend.can_rename:
        backend.rename("load", "by-hand")
    quick.refresh()
    quick.declare({"load": {"description": "New"}}).up()
    assert {name: job.sql for name, job in backend.jobs().items()} == {"load": backend.plain_job["sql"]}
    quick.assert_settled()


def test_a_failed_update_leaves_the_old_job_whole(quick, backend):
    quick.declare({"load": {}}).up()
    before = backend.jobs()
    name = "renamed" if backend.can_rename else "load"
    with pytest.raises(DbJobsError, match=f"(?i)job '{backend.prefix}{name}'.*no_such"):
        quick.declare({"load": {"name": name, "description": "New", **backend.rejected_by_server}}).up()
    assert backend.jobs() == before


def test_a_create_whose_reply_was_lost_is_finished_by_the_next_up(quick, backend):
    quick.declare({"load": {}}).up()
    ids = backend.ids()
    quick.resources.clear()
    assert quick.up() == {"load": "create"}
    assert backend.ids() == ids
    quick.destroy()
    assert backend.jobs() == {}


def test_delete_stops_when_the_mark_is_missing(quick, backend):
    quick.declare({"load": {}}).up()
    backend.remove_mark("load")
    with pytest.raises(DbJobsError, match="mark was removed"):
        quick.destroy()
    assert list(backend.jobs()) == ["load"]


def test_a_namesake_made_by_hand_is_neither_overwritten_nor_deleted(quick, backend):
    quick.declare({"load": {}}).up()
    backend.drop("load")
    backend.create_by_hand("load")
    by_hand = backend.jobs()
    with pytest.raises(DbJobsError, match="was deleted on the server"):
        quick.declare({"load": {"sql": "SELECT 2"}}).up()
    saved = dict(quick.resources)
    quick.refresh()
    with pytest.raises(DbJobsError, match="no stack manages it"):
        quick.up()
    quick.resources = saved
    quick.destroy()
    assert backend.jobs() == by_hand


def test_a_rename_onto_another_job_is_refused(quick, backend, no_pauses):
    backend.needs_renaming()
    backend.create_by_hand("taken")
    quick.declare({"load": {}}).up()
    before = backend.jobs()
    with pytest.raises(DbJobsError, match="another job has this name"):
        quick.declare({"load": {"name": "taken", "adopt": True}}).up()
    assert backend.jobs() == before


def test_a_name_is_not_taken_from_a_job_that_is_being_renamed(quick, backend, no_pauses):
    quick.declare({"first": {"name": "load"}}).up()
    before = backend.jobs()
    with pytest.raises(DbJobsError, match="still declared"):
        quick.declare({"second": {"name": "load", "sql": "SELECT 2"}, "first": {"name": "old-load"}}).up()
    assert backend.jobs() == before


def test_two_stacks_never_take_a_job_from_each_other_unasked(quick, backend, files):
    quick.declare({"load": {"adopt": True}}).up()
    other = InProcessStack(files, backend, "prod")
    with pytest.raises(DbJobsError, match="adopt: shop/dev"):
        other.declare({"load": {"adopt": True}}).up()

    other.declare({"load": {"adopt": "shop/dev", "sql": "SELECT 2"}}).up()
    adopted = backend.jobs()
    assert "ownership mark" in quick.refresh()
    with pytest.raises(DbJobsError, match="managed by the stack shop/prod"):
        quick.up()
    quick.destroy()
    assert backend.jobs() == adopted


def test_named_schedules_reach_every_job_that_uses_them(quick, backend):
    jobs, (simple, split) = (
        {"first": {"schedule": "nightly"}, "second": {"schedule": ["nightly"]}},
        backend.named_schedules,
    )
    quick.declare(jobs, schedules={"nightly": simple}).up()
    before = backend.jobs()

    quick.declare(jobs, schedules={"nightly": split}).up()
    assert all(job.rows != before[name].rows for name, job in backend.jobs().items())
    quick.assert_settled()

    quick.declare(jobs, schedules={"nightly": simple}).up()
    assert backend.jobs() == before
    quick.destroy()


def test_wrong_settings_name_the_cause_and_write_nothing(quick, backend):
    for settings, message in backend.wrong_settings:
        quick.configure(servers={"main": backend.settings | settings})
        with pytest.raises(DbJobsError, match=message):
            quick.declare({"load": {}}).up()
        assert backend.jobs() == {}


def test_a_server_that_is_down_is_an_error_and_not_a_deletion(quick, backend, closed_port):
    backend.needs_own_server()
    quick.declare({"load": {}}).up()
    quick.configure(servers={"main": backend.settings | {backend.port_setting: closed_port}})
    for _, outputs in quick.resources.values():
        outputs["address"] = outputs["address"].replace(str(backend.settings[backend.port_setting]), str(closed_port))
    with pytest.raises(DbJobsError, match=r"cannot connect.*that the server is up"):
        quick.refresh()
    assert len(quick.resources) == 1


def abandon_a_rename(quick, backend, job):
    with pytest.raises(DbJobsError, match="broken"):
        quick.declare({"new": job, "broken": backend.rejected_by_server}).up()


def test_an_abandoned_rename_keeps_a_job_whose_mark_was_edited_out(quick, backend):
    job = {"name": "load", "adopt": True}
    quick.declare({"old": job}).up()
    before = backend.jobs()
    backend.remove_mark("load")
    abandon_a_rename(quick, backend, job)
    assert quick.declare({"old": job}).up() == {"new": "delete"}
    assert backend.jobs() == before
    quick.assert_settled()


def test_refresh_does_not_copy_what_another_resource_wrote_as_it_may_be_secret(quick, backend, files):
    quick.declare({"old": {"name": "load"}, "taken": {}}).up()
    abandon_a_rename(quick, backend, {"name": "load", "sql": "SELECT 'MARKER'"})
    InProcessStack(files, backend, "prod").declare({"taken": {"adopt": "shop/dev", "sql": "SELECT 'MARKER'"}}).up()
    assert quick.refresh().count("has drifted: steps.sql") == 2
    assert [key for (_, key), (_, state) in quick.resources.items() if "MARKER" in str(state)] == ["new"]


def test_a_holder_that_outlived_its_resource_can_be_dropped(quick, backend):
    quick.declare({"forgotten": {"name": "load"}}).up()
    del quick.resources["jobs", "forgotten"]
    quick.declare({"load": {}}).up()
    quick.destroy()
    assert "adopt: shop/dev" in quick.messages
    quick.declare({"load": {}}).up()
    assert quick.declare({"load": {"adopt": "shop/dev"}}).up() == {"load": "update"}
    quick.destroy()
    assert backend.jobs() == {}


def test_drift_is_seen_again_once_it_is_no_longer_ignored(quick, backend):
    quick.declare({"load": {"options": {"ignoreChanges": ["enabled"]}}}).up()
    quick.declare({"load": {}}).up()
    backend.disable("load")
    assert "has drifted: enabled" in quick.refresh()


def test_refresh_does_not_copy_a_secret_that_an_interrupted_up_wrote(quick, backend):
    quick.configure(secrets={"key": "MARKER"})
    quick.declare({"load": {}}).up()
    before = dict(quick.resources)
    with_secret = {"load": {"sql": backend.plain_job["sql"] + " -- ${secret.key}"}}
    quick.declare(with_secret).up()
    quick.resources = before

    assert "has drifted" in quick.refresh()

    assert "MARKER" not in str(quick.resources)
    assert quick.up() == {"load": "update"}
    quick.assert_settled()
