"""Changes a job without transactions: switch off, change, read back, and only then switch on.

A scheduled job is live from its creation, so one is created only when it should run, and after everything else.
"""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from ..core.compare import pair_up
from ..core.errors import DbJobsError, may_leave
from ..core.late_holds import check_no_new_hold
from ..core.mark import Mark
from ..core.odbc import Row
from ..core.platform import Expected, Fields
from ..core.text import suggest
from .catalog import part_tag
from .catch_up import catch_up, note_stop
from .define import link_settings, own_settings, schedule_name
from .history import History, check_idle, ids_of
from .layout import JOBS, LINKS, NO_LOG, SCHEDULES, is_enabled
from .matching import match_rows
from .notes import LIVE_SINCE, SWITCHED_ON, UNDECODED, Notes, digest, note, pairing
from .observe import flags, minutes, should_be_live
from .schedule_rows import is_retimed, slot_notes, write_slot
from .specs import JobDefinition
from .text import PARTIAL, description_text, option, split_description
from .writer import Writer

QUEUE_PAUSES_SECONDS = (1, 2, 4, 8)


@dataclass(frozen=True)
class _Link:
    """A scheduled job that is declared."""

    settings: Fields
    schedule_name: str
    live: bool
    lapsed: bool
    """Its time has passed, and its switch can stay as it is."""
    row: Row | None

    @property
    def name(self) -> str:
        return str(self.settings["name"])


class JobWriter:
    """Making one refuses whatever can be known to fail, and writes nothing."""

    def __init__(self, writer: Writer, row: Row | None, desired: Expected[JobDefinition], mark: Mark | None) -> None:
        job, snapshot = desired.definition, writer.snapshot
        self._writer, self._row, self._job, self._mark = writer, row, job, mark
        self._notes = Notes(desired.tracked.memo, snapshot.proofs)
        self._description = writer.marked_description(job.description, mark)
        writer.check_fits(JOBS, "name", job.name)
        if mark and not (row and split_description(row["description"])[0] == job.description):
            # With room for a hold, the column always shows the whole description and that the job is held.
            writer.check_fits(JOBS, "description", description_text(job.description, mark.with_shortest_hold()))
        sql = job.steps[0].sql
        same_command = row and writer.holds_command(row, job.database, sql)
        self._pieces = [] if same_command else writer.command_pieces(job.database, sql)
        self._slots, self._spare_schedules, partners, self._spare_links = match_rows(snapshot, row, job, self._notes)
        for slot in self._slots:
            writer.check_fits(SCHEDULES, "name", slot.name)
        self._links = [self._plan_link(entry, link) for entry, link in zip(job.schedule, partners, strict=True)]

    def write(self) -> tuple[Row, dict[str, Any]]:
        """The job's row, and the notes to keep."""
        self._check()
        self._switch_off()
        self._write_definition()
        self._switch_on()
        writer = self._writer
        row = writer.current(JOBS, self._job.name)
        self._finish(row)
        memo = note(JOBS, row, {"timeout": self._job.timeout, "properties": self._job.properties})
        memo |= slot_notes(writer, self._slots)
        memo[SWITCHED_ON] = [
            pairing(writer.snapshot.named(SCHEDULES, link.schedule_name), link.settings["server"])
            for link, entry in zip(self._links, self._job.schedule, strict=True)
            if entry.get("enabled", True)
        ]
        rows, _ = pair_up(
            self._links,
            writer.snapshot.links(JOBS, row),
            lambda link, made: bool(link.row and link.row["id"] == made["id"]),
            lambda link, made: writer.snapshot.is_link_for(
                made, link.settings, writer.snapshot.named(SCHEDULES, link.schedule_name)
            ),
        )
        wanted, lapsed = [], []
        for link, entry, made in zip(self._links, self._job.schedule, rows, strict=True):
            if made:
                written = {key: link.settings[key] for key in ("timeout", "properties")}
                memo |= note(LINKS, made, written | {"server": digest(link.settings["server"])})
                wanted += [made] if self._job.enabled and entry.get("enabled", True) else []
                lapsed += [] if link.live else [made["id"]]
        if any(link.live and self._is_new_to_scheduler(link) for link in self._links):
            memo[LIVE_SINCE] = writer.snapshot.now.isoformat()
        elif since := self._notes.live_since:
            memo[LIVE_SINCE] = since.isoformat()
        # Without a log, nothing tells whether ASE has made up for the run by itself.
        catch_up(writer, row, [] if NO_LOG in self._job.properties.split(":") else wanted, lapsed, Notes(memo))
        return row, memo

    def _is_new_to_scheduler(self, link: _Link) -> bool:
        return not (link.row and is_enabled(link.row)) or any(is_retimed(slot, self._notes) for slot in self._slots)

    def _check_no_new_hold(self, row: Row) -> None:
        fresh = self._writer.reread().rows[JOBS].get(row["id"], row)
        check_no_new_hold(split_description(fresh["description"])[1], self._mark)

    def _check(self) -> None:
        """What only the server can tell, before the first change."""
        check_idle(self._writer.client, self._spare_links)
        if self._row and self._pieces and self._writer.snapshot.command(self._row):
            self._writer.scratch.try_replacing_sql()

    def _plan_link(self, entry: Fields, row: Row | None) -> _Link:
        writer, snapshot, server = self._writer, self._writer.snapshot, entry.get("server")
        settings, live = link_settings(self._job, entry), should_be_live(self._job, entry, snapshot)
        # Undoing an adoption leaves the names that the DBA gave.
        if row and not self._mark:
            settings["name"] = row["name"]
        writer.check_fits(LINKS, "name", settings["name"])
        if row is None and live and "uses" in entry:
            writer.current(SCHEDULES, entry["uses"])
        if row is None and server and server not in snapshot.servers:
            raise DbJobsError(
                f"the target server '{server}' is not in sysservers{suggest(server, snapshot.servers).rstrip('?')}. "
                "A new one needs sp_addserver, and a login through sp_addexternlogin."
            )
        # One that was made by hand is left as it is on adoption. A shared schedule switches off what it outdates.
        lapsed = not live and self._job.enabled and entry.get("enabled", True) and bool(own_settings(self._job, entry))
        return _Link(settings, schedule_name(self._job.name, entry), live, lapsed, row)

    def _switch_off(self) -> None:
        writer, job = self._writer, self._job
        unsafe_to_run = bool(self._pieces) or any(is_retimed(slot, self._notes) for slot in self._slots)
        to_switch_on = any(
            link.live and (unsafe_to_run or not (link.row and is_enabled(link.row))) for link in self._links
        )
        # After a kill, `unfinished` would also switch on one that a person had switched off.
        some_stay_off = any(link.row and not link.live and not is_enabled(link.row) for link in self._links)
        description = self._description
        if self._mark and (self._row is None or (to_switch_on and not some_stay_off)):
            description = description_text(job.description, replace(self._mark, unfinished=True))
        elif self._mark and self._pieces:
            description = description_text(f"{PARTIAL} {job.description}".rstrip(), self._mark)
        if self._row is None:
            properties = [option(JOBS.flags_key, job.properties)] if job.properties else []
            writer.create(JOBS, job.name, writer.short_form(description), *properties)
        else:
            self._check_no_new_hold(self._row)
            writer.describe(JOBS, self._row, description)
            stopping = [
                link.row for link in self._links if link.row and (unsafe_to_run or not (link.live or link.lapsed))
            ]
            note_stop(writer, (*stopping, *self._spare_links), self._notes)
            for link in (*stopping, *self._spare_links):
                writer.switch(link, on=False)
        writer.read_back()
        check_idle(writer.client, self._spare_links)

    def _write_definition(self) -> None:
        writer, job = self._writer, self._job
        row = self._row or writer.current(JOBS, job.name)
        writer.rename(JOBS, row, job.name)
        if self._pieces:
            self._wait_for_queued_runs(row)
            writer.set_command(row, self._pieces)
        self._write_timeouts(row)
        self._write_flags()
        for slot in self._slots:
            write_slot(writer, slot, part_tag(JOBS, row), self._notes)
        for kept in self._links:
            if kept.row:
                writer.rename(LINKS, kept.row, kept.name)
        writer.read_back()

    def _wait_for_queued_runs(self, row: Row) -> None:
        """A run that was queued before the switch may not have read its SQL yet."""
        links, pauses = ids_of(self._writer.snapshot.links(JOBS, row)), list(QUEUE_PAUSES_SECONDS)
        while History(self._writer.client).is_about_to_run(links):
            if not pauses:
                raise DbJobsError(
                    "a run is queued or starting, and could get half of the new SQL; "
                    "deploy once it has begun, or end it with `dbjobs stop`"
                )
            time.sleep(pauses.pop(0))

    def _write_timeouts(self, row: Row) -> None:
        rows = [(JOBS, row, self._job.timeout)]
        for link, entry in zip(self._links, self._job.schedule, strict=True):
            own = own_settings(self._job, entry)
            # It may have copied the job's timeout instead of following it. One made by hand without any stays so.
            if link.row and (not own or "timeout" in own or link.row["timeout"]):
                rows.append((LINKS, link.row, link.settings["timeout"]))
        held = [minutes(table, each, self._notes) for table, each, _ in rows]
        for (table, each, wanted), before in zip(rows, held, strict=True):
            # One that was set by hand and is to stay cannot be copied, as its unit is unknown.
            if before != wanted and not (isinstance(wanted, str) and wanted in held):
                must_change = isinstance(before, int) and bool(each["timeout"])
                self._writer.set_timeout(table, each, wanted, must_change=must_change)

    def _write_flags(self) -> None:
        links = [(LINKS, link.row, link.settings["properties"]) for link in self._links]
        for table, row, wanted in ((JOBS, self._row, self._job.properties), *links):
            if row and wanted and wanted != flags(table, row, self._notes):
                if wanted.startswith(UNDECODED):
                    raise DbJobsError(f"the properties of '{row['name']}' cannot be put back: they were {wanted}")
                self._writer.set_flags(table, row, wanted)

    def _switch_on(self) -> None:
        writer = self._writer
        row = writer.current(JOBS, self._job.name)
        self._check_no_new_hold(row)
        for link in self._links:
            if link.live and link.row is None:
                schedule = writer.current(SCHEDULES, link.schedule_name)
                writer.create_link(link.settings, row, schedule)
        for link in self._links:
            if link.live and link.row:
                writer.switch(writer.snapshot.rows[LINKS].get(link.row["id"], link.row), on=True)
        writer.read_back()

    def _finish(self, row: Row) -> None:
        """Spares go last, so that an earlier failure finds them there to switch on again, with their history.

        Until they are gone the mark stays `unfinished`, or another attempt would take them for disabled by a person.
        """
        left = "It has its new definition. Its old schedules are disabled or gone; run `pulumi up` again to finish."
        with may_leave(left, can_be_undone=False) if self._spare_links or self._spare_schedules else nullcontext():
            for link in self._spare_links:
                self._writer.drop(LINKS, link)
            drop_own_schedules(self._writer, row, self._spare_schedules)
            self._check_no_new_hold(row)
            self._writer.describe(JOBS, row, self._description)
            self._writer.read_back()


def drop_own_schedules(writer: Writer, job: Row, schedules: list[Row]) -> None:
    """One that somebody gave to another job stays."""
    for schedule in schedules:
        if all(link["job"] == job["id"] for link in writer.snapshot.links(SCHEDULES, schedule)):
            writer.drop(SCHEDULES, schedule)
