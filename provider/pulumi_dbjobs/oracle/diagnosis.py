"""Whether a database is fit to deploy to."""

from datetime import UTC, datetime

from ..core.errors import DbJobsError
from ..core.operations import Finding
from .client import Client, OracleError
from .runs import utc
from .timing import check_default_zone, server_time

_MOST_SKEW_SECONDS = 120
_DISABLED = (
    "SELECT value FROM all_scheduler_global_attribute "
    "WHERE attribute_name = 'SCHEDULER_DISABLED' AND UPPER(value) = 'TRUE'"
)


def diagnose(client: Client) -> list[Finding]:
    return [_rights(client), _scheduler(client), _clock(client)]


def _rights(client: Client) -> Finding:
    server = client.server
    enough = ["CREATE JOB", "CREATE ANY JOB"] if server.schema_name == server.login_schema else ["CREATE ANY JOB"]
    if client.privileges.isdisjoint(enough):
        return Finding("rights", False, f"cannot create jobs in {server.schema_name}. Grant {server.user} {enough[0]}.")
    lacking = "" if "MANAGE SCHEDULER" in client.privileges else "; classes, windows and purge need MANAGE SCHEDULER"
    return Finding("rights", True, f"can create jobs in {server.schema_name}{lacking}")


def _scheduler(client: Client) -> Finding:
    if client.query(_DISABLED):
        fix = "DBMS_SCHEDULER.SET_SCHEDULER_ATTRIBUTE('SCHEDULER_DISABLED', 'FALSE')"
        return Finding("scheduler", False, f"SCHEDULER_DISABLED is TRUE, so no job runs. As a DBA, call {fix}.")
    try:
        (row,) = client.query("SELECT value FROM v$parameter WHERE name = 'job_queue_processes'")
    except OracleError as error:
        if error.code != "ORA-00942":
            raise
        return Finding("scheduler", None, "this login cannot read job_queue_processes, which has to be above 0")
    if row["value"] == "0":
        return Finding("scheduler", False, "job_queue_processes is 0, so no job runs. Set it to 2 or more.")
    return Finding("scheduler", True, f"job_queue_processes is {row['value']}")


def _clock(client: Client) -> Finding:
    skew = abs((utc(server_time(client)) - datetime.now(UTC)).total_seconds())
    if skew > _MOST_SKEW_SECONDS:
        return Finding("clock", False, f"the server's clock is {skew / 60:.0f} minutes from this machine's. Set both.")
    try:
        check_default_zone(client)
    except DbJobsError as error:
        return Finding("clock", False, str(error))
    return Finding("clock", True, f"schedules that name no zone run on {client.server.timezone or 'UTC'}")
