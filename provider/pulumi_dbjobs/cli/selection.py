"""Which stacks and which jobs a command is about."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..core.errors import DbJobsError
from ..core.text import suggest
from ..estate.config import read_config_values
from ..stackfiles.config import may_have_more, read_config
from ..stackfiles.document import read_document
from ..stackfiles.plan import Declaration, Plan, plan_stack
from ..stackfiles.project import CONFIG_FILE_VARIABLE, Project, named_config_file, short_name
from ..stackfiles.workspace import selected_stack
from .output import complain

T = TypeVar("T")


class JobNames(NamedTuple):
    key: str
    server_key: str
    on_server: str

    @property
    def in_full(self) -> str:
        return f"{self.key}@{self.server_key}"


def chosen_stacks(project: Project, stack: str | None, every: bool = False) -> list[str]:
    """Every one if asked; else the one given, the one selected, or the only one."""
    if every and stack:
        raise DbJobsError("give -s or --all, not both")
    if every and named_config_file():
        raise DbJobsError(f"{CONFIG_FILE_VARIABLE} is one stack's config; add -s STACK, or unset it")
    if not every and (stack := stack or selected_stack(project)):
        return [stack]
    if not project.stack_files:
        raise DbJobsError("this project has no stacks; add one with `dbjobs init`")
    if not every and len(project.stack_files) > 1:
        raise DbJobsError(f"no stack is selected; add -s and one of {', '.join(project.stack_files)}")
    return list(project.stack_files)


def chosen_plan(stack: str | None) -> Plan:
    project = Project.around(Path.cwd())
    return plan_of(project, chosen_stacks(project, stack)[0])


def plan_of(project: Project, stack: str) -> Plan:
    """For the commands that need no server. They ask Pulumi only for what ESC adds, and carry on without."""
    document, resolved = read_document(project.stack_file(name := short_name(stack))), None
    if may_have_more(document):
        try:
            resolved = read_config_values(project, stack)
        except DbJobsError as error:
            complain(f"{name}: going by its file alone, as its ESC environments cannot be read ({error})", "warning")
    return plan_stack(project, name, read_config(document, resolved))


def chosen_jobs(plan: Plan, job: str | None) -> list[Declaration]:
    if job is None:
        return plan.jobs
    return jobs_called(job, plan.jobs, lambda each: JobNames(each.entry.key, each.server.key, each.spec.server_name))


def jobs_called(name: str, jobs: Sequence[T], names_of: Callable[[T], JobNames]) -> list[T]:
    """By key, `key@server` or name on the server. A name that could mean two jobs is refused."""
    every = [(job, names_of(job)) for job in jobs]
    by_key = [(job, names) for job, names in every if name in (names.key, names.in_full)]
    by_name = [(job, names) for job, names in every if name == names.on_server]
    if by_key and (others := [names for _, names in by_name if names.key != by_key[0][1].key]):
        raise DbJobsError(
            f"'{name}' is one job's key, and the name on the server of the job {others[0].key}; "
            f"write {by_key[0][1].in_full} or {others[0].in_full}"
        )
    if not (found := by_key or by_name):
        raise DbJobsError(f"this stack has no job '{name}'{suggest(name, [names.key for _, names in every])}")
    return [job for job, _ in found]
