"""Reads the scheduler's tables in one round trip."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from ..core.errors import DbJobsError
from ..core.odbc import Row, having
from ..core.platform import Catalog, Fields, Found, Tracked, Wanted
from ..schedule import furthest_shown
from .client import Client
from .layout import COMMANDS, DATABASE, JOBS, LINKS, SCHEDULES, Table
from .narrowing import conditions
from .notes import Notes
from .overflow import job_of, whole_text
from .text import split_description

CLOCK = "select getdate() as local_time, getutcdate() as utc_time"
_SERVERS = "select srvname from master..sysservers"
_PART = "[dbjobs:1 part of "


def select(table: Table, condition: str = "", *, top: int | None = None) -> str:
    where = f" where {condition}" if condition else ""
    limit = f"top {int(top)} " if top else ""
    return f"select {limit}{', '.join(table.columns.values())} from {DATABASE}..{table.name}{where}"


def rows_of(table: Table, rows: list[Row]) -> list[Row]:
    """The table's rows among those of a reply, under our names for its columns."""
    columns = set(table.columns.values())
    own = (row for row in rows if row.keys() == columns)
    return [dict.fromkeys(table.absent) | {ours: row[theirs] for ours, theirs in table.columns.items()} for row in own]


def part_tag(table: Table, owner: Row) -> str:
    """The description of a schedule that belongs to a job, or that continues a shared schedule."""
    return f"{_PART}{table.noun} {owner['id']}]"


def is_part(schedule: Row) -> bool:
    return str(schedule["description"]).startswith(_PART)


@dataclass(frozen=True)
class Native:
    """A job or a shared schedule, with the snapshot that holds what belongs to it."""

    row: Row
    snapshot: "Snapshot"


class Snapshot(Catalog[Native]):
    """Finds the objects of `table`. With `wanted`, it has only the rows that bear on those."""

    def __init__(self, client: Client, table: Table, wanted: Wanted | None) -> None:
        self.table = table
        self._wanted = wanted
        self.layout = layout = client.layout
        tags = (part_tag(table, {"id": each}) for each in (wanted.ids if wanted else ()))
        where = conditions(layout, table, wanted, tags) if wanted else {}
        tables = (JOBS, SCHEDULES, LINKS, COMMANDS) if table is JOBS else (JOBS, SCHEDULES, LINKS)
        rows = client.query(CLOCK, _SERVERS, *(select(layout.of(each), where.get(each, "")) for each in tables))
        self.proofs: dict[str, Any] = {}
        """Notes on rows that we did not write, but have decoded."""
        (clock,) = having("local_time", rows)
        self.now: datetime = clock["local_time"]
        self.utc_offset: timedelta = self.now - clock["utc_time"]
        self._reached = furthest_shown(self.now, self.utc_offset, client.server.zone)
        self.own_name = client.own_name
        self.fold = str.casefold if client.ignores_case else str
        self.servers = [row["srvname"] for row in having("srvname", rows)]
        self.rows = {
            each: {row["id"]: row for row in sorted(rows_of(layout.of(each), rows), key=lambda row: row["id"])}
            for each in (JOBS, SCHEDULES, LINKS)
        }
        for link in self.rows[LINKS].values():
            link["name"] = link["name"] or f"number {link['id']}"
        self._overflow = _grouped((job_of(row), row) for row in self.rows[SCHEDULES].values())
        for job in filter(self.overflow, self.rows[JOBS].values()):
            job["description"] = whole_text(job["description"] or "", self.overflow(job))
        self._named = {
            each: _grouped((self.fold(row["name"] or ""), row) for row in found.values())
            for each, found in self.rows.items()
        }
        self._parts = _grouped((row["description"], row) for row in self.rows[SCHEDULES].values())
        self._links = _grouped(
            ((each, link[each.noun]), link) for link in self.rows[LINKS].values() for each in (JOBS, SCHEDULES)
        )
        pieces = rows_of(layout.of(COMMANDS), rows) if table is JOBS else []
        self._pieces = _grouped((piece["job"], piece) for piece in pieces)

    def covers(self, wanted: Wanted) -> bool:
        read = self._wanted
        return read is None or (set(wanted.ids) <= set(read.ids) and set(wanted.names) <= set(read.names))

    def by_id(self, tracked: Tracked, name: str) -> Found[Native] | None:
        if (row := self._row_of(tracked)) is None:
            return None
        # Ids may be given out again, so one alone proves nothing.
        found = self.found(row)
        if found.mark and found.mark.is_held_by(tracked.token):
            return found
        return found if found.name == name and (found.mark or not self._was_remade(row, tracked)) else None

    def under_reused_id(self, tracked: Tracked) -> Found[Native] | None:
        return self.found(row) if (row := self._row_of(tracked)) else None

    def _row_of(self, tracked: Tracked) -> Row | None:
        return self.rows[self.table].get(int(tracked.ids[0])) if tracked.ids else None

    def by_name(self, name: str) -> Found[Native] | None:
        row = self.named(self.table, name)
        return self.found(row) if row else None

    def namesakes(self, table: Table, name: str) -> list[Row]:
        return self._named[table].get(self.fold(name), [])

    def named(self, table: Table, name: str) -> Row | None:
        rows = self.namesakes(table, name)
        if len(rows) > 1:
            raise DbJobsError(f"{len(rows)} {table.noun}s are called '{name}'; rename all but one")
        return rows[0] if rows else None

    def forget_name(self, table: Table, name: str) -> None:
        self._named[table].pop(self.fold(name), None)

    def parts(self, table: Table, owner: Row) -> list[Row]:
        return self._parts.get(part_tag(table, owner), [])

    def overflow(self, job: Row) -> list[Row]:
        return self._overflow.get(job["id"], [])

    def links(self, table: Table, row: Row) -> list[Row]:
        """The scheduled jobs of a job or a schedule."""
        return self._links.get((table, row["id"]), [])

    def is_link_for(self, link: Row, settings: Fields, schedule: Row | None) -> bool:
        """Whether it has this schedule, and as far as can be read the name and server of these settings."""
        server = self.fold((link["server"] or "").strip() or self.own_name or "")
        return (
            bool(schedule and link["schedule"] == schedule["id"])
            and (link["name"] == settings["name"] or not self.layout.has(LINKS, "name"))
            and (
                not (settings["server"] and self.layout.has(LINKS, "server")) or server == self.fold(settings["server"])
            )
        )

    def command(self, job: Row) -> str:
        pieces = sorted(self._pieces.get(job["id"], []), key=lambda piece: piece["position"])
        return "".join(piece["text"] or "" for piece in pieces)

    def is_over(self, entry: Fields) -> bool:
        return "until" in entry and datetime.fromisoformat(entry["until"]) <= self._reached

    def found(self, row: Row) -> Found[Native]:
        return Found((str(row["id"]),), row["name"], split_description(row["description"])[1], Native(row, self))

    def _was_remade(self, row: Row, tracked: Tracked) -> bool:
        """Whether a job that we had scheduled is on none of our schedules now."""
        if not Notes(tracked.memo).cover_any(LINKS):
            return False
        schedules = filter(None, (self.rows[SCHEDULES].get(link["schedule"]) for link in self.links(JOBS, row)))
        return not any(is_part(each) or split_description(each["description"])[1] for each in schedules)


def _grouped(pairs: Iterable[tuple[Any, Row]]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for key, row in pairs:
        groups[key].append(row)
    return groups
