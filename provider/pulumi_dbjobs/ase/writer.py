"""The procedure calls that jobs and schedules share. A write counts only once `read_back` has seen its result."""

from collections.abc import Callable
from datetime import UTC, timedelta
from functools import cached_property

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.odbc import Row
from ..core.platform import Fields, Found, Wanted
from . import layout, overflow
from .catalog import Native, Snapshot
from .client import BadValue, Client
from .history import ids_of
from .layout import JOBS, LINKS, SCHEDULES, Table, is_enabled
from .notes import UNDECODED
from .scratch import FAR_AWAY, Scratch
from .text import command_text, description_text, link_options, option, pieces, split_command

Check = Callable[[Snapshot], object]


class Writer:
    def __init__(self, client: Client, snapshot: Snapshot, wanted: Wanted) -> None:
        """The first of the wanted names is the object's own, and any others are of shared schedules that it uses."""
        self.client = client
        self.snapshot = snapshot if snapshot.covers(wanted) else Snapshot(client, snapshot.table, wanted)
        """The server as of the last `read_back`."""
        self.snapshot.proofs = snapshot.proofs
        self._wanted = wanted
        self._checks: list[tuple[str, Check]] = []

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(self.client, self.snapshot, f"{self.snapshot.table.noun} {self._wanted.names[0]}")

    def expect(self, what: str, check: Check) -> None:
        self._checks.append((what, check))

    def reread(self) -> Snapshot:
        """The server as it is now, for what a person may have done meanwhile."""
        return Snapshot(self.client, self.snapshot.table, self._wanted)

    def read_back(self) -> None:
        if not self._checks:
            return
        self.snapshot = self.reread()
        checks, self._checks = self._checks, []
        if failed := [what for what, check in checks if not check(self.snapshot)]:
            raise DbJobsError(
                f"the server reported success, but did not store {', '.join(failed)} as sent. If that has "
                "characters which the server's character set lacks, take them out; otherwise report this message."
            )

    def current(self, table: Table, name: str) -> Row:
        row = self.snapshot.named(table, name)
        if row is None:
            raise DbJobsError(f"the {table.noun} '{name}' is not on the server; run `pulumi up --refresh`")
        return row

    def check_clock(self) -> None:
        server, snapshot = self.client.server, self.snapshot
        there = (snapshot.now - snapshot.utc_offset).replace(tzinfo=UTC).astimezone(server.zone)
        if server.timezone and abs(there.replace(tzinfo=None) - snapshot.now) > timedelta(minutes=1):
            raise DbJobsError(
                f"the server's clock shows {snapshot.now:%H:%M}, so it is not on {server.timezone}, where it is "
                f"{there:%H:%M}. Correct the server's `timezone`, and check the times of its jobs."
            )

    def check_fits(self, table: Table, column: str, text: str) -> None:
        """ASE cuts what is too long without a word."""
        limit = self.client.layout.column_bytes(table, column)
        if (excess := len(text.encode()) - limit) > 0:
            what = f"'{text}'" if column == "name" else "with the ownership mark this one"
            raise DbJobsError(
                f"this server holds {limit} bytes in a {table.noun}'s {column}, and {what} is longer; "
                f"shorten it by {excess}"
            )

    def command_pieces(self, database: str | None, sql: str) -> list[str]:
        sizes = self.client.layout
        size = min(sizes.column_bytes(layout.COMMANDS, "text"), sizes.parameter_bytes(layout.COMMAND, layout.TEXT))
        return list(pieces(command_text(database, sql), size))

    def holds_command(self, job: Row, database: str | None, sql: str) -> bool:
        return split_command(self.snapshot.command(job)) == split_command(command_text(database, sql))

    def marked_description(self, description: str, mark: Mark | None, table: Table = JOBS) -> str:
        """A mark that says no more than who holds the object is cut to the room that the description leaves."""
        if mark and (mark.holds or mark.off or mark.unfinished):
            return description_text(description, mark)
        room = self.client.layout.column_bytes(table, "description") - len(description_text(description, None).encode())
        return description_text(description, mark and mark.within(room - 1))

    def short_form(self, text: str) -> str:
        return overflow.short_form(text, self.client.layout.column_bytes(JOBS, "description"))

    def create(self, table: Table, name: str, description: str, *options: str) -> None:
        command = [layout.PLACEHOLDER] if table is JOBS else []
        described = ",".join((*options, option(table.description_key, description), *command))
        self.client.call(layout.CREATE, option(table.name_key, name), described)
        self.expect(
            f"the name and description of the {table.noun} '{name}'",
            lambda now: (row := now.named(table, name)) and (row["name"], row["description"]) == (name, description),
        )

    def create_link(self, settings: Fields, job: Row, schedule: Row) -> None:
        name, server, timeout, flags = (settings[key] for key in ("name", "server", "timeout", "properties"))
        own = {
            LINKS.timeout_key: timeout if isinstance(timeout, int) else None,
            LINKS.flags_key: None if flags.startswith(UNDECODED) else flags,
        }
        place = link_options(server or self.client.own_name, job["name"], schedule["name"])
        self.client.call(layout.CREATE, name, ",".join((place, *(option(*each) for each in own.items() if each[1]))))
        before = ids_of(self.snapshot.links(JOBS, job))
        self.expect(
            f"the scheduled job '{name}'",
            lambda now: any(
                is_enabled(link) and link["id"] not in before and now.is_link_for(link, settings, schedule)
                for link in now.links(JOBS, job)
            ),
        )

    def modify(self, table: Table, row: Row, options: str, what: str, check: Callable[[Row], object]) -> None:
        self.client.call(layout.MODIFY, _address(table, row), options)
        if what not in self.client.layout.of(table).absent:
            self._expect_row(table, row, what, check)

    def rename(self, table: Table, row: Row, name: str) -> None:
        if row["name"] != name and self.client.layout.has(table, "name"):
            self.modify(table, row, option(table.name_key, name), "name", lambda now: now["name"] == name)

    def describe(self, table: Table, row: Row, text: str) -> None:
        def is_stored(row: Row) -> bool:
            return (row["description"] or "").strip(" ") == text

        present = self.snapshot.overflow(row) if table is JOBS else []
        short = self.short_form(text) if table is JOBS else text
        if not is_stored(row):
            if short != text:
                size = self.client.layout.column_bytes(SCHEDULES, "description")
                for name, part in overflow.new_schedules(row, text, short, size, present):
                    self.create(SCHEDULES, name, part, FAR_AWAY)
            self.modify(table, row, option(table.description_key, short), "description", is_stored)
        if short == text or not is_stored(row):
            self.drop_overflow(present)

    def drop_overflow(self, schedules: list[Row]) -> None:
        """What an administrator's hold left cannot be dropped by another login, and no longer counts."""
        for schedule in schedules:
            if self.client.is_admin or schedule["owner"] in (None, self.client.login):
                self.drop(SCHEDULES, schedule)

    def set_timeout(self, table: Table, row: Row, minutes: int | str | None, *, must_change: bool) -> None:
        """Undoing puts a stored value back as minutes, which counts only if the column then holds it again."""
        value = str(minutes or 0).removeprefix(UNDECODED)

        def is_stored(now: Row) -> bool:
            if isinstance(minutes, str):
                return str(now["timeout"]) == value
            return bool(now["timeout"]) == bool(minutes) and not (must_change and now["timeout"] == row["timeout"])

        try:
            self.modify(table, row, option(table.timeout_key, value), "timeout", is_stored)
        except BadValue:
            if minutes:
                raise
            self.set_timeout(table, row, layout.NO_TIMEOUT_MINUTES, must_change=must_change)

    def set_flags(self, table: Table, row: Row, flags: str) -> None:
        """Whether the server adds flags or replaces them is unconfirmed, so the row must end up like a new one."""
        options = option(table.flags_key, flags)
        model = self.scratch.stored(table, options)
        if model is None:
            raise DbJobsError(f"this server does not take {options}; check the `properties`")
        if row["properties"] != model["properties"] or not self.client.layout.has(table, "properties"):
            self.modify(table, row, options, "properties", lambda now: now["properties"] == model["properties"])

    def set_command(self, job: Row, parts: list[str]) -> None:
        if self.snapshot.command(job):
            self.client.call(layout.COMMAND, _address(JOBS, job), layout.DROP_TEXT)
        for part in parts:
            self.client.call(layout.COMMAND, _address(JOBS, job), layout.ADD_TEXT, part)
        self.expect("the SQL", lambda now: now.command(job) == "".join(parts))

    def control(self, link: Row, action: str) -> None:
        self.client.call(layout.CONTROL, str(link["id"]), ",".join((action, *self._scope)))

    def switch(self, link: Row, on: bool) -> None:
        if is_enabled(link) != on:
            self.control(link, layout.ENABLE if on else layout.DISABLE)
            self._expect_row(LINKS, link, "switch", lambda now: is_enabled(now) == on)

    def drop(self, table: Table, row: Row) -> None:
        self.client.call(layout.DROP, _address(table, row), ",".join(self._scope))
        # The id may already have gone to someone's new object.
        self.expect(
            f"the removal of the {table.noun} '{row['name']}'",
            lambda now: now.rows[table].get(row["id"], {}).get("name", "") != row["name"],
        )

    @property
    def _scope(self) -> tuple[str, ...]:
        return (layout.ALL_USERS,) if self.client.is_admin else ()

    def _expect_row(self, table: Table, row: Row, what: str, check: Callable[[Row], object]) -> None:
        self.expect(
            f"the {what} of the {table.noun} '{row['name']}'",
            lambda now: row["id"] in now.rows[table] and check(now.rows[table][row["id"]]),
        )


def writer_for(client: Client, existing: Found[Native], *shared_schedules: str) -> Writer:
    return Writer(client, existing.native.snapshot, Wanted(existing.ids, (existing.name, *shared_schedules)))


def _address(table: Table, row: Row) -> str:
    return f"{table.name_key}={row['id']}"
