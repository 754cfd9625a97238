"""What we wrote, beside what the server stored for it. Kept in state, so that drift needs no decoding."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..core.mark import identity_of
from ..core.odbc import Row
from .layout import SCHEDULES, Table, decode_timing

UNDECODED = "stored as "
LOGIN = "login"
LIVE_SINCE = "liveSince"
"""When, by the server's clock, we last gave the job new times or switched it on. No earlier run is owed."""
SWITCHED_ON = "switchedOn"
"""The schedules and servers that are on whenever the job is, as `pairing` spells them."""


def digest(name: str | None) -> str:
    """The memo is stored in the clear, and a login or a target's name may come from a secret."""
    return identity_of(name) if name else ""


def pairing(schedule: Row | None, server: str | None) -> str:
    return f"{schedule['id'] if schedule else ''}@{digest(server)}"


def note(table: Table, row: Row, written: Mapping[str, object]) -> dict[str, Any]:
    """An entry for the memo. All of it is text, as Pulumi turns numbers into floats and drops None."""
    wrote = {key: str(value or "") for key, value in written.items()}
    return {_key(table, row): {"wrote": wrote, "stored": {column: _stored(row, column) for column in table.encoded}}}


class Notes:
    def __init__(self, memo: Mapping[str, Any], proofs: Mapping[str, Any] | None = None) -> None:
        """`proofs` are notes on the rows as they were just read, for where the memo has none or is out of date."""
        self._memo, self._proofs = memo, proofs or {}

    @property
    def live_since(self) -> datetime | None:
        return datetime.fromisoformat(self._memo[LIVE_SINCE]) if LIVE_SINCE in self._memo else None

    def cover_any(self, table: Table) -> bool:
        return any(key.startswith(f"{table.name} ") for key in self._memo)

    def covers(self, table: Table, row: Row) -> bool:
        return _key(table, row) in self._memo

    def changed(self, table: Table, row: Row, *columns: str) -> bool:
        """Whether these columns hold something else than just after our write. False for a row that we never wrote."""
        noted = self._memo.get(_key(table, row))
        return bool(noted and any(noted["stored"].get(column) != _stored(row, column) for column in columns))

    def is_proven(self, table: Table, row: Row) -> bool:
        return _key(table, row) in self._proofs

    def is_news(self, table: Table, row: Row, column: str) -> bool:
        """Whether it has changed since our write; or without one, whether it is proven to hold a setting."""
        if self.covers(table, row):
            return self.changed(table, row, column)
        return self.is_proven(table, row) and self.written(table, row, column) != ""

    def written(self, table: Table, row: Row, key: str, *columns: str) -> str | None:
        """What we wrote, if `columns` (by default the one called `key`) are still as that left them."""
        for notes in (self._memo, self._proofs):
            noted = notes.get(_key(table, row))
            if noted and not Notes(notes).changed(table, row, *(columns or (key,))):
                text = noted["wrote"].get(key, "" if notes is self._memo else None)
                return None if text is None else str(text)
        return None

    def timing(self, schedule: Row) -> str:
        """Our options; or else what the row proves, followed by the rest as it is stored."""
        if written := self.written(SCHEDULES, schedule, "timing", *SCHEDULES.encoded):
            return written
        proven, rest = decode_timing(schedule)
        return UNDECODED + ", ".join(f"{key}={value}" for key, value in (proven | rest).items())


def _stored(row: Row, column: str) -> str:
    return digest(row[column]) if column == "server" else str(row[column])


def _key(table: Table, row: Row) -> str:
    return f"{table.name} {row['id']}"
