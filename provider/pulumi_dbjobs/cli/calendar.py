"""`dbjobs calendar`."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from pathlib import Path
from typing import cast

import typer

from ..core.errors import DbJobsError
from ..core.operations import RunFilter
from ..core.specs import AFTER, JobSpec
from ..estate.jobs import RUNS_FOR_FIGURES, histories
from ..stackfiles.plan import Declaration
from ..stackfiles.project import Project, short_name
from ..week import WeekJob, WeekServer, render_week
from .output import ERROR, complain, counted, show
from .selection import chosen_stacks, plan_of
from .sites import choose_sites
from .times import parse_time
from .timing import Timing, in_words

HISTORY = timedelta(days=30)

Durations = dict[tuple[str, str], timedelta | None]


def write_calendar(stack: str | None, every: bool, out: Path, since: str | None, *, with_history: bool) -> None:
    begin = parse_time("--from", since) if since else datetime.now(UTC)
    project = Project.around(Path.cwd())
    durations, errors = _durations(stack, every) if with_history else ({}, [])
    # By address, since stacks that share a server compete for it.
    by_server: dict[tuple[str, str], list[tuple[str, Declaration]]] = {}
    for name in chosen_stacks(project, stack, every):
        try:
            for job in plan_of(project, name).jobs:
                by_server.setdefault((job.server.platform.title, job.server.spec.address), []).append((name, job))
        except DbJobsError as error:
            if not every:
                raise
            errors.append(f"{name}: {error}")
    # The day is the servers' and not this machine's. Where they disagree, the earliest leaves out no coming run.
    zones = [jobs[0][1].server.spec.zone for jobs in by_server.values()] or [UTC]
    first_day = min((begin.astimezone(zone) if begin.tzinfo else begin).date() for zone in zones)
    starts: dict[Timing, list[datetime]] = {}
    servers = [
        WeekServer(
            f"{address} ({title})",
            jobs[0][1].server.spec.zone,
            [_week_job(name, job, first_day, durations, starts) for name, job in jobs],
        )
        for (title, address), jobs in by_server.items()
    ]
    out.write_text(render_week(servers, first_day), encoding="utf-8")
    show(f"Wrote {out}: {counted(sum(len(server.jobs) for server in servers), 'job')}, from {first_day}.")
    for message in dict.fromkeys(errors):
        complain(message)
    if errors:
        raise typer.Exit(ERROR)


def _durations(stack: str | None, every: bool) -> tuple[Durations, list[str]]:
    chosen = choose_sites(stack, every)
    recent = RunFilter(datetime.now(UTC) - HISTORY, count=RUNS_FOR_FIGURES)
    visits = chosen.visit_jobs([], lambda visit, jobs: histories(visit, jobs, recent))
    errors = [f"{name}: {error}" for name, error in chosen.unreadable.items()]
    errors += [f"{each.site.title}: {each.error}" for each in visits if each.error]
    return {(each.site.stack, job.key): job.typical for each in visits for job in each.result or ()}, errors


def _week_job(
    stack: str, job: Declaration, first_day: date, durations: Durations, starts: dict[Timing, list[datetime]]
) -> WeekJob:
    """Jobs that run alike share one list in `starts`, which can be thousands long."""
    spec, stack, timing = cast(JobSpec, job.spec), short_name(stack), Timing.of(job)
    if timing not in starts:
        start, end = (datetime.combine(first_day + timedelta(days=days), time(), timing.zone) for days in (0, 7))
        limit = end.timestamp()
        starts[timing] = list(takewhile(lambda run: run.timestamp() < limit, timing.runs(start)))
    return WeekJob(
        name=job.entry.key,
        stack=stack,
        words=in_words(job),
        starts=starts[timing],
        duration=durations.get((stack, job.resource_name())),
        disabled=not spec.enabled,
        estimated=bool(timing.caveats()),
        after=job.fields.get(AFTER, []),
        server_name=spec.server_name,
    )
