"""SQL Server Agent's side of the `dbjobs` commands."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import Any

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.operations import Activity, Finding, LiveJob, Operations, Run, RunFilter, Scripted, Started
from ..core.platform import Found
from ..schedule import Schedule
from . import control, statements
from .activity import JobActivity, read_activity, run_under_way, zone_of
from .catalog import JobRows, Jobs
from .client import Client
from .diagnosis import diagnose
from .generated import IS_PRIMARY
from .history_query import LAST_RUN, Span, shown_by
from .schedules import from_timing
from .script import script
from .server import Server
from .specs import JobDefinition

AgentJob = LiveJob[JobDefinition, JobRows]


class AgentOperations(Operations[JobDefinition, JobRows]):
    client: Client

    def all_jobs(self, catalog: Jobs) -> list[Found[JobRows]]:
        return catalog.all()

    def schedules(self, job: AgentJob) -> list[Schedule]:
        schedules = []
        for row in job.found.native.schedules:
            if row.enabled:
                with suppress(Refused):
                    schedules.append(from_timing(row.timing))
        return schedules

    def zone(self, job: AgentJob) -> tzinfo:
        return zone_of(self.client.server, job.found.native.catalog.facts)

    def is_primary(self, job: AgentJob) -> bool | None:
        if (database := job.expected.definition.primary_only) is None:
            return None
        (row,) = self.client.query(f"SELECT {IS_PRIMARY.format(database='?')} AS is_primary;", [database])
        if row["is_primary"] is None:
            raise DbJobsError(
                f"cannot tell whether it is the primary: {database} is not online, or the login lacks VIEW SERVER STATE"
            )
        return bool(row["is_primary"])

    def activity(self, jobs: Sequence[AgentJob]) -> list[Activity]:
        return [
            Activity([each.running] if each.running else [], failed_start or each.last)
            for each, failed_start in self._read(jobs, LAST_RUN, logs=False)
        ]

    def running(self, job: AgentJob) -> list[Run]:
        return [run] if (run := run_under_way(self.client, job.found.native)) else []

    def history(self, jobs: Sequence[AgentJob], wanted: RunFilter) -> list[list[Run]]:
        found = self._read(jobs, shown_by(wanted, self.zone(jobs[0])), logs=True) if jobs else []
        return [wanted.pick([*filter(None, [failed_start]), *each.runs]) for each, failed_start in found]

    def count_ended(self, job: AgentJob, before: datetime) -> int:
        return control.count_ended(self.client, job.found.native, before)

    def _read(self, jobs: Sequence[AgentJob], span: Span, *, logs: bool) -> list[tuple[JobActivity, Run | None]]:
        """Each job's activity; and its starter's last run if that failed, since the job then never runs."""
        own = [job.found.native for job in jobs]
        starters = [rows.starter for rows in own if rows.starter]
        found = read_activity(self.client, own, span, starters=starters, logs=logs)
        failures = {
            starter.id: replace(last, duration=None, message="Its starter job failed, so `after` cannot start it.")
            for starter, each in zip(starters, found[len(own) :], strict=True)
            if (last := each.last_reported) and last.outcome == "failed" and not _has_recovered(each)
        }
        return [
            (each, failures.get(rows.starter.id) if rows.starter else None)
            for rows, each in zip(own, found, strict=False)
        ]

    def start(self, job: AgentJob, step: str | None, timeout: timedelta | None) -> Started:
        return control.start(self.client, job.found.native, step)

    def progress(self, job: AgentJob, ticket: str) -> Run:
        return control.progress(self.client, job.found.native, ticket)

    def stop(self, job: AgentJob, runs: Sequence[Run]) -> None:
        control.stop(self.client, job.found.native, runs)

    def purge(self, job: AgentJob, before: datetime) -> None:
        control.purge(self.client, job.found.native, before)

    def switch(self, job: AgentJob, mark: Mark, *, enabled: bool) -> None:
        self.client.run(statements.switch(job.found.native, job.expected, mark, enabled=enabled))

    def diagnose(self) -> list[Finding]:
        return diagnose(self.client)

    @classmethod
    def scratch_job(cls, server: Server) -> dict[str, dict[str, dict[str, Any]]]:
        job = {"sql": "SELECT 1", "database": "tempdb", "enabled": False, "schedule": {"every": "day", "at": "02:00"}}
        return {"jobs": {"self-test": job}}

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)


def _has_recovered(starter: JobActivity) -> bool:
    """One that stays running records its next outcome only a day later. A check that fails does so at once."""
    return bool(starter.running and starter.running.duration and starter.running.duration >= timedelta(minutes=1))


OPERATIONS = AgentOperations
