"""Which of a job's schedules and scheduled jobs can serve a new definition, and which are left over. Pure."""

from typing import NamedTuple

from ..core.compare import pair_up
from ..core.odbc import Row
from ..core.platform import Fields
from .catalog import Snapshot
from .define import link_settings, schedule_name
from .layout import JOBS, LINKS, SCHEDULES
from .notes import Notes
from .observe import minutes, placement
from .schedule_rows import Slot, assign_rows
from .specs import JobDefinition


class Match(NamedTuple):
    slots: list[Slot]
    spare_schedules: list[Row]
    links: list[Row | None]
    """For each entry in the job's `schedule`."""
    spare_links: list[Row]


def match_rows(snapshot: Snapshot, row: Row | None, job: JobDefinition, notes: Notes) -> Match:
    timings = {schedule_name(job.name, entry): entry["timing"] for entry in job.schedule if "timing" in entry}
    slots, spare_schedules = assign_rows(snapshot, timings, snapshot.parts(JOBS, row) if row else [])

    def can_serve(entry: Fields, link: Row) -> bool:
        name = schedule_name(job.name, entry)
        schedule = next((slot.row for slot in slots if slot.name == name), snapshot.named(SCHEDULES, name))
        if not schedule or schedule["id"] != link["schedule"]:
            return False
        # How a flag is switched off is unconfirmed, so a scheduled job that loses one is made anew.
        had, wanted = notes.written(LINKS, link, "properties"), link_settings(job, entry)["properties"]
        if had and not set(had.split(":")) <= set(wanted.split(":")):
            return False
        return placement(link, notes, job, snapshot) == {
            key: entry[key] for key in ("server", "properties") if key in entry
        }

    return Match(slots, spare_schedules, *pair_up(job.schedule, snapshot.links(JOBS, row) if row else [], can_serve))


def could_end_a_run(snapshot: Snapshot, row: Row, job: JobDefinition, notes: Notes) -> bool:
    """By dropping its scheduled job, or by a shorter timeout, which may apply to a run that has begun."""
    match = match_rows(snapshot, row, job, notes)
    timeouts = [(minutes(JOBS, row, notes), job.timeout)] + [
        (minutes(LINKS, link, notes) or minutes(JOBS, row, notes), link_settings(job, entry)["timeout"])
        for entry, link in zip(job.schedule, match.links, strict=True)
        if link
    ]
    return bool(match.spare_links) or any(
        isinstance(new, int) and not (isinstance(old, int) and old <= new) for old, new in timeouts
    )
