"""Serves the store on loopback through seerdb's Mirror, with TLS and without."""

import json
import logging
import os
import secrets
import tempfile
import threading
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest import mock

from seerdb.common import tns_consts as wire
from seerdb.server import BackendError, BindVar, Capability, ColumnMeta, Result, Server, session

from ..tds.tls import Certificates
from .packages import Credentials, Scheduler
from .plsql import run_block
from .store import Store
from .values import Ora
from .views import select

ALL_RIGHTS = ("CREATE JOB", "CREATE ANY JOB", "MANAGE SCHEDULER", "CREATE ANY CREDENTIAL")
ALL_RIGHTS += ("CREATE EXTERNAL JOB", "CREATE RULE", "CREATE RULE SET", "CREATE EVALUATION CONTEXT")
_WIRE_TYPES = {int: (wire.TNS_TYPE_NUMBER, 22), timedelta: (wire.TNS_TYPE_INTERVALDS, 11)}
_BIND_IN, _BIND_OUT = 32, 16
_ACCEPT_FLAGS_AT, _NA_REQUIRED = 22, 0x10


class OracleSimulator:
    def __init__(self):
        self.store, self.password = Store(), secrets.token_hex(8)
        self.users = {"DEPLOY": ALL_RIGHTS, "MODEST": ("CREATE JOB",), "VISITOR": ()}
        self.statements, self.lock = [], threading.Lock()
        self.before_call = lambda procedure, arguments: None
        """Lets a test watch each call that changes something, or fail it by raising `Ora`."""
        self.before_read = lambda what: None
        """The same for each query, and each GET_ATTRIBUTE."""

    def __enter__(self):
        logging.getLogger("seerdb").setLevel(logging.CRITICAL)
        self._folder = tempfile.TemporaryDirectory()
        certificates = Certificates(Path(self._folder.name))
        self.ca_file = certificates.ca_file
        self._servers = [
            Server(
                "127.0.0.1",
                0,
                backend_factory=lambda: _Session(self),
                field_version=wire.FIELD_VERSION_19_1,
                ssl_context=tls,
            )
            for tls in (certificates.context, None)
        ]
        self.port, self.plain_port = (server.port for server in self._servers)
        for server in self._servers:
            threading.Thread(target=server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.close()
        self._folder.cleanup()

    @contextmanager
    def requiring_native_encryption(self):
        """As far as the thin driver gets: it gives up at this flag of the listener's answer."""
        accept = session.encode_accept

        def with_flag(*arguments, **options):
            packet = bytearray(accept(*arguments, **options))
            packet[_ACCEPT_FLAGS_AT] |= _NA_REQUIRED
            return bytes(packet)

        with mock.patch.object(session, "encode_accept", with_flag):
            yield

    def record(self, sql):
        """Also keeps the text for an independent grammar to check later."""
        self.statements.append(sql)
        if folder := os.environ.get("DBJOBS_PLSQL_LOG"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            with Path(folder, f"{os.getpid()}.jsonl").open("a", encoding="utf-8") as log:
                log.write(json.dumps({"sql": sql}) + "\n")


class _Session:
    capabilities = frozenset({Capability.TRANSACTIONS})

    def __init__(self, simulator):
        self._simulator, self._user = simulator, None

    def authenticate(self, username):
        self._user = username.upper()
        return self._simulator.password if self._user in self._simulator.users else None

    def execute(self, sql, binds=()):
        simulator, values = self._simulator, [bind.value if isinstance(bind, BindVar) else bind for bind in binds]
        caller = simulator.store, self._user, simulator.users[self._user]
        with simulator.lock:
            simulator.record(sql)
            try:
                if sql.startswith("SELECT "):
                    simulator.before_read(sql)
                    return _result(*select(*caller, sql, [str(value) for value in values]))
                packages = {"DBMS_SCHEDULER": Scheduler(*caller), "DBMS_CREDENTIAL": Credentials(*caller)}
                given_out = run_block(sql, values, packages, self._announce)
            except Ora as error:
                raise BackendError(str(error), ora_code=error.code) from None
        if None not in given_out:
            # Only GET_ATTRIBUTE gives anything out, in the last of its three parameters.
            values[2::3] = given_out
            return Result(out_binds=values, bind_directions=(_BIND_IN, _BIND_IN, _BIND_OUT) * len(given_out))
        return Result(out_binds=values, bind_directions=(_BIND_IN,) * len(values))

    def _announce(self, procedure, arguments):
        if procedure == "get_attribute":
            self._simulator.before_read(procedure)
        else:
            self._simulator.before_call(procedure, arguments)

    def commit(self):
        """Each of the scheduler's calls commits on its own."""

    rollback = close = commit


def _result(names, rows):
    columns = []
    for index, name in enumerate(names):
        sample = next((row[index] for row in rows if row[index] is not None), "")
        data_type, size = _WIRE_TYPES.get(type(sample), (wire.TNS_TYPE_VARCHAR, 4000))
        columns.append(ColumnMeta(name.upper().encode(), data_type, size, size))
    return Result(columns=columns, rows=rows)
