"""Import on ASE writes down only what the server has confirmed, and adoption then changes no setting."""

import itertools
import random
from unittest.mock import ANY

import pytest
import yaml

from pulumi_dbjobs.ase.layout import NO_TIMEOUT_MINUTES
from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_import import import_all
from tests.simulators.ase.procedures import JOBS, LINKS, SCHEDULES
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import fail_at
from tests.support.ase_natives import TIMINGS, rows_without_marks
from tests.support.effort import effort

pytestmark = pytest.mark.parametrize("backend", ["ase", "ase-other-encoding"], indirect=True)

SATURDAY = "days=Saturday,starttime=09:00"


def create(backend, name, timing=SATURDAY, job="", link=""):
    name, call = backend.prefix + name, backend.server.by_hand
    call("sp_sjobcreate", f"jname={name}", "jcmd=select 7" + job)
    call("sp_sjobcreate", f"sname={name} times", timing)
    call("sp_sjobcreate", f"{name} run", f"jname={name},sname={name} times{link}")


def written(quick, section):
    """The imported entries, by key."""
    texts = [file.read_text() for file in (quick.files.folder / "stacks/dev").rglob("*.yaml")]
    return {key: entry for text in texts for key, entry in (yaml.safe_load(text).get(section) or {}).items()}


def assert_adopted_untouched(quick, backend):
    before = rows_without_marks(backend.server)
    report = import_all(quick.declare({}))
    assert (report["left_out"], rows_without_marks(backend.server)) == ({}, before)
    switched = []

    def watch_switches(procedure, arguments, run):
        switched.extend([arguments] if procedure == "sp_sjobcontrol" else [])
        return run(**arguments)

    backend.server.intercept = watch_switches
    quick.up()
    assert (rows_without_marks(backend.server), switched) == (before, [])
    quick.assert_settled()
    assert "no drift" in quick.dbjobs("drift")
    return report


@pytest.mark.parametrize("seed", range(effort(1, 15)))
def test_adopting_random_jobs_changes_nothing_but_the_marks(quick, backend, seed):
    rng = random.Random(seed)
    for number in range(10):
        backend.create_at_random(f"job{number}", rng, "select 1")
        if backend.links(f"job{number}"):
            backend.add_past_run(f"job{number}", 3)
    (note,) = assert_adopted_untouched(quick, backend)["notes"]
    assert "scratch objects" in note


def test_every_kind_of_schedule_is_taken(quick, backend):
    passed = ("starttime=12:00,startdate=20010101", SATURDAY + ",startdate=20010101,enddate=20020101")
    for number, timing in enumerate((*TIMINGS, *passed)):
        create(backend, f"job{number}", timing)
    leftovers = {"interval": 0, "interval_units": "h"}
    backend.server.storage.update(SCHEDULES, backend.schedules("job7")[0]["id"], **leftovers)
    assert_adopted_untouched(quick, backend)
    assert len(quick.dbjobs("status", "--json")) > 0
    assert "estimates" in quick.dbjobs("next", "job6")


def test_the_files_are_what_a_person_would_write(quick, backend):
    create(backend, "reorg", job=",default_timeout=120", link=",server=EAST")
    create(backend, "poll", "repeats=3day,starttime=22:00,endtime=23:00,startdate=20200101", link=",timeout=5")
    import_all(quick.declare({}))
    assert written(quick, "jobs")["reorg"] == {
        "adopt": True,
        "imported": ANY,
        "timeout": "2 hours",
        "scheduledJobs": [{"name": f"{backend.prefix}reorg run", "schedule": "reorg times", "server": "EAST"}],
        "sql": "select 7",
    }
    assert written(quick, "jobs")["poll"]["scheduledJobs"][0]["timeout"] == "5 minutes"
    native = "repeats=3day,starttime=22:00,endtime=23:00,startdate=20200101"
    night = {"every": "3 days", "at": "22:00", "start": "2020-01-01", "native": native}
    assert written(quick, "schedules") == {
        "reorg times": {"adopt": True, "imported": ANY, "every": "week", "days": "sat", "at": "09:00"},
        "poll times": {"adopt": True, "imported": ANY} | night,
    }


@pytest.mark.parametrize(
    ("table", "columns", "field"),
    [
        (JOBS, {"properties": 77777}, "properties"),
        (JOBS, {"default_timeout": -5}, "timeout"),
        (JOBS, {"owner": "other"}, "owner"),
        (LINKS, {"locale": "french"}, "scheduledJobs[1].locale"),
        (LINKS, {"properties": 77777}, "scheduledJobs[1].properties"),
        (SCHEDULES, {"days": 1 << 9 | 1}, "scheduledJobs[1].schedule"),
        (SCHEDULES, {"interval": 5, "interval_units": "ss"}, "scheduledJobs[1].schedule"),
    ],
)
def test_what_the_server_does_not_confirm_is_left_out(quick, backend, table, columns, field):
    create(backend, "odd")
    (row,) = backend.server.find(table)
    backend.server.storage.update(table, row["id"], **columns)
    before = rows_without_marks(backend.server)
    report = import_all(quick.declare({}), status=1)
    assert report["left_out"][backend.prefix + "odd"][0].startswith(field + ": ")
    assert (written(quick, "schedules"), rows_without_marks(backend.server)) == ({}, before)


def test_the_room_for_the_mark_goes_by_the_stacks_name(quick, backend):
    room = 128 - len(" [dbjobs:1 shop/dev 00000000.00000000 hold()]")
    create(backend, "fits", job=",jdesc=" + "d" * room)
    create(backend, "long", job=",jdesc=" + "d" * (room + 1))
    report = import_all(quick.declare({}), status=1)
    assert report["left_out"][backend.prefix + "long"][0].endswith("shorten it by 1 bytes")
    assert quick.up()["fits"] == "create"


def test_the_next_import_clears_away_the_scratch_objects_of_one_that_broke_off(quick, backend):
    create(backend, "load")
    before = rows_without_marks(backend.server)
    fail_at(backend.server, 5, for_good=True)
    quick.declare({}).dbjobs("import", status=2)
    assert len(backend.server.find(LINKS)) == 2
    backend.server.intercept = None
    assert list(quick.dbjobs("import", "--json")["imported"]) == [backend.prefix + "load"]
    assert rows_without_marks(backend.server) == before


def test_a_failed_adoption_of_an_imported_job_leaves_it_running(quick, backend):
    create(backend, "load", job=",default_timeout=60,jproperties=shared", link=",timeout=5")
    before = rows_without_marks(backend.server)
    import_all(quick.declare({}))
    for number in itertools.count(step=effort(3, 1)):
        fail_at(backend.server, number)
        try:
            quick.up()
            break
        except DbJobsError:
            assert backend.server.find(LINKS, job_id=backend.row("load")["id"]) == before[1]
    backend.server.intercept = None
    quick.assert_settled()
    assert (backend.links("load"), backend.row("load")["default_timeout"]) == (before[1], backend.encoding.timeout(60))


def test_scheduled_jobs_declared_one_by_one_drift_and_change_in_place(quick, backend):
    def deploy(**settings):
        east = {"name": "in the east", "schedule": "nightly", "server": "EAST"} | settings
        job = {
            "schedule": None,
            "properties": "shared",
            "scheduledJobs": [east, {"name": "local", "schedule": "nightly"}],
        }
        quick.declare({"load": job}, schedules={"nightly": DAILY}).up()
        quick.assert_settled()
        return backend.links("load")[0]

    first = deploy(timeout="5 minutes")
    for option, field in (("timeout=6", "scheduledJobs[in the east].timeout"), ("sjname=other", "scheduledJobs")):
        backend.server.by_hand("sp_sjobmodify", str(first["id"]), option)
        assert f"has drifted: {field}\n" in quick.refresh()
        assert deploy(timeout="5 minutes") == first
    flagged = deploy(name="east", properties="delete_on_completion")
    assert (flagged["id"], flagged["name"]) == (first["id"], "east")
    assert flagged["timeout"] == backend.encoding.timeout(NO_TIMEOUT_MINUTES if backend.encoding.strict else 0)
    assert flagged["properties"] == backend.encoding.no_properties + 8
    assert not deploy(name="east", properties="delete_on_completion", enabled=False)["enabled"]
    assert deploy()["properties"] == backend.encoding.no_properties
    backend.server.storage.update(JOBS, backend.row("load")["id"], properties=backend.encoding.no_properties)
    assert "has drifted: properties" in quick.refresh()
    deploy()
    assert backend.row("load")["properties"] == backend.encoding.no_properties + 2


@pytest.mark.parametrize(
    ("native", "message"),
    [("repeats=1day,starttime=03:00", "unlike the other keys"), ("starttime=02:00,sname=x", "not an option")],
)
def test_native_options_must_say_what_the_words_say(quick, backend, native, message):
    assert message in quick.declare({}, schedules={"nightly": DAILY | {"native": native}}).dbjobs("validate", status=2)
