"""Operating Oracle jobs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.operations import Activity, Finding, LiveJob, Operations, Run, RunFilter, Scripted, Started
from ..core.platform import Found
from ..schedule import Schedule
from . import run_count, runs, timing
from .attributes import is_true, joined_name
from .auto_drop import is_dropped
from .block import Block
from .catalog import Objects, Record
from .client import Client, Row
from .definitions import JobDefinition
from .diagnosis import diagnose
from .job_checks import check_window_closed, has_had_its_runs
from .kind import SchedulerKind
from .next_run import due, pinned
from .platform import PLATFORM
from .same_runs import instant
from .script import script
from .server import Server
from .triggers import is_event_job

Job = LiveJob[JobDefinition, Record]

# A job that logs nothing leaves no trace once its run has ended.
_PATIENCE_SECONDS = 60
_PURGE_MARGIN = timedelta(seconds=30)


class SchedulerOperations(Operations[JobDefinition, Record]):
    client: Client

    def all_jobs(self, catalog: Objects) -> Sequence[Found[Record]]:
        return catalog.everything()

    def schedules(self, job: Job) -> Sequence[Schedule]:
        if is_event_job(job.found.native.row) or job.found.native.row["schedule_type"] == "PLSQL":
            return []
        row: Row | None = job.found.native.row
        if row and (shared := joined_name(row["schedule_owner"], row["schedule_name"])):
            row = self._shared.get(shared)
        return [schedule] if row and (schedule := timing.as_schedule(row)) else []

    def activity(self, jobs: Sequence[Job]) -> list[Activity]:
        names = _names(jobs)
        return list(map(_activity, jobs, runs.running(self.client, names), runs.last_ended(self.client, names)))

    def running(self, job: Job) -> Sequence[Run]:
        return runs.running(self.client, _names([job]))[0]

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        running, ended = runs.running(self.client, _names(jobs)), runs.ended(self.client, _names(jobs), wanted)
        return [wanted.pick(now + past) for now, past in zip(running, ended, strict=True)]

    def count_ended(self, job: Job, before: datetime) -> int:
        return runs.count_ended(self.client, job.found.name, before)

    def start(self, job: Job, step: str | None, timeout: timedelta | None) -> Started:
        if step:
            raise DbJobsError("Oracle runs a job as a whole; leave out the step")
        _check_present(job)
        (last,) = runs.last_ended(self.client, _names([job]))
        # Ids are in no order on RAC, so the new run is the first from this time on that is not yet logged.
        since = last.started if last and last.started else datetime.fromtimestamp(0, UTC)
        logged = [run.id for run in self._ended_since(job, since)]
        self.client.call("RUN_JOB", job_name=job.found.ids[0], use_current_session=False)
        return Started(" ".join((str(time.time()), since.isoformat(), *logged)))

    def progress(self, job: Job, ticket: str) -> Run:
        requested, since, *earlier = ticket.split()
        running = self.running(job)
        new = [run for run in self._ended_since(job, datetime.fromisoformat(since)) if run.id not in earlier]
        # A job on a group is logged once for each member, as each ends.
        is_remote = bool(job.found.native.row["destination"])
        if new and not (is_remote and running):
            return next((run for run in new if is_remote and run.outcome != "succeeded"), new[-1])
        if running:
            return running[0]
        if time.time() - float(requested) < _PATIENCE_SECONDS:
            return Run("", None, "running")
        return Run("", None, "unknown", message="it is not running, and the log has no entry. Is its logging off?")

    def stop(self, job: Job, running: Sequence[Run], /) -> None:
        if running:
            self.client.call("STOP_JOB", job_name=job.found.ids[0])

    def purge(self, job: Job, before: datetime) -> None:
        now = runs.utc(timing.server_time(self.client))
        days = max((now - before).days, 0)
        # "2 days" is a little more by now. One more day stays, unless no run lies in between.
        if self.count_ended(job, now - timedelta(days=days) + _PURGE_MARGIN) > self.count_ended(job, before):
            days += 1
        self.client.call("PURGE_LOG", log_history=days, which_log="JOB_LOG", job_name=job.found.ids[0])
        if left := self.count_ended(job, before):
            raise DbJobsError(f"Oracle purges by whole days, so the newest {left} stay; the older ones are gone")

    def switch(self, job: Job, mark: Mark, *, enabled: bool) -> None:
        _check_present(job)
        name, record, block = job.found.ids[0], job.found.native, Block()
        wanted = job.expected.definition.schedule
        is_adopted_once = record.row["start_date"] and wanted and timing.observe_timing(record.row, wanted) == wanted
        # Without a calendar it would run at once, unless it is a one-off whose time `may_enable` can check.
        waits = record.row["repeat_interval"] or record.row["schedule_name"] or is_event_job(record.row)
        if enabled and (waits or is_adopted_once):
            check_window_closed(self.client, joined_name(record.row["schedule_owner"], record.row["schedule_name"]))
            if _kind("Job").may_enable(self.client, record, job.expected.definition):
                if is_true(record.row["enabled"]) or record.row.get("floating"):
                    pinned(self.client, job.found)
                elif record.row["schedule_type"] == "PLSQL":
                    block.set(name, "start_date", timing.start_date(due(self.client, record.row)))
                block.call("ENABLE", name=name)
                if not is_true(record.row["enabled"]):
                    block = run_count.keeping(block, job.found, record.row["max_runs"])
        else:
            block.call("DISABLE", name=name, force=True)
        # Last, so that a hold that could not be lifted still stands.
        block.calls += _kind("Job").marking(job.found, mark).calls
        self.client.run(block)

    def revive(self, job: Job, mark: Mark) -> bool:
        if job.found.native.row["state"] != "BROKEN":
            return False
        record = replace(job.found.native, row=job.found.native.row | {"state": "DISABLED"})
        if not _kind("Job").may_enable(self.client, record, job.expected.definition):
            return False
        self.switch(replace(job, found=replace(job.found, native=record)), mark, enabled=True)
        return True

    def diagnose(self) -> list[Finding]:
        return diagnose(self.client)

    @classmethod
    def scratch_job(cls, server: Server) -> dict[str, dict[str, dict[str, Any]]]:
        schedule = {"every": "month", "days": "last", "at": "02:00", "end": "2099-12-31"}
        return {"jobs": {"scratch": {"sql": "NULL;", "schedule": schedule, "maxRunDuration": "1 minute"}}}

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)

    @cached_property
    def _shared(self) -> dict[str, Row]:
        catalogs = (_kind(name).fetch(self.client, None) for name in ("Schedule", "Window"))
        return {found.ids[0]: found.native.row for catalog in catalogs for found in catalog.everything()}

    def _ended_since(self, job: Job, since: datetime) -> list[Run]:
        return runs.ended(self.client, _names([job]), RunFilter(since))[0]


def _kind(name: str) -> SchedulerKind[Any]:
    kind = PLATFORM.kind(name)
    assert isinstance(kind, SchedulerKind)
    return kind


def _activity(job: Job, running: list[Run], last: Run | None) -> Activity:
    row, want, activity = job.found.native.row, job.expected.definition, Activity(running, last)
    if is_true(row["enabled"]):
        next_run = instant(row["next_run_date"]) if row["next_run_date"] else None
        is_usual = row["state"] in ("SCHEDULED", "RUNNING")
        return replace(activity, next_run=next_run, remark="" if is_usual else f"Oracle says {row['state']}")
    if row["state"] == "BROKEN" and not (has_had_its_runs(row, want) or timing.is_over(want.schedule, row["now_utc"])):
        return replace(activity, halted="broken")
    # A job that is off, and is not drift, has had its last run.
    is_held = job.found.mark and job.found.mark.holds
    is_finished = is_dropped(job.found) or (not is_held and _kind("Job").is_enabled(job.found, job.expected))
    return replace(activity, halted="finished") if is_finished else activity


def _check_present(job: Job) -> None:
    if is_dropped(job.found):
        raise DbJobsError(
            "it has finished, and Oracle has dropped it. A later end or a higher `maxRuns` brings it back"
        )


def _names(jobs: Sequence[Job]) -> list[str]:
    return [job.found.name for job in jobs]


OPERATIONS = SchedulerOperations
