"""Looking at jobs and holding them, the same way on every platform."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from typing import Any, Literal

from ..core.drift import hold_on, is_enabled
from ..core.errors import DbJobsError, Refused
from ..core.mark import Hold
from ..core.masking import mask, mask_echo
from ..core.operations import Activity, LiveJob, Run, RunFilter
from ..schedule import runs
from .stack import Managed
from .visit import Visit

RUNS_FOR_FIGURES = 20
"""The least that a typical and a worst duration are taken from."""


@dataclass(frozen=True)
class JobStatus:
    key: str
    name: str
    state: Literal["running", "idle", "disabled", "held", "missing"]
    hold: str | None = None
    running: Sequence[Run] = ()
    last: Run | None = None
    next_run: datetime | None = None


@dataclass(frozen=True)
class JobHistory:
    key: str
    runs: list[Run] = field(default_factory=list)
    typical: timedelta | None = None
    """The median of the recent runs that succeeded."""
    worst: timedelta | None = None


def statuses(visit: Visit, jobs: Sequence[Managed]) -> list[JobStatus]:
    pairs = visit.live_jobs(jobs)
    lives = [live for _, live in pairs if live]
    activities = iter(visit.operations.activity(lives) if lives else [])
    return [
        _status(visit, job, live, next(activities))
        if live
        else JobStatus(job.label, mask(job.wanted.name, job.secrets), "missing")
        for job, live in pairs
    ]


def histories(visit: Visit, jobs: Sequence[Managed], wanted: RunFilter) -> list[JobHistory]:
    pairs = visit.live_jobs(jobs)
    lives = [live for _, live in pairs if live]
    if wanted.since and not wanted.since.tzinfo and lives:
        wanted = replace(wanted, since=wanted.since.replace(tzinfo=visit.operations.zone(lives[0])))
    sample = RunFilter(wanted.since, count=wanted.count and max(wanted.count, RUNS_FOR_FIGURES))
    recent = visit.operations.history(lives, sample) if lives else []
    shown = visit.operations.history(lives, wanted) if lives and wanted.only_failed else map(wanted.pick, recent)
    found = zip(shown, recent, strict=True)
    return [_history(job, *(next(found) if live else ([], []))) for job, live in pairs]


def hold(visit: Visit, job: Managed, reason: str) -> list[Run]:
    """Returns the runs that are under way, which a hold does not stop."""
    live = _as_deployed(visit, job)
    if live.found.mark is None:
        raise DbJobsError(
            f"job '{job.label}' has lost its ownership mark, which is where a hold is kept. Disable it with the "
            "server's own tools: `pulumi up` will not enable it without saying so."
        )
    running = visit.operations.activity([live])[0].running
    visit.operations.switch(live, replace(live.found.mark, holds=(Hold(reason),)), enabled=False)
    return list(running)


def lift_hold(visit: Visit, job: Managed) -> bool:
    """Returns whether the job is now enabled, which is for its files to say."""
    live = _as_deployed(visit, job)
    if live.found.mark is None or not live.found.mark.holds:
        raise DbJobsError(
            f"job '{job.label}' is not on hold. To enable a job, use its files and `pulumi up --refresh`."
        )
    # Files that say more than was deployed wait for their preview, and half a job for the `up` that finishes it.
    states = filter(None, (job.declared, job.deployed))
    enabled = all(state.fields["enabled"] for state in states) and not live.found.mark.unfinished
    visit.operations.switch(live, replace(live.found.mark, holds=()), enabled=enabled)
    return enabled


def _as_deployed(visit: Visit, job: Managed) -> LiveJob[Any, Any]:
    """A switch must not act on edits to the files that no preview has shown."""
    live = visit.own_job(job)
    return replace(live, expected=job.deployed.expected(job.kind)) if job.deployed else live


def masked(run: Run, secrets: Sequence[str]) -> Run:
    """A server's message may quote the command."""
    if not secrets:
        return run
    hide = partial(mask_echo, secrets=secrets)
    parts = [
        replace(part, name=mask(part.name, secrets), message=hide(part.message), output=hide(part.output))
        for part in run.parts
    ]
    return replace(run, message=hide(run.message), output=hide(run.output), parts=parts)


def _status(visit: Visit, job: Managed, live: LiveJob[Any, Any], activity: Activity) -> JobStatus:
    reason, enabled = hold_on(live.found), is_enabled(job.kind, live.found, job.wanted)
    return JobStatus(
        key=job.label,
        name=mask(live.found.name, job.secrets),
        state="running" if activity.running else "idle" if enabled else "disabled" if reason is None else "held",
        hold=reason,
        running=[masked(run, job.secrets) for run in activity.running],
        last=masked(activity.last, job.secrets) if activity.last else None,
        next_run=_next_run(visit, live) if enabled else None,
    )


def _next_run(visit: Visit, live: LiveJob[Any, Any]) -> datetime | None:
    site, now, times = visit.site, datetime.now(UTC), []
    for schedule in visit.operations.schedules(live):
        # A calendar may depend on schedules that we do not have.
        with suppress(Refused, StopIteration):
            times.append(next(runs(schedule, now, visit.operations.zone(live), site.platform.clock_change)))
    return min(times, key=datetime.timestamp, default=None)


def _history(job: Managed, shown: list[Run], recent: list[Run]) -> JobHistory:
    ended = [run for run in recent if run.duration is not None and run.outcome != "running"]
    good = [run.duration.total_seconds() for run in ended if run.duration is not None and run.outcome == "succeeded"]
    return JobHistory(
        key=job.label,
        runs=[masked(run, job.secrets) for run in shown],
        typical=timedelta(seconds=median(good)) if good else None,
        worst=max((run.duration for run in ended if run.duration is not None), default=None),
    )
