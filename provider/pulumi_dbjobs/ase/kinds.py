"""The place of jobs and shared schedules in the life cycle."""

from abc import abstractmethod
from typing import Any, ClassVar

from ..core.errors import DbJobsError, may_leave
from ..core.late_holds import keeping_holds
from ..core.mark import Mark
from ..core.odbc import Row
from ..core.platform import DefinitionT, Expected, Found, Kind, Tracked, Wanted
from .catalog import Native, Snapshot
from .catch_up import forget_stop
from .client import Client
from .define import define_job, define_schedule, shared_schedules
from .history import check_idle
from .job_writer import JobWriter, drop_own_schedules
from .layout import JOBS, LINKS, SCHEDULES, Table
from .matching import could_end_a_run
from .notes import LOGIN, Notes, digest
from .observe import observe_job, timing_entry
from .proving import prove
from .shared_schedule import write_shared_schedule
from .specs import Job, JobDefinition, ScheduleDefinition, Server, SharedSchedule
from .text import split_description
from .writer import Writer, writer_for


class _MarkedKind(Kind[DefinitionT, Native]):
    table: ClassVar[Table]
    atomic = False

    @abstractmethod
    def _write(
        self, writer: Writer, row: Row | None, desired: Expected[DefinitionT], mark: Mark | None
    ) -> tuple[Row, dict[str, Any]]:
        """The object's row, and the notes to keep."""

    def fetch(self, client: Client, wanted: Wanted | None) -> Snapshot:
        return Snapshot(client, self.table, wanted)

    def write(
        self,
        client: Client,
        catalog: Snapshot,
        existing: Found[Native] | None,
        desired: Expected[DefinitionT],
        mark: Mark | None,
    ) -> Tracked:
        desired, mark = keeping_holds(existing, desired, mark)
        names = (desired.definition.name, *shared_schedules(desired.definition))
        writer = Writer(client, catalog, Wanted(existing.ids if existing else (), names))
        writer.check_clock()
        row, memo = self._write(writer, existing.native.row if existing else None, desired, mark)
        return Tracked(desired.tracked.token, (str(row["id"]),), memo | {LOGIN: digest(client.login)})

    def set_mark(self, client: Client, existing: Found[Native], mark: Mark) -> None:
        writer, row = writer_for(client, existing), existing.native.row
        description = split_description(row["description"])[0]
        writer.describe(self.table, row, writer.marked_description(description, mark, self.table))
        writer.read_back()

    def decode(self, client: Client, found: Found[Native]) -> None:
        prove(writer_for(client, found).scratch, found.native)

    def confirm_gone(self, client: Client, catalog: Snapshot, last: Expected[DefinitionT]) -> None:
        if last.tracked.memo.get(LOGIN) not in (None, digest(client.login)) and not client.is_admin:
            raise DbJobsError(
                f"it was deployed by another login, whose {self.noun}s may be hidden from {client.login}. "
                "Deploy as that login, or with js_admin_role."
            )


class JobKind(_MarkedKind[JobDefinition]):
    definition = JobDefinition
    table = JOBS

    def define(self, spec: Job, server: Server, stack: str) -> JobDefinition:
        return define_job(spec, server)

    def observe(self, found: Found[Native], expected: Expected[JobDefinition]) -> JobDefinition:
        return observe_job(found.native, expected)

    def _write(
        self, writer: Writer, row: Row | None, desired: Expected[JobDefinition], mark: Mark | None
    ) -> tuple[Row, dict[str, Any]]:
        return JobWriter(writer, row, desired, mark).write()

    def ends_a_run(self, catalog: Snapshot, existing: Found[Native], desired: Expected[JobDefinition]) -> bool:
        row, snapshot = existing.native.row, existing.native.snapshot
        return could_end_a_run(snapshot, row, desired.definition, Notes(desired.tracked.memo, snapshot.proofs))

    def remove(self, client: Client, existing: Found[Native], last: Expected[JobDefinition]) -> None:
        writer, job = writer_for(client, existing), existing.native.row
        links = writer.snapshot.links(JOBS, job)
        check_idle(client, links)
        with may_leave("It may be left disabled and half deleted until the next `pulumi up`."):
            # With all of them off first, a failure leaves no job that runs on only some of its schedules.
            for link in links:
                writer.switch(link, on=False)
            writer.read_back()
            check_idle(client, links)
            for link in links:
                writer.drop(LINKS, link)
            drop_own_schedules(writer, job, writer.snapshot.parts(JOBS, job))
            writer.drop_overflow(writer.snapshot.overflow(job))
            # The job goes last: its mark lets another attempt finish the work.
            writer.drop(JOBS, job)
            writer.read_back()
        forget_stop(writer, job)


class ScheduleKind(_MarkedKind[ScheduleDefinition]):
    """The first of its schedules on the server carries the mark, and any others are tagged as parts of that one."""

    definition = ScheduleDefinition
    table = SCHEDULES

    def define(self, spec: SharedSchedule, server: Server, stack: str) -> ScheduleDefinition:
        return define_schedule(spec, server)

    def observe(self, found: Found[Native], expected: Expected[ScheduleDefinition]) -> ScheduleDefinition:
        snapshot, first = found.native.snapshot, found.native.row
        notes = Notes(expected.tracked.memo, snapshot.proofs)
        parts = sorted(snapshot.parts(SCHEDULES, first), key=lambda row: (len(row["name"]), row["name"]))
        return ScheduleDefinition(
            name=found.name,
            description=split_description(first["description"])[0],
            schedule=[timing_entry(row, notes, expected.definition.schedule, snapshot) for row in (first, *parts)],
        )

    def _write(
        self, writer: Writer, row: Row | None, desired: Expected[ScheduleDefinition], mark: Mark | None
    ) -> tuple[Row, dict[str, Any]]:
        return write_shared_schedule(writer, row, desired, mark)

    def remove(self, client: Client, existing: Found[Native], last: Expected[ScheduleDefinition]) -> str | None:
        writer, first = writer_for(client, existing), existing.native.row
        rows = [*writer.snapshot.parts(SCHEDULES, first), first]
        if any(writer.snapshot.links(SCHEDULES, row) for row in rows):
            return "jobs still use it"
        with may_leave("It may be left half deleted until the next `pulumi up`."):
            for row in rows:
                writer.drop(SCHEDULES, row)
            writer.read_back()
        return None
