"""Operating elastic jobs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.operations import Activity, Finding, LiveJob, Operations, Run, RunFilter, Scripted, Started
from ..core.platform import Found
from ..schedule import Schedule
from .agent_job import AgentJob
from .catalog import Listing
from .client import Client
from .history import active_runs, count_runs, newest_runs
from .job_database import purge_history
from .job_kind import has_a_live_schedule, timing_of
from .job_writer import put_switch
from .pacing import several_at_once
from .runs import parts_of, run_of
from .schedules import from_timing
from .script import script
from .server import Server
from .specs import JobDefinition

Job = LiveJob[JobDefinition, AgentJob]

_RUNS_IN_DETAIL = 10


class ElasticOperations(Operations[JobDefinition, AgentJob]):
    client: Client

    def all_jobs(self, catalog: Listing[AgentJob]) -> Sequence[Found[AgentJob]]:
        return catalog.everything()

    def schedules(self, job: Job) -> Sequence[Schedule]:
        live, declared = job.found.native, timing_of(job.expected.definition)
        with suppress(Refused):
            timing = declared if live.timing.has_same_runs(declared, live.seen_at) else live.timing
            return [from_timing(timing)] if live.enabled else []
        return []

    def activity(self, jobs: Sequence[Job]) -> list[Activity]:
        names = [job.found.name for job in jobs]
        active = active_runs(self.client, names)
        last = newest_runs(self.client, names, lambda run: run.outcome != "running", 1)
        return [
            Activity([self._with_targets(name, run) for run in active[name]], next(iter(last[name]), None))
            for name in names
        ]

    def running(self, job: Job) -> Sequence[Run]:
        return active_runs(self.client, [job.found.name])[job.found.name]

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        names = [job.found.name for job in jobs]
        runs = newest_runs(self.client, names, lambda run: bool(wanted.pick([run])), wanted.count, wanted.since)
        return several_at_once(lambda name: self._in_detail(name, runs[name]), names)

    def count_ended(self, job: Job, before: datetime) -> int:
        # The procedure goes by a run's end.
        return count_runs(self.client, job.found.name, end_time_max=before)

    def start(self, job: Job, step: str | None, timeout: timedelta | None) -> Started:
        if step:
            raise DbJobsError("Azure runs a job from its first step; leave the step out")
        if job.found.mark and job.found.mark.unfinished:
            raise DbJobsError("a deployment of it has not finished, so it may be half changed; run `pulumi up` first")
        # Under an id of our own, a repeated request cannot become a second run.
        ticket = str(uuid4())
        try:
            self.client.start(job.found.name, ticket)
        except DbJobsError:
            with suppress(DbJobsError):
                return Started(self.client.execution(job.found.name, ticket)["name"])
            raise
        return Started(ticket)

    def progress(self, job: Job, ticket: str) -> Run:
        return self._with_targets(job.found.name, run_of(self.client.execution(job.found.name, ticket)))

    def stop(self, job: Job, runs: Sequence[Run], /) -> None:
        for run in runs:
            self.client.cancel(job.found.name, run.id)

    def purge(self, job: Job, before: datetime) -> None:
        purge_history(self.client, job.found.name, before)

    def switch(self, job: Job, mark: Mark, *, enabled: bool) -> None:
        put_switch(self.client, job.found, mark, enabled=enabled and has_a_live_schedule(job.expected.definition))

    def diagnose(self) -> list[Finding]:
        self.client.all("jobs")
        state = self.client.agent()["properties"].get("state")
        minutes = round(abs(self.client.now - datetime.now(UTC)).total_seconds() / 60)
        advice = "" if state == "Ready" else "; wait for any change to it to end, and check its job database"
        return [
            Finding("rights", None, "jobs can be read; only --self-test shows whether they can be written"),
            Finding("scheduler", state == "Ready", f"the agent is {state}{advice}"),
            Finding("clock", True, f"UTC, {minutes} minutes from this machine's; deploying goes by Azure's"),
        ]

    @classmethod
    def scratch_job(cls, server: Server) -> dict[str, dict[str, dict[str, Any]]]:
        # No step suits every agent: only one without a managed identity needs a credential.
        return {"targetGroups": {"nowhere": {"include": []}}, "jobs": {"scratch": {"steps": []}}}

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)

    def _in_detail(self, job: str, runs: list[Run]) -> list[Run]:
        """Each run's targets take a call, so of the runs that succeeded, only the newest has them."""
        failed = [index for index, run in enumerate(runs) if run.outcome == "failed"]
        others = [index for index, run in enumerate(runs[:_RUNS_IN_DETAIL]) if index == 0 or run.outcome != "succeeded"]
        for index in {*failed[:_RUNS_IN_DETAIL], *others}:
            runs[index] = self._with_targets(job, runs[index])
        return runs

    def _with_targets(self, job: str, run: Run) -> Run:
        return replace(run, parts=parts_of(self.client.target_executions(job, run.id)))


OPERATIONS = ElasticOperations
