"""Puts a job on hold, or lifts that, and changes nothing else."""

from ..core.mark import Mark
from ..core.odbc import Row
from ..core.platform import Expected
from .catalog import Native
from .define import link_settings, schedule_name
from .layout import JOBS, SCHEDULES
from .notes import SWITCHED_ON, Notes, pairing
from .observe import placement
from .specs import JobDefinition
from .text import check_whole, split_description
from .writer import Writer


def switch_job(writer: Writer, native: Native, expected: Expected[JobDefinition], mark: Mark, enabled: bool) -> None:
    row = native.row
    if enabled:
        check_whole(row["description"])
        _switch_on(writer, row, expected)
    else:
        for link in writer.snapshot.links(JOBS, row):
            writer.switch(link, on=False)
    writer.describe(JOBS, row, writer.marked_description(split_description(row["description"])[0], mark))
    writer.read_back()


def _switch_on(writer: Writer, row: Row, expected: Expected[JobDefinition]) -> None:
    """Only what both the files and the last deployment have. Without the state, only what is on the server."""
    snapshot, job, memo = writer.snapshot, expected.definition, expected.tracked.memo
    notes, schedules = Notes(memo), snapshot.rows[SCHEDULES]
    links = {
        pairing(schedules.get(link["schedule"]), placement(link, notes, job, snapshot).get("server")): link
        for link in snapshot.links(JOBS, row)
    }
    for entry in job.schedule:
        schedule = snapshot.named(SCHEDULES, schedule_name(row["name"], entry))
        key = pairing(schedule, entry.get("server"))
        is_due = entry.get("enabled", True) and not snapshot.is_over(entry)
        if not (schedule and is_due and key in memo.get(SWITCHED_ON, links)):
            continue
        if key in links:
            writer.switch(links[key], on=True)
        else:
            # It was deployed during the hold, when no scheduled job could be made for it.
            writer.create_link(link_settings(job.model_copy(update={"name": row["name"]}), entry), row, schedule)
