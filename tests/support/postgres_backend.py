import os
import re
import sys
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import groupby
from typing import ClassVar
from unittest import mock

import psycopg
from croniter import croniter

from tests.support.backend import Backend, LiveJob, Trouble, port_that_refuses
from tests.support.postgres_faults import failing_calls
from tools.postgres import ThrowawayPostgres
from tools.postgres_programs import find_current_postgres, find_postgres

DATABASES = ("shop_eu", "shop_us")
MANUAL_GRANTS = """GRANT USAGE ON SCHEMA cron TO {role};
GRANT EXECUTE ON FUNCTION cron.schedule_in_database, cron.alter_job TO {role};
GRANT pg_read_all_settings TO {role}"""
# As supabase/postgres grants them, and as Amazon's manual describes rds_superuser.
SUPABASE_GRANTS = """ALTER ROLE {role} BYPASSRLS CREATEDB CREATEROLE; GRANT pg_monitor TO {role};
GRANT USAGE ON SCHEMA cron TO {role}; GRANT ALL ON ALL FUNCTIONS IN SCHEMA cron TO {role};
GRANT ALL ON cron.job_run_details TO {role}; GRANT SELECT ON cron.job TO {role}"""
RDS_GRANTS = """ALTER ROLE {role} CREATEDB CREATEROLE; GRANT pg_monitor, pg_signal_backend TO {role};
GRANT USAGE ON SCHEMA cron TO {role}; GRANT ALL ON ALL FUNCTIONS IN SCHEMA cron TO {role};
GRANT ALL ON ALL TABLES IN SCHEMA cron TO {role}"""
NATIVE_LINES = ("@daily", "*/7 * * * *", "0  2 * * 7", "5 4 1,15 * mon", "0-30/10 22-23 * jan-mar *", "@reboot")


def _out_of_block(sql):
    """The steps of a DO block as earlier releases wrote them, so that the two compare."""
    parts = re.findall(r'(?:-- step: "([^\n]*)"\n)?EXECUTE \$sql\$(.*?)\$sql\$;\n', sql, re.DOTALL)
    return "".join(f"-- step: {name}\n{text}\n;\n" if name else text for name, text in parts)


def wait_until(condition, seconds=60):
    for _ in range(seconds * 20):
        if result := condition():
            return result
        time.sleep(0.05)
    raise AssertionError("it never happened")


class PostgresBackend(Backend):
    platform = "postgres"
    is_real = True
    runs_in_scheduler = False
    programs = staticmethod(find_postgres)
    server_settings: ClassVar = {}
    plain_job: ClassVar = {"sql": "SELECT 1", "schedule": {"every": "day", "at": "02:00"}}
    rejected_by_server: ClassVar = {"database": "no_such_database"}
    field_changes: ClassVar = {
        "name": {"name": "renamed"},
        "description": {"description": "Two\nlines"},
        "enabled": {"enabled": False},
        "sql": {"sql": "SELECT 2"},
        "steps": {"steps": [{"sql": "SELECT 1"}, {"sql": "SELECT 2"}]},
        "schedule": {"schedule": {"every": "week", "days": "mon", "at": "02:00"}},
        "schedule-enabled": {"schedule": {"every": "day", "at": "02:00", "enabled": False}},
        "database": {"database": "shop_eu"},
        "targets": {"targets": {"databases": list(DATABASES)}},
        "owner": {"owner": "reporter"},
    }

    @classmethod
    @contextmanager
    def start(cls):
        if cls.real_server():
            yield None
            return
        with ThrowawayPostgres(cls.server_settings, cls.programs()) as server, server.connect() as connection:
            connection.execute("CREATE ROLE reporter LOGIN PASSWORD 'reporter'")
            for database in DATABASES:
                connection.execute(f"CREATE DATABASE {database}")
            yield server

    def __init__(self, server):
        super().__init__(server)
        self.environment = {"TEST_POSTGRES_PASSWORD": server.password} if server else {}
        self.settings = self.real_server() or {
            "platform": "postgres",
            "host": "127.0.0.1",
            "port": server.port,
            "user": server.user,
            "passwordEnv": "TEST_POSTGRES_PASSWORD",
            "caFile": str(server.ca_file),
        }
        self.password = {**os.environ, **self.environment}[self.settings["passwordEnv"]]
        self.role = self.settings["user"]
        address = {key: self.settings.get(key) for key in ("host", "port", "user")}
        database = self.settings.get("database", "postgres")
        self.connection = psycopg.connect(**address, dbname=database, password=self.password, autocommit=True)
        # The server may be behind a pooler.
        self.connection.prepare_threshold = None

    def deploy_as_new_role(self, stack, grants=MANUAL_GRANTS):
        self.needs_own_server()
        self.role = self.prefix.strip("-")
        self.connection.execute(f"CREATE ROLE {self.role} LOGIN PASSWORD '{self.password}'")
        self.connection.execute(grants.format(role=self.role))
        stack.configure(servers={"main": self.settings | {"user": self.role}})
        return self.role

    def release(self):
        version = self.connection.execute("SELECT extversion FROM pg_extension WHERE extname = 'pg_cron'").fetchone()[0]
        return tuple(map(int, version[:3].split(".")))

    def ended_runs(self, name):
        query = (
            "SELECT status, return_message FROM cron.job_run_details"
            " WHERE jobid = %s AND status IN ('succeeded', 'failed') ORDER BY runid"
        )
        return self.connection.execute(query, [self.jobs()[name].id]).fetchall()

    def is_waiting_for(self, event):
        """How many sessions of the deploying role are."""
        query = "SELECT pg_stat_clear_snapshot(); SELECT FROM pg_stat_activity WHERE wait_event = %s AND usename = %s"
        cursor = psycopg.ClientCursor(self.connection).execute(query, [event, self.role])
        return cursor.nextset() and cursor.rowcount

    def entries(self):
        return self.connection.execute(
            "SELECT jobid, jobname::text, schedule, command, database, username, active FROM cron.job"
            " WHERE starts_with(jobname::text, %s) ORDER BY split_part(jobname::text, ' [', 1), jobid",
            [self.prefix],
        ).fetchall()

    def jobs(self):
        jobs = {}
        for name, group in groupby(self.entries(), key=lambda row: row[1].partition(" [")[0]):
            rows = list(group)
            sql = re.sub(r"\A-- .*\[dbjobs:.*\n", "", rows[0][3])
            sql = _out_of_block(sql) if sql.startswith("DO $dbjobs$") else sql
            jobs[name.removeprefix(self.prefix)] = LiveJob(rows[0][0], any(row[6] for row in rows), sql, rows)
        return jobs

    def alter(self, name, change, *values):
        statement = f"SELECT cron.alter_job(jobid, {change}) FROM cron.job WHERE jobname = %s"
        assert self.connection.execute(statement, [*values, self.prefix + name]).rowcount == 1

    def create_by_hand(self, name):
        self.connection.execute("SELECT cron.schedule(%s, '0 5 * * *', 'SELECT 99')", [self.prefix + name])

    def disable(self, name):
        self.alter(name, "active := false")

    def edit_sql(self, name, old, new):
        self.alter(name, "command := replace(command, %s, %s)", old, new)

    def reschedule(self, name):
        self.alter(name, "schedule := '30 6 * * *'")

    def remove_mark(self, name):
        self.alter(name, r"command := regexp_replace(command, '^-- .*?\]\n', '')")

    def rename(self, name, new_name):
        statement = "UPDATE cron.job SET jobname = %s WHERE jobname = %s"
        self.connection.execute(statement, [self.prefix + new_name, self.prefix + name])

    def drop(self, name):
        statement = "SELECT cron.unschedule(jobid) FROM cron.job WHERE split_part(jobname::text, ' [', 1) = %s"
        self.connection.execute(statement, [self.prefix + name])

    def failing_job(self, name):
        return {"sql": "DO $$ BEGIN RAISE EXCEPTION 'boom'; END $$"}

    def endless_job(self, name):
        # It catches a cancellation, as only ending its session stops.
        loop = "FOR i IN 1..600 LOOP BEGIN PERFORM pg_sleep(0.1); EXCEPTION WHEN query_canceled THEN END; END LOOP"
        return {"sql": f"DO $$ BEGIN {loop}; END $$"}

    def add_past_run(self, name, days_ago, succeeded=True, entry=0):
        id_, *_, owner, _ = self.jobs()[name].rows[entry]
        self.connection.execute(
            "INSERT INTO cron.job_run_details (jobid, username, database, status, return_message, start_time, end_time)"
            " SELECT %s, %s, 'postgres', %s, %s, at, at + interval '90 s'"
            " FROM (SELECT now() - %s * interval '1 day') AS t(at)",
            [id_, owner, *(("succeeded", "SELECT 1") if succeeded else ("failed", "boom")), days_ago],
        )

    def run_count(self, name):
        query = "SELECT count(*) FROM cron.job_run_details WHERE jobid = %s"
        return self.connection.execute(query, [self.jobs()[name].id]).fetchone()[0]

    def is_running(self, name):
        query = (
            "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND right(query, 2) = '$$' AND strpos(query, %s) > 0"
        )
        return self.connection.execute(query, [self.jobs()[name].sql]).rowcount > 0

    def create_at_random(self, name, rng, command):
        cron = rng.choice(NATIVE_LINES)
        arguments = [self.prefix + name, cron, command, rng.choice(DATABASES), rng.choice([None, "reporter"])]
        arguments.append(cron in ("@daily", "0  2 * * 7"))
        self.connection.execute("SELECT cron.schedule_in_database(%s, %s, %s, %s, %s, %s)", arguments)

    def meanings(self):
        def times(cron):
            runs = croniter(" ".join(cron.split()), datetime(2030, 1, 1)) if cron != "@reboot" else None
            return [runs.get_next() for _ in range(300)] if runs else cron

        return {name: (job.sql, times(job.rows[0][2]), *job.rows[0][4:]) for name, job in self.jobs().items()}

    def create_unrepresentable(self, name):
        self.connection.execute("SELECT cron.schedule(%s, '0 0 31 2 *', 'SELECT 1')", [self.prefix + name])
        return "schedule"

    def refusing(self, numbers, passing=False):
        return failing_calls(self.connection, numbers, as_deadlocks=passing)

    @contextmanager
    def trouble(self, name):
        self.needs_own_server()
        with ExitStack() as undo:
            match name:
                case "wrong password":
                    undo.enter_context(mock.patch.dict(self.environment, TEST_POSTGRES_PASSWORD="wrong"))
                    yield Trouble("password authentication failed", "the password in TEST_POSTGRES_PASSWORD")
                case "host down":
                    closed = undo.enter_context(port_that_refuses())
                    yield Trouble("Connection refused", "Check `host`, `port`", {"port": closed})
                case "untrusted certificate":
                    yield Trouble("certificate verify failed", "`caFile`.*`tls: trust`", {"caFile": None})
                case "missing driver":
                    undo.callback(sys.modules.__setitem__, "psycopg", psycopg)
                    sys.modules["psycopg"] = None
                    yield Trouble("psycopg cannot be loaded", r"pip install .*\[postgres\]")
                case "missing right":
                    self.connection.execute(f"CREATE ROLE visitor LOGIN PASSWORD '{self.password}'")
                    undo.callback(self.connection.execute, "DROP ROLE visitor")
                    yield Trouble(
                        "permission denied for schema cron", "GRANT USAGE ON SCHEMA cron", {"user": "visitor"}
                    )
                case "scheduler off":
                    yield Trouble('"cron(.job)?" does not exist', "CREATE EXTENSION pg_cron", {"database": "shop_eu"})


class CurrentPostgresBackend(PostgresBackend):
    """With pg_cron 1.6: PostgreSQL 17, unless the system's own has that too."""

    programs = staticmethod(find_current_postgres)


class WorkersBackend(CurrentPostgresBackend):
    """As on RDS, jobs run in background workers. Its clock is three hours behind UTC, in PostgreSQL's spelling."""

    server_settings: ClassVar = {
        "cron.use_background_workers": True,
        "max_worker_processes": 30,
        "cron.timezone": "UTC+3",
    }

    def __init__(self, server):
        super().__init__(server)
        self.settings = self.settings | {"timezone": "-03:00"}
