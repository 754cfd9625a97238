"""pg_cron's part of the full self-test."""

from datetime import datetime, timedelta
from typing import Any

from ..core.errors import DbJobsError
from ..core.platform import Wanted
from ..self_test import Fact, Files, Scratch, SelfTest, Skipped, Trial, deploying, expect, operating
from .catalog import Entries
from .client import Client, Row, Statement
from .facts import Facts
from .schedules import needs_version

_LEAP_DAY = {"cron": "0 0 29 2 *"}
"""pg_cron has no one-off. These jobs are harmless too, if that is when they are tried."""
_TIME_TO_DEPLOY = timedelta(seconds=5)
# It outlasts a cancellation, so that stopping it takes both of the signals that `dbjobs stop` has.
_SLOW = (
    "DO $$ BEGIN FOR i IN 1..180 LOOP"
    " BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled THEN END; END LOOP; END $$"
)


def _job(**changes: Any) -> Files:
    return {"jobs": {"job": {"sql": "SELECT 1", "schedule": _LEAP_DAY} | changes}}


def _running_jobs(_scratch: Scratch) -> Files:
    commands = {"quick": "SELECT 1", "failing": "SELECT 1 / 0", "slow": _SLOW}
    return {"jobs": {key: {"sql": sql, "schedule": _LEAP_DAY} for key, sql in commands.items()}}


def _next_minute(scratch: Scratch) -> dict[str, str]:
    if scratch.send(_facts).settings.get("cron.log_run") == "off":
        raise Skipped("cron.log_run is off, so there is no history")
    now = scratch.send(lambda client: _row(client, "SELECT extract(epoch FROM now())::float8 AS now"))["now"]
    due = datetime.fromtimestamp(now + (_TIME_TO_DEPLOY + timedelta(minutes=1)).total_seconds(), scratch.server.zone)
    return {"cron": f"{due.minute} {due.hour} {due.day} {due.month} *"}


def _repair(scratch: Scratch) -> None:
    scratch.deploy(_job())
    edit = "SELECT cron.alter_job(jobid, schedule := '1 0 29 2 *') FROM cron.job WHERE jobname = %s"
    scratch.send(lambda client: client.run(Statement(edit, [scratch.prefix + "job"])))
    expect("whether the edit shows as drift", bool(scratch.drift("jobs/job")), True)
    scratch.deploy(_job())


def _as_another_role(scratch: Scratch) -> None:
    if not scratch.send(_facts).is_superuser:
        raise Skipped("only a superuser deploys jobs for other roles")
    role = scratch.prefix + "role"
    scratch.remove_later(f"the role {role}", lambda client: client.run(Statement(f"DROP ROLE IF EXISTS {role}")))
    # pg_cron wants LOGIN. The limit keeps anyone from using it.
    scratch.send(lambda client: client.run(Statement(f"CREATE ROLE {role} LOGIN CONNECTION LIMIT 0")))
    scratch.deploy(_job(owner=role, sql="DO $$ BEGIN RAISE NOTICE '%', session_user; END $$"))
    expect("the role that ran it", scratch.run("job").output, role)


def _stored_as(line: str) -> Fact:
    def ask(scratch: Scratch) -> str:
        if (needed := needs_version(line)) > scratch.send(_facts).release:
            raise Skipped(f"it needs pg_cron {needed[0]}.{needed[1]}")
        name = scratch.prefix + "job"
        drop = Statement("SELECT cron.unschedule(jobid) FROM cron.job WHERE jobname = %s", [name])
        scratch.remove_later(f"the job {name}", lambda client: client.run(drop))
        add = "SELECT cron.schedule_in_database(%s, %s, 'SELECT 1', current_database()::text, NULL, false)"
        read = Statement("SELECT schedule FROM cron.job WHERE jobname = %s", [name])
        try:
            _, (row,) = scratch.send(lambda client: client.run(Statement(add, [name, line]), read))
        except DbJobsError as error:
            return f"it is refused: {error}"
        return f"as {row['schedule']}"

    return Fact(f"How is the schedule '{line}' stored?", f"as {line}", ask)


def _row(client: Client, query: str) -> Row:
    return client.run(Statement(query))[0][0]


def _facts(client: Client) -> Facts:
    return Entries(client, Wanted((), ())).facts


def _version(client: Client) -> str:
    server = _row(client, "SELECT current_setting('server_version') AS version")["version"]
    return f"PostgreSQL {server}, {_facts(client).title}"


def _private_names(client: Client) -> list[str]:
    query = "SELECT current_user::text AS role, session_user::text AS login, current_database()::text AS database"
    return list(_row(client, query).values())


SELF_TEST = SelfTest(
    checks=[
        deploying(
            "Change a job's steps, schedules, switch and name",
            _job(description="Two\nlines, it's 100% 😀"),
            _job(sql=None, steps=[{"sql": "SELECT '${secret.password}'"}, {"name": "last", "sql": "SELECT 2"}]),
            _job(schedule=[_LEAP_DAY, {"cron": "30 1 29 2 *", "enabled": False}]),
            _job(enabled=False),
            _job(name="renamed"),
        ),
        Trial("Notice an edit by hand, and repair it", _repair),
        Trial("Run a job as another role", _as_another_role),
        *operating(_running_jobs, due_soon=_next_minute),
        *map(_stored_as, ("0 0 29 2 *", "30 seconds", "0 0 $ * *")),
    ],
    version=_version,
    private_names=_private_names,
)
