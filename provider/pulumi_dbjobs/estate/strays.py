"""Strays: jobs that bear this project's mark and are not where their stack puts them.

A lost state leaves them behind, and so does copying a database from prod to test.
"""

import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ..core.drift import live_fields
from ..core.operations import operations_of
from ..core.platform import Catalog, Found, Tracked
from ..core.server import DatabaseServerSpec, ServerSpec
from ..core.specs import Spec
from ..core.state import State
from ..core.validation import validate
from .stack import Managed, Site
from .visit import Visit


def find_strays(visit: Visit, catalog: Catalog[Any]) -> list[Managed]:
    """`catalog` is all of the server's jobs."""
    site = visit.site
    project = site.managed_by.partition("/")[0]
    marked = [
        job for job in visit.operations.all_jobs(catalog) if job.mark and job.mark.stack.startswith(f"{project}/")
    ]
    ours = {id_ for job in site.jobs if (found := visit.find_own(job, catalog)) for id_ in found.ids}
    names_here = cache(partial(_names_here, site))
    strays = []
    for job in marked:
        if job.mark and ours.isdisjoint(job.ids):
            names = names_here(job.mark.stack)
            if names is not None and site.job_kind.fold(job.name) not in names:
                strays.append(_as_managed(site, job, job.mark.stack))
    return sorted(strays, key=lambda stray: stray.key)


def strays_on(visit: Visit) -> list[Managed]:
    return find_strays(visit, visit.site.job_kind.fetch(visit.client, None))


def stray_in_place_of(visit: Visit, job: Managed) -> Managed | None:
    """After a database is copied, a declared job bears the mark of the stack that it was copied from."""
    fold = job.kind.fold
    return next((each for each in strays_on(visit) if fold(each.key) == fold(job.wanted.name)), None)


def _names_here(site: Site, stack: str) -> set[str] | None:
    """Of the jobs that a stack puts on this server. None if that cannot be told."""
    if (others := site.sites_of_stack(stack.partition("/")[2])) is None:
        return None
    return {
        site.job_kind.fold(state.name)
        for other in others
        if other is not site and other.platform is site.platform and _is_one_server(other.server, site.server)
        for job in other.jobs
        for state in (job.declared, job.deployed)
        if state
    }


def _is_one_server(first: ServerSpec, second: ServerSpec) -> bool:
    if first.address == second.address:
        return True
    if not (isinstance(first, DatabaseServerSpec) and isinstance(second, DatabaseServerSpec)):
        return False
    (machine, slash, instance), other = first.host.partition("\\"), second.host.partition("\\")[0]
    if first.model_copy(update={"host": other + slash + instance}).address != second.address:
        return False
    return not set(_ip_addresses(machine)).isdisjoint(_ip_addresses(other))


def _ip_addresses(host: str) -> Iterator[object]:
    with suppress(OSError, UnicodeError):
        yield from (each[4][0] for each in socket.getaddrinfo(host, None))


def _as_managed(site: Site, job: Found[Any], stack: str) -> Managed:
    """No state says what it should be, so it is taken to be what the server has."""
    kind, token = site.job_kind, job.mark.holders[-1].token if job.mark else ""
    fields = _any_definition(site) | {"name": job.name}
    state = State(kind.name, site.server.address, stack, "", fields, tracked=Tracked(token, job.ids))
    fields = live_fields(kind, job, state) | {"enabled": True}
    return Managed(job.name, job.name, kind, replace(state, fields=fields), None, site.secrets, stray_of=stack)


def _any_definition(site: Site) -> dict[str, Any]:
    specs: dict[tuple[str, str], Spec] = {}
    for section, entries in operations_of(site.platform).scratch_job(site.server).items():
        for key, values in entries.items():
            declarable = site.platform.section(section)
            assert declarable
            specs[section, key] = validate(declarable.spec, values | {"key": key}, lambda *place: specs[place])
    job = list(specs.values())[-1].model_copy(update={"enabled": True})
    fields: dict[str, Any] = site.job_kind.define(job, site.server, site.managed_by).fields()
    return fields
