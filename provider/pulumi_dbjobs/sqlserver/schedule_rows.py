"""Native schedules, as rows on the server and as entries in a definition's `schedule` list.

A schedule has no description to hold a mark, but we may choose its uid, and its first digits say what we made it
for and, if it is shared, for which stack and resource. The rows of one shared schedule form a *family*: their uids
differ in the last four digits only.
"""

import uuid
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from ..core.compare import SUMMARY, differences, in_order_of, pair_up, timing_of
from ..core.errors import Refused
from ..core.odbc import Row
from ..core.platform import Fields
from ..schedule import Schedule, describe, runs
from .batch import LOCKED, Argument, Batch
from .limits import NAME_LENGTH, check_length
from .schedules import Timing, from_timing, to_timings
from .server import Server

PRIVATE_TAG, SHARED_TAG = "DB10B501", "DB10B502"
FAMILY_LENGTH = 32
TIMING_COLUMNS = [column.name for column in fields(Timing)]


@dataclass(frozen=True)
class ScheduleRow:
    id: int
    uid: str
    name: str
    enabled: bool
    timing: Timing
    now: datetime
    """The local time that the server had reached at the read."""
    job_count: int = 0

    @classmethod
    def of(cls, row: Row, now: datetime) -> "ScheduleRow":
        timing = Timing(**{column: row[column] for column in TIMING_COLUMNS})
        uid, name = str(row["schedule_uid"]).upper(), row["schedule_name"]
        return cls(row["schedule_id"], uid, name, bool(row["enabled"]), timing, now, row.get("job_count", 0))

    @property
    def family(self) -> str:
        return self.uid[:FAMILY_LENGTH]

    @cached_property
    def entry(self) -> Fields:
        return _entry(self.name, self.timing, self.enabled)

    @cached_property
    def is_spent(self) -> bool:
        return _is_spent(self.entry, self.now)

    def matches(self, entry: Fields) -> bool:
        # Agent disables a schedule that will never run again, and then its switch means nothing.
        return differences(self.entry, entry) in ([], ["enabled"] if self.is_spent else [])

    def observe(self, expected: list[Fields]) -> Fields:
        live = _entry(self.name, self.timing, self.enabled or self.is_spent)
        return live if live in expected else next((entry for entry in expected if self.matches(entry)), live)


def define_entries(schedule: Schedule, default_name: str, server: Server) -> list[Fields]:
    name = (schedule.name or default_name).strip()
    check_length(name, NAME_LENGTH, "name")
    if name.upper() == "ALL":
        raise Refused("Agent reserves the schedule name ALL; give the schedule another `name`", "name")
    server.check_zone(schedule)
    return [_entry(name, timing, schedule.enabled) for timing in to_timings(schedule)]


def observe_entries(rows: list[ScheduleRow], expected: list[Fields]) -> list[Fields]:
    return in_order_of(expected, [row.observe(expected) for row in rows])


def new_uid(tag: str, seed: str | None = None) -> str:
    return tag + str(uuid.uuid5(uuid.NAMESPACE_OID, seed) if seed else uuid.uuid4()).upper()[len(tag) :]


def pair_rows(
    entries: list[Fields], rows: list[ScheduleRow], editable: list[ScheduleRow]
) -> tuple[list[ScheduleRow | None], list[ScheduleRow]]:
    """The row that each entry should live in, and the rows left over."""
    return pair_up(
        entries,
        rows,
        lambda entry, row: row.matches(entry),
        lambda entry, row: row in editable and timing_of(entry) == timing_of(row.entry),
        lambda entry, row: row in editable and entry["name"] == row.name,
        lambda entry, row: row in editable,
    )


def columns_of(entry: Fields, now: datetime) -> dict[str, Argument]:
    (timing,) = to_timings(Schedule.model_validate(timing_of(entry)))
    # A time that has passed goes in disabled, so nothing rests on Agent declining to catch up.
    return {"enabled": entry.get("enabled", True) and not _is_spent(entry, now), **asdict(timing)}


def lock_rows(batch: Batch, rows: list[ScheduleRow]) -> None:
    """By their columns, since neither Agent nor every procedure counts a schedule's versions."""
    for row in rows:
        columns = {"enabled": row.enabled, **asdict(row.timing)}
        same = "".join(f" AND {column} = {int(value)}" for column, value in columns.items())
        batch.give_up_if(
            f"EXISTS (SELECT 1 FROM msdb.dbo.sysschedules_localserver_view {LOCKED}"
            f" WHERE schedule_id = {int(row.id)} AND NOT (name = ?{same}))",
            row.name,
        )


def update_row(batch: Batch, row: ScheduleRow, entry: Fields) -> None:
    """Writes no more than it must, since a rewrite may shift which weeks or months Agent counts."""
    if row.matches(entry):
        return
    columns = columns_of(entry, row.now)
    enabled = columns.pop("enabled")
    batch.call(
        "sp_update_schedule",
        schedule_id=row.id,
        new_name=None if entry["name"] == row.name else entry["name"],
        enabled=None if enabled == row.enabled else enabled,
        **({} if timing_of(entry) == timing_of(row.entry) else columns),
    )


def _entry(name: str, timing: Timing, enabled: bool) -> Fields:
    return {"name": name, **_in_our_words(timing)} | ({} if enabled else {"enabled": False})


@lru_cache(maxsize=4096)
def _in_our_words(timing: Timing) -> Fields:
    try:
        schedule = from_timing(timing)
    except Refused as refusal:
        return {SUMMARY: f"Not understood: {refusal}", "columns": asdict(timing)}
    return {SUMMARY: describe(schedule), **schedule.fields()}


def _is_spent(entry: Fields, now: datetime) -> bool:
    if "on" in entry or not entry.keys() & {"once", "end"}:
        return False
    return next(runs(Schedule.model_validate(timing_of(entry)), now.replace(tzinfo=UTC), UTC), None) is None
