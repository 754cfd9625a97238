"""Asks the server how it stores an option, by making an object that has it, reading that, and dropping it."""

from contextlib import ExitStack, suppress

from ..core.errors import DbJobsError, TryAgain
from ..core.odbc import Row
from . import layout
from .catalog import Snapshot, rows_of, select
from .client import Client, literal
from .layout import JOBS, LINKS, SCHEDULES, Table
from .narrowing import links_of_job
from .notes import digest
from .schedules import as_sent
from .text import SCRATCH, link_options

# A scheduled job is live from its creation, so ours is harmless and decades away.
FAR_AWAY = "startdate=20780101,starttime=12:00,endtime=12:01"


class Scratch:
    """The same `purpose` uses the same name, so a second attempt clears away what a kill left of the first."""

    def __init__(self, client: Client, snapshot: Snapshot, purpose: str) -> None:
        self._client = client
        self._name = SCRATCH + digest(f"{client.login} {purpose}")
        self.layout = client.layout
        if (job := snapshot.named(JOBS, self._name)) and snapshot.links(JOBS, job):
            self._drop(LINKS)
        for table in (JOBS, SCHEDULES):
            if snapshot.named(table, self._name):
                self._drop(table)
                snapshot.forget_name(table, self._name)

    def try_replacing_sql(self) -> None:
        """New SQL can only follow the removal of the old, which a server that refuses to add any would lose."""
        if not self._client.can_replace_sql:
            with ExitStack() as made:
                self._create(made, JOBS, "")
                self._client.call(layout.COMMAND, self._address(JOBS), layout.DROP_TEXT)
                self._client.call(layout.COMMAND, self._address(JOBS), layout.ADD_TEXT, "select 1")
            self._client.can_replace_sql = True

    def plain(self, table: Table) -> Row:
        """The row of an object with no settings."""
        return self._row(table, f"{table.description_key}=scratch" if table.description_key else "")

    def stored(self, table: Table, options: str) -> Row | None:
        """None if the server does not take these options."""
        self.plain(table)
        with suppress(Declined):
            return self._row(table, options)
        return None

    def _row(self, table: Table, options: str) -> Row:
        known = self._client.scratch_rows
        if (table, options) not in known:
            known[table, options] = self._try(table, options)
        return known[table, options]

    def _try(self, table: Table, options: str) -> Row:
        with ExitStack() as made:
            found = self.layout.of(table)
            if table is LINKS:
                self._create(made, JOBS, "")
                self._create(made, SCHEDULES, FAR_AWAY)
                options = f"{link_options(self._client.own_name, self._name, self._name)},{options}".rstrip(",")
                condition = links_of_job(self.layout, self._name)
            else:
                condition = f"{found.columns['name']} = {literal(self._name)}"
            self._create(made, table, options)
            rows = rows_of(found, self._client.query(select(found, condition)))
        if len(rows) != 1:
            raise TryAgain(f"someone else is using the {table.noun} '{self._name}'; try again")
        return rows[0]

    def _create(self, made: ExitStack, table: Table, options: str) -> None:
        if table is JOBS:
            options = f"{options},{layout.PLACEHOLDER}".lstrip(",")
        elif table is SCHEDULES:
            options = as_sent(options)
        try:
            self._client.call(layout.CREATE, self._address(table), options)
        except TryAgain:
            raise
        except DbJobsError as error:
            raise Declined(f"cannot make a scratch {table.noun}, to try a setting on: {error}") from None
        made.callback(self._drop, table)

    def _drop(self, table: Table) -> None:
        self._client.call(layout.DROP, self._address(table))

    def _address(self, table: Table) -> str:
        return self._name if table is LINKS else f"{table.name_key}={self._name}"


class Declined(DbJobsError):
    pass
