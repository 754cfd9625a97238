"""The calls that would deploy to an empty server, as a script for isql."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from ..core.odbc import Row
from ..core.operations import Scripted
from . import layout
from .client import literal
from .layout import COMMANDS, DATABASE, JOBS, LINKS, MAX_ARGUMENT_BYTES, SCHEDULES, Table
from .specs import JobDefinition, Server

_PIECE_BYTES = 255
_ID = "\0id\0"
"""Stands for the id of the object that is being made."""
_OWN_NAME = "\0server\0"
_EXPRESSIONS = {_ID: "convert(varchar(12), @id)", _OWN_NAME: "@@servername", "\n": "char(10)", "\r": "char(13)"}
_HEADER = f"""\
-- A deployment takes widths from the server and reads every write back. This script does neither: it assumes that
-- a piece of SQL may have {_PIECE_BYTES} bytes, also with its secrets filled in, and that names and descriptions fit.
-- ASE cuts what is too long without a word.
set language us_english
go
"""
_VARIABLES = ", ".join(f"{each} varchar({MAX_ARGUMENT_BYTES})" for each in (layout.NAME, layout.OPTION, layout.TEXT))


class _AssumedLayout:
    def of(self, table: Table) -> Table:
        return table

    def has(self, table: Table, column: str) -> bool:
        return True

    def column_bytes(self, table: Table, column: str) -> int:
        return _PIECE_BYTES if table is COMMANDS else MAX_ARGUMENT_BYTES

    def parameter_bytes(self, procedure: str, parameter: str) -> int:
        return MAX_ARGUMENT_BYTES


class _EmptyServer:
    """Stands in for the client. It keeps the calls, and just enough rows for them to be read back."""

    layout = _AssumedLayout()
    login, own_name, is_admin, ignores_case = "", _OWN_NAME, False, False

    def __init__(self, server: Server) -> None:
        self.server = server
        self._schedules: list[Row] = []
        self._rows: list[Row] = []
        self._lines: list[str] = []

    def batch_for(self, each: Scripted) -> str:
        definition, now = each.expected.definition, datetime.now(self.server.zone)
        local = now.replace(tzinfo=None)
        self._rows = [{"local_time": local, "utc_time": local - (now.utcoffset() or timedelta())}]
        self._rows += [{"srvname": entry["server"]} for entry in definition.schedule if "server" in entry]
        self._lines = [f"declare @status int, @id int, {_VARIABLES}"]
        self._own: Row = {}
        each.kind.write(self, each.kind.fetch(self, None), None, each.expected, each.mark)
        if not isinstance(definition, JobDefinition):
            key = SCHEDULES.columns["id"]
            self._schedules += [row | {key: row[SCHEDULES.columns["name"]]} for row in self._rows if key in row]
        title = "".join(letter if letter.isprintable() else " " for letter in definition.name)
        return "\n".join((f"-- {each.kind.noun}: {title}", *self._lines, "go\n"))

    def query(self, *statements: str) -> list[Row]:
        return self._rows + self._schedules

    def call(self, procedure: str, name: str, option: str = "", text: str = "") -> None:
        self._lines += _statements(procedure, {layout.NAME: name, layout.OPTION: option, layout.TEXT: text})
        if procedure == layout.COMMAND:
            if option == layout.DROP_TEXT:
                self._rows = [row for row in self._rows if COMMANDS.columns["text"] not in row]
            else:
                self._insert(COMMANDS, job=_ID, position=len(self._rows), text=text)
            return
        options = dict(each.split("=", 1) for each in option.split(","))
        if procedure == layout.CREATE:
            self._create(name, options)
            return
        for column, key in (("description", JOBS.description_key), ("timeout", JOBS.timeout_key)):
            if key in options:
                self._own[JOBS.columns[column]] = options[key]

    def _create(self, address: str, options: dict[str, str]) -> None:
        key, _, name = address.partition("=")
        table = next((each for each in (JOBS, SCHEDULES) if name and each.name_key == key), None)
        if table is None:
            schedule, server = options[SCHEDULES.name_key], options.get(layout.SERVER_KEY)
            self._insert(LINKS, id=address, name=address, job=_ID, schedule=schedule, server=server, enabled=1)
            return
        row = self._insert(table, id=name if self._own else _ID, name=name, description=options[table.description_key])
        if table is JOBS:
            self._insert(COMMANDS, job=_ID, position=0, text=layout.PLACEHOLDER)
        if not self._own:
            self._own, columns = row, table.columns
            source = f"{DATABASE}..{table.name} where {columns['name']} = {_expression(name)}"
            self._lines.append(f"select @id = {columns['id']} from {source}")

    def _insert(self, table: Table, **values: Any) -> Row:
        self._rows.append({theirs: values.get(ours) for ours, theirs in table.columns.items()})
        return self._rows[-1]


def script(server: Server, objects: Sequence[Scripted]) -> str:
    return "\n".join((_HEADER, *map(_EmptyServer(server).batch_for, objects)))


def _statements(procedure: str, arguments: dict[str, str]) -> list[str]:
    """`exec` takes no expressions. A failure ends the batch, before a scheduled job can start half a command."""
    given = {parameter: _expression(value) for parameter, value in arguments.items() if value}
    computed = [parameter for parameter in given if any(part in arguments[parameter] for part in _EXPRESSIONS)]
    passed = ", ".join(f"{each} = {each if each in computed else value}" for each, value in given.items())
    return [
        *(f"select {parameter} = {given[parameter]}" for parameter in computed),
        f"exec @status = {DATABASE}..{procedure} {passed}",
        "if @@error != 0 or @status < 0 return",
    ]


def _expression(text: str) -> str:
    """No line of the user's text stands alone, where isql could take it for `go` or another of its commands."""
    parts = filter(None, re.split(f"({'|'.join(_EXPRESSIONS)})", text))
    joined = "".join(
        (_EXPRESSIONS.get(part) or literal(part)) + ("\n    + " if part == "\n" else " + ") for part in parts
    )
    return joined.rstrip("\n +")
