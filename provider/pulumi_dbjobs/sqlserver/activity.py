"""Reads what jobs are doing and have done, in one round trip, with what SQLAgentUserRole may call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cached_property
from uuid import UUID

from ..core.errors import TryAgain
from ..core.odbc import Row
from ..core.operations import Part, Run
from .catalog import JobRows
from .client import Client, ServerError
from .facts import Facts
from .history import Recorded, id_of, last_on_targets, last_outcome, recorded_runs
from .history_query import LAST_RUN, Span, rows_query
from .server import Server
from .steps import step_name

_NOT_FOUND = 14262
_OVERWRITES_LOG = 8


def zone_of(server: Server, facts: Facts) -> tzinfo:
    """msdb's times are local, and say nothing of their zone."""
    return server.zone if server.timezone else timezone(facts.offset)


def job_argument(job: JobRows) -> str:
    """A literal: it cannot arrive as NULL, which to some procedures means every job, and parameters are limited."""
    return f"@job_id = '{UUID(str(job.job['job_id']))}'"


def is_multi_server(job: JobRows) -> bool:
    return any(server["server_id"] for server in job.servers)


@dataclass
class JobActivity:
    job: JobRows
    zone: tzinfo
    span: Span | None
    now: datetime = datetime.min
    """The server's local time."""
    snapshots: list[Row] = field(default_factory=list)
    """Its activity row before and after the other reads, since a run may begin or end between them."""
    execution: Row | None = None
    """What Agent itself says, if it is busy with the job."""
    history: list[Row] = field(default_factory=list)
    servers: list[Row] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)

    @cached_property
    def recorded(self) -> list[Recorded]:
        return recorded_runs(self.history, self._current(), self.zone)

    @property
    def running(self) -> Run | None:
        return next((each.run for each in self.recorded if each.run.outcome == "running"), None)

    @property
    def last(self) -> Run | None:
        ended = next((run for run in self.runs if run.outcome != "running"), None)
        return ended or self.last_reported

    @property
    def last_reported(self) -> Run | None:
        return last_outcome(self.servers[0], self.zone) if self.servers else None

    @cached_property
    def runs(self) -> list[Run]:
        """Newest first."""
        if is_multi_server(self.job):
            return [run] if (run := last_on_targets(self.servers, self.zone)) else []
        runs = [each.run for each in self.recorded]
        runs.sort(key=lambda run: (run.outcome == "running", run.started))
        # A step's log is overwritten each time, so it belongs to the step's newest try.
        logs = dict(self.logs)
        newest_first = []
        for run in reversed(runs):
            newest_first.append(replace(run, parts=_with_logs(run.parts, logs)))
            if run.outcome != "running" and self.span and self.span.has_gaps:
                logs.clear()
        return newest_first

    @property
    def session(self) -> int:
        """Grows each time that Agent starts; 0 if Agent has not heard of the job."""
        return int(self.snapshots[0]["session_id"]) if self.snapshots else 0

    @property
    def newest_outcome_id(self) -> int:
        """Of the run that had ended when the read began, even if its history is gone."""
        return (self.snapshots[0]["job_history_id"] or 0) if self.snapshots else 0

    @property
    def is_abandoned(self) -> bool:
        """msdb has a run under way that Agent knows nothing of, as when Agent was stopped in the middle of it."""
        if self.execution or len(self.snapshots) != 2:
            return False
        before, after = self.snapshots
        return before == after and _is_open(after) and after["start_execution_date"] is not None

    def _current(self) -> Run | None:
        if not any(map(_is_open, self.snapshots)) or self.is_abandoned:
            return None
        # A run that ended during the read counts as running, unless we also caught its outcome.
        row = self.snapshots[-1]
        if not _was_requested(row) or any(each["instance_id"] == row["job_history_id"] for each in self.history):
            return None
        if row["start_execution_date"] is None:
            return Run(id_of(row["run_requested_date"]), None, "running")
        started = row["start_execution_date"].replace(microsecond=0)
        duration = max(self.now - started, timedelta(0))
        return Run(id_of(started), started.replace(tzinfo=self.zone), "running", duration, parts=self._running_steps())

    def _running_steps(self) -> list[Part]:
        # Agent writes it as "2 (name)", and as "0 (unknown)" between steps.
        position = int(self.execution["current_execution_step"].split()[0]) if self.execution else 0
        names = [step["step_name"] for step in self.job.steps]
        return [Part(step_name(position, names), "running")] if position else []


def read_activity(
    client: Client,
    jobs: Sequence[JobRows],
    span: Span | None = LAST_RUN,
    *,
    starters: Sequence[JobRows] = (),
    logs: bool = False,
    then: str = "",
    parameters: Sequence[str] = (),
) -> list[JobActivity]:
    """Of `jobs` and then of `starters`, whose history is not read. `then` runs at the end of the same batch."""
    if not jobs:
        return []
    zone = zone_of(client.server, jobs[0].catalog.facts)
    by_id = {job.id: JobActivity(job, zone, None) for job in starters}
    by_id |= {job.id: JobActivity(job, zone, None if is_multi_server(job) else span) for job in jobs}
    try:
        rows = client.query(_query(list(by_id.values()), span, logs) + then, parameters)
    except ServerError as error:
        if error.number == _NOT_FOUND and not then:
            raise TryAgain(f"a job was deleted while we read: {error}") from None
        raise
    for row in rows:
        if "runs_of" in row:
            current = by_id[row["runs_of"].upper()]
            current.now = datetime.fromisoformat(row["local_time"])
        elif "server_id" in row:
            current.servers.append(row)
        elif activity := by_id.get(str(row["job_id"]).upper()):
            _add(activity, row)
    return [by_id[job.id] for job in (*jobs, *starters)]


def run_under_way(client: Client, job: JobRows) -> Run | None:
    """Asks Agent, which is slow with many jobs, only if msdb has an open run."""
    if not any(map(_is_open, client.query(f"SET NOCOUNT ON; EXEC msdb.dbo.sp_help_jobactivity {job_argument(job)};"))):
        return None
    return read_activity(client, [job], None)[0].running


def _query(activities: Sequence[JobActivity], span: Span | None, logs: bool) -> str:
    first = activities[0].job
    snapshot = f"EXEC msdb.dbo.sp_help_jobactivity {job_argument(first) if len(activities) == 1 else ''};"
    lines = [
        "SET NOCOUNT ON; SET TEXTSIZE 2147483647;",
        snapshot,
        "EXEC msdb.dbo.sp_help_job @execution_status = 0;",
    ]
    for job in (each.job for each in activities):
        lines += [
            f"SELECT '{UUID(job.id)}' AS runs_of, CONVERT(varchar(19), SYSDATETIME(), 126) AS local_time;",
            f"EXEC msdb.dbo.sp_help_jobserver {job_argument(job)}, @show_last_run_details = 1;",
        ]
    with_history = [each.job for each in activities if each.span]
    if span and with_history:
        lines.append(rows_query([job.id for job in with_history], span, first.catalog.facts.local_time.date()))
    lines += [
        f"EXEC msdb.dbo.sp_help_jobsteplog {job_argument(job)}, @step_id = {int(step['step_id'])};"
        for job in with_history
        for step in job.steps
        if logs and step["flags"] & _OVERWRITES_LOG
    ]
    return "\n".join([*lines, snapshot, ""])


def _add(activity: JobActivity, row: Row) -> None:
    if "session_id" in row:
        activity.snapshots.append(row)
    elif "current_execution_step" in row:
        activity.execution = row
    elif "log_size" in row:
        activity.logs[row["step_name"]] = row["log"]
    else:
        activity.history.append(row)


def _was_requested(snapshot: Row) -> bool:
    return bool(snapshot["run_requested_date"] or snapshot["start_execution_date"])


def _is_open(snapshot: Row) -> bool:
    return _was_requested(snapshot) and not snapshot["stop_execution_date"]


def _with_logs(parts: Sequence[Part], unused: dict[str, str]) -> list[Part]:
    return [replace(part, output=unused.pop(part.name, part.output)) for part in reversed(parts)][::-1]
