"""Joins what a stack's files declare with what its state has deployed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ..core.errors import DbJobsError
from ..core.masking import mask
from ..core.platform import Kind, Platform, Tracking, server_from
from ..core.server import ServerSpec
from ..core.state import State
from ..core.stored import Stored, read_state
from ..stackfiles.entries import JOBS
from ..stackfiles.plan import Plan, plan_from_files, plan_stack
from ..stackfiles.project import Project, short_name
from ..stackfiles.states import state_of
from .config import read_stack_config


@dataclass
class Managed:
    """One object of the stack. It has at least one of its two states."""

    key: str
    label: str
    """The key, with the server if it is on several."""
    kind: Kind[Any, Any]
    declared: State | None
    """From the files; for a Python program, from its last `up`."""
    deployed: State | None
    secrets: Sequence[str] = ()
    """All of the stack's, since people paste one job's secret into another."""
    moves: bool = False
    """It is declared, but on another server."""
    stray_of: str | None = None
    """For a job that no stack puts on this server, the stack that its mark names."""

    @property
    def wanted(self) -> State:
        """What it should be, with what the state knows of where it is."""
        state = self.declared or self.deployed
        assert state
        return replace(state, tracked=self.deployed.tracked) if self.deployed else state


@dataclass
class Site:
    """The part of a stack that is on one server."""

    stack: str
    managed_by: str
    key: str
    platform: Platform
    server: ServerSpec
    objects: list[Managed] = field(default_factory=list)
    secrets: Sequence[str] = ()
    sites_of_stack: Callable[[str], Sequence["Site"] | None] = lambda _: None
    """Of any stack of the project. None if neither its files nor its state can be read."""

    @property
    def jobs(self) -> list[Managed]:
        return [each for each in self.objects if each.kind.section == JOBS]

    @property
    def job_kind(self) -> Kind[Any, Any]:
        return self.platform.kind("Job")

    @property
    def shown_address(self) -> str:
        return mask(self.server.address, self.secrets)

    @property
    def title(self) -> str:
        return f"{self.stack}: {self.key} ({self.platform.title}, {self.shown_address})"


@dataclass(frozen=True)
class Estate:
    sites: list[Site]
    warnings: list[str]


def load_estate(project: Project, stack: str, *, needs_state: bool) -> Estate:
    """So that a night's emergency waits for neither, it does without the state or the files if it can."""
    plan, state, warnings = None, None, []
    files_error: DbJobsError | None = None
    state_error: DbJobsError | None = None
    try:
        state = read_state(project.file.parent, stack)
    except DbJobsError as error:
        state_error = error
    try:
        if config := read_stack_config(project, stack, state):
            plan = plan_stack(project, short_name(stack), config)
    except DbJobsError as error:
        if needs_state:
            raise
        files_error = error
        warnings.append(f"{stack}: going by the last deployment, as the files cannot be used ({error})")
    if state_error:
        if needs_state or plan is None:
            raise files_error or DbJobsError(f"cannot read the state of {stack}: {state_error}")
        warnings.append(f"{stack}: going by the files alone, as the state cannot be read ({state_error})")
    stored = state.current if state else ()
    if plan is None and not stored:
        raise files_error or DbJobsError(f"the stack {stack} has no job files, and has deployed no jobs")
    sites = sites_of(project, stack, plan, stored)

    @cache
    def sites_of_stack(other: str) -> list[Site] | None:
        if other == short_name(stack):
            # With only one of the two, a job that the other has would pass for a stray.
            return None if warnings else sites
        return _sites_of_another(project, stack.removesuffix(short_name(stack)) + other)

    for site in sites:
        site.sites_of_stack = sites_of_stack
    return Estate(sites, warnings)


def _sites_of_another(project: Project, stack: str) -> list[Site] | None:
    """Its secrets are often another team's, so its files alone may have to do."""
    plan, has_file = None, short_name(stack) in project.stack_files
    with suppress(DbJobsError):
        plan = plan_from_files(project, stack)
    try:
        return sites_of(project, stack, plan, read_state(project.file.parent, stack).current)
    except DbJobsError as error:
        if plan:
            return sites_of(project, stack, plan, [])
        return [] if "no stack named" in str(error) and not has_file else None


def sites_of(project: Project, stack: str, plan: Plan | None, stored: Sequence[Stored]) -> list[Site]:
    sites = _Sites(short_name(stack), project.name)
    left = {sites.place_of(each): each for each in stored}
    if plan:
        sites.add_declared(plan, left)
    for each in left.values():
        sites.add_stored(each, still_declared=plan is None or bool(each.inputs.in_python))
    states = [state for site in sites for each in site.objects for state in (each.declared, each.deployed) if state]
    secrets = [*{secret for state in states for secret in state.secrets}]
    secrets += plan.config.settings.secrets.values() if plan else ()
    for site in sites:
        site.secrets = secrets
        for managed in site.objects:
            managed.secrets = secrets
    return list(sites)


class _Sites:
    def __init__(self, stack: str, project_name: str) -> None:
        self._stack = stack
        self._managed_by = f"{project_name}/{stack}"
        self._declared: set[tuple[str, str]] = set()
        self._sites: dict[tuple[str, str], Site] = {}

    def __iter__(self) -> Iterator[Site]:
        return iter(self._sites.values())

    @staticmethod
    def place_of(stored: Stored) -> tuple[str, ...]:
        # Resources in Python may share a name under different parents.
        name = stored.inputs.identity if stored.inputs.in_python else stored.resource_name
        return stored.outputs.address, stored.outputs.kind, name

    def add_declared(self, plan: Plan, stored: dict[tuple[str, ...], Stored]) -> None:
        """Takes from `stored` what it finds declared."""
        for server in plan.config.servers.values():
            self._site(server.key, server.platform, server.spec)
        by_name = {(*place[:2], each.outputs.name): place for place, each in stored.items()}
        ids: dict[int, str] = {}
        for each in plan.declarations:
            if not isinstance(kind := each.declarable, Kind):
                continue
            self._declared.add((kind.name, each.resource_name()))
            where = each.server.spec.address, kind.name
            places: list[tuple[str, ...]] = [(*where, name) for name in (each.resource_name(), *each.former_names())]
            places.append(by_name.get((*where, each.spec.server_name), ()))
            found = next((stored.pop(place) for place in places if place in stored), None)
            if found and kind.tracking is Tracking.ID:
                ids[id(each)] = found.id
            links = {use.link: ids[id(use)] for use in each.uses if id(use) in ids}
            declared = state_of(each, plan, links)
            managed = Managed(each.entry.key, each.resource_name(), kind, declared, found.outputs if found else None)
            self._site(each.server.key, each.server.platform, each.server.spec).objects.append(managed)

    def add_stored(self, stored: Stored, *, still_declared: bool) -> None:
        platform, server = server_from(stored.server_settings)
        site = self._site(stored.server_key, platform, server.at(stored.outputs.address) or server)
        if site.server.address == stored.outputs.address:
            name, declared = stored.resource_name, stored.inputs if still_declared else None
            key = name if stored.inputs.in_python else name.partition("@")[0]
            kind, moves = platform.kind(stored.outputs.kind), (stored.outputs.kind, name) in self._declared
            site.objects.append(Managed(key, name, kind, declared, stored.outputs, moves=moves))

    def _site(self, key: str, platform: Platform, server: ServerSpec) -> Site:
        return self._sites.setdefault((key, server.address), Site(self._stack, self._managed_by, key, platform, server))
