"""Looking at jobs and holding them, the same way on every platform."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from typing import Any, Literal

from ..core.drift import is_enabled
from ..core.errors import Refused
from ..core.masking import mask, mask_echo
from ..core.operations import Activity, LiveJob, Run, RunFilter
from ..schedule import runs
from .holds import reasons_of
from .stack import Managed
from .strays import find_strays
from .visit import Visit

RUNS_FOR_FIGURES = 20
"""The least that a typical and a worst duration are taken from."""
State = Literal["running", "idle", "disabled", "held", "broken", "finished", "missing", "foreign"]


@dataclass(frozen=True)
class HoldStatus:
    reason: str
    by: str | None
    since: str | None


@dataclass(frozen=True)
class JobStatus:
    key: str
    name: str
    state: State
    hold: str | None = None
    """The reasons of its holds."""
    running: Sequence[Run] = ()
    last: Run | None = None
    next_run: datetime | None = None
    holds: Sequence[HoldStatus] = ()
    managed_by: str | None = None
    """For a stray or a foreign job, the stack that its mark names."""
    stray: bool = False
    remark: str = ""
    """What the scheduler says of its state, beyond that."""


@dataclass(frozen=True)
class JobHistory:
    key: str
    runs: list[Run] = field(default_factory=list)
    typical: timedelta | None = None
    """The median of the recent runs that succeeded."""
    worst: timedelta | None = None


def statuses(visit: Visit, jobs: Sequence[Managed], *, with_strays: bool = False) -> list[JobStatus]:
    catalog = visit.job_catalog([] if with_strays else jobs)
    strays = find_strays(visit, catalog) if with_strays else []
    found, stray_names = [], {stray.kind.fold(stray.key) for stray in strays}
    for job, live in visit.live_jobs([*jobs, *strays], catalog):
        stack = visit.other_manager(job, catalog, live.found if live else None)
        if not (stack and job.kind.fold(job.wanted.name) in stray_names):
            found.append((job, None if stack else live, stack))
    lives = [live for _, live, _ in found if live]
    activities = iter(visit.operations.activity(lives) if lives else [])
    return [
        _status(visit, job, live, next(activities))
        if live
        else JobStatus(
            job.label, mask(job.wanted.name, job.secrets), "foreign" if stack else "missing", managed_by=stack
        )
        for job, live, stack in found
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
    def shown(run: Run) -> Run:
        # We do not know a stray's secrets.
        return replace(run, message="", output="", parts=()) if job.stray_of else masked(run, job.secrets)

    holds = live.found.mark.holds if live.found.mark else ()
    reason, enabled = reasons_of(holds), is_enabled(job.kind, live.found, job.wanted)
    at_rest: State = "held" if holds and not enabled else activity.halted or ("idle" if enabled else "disabled")
    return JobStatus(
        key=job.label,
        name=mask(live.found.name, job.secrets),
        state="running" if activity.running else at_rest,
        hold=reason,
        running=list(map(shown, activity.running)),
        last=shown(activity.last) if activity.last else None,
        next_run=(activity.next_run or _next_run(visit, live)) if enabled and not activity.halted else None,
        holds=[HoldStatus(each.reason, each.by or None, each.at or None) for each in holds],
        managed_by=job.stray_of,
        stray=bool(job.stray_of),
        remark=activity.remark,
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
