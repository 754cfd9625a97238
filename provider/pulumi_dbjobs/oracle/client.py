"""A thin client over python-oracledb."""

import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.deadline import within
from ..core.errors import DbJobsError, MissingDriver, TryAgain
from ..core.server import CALL_TIMEOUT_SECONDS, CONNECT_TIMEOUT_SECONDS
from . import thick
from .block import Block
from .server import Server

if TYPE_CHECKING:
    from oracledb import Connection, ConnectParams

Row = dict[str, Any]

_FEW_ROWS = 500
MANY_ROWS = 50_000
"""Enough for a whole view in one round trip. The driver sets memory aside for that many."""
_CLOCKS = (
    "SELECT TO_CHAR(SYSTIMESTAMP, 'YYYY-MM-DD HH24:MI:SS TZR') AS host_time, "
    "(SELECT value FROM all_scheduler_global_attribute WHERE attribute_name = 'DEFAULT_TIMEZONE') AS default_zone "
    "FROM dual"
)
_LOCKS = ("ORA-27468", "ORA-00060", "ORA-04020", "ORA-04021")
_LOST_CONNECTION = ("DPY-4011", "ORA-03113", "ORA-03135")
# Keeps a block well within what Oracle compiles and binds.
_MOST_FLAGS = 5_000
_MISSING = "Declare it in this stack, correct its name, or grant the job's owner the right to use it."
_CLASS = 'The class has to exist, and the job\'s owner needs `GRANT EXECUTE ON SYS.<class> TO "{}"`.'
_NATIVE = "Install Oracle Instant Client, and set `tls: native`."
_WITHOUT_TLS = "or set `tls: native` for Native Network Encryption, or `tls: off` to connect unencrypted."
_ADVICE = {
    "ORA-27475": _MISSING,
    "ORA-27476": _MISSING,
    "ORA-27477": "Jobs, programs, schedules, chains and groups share their names with tables. Choose another name.",
    "ORA-27478": "Run `pulumi up` again when the run has finished.",
    "ORA-27480": "Run `pulumi up` again when the window has closed.",
    "ORA-27486": "The deploying user needs CREATE JOB; MANAGE SCHEDULER for classes and windows; CREATE CREDENTIAL; "
    "CREATE RULE, CREATE RULE SET and CREATE EVALUATION CONTEXT for chains; and their ANY forms in another schema. "
    "The owner of a script or executable job needs CREATE EXTERNAL JOB.",
    "DPY-4024": "Check that the server is up, and that no session holds a lock on the object.",
    "ORA-24098": "E-mail needs DBMS_SCHEDULER.SET_SCHEDULER_ATTRIBUTE('email_server', ...) first.",
    "ORA-24093": "Only a job's owner can add e-mail to it. Sign in as that user, perhaps as `user: deploy[app]`.",
    "ORA-01882": "This database does not know the zone. Give an older name for it, or update its time zone file.",
}


class OracleError(DbJobsError):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    def __init__(self, server: Server) -> None:
        try:
            import oracledb
        except ImportError as error:
            raise MissingDriver("oracledb", "oracle", error) from None
        self.server = server
        self._error = oracledb.Error
        thick.choose_mode(server)
        try:
            self._connection = _sign_in(connect_params(server))
        except (oracledb.Error, OSError) as error:
            raise DbJobsError(_sign_in_failure(server, " ".join(str(error).split()))) from None
        self._connection.call_timeout = CALL_TIMEOUT_SECONDS * 1000
        self._connection.autocommit = True
        if server.tls == "native":
            try:
                thick.check_encrypted(row["network_service_banner"] for row in self.query(thick.BANNERS))
            except DbJobsError:
                self.close()
                raise

    def query(self, sql: str, values: Sequence[Any] = (), rows_per_trip: int = _FEW_ROWS) -> list[Row]:
        with self._reporting(Block()), self._connection.cursor() as cursor:
            # The Oracle Client sets aside each column's full width for every row.
            cursor.arraysize = cursor.prefetchrows = _FEW_ROWS if self.server.is_thick else rows_per_trip
            # A cached statement would keep the memory for its rows.
            cursor.prepare(sql, cache_statement=rows_per_trip == _FEW_ROWS)
            cursor.execute(None, list(values))
            columns = [column[0].lower() for column in cursor.description or ()]
            return [dict(zip(columns, row, strict=True)) for row in cursor]

    def run(self, block: Block) -> None:
        """Each call commits on its own, so a failure keeps the calls before it."""
        if block.calls:
            with self._reporting(block), self._connection.cursor() as cursor:
                cursor.execute(*block.render())

    def call(self, procedure: str, /, **arguments: Any) -> None:
        block = Block()
        block.call(procedure, **arguments)
        self.run(block)

    def flags(self, wanted: Sequence[tuple[str, str]]) -> list[bool]:
        """Attributes that no view shows, each by its object's name and its own."""
        parts = (wanted[start : start + _MOST_FLAGS] for start in range(0, len(wanted), _MOST_FLAGS))
        return [value for part in parts for value in self._read_flags(part)]

    def _read_flags(self, wanted: Sequence[tuple[str, str]]) -> list[bool]:
        with self._reporting(Block()), self._connection.cursor() as cursor:
            values, block = [cursor.var(bool) for _ in wanted], Block()
            for (name, attribute), value in zip(wanted, values, strict=True):
                block.call("GET_ATTRIBUTE", name=name, attribute=attribute, value=value)
            cursor.execute(*block.render())
            return [bool(value.getvalue()) for value in values]

    @cached_property
    def privileges(self) -> set[str]:
        return {row["privilege"] for row in self.query("SELECT privilege FROM session_privs")}

    @cached_property
    def zones(self) -> list[str]:
        """The scheduler's default and the host's. Either may be what people call the server's clock."""
        (row,) = self.query(_CLOCKS)
        return list(filter(None, (row["default_zone"], row["host_time"].rpartition(" ")[2])))

    def close(self) -> None:
        with suppress(self._error):
            self._connection.close()

    @contextmanager
    def _reporting(self, block: Block) -> Iterator[None]:
        try:
            yield
        except self._error as error:
            text, code = str(error), getattr(error.args[0], "full_code", "")
            # The specific cause may sit below a general one, so all are kept.
            causes = [line for line in text.splitlines() if not line.startswith(("ORA-06512", "Help:"))]
            line = re.search(r"ORA-06512: at line (\d+)", text)
            call = block.call_at(int(line[1])) if line else None
            message = (f"{call} failed: " if call else "") + "; ".join(causes).rstrip(".")
            if code in _LOCKS + _LOST_CONNECTION:
                raise TryAgain(message) from None
            is_class = call == "SET_ATTRIBUTE of job_class" and code in ("ORA-27475", "ORA-27476", "ORA-27486")
            advice = _CLASS.format(self.server.schema_name) if is_class else _ADVICE.get(code, "")
            raise OracleError(f"{message}. {advice}".strip(), code) from None


def _sign_in(params: "ConnectParams") -> "Connection":
    """The driver limits only the wait for TCP, and then waits for ever on a listener that does not answer."""
    import oracledb

    # Each of a descriptor's hosts may be down in turn.
    return within(CONNECT_TIMEOUT_SECONDS * (len(_each(params.host)) + 1), lambda: oracledb.connect(params=params))


def connect_params(server: Server) -> "ConnectParams":
    import oracledb

    wallet_password = server.wallet_password.get_secret_value() if server.wallet_password else None
    settings: dict[str, Any] = {
        "user": server.user,
        "password": server.current_password(),
        "host": server.host or None,
        "port": server.port,
        "service_name": server.database,
        "protocol": "tcps" if server.uses_tcps else "tcp",
        "config_dir": server.config_dir or server.wallet,
        "wallet_location": server.wallet,
        "wallet_password": wallet_password,
        "ssl_context": _tls_context(server),
        "ssl_server_dn_match": server.tls == "verify",
        "tcp_connect_timeout": CONNECT_TIMEOUT_SECONDS,
    }
    params: ConnectParams = oracledb.ConnectParams(
        **{key: value for key, value in settings.items() if value is not None}
    )
    if server.dsn:
        params.parse_connect_string(server.dsn)
    # A connect string overrides what we set, and must not weaken it unnoticed.
    if server.uses_tcps and _each(params.protocol) != {"tcps"}:
        raise DbJobsError(f"'{server.dsn}' is not encrypted by TLS. Use tcps in it; {_WITHOUT_TLS}")
    if server.tls == "verify" and _each(params.ssl_server_dn_match) != {True}:
        raise DbJobsError(f"'{server.dsn}' turns SSL_SERVER_DN_MATCH off. Turn it on, or set `tls: trust`.")
    return params


def _each(value: Any) -> set[Any]:
    return set(value) if isinstance(value, list) else {value}


def _tls_context(server: Server) -> ssl.SSLContext | None:
    if server.is_thick or not server.uses_tcps:
        return None
    context = ssl.create_default_context(cafile=server.ca_file)
    # The driver matches the name itself, which also serves a descriptor that gives the certificate's DN.
    context.check_hostname = False
    if server.tls == "trust":
        context.verify_mode = ssl.CERT_NONE
    if server.wallet:
        wallet = Path(server.wallet, "ewallet.pem")
        context.load_verify_locations(wallet)
        password = server.wallet_password.get_secret_value() if server.wallet_password else ""
        # A wallet for one-way TLS holds no key.
        if b"PRIVATE KEY" in wallet.read_bytes():
            context.load_cert_chain(wallet, password=password)
    return context


def _sign_in_failure(server: Server, text: str) -> str:
    cause = text.partition(" Help: ")[0].rstrip(".")
    if re.search("ORA-01017|ORA-2800[01]|DPY-4001", cause):
        advice = server.password_advice
    elif "DPY-3001" in cause:
        advice = f"The server requires Native Network Encryption. {_NATIVE}"
    elif "DPY-3015" in cause:
        advice = "Reset the user's password to get a newer verifier, or install an Oracle Client and set `thick: true`."
    elif re.search("ORA-(28759|29024|29003)", cause):
        advice = "Give `wallet`, a folder whose cwallet.sso holds the server's authority."
    elif re.search("CERTIFICATE|DPY-600[67]", cause):
        advice = "Give the server's authority as `caFile` or `wallet`, or set `tls: trust` to encrypt without checking."
    elif re.search("No such file|PEM|DPY-40(00|26|27)", cause):
        advice = "Check `dsn`, `configDir`, `caFile`, `wallet` and `walletPassword`."
    else:
        advice = "Check `host`, `port` and `database`, and that the server is up."
        if server.uses_tcps:
            advice += f" The port must be a TCPS listener's; {_WITHOUT_TLS}"
        elif "DPY-4011" in cause and not server.is_thick:
            advice += f" It may require Native Network Encryption. {_NATIVE}"
    return f"cannot connect: {cause}. {advice}"
