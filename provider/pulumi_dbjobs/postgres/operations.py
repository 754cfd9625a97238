"""Operating pg_cron jobs."""

from collections import defaultdict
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
from .client import Client, Statement
from .diagnosis import diagnose
from .run_now import run_now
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
        for line in {entry.cron for entry in job.found.native if entry.active}:
            with suppress(Refused):
                found.append(from_cron(line))
        return found

    def activity(self, jobs: Sequence[Job]) -> list[Activity]:
        running, last = self._by_job(jobs, runs.running, runs.last_ended)
        return [Activity(now, ended[0] if ended else None) for now, ended in zip(running, last, strict=True)]

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        running, ended = self._by_job(jobs, runs.running, lambda ids: runs.ended(ids, wanted.since))
        return [wanted.pick(now + past) for now, past in zip(running, ended, strict=True)]

    def start(self, job: Job, step: str | None, timeout: timedelta | None) -> Started:
        note = "pg_cron cannot start a job, so this ran outside the scheduler, as the job's role, and left no history"
        return Started("", note, run_now(self.client, job, step, timeout))

    def progress(self, job: Job, ticket: str) -> Run:
        raise DbJobsError("a run outside the scheduler has ended by the time that it is reported")

    def stop(self, job: Job, runs_to_stop: Sequence[Run]) -> None:
        if runs_to_stop:
            runs.end_queries(self.client, [entry.id for entry in job.found.native], {run.id for run in runs_to_stop})

    def purge(self, job: Job, before: datetime) -> None:
        self.client.run(runs.purge([entry.id for entry in job.found.native], before))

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

    def _by_job(self, jobs: Sequence[Job], *queries: Any) -> list[list[list[Run]]]:
        """For each query, each job's runs, newest first; in one round trip."""
        position = {entry.id: index for index, job in enumerate(jobs) for entry in job.found.native}
        results: list[Statement] = [query(list(position)) for query in queries]
        answers = []
        for rows in self.client.run(*results):
            by_position: dict[int, dict[str, Run]] = defaultdict(dict)
            for row in rows:
                job = jobs[position[row["jobid"]]]
                run = runs.run_of(row, self.client.server.zone, name_database=len(job.found.native) > 1)
                by_position[position[row["jobid"]]].setdefault(run.id, run)
            answers.append([list(by_position[index].values()) for index in range(len(jobs))])
        return answers


OPERATIONS = CronOperations
