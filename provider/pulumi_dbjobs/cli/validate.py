"""`dbjobs validate`."""

from pathlib import Path

import typer

from ..stackfiles.problems import BadFiles, Problem
from ..stackfiles.project import Project
from ..stackfiles.workspace import UnclearSelection, selected_stack
from .output import ERROR, counted, show, show_json
from .selection import chosen_stacks, plan_of


def validate_stacks(stack: str | None, every: bool, *, as_json: bool) -> None:
    project = Project.around(Path.cwd())
    problems: list[tuple[str, Problem]] = []
    for name in chosen_stacks(project, stack, every or not (stack or _has_selection(project))):
        try:
            jobs = len(plan_of(project, name).jobs)
            report = f"{name}: {counted(jobs, 'job')}, no problems"
        except BadFiles as error:
            problems += [(name, problem) for problem in error.problems]
            report = f"{error}\n{name}: {counted(len(error.problems), 'problem')}"
        if not as_json:
            show(report)
    if as_json:
        rows = [
            {"stack": name, "file": problem.place.shown_file, "line": problem.place.line, "message": problem.message}
            for name, problem in problems
        ]
        show_json({"valid": not problems, "problems": rows})
    if problems:
        raise typer.Exit(ERROR)


def _has_selection(project: Project) -> bool:
    try:
        return selected_stack(project) is not None
    except UnclearSelection:
        return False
