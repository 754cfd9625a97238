"""A lightweight job shows no comments, so a schedule that nothing uses keeps them, and our mark, for it."""

from collections.abc import Mapping

from .block import Block
from .client import Client, Row
from .names import quoted
from .side_schedule import SideSchedule

STYLES = {"regular": "REGULAR", "lightweight": "LIGHTWEIGHT"}


def is_lightweight(row: Row) -> bool:
    return bool(row["job_style"] == STYLES["lightweight"])


def add_note(row: Row, side_schedules: Mapping[str, str]) -> None:
    if is_lightweight(row) and (note := SideSchedule(quoted(row["owner"], row["job_name"])).name) in side_schedules:
        row |= {"comments": side_schedules[note], "has_note": True}


def with_note(block: Block, job: str, *, exists: bool) -> Block:
    """The same calls, with the job's comments going to its note. That comes first, so no job is ever unmarked."""
    note, changed = SideSchedule(job), Block()
    for procedure, arguments in block.calls:
        if procedure != "CREATE_JOB" and arguments.get("attribute") != "comments":
            changed.call(procedure, **arguments)
            continue
        text = arguments.get("comments") or arguments.get("value")
        note.write(changed, text, exists=exists)
        exists = bool(text)
        if procedure == "CREATE_JOB":
            changed.call(procedure, **arguments | {"comments": None})
    return changed


def drop_note(client: Client, job: str, held_by: str | None = None) -> None:
    SideSchedule(job).drop(client, held_by)
