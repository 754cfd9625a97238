"""Asks the server how it stores an option, by making an object that has it, reading that, and dropping it."""

from contextlib import ExitStack, suppress

from ..core.errors import DbJobsError, TryAgain
from ..core.odbc import Row
from . import layout
from .catalog import Snapshot, rows_of, select
from .client import Client, literal
from .layout import JOBS, LINKS, SCHEDULES, Table
from .notes import digest
from .text import SCRATCH

# A scheduled job is live from its creation, so ours is harmless and decades away.
_COMMAND, FAR_AWAY = "jcmd=select 1", "startdate=20780101,starttime=12:00,endtime=12:01"


class Scratch:
    """The same `purpose` uses the same name, so a second attempt clears away what a kill left of the first."""

    def __init__(self, client: Client, snapshot: Snapshot, purpose: str) -> None:
        self._client = client
        self._name = SCRATCH + digest(f"{client.login} {purpose}")
        for table in (LINKS, JOBS, SCHEDULES):
            if snapshot.named(table, self._name):
                self._drop(table)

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
            if table is LINKS:
                self._create(made, JOBS, _COMMAND)
                self._create(made, SCHEDULES, FAR_AWAY)
                options = f"{JOBS.name_key}={self._name},{SCHEDULES.name_key}={self._name},{options}".rstrip(",")
            self._create(made, table, options)
            query = select(self._client.layout.whole(table), f"{table.columns['name']} = {literal(self._name)}")
            rows = rows_of(table, self._client.query(query))
        if len(rows) != 1:
            raise TryAgain(f"someone else is using the {table.noun} '{self._name}'; try again")
        return rows[0]

    def _create(self, made: ExitStack, table: Table, options: str) -> None:
        try:
            self._client.call(layout.CREATE, self._address(table), options)
        except TryAgain:
            raise
        except DbJobsError as error:
            raise Declined(f"cannot make a scratch {table.noun}, to see how settings are stored: {error}") from None
        made.callback(self._drop, table)

    def _drop(self, table: Table) -> None:
        self._client.call(layout.DROP, self._address(table))

    def _address(self, table: Table) -> str:
        return self._name if table is LINKS else f"{table.name_key}={self._name}"


class Declined(DbJobsError):
    pass
