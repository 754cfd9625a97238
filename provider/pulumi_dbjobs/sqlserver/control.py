"""Starts, follows and stops a run, and purges history. Agent's requests cannot be rolled back, so none is a `Batch`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from ..core.errors import DbJobsError
from ..core.operations import Run, Started
from ..core.text import suggest
from .activity import JobActivity, is_multi_server, job_argument, read_activity, zone_of
from .catalog import JobRows
from .client import Client, ServerError
from .diagnosis import START_AGENT
from .history import INTERRUPTED, id_of, start_of
from .history_query import LAST_RUN, Span, around, count_query, later_than

SECOND_LOOK_SECONDS = 2.0

_REQUESTED = Run("requested", None, "running")
_NO_NUMBER, _NOT_GRANTED, _NOT_OWNER, _FROM_AGENT = 0, 229, 14393, 22022
_ADVICE = {
    _NOT_OWNER: "Sign in as the job's owner, or as a member of SQLAgentOperatorRole in msdb.",
    _FROM_AGENT: f"See `dbjobs status` for a run under way. If Agent is not running: {START_AGENT}",
}
_ON_TARGETS = "it runs on target servers, which report only their last outcome to this one"


def start(client: Client, job: JobRows, step: str | None) -> Started:
    if not job.servers:
        raise DbJobsError("it has no target server, so Agent cannot run it; `pulumi up --refresh` restores that")
    if is_multi_server(job) and step:
        raise DbJobsError("Agent cannot start a multi-server job at a step; leave out --step, or start it on a target")
    steps = [] if step is None else [_step_named(job, step)]
    request = _request("sp_start_job", job, ", @step_name = ?" if steps else "")
    # Were that run to end just before our request, its outcome would pass for ours.
    if (running := _read(client, job).running) and running.started:
        raise DbJobsError(
            f"it is already running, since {running.started:%Y-%m-%d %H:%M:%S}; wait, or `dbjobs stop` it"
        )
    try:
        (before,) = read_activity(client, [job], then=request, parameters=steps)
    except DbJobsError as error:
        if isinstance(error, ServerError) and error.number != _NO_NUMBER:
            raise _advised(error) from None
        # Not TryAgain, since the request may have arrived.
        raise DbJobsError(
            f"it may or may not have started ({error}). Look at `dbjobs status` before you run it again."
        ) from None
    newest = max([before.newest_outcome_id, *(row["instance_id"] for row in before.history)])
    note = "each target server starts it when it next polls this one" if is_multi_server(job) else ""
    return Started(f"{before.session}:{newest}:{before.now.date()}", note)


def progress(client: Client, job: JobRows, ticket: str) -> Run:
    if is_multi_server(job):
        raise DbJobsError(f"it was started, but cannot be followed: {_ON_TARGETS}. See `dbjobs status` later.")
    session, newest_before, day = ticket.split(":")
    span = later_than(int(newest_before), date.fromisoformat(day))

    def look() -> Run:
        return _run_after(_read(client, job, span, logs=True), int(session), int(newest_before))

    if (run := look()).outcome != "unknown":
        return run
    # Agent may call a job idle a moment before it records the outcome.
    time.sleep(SECOND_LOOK_SECONDS)
    return look()


def stop(client: Client, job: JobRows, runs: Sequence[Run]) -> None:
    if is_multi_server(job):
        raise DbJobsError(
            f"we cannot see whether it is running: {_ON_TARGETS}. "
            f"To stop it on all of them, run: EXEC msdb.dbo.sp_stop_job {job_argument(job)}"
        )
    # Agent stops whichever run there is, so we make sure that it is still the one meant.
    if not _is_running_one_of(_read(client, job), runs):
        return
    try:
        client.query(_request("sp_stop_job", job))
    except ServerError as error:
        if error.number != _FROM_AGENT or _is_running_one_of(_read(client, job), runs):
            raise _advised(error) from None


def count_ended(client: Client, job: JobRows, before: datetime) -> int:
    """Runs that Agent never finished have no row to count, so only those near the limit are among them."""
    near = _read_around(client, job, before)
    (counted,) = client.query(count_query(job.id, before, near.zone))
    starts = [each.run.started for each in near.recorded if not each.outcome_id and each.run.outcome != "running"]
    return int(counted["runs"]) + sum(started < before for started in starts if started)


def purge(client: Client, job: JobRows, before: datetime) -> None:
    oldest_kept = _purge_limit(_read_around(client, job, before), before)
    try:
        client.query(_request("sp_purge_jobhistory", job, f", @oldest_date = '{oldest_kept:%Y-%m-%dT%H:%M:%S}'"))
    except ServerError as error:
        if error.number != _NOT_GRANTED:
            raise
        raise DbJobsError(
            f"{job.catalog.facts.login} may not purge history. Have a sysadmin add it to SQLAgentOperatorRole in msdb, "
            "or GRANT EXECUTE ON msdb.dbo.sp_purge_jobhistory to it, which reaches only its own jobs."
        ) from None


def _read(client: Client, job: JobRows, span: Span = LAST_RUN, *, logs: bool = False) -> JobActivity:
    return read_activity(client, [job], span, logs=logs)[0]


def _read_around(client: Client, job: JobRows, limit: datetime) -> JobActivity:
    if is_multi_server(job):
        raise DbJobsError(f"{_ON_TARGETS}. Purge its history on each of them.")
    return _read(client, job, around(limit, zone_of(client.server, job.catalog.facts)))


def _request(procedure: str, job: JobRows, arguments: str = "") -> str:
    # Agent's own refusals pass TRY by, so they are left to reach the driver.
    return (
        "SET NOCOUNT ON; DECLARE @rc int;\n"
        f"EXEC @rc = msdb.dbo.{procedure} {job_argument(job)}{arguments};\n"
        f"IF @rc <> 0 THROW 50000, N'{procedure} refused.', 1;"
    )


def _advised(error: ServerError) -> DbJobsError:
    return DbJobsError(f"{error} {_ADVICE.get(error.number, '')}".strip())


def _step_named(job: JobRows, step: str) -> str:
    """Checked here, since msdb takes a blank name to mean the whole job."""
    names: list[str] = [row["step_name"] for row in job.steps]
    fold = job.catalog.facts.fold
    if name := next((name for name in names if fold(name) == fold(step)), None):
        return name
    raise DbJobsError(f"no step is called '{step}'{suggest(step, names)}")


def _run_after(activity: JobActivity, session: int, newest_before: int) -> Run:
    later = [each for each in activity.recorded if each.rows and each.rows[-1]["instance_id"] > newest_before]
    by_id = {run.id: run for run in activity.runs}
    if later and later[0].outcome_id:
        return by_id[later[0].run.id]
    if activity.is_abandoned or 0 < session < activity.session:
        lost = by_id[later[0].run.id] if later else _REQUESTED
        return replace(lost, outcome="unknown", message=INTERRUPTED)
    if ended := next((each for each in later if each.outcome_id), None):
        return by_id[ended.run.id]
    if activity.newest_outcome_id > newest_before:
        return _trimmed(activity)
    return by_id[activity.running.id] if activity.running else _REQUESTED


def _trimmed(activity: JobActivity) -> Run:
    """The run has ended, and its history is gone already."""
    started = activity.snapshots[0]["start_execution_date"]
    reported = activity.last_reported
    if reported and started and reported.id == id_of(started):
        return reported
    return replace(_REQUESTED, outcome="unknown", message=INTERRUPTED)


def _is_running_one_of(activity: JobActivity, runs: Sequence[Run]) -> bool:
    if activity.running is None:
        return False
    requests = [id_of(row["run_requested_date"]) for row in activity.snapshots if row["run_requested_date"]]
    names = {*requests, _REQUESTED.id}
    return any(run.id == activity.running.id or (run.started is None and run.id in names) for run in runs)


def _purge_limit(activity: JobActivity, before: datetime) -> datetime:
    """msdb goes by each row's own start, so the limit lies between the runs that go and those that stay."""
    going, staying = [datetime(1900, 1, 1, tzinfo=activity.zone)], []
    for each in activity.recorded:
        if each.run.started is None:
            continue
        if each.run.outcome != "running" and each.run.started < before:
            going += [start_of(row, activity.zone) for row in each.rows]
        else:
            staying += [each.run.started, *(start_of(row, activity.zone) for row in each.rows)]
    return min([max(going) + timedelta(seconds=1), *staying])
