"""`dbjobs import`."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from pathlib import Path

import typer

from ..core.errors import DbJobsError
from ..importing import ssisdeploy
from ..importing.drafts import Report
from ..importing.server import import_server
from ..importing.writing import Writer
from ..stackfiles.entries import JOBS
from ..stackfiles.project import Project
from .init import add_stack, check_stack_part, project_at
from .output import DRIFT_OR_FAILED_RUN, complain, counted, plain, show, show_json
from .selection import chosen_stacks


def import_jobs(stack: str | None, server: str | None, pattern: str, *, as_json: bool) -> None:
    project = Project.around(Path.cwd())
    (stack,) = chosen_stacks(project, stack)
    site, report = import_server(project, stack, server, pattern)
    if not as_json:
        show(plain(site.title, "bold"), *_lines(report))
    else:
        show_json({"stack": site.stack, "server": site.key, "address": site.shown_address} | asdict(report))
    if report.left_out:
        raise typer.Exit(DRIFT_OR_FAILED_RUN)


def _lines(report: Report) -> Iterator[str]:
    yield from (f"Imported {name} as {file}" for name, file in report.imported.items())
    yield from (f"Skipped {name}: {whose}" for name, whose in report.skipped.items())
    for name, reasons in report.left_out.items():
        yield f"Left out {name}:"
        yield from (f"  {reason}" for reason in reasons)
    if report.secrets:
        yield f"Moved what looked like passwords to dbjobs:secrets: {', '.join(report.secrets)}"
    others = f"{len(report.skipped)} skipped, {len(report.left_out)} left out"
    yield f"{counted(len(report.imported), 'job')} imported, {others}."
    if report.imported:
        yield "Look through the files for other secrets before you commit them. `pulumi up` then adopts the jobs."


def import_ssisdeploy(folder: Path, operator: str | None, *, enforce_dependencies: bool) -> None:
    conversion = ssisdeploy.convert(folder, date.today(), operator, enforce_dependencies=enforce_dependencies)
    stacks = dict.fromkeys((job.system, job.environment) for job in conversion.jobs)
    for part in (part for stack in stacks for part in stack):
        check_stack_part(part)
    project = project_at(Path.cwd(), ssisdeploy.PLATFORM)
    for system, environment in stacks:
        if f"{system}-{environment}" in project.stack_files or (project.jobs_folder / system).exists():
            raise DbJobsError(f"the system {system} is already in this project; nothing was written")
    writers = {system: Writer(project.jobs_folder / system, {}) for system, _ in stacks}
    for system, environment in stacks:
        add_stack(project, system, environment, ssisdeploy.PLATFORM)
    for job in conversion.jobs:
        written = writers[job.system].write(JOBS, job.key, job.values, job.comments)
        written.save(project.jobs_folder / job.system)
        for name in written.secrets:
            conversion.notes.append(
                f"{job.values['name']} held a password, which was not copied. Give it with: pulumi config set "
                f"--secret --path dbjobs:secrets.{name} -s {job.system}-{job.environment}"
            )
    for note in conversion.notes:
        complain(note, "note")
    show(
        f"Wrote {counted(len(conversion.jobs), 'job')} in {counted(len(stacks), 'stack')}. Put your server into each "
        "stack's file; `pulumi up` then adopts the jobs that SSISDeployTool deployed."
    )
