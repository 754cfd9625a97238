"""`dbjobs status` and `dbjobs history`."""

import textwrap
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from ..core.mark import Hold
from ..core.operations import Part, Run, RunFilter
from ..estate.jobs import JobHistory, JobStatus, histories, statuses
from ..estate.stack import Managed, Site
from ..estate.visit import Visit, Visited, visit_all
from .output import columns, counted, length, moment, plain, word
from .sites import choose_sites
from .times import parse_time


def show_status(stack: str | None, every: bool, jobs: list[str], *, as_json: bool) -> None:
    chosen = choose_sites(stack, every)
    visits = (
        chosen.visit_jobs(jobs, statuses)
        if jobs
        else visit_all(chosen.sites, lambda at: statuses(at, at.site.jobs, with_strays=True))
    )
    chosen.report(visits, "jobs", None if as_json else _status_lines)
    chosen.finish(visits)


def show_history(
    stack: str | None, jobs: list[str], since: str | None, count: int, *, failed: bool, as_json: bool
) -> None:
    wanted = RunFilter(parse_time("--since", since) if since else None, failed, count or None)
    missing: list[tuple[Site, Managed]] = []

    def work(visit: Visit, of_site: list[Managed]) -> list[JobHistory]:
        whole = histories(visit, of_site, wanted)
        # To someone who asks for a job by name, "no runs" must not stand for "no job".
        without_runs = [job for job, each in zip(of_site, whole, strict=True) if jobs and not each.runs]
        missing.extend((visit.site, job) for job, live in visit.live_jobs(without_runs) if not live)
        return [each for each in whole if each.runs or not failed]

    chosen = choose_sites(stack)
    visits = chosen.visit_jobs(jobs, work)
    chosen.report(visits, "jobs", None if as_json else lambda found: list(_history_lines(found)) or ["No failed runs."])
    gone = [Visited[Any](site, error=f"job '{job.label}' is not on the server") for site, job in missing]
    chosen.finish([*visits, *gone])


def _status_lines(found: list[JobStatus]) -> list[Text]:
    def row(job: JobStatus) -> list[Text | str]:
        notes = [_running_note(run) for run in job.running]
        notes += [f"on hold: {Hold(each.reason, each.by or '', each.since or '')}" for each in job.holds]
        notes += filter(None, [job.remark, "`dbjobs enable` revives it" if job.state == "broken" else ""])
        if job.managed_by:
            notes.insert(0, f"stray of {job.managed_by}" if job.stray else f"managed by the stack {job.managed_by}")
        last = [word(job.last.outcome), moment(job.last.started), length(job.last.duration)] if job.last else [""] * 3
        return [job.key, word(job.state), *last, moment(job.next_run), " ".join("; ".join(notes).split())]

    return columns(["JOB", "STATE", "LAST RUN", "STARTED", "TOOK", "NEXT RUN", "NOTE"], map(row, found))


def _running_note(run: Run) -> str:
    steps = ", ".join(part.name for part in run.parts if part.outcome == "running")
    return (
        f"run {run.id}" + (f" in {steps}" if steps else "") + (f" for {length(run.duration)}" if run.duration else "")
    )


def _history_lines(found: list[JobHistory]) -> Iterator[Text]:
    for job in found:
        figures = {"typical": job.typical, "worst": job.worst}
        summary = [f"{name} {length(value)}" for name, value in figures.items() if value is not None]
        yield plain(job.key, "bold").append(
            f": {', '.join([counted(len(job.runs), 'run') + ' shown', *summary])}", "not bold"
        )
        for run in job.runs:
            yield from outcome_lines(f"{moment(run.started) or 'not started'}  run {run.id}", run, "  ")
            for part in run.parts:
                yield from outcome_lines(part.name, part, "    ")


def outcome_lines(title: str, what: Run | Part, indent: str) -> Iterator[Text]:
    took = "" if what.duration is None else f" {'for' if what.outcome == 'running' else 'in'} {length(what.duration)}"
    yield Text.assemble(indent, plain(title), "  ", word(what.outcome), took)
    for text in filter(None, (what.message.strip(), what.output.strip())):
        yield plain(textwrap.indent(text, indent + "  | "), "dim")
