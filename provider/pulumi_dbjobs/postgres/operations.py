"""Operating pg_cron jobs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.operations import Activity, Finding, LiveJob, Operations, Run, RunFilter, Scripted, Started
from ..core.platform import Found
from ..schedule import Schedule
from . import runs, statements
from .catalog import Entries, Entry
from .client import Client, Row
from .diagnosis import diagnose
from .run_now import run_now
from .running import end_queries, running
from .schedules import from_cron
from .script import script
from .specs import JobDefinition, Server

Job = LiveJob[JobDefinition, list[Entry]]


class CronOperations(Operations[JobDefinition, list[Entry]]):
    client: Client
    hold_and_running = (
        "pg_cron drops its present run's connection and logs it as cancelled, but the query may still finish and "
        "commit. `dbjobs status` shows whether it is still there, and `dbjobs stop` ends it."
    )

    def all_jobs(self, catalog: Entries) -> Sequence[Found[list[Entry]]]:
        return catalog.all_jobs()

    def schedules(self, job: Job) -> Sequence[Schedule]:
        found = []
        for line in {entry.cron for entry in job.found.native if entry.active and not entry.never_fires}:
            with suppress(Refused):
                found.append(from_cron(line))
        return found

    def activity(self, jobs: Sequence[Job]) -> list[Activity]:
        return [Activity(now, next(iter(past), None)) for now, past in self._runs(jobs, RunFilter(count=1))]

    def running(self, job: Job) -> Sequence[Run]:
        (rows,) = self.client.run(running(job.found.native))
        return [self._run_of(row, job) for row in rows]

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        return [wanted.pick(now + past) for now, past in self._runs(jobs, wanted)]

    def count_ended(self, job: Job, before: datetime) -> int:
        return int(self.client.run(runs.count_ended(_ids(job), before))[0][0]["count"])

    def start(self, job: Job, step: str | None, timeout: timedelta | None) -> Started:
        note = "pg_cron cannot start a job, so this ran outside the scheduler, as the job's role, and left no history"
        return Started("", note, run_now(self.client, job, step, timeout))

    def progress(self, job: Job, ticket: str) -> Run:
        raise DbJobsError("a run outside the scheduler has ended by the time that it is reported")

    def stop(self, job: Job, runs_to_stop: Sequence[Run]) -> None:
        if runs_to_stop:
            end_queries(self.client, job.found.native, {run.id for run in runs_to_stop})

    def purge(self, job: Job, before: datetime) -> None:
        self.client.run(runs.purge(_ids(job), before))

    def switch(self, job: Job, mark: Mark, *, enabled: bool) -> None:
        off = {(want["cron"], want["database"]) for want in job.expected.definition.schedule if "enabled" in want}
        entries = [
            replace(entry, active=enabled and (entry.cron, entry.database) not in off) for entry in job.found.native
        ]
        self.client.run(*statements.set_mark(entries, mark))

    def diagnose(self) -> list[Finding]:
        return diagnose(self.client)

    @classmethod
    def scratch_job(cls, server: Server) -> dict[str, dict[str, dict[str, Any]]]:
        return {"jobs": {"scratch": {"sql": "SELECT 1", "schedule": {"cron": "0 0 1 1 *"}}}}

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)

    def _runs(self, jobs: Sequence[Job], wanted: RunFilter) -> list[tuple[list[Run], list[Run]]]:
        """Each job's running and ended runs, newest first; in one round trip."""
        position = {entry.id: index for index, job in enumerate(jobs) for entry in job.found.native}
        entries = [entry for job in jobs for entry in job.found.native]
        now, past = self.client.run(running(entries), runs.ended(list(map(_ids, jobs)), wanted))
        found: list[tuple[list[Run], list[Run]]] = [([], []) for _ in jobs]
        for row in now:
            index = position[row["jobid"]]
            found[index][0].append(self._run_of(row, jobs[index]))
        under_way = {row["id"] for row in now}
        for row in past:
            if row["id"] not in under_way:
                found[row["job"]][1].append(self._run_of(row, jobs[row["job"]]))
        return found

    def _run_of(self, row: Row, job: Job) -> Run:
        return runs.run_of(row, self.client.server.zone, name_database=len(job.found.native) > 1)


def _ids(job: Job) -> runs.Ids:
    return runs.ids_of(job.found.native, job.expected.tracked)


OPERATIONS = CronOperations
