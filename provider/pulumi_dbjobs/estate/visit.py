"""Works on a stack's servers, several at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ..core.change import fetch
from ..core.errors import DbJobsError
from ..core.masking import mask_echo
from ..core.operations import LiveJob, Operations, operations_of
from ..core.ownership import find, is_ours
from ..core.platform import Catalog, Client, Found
from ..core.session import Session
from .stack import Managed, Site

T = TypeVar("T")

MAX_PARALLEL = 16


class ManagedElsewhere(DbJobsError):
    """A declared job bears another stack's mark."""


class Visit:
    """One connection to one site."""

    def __init__(self, site: Site, client: Client) -> None:
        self.site = site
        self.client = client
        self.operations: Operations[Any, Any] = operations_of(site.platform)(client)

    def find(self, managed: Managed, catalog: Catalog[Any]) -> Found[Any] | None:
        if managed.deployed:
            return find(managed.kind, self.client, catalog, replace(managed.deployed, managed_by=self.site.managed_by))
        if managed.stray_of:
            return catalog.by_id(managed.wanted.tracked, managed.wanted.name) or self._own_namesake(managed, catalog)
        return self._own_namesake(managed, catalog)

    def _own_namesake(self, managed: Managed, catalog: Catalog[Any]) -> Found[Any] | None:
        found = catalog.by_name(managed.wanted.name)
        return found if found and is_ours(found.mark, managed.wanted) else None

    def find_own(self, managed: Managed, catalog: Catalog[Any]) -> Found[Any] | None:
        """As `find`, unless another stack's mark is on it."""
        found = self.find(managed, catalog)
        return None if found and found.mark and not is_ours(found.mark, managed.wanted) else found

    def other_manager(self, managed: Managed, catalog: Catalog[Any], found: Found[Any] | None) -> str | None:
        """The other stack whose mark is on the object, or else on the one that has its name."""
        found = found or (catalog.by_name(managed.wanted.name) if managed.kind.has_mark else None)
        return found.mark.stack if found and found.mark and not is_ours(found.mark, managed.wanted) else None

    def job_catalog(self, jobs: Sequence[Managed]) -> Catalog[Any]:
        kind = self.site.job_kind
        if len(jobs) == 1:
            return fetch(kind, self.client, *filter(None, (jobs[0].deployed, jobs[0].wanted)))
        return kind.fetch(self.client, None)

    def live_jobs(
        self, jobs: Sequence[Managed], catalog: Catalog[Any] | None = None
    ) -> list[tuple[Managed, LiveJob[Any, Any] | None]]:
        if not jobs:
            return []
        kind, catalog = self.site.job_kind, catalog or self.job_catalog(jobs)
        found = [(job, self.find(job, catalog)) for job in jobs]
        others = (each.deployed for each in self.site.objects if each.deployed and each.kind is not kind)
        memo = {key: value for state in others for key, value in state.tracked.memo.items()}
        return [(job, LiveJob(each, job.wanted.expected(kind), catalog, memo) if each else None) for job, each in found]

    def own_job(self, job: Managed) -> LiveJob[Any, Any]:
        """For commands that change something."""
        ((_, live),) = self.live_jobs([job], catalog := self.job_catalog([job]))
        if stack := self.other_manager(job, catalog, live.found if live else None):
            raise ManagedElsewhere(f"job '{job.label}' is managed by the stack {stack} now")
        if live is None:
            raise DbJobsError(f"job '{job.label}' is not on the server; deploy it with `pulumi up --refresh`")
        return live


@dataclass(frozen=True)
class Visited(Generic[T]):
    site: Site
    result: T | None = None
    error: str | None = None


def session_for(site: Site) -> closing[Session]:
    return closing(Session(site.platform, site.server))


def visit(site: Site, work: Callable[[Visit], T], *, repeatable: bool = True, session: Session | None = None) -> T:
    """Work that is not `repeatable`, such as starting a job, is never tried a second time."""
    with nullcontext(session) if session else session_for(site) as used:
        try:
            return (used.run if repeatable else used.attempt)(lambda client: work(Visit(site, client)))
        except DbJobsError as error:
            raise DbJobsError(mask_echo(str(error), site.secrets)) from None


def visit_all(sites: Sequence[Site], work: Callable[[Visit], T]) -> list[Visited[T]]:
    """A server that fails is reported, and the rest finish."""

    def one(site: Site) -> Visited[T]:
        try:
            return Visited(site, visit(site, work))
        except DbJobsError as error:
            return Visited(site, error=str(error))

    return in_parallel(one, sites)


def in_parallel(work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    with ThreadPoolExecutor(MAX_PARALLEL) as pool:
        return list(pool.map(work, items))
