"""No guess at the name of a column stops the platform."""

import pytest

from pulumi_dbjobs.ase import layout
from pulumi_dbjobs.ase.columns import Layout
from pulumi_dbjobs.ase.layout import TABLES
from pulumi_dbjobs.core.errors import DbJobsError
from tests.lifecycle.test_import import import_all
from tests.simulators.ase.procedures import JOBS, LINKS, SCHEDULES
from tests.support.ase_backend import DAILY, AseBackend
from tests.support.ase_faults import BOTH_SERVERS
from tests.support.in_process import InProcessStack

OTHER_NAMES = {
    "job_default_timeout": "job_time_limit",
    "job_properties": "job_flags",
    "sched_days": "sched_weekdays",
    "sched_dates": "sched_days_of_month",
    "sched_startdate": "sched_start_date",
    "sched_starttime": "sched_begin_time",
    "sched_enddate": "sched_end_date",
    "sched_endtime": "sched_stoptime",
    "sched_properties": "sched_props",
    "sjob_id": "sjob_sjobid",
    "sjob_name": "sjob_sjname",
    "sjob_enabled": "sjob_is_active",
    "sjob_server": "sjob_srvname",
    "sjob_timeout": "sjob_time_out",
    "sjob_properties": "sjob_flags",
    "jcmd_job_id": "cmd_jobid",
    "jcmd_seqno": "cmd_line",
    "jcmd_text": "cmd_body",
}
DISPENSABLE = [table.columns[key] for table in TABLES for key in table.dispensable]


@pytest.fixture
def backend():
    with AseBackend.start() as server:
        yield AseBackend(server)


@pytest.fixture
def quick(files, backend):
    return InProcessStack(files, backend)


def rename(backend, names):
    for old, new in names.items():
        backend.server.storage.rename_column(old, new)


def live_through_a_life(quick, backend):
    job = {"timeout": "1 hour", "targets": BOTH_SERVERS}
    quick.declare({"load": job}).up()
    ids = [link["id"] for link in backend.links("load")]
    monday = DAILY | {"every": "week", "days": "mon"}
    quick.declare(
        {"load": job | {"sql": "select 2", "timeout": "2 hours", "properties": "shared", "schedule": monday}}
    ).up()
    quick.assert_settled()
    row, days = backend.row("load"), backend.schedules("load")[0]["days"]
    assert (backend.jobs()["load"].sql, row["default_timeout"], row["properties"], days) == ("select 2", 120, 2, 1)
    assert [link["id"] for link in backend.links("load") if link["enabled"]] == ids
    assert "load" in quick.dbjobs("status")


def test_columns_are_found_under_other_names(quick, backend):
    rename(backend, OTHER_NAMES)
    live_through_a_life(quick, backend)
    backend.reschedule("load")
    assert "has drifted: schedule" in quick.refresh()
    quick.dbjobs("doctor")


@pytest.mark.parametrize("missing", [DISPENSABLE, ["sched_days"], ["sjob_server"], ["sjob_name"]], ids=lambda m: m[-1])
def test_a_setting_whose_column_is_not_found_is_still_deployed(quick, backend, missing):
    rename(backend, dict.fromkeys(missing))
    live_through_a_life(quick, backend)
    assert "drift there goes unseen" in quick.dbjobs("doctor", status=2)
    quick.destroy()
    assert [backend.server.find(table) for table in (JOBS, SCHEDULES, LINKS)] == [[], [], []]


def test_a_server_entry_corrects_a_name(quick, backend):
    def correct(**columns):
        quick.configure(servers={"main": backend.settings | {"columns": columns}})

    rename(backend, {"sjob_enabled": "sjob_on", "sjob_locale": "sjob_language"})
    with pytest.raises(DbJobsError, match=r"has no sjob_enabled \(it has .*sjob_on.*`columns: \{sjob_enabled:"):
        quick.declare({"load": {}}).up()
    correct(sjob_enabled="sjob_off")
    with pytest.raises(DbJobsError, match="names sjob_off, which js_scheduledjobs does not have"):
        quick.up()
    correct(sjob_enable="sjob_on")
    assert "did you mean 'sjob_enabled'" in quick.dbjobs("validate", status=2)
    assert not any("exec " in batch for batch in backend.server.batches)
    correct(sjob_enabled="sjob_on")
    live_through_a_life(quick, backend)


@pytest.mark.parametrize("column", ["job_properties", "sched_properties"])
def test_import_goes_without_a_column_only_once_it_is_said_not_to_exist(quick, backend, column):
    backend.create_by_hand("load")
    rename(backend, {column: None})
    assert f"has no {column}" in import_all(quick.declare({}), status=1)["left_out"][backend.prefix + "load"][0]
    quick.configure(servers={"main": backend.settings | {"columns": {column: "none"}}})
    assert import_all(quick)["left_out"] == {}


@pytest.mark.parametrize(("column", "is_offered"), [("sjob_enabled", False), ("sjob_id", False), ("sjob_server", True)])
def test_none_is_offered_only_for_a_column_that_can_be_done_without(column, is_offered):
    names = [name for name in layout.LINKS.columns.values() if name not in (column, "sjob_name")]
    rows = [{"owner_name": layout.LINKS.name, "part_name": name, "part_bytes": 4} for name in names]
    advice = Layout(rows, {"sjob_name": "none"} if is_offered else {}).advice(layout.LINKS)
    assert advice.endswith(f"{{{column}: <its name here{', or none' * is_offered}>}}`")


def test_run_starts_each_target_without_a_column_for_the_server(quick, backend):
    rename(backend, {"sjob_server": None})
    quick.declare({"load": {"targets": BOTH_SERVERS}}).up()
    quick.dbjobs("run", "load")
    assert backend.run_count("load") == 2
