"""Job Scheduler's side of the `dbjobs` commands. Runs belong to scheduled jobs, not to jobs."""

import json
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.odbc import Row
from ..core.operations import Activity, Finding, LiveJob, Operations, Outcome, Part, Run, RunFilter, Scripted, Started
from ..core.platform import Found, Wanted
from ..schedule import Schedule
from . import layout
from .catalog import Native, Snapshot
from .client import Client
from .define import shared_schedules
from .history import History, by_link, ids_of, link_of, newest_first
from .hold import switch_job
from .layout import JOBS, SCHEDULES, TABLES, is_enabled
from .native_timing import from_timing
from .notes import UNDECODED, Notes
from .observe import placement
from .script import script
from .specs import JobDefinition, Server
from .text import check_whole
from .writer import Writer, writer_for

Job = LiveJob[JobDefinition, Native]

BEGIN_WITHIN_SECONDS = 120
_WORST_FIRST: tuple[Outcome, ...] = ("running", "failed", "cancelled", "skipped", "unknown", "succeeded")


class AseOperations(Operations[JobDefinition, Native]):
    client: Client

    def all_jobs(self, catalog: Snapshot) -> list[Found[Native]]:
        return [catalog.found(row) for row in catalog.rows[JOBS].values()]

    def schedules(self, job: Job) -> list[Schedule]:
        """Only those that we wrote: our notes are all that can decode one."""
        notes, rows = Notes({**job.shared_memo, **job.expected.tracked.memo}), job.found.native.snapshot.rows[SCHEDULES]
        used = filter(None, (rows.get(link["schedule"]) for link in _links(job) if is_enabled(link)))
        return [from_timing(timing) for timing in map(notes.timing, used) if not timing.startswith(UNDECODED)]

    def zone(self, job: Job) -> tzinfo:
        if self.client.server.timezone:
            return self.client.server.zone
        return timezone(timedelta(minutes=round(job.found.native.snapshot.utc_offset / timedelta(minutes=1))))

    def activity(self, jobs: Sequence[Job]) -> list[Activity]:
        links = [link for job in jobs for link in ids_of(_links(job))]
        return [
            Activity(
                [run for run in runs if run.outcome == "running"],
                next((run for run in runs if run.outcome != "running"), None),
            )
            for runs in _by_job(jobs, self._history(jobs[0]).latest(links) if jobs else [])
        ]

    def running(self, job: Job) -> list[Run]:
        return self._history(job).running(ids_of(_links(job)))

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        runs = self._history(jobs[0]).recent([ids_of(_links(job)) for job in jobs], wanted) if jobs else []
        return list(map(wanted.pick, _by_job(jobs, runs)))

    def count_ended(self, job: Job, before: datetime) -> int:
        return self._history(job).count_ended(ids_of(_links(job)), before)

    def start(self, job: Job, step: str | None, timeout: timedelta | None) -> Started:
        if step:
            raise DbJobsError("Job Scheduler has no steps; leave out --step")
        check_whole(job.found.native.row["description"])
        # One for each target server, and an enabled one where there is a choice.
        by_server = {self._server_of(job, link): link for link in sorted(_links(job), key=is_enabled)}
        if not by_server:
            raise DbJobsError(
                "Job Scheduler runs only scheduled jobs, and this job has none until it is deployed enabled, with a "
                "schedule. For one that runs only on demand, use a `once` far in the future."
            )
        links, writer = list(by_server.values()), writer_for(self.client, job.found)
        earlier = by_link(self._history(job).latest(ids_of(links)))
        ticket = {
            name: (link["id"], max(map(_start, earlier[link["id"]]), default=0)) for name, link in by_server.items()
        }
        for link in links:
            writer.control(link, layout.RUN_NOW)
        note = "" if all(map(is_enabled, links)) else "whether ASE runs a disabled job on request is unconfirmed"
        return Started(json.dumps([time.monotonic(), ticket]), note)

    def progress(self, job: Job, ticket: str) -> Run:
        asked_at, asked = json.loads(ticket)
        is_overdue = time.monotonic() - asked_at > BEGIN_WITHIN_SECONDS
        new = {
            link: self._history(job).recent([[link]], RunFilter(datetime.fromtimestamp(after, UTC) if after else None))
            for link, after in asked.values()
        }
        runs = {
            server: min((run for run in new[link] if _start(run) > after), key=_start, default=None)
            or _not_begun(link, is_overdue)
            for server, (link, after) in asked.items()
        }
        worst = min(runs.values(), key=lambda run: _WORST_FIRST.index(run.outcome))
        parts = [Part(server, run.outcome, run.duration, run.message) for server, run in runs.items()]
        return Run(
            worst.id, worst.started, worst.outcome, worst.duration, worst.message, parts=parts if parts[1:] else ()
        )

    def stop(self, job: Job, runs: Sequence[Run], /) -> None:
        for link in _links(job):
            if link["id"] in map(link_of, runs):
                writer_for(self.client, job.found).control(link, layout.TERMINATE)

    def purge(self, job: Job, before: datetime) -> None:
        raise DbJobsError(
            "no confirmed option of sp_sjobhistory deletes only older runs, and a wrong one might delete them all. "
            "Job Scheduler prunes its history by itself."
        )

    def switch(self, job: Job, mark: Mark, *, enabled: bool) -> None:
        writer = writer_for(self.client, job.found, *shared_schedules(job.expected.definition))
        switch_job(writer, job.found.native, job.expected, mark, enabled)

    def diagnose(self) -> list[Finding]:
        (row,) = self.client.query(layout.HEALTH_QUERY)
        has_role, is_on = self.client.is_admin or bool(row["is_user"]), bool(row["is_on"])
        findings = [
            Finding("rights", has_role, "has a Job Scheduler role" if has_role else "grant the login js_user_role"),
            Finding(
                "scheduler", is_on, "is enabled" if is_on else "is off; run: sp_configure 'enable job scheduler', 1"
            ),
        ]
        findings += [
            Finding("scheduler", False, f"{self.client.layout.advice(table)}. Until then, drift there goes unseen")
            for table in filter(self.client.layout.unsettled, TABLES)
        ]
        writer = Writer(self.client, Snapshot(self.client, SCHEDULES, None), Wanted((), ()))
        try:
            writer.check_clock()
        except DbJobsError as error:
            return [*findings, Finding("clock", False, str(error))]
        return [*findings, Finding("clock", True, f"shows {writer.snapshot.now:%H:%M}")]

    @classmethod
    def scratch_job(cls, server: Server) -> dict[str, dict[str, dict[str, Any]]]:
        return {"jobs": {"scratch": {"sql": "select 1", "schedule": {"every": "month", "days": 1, "at": "00:00"}}}}

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)

    def _history(self, job: Job) -> History:
        return History(self.client, self.zone(job))

    def _server_of(self, job: Job, link: Row) -> str:
        """Without a column for it, only our notes know."""
        place = placement(link, Notes(job.expected.tracked.memo), job.expected.definition, job.found.native.snapshot)
        return (link["server"] or "").strip() or place.get("server") or self.client.own_name or "local"


def _links(job: Job) -> list[Row]:
    return job.found.native.snapshot.links(JOBS, job.found.native.row)


def _by_job(jobs: Sequence[Job], runs: list[Run]) -> list[list[Run]]:
    grouped = by_link(runs)
    return [newest_first(run for link in _links(job) for run in grouped[link["id"]]) for job in jobs]


def _not_begun(link: int, is_overdue: bool) -> Run:
    if not is_overdue:
        return Run(str(link), None, "running")
    message = (
        f"The server took the request, but its history shows no new run after {BEGIN_WITHIN_SECONDS} seconds. "
        "The scheduler may be stopped or busy, or the job may keep no log. It may yet run: "
        "see `dbjobs status` and `dbjobs doctor` before you start it again."
    )
    return Run(str(link), None, "unknown", message=message)


def _start(run: Run) -> float:
    return run.started.timestamp() if run.started else 0


OPERATIONS = AseOperations
