"""Reads jobs, with what their view does not show."""

from collections.abc import Sequence
from contextlib import suppress

from ..core.errors import Refused, TryAgain
from ..core.platform import Found, Tracked
from ..schedule.calendar_syntax import parse_calendar
from ..schedule.rules import ORIGIN
from . import auto_drop, lightweight, run_count
from .attributes import is_true
from .catalog import Objects, Record, View
from .client import Client, OracleError, Row
from .endings import Endings
from .names import quoted
from .same_runs import needs_start
from .side_schedule import all_comments
from .timing import server_time
from .triggers import is_event_job

HIDDEN_FLAGS = ("follow_default_timezone", "parallel_instances")


def hidden_flags_of(row: Row) -> list[str]:
    """Those that a job of its sort can have. No view shows them."""
    if row["job_style"] != "REGULAR":
        return []
    return list(HIDDEN_FLAGS if is_event_job(row) else HIDDEN_FLAGS[:1])


def read_flags(client: Client, jobs: Sequence[Row]) -> dict[str, dict[str, bool]]:
    """By the job's name."""
    wanted = [(quoted(job["owner"], job["job_name"]), flag) for job in jobs for flag in hidden_flags_of(job)]
    values = iter(client.flags(wanted))
    return {job["job_name"]: {flag: next(values) for flag in hidden_flags_of(job)} for job in jobs}


class Jobs(Objects):
    def __init__(
        self, client: Client, owner: str, view: View, parts: Sequence[View], names: Sequence[str] | None
    ) -> None:
        super().__init__(client, owner, view, parts, names)
        rows = [record.row for record in self._records.values()]
        self._now = rows[0]["now_utc"] if rows else server_time(client)
        self._sees_all = owner == client.server.login_schema or "CREATE ANY JOB" in client.privileges
        self.dropped: list[Found[Record]] = []
        """The finished jobs that were asked for, and that Oracle has dropped."""
        # A write also has to know of a note whose job has lost its limit.
        has_notes = any(names or row["max_runs"] or lightweight.is_lightweight(row) for row in rows)
        notes = all_comments(client, owner) if has_notes else {}
        self._endings = Endings(client)
        for row in rows:
            lightweight.add_note(row, notes)
            run_count.add_used_runs(row, notes)
            self._endings.note_in(row)
            if start := _floating_start(row):
                row |= {"start_date": start, "floating": True}
        # Each flag costs the server a call, so a refresh reads only those of managed jobs, where they have an effect.
        self._read_flags(client, rows if names else [job.native.row for job in self.everything() if _heeds_flags(job)])

    def by_id(self, tracked: Tracked, name: str) -> Found[Record] | None:
        if found := super().by_id(tracked, name):
            return found
        if namesake := self.by_name(name):
            # The dictionary has no id for a lightweight job.
            is_ours = lightweight.is_lightweight(namesake.native.row) and tracked.memo.get("object") == str(None)
            return namesake if is_ours else None
        if self._sees_all and (found := auto_drop.dropped(tracked, name, self._now, self._endings)):
            self.dropped.append(found)
        return found

    def _read_flags(self, client: Client, rows: list[Row]) -> None:
        try:
            flags = read_flags(client, rows)
        except OracleError as error:
            if error.code in ("ORA-27475", "ORA-27476"):
                raise TryAgain(f"a job was dropped while it was read: {error}") from None
            raise
        for row in rows:
            row |= flags[row["job_name"]]


def _heeds_flags(job: Found[Record]) -> bool:
    row = job.native.row
    follows_zone = not row["start_date"] and (row["repeat_interval"] or row["schedule_name"])
    return job.mark is not None and bool(follows_zone or is_event_job(row))


def _floating_start(row: Row) -> str | None:
    """What stands for the start date of a calendar that has none, and counts from when it was enabled."""
    if row["schedule_type"] != "CALENDAR" or row["start_date"]:
        return None
    with suppress(Refused):
        if needs_start(parse_calendar(row["repeat_interval"])):
            # While it is disabled it counts from nothing, so one start is as good as another.
            any_start = row["default_zone"] and f"{ORIGIN} {row['default_zone']}"
            start: str | None = row["next_run_date"] if is_true(row["enabled"]) else any_start
            return start
    return None
