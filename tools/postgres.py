"""A real PostgreSQL with pg_cron that lives as long as a `with` block."""

import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg.rows import TupleRow

from tools.debian import is_root
from tools.postgres_programs import Programs, find_pgbouncer, find_postgres
from tools.toolbox import SetupError, require_unix

# pg_cron's jobs have no password, so they log in through the socket, whose folder only the server's owner can enter.
CLIENT_AUTHENTICATION = """\
local all all trust
host all all 127.0.0.1/32 scram-sha-256
"""

# Waits for a line or the end of its input, so it cleans up even after this process is killed.
JANITOR = 'read -r _; "$1" stop --silent --mode=immediate --pgdata="$2/data"; rm -rf "$2"'
UNTIL_INPUT_ENDS = '"$@" & exec >/dev/null 2>&1; read -r _; kill -KILL $!; wait'

PGBOUNCER = """\
[databases]
* = host={server.host} port={server.port}
[pgbouncer]
listen_addr = {server.host}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
client_tls_sslmode = allow
client_tls_ca_file = data/server.crt
server_tls_ca_file = data/server.crt
client_tls_cert_file = data/server.crt
client_tls_key_file = data/server.key
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
log_connections = 0
log_disconnections = 0
log_stats = 0
"""


class ThrowawayPostgres:
    """Listens on a free port of 127.0.0.1, with TLS on offer. `settings` are extra postgresql.conf values."""

    host = "127.0.0.1"
    user = "postgres"
    port: int
    folder: Path
    ca_file: Path

    def __init__(
        self, settings: Mapping[str, str | float | bool] | None = None, programs: Programs | None = None
    ) -> None:
        self.password = secrets.token_hex(16)
        self._settings = dict(settings or {})
        self._chosen = programs

    def __enter__(self) -> Self:
        require_unix("A throw-away PostgreSQL")
        import pwd

        self._programs = self._chosen or find_postgres()
        # PostgreSQL refuses to run as root.
        self._owner = pwd.getpwnam("postgres") if is_root() else None
        with ExitStack() as cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="dbjobs-postgres-"))
            self._hand_over(self.folder)
            janitor = self._spawn("sh", "-c", JANITOR, "janitor", self._programs.folder / "pg_ctl", self.folder)
            cleanup.callback(janitor.communicate, "\n")
            self._create_cluster()
            self._create_certificate()
            self._start()
            with self.connect() as connection:
                connection.execute("CREATE EXTENSION pg_cron")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def connect(
        self, dbname: str = "postgres", user: str | None = None, password: str | None = None
    ) -> psycopg.Connection[TupleRow]:
        """An autocommit connection over TCP, by default as the superuser."""
        return psycopg.connect(
            host=self.host,
            hostaddr=self.host,  # Or the caller's PGHOSTADDR would win.
            port=self.port,
            dbname=dbname,
            user=self.user if user is None else user,
            password=self.password if password is None else password,
            autocommit=True,
        )

    @contextmanager
    def pgbouncer(self, passwords: Mapping[str, str]) -> Iterator[int]:
        """Yields the port of a PgBouncer in transaction mode, which serves these roles in turn from two sessions."""
        programs, port = find_pgbouncer(), self._free_port()
        users, configuration = self.folder / f"users-{port}.txt", self.folder / f"pgbouncer-{port}.ini"
        users.write_text("".join(f'"{role}" "{password}"\n' for role, password in passwords.items()))
        configuration.write_text(PGBOUNCER.format(server=self, port=port, users=users))
        command = ("sh", "-c", UNTIL_INPUT_ENDS, "janitor", programs.folder / "pgbouncer", configuration)
        with self._spawn(*command, programs=programs) as pooler:
            log = ""
            while "process up" not in log:
                if not (pooler.stdout and (line := pooler.stdout.readline())):
                    raise SetupError(f"PgBouncer did not start:\n{log}")
                log += line
            try:
                yield port
            finally:
                pooler.communicate()

    def _free_port(self) -> int:
        with socket.create_server((self.host, 0)) as probe:
            return int(probe.getsockname()[1])

    def _create_cluster(self) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self.password)
        self._hand_over(password_file)
        self._run(
            self._programs.folder / "initdb",
            *("--pgdata=data", f"--username={self.user}", f"--pwfile={password_file}"),
            *("--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"),
        )
        (self.folder / "data" / "pg_hba.conf").write_text(CLIENT_AUTHENTICATION)

    def _create_certificate(self) -> None:
        # Self-signed, so the server's certificate is its own authority.
        self.ca_file = self.folder / "data" / "server.crt"
        self._run(
            *("openssl", "req", "-x509", "-config", os.devnull, "-days", "30", "-subj", "/CN=localhost"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
            *("-addext", f"subjectAltName=DNS:localhost,IP:{self.host}"),
            *("-keyout", "data/server.key", "-out", self.ca_file),
        )

    def _start(self) -> None:
        self.port = self._free_port()
        settings = {
            "listen_addresses": self.host,
            "port": self.port,
            "unix_socket_directories": self.folder,
            "ssl": True,
            "fsync": False,
            "timezone": "UTC",
            "shared_preload_libraries": "pg_cron",
            "cron.host": self.folder,
            **self._settings,
        }
        with (self.folder / "data" / "postgresql.conf").open("a") as configuration:
            configuration.writelines(f"{name} = {_quoted(value)}\n" for name, value in settings.items())
        log = self.folder / "server.log"
        try:
            self._run(self._programs.folder / "pg_ctl", "start", "--wait", "--pgdata=data", f"--log={log}")
        except SetupError as error:
            raise SetupError(f"{error}{log.read_text() if log.exists() else ''}") from None

    def _hand_over(self, path: Path) -> None:
        if self._owner:
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def _run(self, *command: str | Path) -> None:
        with self._spawn(*command) as process:
            try:
                output, _ = process.communicate()
            finally:
                # After Ctrl-C too: the janitor can only remove what nothing is still creating.
                process.wait()
        if process.returncode != 0:
            raise SetupError(f"{command[0]} failed:\n{output}")

    def _spawn(self, *command: str | Path, programs: Programs | None = None) -> "subprocess.Popen[str]":
        identity: dict[str, Any] = {}
        if self._owner:
            identity = {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        return subprocess.Popen(
            command,
            cwd=self.folder,
            # None of the caller's PG* or locale settings.
            env={"PATH": os.environ.get("PATH", os.defpath), **(programs or self._programs).environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # Out of Ctrl-C's reach, so that the caller can still use the server while it winds down.
            start_new_session=True,
            **identity,
        )


def _quoted(value: object) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"
