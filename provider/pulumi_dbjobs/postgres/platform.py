"""pg_cron's place in the life cycle."""

from functools import lru_cache

from ..core.compare import SUMMARY, in_order_of, pair_up
from ..core.errors import DbJobsError, Refused
from ..core.mark import Mark
from ..core.platform import Declarable, Expected, Fields, Found, Kind, Platform, Tracked, Wanted
from ..core.specs import NamedSchedule
from . import runs, statements
from .catalog import Entries, Entry
from .checks import check_role, check_version
from .client import Client
from .command import join_steps, split_steps
from .define import define_job, entry, in_words
from .schedules import CLOCK_CHANGE, caveat, from_cron, to_cron
from .specs import Job, JobDefinition, Server, TargetGroup


class JobKind(Kind[JobDefinition, list[Entry]]):
    definition = JobDefinition

    def define(self, spec: Job, server: Server, stack: str) -> JobDefinition:
        return define_job(spec, server)

    def fold(self, name: str) -> str:
        return name

    def fetch(self, client: Client, wanted: Wanted | None) -> Entries:
        return Entries(client, wanted)

    def observe(self, found: Found[list[Entry]], expected: Expected[JobDefinition]) -> JobDefinition:
        entries, job = found.native, expected.definition
        commands = [(each.command.description, split_steps(each.command.body, job.steps)) for each in entries]
        description, steps = next((each for each in commands if each != (job.description, job.steps)), commands[0])
        owner = job.owner or expected.tracked.memo.get("owner", entries[0].owner)
        expects_a_run = job.enabled and any(want.get("enabled", True) for want in job.schedule)
        enabled = any(each.active for each in entries) or (job.enabled and not expects_a_run)
        return JobDefinition(
            name=found.name,
            description=description,
            enabled=enabled,
            owner=next((each.owner for each in entries if each.owner != owner), job.owner),
            steps=steps,
            schedule=_observe_schedule(entries, job.schedule, enabled),
        )

    def write(
        self,
        client: Client,
        catalog: Entries,
        existing: Found[list[Entry]] | None,
        desired: Expected[JobDefinition],
        mark: Mark | None,
    ) -> Tracked:
        job, entries = desired.definition, existing.native if existing else []
        catalog.facts.check_clock(client.server)
        check_version(job, catalog.facts)
        # The same id on another server is another job.
        if any(not (each.name or each.command.mark or each.text == join_steps(job.steps)) for each in entries):
            raise DbJobsError(
                "the entry with this id has no name and another command, so it may be another job. "
                "Import it again if it is the same one; or else give this job another `name`."
            )
        owner = job.owner or desired.tracked.memo.get("owner") or (entries[0].owner if entries else catalog.facts.role)
        check_role(catalog, existing, desired, owner)
        zone = client.server.zone
        rows = client.run(
            *statements.write_job(entries, _as_written(entries, desired), owner, mark, catalog.facts, zone)
        )[-1]
        ids = [row["jobid"] for row in rows]
        memo = runs.remembering(desired.tracked, catalog, entries, ids, rows[0]["now"])
        return Tracked(desired.tracked.token, tuple(map(str, ids)), memo | ({} if job.owner else {"owner": owner}))

    def ends_a_run(self, catalog: Entries, existing: Found[list[Entry]], desired: Expected[JobDefinition]) -> bool:
        return bool(statements.interrupted(existing.native, _as_written(existing.native, desired), catalog.facts))

    def set_mark(self, client: Client, existing: Found[list[Entry]], mark: Mark) -> None:
        client.run(*statements.set_mark(existing.native, mark))

    def remove(self, client: Client, existing: Found[list[Entry]], last: Expected[JobDefinition]) -> None:
        client.run(*statements.remove_job(existing.native, client.server.zone))

    def confirm_gone(self, client: Client, catalog: Entries, last: Expected[JobDefinition]) -> None:
        owner = last.definition.owner or last.tracked.memo.get("owner")
        if catalog.facts.sees_only_own and owner != catalog.facts.role:
            raise DbJobsError(
                f"it belongs to the role {owner}, whose jobs {catalog.facts.role} cannot see. "
                f"Deploy as {owner} or as a superuser."
            )


def _as_written(entries: list[Entry], desired: Expected[JobDefinition]) -> JobDefinition:
    """Adopting leaves a line as it is: versions of pg_cron differ in what they make of some, such as `@yearly`."""
    job = desired.definition
    if desired.tracked.ids or not entries:
        return job
    lines = {_meaning(each.cron): each.cron for each in entries if not each.never_fires}
    schedule = [want | {"cron": lines.get(_meaning(want["cron"]), want["cron"])} for want in job.schedule]
    return job.model_copy(update={"schedule": schedule})


def _observe_schedule(entries: list[Entry], expected: list[Fields], job_enabled: bool) -> list[Fields]:
    words = {want["cron"]: want[SUMMARY] for want in expected}
    live = []
    for each in entries:
        line = each.cron
        if line not in words and not each.never_fires:
            line = next((wanted for wanted in words if _meaning(wanted) == _meaning(line)), line)
        summary = "Never" if each.never_fires else words.get(line) or in_words(line)
        live.append(entry(line, summary, each.database, each.active or not job_enabled))
    if not job_enabled:
        # With every entry off, the server cannot tell which schedules are off in their own right.
        partners, _ = pair_up(
            live, expected, lambda have, want: (have["cron"], have["database"]) == (want["cron"], want["database"])
        )
        live = [partner or have for have, partner in zip(live, partners, strict=True)]
    return in_order_of(expected, live)


@lru_cache(maxsize=4096)
def _meaning(line: str) -> tuple[str, ...]:
    try:
        return tuple(to_cron(from_cron(line)))
    except Refused:
        return (line,)


PLATFORM = Platform(
    name="postgres",
    title="pg_cron",
    server=Server,
    declarables=(
        Declarable("Schedule", "schedules", NamedSchedule),
        Declarable("TargetGroup", "targetGroups", TargetGroup),
        JobKind("Job", "jobs", Job),
    ),
    connect=Client,
    clock_change=CLOCK_CHANGE,
    caveat=caveat,
)
