"""A job's place in the life cycle. Azure has no transaction over a job and its steps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from time import sleep

from ..core.compare import SUMMARY
from ..core.errors import DbJobsError, TryAgain
from ..core.mark import Mark, identity_of, split_mark, with_mark
from ..core.platform import Expected, Fields, Found, Tracked
from .catalog import ChildKind, Listing, ids_of
from .client import Client
from .define import define_job
from .limits import DESCRIPTION_LENGTH, is_addressable, length_of
from .pacing import several_at_once
from .server import Server
from .specs import Job, JobDefinition, StepDefinition
from .timing import Timing
from .wire import read_steps, spelled_as, step_body

_TIME_TO_EDIT = timedelta(seconds=15)
_TIME_TO_BEGIN = timedelta(seconds=10)


@dataclass(frozen=True)
class AgentJob:
    description: str
    enabled: bool
    timing: Timing
    version: int
    seen_at: datetime
    fetch_steps: Callable[[], list[StepDefinition]]
    """They take a request of their own, which status, history and delete can do without. It is made once."""

    @property
    def steps(self) -> list[StepDefinition]:
        return self.fetch_steps()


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
        job = desired.definition
        # Undoing an adoption comes without `existing` when the job has no mark yet.
        existing = existing or catalog.by_name(job.name)
        if existing and _is_on(job):
            _let_a_due_run_begin(client, existing.native, timing_of(job))
        steps = _respelled_steps(existing.native.steps, job.steps) if existing else []
        if steps != job.steps:
            # Also on hold or on demand, so that neither `dbjobs enable` nor `dbjobs run` starts half a job.
            held = replace(mark, unfinished=True) if mark and (job.enabled or mark.holds) else mark
            stays_so = held == mark and not _is_on(job)
            timing = existing.native.timing if existing else Timing()
            off = timing_of(job).wire_from(client.now, enabled=False) if stays_so else timing.wire(enabled=False)
            version = _put_job(client, job.name, job.description, held, off) + _write_steps(client, job, steps)
        if steps == job.steps or not stays_so:
            schedule = timing_of(job).wire_from(client.now, enabled=_is_on(job))
            version = _put_job(client, job.name, job.description, mark, schedule)
        return Tracked(desired.tracked.token, ids_of(job.name), _memo(version, job.steps))

    def set_mark(self, client: Client, existing: Found[AgentJob], mark: Mark) -> None:
        _let_a_due_run_begin(client, existing.native, existing.native.timing)
        put_switch(client, existing, mark, enabled=existing.native.enabled)

    def remove(self, client: Client, existing: Found[AgentJob], last: Expected[JobDefinition]) -> None:
        # Whether Azure would refuse, or cut the run short, is unconfirmed.
        if any(client.executions(existing.name, is_active=True)):
            raise DbJobsError(
                "it is running, so it was not deleted. Let the run end or cancel it, and try again. "
                "If it is always running, disable it first."
            )
        client.delete("jobs", existing.name)


def fetch_all_steps(jobs: Iterable[Found[AgentJob]]) -> list[StepDefinition]:
    lists = several_at_once(lambda job: job.native.steps, [job for job in jobs if is_addressable(job.name)])
    return [step for steps in lists for step in steps]


def put_switch(client: Client, job: Found[AgentJob], mark: Mark, *, enabled: bool) -> None:
    _put_job(client, job.name, job.native.description, mark, job.native.timing.wire_from(client.now, enabled=enabled))


def _let_a_due_run_begin(client: Client, job: AgentJob, wanted: Timing) -> None:
    """A write would move the start past a run that is still wanted. After the wait, the job has to be read again."""
    now = client.now
    due = job.timing.next_run(now - _TIME_TO_BEGIN)
    if job.enabled and due and due < now + _TIME_TO_EDIT and due == wanted.next_run(now - _TIME_TO_BEGIN):
        sleep((due + _TIME_TO_BEGIN - now).total_seconds() + 2)  # Our reading of the clock wavers by a second.
        raise TryAgain("a run of it was about to begin each time. Run `pulumi up` again.")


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


def _put_job(client: Client, name: str, description: str, mark: Mark | None, schedule: Fields) -> int:
    """Returns the job's version."""
    text = with_mark(description, mark and mark.within(DESCRIPTION_LENGTH - length_of(description) - 1))
    written = client.put("jobs", name, properties={"description": text, "schedule": schedule})
    return int(written["properties"].get("version", 0))


def _write_steps(client: Client, job: JobDefinition, live: list[StepDefinition]) -> int:
    """Returns the number of writes, each of which makes a new version of the job."""
    wanted = {step.name: step for step in job.steps}
    waiting, writes = [], 0
    for step in live:
        if step.name in wanted and not _loses_a_credential(step, wanted[step.name]):
            waiting.append(step)
        else:
            client.delete("job_steps", job.name, step.name)
            writes += 1
    # A write at a position pushes the steps that are still waiting behind it.
    for position, step in enumerate(job.steps, 1):
        if waiting[:1] != [step]:
            client.put("job_steps", job.name, step.name, properties=step_body(step, position, client.server.agent))
            writes += 1
        waiting = [each for each in waiting if each.name != step.name]
    return writes


def _loses_a_credential(live: StepDefinition, wanted: StepDefinition) -> bool:
    """An update keeps a credential that it leaves out, so such a step has to be made anew."""
    return any(old and not new for old, new in zip(live.credentials, wanted.credentials, strict=True))
