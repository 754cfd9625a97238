"""Runs a job's command on a connection of our own, since pg_cron cannot be asked to."""

import time
from contextlib import closing, suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from ..core.errors import DbJobsError
from ..core.operations import LiveJob, Outcome, Part, Run
from ..core.text import suggest
from .catalog import Entry
from .client import Client, Statement
from .command import body_for, join_steps, split_steps
from .running import RUN_BY_HAND
from .specs import JobDefinition
from .sql_text import SqlStatement, statements_in

# What the role would get at login. Later rows win, as they do there.
_ROLE_SETTINGS = """SELECT set_config(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1), false)
FROM (SELECT unnest(setconfig) AS setting FROM pg_db_role_setting
  WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = %s)
    AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
  ORDER BY setdatabase) AS settings"""
_BECOME = "SELECT pg_catalog.set_config('session_authorization', %s, false)"
# DISCARD ALL would need a query of its own, which could reach another session.
_LEAVE_NOTHING = """RESET SESSION AUTHORIZATION; RESET ALL; CLOSE ALL; DEALLOCATE ALL; UNLISTEN *; DISCARD TEMP;
DISCARD SEQUENCES; SELECT pg_catalog.pg_advisory_unlock_all()"""
_NOT_THROUGH_A_POOLER = (
    "through a connection pooler it has to run inside one transaction, which it cannot. "
    "Point `host` and `port` at PostgreSQL itself."
)


class _Command(NamedTuple):
    sql: str
    statements: list[SqlStatement]
    """As the user wrote them."""


def run_now(
    client: Client, job: LiveJob[JobDefinition, list[Entry]], step: str | None, timeout: timedelta | None
) -> Run:
    entries = list({entry.database: entry for entry in reversed(job.found.native)}.values())[::-1]
    commands = [_command(job, entry, step) for entry in entries]
    started, clock = datetime.now(client.server.zone), time.monotonic()
    parts = []
    for entry, command in zip(entries, commands, strict=True):
        left = None if timeout is None else timeout.total_seconds() - (time.monotonic() - clock)
        parts.append(_execute(client, entry, command, left, is_ours=entry.owner == job.catalog.facts.role))
    worst = next((part for part in parts if part.outcome != "succeeded"), parts[0])
    duration = timedelta(seconds=time.monotonic() - clock)
    if len(parts) == 1:
        return Run("", started, worst.outcome, duration, worst.message, worst.output)
    return Run("", started, worst.outcome, duration, parts=parts)


def _command(job: LiveJob[JobDefinition, list[Entry]], entry: Entry, step: str | None) -> _Command:
    declared, facts = job.expected.definition.steps, job.catalog.facts
    sql, steps = entry.command.body, split_steps(entry.command.body, declared)
    if entry.owner != facts.role and sql != join_steps(declared) and (steps != declared or sql != body_for(declared)):
        # Its role can edit it, and on our connection the command could switch back to our greater rights.
        raise DbJobsError(
            f"its command on the server is not the one in the files, and {entry.owner} may have changed it. "
            f"Look with `dbjobs drift`, and run it after `pulumi up --refresh` or signed in as {entry.owner}."
        )
    if step is not None:
        names = [each.name for each in steps]
        if step not in names:
            raise DbJobsError(f"it has no step '{step}'{suggest(step, names)}")
        rest = steps[names.index(step) :]
        sql, steps = join_steps(rest) if sql == join_steps(steps) else body_for(rest), rest
    if facts.background_workers and any(each.controls_transaction for each in statements_in(sql)):
        raise DbJobsError(
            "pg_cron's background workers refuse its BEGIN and COMMIT, so it fails on schedule. "
            "Deploy a change to its SQL, if only a comment: it is then written in a form that works."
        )
    return _Command(sql, statements_in(join_steps(steps)))


def _execute(client: Client, entry: Entry, command: _Command, seconds: float | None, *, is_ours: bool) -> Part:
    clock = time.monotonic()
    outcome: Outcome
    output: list[str] = []
    server = client.server.model_copy(update={"database": entry.database})
    as_owner = [Statement(_ROLE_SETTINGS, [entry.owner]), Statement(_BECOME, [entry.owner])] * (not is_ours)
    try:
        with closing(Client(server, f"{RUN_BY_HAND}{entry.id}")) as own:
            is_pinned = own.is_pooled() and _needs_one_session(command.statements, is_ours=is_ours)
            if setup := [Statement("BEGIN")] * is_pinned + as_owner:
                own.send(*setup)
            outcome, message = own.execute_alone(command.sql, seconds, output.append)
            if is_pinned and outcome == "succeeded":
                own.send(Statement("COMMIT"), Statement(_LEAVE_NOTHING))
            elif is_pinned:
                with suppress(DbJobsError):
                    own.send(Statement("ROLLBACK"), Statement(_LEAVE_NOTHING))
                if "transaction termination" in message:
                    message = f"{message}: {_NOT_THROUGH_A_POOLER}"
    except DbJobsError as error:
        outcome, message = "failed", str(error)
    return Part(entry.database, outcome, timedelta(seconds=time.monotonic() - clock), message, "\n".join(output))


def _needs_one_session(statements: list[SqlStatement], *, is_ours: bool) -> bool:
    """A pooler keeps us on one session only within a transaction. Without one, nothing may be set for the session."""
    is_alone = len(statements) == 1
    if any(each.controls_transaction or each.needs_own_transaction for each in statements):
        if not (is_ours and is_alone):
            raise DbJobsError(f"it was not run: {_NOT_THROUGH_A_POOLER}")
        return False
    may_commit = is_alone and statements[0].code.startswith(("CALL ", "DO "))
    return not (is_ours and may_commit)
