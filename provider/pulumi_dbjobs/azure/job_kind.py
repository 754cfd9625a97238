"""A job's place in the life cycle. Azure has no transaction over a job and its steps."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from ..core.compare import SUMMARY
from ..core.late_holds import keeping_holds
from ..core.mark import Mark, identity_of, split_mark
from ..core.platform import Expected, Fields, Found, Tracked
from .agent_job import AgentJob
from .catalog import ChildKind, Listing, ids_of
from .client import Client
from .define import define_job
from .job_writer import JobWriter, is_paused, let_a_due_run_begin, put_switch
from .limits import is_addressable
from .pacing import several_at_once
from .server import Server
from .specs import Job, JobDefinition, StepDefinition
from .step_writer import StepWriter
from .timing import Timing
from .wire import read_steps, spelled_as


class JobKind(ChildKind[JobDefinition, AgentJob]):
    definition = JobDefinition
    collection = "jobs"
    atomic = False

    def define(self, spec: Job, server: Server, stack: str) -> JobDefinition:
        return define_job(spec, stack)

    def found(self, client: Client, resource: Fields) -> Found[AgentJob]:
        job = resource["properties"]
        schedule = job.get("schedule", {})
        description, mark = split_mark(job.get("description") or "")
        enabled, version = bool(schedule.get("enabled")), job.get("version", 0)
        # Python 3.11's cached_property would make all threads take turns.
        steps = cache(lambda: read_steps(client.steps(resource["name"])))
        live = AgentJob(description.strip(), enabled, Timing.from_wire(schedule), version, client.now, steps)
        return Found(ids_of(resource["name"]), resource["name"], mark, live)

    def recognises(self, found: Found[AgentJob], tracked: Tracked) -> bool:
        # With no id, a job that lost its mark can be told from a namesake only by steps that nobody has touched.
        return found.mark is not None or tracked.memo == _memo(found.native.version, found.native.steps)

    def runs_of(self, entry: Fields) -> Fields:
        # Each write moves the start along.
        timing, far_ahead = Timing.from_entry(entry), datetime(2400, 1, 1, tzinfo=UTC)
        return entry | {"from": str(replace(timing, end=None).next_run(far_ahead))} if timing.interval else entry

    def read_ahead(self, found: Iterable[Found[AgentJob]]) -> None:
        fetch_all_steps(found)

    def is_enabled(self, found: Found[AgentJob], expected: Expected[JobDefinition]) -> bool:
        live, job = found.native, expected.definition
        # Azure has one switch for job and schedule, and it is rightly off when no run is ahead.
        expects_a_run = _is_on(job) and timing_of(job).next_run(live.seen_at) is not None
        # Nobody switched off a job that was made by hand with no schedule.
        never_scheduled = found.mark is None and live.timing == Timing()
        return live.enabled or (job.enabled and (never_scheduled or not expects_a_run))

    def observe(self, found: Found[AgentJob], expected: Expected[JobDefinition]) -> JobDefinition:
        live, job, enabled = found.native, expected.definition, self.is_enabled(found, expected)
        return JobDefinition(
            name=job.name,
            description=live.description,
            enabled=enabled,
            steps=_respelled_steps(live.steps, job.steps),
            schedule=_observe_schedule(live, job, enabled),
        )

    def write(
        self,
        client: Client,
        catalog: Listing[AgentJob],
        existing: Found[AgentJob] | None,
        desired: Expected[JobDefinition],
        mark: Mark | None,
    ) -> Tracked:
        # Undoing an adoption comes without `existing` when the job has no mark yet.
        existing = existing or catalog.by_name(desired.definition.name)
        desired, mark = keeping_holds(existing, desired, mark)
        job = desired.definition
        if existing and (_is_on(job) or (mark and mark.unfinished)):
            let_a_due_run_begin(client, existing.native, timing_of(job))
        writer = JobWriter(client, job.name, existing, _makers_of_runs(catalog, existing, desired), rereads=True)
        finish = partial(writer.put, job.description, mark, timing_of(job), enabled=_is_on(job))
        live = _respelled_steps(existing.native.steps, job.steps) if existing else []
        if live == job.steps:
            version = finish()
        else:
            steps = StepWriter(client, job, live)
            steps.check()
            # Also on hold or on demand, so that neither `dbjobs enable` nor `dbjobs run` starts half a job.
            held = replace(mark, unfinished=True) if mark and (job.enabled or mark.holds) else mark
            if held == mark and not _is_on(job):
                version = finish() + steps.write()
            else:
                writer.put(job.description, held, existing.native.timing if existing else Timing(), enabled=False)
                with client.waiting_out_quotas():
                    steps.write()
                    version = finish()
        return Tracked(desired.tracked.token, ids_of(job.name), _memo(version, job.steps))

    def set_mark(self, client: Client, existing: Found[AgentJob], mark: Mark) -> None:
        let_a_due_run_begin(client, existing.native, existing.native.timing)
        put_switch(client, existing, mark, enabled=existing.native.enabled)

    def remove(self, client: Client, existing: Found[AgentJob], last: Expected[JobDefinition]) -> None:
        client.delete("jobs", existing.name)


def fetch_all_steps(jobs: Iterable[Found[AgentJob]]) -> list[StepDefinition]:
    lists = several_at_once(lambda job: job.native.steps, [job for job in jobs if is_addressable(job.name)])
    return [step for steps in lists for step in steps]


def _makers_of_runs(
    catalog: Listing[AgentJob], existing: Found[AgentJob] | None, desired: Expected[JobDefinition]
) -> list[Found[AgentJob]]:
    """The job itself, and the one that was just disabled for it to replace."""
    replaced = [job for job in catalog.fetched_besides(desired.definition.name) if is_paused(job.mark)]
    if existing is None:
        return replaced
    mark, tracked = existing.mark, desired.tracked
    # When a move is taken back, the job that it left here is behind with runs that were made on the other agent.
    was_left = mark and is_paused(mark) and not tracked.ids and not mark.is_held_by(tracked.token)
    return replaced if was_left else [existing, *replaced]


def has_a_live_schedule(job: JobDefinition) -> bool:
    return any(entry.get("enabled", True) for entry in job.schedule)


def _is_on(job: JobDefinition) -> bool:
    return job.enabled and has_a_live_schedule(job)


def timing_of(job: JobDefinition) -> Timing:
    return Timing.from_entry(job.schedule[0]) if job.schedule else Timing()


def _memo(version: int, steps: list[StepDefinition]) -> Fields:
    return {"version": version, "steps": identity_of(*(step.name.casefold() for step in steps))}


def _observe_schedule(live: AgentJob, job: JobDefinition, job_enabled: bool) -> list[Fields]:
    if live.timing == Timing() and not live.enabled:
        return []
    if job.schedule and live.timing.has_same_runs(timing_of(job), live.seen_at):
        return [{key: value for key, value in job.schedule[0].items() if key != "enabled" or not live.enabled}]
    off = {"enabled": False} if job_enabled and not live.enabled else {}
    words = f"Every {live.timing.interval}" if live.timing.interval else "Once"
    return [{SUMMARY: words, **live.timing.entry(), **off}]


def _respelled_steps(live: list[StepDefinition], expected: list[StepDefinition]) -> list[StepDefinition]:
    namesakes = {step.name.casefold(): step for step in expected}
    return [spelled_as(namesakes.get(step.name.casefold()), step) for step in live]
