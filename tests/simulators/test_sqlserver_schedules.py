"""msdb's procedures for schedules, and what Agent does to spent ones."""

from datetime import timedelta

import pytest

from tests.simulators.sqlserver import SqlServerSimulator
from tests.simulators.sqlserver.client import DRIVERS, Client
from tests.support.outside_data import vectors

FILE = "sqlserver-schedules.json"
DAILY = {"freq_type": 4, "freq_interval": 1}
UID = "0E984725-C51C-4BF4-9960-E1C80E27ABA0"


@pytest.fixture(params=DRIVERS)
def sa(request):
    with SqlServerSimulator() as server:
        yield Client(server, DRIVERS[request.param])


def add_jobs_sharing_a_schedule(sa):
    sa.call("sp_add_schedule", schedule_name="shared", **DAILY)
    for name in "ab":
        sa.call("sp_add_job", job_name=name)
        sa.call("sp_attach_schedule", job_name=name, schedule_name="shared")


@vectors(FILE, lambda case: case["kind"] in ("normalised", "real_row", "encoding"))
def test_stored_vector(sa, case):
    sa.call("sp_add_schedule", schedule_name="case", **case.get("sent", case["row"]))
    assert sa.table("sysschedules", *case["row"]) == [tuple(case["row"].values())]


@vectors(FILE, lambda case: case["kind"] == "rejected")
def test_rejected_vector(sa, case):
    assert sa.refusal("sp_add_schedule", schedule_name="case", **case["sent"]) == case["error"]
    assert sa.table("sysschedules", "name") == []


def test_a_known_uid_overwrites_its_schedule(sa):
    batch = """DECLARE @id int;
        EXEC sp_add_schedule ?, @freq_type = 64, @schedule_uid = ?, @schedule_id = @id OUTPUT; SELECT @id"""
    assert sa.value(batch, "first", UID) == sa.value(batch, "second", UID.lower())
    assert sa.table("sysschedules", "name", "schedule_uid", "version_number") == [("second", UID, 1)]


def test_names_are_not_unique_and_all_is_reserved(sa):
    for _ in range(2):
        sa.call("sp_add_schedule", schedule_name="twin", **DAILY)
    assert sa.refusal("sp_update_schedule", name="twin", enabled=0) == 14371
    assert sa.refusal("sp_update_schedule", schedule_id=1, new_name="all") == 14200


def test_an_update_keeps_unused_columns(sa):
    sa.call("sp_add_schedule", schedule_name="s", **DAILY, freq_subday_type=8, freq_subday_interval=4)
    sa.call("sp_update_schedule", name="s", freq_subday_type=1)
    assert sa.table("sysschedules", "freq_subday_type", "freq_subday_interval", "version_number") == [(1, 4, 2)]


def test_a_shared_schedule_goes_with_its_last_job(sa):
    add_jobs_sharing_a_schedule(sa)
    [schedule] = sa.call("sp_help_jobschedule", job_name="a")
    assert (schedule["schedule_name"], schedule["job_count"]) == ("shared", 2)
    assert {job["name"] for job in sa.call("sp_help_jobs_in_schedule", schedule_id=1)} == {"a", "b"}
    assert sa.refusal("sp_delete_schedule", schedule_id=1) == 14372
    sa.call("sp_delete_job", job_name="a")
    assert sa.table("sysschedules", "name") == [("shared",)]
    sa.call("sp_delete_job", job_name="b")
    assert sa.table("sysschedules", "name") == []


def test_detaching_twice_fails_only_in_the_return_code(sa):
    add_jobs_sharing_a_schedule(sa)
    batch = """DECLARE @rc int; BEGIN TRY EXEC @rc = sp_detach_schedule @job_name = 'a', @schedule_id = 1 END TRY
        BEGIN CATCH THROW END CATCH; SELECT @rc"""
    assert [sa.value(batch), sa.value(batch)] == [0, 1]
    sa.call("sp_delete_schedule", schedule_id=1, force_delete=True)
    assert sa.table("sysjobschedules", "*") == []


def test_only_its_owner_changes_a_schedule(sa):
    sa.call("sp_add_schedule", schedule_name="s", **DAILY)
    user, reader = sa.in_role("SQLAgentUserRole"), sa.in_role("SQLAgentReaderRole")
    assert user.refusal("sp_delete_schedule", schedule_id=1) == 14262
    assert reader.refusal("sp_delete_schedule", schedule_id=1) == 14394
    assert user.refusal("sp_add_schedule", schedule_name="t", **DAILY, owner_login_name="sa") == 14366


def test_agent_disables_spent_schedules(sa):
    soon = int(f"{sa.server.now() + timedelta(days=2):%Y%m%d}")
    sa.call("sp_add_schedule", schedule_name="past", freq_type=1, active_start_date=20200101)
    sa.call("sp_add_schedule", schedule_name="once", freq_type=1, active_start_date=soon)
    sa.call("sp_add_schedule", schedule_name="ending", **DAILY, active_end_date=soon)
    sa.call("sp_add_schedule", schedule_name="endless", **DAILY)
    assert sa.table("sysschedules", "enabled") == [(0,), (1,), (1,), (1,)]
    sa.server.advance(timedelta(days=4))
    assert sa.table("sysschedules", "enabled") == [(0,), (0,), (0,), (1,)]
    assert sa.value("SELECT CAST(CONVERT(char(8), GETDATE(), 112) AS int)") > soon
