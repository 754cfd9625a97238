"""The statements that turn a job's cron entries into the desired ones. Pure."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from itertools import count

from ..core.compare import pair_up
from ..core.mark import Mark
from ..core.platform import Fields
from .catalog import Entry, named
from .checks import check_encoding
from .client import Statement, try_again_if
from .command import Command, body_for, split_steps
from .facts import Facts
from .names import entry_name, split_role
from .running import unless_running
from .specs import JobDefinition


def write_job(
    existing: list[Entry], job: JobDefinition, owner: str, mark: Mark | None, facts: Facts, zone: tzinfo
) -> list[Statement]:
    """The last statement selects the job's ids."""
    name, role = split_role(job.name)
    # SQL that has not changed stays as it is sent: a DO block differs in its timeout, and no preview would show that.
    kept = next((each.command.body for each in existing if split_steps(each.command.body, job.steps) == job.steps), "")
    body = kept or body_for(job.steps)
    databases = {want["database"] for want in job.schedule}
    in_ascii = facts.encoding != "UTF8" or not databases.isdisjoint(facts.other_encodings)
    command = str(Command(job.description, mark, body, bool(role), in_ascii))
    partners = _partners(existing, job, facts)
    names = _free_names(name, {entry.name or entry.job_name for entry in partners if entry})
    statements = check_encoding(body, databases - {entry.database for entry in existing if kept}, facts)
    statements += _guard(existing, name, owner) + _spare_runs(existing, interrupted(existing, job, facts), zone)
    statements += [_unschedule(entry) for entry in existing if entry not in partners]
    for want, entry in zip(job.schedule, partners, strict=True):
        # Only a superuser may name a role, even its own.
        username = None if owner == (entry.owner if entry else facts.role) else owner
        values = [want["cron"], command, want["database"], username, _is_active(job, want)]
        if entry is None:
            call = "SELECT cron.schedule_in_database(%s, %s, %s, %s, %s, %s)"
            statements.append(Statement(call, [next(names), *values]))
            continue
        if entry.job_name != name:
            statements.append(Statement("UPDATE cron.job SET jobname = %s WHERE jobid = %s", [next(names), entry.id]))
        # Scheduling the name again would not do: that never changes `active`.
        statements.append(Statement("SELECT cron.alter_job(%s, %s, %s, %s, %s, %s)", [entry.id, *values]))
    written = _of_job([entry for entry in partners if entry], name, owner)
    ids = f"SELECT jobid, extract(epoch FROM clock_timestamp())::float8 AS now FROM cron.job WHERE {written.sql}"
    return [*statements, Statement(f"{ids} ORDER BY jobid", written.values)]


def interrupted(existing: list[Entry], job: JobDefinition, facts: Facts) -> list[Entry]:
    """The entries that this write removes or switches.

    pg_cron drops the run of one that is removed or switched off. The query may go on, unknown to pg_cron, which would
    start another beside it once the entry is switched on.
    """
    partners = zip(job.schedule, _partners(existing, job, facts), strict=True)
    untouched = [entry for want, entry in partners if entry and entry.active == _is_active(job, want)]
    return [entry for entry in existing if entry not in untouched]


def set_mark(existing: list[Entry], mark: Mark) -> list[Statement]:
    return _guard(existing, existing[0].job_name, existing[0].owner) + [
        Statement(
            "SELECT cron.alter_job(%s, command := %s, active := %s)",
            [entry.id, str(replace(entry.command, mark=mark)), entry.active],
        )
        for entry in existing
    ]


def remove_job(existing: list[Entry], zone: tzinfo) -> list[Statement]:
    guard = _guard(existing, existing[0].job_name, existing[0].owner)
    return [*guard, *_spare_runs(existing, existing, zone), *map(_unschedule, existing)]


def _partners(existing: list[Entry], job: JobDefinition, facts: Facts) -> list[Entry | None]:
    """For each of the job's entries, the existing one that becomes it."""
    usable = [entry for entry in existing if facts.may_rename or entry.job_name == split_role(job.name)[0]]
    return pair_up(
        job.schedule,
        usable,
        lambda want, have: (want["cron"], want["database"]) == (have.cron, have.database),
        lambda want, have: want["database"] == have.database,
        lambda want, have: True,
    )[0]


def _is_active(job: JobDefinition, want: Fields) -> bool:
    return job.enabled and want.get("enabled", True)


def _unschedule(entry: Entry) -> Statement:
    return Statement("SELECT cron.unschedule(%s::bigint)", [entry.id])


def _free_names(job_name: str, taken: set[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := entry_name(job_name, number)) not in taken)


def _of_job(entries: list[Entry], name: str, owner: str) -> Statement:
    by_name = named(name)
    return Statement(
        f"jobid = ANY(%s::bigint[]) OR ({by_name.sql} AND username = %s)",
        [[entry.id for entry in entries], *by_name.values, owner],
    )


def _guard(existing: list[Entry], name: str, owner: str) -> list[Statement]:
    """Stops the transaction unless the entries are as we read them: scheduling a taken name overwrites it silently."""
    versions = " ".join(f"{entry.id}:{entry.version}" for entry in existing)
    present = _of_job(existing, name, owner)
    changed = Statement(
        "SELECT coalesce(string_agg(jobid || ':' || xmin::text, ' ' ORDER BY jobid), '') <> %s"
        f" FROM cron.job WHERE {present.sql}",
        [versions, *present.values],
    )
    return try_again_if(changed, "someone else is changing a job of this name")


def _spare_runs(existing: list[Entry], at_risk: list[Entry], zone: tzinfo) -> list[Statement]:
    """Takes the rows first, so that nothing waits between the last look at the runs and the commit.

    That also guards `unschedule`, which alone would delete a newer version of its row than the transaction sees.
    """
    if not at_risk:
        return []
    locks = [Statement("SELECT cron.alter_job(%s, active := %s)", [entry.id, entry.active]) for entry in existing]
    return locks + unless_running(at_risk, zone)
