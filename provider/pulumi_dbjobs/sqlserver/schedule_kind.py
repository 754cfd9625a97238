"""A shared schedule's place in the life cycle. Its id is the family of its rows' uids."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from uuid import UUID

from ..core.errors import DbJobsError
from ..core.mark import Mark, stack_digest
from ..core.odbc import having
from ..core.platform import Catalog, Expected, Found, Kind, Tracked, Tracking, Wanted
from ..core.specs import NamedSchedule
from ..core.validation import Invalid
from .batch import JOB, SCHEDULE, Batch, Variable
from .catalog import FAMILY, SCHEDULES_QUERY, any_of, families_among
from .client import Client, ServerError
from .facts import FACTS_QUERY, Facts
from .limits import schedule_refusals
from .removals import detach
from .schedule_rows import (
    FAMILY_LENGTH,
    PRIVATE_TAG,
    SHARED_TAG,
    ScheduleRow,
    columns_of,
    define_entries,
    lock_rows,
    new_uid,
    observe_entries,
    pair_rows,
    update_row,
)
from .server import Server
from .specs import ScheduleDefinition

_STILL_ATTACHED = 14372

Rows = list[ScheduleRow]


@dataclass
class Schedules(Catalog[Rows]):
    facts: Facts
    families: dict[str, Rows]

    def by_id(self, tracked: Tracked, name: str) -> Found[Rows] | None:
        return self._found(tracked.ids[0]) if tracked.ids[0] in self.families else None

    def made_by(self, stack: str, name: str) -> Found[Rows] | None:
        return next((each for each in reversed(self._named(name)) if each.stack_digest == stack_digest(stack)), None)

    def _found(self, family: str) -> Found[Rows]:
        rows, digest = self.families[family], family.split("-")[1].lower() if family.startswith(SHARED_TAG) else None
        return Found((family,), rows[0].name, None, rows, digest)

    def _named(self, name: str) -> list[Found[Rows]]:
        return [
            self._found(family)
            for family, rows in self.families.items()
            if self.facts.fold(rows[0].name) == self.facts.fold(name) and not family.startswith(PRIVATE_TAG)
        ]

    def by_name(self, name: str) -> Found[Rows] | None:
        found = self._named(name)
        if len(found) > 1:
            raise DbJobsError(f"{len(found)} schedules have this name; rename all but the one to adopt")
        return found[0] if found else None


class ScheduleKind(Kind[ScheduleDefinition, Rows]):
    definition = ScheduleDefinition
    tracking = Tracking.ID

    def define(self, spec: NamedSchedule, server: Server, stack: str) -> ScheduleDefinition:
        entries = define_entries(spec, spec.server_name, server)
        if refusals := list(schedule_refusals(entries, server.likely_hosting)):
            raise Invalid(refusals)
        return ScheduleDefinition(name=spec.server_name, schedule=entries)

    def fetch(self, client: Client, wanted: Wanted | None) -> Schedules:
        condition, values = any_of((FAMILY, wanted.ids), ("name", wanted.names)) if wanted else ("1 = 1", [])
        rows = client.query(FACTS_QUERY + SCHEDULES_QUERY.format(condition=condition), values)
        facts = Facts.among(rows)
        return Schedules(facts, families_among(rows, facts.time_reached(client.server)))

    def observe(self, found: Found[Rows], expected: Expected[ScheduleDefinition]) -> ScheduleDefinition:
        return ScheduleDefinition(name=found.name, schedule=observe_entries(found.native, expected.definition.schedule))

    def write(
        self,
        client: Client,
        catalog: Schedules,
        existing: Found[Rows] | None,
        desired: Expected[ScheduleDefinition],
        mark: Mark | None,
    ) -> Tracked:
        entries, rows = desired.definition.schedule, existing.native if existing else []
        catalog.facts.check(client.server)
        if refusals := list(schedule_refusals(entries, catalog.facts.hosting)):
            raise Invalid(refusals)
        if not any(row.enabled for row in rows) and any(entry.get("enabled") is False for entry in entries):
            # To its users it is one schedule, so a new time must not bring it back to life.
            entries = [entry | {"enabled": False} for entry in entries]
        # Derived from the token, so that a retry after a lost reply overwrites the same rows.
        tag = _tag(mark)
        family = existing.ids[0] if existing else new_uid(tag, str(mark))[:FAMILY_LENGTH]
        taken = {row.uid for row in rows}
        uids = (uid for number in count() if (uid := f"{family}{number:04X}") not in taken)
        partners, left = pair_rows(entries, rows, rows)
        job_ids = _jobs_using(client, rows[0]) if rows and None in partners else []
        if not existing:
            earlier = _left_by_earlier_attempts(client, catalog, tag, desired.definition)
            # Rows of this very family are overwritten, and only the rest are deleted.
            left = [row for row in earlier if row.family != family]
        batch = Batch()
        lock_rows(batch, rows)
        for entry, partner in zip(entries, partners, strict=True):
            if partner:
                update_row(batch, partner, entry)
                continue
            columns = columns_of(entry, catalog.facts.time_reached(client.server))
            batch.add("SET @schedule = NULL;")
            batch.call(
                "sp_add_schedule",
                schedule_name=entry["name"],
                schedule_uid=next(uids),
                **columns,
                schedule_id=SCHEDULE.output,
            )
            for job in _each_job(batch, job_ids):
                batch.call("sp_attach_schedule", job_id=job, schedule_id=SCHEDULE)
        for row in left:
            # Deleting with force would detach too, but would not tell target servers.
            for job in _each_job(batch, _jobs_using(client, row)):
                detach(batch, job, row.id)
            batch.call("sp_delete_schedule", schedule_id=row.id)
        client.run(batch)
        return Tracked(desired.tracked.token, (family,))

    def remove(self, client: Client, existing: Found[Rows], last: Expected[ScheduleDefinition]) -> str | None:
        batch = Batch()
        for row in existing.native:
            batch.call("sp_delete_schedule", schedule_id=row.id)
        try:
            client.run(batch)
        except ServerError as error:
            if error.number != _STILL_ATTACHED:
                raise
            return "jobs still use it"
        return None


def _tag(mark: Mark | None) -> str:
    """How the uids begin that one resource of one stack makes."""
    tag = f"{SHARED_TAG}-{stack_digest(mark.stack if mark else '')}"
    identity = mark.holders[-1].identity if mark and mark.holders else "0" * 8
    return f"{tag}-{identity[:4]}-{identity[4:]}".upper()


def _left_by_earlier_attempts(client: Client, catalog: Schedules, tag: str, schedule: ScheduleDefinition) -> Rows:
    """A create that never reached the state leaves the same schedule behind, with no job."""
    return [
        row
        for family, rows in catalog.families.items()
        if family.startswith(tag) and observe_entries(rows, schedule.schedule) == schedule.schedule
        if not any(_jobs_using(client, each) for each in rows)
        for row in rows
    ]


def _jobs_using(client: Client, row: ScheduleRow) -> list[str]:
    rows = client.query(f"EXEC msdb.dbo.sp_help_jobs_in_schedule @schedule_id = {int(row.id)};")
    return [str(job["job_id"]) for job in having("job_id", rows)]


def _each_job(batch: Batch, job_ids: list[str]) -> Iterator[Variable]:
    for job_id in job_ids:
        # A literal, since a schedule may have more jobs than a batch may have parameters.
        batch.add(f"SET @job = '{UUID(job_id)}';")
        yield JOB
