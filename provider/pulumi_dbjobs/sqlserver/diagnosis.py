"""What `dbjobs doctor` asks of a SQL Server: the login's rights, Agent, the clock, and whether its jobs can run."""

from itertools import islice

from ..core.errors import DbJobsError
from ..core.operations import Finding
from .catalog import JobRows, Jobs
from .client import Client, ServerError
from .facts import FACTS_QUERY, Facts
from .owner_rights import MAY_EXECUTE_XPS, missing_xps
from .released import is_released
from .server import Server
from .specs import TSQL
from .tokens import token_faults

START_AGENT = (
    "Start it in SQL Server Configuration Manager; on Linux, run `mssql-conf set sqlagent.enabled true` and restart."
)

_NOT_GRANTED, _NO_ACCESS_TO_DATABASE = 229, 916
# Calling a procedure proves the right itself, through whichever role or grant it came.
_RIGHTS_QUERY = FACTS_QUERY + "EXEC msdb.dbo.sp_help_category;"
_AGENT_QUERY = """SELECT
  (SELECT COUNT(*) FROM sys.dm_exec_sessions WHERE program_name LIKE N'SQLAgent%') AS sessions,
  (SELECT CAST(value_in_use AS int) FROM sys.configurations WHERE name = N'Agent XPs') AS switched_on;"""
_STANDBY_QUERY = "SELECT object_class FROM msdb.dbo.rds_fn_get_system_database_sync_objects();"
_COPIED_BY_RDS = (
    *("[Uncategorized (Local)]", "[Uncategorized (Multi-Server)]", "[Uncategorized]", "Data Collector"),
    *("Database Engine Tuning Advisor", "Database Maintenance", "Full-Text"),
)
_MOST_NAMED = 5


def diagnose(client: Client) -> list[Finding]:
    try:
        facts = Facts.among(client.query(_RIGHTS_QUERY))
    except ServerError as error:
        if error.number not in (_NOT_GRANTED, _NO_ACCESS_TO_DATABASE):
            raise
        fix = "this login may not use Agent. Give it a user in msdb, and add that to SQLAgentUserRole."
        unknown = "cannot be read without those rights"
        return [Finding("rights", False, fix), Finding("scheduler", None, unknown), Finding("clock", None, unknown)]
    rights = _rights(client, facts)
    findings = [rights, _scheduler(client, facts), _clock(client.server, facts)]
    if not rights.passed:
        return findings
    jobs = [found.native for found in Jobs(client, None).all() if found.mark]
    standby = [_standby(client, jobs)] if facts.hosting == "rds" else []
    return [*findings, *standby, *_steps_that_cannot_start(jobs, facts), *_outdated(jobs)]


def _rights(client: Client, facts: Facts) -> Finding:
    if facts.sysadmin:
        return Finding("rights", True, f"{facts.login} is a sysadmin")
    if missing := missing_xps(client.query(f"SELECT {MAY_EXECUTE_XPS};")[0], facts):
        return Finding("rights", False, f"on Managed Instance, {facts.login} also needs {missing}")
    return Finding("rights", True, f"{facts.login} may manage its own jobs")


def _standby(client: Client, jobs: list[JobRows]) -> Finding:
    """No query tells us for sure whether the instance is Multi-AZ."""
    try:
        copied = [row["object_class"] or "" for row in client.query(_STANDBY_QUERY)]
    except ServerError as error:
        return Finding("scheduler", None, f"cannot tell whether RDS copies jobs to a Multi-AZ standby: {error}")
    if not any("SQLAgentJob" in each for each in copied):
        return Finding(
            "scheduler",
            None,
            "if this instance is Multi-AZ, a failover loses its jobs. On the primary, run: "
            "EXEC msdb.dbo.rds_set_system_database_sync_objects @object_types = 'SQLAgentJob'",
        )
    left = [
        rows.job["name"]
        for rows in jobs
        if rows.job["category"] not in _COPIED_BY_RDS or any(step["subsystem"].upper() != TSQL for step in rows.steps)
    ]
    if left:
        rule = "RDS copies only jobs of T-SQL steps, with no `category` or one such as Database Maintenance"
        return Finding("scheduler", False, f"a failover loses {_some(left)}: {rule}")
    return Finding("scheduler", True, "RDS copies the jobs to the standby")


def _steps_that_cannot_start(jobs: list[JobRows], facts: Facts) -> list[Finding]:
    """By number, since the self-test's report carries these findings and hides only the names of jobs."""
    return [
        Finding("scheduler", False, f"the job '{rows.job['name']}', step {step['step_id']}: {fault}")
        for rows in jobs
        for step in rows.steps
        if not is_released(step)
        for fault in islice(token_faults(step["command"] or "", facts.hosting), 1)
    ]


def _outdated(jobs: list[JobRows]) -> list[Finding]:
    names = [
        rows.job["name"]
        for rows in jobs
        if any(map(is_released, [*rows.steps, *(rows.starter.steps if rows.starter else [])]))
    ]
    advice = (
        f"0.2.0 generated the steps for `after` or `primaryOnly` of {_some(names)}. Those fail on RDS, run on a "
        "forwarder or geo-secondary, and may crowd the history. Any update of a job renews them."
    )
    return [Finding("scheduler", None, advice)] if names else []


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"'{name}'" for name in sorted(names)[:_MOST_NAMED]) + more


def _scheduler(client: Client, facts: Facts) -> Finding:
    try:
        facts.check_edition()
    except DbJobsError as error:
        return Finding("scheduler", False, f"{error}. Use another edition.")
    if facts.hosting == "managedInstance":
        return Finding("scheduler", True, "Agent is always on in a Managed Instance")
    try:
        (agent,) = client.query(_AGENT_QUERY)
    except ServerError as error:
        return Finding("scheduler", None, f"cannot tell whether Agent is running: {error}")
    if agent["sessions"]:
        return Finding("scheduler", True, "Agent is running")
    if facts.sysadmin or agent["switched_on"] == 0:
        return Finding("scheduler", False, f"Agent is not running, so no job runs. {START_AGENT}")
    return Finding("scheduler", None, "Agent is switched on; to see that it is running takes VIEW SERVER STATE")


def _clock(server: Server, facts: Facts) -> Finding:
    try:
        facts.check_clock(server)
    except DbJobsError as error:
        return Finding("clock", False, str(error))
    advice = (
        "" if server.timezone else "; give the server a `timezone`, so that times stay right when its clock changes"
    )
    return Finding("clock", True, f"the server's clock is on {facts.clock}{advice}")
