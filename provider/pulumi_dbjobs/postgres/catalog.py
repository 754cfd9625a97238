"""Reads cron.job, and groups its entries into jobs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from ..core.errors import DbJobsError
from ..core.platform import Catalog, Found, Tracked, Wanted
from .client import Client, Statement
from .command import Command
from .facts import FACTS, Facts
from .names import NUMBER_AT_END, NUMBERED, entry_name, job_name_of, split_role, unnamed_id, with_role

_ENTRIES = """SELECT jobid AS id, xmin::text AS version, coalesce(jobname::text, '') AS name,
  schedule AS cron, command AS text, database, username AS owner, active FROM cron.job"""
NEVER_FIRES = "never fires on pg_cron 1.6; if the job should run, change that to '0 0 1 1 *'"


def named(job_name: str) -> Statement:
    """A condition for a job's entries, as ranges of the index on their names."""
    first = f"{job_name}{NUMBERED}0"
    # The last one depends on whether the collation puts the bracket before or after the digits.
    ranges = [first, entry_name(job_name, 9), first, entry_name(job_name, 999_999_999)]
    return Statement(
        "((jobname = %s OR jobname BETWEEN %s AND %s OR jobname BETWEEN %s AND %s)"
        " AND regexp_replace(jobname::text, %s, '') = %s)",
        [job_name, *ranges, NUMBER_AT_END, job_name],
    )


def _narrowed(wanted: Wanted) -> Statement:
    names = [split_role(name)[0] for name in wanted.names]
    ids = [*map(int, wanted.ids), *filter(None, map(unnamed_id, names))]
    conditions = [Statement("jobid = ANY(%s::bigint[])", [ids]), *map(named, names)]
    return Statement(
        f"{_ENTRIES} WHERE {' OR '.join(each.sql for each in conditions)}",
        [value for each in conditions for value in each.values],
    )


@dataclass(frozen=True)
class Entry:
    id: int
    version: str
    name: str
    cron: str
    text: str
    database: str
    owner: str
    active: bool
    release: tuple[int, ...]

    @property
    def never_fires(self) -> bool:
        """From 1.6, pg_cron gives these lines no month."""
        return self.release >= (1, 6) and self.cron.strip().lower() in ("@yearly", "@annually")

    @cached_property
    def command(self) -> Command:
        return Command.parse(self.text)

    @cached_property
    def job_name(self) -> str:
        return job_name_of(self.name, self.id)


class Entries(Catalog[list[Entry]]):
    def __init__(self, client: Client, wanted: Wanted | None) -> None:
        (facts,), rows = client.run(*FACTS, _narrowed(wanted) if wanted else Statement(_ENTRIES))
        self.facts = Facts(**facts)
        release = self.facts.release
        self._by_id = {str(row["id"]): Entry(**row, release=release) for row in rows}
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        self._nameless: list[Entry] = []
        really_named = {entry.name for entry in self._by_id.values()}
        for entry in self._by_id.values():
            # What we call an entry without a name never makes it part of a job that really has that name.
            shadowed = not entry.name and entry.job_name in really_named
            (self._nameless if shadowed else self._by_name[entry.job_name]).append(entry)

    def by_id(self, tracked: Tracked, name: str) -> Found[list[Entry]] | None:
        plain, _ = split_role(name)
        # Ids start again when the extension is reinstalled, so one alone proves nothing.
        entries = [
            entry
            for entry in filter(None, map(self._by_id.get, tracked.ids))
            if entry.job_name == plain or (entry.command.mark and entry.command.mark.is_held_by(tracked.token))
        ]
        if not entries:
            return None
        put_back = [entry for entry in self._by_name.get(plain, []) if entry.name and entry.owner == entries[0].owner]
        return _job({*entries, *put_back}, name)

    def has_id(self, id_: str) -> bool:
        return id_ in self._by_id

    def under_reused_id(self, tracked: Tracked) -> Found[list[Entry]] | None:
        entries = set(filter(None, map(self._by_id.get, tracked.ids)))
        return _job(entries, "") if entries else None

    def all_jobs(self) -> list[Found[list[Entry]]]:
        jobs = [_job({entry}, entry.job_name) for entry in self._nameless]
        for name, entries in self._by_name.items():
            by_role = defaultdict(set)
            for entry in entries:
                by_role[entry.owner].add(entry)
            jobs += [_job(own, with_role(name, role) if len(by_role) > 1 else name) for role, own in by_role.items()]
        return jobs

    def by_name(self, name: str) -> Found[list[Entry]] | None:
        plain, role = split_role(name)
        namesakes = self._by_name.get(plain, [])
        entries = [entry for entry in namesakes if (entry.owner == role if role else not entry.command.by_role)]
        marked = [entry for entry in entries if entry.command.mark]
        own = [entry for entry in entries if entry.owner == self.facts.role]
        owners = {entry.owner for entry in marked or own or entries}
        if len(owners) > 1:
            raise DbJobsError(
                f"the roles {', '.join(sorted(owners))} each have a job of this name; "
                f"say which is meant, as in `name: {with_role(name, min(owners))}`"
            )
        return _job({entry for entry in entries if entry.owner in owners}, name) if owners else None


def _job(entries: set[Entry], expected_name: str) -> Found[list[Entry]]:
    ordered = sorted(entries, key=lambda entry: entry.id)
    marks = {entry.command.mark for entry in ordered}
    plain, _ = split_role(expected_name)
    return Found(
        ids=tuple(str(entry.id) for entry in ordered),
        name=next((entry.job_name for entry in ordered if entry.job_name != plain), expected_name),
        mark=marks.pop() if len(marks) == 1 else None,
        native=ordered,
    )
