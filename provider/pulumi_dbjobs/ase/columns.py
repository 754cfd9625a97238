"""What this server calls its tables and columns. Many of our names are guesses, so each is looked for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..core.errors import DbJobsError
from ..core.odbc import Row
from .layout import COMMAND, COMMANDS, DATABASE, MAX_ARGUMENT_BYTES, NAME, NO_COLUMN, OPTION, TABLES, TEXT, Table

LAYOUT_QUERY = (
    f"select o.name as owner_name, c.name as part_name, c.length as part_bytes"
    f" from {DATABASE}..sysobjects o, {DATABASE}..syscolumns c"
    " where c.id = o.id and (o.name like 'js_%' or o.name like 'sp_sjob%')"
)
_OTHER_PURPOSES = ("job_uproperties", "job_created")
"""Columns that are known to exist, and to be none of those that we look for."""


class Layout:
    """The server's own account of its tables and procedures. `corrections` are a server entry's `columns`."""

    def __init__(self, rows: Sequence[Row], corrections: Mapping[str, str]) -> None:
        self.widths: dict[str, dict[str, int]] = {}
        for row in rows:
            self.widths.setdefault(row["owner_name"], {})[row["part_name"]] = row["part_bytes"]
        self._corrections = corrections
        self._tables = {table: self._find(table) for table in TABLES}

    def of(self, table: Table) -> Table:
        """With this server's names, and without the columns that it lacks."""
        if any(key not in table.dispensable for key in self._tables[table].absent):
            raise DbJobsError(self.advice(table))
        return self._tables[table]

    def has(self, table: Table, column: str) -> bool:
        return column in self._tables[table].columns

    def unsettled(self, table: Table) -> list[str]:
        """The columns that were neither found nor declared absent, but for those that a server may well lack."""
        absent = (key for key in self._tables[table].absent if key not in table.rarely_needed)
        return [key for key in absent if table.columns[key] not in self._corrections or key not in table.dispensable]

    def advice(self, table: Table) -> str:
        name = self._tables[table].name
        if name not in self.widths:
            return (
                f"{DATABASE} has no table {name}. Install Job Scheduler (installjsdb), or if it is among "
                f"{', '.join(self.widths) or 'none'}, give the server entry `columns: {{{table.name}: <its name>}}`"
            )
        keys = sorted(self.unsettled(table), key=lambda key: key in table.dispensable)
        missing = [table.columns[key] for key in keys]
        or_none = f", or {NO_COLUMN}" if keys[0] in table.dispensable else ""
        return (
            f"{name} has no {', '.join(missing)} (it has {', '.join(self.widths[name])}); "
            f"give the server entry `columns: {{{missing[0]}: <its name here{or_none}>}}`"
        )

    def column_bytes(self, table: Table, column: str) -> int:
        found = self.of(table)
        return self.widths[found.name][found.columns[column]] if column in found.columns else MAX_ARGUMENT_BYTES

    def parameter(self, procedure: str, ours: str) -> str:
        """The name of sp_sjobcmd's third parameter is unconfirmed."""
        others = {name: size for name, size in self.widths.get(COMMAND, {}).items() if name not in (NAME, OPTION)}
        if (procedure, ours) != (COMMAND, TEXT) or TEXT in others:
            return ours
        return max(others, key=others.__getitem__, default=ours)

    def parameter_bytes(self, procedure: str, ours: str) -> int:
        return self.widths.get(procedure, {}).get(self.parameter(procedure, ours), MAX_ARGUMENT_BYTES)

    def _find(self, table: Table) -> Table:
        name = self._corrected(table.name, self.widths, DATABASE)
        if name not in self.widths and table is COMMANDS:
            name = _only([each for each in self.widths if re.match("js_.*(command|cmd)", each)]) or name
        present = self.widths.get(name, {})
        names = {key: self._corrected(ours, present, name) for key, ours in table.columns.items()}
        columns = {key: theirs for key, theirs in names.items() if theirs in present}
        lost = [key for key, ours in table.columns.items() if key not in columns and ours not in self._corrections]
        needed = [key for key in lost if key not in table.dispensable]

        def unclaimed() -> list[str]:
            return [each for each in present if each not in (*columns.values(), *_OTHER_PURPOSES)]

        for key in (key for key in table.patterns if key in lost):
            # The table's prefix tells nothing.
            if match := _only([each for each in unclaimed() if re.search(table.patterns[key], each.split("_", 1)[-1])]):
                columns[key] = match
        # One that has to exist can be the only one left. Reading back our first write shows whether it is.
        if (last := _only([key for key in needed if key not in columns])) and (match := _only(unclaimed())):
            columns[last] = match
        ordered = {key: columns[key] for key in table.columns if key in columns}
        return replace(table, name=name, columns=ordered, absent=tuple(each for each in names if each not in columns))

    def _corrected(self, ours: str, present: Mapping[str, object], owner: str) -> str:
        theirs = self._corrections.get(ours, ours)
        if theirs not in (ours, NO_COLUMN, *present):
            raise DbJobsError(f"`columns` names {theirs}, which {owner} does not have (it has {', '.join(present)})")
        return theirs


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None
