"""A thin client over pyodbc."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import DbJobsError, TryAgain
from ..core.freetds import is_freetds
from ..core.odbc import Row, drain, having
from .batch import CHANGED_MEANWHILE, Batch
from .connection import connect
from .listener import refuse_listener
from .server import Server

DEADLOCK, _AGENT_STARTING = 1205, 14258
_LONGEST_TEXT = 2**30 - 1
# How each driver is told nvarchar(max). Otherwise Microsoft's sends long text as ntext, which some collations refuse,
# and FreeTDS cuts it at 4000 characters.
_MICROSOFT_MAX, _FREETDS_MAX = (-9, 0, 0), (-10, _LONGEST_TEXT, 0)
_SYSADMIN_ONLY = "Only a sysadmin may set this."
AGENT_XPS = ("xp_sqlagent_enum_jobs", "xp_sqlagent_is_starting", "xp_sqlagent_notify")
_XP_ADVICE = f"On Managed Instance, the login needs a user in master with EXECUTE on {', '.join(AGENT_XPS)}."
_ADVICE = {
    208: "If that is the SSIS catalog, create it and deploy the project first.",
    229: "The deploying login needs SQLAgentUserRole in msdb. Creating a category also takes EXECUTE on "
    "sp_add_category, and target groups, operators, alerts and proxies take sysadmin.",
    14242: _SYSADMIN_ONLY,
    14261: "If you cannot see it, it belongs to another login.",
    14394: "Have a sysadmin give the schedule to the job's owner, with sp_update_schedule.",
    14515: _SYSADMIN_ONLY,
    15003: "If an alert starts this job, only a sysadmin can delete the job.",
}


class ServerError(DbJobsError):
    def __init__(self, number: int, message: str) -> None:
        advice = _XP_ADVICE if "xp_sqlagent_" in message else _ADVICE.get(number, "")
        super().__init__(f"{message} {advice}".strip())
        self.number = number


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._connection, driver = connect(server)
        self._is_freetds = is_freetds(driver)
        self._cursor = self._connection.cursor()
        # Or pyodbc would stream long text: Microsoft's driver takes a round trip for that, and FreeTDS fails.
        self._connection.maxwrite = _LONGEST_TEXT

    def query(self, sql: str, parameters: Sequence[str] = ()) -> list[Row]:
        """The rows of all results. Tell them apart by their columns: FreeTDS leaves out some empty results."""
        rows = drain(lambda: self._execute(sql, parameters), failure_of).rows
        # Here, so that no read of any kind can miss it.
        refuse_listener(self.server, having("listener", rows))
        return rows

    def run(self, batch: Batch) -> list[Row]:
        rows = self.query(batch.sql, batch.parameters)
        for failure in having("failed_at", rows):
            activity = batch.activities[failure["failed_at"]]
            outcome = "nothing was changed" if batch.atomic else "the other changes were made"
            message = f"{failure['message']} (error {failure['number']}; {outcome})"
            raise failure_of(failure["number"], f"{activity}: {message}" if activity else message)
        return rows

    def close(self) -> None:
        self._connection.close()

    def _execute(self, sql: str, parameters: Sequence[str]) -> Any:
        """In one round trip. Left to itself, each driver spends another on releasing the prepared statement."""
        if not parameters:
            return self._connection.execute(sql)
        if self._is_freetds:
            sql, parameters = _as_procedure_call(sql, parameters)
        self._cursor.setinputsizes([_FREETDS_MAX if self._is_freetds else _MICROSOFT_MAX] * len(parameters))
        # One cursor for all, since Microsoft's driver releases its last statement along with the next.
        return self._cursor.execute(sql, *parameters)


def _as_procedure_call(sql: str, parameters: Sequence[str]) -> tuple[str, list[str]]:
    names = [f"@p{number}" for number in range(len(parameters))]
    first, *rest = sql.split("?")
    statement = first + "".join(name + text for name, text in zip(names, rest, strict=True))
    values = [statement, ", ".join(f"{name} nvarchar(max)" for name in names), *parameters]
    return f"{{CALL sp_executesql({', '.join('?' * len(values))})}}", values


def failure_of(number: int, message: str) -> DbJobsError:
    if number in (DEADLOCK, _AGENT_STARTING, CHANGED_MEANWHILE):
        return TryAgain(message)
    return ServerError(number, message)
