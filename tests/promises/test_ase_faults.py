"""Faults at every request, for shared schedules, targets and scheduled jobs."""

import pytest

from tests.simulators.ase.procedures import SCHEDULES
from tests.support.ase_backend import DAILY
from tests.support.ase_faults import BOTH_SERVERS
from tests.support.effort import effort
from tests.support.faults import Scenario, try_faults, try_refusals

pytestmark = pytest.mark.parametrize("backend", effort(["ase"], ["ase", "ase-other-encoding"]), indirect=True)


def schedules(backend):
    return {row["name"]: (row["days"], row["starttime"], row["endtime"]) for row in backend.server.find(SCHEDULES)}


def shared(**changes):
    return {"schedules": {"nightly": DAILY | changes}}


def make_by_hand(backend):
    call, prefix = backend.server.by_hand, backend.prefix
    call("sp_sjobcreate", f"jname={prefix}load", "jcmd=SELECT 1,default_timeout=60,jproperties=shared")
    call("sp_sjobcreate", f"sname={prefix}nightly", "days=Saturday,starttime=02:00")
    call("sp_sjobcreate", "by hand", f"jname={prefix}load,sname={prefix}nightly,timeout=5")


IMPORTED = {
    "adopt": True,
    "schedule": None,
    "timeout": "1 hour",
    "properties": "shared",
    "scheduledJobs": [{"name": "by hand", "schedule": "nightly", "timeout": "5 minutes"}],
}
USER = {"load": {"schedule": "nightly"}}
SCENARIOS = {
    "create a schedule": Scenario({}, {}, look=schedules, sections_after=shared(at=["02:00", "05:30"])),
    "retime a schedule": Scenario(USER, USER, sections_before=shared(), sections_after=shared(at="04:00")),
    "delete a schedule": Scenario({}, {}, look=schedules, sections_before=shared(at=["02:00", "05:30"])),
    "change targets": Scenario({"load": {}}, {"load": {"targets": BOTH_SERVERS}}),
    "adopt what was imported": Scenario(
        {}, {"load": IMPORTED}, make_by_hand, sections_after=shared(adopt=True, every="week", days="sat")
    ),
}


def test_a_connection_lost_as_adoption_drops_the_old_scheduled_job_leaves_the_job_enabled(quick, backend, no_pauses):
    def lose_the_first_drop(procedure, arguments, run):
        if procedure == "sp_sjobdrop":
            backend.server.intercept = None
            raise ConnectionError
        return run(**arguments)

    backend.create_by_hand("load")
    backend.server.intercept = lose_the_first_drop
    quick.declare({"load": {"adopt": True}}).up()
    assert backend.server.intercept is None
    assert [(link["name"], link["enabled"]) for link in backend.links("load")] == [(backend.prefix + "load:1", 1)]


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_at_any_request_is_finished_by_the_next_up(quick, backend, wire, no_pauses, tally, name):
    tally("faults on ase", try_faults(quick, wire, SCENARIOS[name]))
    assert backend.server.find(SCHEDULES) == []


SQL_CALLS = ("sp_sjobcmd jname add", "sp_sjobcmd jname drop")
SWITCHES = ("sp_sjobcontrol sjname disable", "sp_sjobcontrol sjname enable")
EVERYTHING = {"sql": "select 2", "timeout": "1 hour", "schedule": [DAILY | {"at": "04:00"}, DAILY | {"at": "05:00"}]}
REFUSED = {
    "description": Scenario({"load": {}}, {"load": {"description": "New"}}, needless=(*SQL_CALLS, *SWITCHES)),
    "everything": Scenario({"load": {}}, {"load": EVERYTHING}),
    "targets": Scenario({"load": {}}, {"load": {"targets": BOTH_SERVERS}}, needless=SQL_CALLS),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_kind_of_call_that_is_always_refused_leaves_the_job_whole(quick, wire, no_pauses, tally, name):
    tally("faults on ase", try_refusals(quick, wire, REFUSED[name]))
