"""Changes a shared schedule under the jobs that use it. Pulumi updates those jobs afterwards."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.errors import DbJobsError, Refused, may_leave
from ..core.mark import Mark
from ..core.odbc import Row
from ..core.platform import Expected
from .catalog import Snapshot, is_part, part_tag
from .catch_up import note_stop
from .decoding import Decoder
from .define import numbered
from .history import check_idle
from .layout import JOBS, LINKS, SCHEDULES, is_enabled
from .native_timing import is_same_timing
from .notes import UNDECODED, Notes, note
from .schedule_rows import Slot, assign_rows, is_retimed, slot_notes, write_slot
from .specs import ScheduleDefinition
from .text import description_text, split_description
from .writer import Writer


def write_shared_schedule(
    writer: Writer, row: Row | None, desired: Expected[ScheduleDefinition], mark: Mark | None
) -> tuple[Row, dict[str, Any]]:
    """The row that carries the mark, and the notes to keep."""
    schedule, notes, snapshot = desired.definition, Notes(desired.tracked.memo, writer.snapshot.proofs), writer.snapshot
    if row and is_part(row):
        raise DbJobsError("the schedule of this name is part of another declaration; choose another name")
    description = writer.marked_description(schedule.description, mark, SCHEDULES)
    writer.check_fits(SCHEDULES, "description", description)
    timings = {numbered(schedule.name, index): entry["timing"] for index, entry in enumerate(schedule.schedule)}
    for name in timings:
        writer.check_fits(SCHEDULES, "name", name)
    first = Slot(schedule.name, timings.pop(schedule.name), row)
    if row and not notes.covers(SCHEDULES, row) and _holds_already(writer, row, first.timing):
        notes = Notes({**desired.tracked.memo, **note(SCHEDULES, row, {"timing": first.timing})})
    parts, spare = assign_rows(snapshot, timings, snapshot.parts(SCHEDULES, row) if row else [])
    slots = [first, *parts]
    passing = [
        slot.row
        for slot, entry in zip(slots, schedule.schedule, strict=True)
        if slot.row and is_retimed(slot, notes) and snapshot.is_over(entry)
    ]
    stopping = list(filter(is_enabled, _links_of_stack(snapshot, passing, mark)))
    leaving = _links_of_stack(snapshot, spare, mark)

    check_idle(writer.client, leaving)

    # Undoing restores the schedule, but scheduled jobs belong to their jobs.
    names = ", ".join(link["name"] for link in (*stopping, *leaving))
    with may_leave(names and f"To be sure that {names} still run, use `pulumi up --refresh`."):
        if row:
            writer.describe(SCHEDULES, row, description)
            first = first._replace(row=row | {"description": description})
        # Only a change that the jobs' own definitions show is followed by their update.
        if not all(notes.timing(each).startswith(UNDECODED) for each in passing):
            _mark_unfinished(writer, stopping)
        # A time may move to another of its schedules, which a job gets only with its own update.
        changing = [*spare, *(slot.row for slot in slots if slot.row and is_retimed(slot, notes))]
        if len(slots) > 1 or spare:
            note_stop(writer, (link for each in changing for link in snapshot.links(SCHEDULES, each)), notes)
        # ASE might start a job at once for a time that has passed.
        for link in stopping:
            writer.switch(link, on=False)
        writer.read_back()
        write_slot(writer, first, description, notes)
        writer.read_back()
        row = writer.current(SCHEDULES, schedule.name)
        for slot in parts:
            write_slot(writer, slot, part_tag(SCHEDULES, row), notes)
        writer.read_back()
        for link in leaving:
            writer.drop(LINKS, link)
        for part in spare:
            writer.drop(SCHEDULES, part)
        writer.read_back()
    return row, slot_notes(writer, slots)


def _holds_already(writer: Writer, row: Row, timing: str) -> bool:
    """Adopting leaves such a schedule's times untouched, under the jobs that run on it."""
    with suppress(Refused):
        return not timing.startswith(UNDECODED) and is_same_timing(
            Decoder(writer.scratch).timing(row), timing, writer.snapshot.now.date()
        )
    return False


def _links_of_stack(snapshot: Snapshot, schedules: list[Row], mark: Mark | None) -> list[Row]:
    """The scheduled jobs that a change to these schedules stops. Refuses to stop anyone else's."""
    links = [link for schedule in schedules for link in snapshot.links(SCHEDULES, schedule)]
    for link in links:
        theirs = split_description(snapshot.rows[JOBS].get(link["job"], {}).get("description"))[1]
        if not (theirs and mark and theirs.stack == mark.stack):
            raise DbJobsError(
                f"this change would stop the scheduled job '{link['name']}', which this stack does not manage; "
                "give that job another schedule first"
            )
    return links


def _mark_unfinished(writer: Writer, links: list[Row]) -> None:
    """Tells each job's update that no person stopped it."""
    # Read again, so as not to write over a hold placed since.
    now = writer.reread() if links else writer.snapshot
    for job in filter(None, map(now.rows[JOBS].get, {link["job"] for link in links})):
        description, mark = split_description(job["description"])
        if mark and all(map(is_enabled, now.links(JOBS, job))):
            writer.describe(JOBS, job, description_text(description, replace(mark, unfinished=True)))
