"""T-SQL in the agent's job database, for the one thing that Azure's API lacks: purging history."""

import struct
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from typing import Any

from ..core import odbc
from ..core.errors import DbJobsError, NoDriver, TryAgain
from ..core.freetds import is_freetds
from ..core.server import CONNECT_TIMEOUT_SECONDS
from ..sqlserver.connection import choose_driver, connection_string
from ..sqlserver.server import Server as SqlServer
from .client import Client
from .server import Server

_ACCESS_TOKEN_ATTRIBUTE = 1256
# The procedure pauses for half a second after each 2,000 rows, and a run has a row for each step and target.
_PURGE_SECONDS = 3600
_PURGE = (
    "SET NOCOUNT ON; DECLARE @status int; "
    "EXEC @status = jobs.sp_purge_jobhistory @job_name = ?, @oldest_date = ?; SELECT @status AS status;"
)
_INSTALL = f"{odbc.INSTALL_MICROSOFTS_DRIVER}, or name it in the server entry's `driver`."
_GRANT = "GRANT EXECUTE ON jobs.sp_purge_jobhistory TO [its name]."
_NO_USER = (
    "The identity that signs in needs a user in the job database. There, as the server's Entra administrator: "
    f"CREATE USER [its name] FROM EXTERNAL PROVIDER; {_GRANT}"
)
_NETWORK = "Check that the server's firewall admits this machine, and that this machine trusts its certificate."
# By their words, as the driver gives no error number for a failed sign-in in the form that it does for a statement.
_ADVICE = {
    "Can't open lib": _INSTALL,
    "Data source name not found": _INSTALL,
    "Login failed": _NO_USER,
    "requested by the login. The login failed": _NO_USER,
    "is not allowed to access the server": _NETWORK,
    "permission was denied": f"Give the identity that signs in this right in the job database: {_GRANT}",
}


class NotSetUp(DbJobsError):
    """Purging lacks the driver, a way through the firewall, or a right."""


def purge_history(client: Client, job: str, before: datetime) -> None:
    oldest = before.astimezone(UTC).replace(tzinfo=None)
    database = client.job_database()
    try:
        target = connection_string(_place(client.server, database), _driver(client.server))
        rows = _query(target, client.database_token(), _PURGE, job, oldest)
        if [row["status"] for row in odbc.having("status", rows)] != [0]:
            raise DbJobsError("jobs.sp_purge_jobhistory did not report success.")
    except DbJobsError as error:
        advice = f" {_NETWORK}" if isinstance(error, TryAgain) else ""
        name = job.replace("'", "''")
        failure = NotSetUp if isinstance(error, NotSetUp | NoDriver | TryAgain) else DbJobsError
        raise failure(
            f"cannot purge: {error}{advice}\nTo do it by hand, run this in the database '{database}' on "
            f"{client.server.sql_host}:\nEXEC jobs.sp_purge_jobhistory @job_name = N'{name}', "
            f"@oldest_date = '{oldest:%Y-%m-%dT%H:%M:%S}'"
        ) from None


def _place(server: Server, database: str) -> SqlServer:
    # Unvalidated, as that would ask for a login, and the driver takes a token only without one.
    return SqlServer.model_construct(
        host=server.sql_host,
        port=server.simulator_port or SqlServer.default_port,
        database=database,
        tls="trust" if server.simulator_port else "verify",
    )


def _driver(server: Server) -> str:
    installed = odbc.installed_drivers("azure", _INSTALL)
    with suppress(NoDriver):
        if not is_freetds(driver := server.driver or choose_driver(installed)):
            return driver
    raise NoDriver(f"only Microsoft's ODBC driver can sign in to the job database with a token. {_INSTALL}")


def _query(target: str, token: str, sql: str, *parameters: object) -> list[odbc.Row]:
    import pyodbc

    encoded = token.encode("utf-16-le")
    attributes: dict[int, Any] = {_ACCESS_TOKEN_ATTRIBUTE: struct.pack("<I", len(encoded)) + encoded}
    with ExitStack() as opened:

        def execute() -> Any:
            connection = pyodbc.connect(
                target, autocommit=True, timeout=CONNECT_TIMEOUT_SECONDS, attrs_before=attributes
            )
            opened.enter_context(closing(connection))
            connection.timeout = _PURGE_SECONDS
            return connection.execute(sql, *parameters)

        return odbc.drain(execute, _failure).rows


def _failure(_number: int, text: str) -> DbJobsError:
    fallback = _NETWORK if "Login timeout" in text else ""
    advice = next((advice for words, advice in _ADVICE.items() if words in text), fallback)
    return NotSetUp(f"{text} {advice}") if advice else DbJobsError(text)
