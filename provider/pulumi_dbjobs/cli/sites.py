"""Which servers and jobs a command that talks to servers is about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import typer
from rich.text import Text

from ..core.errors import DbJobsError
from ..estate.stack import Estate, Managed, Site, load_estate
from ..estate.strays import strays_on
from ..estate.visit import Visit, Visited, in_parallel, session_for, visit, visit_all
from ..stackfiles.project import Project
from .output import ERROR, complain, plain, show, show_json
from .selection import JobNames, chosen_stacks, jobs_called

T = TypeVar("T")


@dataclass
class Chosen:
    sites: list[Site] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by stack."""

    def jobs(self, names: Sequence[str]) -> list[tuple[Site, Managed]]:
        """All of them if none is named."""
        every = [(site, job) for site in self.sites for job in site.jobs]
        found = {id(job): (site, job) for name in names for site, job in jobs_called(name, every, _names_of)}
        return list(found.values()) if names else every

    def jobs_or_strays(self, names: Sequence[str]) -> list[tuple[Site, Managed]]:
        """The servers are asked only for a name that the stack does not have."""
        known = {
            name
            for site in self.sites
            for job in site.jobs
            for name in (job.key, f"{job.key}@{site.key}", job.wanted.name)
        }
        if known.issuperset(names):
            return self.jobs(names)
        visits = visit_all(self.sites, strays_on)
        for each in visits:
            if each.error:
                complain(f"{each.site.title}: not searched for strays: {each.error}", "warning")
        every = [(each.site, job) for each in visits for job in (*each.site.jobs, *(each.result or ()))]
        return list(
            {id(job): (site, job) for name in names for site, job in jobs_called(name, every, _names_of)}.values()
        )

    def visit_jobs(self, names: Sequence[str], work: Callable[[Visit, list[Managed]], T]) -> list[Visited[T]]:
        by_site: dict[int, list[Managed]] = {}
        for site, job in self.jobs(names):
            by_site.setdefault(id(site), []).append(job)
        sites = [site for site in self.sites if id(site) in by_site]
        return visit_all(sites, lambda at: work(at, by_site[id(at.site)]))

    def report(self, visits: Sequence[Visited[T]], key: str, lines: Callable[[T], Sequence[Text | str]] | None) -> None:
        """Prints each server's result under its title, or with no `lines` as JSON."""
        if lines is None:
            show_json(
                [{"stack": stack, "error": error} for stack, error in self.unreadable.items()]
                + [_as_json(visited, key) for visited in visits]
            )
        for number, visited in enumerate(each for each in visits if each.result is not None):
            if lines and visited.result is not None:
                show(*[""][:number], plain(visited.site.title, "bold"), *lines(visited.result))

    def finish(self, visits: Sequence[Visited[Any]]) -> None:
        """Reports what could not be reached, last, and exits if there was any."""
        errors = [*self.unreadable.items(), *((each.site.title, each.error) for each in visits if each.error)]
        for where, error in errors:
            complain(f"{where}: {error}")
        if errors:
            raise typer.Exit(ERROR)


def choose_sites(stack: str | None, every: bool = False, *, needs_state: bool = False) -> Chosen:
    project = Project.around(Path.cwd())
    stacks, chosen = chosen_stacks(project, stack, every), Chosen()

    def load(name: str) -> Estate | DbJobsError:
        try:
            return load_estate(project, name, needs_state=needs_state)
        except DbJobsError as error:
            if not every:
                raise
            return error

    for name, estate in zip(stacks, in_parallel(load, stacks), strict=True):
        if isinstance(estate, DbJobsError):
            chosen.unreadable[name] = str(estate)
            continue
        chosen.sites += estate.sites
        for warning in estate.warnings:
            complain(warning, "warning")
    return chosen


def for_each(jobs: list[tuple[Site, Managed]], act: Callable[..., str]) -> None:
    """Changes jobs under the name of their stack and server. A failure does not stop the others."""
    failed, by_site = False, dict[int, list[Managed]]()
    for site, job in jobs:
        by_site.setdefault(id(site), []).append(job)
    for site in {id(site): site for site, _ in jobs}.values():
        show(plain(site.title, "bold"))
        with session_for(site) as session:
            for job in by_site[id(site)]:
                try:
                    show(f"{job.label} {visit(site, partial(act, job=job), session=session)}")
                except DbJobsError as error:
                    failed = True
                    complain(f"{site.title}: {error}")
    if failed:
        raise typer.Exit(ERROR)


def _names_of(placed: tuple[Site, Managed]) -> JobNames:
    site, job = placed
    return JobNames(job.key, site.key, job.wanted.name)


def _as_json(visited: Visited[Any], key: str) -> dict[str, Any]:
    site = visited.site
    where = {"stack": site.stack, "server": site.key, "platform": site.platform.name, "address": site.shown_address}
    return where | ({"error": visited.error} if visited.error else {key: visited.result})
