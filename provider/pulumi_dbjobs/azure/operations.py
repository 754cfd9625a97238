"""Operating elastic jobs."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.operations import Activity, Finding, LiveJob, Operations, Run, RunFilter, Scripted, Started
from ..core.platform import Fields, Found
from ..schedule import Schedule
from .catalog import Listing
from .client import Client
from .job_database import purge_history
from .job_kind import AgentJob, has_a_live_schedule, put_switch, timing_of
from .pacing import several_at_once
from .runs import job_of, newest_first, run_of
from .schedules import from_timing
from .script import script
from .server import Server
from .specs import JobDefinition

Job = LiveJob[JobDefinition, AgentJob]

_RUNS_IN_DETAIL = 10
_LOOK_BACK = (timedelta(hours=2), timedelta(days=2), None)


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
        active, last = self._executions(names, is_active=True), self._last_ended(names)
        return [Activity([self._with_targets(name, each) for each in active[name]], last.get(name)) for name in names]

    def history(self, jobs: Sequence[Job], wanted: RunFilter) -> list[list[Run]]:
        executions = self._executions([job.found.name for job in jobs], create_time_min=wanted.since)
        return several_at_once(lambda job: wanted.pick(self._history(job.found.name, executions[job.found.name])), jobs)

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
        return self._with_targets(job.found.name, self.client.execution(job.found.name, ticket))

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
        return {
            "targetGroups": {"nowhere": {"include": []}},
            "jobs": {"scratch": {"sql": "SELECT 1", "targets": "nowhere"}},
        }

    @classmethod
    def script(cls, server: Server, objects: Sequence[Scripted]) -> str:
        return script(server, objects)

    def _executions(self, jobs: list[str], **filters: Any) -> dict[str, list[Fields]]:
        """Newest first. The agent's one list is read, unless it takes more requests than asking for each job."""
        listed = self.client.all_executions(len(jobs), **filters) if len(jobs) > 1 else None
        if listed is None:
            return {job: newest_first(self.client.executions(job, **filters)) for job in jobs}
        by_job = defaultdict(list)
        for execution in newest_first(listed):
            by_job[job_of(execution).casefold()].append(execution)
        return {job: by_job[job.casefold()] for job in jobs}

    def _last_ended(self, jobs: list[str]) -> dict[str, Run]:
        last: dict[str, Run] = {}
        # The lists have no order to rely on, and a job that runs every minute has 65,000 runs.
        for length in _LOOK_BACK:
            since, left = self.client.now - length if length else None, [job for job in jobs if job not in last]
            for job, executions in self._executions(left, create_time_min=since).items():
                if ended := next((run for run in map(run_of, executions) if run.outcome != "running"), None):
                    last[job] = ended
        return last

    def _history(self, job: str, executions: list[Fields]) -> list[Run]:
        """Each run's targets take a call, so of the runs that succeeded, only the newest has them."""
        runs = list(map(run_of, executions))
        failed = [index for index, run in enumerate(runs) if run.outcome == "failed"]
        others = [index for index, run in enumerate(runs[:_RUNS_IN_DETAIL]) if index == 0 or run.outcome != "succeeded"]
        for index in {*failed[:_RUNS_IN_DETAIL], *others}:
            runs[index] = self._with_targets(job, executions[index])
        return runs

    def _with_targets(self, job: str, execution: Fields) -> Run:
        return run_of(execution, self.client.target_executions(job, execution["name"]))


OPERATIONS = ElasticOperations
