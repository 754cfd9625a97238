"""A thin client over pyodbc. Values travel as literals: ASE refuses markers in `exec`, and FreeTDS cuts bound text."""

import re

from ..core.errors import DbJobsError, TryAgain
from ..core.odbc import Reply, Row, drain, having
from . import layout
from .columns import LAYOUT_QUERY, Layout
from .connection import connect
from .layout import Table
from .specs import Server

_DEADLOCK, _SCHEDULER_STARTING = 1205, 16008
_BAD_VALUE = (19056, 19060, 19070, 19090)
_NO_PERMISSION = (229, 230, 10330, 10332)
_RIGHTS = f"The login needs js_user_role or js_admin_role, and select on the js_ tables of {layout.DATABASE}."
# Day names in options may follow the session's language.
_SESSION = "set language us_english"
_LOGIN = (
    "select suser_name() as login_name, @@servername as own_name, proc_role('js_admin_role') as is_admin,"
    " case when 'a' = 'A' then 1 else 0 end as ignores_case"
)


class BadValue(DbJobsError):
    """A procedure does not take a value that it was given."""


def literal(text: str) -> str:
    if re.search(r"\\[\r\n]", text):
        raise DbJobsError("ASE drops a backslash before a line break from a name or an option; take it out")
    return "'" + text.replace("'", "''") + "'"


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._connection = connect(server)
        try:
            rows = self.query(_SESSION, _LOGIN, LAYOUT_QUERY)
            self.layout = Layout(having("part_name", rows), server.columns)
        except DbJobsError:
            self.close()
            raise
        (login,) = having("login_name", rows)
        self.login: str = login["login_name"]
        self.own_name: str | None = login["own_name"]
        self.is_admin: bool = bool(login["is_admin"])
        self.ignores_case = bool(login["ignores_case"])
        self.scratch_rows: dict[tuple[Table, str], Row] = {}
        """How this server stores the options that `Scratch` has tried."""
        self.can_replace_sql = False
        """Whether `Scratch` has seen that work."""

    def query(self, *statements: str) -> list[Row]:
        """One round trip."""
        return self._send(*statements).rows

    def call(self, procedure: str, name: str, option: str = "", text: str = "") -> None:
        arguments = {layout.NAME: name, layout.OPTION: option, layout.TEXT: text}
        for parameter, value in arguments.items():
            if value and len(value.encode()) > (limit := self.layout.parameter_bytes(procedure, parameter)):
                raise DbJobsError(
                    f"{procedure} would cut its {parameter} at {limit} bytes; use a shorter name or description"
                )
        # An empty literal would arrive as one blank.
        given = ", ".join(
            f"{self.layout.parameter(procedure, each)} = {literal(value)}" for each, value in arguments.items() if value
        )
        reply = self._send(
            "declare @status int",
            f"exec @status = {layout.DATABASE}..{procedure} {given}",
            "select @status as return_status",
        )
        # A positive status is a new object's id. A refusal may be no more than a negative one and a printed line.
        status = next((row["return_status"] for row in having("return_status", reply.rows)), None)
        if status is None or status < 0:
            said = " ".join(reply.messages) or "The server gave no reason."
            raise DbJobsError(f"{procedure} failed with status {status}: {said}")

    def close(self) -> None:
        self._connection.close()

    def _send(self, *statements: str) -> Reply:
        return drain(lambda: self._connection.execute("\n".join(statements)), _failure)


def _failure(number: int, message: str) -> DbJobsError:
    if number in (_DEADLOCK, _SCHEDULER_STARTING):
        return TryAgain(message)
    if number in _BAD_VALUE:
        return BadValue(message)
    return DbJobsError(f"{message} {_RIGHTS}" if number in _NO_PERMISSION else message)
