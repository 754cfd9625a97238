"""Finds the jobs that a job follows, and ties it to them."""

from dataclasses import dataclass, field, replace
from uuid import UUID

from ..core.errors import DbJobsError
from ..core.platform import Wanted
from ..core.references import cycle_from, cycle_message
from .batch import Batch, Composed, Lookup
from .catalog import JobRows, Jobs
from .client import Client
from .conditions import followed_ids, has_starter
from .facts import Facts
from .generated import NO_ID, PRIMARY_STEP, WAIT_STEP
from .owner_rights import require_rights, rights_of
from .specs import JobDefinition
from .starter import (
    JOB_ID,
    add_starter,
    count_from_now,
    filled_in,
    is_intact,
    refuse_one_too_many,
    set_aside,
    update_starter,
    with_ids,
)


@dataclass(frozen=True)
class Predecessors:
    ids: list[Lookup] = field(default_factory=list)
    found: list[JobRows] = field(default_factory=list)
    """Fewer than `ids` if one is not on the server yet."""
    unchanged: bool = False
    """Whether the job already followed just these, under whatever names."""
    owner_who_may_not_purge: str | None = None


def find_predecessors(
    client: Client, facts: Facts, job: JobDefinition, existing: JobRows | None, owner: str | None
) -> Predecessors:
    """Refuses what would make a generated step fail."""
    if not (job.after or job.primary_only):
        return Predecessors()
    predecessors = _find(client, job, existing) if job.after else Predecessors()
    owner = owner or (existing.job["owner"] if existing else facts.login)
    # Missing rights never keep a job from being disabled.
    rights = rights_of(client, facts, owner, job) if owner and (job.enabled or not existing) else None
    if not (owner and rights):
        return predecessors
    require_rights(rights, facts, owner, job, predecessors.found)
    return replace(predecessors, owner_who_may_not_purge=None if rights["may_purge"] else owner)


def _find(client: Client, job: JobDefinition, existing: JobRows | None) -> Predecessors:
    known = followed_ids(existing) if existing else {}
    catalog = Jobs(client, Wanted(tuple(known.values()), tuple(job.after)), with_predecessors=True)
    found = {name: rows for name in job.after if (rows := _resolve(catalog, name, known.get(name)))}
    for name, rows in found.items():
        if any(server["server_id"] for server in rows.servers):
            raise DbJobsError(f"it cannot follow '{name}', which runs on target servers; follow a local job")
    _refuse_cycle(client, job, existing, list(found.values()))
    ids = [_lookup(name, found[name].id if name in found else NO_ID) for name in job.after]
    unchanged = len(found) == len(ids) and {rows.id for rows in found.values()} == set(known.values())
    return Predecessors(ids, list(found.values()), unchanged)


def lost_predecessors(rows: JobRows) -> list[str]:
    """Those that are gone, or whose name has passed to another job. It takes a catalog of all jobs to tell."""
    lost = []
    for name, job_id in followed_ids(rows).items():
        meant = _resolve(rows.catalog, name, job_id)
        if meant is None or rows.catalog.rows_of(job_id) not in (None, meant):
            lost.append(f"link to '{name}'")
    return lost


def generated_commands(job: JobDefinition, predecessors: Predecessors) -> dict[str, Composed]:
    """Of the job as msdb holds it, by step."""
    ids = {PRIMARY_STEP: [JOB_ID], WAIT_STEP: [JOB_ID, *predecessors.ids]}
    return {step.name: with_ids(step.sql, ids[step.name]) for step in job.steps if step.name in ids}


def up_to_date(existing: JobRows, job: JobDefinition, predecessors: Predecessors) -> set[str]:
    """The generated steps whose commands need no writing."""
    ids = {PRIMARY_STEP: [existing.id]}
    if predecessors.unchanged:
        ids[WAIT_STEP] = [existing.id, *(rows.id for rows in predecessors.found)]
    wanted = {step.name: filled_in(step.sql, ids[step.name]) for step in job.steps if step.name in ids}
    return {row["step_name"] for row in existing.steps if (row["step_name"], row["command"]) in wanted.items()}


def write_starter(
    batch: Batch, existing: JobRows | None, job: JobDefinition, predecessors: Predecessors, owner: str | None
) -> bool:
    """Returns whether the starter that the job had is to go."""
    old = existing.starter if existing else None
    if not has_starter(job):
        return bool(old)
    if existing and old:
        same_owner = (owner or "").casefold() in ("", (existing.job["owner"] or "").casefold())
        # Otherwise it counts afresh: with one job fewer to wait for, old successes could start the job at once.
        if predecessors.unchanged and same_owner and is_intact(existing, [*followed_ids(existing)]):
            update_starter(batch, existing, old, job.name, job.after, [rows.id for rows in predecessors.found])
            if job.enabled:
                count_from_now(batch, existing)
            return False
        set_aside(batch, old)
    elif predecessors.owner_who_may_not_purge:
        refuse_one_too_many(batch, predecessors.owner_who_may_not_purge)
    add_starter(batch, job.name, job.after, predecessors.ids, owner or (existing.job["owner"] if existing else None))
    return bool(old)


def _resolve(catalog: Jobs, name: str, known_id: str | None) -> JobRows | None:
    found = catalog.by_name(name)
    return found.native if found else catalog.rows_of(known_id)


def _lookup(name: str, known_id: str) -> Lookup:
    """Asked again within the batch, as a script runs before its jobs have ids."""
    select = "(SELECT CONVERT(nvarchar(36), job_id) FROM msdb.dbo.sysjobs_view WHERE {})"
    by_name, by_id = select.format("name = ?"), select.format(f"job_id = '{UUID(known_id)}'")
    missing = (
        f"It follows the job '{name}', which is not on this server. Deploy that first. "
        "If another login owns it, this one needs SQLAgentReaderRole."
    )
    return Lookup(f"COALESCE({by_name}, {by_id})", (name,), missing)


def _refuse_cycle(client: Client, job: JobDefinition, existing: JobRows | None, level: list[JobRows]) -> None:
    """One that runs through other stacks, which no preview can see."""
    graph = {job.name: [job.name if existing and rows.id == existing.id else rows.job["name"] for rows in level]}
    while level := [
        rows for rows in level if rows.job["name"] not in graph and not (existing and rows.id == existing.id)
    ]:
        links = {rows.job["name"]: followed_ids(rows) for rows in level}
        pairs = {pair for each in links.values() for pair in each.items()}
        if not pairs:
            break
        catalog = level[0].catalog
        if not all(catalog.rows_of(job_id) for _, job_id in pairs):
            # One was made again under its name, and the walk on the server goes by ids.
            names, ids = zip(*pairs, strict=True)
            catalog = Jobs(client, Wanted(ids, names), with_predecessors=True)
        found = {pair: rows for pair in pairs if (rows := catalog.rows_of(pair[1]) or _resolve(catalog, *pair))}
        called = {
            pair: job.name if existing and rows.id == existing.id else rows.job["name"] for pair, rows in found.items()
        }
        graph |= {name: [called.get(pair, pair[0]) for pair in each.items()] for name, each in links.items()}
        level = list(found.values())
    if cycle := cycle_from(job.name, graph):
        raise DbJobsError(cycle_message(cycle))
