"""Runs a job's command on a connection of our own, since pg_cron cannot be asked to."""

import time
from contextlib import closing
from datetime import datetime, timedelta

from ..core.errors import DbJobsError
from ..core.operations import LiveJob, Outcome, Part, Run
from ..core.text import suggest
from .catalog import Entry
from .client import Client, Statement
from .command import join_steps, split_steps
from .running import RUN_BY_HAND
from .specs import JobDefinition

# What the role would get at login. Later rows win, as they do there.
_ROLE_SETTINGS = """SELECT set_config(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1), false)
FROM (SELECT unnest(setconfig) AS setting FROM pg_db_role_setting
  WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = %s)
    AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
  ORDER BY setdatabase) AS settings"""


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


def _command(job: LiveJob[JobDefinition, list[Entry]], entry: Entry, step: str | None) -> str:
    declared = job.expected.definition.steps
    if entry.owner != job.catalog.facts.role and entry.command.body != join_steps(declared):
        # Its role can edit it, and on our connection the command could switch back to our greater rights.
        raise DbJobsError(
            f"its command on the server is not the one in the files, and {entry.owner} may have changed it. "
            f"Look with `dbjobs drift`, and run it after `pulumi up --refresh` or signed in as {entry.owner}."
        )
    if step is None:
        return entry.command.body
    steps = split_steps(entry.command.body, declared)
    names = [each.name for each in steps]
    if step not in names:
        raise DbJobsError(f"it has no step '{step}'{suggest(step, names)}")
    return join_steps(steps[names.index(step) :])


def _execute(client: Client, entry: Entry, command: str, seconds: float | None, *, is_ours: bool) -> Part:
    clock = time.monotonic()
    outcome: Outcome
    output: list[str] = []
    try:
        with closing(Client(client.server.model_copy(update={"database": entry.database}))) as own:
            setting = "SELECT set_config(%s, %s, false)"
            setup = [Statement(setting, ["application_name", f"{RUN_BY_HAND}{entry.id}"])]
            if not is_ours:
                setup += [
                    Statement(_ROLE_SETTINGS, [entry.owner]),
                    Statement(setting, ["session_authorization", entry.owner]),
                ]
            own.run(*setup)
            outcome, message = own.execute_alone(command, seconds, output.append)
    except DbJobsError as error:
        outcome, message = "failed", str(error)
    return Part(entry.database, outcome, timedelta(seconds=time.monotonic() - clock), message, "\n".join(output))
