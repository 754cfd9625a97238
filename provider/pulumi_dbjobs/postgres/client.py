"""A thin client over psycopg."""

import os
import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

from ..core.errors import DbJobsError, MissingDriver, TryAgain
from ..core.server import CALL_TIMEOUT_SECONDS, CONNECT_TIMEOUT_SECONDS
from ..core.session import NoFreeConnection
from .specs import Server

Row = dict[str, Any]

_SSL_MODES = {"verify": "verify-full", "trust": "require", "off": "disable"}
_PASSING_STATES = ("40001", "40P01", "57P01", "23505")
ISOLATED = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
"""A write then fails if its row has changed since the transaction began. An ordinary role could not lock the row."""
# Against settings of the server, role or database. They are local, as a pooler passes the session on to others.
_OWN_SETTINGS = (
    "SET LOCAL lock_timeout = 0",
    "SET LOCAL row_security = on",
    "SET LOCAL extra_float_digits = 3",
    "SET LOCAL jit = off",
    # The rest of the path stays, for triggers on pg_cron's tables.
    "SELECT pg_catalog.set_config('search_path', pg_catalog.rtrim("
    "pg_catalog.concat('pg_catalog, ', pg_catalog.current_setting('search_path')), ', '), true)",
)
_NO_FREE_CONNECTION = re.compile(r"(too many (connections|clients)|remaining connection slots|no more connections).*")
_NO_EXTENSION = (
    "Is pg_cron installed here? Run CREATE EXTENSION pg_cron in the database that cron.database_name names, "
    "and give that database as the server's `database`."
)
GRANTS = (
    "The deploying role needs: GRANT USAGE ON SCHEMA cron, and "
    "GRANT EXECUTE ON FUNCTION cron.schedule_in_database, cron.alter_job."
)
_ADVICE = {
    "3F000": _NO_EXTENSION,
    "42P01": _NO_EXTENSION,
    "42501": GRANTS,
    "22P05": "Take that character out of the job: its database, or pg_cron's, cannot hold it.",
    "25006": "Is this a standby, or is default_transaction_read_only on?",
}


class Statement(NamedTuple):
    sql: str
    values: Sequence[Any] = ()


def try_again_if(condition: Statement, reason: str) -> list[Statement]:
    """Undoes the transaction, within its one round trip. `reason` is our own text."""
    return [
        Statement(f"SELECT set_config('dbjobs.try_again', ({condition.sql})::text, true)", condition.values),
        Statement(
            "DO $$ BEGIN IF current_setting('dbjobs.try_again')::boolean THEN"
            f" RAISE serialization_failure USING MESSAGE = '{reason}'; END IF; END $$"
        ),
    ]


class Client:
    def __init__(self, server: Server, application_name: str = "pulumi-dbjobs") -> None:
        try:
            import psycopg
            from psycopg.rows import dict_row
        except ImportError as error:
            raise MissingDriver("psycopg", "postgres", error) from None
        self.server = server
        self._error = psycopg.Error
        try:
            self._connection = psycopg.connect(
                host=server.host,
                port=server.port or server.default_port,
                dbname=server.database,
                user=server.user,
                password=server.current_password(),
                sslmode=_SSL_MODES[server.tls],
                sslrootcert=_trusted_certificates(server),
                connect_timeout=CONNECT_TIMEOUT_SECONDS,
                tcp_user_timeout=CALL_TIMEOUT_SECONDS * 1000,
                keepalives_idle=30,
                application_name=application_name,
                client_encoding="UTF8",
                autocommit=True,
                # Values are quoted by the driver, so that many statements can travel as one query.
                cursor_factory=psycopg.ClientCursor,
                row_factory=dict_row,
            )
        except psycopg.Error as error:
            if full := _NO_FREE_CONNECTION.search(str(error)):
                raise NoFreeConnection(
                    f"cannot connect: {full[0]}. Close some sessions, or raise that limit: one connection is enough."
                ) from None
            raise DbJobsError(_sign_in_failure(server, str(error))) from None

    def run(self, *statements: Statement) -> list[list[Row]]:
        """One round trip and one transaction. Returns the rows of each statement that has any columns."""
        timeout = Statement(f"SET LOCAL statement_timeout = '{CALL_TIMEOUT_SECONDS}s'")
        return self.send(Statement(ISOLATED), timeout, *map(Statement, _OWN_SETTINGS), *statements)[1:]

    def send(self, *statements: Statement) -> list[list[Row]]:
        """As `run`, under the session's own settings."""
        query = ";\n".join(statement.sql for statement in statements)
        try:
            with self._hanging_up_after(CALL_TIMEOUT_SECONDS):
                cursor = self._connection.execute(query, [value for each in statements for value in each.values])
            results = [cursor.fetchall()] if cursor.description else []
            while cursor.nextset():
                if cursor.description:
                    results.append(cursor.fetchall())
        except self._error as error:
            message = _message(error)
            if error.sqlstate in _PASSING_STATES or self._connection.broken:
                raise TryAgain(message) from None
            raise DbJobsError(f"{message}. {_advice(error.sqlstate, message)}".strip()) from None
        return results

    def is_pooled(self) -> bool:
        """A pooler such as PgBouncer makes up a process id at sign-in, as its sessions come and go."""
        ((row,),) = self.run(Statement("SELECT pg_backend_pid() AS pid"))
        return bool(row["pid"] != self._connection.info.backend_pid)

    def execute_alone(
        self, command: str, seconds: float | None, on_notice: Callable[[str], None]
    ) -> tuple[Literal["succeeded", "failed", "cancelled"], str]:
        """Runs a user's command with nothing around it, as pg_cron does. Returns the outcome and its message."""
        self._connection.add_notice_handler(lambda notice: on_notice(notice.message_primary or ""))
        if seconds is not None and seconds <= 0:
            return "cancelled", "the time was up before it began"
        # statement_timeout would start again with each statement.
        patience = None if seconds is None else seconds + CALL_TIMEOUT_SECONDS
        try:
            with _timer(seconds, self._connection.cancel), self._hanging_up_after(patience):
                cursor = self._connection.execute(command)
            while cursor.nextset():
                pass
        except self._error as error:
            return "cancelled" if error.sqlstate in ("57014", "57P01") else "failed", _message(error)
        return "succeeded", cursor.statusmessage or ""

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _hanging_up_after(self, seconds: float | None) -> Iterator[None]:
        """Neither the server's timeout nor TCP's ends a wait on a peer that acknowledges and never answers."""
        expired = threading.Event()
        with socket.socket(fileno=socket.dup(self._connection.fileno())) as line:

            def hang_up() -> None:
                expired.set()
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)

            try:
                with _timer(seconds, hang_up):
                    yield
            except self._error:
                if expired.is_set():
                    raise TryAgain(
                        f"the server did not answer within {seconds:g} seconds. Check that it is up."
                    ) from None
                raise


@contextmanager
def _timer(seconds: float | None, action: Callable[[], object]) -> Iterator[None]:
    timer = threading.Timer(seconds or threading.TIMEOUT_MAX, action)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _message(error: Any) -> str:
    """The primary message alone: the rest quotes the query, which may hold secrets."""
    return str(error.diag.message_primary or str(error).splitlines()[0])


def _advice(state: str | None, message: str) -> str:
    # pg_cron gives these no code of their own.
    if "you don't own it" in message or "must be superuser" in message:
        return (
            "Only a superuser can manage another role's job. Deploy as the job's role, from a server entry of its own."
        )
    return _ADVICE.get(state or "", "")


def _trusted_certificates(server: Server) -> str | None:
    if server.tls != "verify":
        return None
    import ssl

    # psycopg's wheels bring their own OpenSSL, which does not know where this system keeps its certificates.
    return server.ca_file or os.environ.get("PGSSLROOTCERT") or ssl.get_default_verify_paths().cafile or "system"


def _sign_in_failure(server: Server, text: str) -> str:
    cause = text.splitlines()[0].rpartition(" failed: ")[2].removeprefix("FATAL:").strip()
    if "password" in cause or "authentication failed" in cause:
        advice = server.password_advice
    elif "certificate" in cause:
        advice = "Give the server's authority as `caFile`, or set `tls: trust` to encrypt without checking."
    elif "does not support SSL" in cause:
        advice = "Turn on TLS at the server, or set `tls: off` to connect unencrypted."
    else:
        advice = "Check `host`, `port` and `database`, and that the server is up."
    return f"cannot connect: {cause}. {advice}"
