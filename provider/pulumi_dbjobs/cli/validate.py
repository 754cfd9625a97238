"""`dbjobs validate`."""

from pathlib import Path

import typer

from ..core.platform import Kind
from ..core.validation import explain
from ..stackfiles.plan import Plan
from ..stackfiles.problems import BadFiles, Problem
from ..stackfiles.project import Project
from ..stackfiles.workspace import UnclearSelection, selected_stack
from .output import ERROR, counted, show, show_json
from .selection import chosen_stacks, plan_of


def validate_stacks(stack: str | None, every: bool, *, as_json: bool) -> None:
    project = Project.around(Path.cwd())
    problems: list[tuple[str, Problem]] = []
    warnings: list[tuple[str, Problem]] = []
    for name in chosen_stacks(project, stack, every or not (stack or _has_selection(project))):
        try:
            plan = plan_of(project, name)
            doubts = _warnings(plan)
            warnings += [(name, each) for each in doubts]
            verdict = counted(len(doubts), "warning") if doubts else "no problems"
            report = "".join(f"{each}\n" for each in doubts) + f"{name}: {counted(len(plan.jobs), 'job')}, {verdict}"
        except BadFiles as error:
            problems += [(name, problem) for problem in error.problems]
            report = f"{error}\n{name}: {counted(len(error.problems), 'problem')}"
        if not as_json:
            show(report)
    if as_json:
        show_json(
            {"valid": not problems, "problems": _rows(problems)} | ({"warnings": _rows(warnings)} if warnings else {})
        )
    if problems:
        raise typer.Exit(ERROR)


def _warnings(plan: Plan) -> list[Problem]:
    found = {
        Problem(each.entry.place(warning.path), f"warning: {each.entry.label}: {explain(warning)}")
        for each in plan.declarations
        if isinstance(each.declarable, Kind)
        for warning in each.declarable.warnings(each.fields, each.server.spec)
    }
    return sorted(found)


def _rows(problems: list[tuple[str, Problem]]) -> list[dict[str, object]]:
    return [
        {"stack": name, "file": problem.place.shown_file, "line": problem.place.line, "message": problem.message}
        for name, problem in problems
    ]


def _has_selection(project: Project) -> bool:
    try:
        return selected_stack(project) is not None
    except UnclearSelection:
        return False
