"""Keeps `maxRuns` a limit on all of a job's runs, although enabling a job zeroes its count.

Before a job that has used some is enabled, its `max_runs` is lowered by that many, and a schedule that nothing uses
notes it. Reading adds them back to the limit and the count. The note's text is a storage format.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..core.platform import Found, Tracked
from .attributes import is_true
from .block import Block
from .catalog import Record
from .client import Client, Row
from .names import quoted
from .side_schedule import SideSchedule

COLUMNS = ("run_count", "TO_CHAR(SYS_EXTRACT_UTC(last_start_date), 'YYYY-MM-DD HH24:MI:SS.FF6') AS last_start")
_PURPOSE = "USED_"
_TEXT = "Counts the runs that a job of dbjobs had before it was last enabled: "


class _Note(NamedTuple):
    """Written before the calls that it explains, so it has to read right wherever they stop."""

    job: str
    """Its object id, which a later job of that name does not share."""
    max_runs: int
    """As declared."""
    previous: int | None
    """Oracle's `max_runs`, until that is lowered."""
    used: int = 0
    counted_at: str = ""
    """Oracle's count and last start when `used` was taken. While those stand, the count is already in `used`."""
    unlimited: int = 0
    """The runs in Oracle's count that were before the job had a limit."""

    @property
    def left(self) -> int:
        return max(self.max_runs - self.used, 1)


class _Stored(NamedTuple):
    max_runs: int | None
    runs: int
    stamp: str
    note: _Note | None
    has_schedule: bool


def add_used_runs(row: Row, side_schedules: Mapping[str, str]) -> None:
    """Turns a job's `max_runs` and `run_count` into totals."""
    text = side_schedules.get(SideSchedule(quoted(row["owner"], row["job_name"]), _PURPOSE).name)
    limit, count, note = row["max_runs"], row["run_count"] or 0, _parsed(text, str(row["object_id"]))
    row["stored"] = stored = _Stored(limit, count, f"{count} {row['last_start']}", note, text is not None)
    if note is None:
        row["run_count"] = count if limit else 0
        return
    row["run_count"] = note.used + (0 if stored.stamp == note.counted_at else max(count - note.unlimited, 0))
    is_as_noted = limit == note.left or (limit == note.previous and not is_true(row["enabled"]))
    row["max_runs"] = note.max_runs if is_as_noted else limit and limit + note.used


def keeping(block: Block, job: Found[Record], max_runs: int | None) -> Block:
    """The same calls, which enable the job or set its limit, but with no run given twice."""
    calls = [each for each in block.calls if each[1].get("attribute") != "max_runs"]
    enabling = next((index for index, (procedure, _) in enumerate(calls) if procedure == "ENABLE"), None)
    setting = next(
        (index for index, (_, given) in enumerate(block.calls) if given.get("attribute") == "max_runs"), None
    )
    if (place := setting if enabling is None else enabling) is None:
        return block
    calls[place:place] = _limiting(job, max_runs, enabling=enabling is not None).calls
    return Block(calls)


def forget(client: Client, job: str, tracked: Tracked) -> None:
    schedule = SideSchedule(job, _PURPOSE)
    if _parsed(schedule.comments(client), tracked.memo.get("object", "")):
        schedule.write(block := Block(), None, exists=True)
        client.run(block)


def _limiting(job: Found[Record], max_runs: int | None, *, enabling: bool) -> Block:
    row, block, note = job.native.row, Block(), None
    stored: _Stored = row["stored"]
    if max_runs and (stored.note or stored.runs):
        note = _Note(str(row["object_id"]), max_runs, stored.max_runs)
        if enabling:
            note = note._replace(used=row["run_count"], counted_at=stored.stamp)
        elif stored.note:
            note = stored.note._replace(max_runs=max_runs, previous=stored.max_runs)
        elif not stored.max_runs:
            note = note._replace(unlimited=stored.runs)
    text = _TEXT + json.dumps(note._asdict()) if note else None
    SideSchedule(job.ids[0], _PURPOSE).write(block, text, exists=stored.has_schedule)
    if (limit := note.left if note else max_runs) != stored.max_runs:
        block.set(job.ids[0], "max_runs", limit)
    return block


def _parsed(text: str | None, job: str) -> _Note | None:
    # Someone may have written over it.
    with suppress(ValueError, TypeError):
        if text and (note := _Note(**json.loads(text.removeprefix(_TEXT)))).job == job:
            return note
    return None
