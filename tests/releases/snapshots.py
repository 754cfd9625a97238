"""A fresh server's content, taken as plain data and put back, in the vendor's terms and not the simulator's.

pg_cron and Agent make ids that cannot be had again, so theirs are catalog rows. The others are the writes sent.
"""

import json
import urllib.request
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import quote
from uuid import UUID

import pyodbc
from psycopg.types.json import Jsonb

from tests.simulators.oracle import simulator as oracle_simulator
from tests.support.azure_backend import GROUP

_TYPES = {
    bytes: (bytes.hex, bytes.fromhex),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    timedelta: (timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    UUID: (str, UUID),
}


def encode(value):
    return {f"${type(value).__name__}": _TYPES[type(value)][0](value)}


def decode(mapping):
    kind = next((kind for kind in _TYPES if f"${kind.__name__}" in mapping), None)
    return _TYPES[kind][1](*mapping.values()) if kind else mapping


class Snapshot:
    """`taking` yields a list, and fills it by the end of the block. `objects` names all that the server holds."""

    def __init__(self, backend):
        self.backend, self.server = backend, backend.server

    def clock_at(self, _moment):
        """For the block. It matters where the server fills in today's date."""
        return nullcontext()

    def renumbered(self, state, _items):
        """The state, with the ids that this server gave."""
        return state


class PostgresSnapshot(Snapshot):
    @contextmanager
    def taking(self):
        yield (rows := [])
        query = "SELECT to_jsonb(job) - 'nodename' - 'nodeport' FROM cron.job ORDER BY jobid"
        rows += [row for (row,) in self.backend.connection.execute(query)]

    def restore(self, rows):
        columns = "jobid, jobname, schedule, command, database, username, active"
        self.backend.connection.execute(
            f"INSERT INTO cron.job ({columns}, nodename, nodeport) SELECT {columns}, current_setting('cron.host'),"
            " inet_server_port() FROM jsonb_populate_recordset(NULL::cron.job, %s)",
            [Jsonb(rows)],
        )
        self.backend.connection.execute("SELECT setval('cron.jobid_seq', max(jobid)) FROM cron.job")

    def objects(self):
        return set(self.backend.connection.execute("SELECT jobid, jobname::text FROM cron.job"))


class SqlServerSnapshot(Snapshot):
    NAMED = ("sysjobs", "sysschedules", "sysoperators", "sysproxies", "credentials", "sysalerts")
    NAMED += ("systargetservergroups",)
    TABLES = (*NAMED, "syscategories", "sysjobsteps", "sysjobschedules", "sysjobservers", "sysproxysubsystem")
    TABLES += ("sysproxylogin", "sysnotifications", "systargetservergroupmembers")

    @contextmanager
    def taking(self):
        before = self._rows()
        yield (rows := [])
        rows += [row for row in self._rows() if row not in before]

    def restore(self, rows):
        with self.server._msdb() as msdb:
            for name, row in rows:
                table = getattr(msdb, name)
                # As with IDENTITY_INSERT, later rows get higher values.
                if table._identities:
                    next(value for value in table._identities if value >= row[table.columns[0].name])
                table.insert(**row)

    def objects(self):
        return {(table, row["name"]) for table, row in self._rows() if table in self.NAMED}

    def _rows(self):
        with self.server._msdb() as msdb:
            return [[table, dict(row)] for table in self.TABLES for row in getattr(msdb, table).find()]


class OracleSnapshot(Snapshot):
    @contextmanager
    def taking(self):
        items, run_block = [], oracle_simulator.run_block

        def noted(sql, values, *rest):
            if "=>" in sql:
                items.append({"sql": sql, "values": values})
            return run_block(sql, values, *rest)

        with mock.patch.object(oracle_simulator, "run_block", noted):
            yield items
        items.append(self._ids())

    def restore(self, items):
        with self.backend.connection.cursor() as cursor:
            for block in items[:-1]:
                cursor.execute(block["sql"], block["values"])

    def renumbered(self, state, items):
        now = {str(items[-1][name]): str(number) for name, number in self._ids().items()}
        now["None"] = "None"  # A lightweight job is no object.
        for resource in state["deployment"]["resources"]:
            if "object" in (memo := resource.get("outputs", {}).get("tracked", {}).get("memo", {})):
                memo["object"] = now[memo["object"]]
        return state

    def objects(self):
        return {name for _, name in self.server.store.things}

    def _ids(self):
        rows = self.backend.query("SELECT object_name, object_id FROM all_objects")
        ours = [row for row in rows if row["object_name"].startswith((self.backend.prefix, "DBJOBS$"))]
        return {row["object_name"]: row["object_id"] for row in ours}


class AseSnapshot(Snapshot):
    @contextmanager
    def taking(self):
        yield (batches := [])
        batches += [batch for batch in self.server.batches if "\nexec " in batch]

    def clock_at(self, moment):
        return mock.patch.object(self.server, "clock_offset", moment - datetime.now(UTC))

    def restore(self, batches):
        address = {"Server": "127.0.0.1", "Port": self.server.port, "TDS_Version": "5.0", "ClientCharset": "UTF-8"}
        login = {"UID": self.backend.settings["user"], "PWD": self.server.password, "Encryption": "require"}
        with closing(pyodbc.connect(Driver="FreeTDS", autocommit=True, **address, **login)) as connection:
            for batch in batches:
                cursor = connection.execute(batch)
                while cursor.nextset():
                    pass

    def objects(self):
        tables = ("js_jobs", "js_schedules", "js_scheduledjobs")
        return {(table, row["name"]) for table in tables for row in self.server.find(table)}


class AzureSnapshot(Snapshot):
    @contextmanager
    def taking(self):
        yield (writes := [])
        writes += [[each.method, each.path, each.body] for each in self.server.requests if each.method != "GET"]

    def restore(self, writes):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        headers = {"Authorization": "Bearer restoring", "Content-Type": "application/json"}
        for method, path, body in writes:
            assert path.startswith(GROUP)
            url = f"http://127.0.0.1:{self.server.port}{quote(path)}?api-version=2025-01-01"
            direct.open(urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)).close()

    def objects(self):
        agents = self.backend.sql_server.all("jobAgents")
        kinds = ("credentials", "targetGroups", "jobs")
        return {node.id for agent in agents for node in (agent, *(n for kind in kinds for n in agent.all(kind)))}


SNAPSHOTS = {
    "postgres": PostgresSnapshot,
    "sqlserver": SqlServerSnapshot,
    "oracle": OracleSnapshot,
    "ase": AseSnapshot,
    "azure": AzureSnapshot,
}
