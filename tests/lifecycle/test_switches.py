"""What a person switched off stays off, and so does what `dbjobs disable` did."""

import getpass

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from tests.support.backends import ONE_PER_PLATFORM
from tests.support.parts import WITH_PARTS, disable_first_part, parts_on

everywhere = pytest.mark.parametrize("backend", ONE_PER_PLATFORM, indirect=True)
with_parts = pytest.mark.parametrize("backend", WITH_PARTS, indirect=True)
on_sqlserver = pytest.mark.parametrize("backend", ["sqlserver"], indirect=True)

DAILY, LATER = ({"every": "day", "at": at} for at in ("02:00", "03:30"))
TWO_TIMES = {"schedule": [DAILY, {"every": "week", "days": "mon", "at": "07:10"}]}


@everywhere
def test_a_job_stays_off_through_any_number_of_ups_and_stays_drift(quick, backend):
    quick.declare({"load": {}}).up()
    backend.disable("load")
    for job in ({"description": "New"}, {"description": "New"}, {"schedule": LATER}, {"name": "next"}, {}):
        quick.declare({"load": job}).up()
        assert [job.enabled for job in backend.jobs().values()] == [False]
        assert "enabled" in quick.dbjobs("drift", status=1)
    quick.refresh()
    quick.up()
    assert backend.jobs()["load"].enabled
    quick.assert_settled()


@everywhere
def test_neither_a_pause_nor_a_hold_ends_by_enabling_it(quick, backend):
    quick.declare({"off": {}, "on": {}}).up()
    backend.disable("off")

    for paused in (True, False):
        quick.configure(paused=paused)
        quick.up()
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"off": False, "on": True}

    quick.dbjobs("disable", "off", "on", "--reason", "patching")
    assert "someone had disabled it" in quick.dbjobs("enable", "off", "on")
    assert {name: job.enabled for name, job in backend.jobs().items()} == {"off": False, "on": True}


@with_parts
def test_one_schedule_stays_off_and_the_other_on(quick, backend):
    quick.declare({"load": TWO_TIMES}).up()
    disable_first_part(backend, "load")

    for change in ({"description": "New"}, {"enabled": False}, {}):
        quick.declare({"load": TWO_TIMES | change}).up()
    assert parts_on(backend, "load") == [False, True]

    quick.dbjobs("disable", "load", "--reason", "patching")
    quick.declare({"load": TWO_TIMES | {"description": "Held"}}).up()
    assert "schedule" in quick.dbjobs("drift", status=1)
    quick.dbjobs("enable", "load")
    assert parts_on(backend, "load") == [False, True]

    quick.refresh()
    quick.up()
    assert parts_on(backend, "load") == [True, True]
    quick.assert_settled()


@pytest.mark.parametrize("backend", ["postgres", "ase"], indirect=True)
def test_one_target_stays_off_and_the_other_on(quick, backend):
    job = backend.field_changes["targets"]
    quick.declare({"load": job}).up()
    disable_first_part(backend, "load")

    quick.dbjobs("disable", "load", "--reason", "patching")
    quick.dbjobs("enable", "load")
    assert parts_on(backend, "load") == [False, True]

    for change in ({"description": "New"}, {"schedule": LATER}, {"schedule": LATER, "description": "Newer"}):
        quick.declare({"load": job | change}).up()
        assert parts_on(backend, "load") == [False, True]


@on_sqlserver
def test_a_disabled_schedule_does_not_come_back_as_a_shared_one(quick, backend):
    quick.declare({"load": {}}).up()
    disable_first_part(backend, "load")
    with pytest.raises(DbJobsError, match="cannot be disabled for one job"):
        quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    assert parts_on(backend, "load") == [False]
    quick.refresh()
    quick.up()
    assert "this update enables it" in quick.messages
    assert parts_on(backend, "load") == [True]


@on_sqlserver
def test_a_disabled_shared_schedule_does_not_come_back_as_the_jobs_own(quick, backend):
    quick.declare({"load": {"schedule": "nightly"}}, schedules={"nightly": DAILY}).up()
    disable_first_part(backend, "load")
    quick.declare({"load": {}}).up()
    assert parts_on(backend, "load") == [False]


@pytest.mark.parametrize("backend", ["postgres", "ase"], indirect=True)
def test_a_disabled_schedule_stays_off_under_a_name(quick, backend):
    quick.declare({"load": TWO_TIMES}).up()
    disable_first_part(backend, "load")
    quick.declare({"load": {"schedule": ["nightly", TWO_TIMES["schedule"][1]]}}, schedules={"nightly": DAILY}).up()
    assert parts_on(backend, "load").count(True) == 1


@everywhere
def test_each_hold_is_kept_and_lifted_by_name(quick, backend, monkeypatch):
    quick.declare({"load": {}}).up()
    for who, reason in (("ann", "disk"), ("ann", "disk"), ("bob", "audit")):
        monkeypatch.setattr(getpass, "getuser", lambda who=who: who)
        quick.dbjobs("disable", "load", "--reason", reason)
    quick.declare({"load": {"schedule": LATER}}).up()

    ((job,),) = (site["jobs"] for site in quick.dbjobs("status", "--json"))
    assert [(hold["reason"], hold["by"], hold["since"][:2]) for hold in job["holds"]] == [
        ("disk", "ann", "20"),
        ("audit", "bob", "20"),
    ]
    listed = quick.dbjobs("enable", "load", status=2)
    assert "1. disk (by ann, since 20" in listed and "2. audit (by bob" in listed
    assert "no hold with the reason 'other'" in quick.dbjobs("enable", "load", "--hold", "other", status=2)

    assert "stays disabled for" in quick.dbjobs("enable", "load", "--hold", "disk")
    assert not backend.jobs()["load"].enabled
    quick.dbjobs("enable", "load")
    assert backend.jobs()["load"].enabled
    quick.assert_settled()


@everywhere
def test_commands_that_change_something_name_their_stack_and_server(quick, backend):
    quick.declare({"load": {}}).up()
    commands = [("disable", "--reason", "x"), ("enable",), ("stop",), ("run",)]
    commands += [("purge", "--before", "9d", "--yes")] * ("purge" not in backend.lacks)
    for command, *options in commands:
        assert quick.dbjobs(command, "load", *options).count("dev: main (") == 1


@pytest.mark.parametrize("how", ["adopted", "given a new key"])
@everywhere
def test_a_job_that_is_taken_over_during_a_pause_stays_off_after_it(quick, backend, how):
    backend.create_by_hand("load") if how == "adopted" else quick.declare({"old": {"name": "load"}}).up()
    backend.disable("load")
    for paused in (True, False):
        quick.configure(paused=paused)
        quick.declare({"load": {"adopt": True}}).up()
    assert not backend.jobs()["load"].enabled


@everywhere
def test_a_refresh_shows_the_switch_of_a_job_that_another_resource_holds_too(quick, backend):
    quick.declare({"retained": {"name": "load"}}).up()
    quick.resources.clear()
    quick.declare({"load": {}}).up()
    backend.disable("load")
    quick.refresh()
    quick.up()
    assert backend.jobs()["load"].enabled


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_a_reason_never_lifts_a_hold_that_only_begins_like_it(quick, backend):
    quick.declare({"load": {}}).up()
    quick.dbjobs("disable", "load", "--reason", "INC-1")
    quick.dbjobs("enable", "load", "--hold", "INC-12", status=2)
    quick.dbjobs("enable", "load", "--hold", "1")
    assert backend.jobs()["load"].enabled


@on_sqlserver
def test_a_new_key_does_not_undo_a_swap_of_shared_schedules(quick, backend):
    schedules, job = {"nightly": DAILY, "later": LATER}, {"name": "load", "schedule": "nightly"}
    quick.declare({"other": {"schedule": "later"}, "old": job}, schedules=schedules).up()
    nightly, later = (backend.schedules(name)[0]["schedule_id"] for name in ("load", "other"))
    backend.call("sp_attach_schedule", "load", schedule_id=later)
    backend.call("sp_detach_schedule", "load", schedule_id=nightly)
    with pytest.raises(DbJobsError, match="changed on the server"):
        quick.declare({"other": {"schedule": "later"}, "new": job}, schedules=schedules).up()
