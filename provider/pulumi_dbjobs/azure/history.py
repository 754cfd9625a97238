"""Finds jobs' newest runs. Azure's lists have no order to rely on, and a job that runs every minute has 65,000 runs."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from ..core.operations import Run
from ..core.platform import Fields
from .client import Client, TooManyPages
from .pacing import several_at_once
from .runs import created, job_of, run_of

_LOOK_BACK = (timedelta(hours=1), timedelta(days=2))
_SORTED_AT_ONCE = 100
_MOST_RUNS = 2**24

Keep = Callable[[Run], bool]


class _Period(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None

    @property
    def filters(self) -> dict[str, Any]:
        return {"create_time_min": self.start, "create_time_max": self.end}


class _Dated(NamedTuple):
    created: datetime
    run: Run


def active_runs(client: Client, jobs: list[str]) -> dict[str, list[Run]]:
    listed = _from_agent(client, jobs, lambda run: True, is_active=True)
    return listed or {job: _newest_first(_dated(client.executions(job, is_active=True))) for job in jobs}


def newest_runs(
    client: Client, jobs: list[str], keep: Keep, count: int | None, since: datetime | None = None
) -> dict[str, list[Run]]:
    """Looks ever further back, for the jobs that still have too few."""
    found: dict[str, dict[str, Run]] = {job: {} for job in jobs}
    for period in _periods(client.now, since):
        left = [job for job in jobs if count is None or len(found[job]) < count]
        listed = _from_agent(client, left, keep, **period.filters)

        def add(job: str, period: _Period = period, listed: dict[str, list[Run]] = listed) -> None:
            for run in listed[job] if listed else _from_job(client, job, keep, period, count):
                # By id, in case a run on the border of two periods is listed in both.
                found[job][run.id] = run
                if len(found[job]) == count:
                    return

        several_at_once(add, left)
    return {job: list(runs.values()) for job, runs in found.items()}


def count_runs(client: Client, job: str, **filters: Any) -> int:
    """Azure gives no total, so this searches for the end of the list."""

    def is_past_the_end(position: int) -> bool:
        return not any(client.executions(job, skip=position, top=1, **filters))

    return bisect_left(range(_MOST_RUNS), True, key=is_past_the_end)


def _periods(now: datetime, since: datetime | None) -> list[_Period]:
    borders = [now.replace(microsecond=0) - length for length in _LOOK_BACK if not since or since < now - length]
    return list(map(_Period, [*borders, since], [None, *borders]))


def _from_agent(client: Client, jobs: list[str], keep: Keep, **filters: Any) -> dict[str, list[Run]]:
    """From the agent's one list; or nothing, if that takes more requests than asking for each job."""
    if len(jobs) < 2:
        return {}
    by_job: dict[str, list[_Dated]] = {job.casefold(): [] for job in jobs}
    try:
        for execution in client.all_executions(len(jobs), **filters):
            if (job := job_of(execution).casefold()) in by_job:
                by_job[job].extend(each for each in _dated([execution]) if keep(each.run))
    except TooManyPages:
        return {}
    return {job: _newest_first(by_job[job.casefold()]) for job in jobs}


def _from_job(client: Client, job: str, keep: Keep, period: _Period, count: int | None) -> Iterator[Run]:
    """A period with far more runs than are wanted is halved, and its older half is read only if they are needed."""
    kept = (each for each in _dated(client.executions(job, **period.filters)) if keep(each.run))
    most = count and max(count, _SORTED_AT_ONCE)
    first = list(islice(kept, most))
    if len(first) == most:
        oldest = min(each.created for each in first)
        middle = (oldest + ((period.end or client.now) - oldest) / 2).replace(microsecond=0)
        if middle > oldest:
            yield from _from_job(client, job, keep, period._replace(start=middle), count)
            yield from _from_job(client, job, keep, period._replace(end=middle), count)
            return
    yield from _newest_first([*first, *kept])


def _dated(executions: Iterable[Fields]) -> Iterator[_Dated]:
    return (_Dated(created(execution), run_of(execution)) for execution in executions)


def _newest_first(runs: Iterable[_Dated]) -> list[Run]:
    return [each.run for each in sorted(runs, key=lambda each: each.created, reverse=True)]
