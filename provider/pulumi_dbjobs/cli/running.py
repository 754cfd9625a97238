"""`dbjobs run`, `stop`, `purge`, `disable` and `enable`."""

import time
from datetime import datetime, timedelta
from functools import partial

import typer

from ..core.drift import hold_on
from ..core.errors import DbJobsError
from ..core.masking import mask
from ..core.operations import Run, Started
from ..estate.jobs import masked
from ..estate.stack import Managed, Site
from ..estate.visit import Visit, visit, visit_all
from .output import DRIFT_OR_FAILED_RUN, agrees, complain, counted, length, moment, show, show_json
from .sites import choose_sites, for_each
from .status import outcome_lines
from .times import on_clock, parse_length, parse_time

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.1, 2.0


def run_job(
    stack: str | None,
    name: str,
    step: str | None,
    timeout: str | None,
    *,
    wait: bool,
    despite_hold: bool,
    as_json: bool,
) -> None:
    limit = parse_length("--timeout", timeout) if timeout else None
    copies = choose_sites(stack).jobs([name])
    site, job = copies[0] if len(copies) == 1 else _on_primary(name, copies)

    def start(at: Visit) -> Started:
        live = at.own_job(job)
        if (reason := hold_on(live.found)) is not None and not despite_hold:
            raise DbJobsError(f"job '{job.label}' is on hold: {reason}. To run it even so, add --despite-hold.")
        if running := at.operations.activity([live])[0].running:
            raise DbJobsError(f"job '{job.label}' is already running, as run {running[0].id}")
        return at.operations.start(live, step, limit)

    # On standard error with JSON, which has standard output to itself.
    complain(site.title, "note") if as_json else show(site.title)
    started = visit(site, start, repeatable=False)
    if started.note:
        complain(started.note, "note")
    if not (started.finished or wait or limit):
        show_json({"job": job.label, "outcome": "running"}) if as_json else show(f"{job.label} was started.")
        return
    watcher = _Watcher(job, quiet=as_json)
    run = watcher.note(started.finished) if started.finished else watcher.wait(site, started.ticket, limit)
    show_json(run) if as_json else show(*outcome_lines(job.label, run, ""))
    if run.outcome == "running":
        raise DbJobsError(f"it is still running after {length(limit)}; end it with `dbjobs stop`")
    if run.outcome != "succeeded":
        raise typer.Exit(DRIFT_OR_FAILED_RUN)


def _on_primary(name: str, copies: list[tuple[Site, Managed]]) -> tuple[Site, Managed]:
    """A replica that is down, as it may be after a failover, does not stand in the way."""
    jobs = {id(site): job for site, job in copies}
    answers = visit_all(
        [site for site, _ in copies], lambda at: at.operations.is_primary(at.own_job(jobs[id(at.site)]))
    )
    errors = [f"{each.site.title}: {each.error}" for each in answers if each.error]
    primaries = [copy for copy, answer in zip(copies, answers, strict=True) if answer.result]
    for error in errors:
        complain(error, "warning")
    if len(primaries) == 1:
        complain(f"running {primaries[0][1].label}, as that is the primary", "note")
        return primaries[0]
    replicated = any(each.result is not None for each in answers)
    why = f", of which {len(primaries)} say that they are the primary" if replicated else ""
    raise DbJobsError(f"'{name}' is on several servers{why}; choose one, as in {copies[0][1].label}")


class _Watcher:
    """Prints each step or target as it begins and as it ends."""

    def __init__(self, job: Managed, *, quiet: bool) -> None:
        self._job = job
        self._quiet = quiet
        self._seen: set[tuple[int, str, str]] = set()

    def note(self, run: Run) -> Run:
        run, times = masked(run, self._job.secrets), dict[str, int]()
        for part in run.parts:
            times[part.name] = times.get(part.name, 0) + 1
            if (event := (times[part.name], part.name, part.outcome)) not in self._seen and not self._quiet:
                show(*outcome_lines(part.name, part, "  "))
            self._seen.add(event)
        return run

    def wait(self, site: Site, ticket: str, limit: timedelta | None) -> Run:
        deadline = time.monotonic() + limit.total_seconds() if limit else float("inf")

        def poll(at: Visit) -> Run:
            live, pause = at.own_job(self._job), _FIRST_POLL_SECONDS
            while (run := self.note(at.operations.progress(live, ticket))).outcome == "running":
                if (left := deadline - time.monotonic()) <= 0:
                    break
                time.sleep(min(pause, left))
                pause = min(pause * 1.5, _LONGEST_POLL_SECONDS)
            return run

        return visit(site, poll)


def stop_jobs(stack: str | None, names: list[str], run_id: str | None) -> None:
    if not names and not run_id:
        raise DbJobsError("name the jobs to stop, or one run with --run")
    chosen = choose_sites(stack)

    def look(at: Visit, jobs: list[Managed]) -> list[tuple[Managed, list[Run]]]:
        lives = [(job, live) for job, live in at.live_jobs(jobs) if live]
        activities = at.operations.activity([live for _, live in lives]) if lives else []
        running = {id(job): activity.running for (job, _), activity in zip(lives, activities, strict=True)}
        # A job that is missing stays in the list, for `stop` to report.
        return [(job, [run for run in running.get(id(job), ()) if run_id in (None, run.id)]) for job in jobs]

    visits = chosen.visit_jobs(names, look)
    found = [(each.site, job, runs) for each in visits for job, runs in each.result or () if runs or not run_id]
    if run_id and len(found) != 1:
        chosen.finish(visits)
        raise DbJobsError(f"{counted(len(found), 'job')} here {'has' if not found else 'have'} a running run {run_id}")
    jobs = {id(job): runs for _, job, runs in found}

    def stop(at: Visit, job: Managed) -> str:
        # Even with no runs: a platform that cannot see them says so here.
        at.operations.stop(at.own_job(job), runs := jobs[id(job)])
        if not runs:
            return "is not running."
        return f"was told to stop (run {', '.join(run.id for run in runs)})."

    try:
        for_each([(site, job) for site, job, _ in found], stop)
    finally:
        chosen.finish(visits)


def purge_job(stack: str | None, name: str, before: str, *, confirmed: bool) -> None:
    time_given = parse_time("--before", before)

    def older_runs(at: Visit, job: Managed) -> tuple[datetime, int]:
        live = at.own_job(job)
        limit = on_clock(time_given, at.operations.zone(live))
        return limit, at.operations.count_ended(live, limit)

    for site, job in choose_sites(stack).jobs([name]):
        limit, count = visit(site, partial(older_runs, job=job))
        if count:
            what = f"{counted(count, 'run')} of {job.label} from before {moment(limit)}"
            where = f"'{mask(job.wanted.name, job.secrets)}' in {site.title}"
            if not confirmed and not agrees(f"Delete {what} ({where})?"):
                raise DbJobsError("nothing was deleted; answer yes, or add --yes")
            visit(site, partial(_purge, job=job, before=limit))
            count -= visit(site, partial(older_runs, job=job))[1]
        show(site.title, f"Deleted {counted(count, 'run')} of {job.label} from before {moment(limit)}.")


def _purge(at: Visit, job: Managed, before: datetime) -> None:
    at.operations.purge(at.own_job(job), before)
