import os
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import ClassVar
from unittest import mock

import pyodbc

from tests.simulators.sqlserver import FREETDS_DRIVER, MICROSOFT_DRIVER, SqlServerSimulator
from tests.support import agent_natives
from tests.support.backend import Backend, LiveJob, Trouble, port_that_refuses

FIRST, SECOND = {"name": "a", "sql": "SELECT 1"}, {"name": "b", "sql": "SELECT 2"}
RUNNING = """SELECT COUNT(*) FROM msdb.dbo.sysjobactivity WHERE job_id = ? AND run_requested_date IS NOT NULL
    AND stop_execution_date IS NULL AND session_id = (SELECT MAX(session_id) FROM msdb.dbo.syssessions)"""


def _step(**changes):
    return {"steps": [{"sql": "SELECT 1", **changes}]}


class SqlServerBackend(Backend):
    platform = "sqlserver"
    driver = MICROSOFT_DRIVER
    plain_job: ClassVar = {"sql": "SELECT 1", "database": "tempdb", "schedule": {"every": "day", "at": "02:00"}}
    rejected_by_server: ClassVar = {"database": "no_such_database"}
    kinds_that_enable = ()
    beyond_a_container = ("subsystem",)
    field_changes: ClassVar = {
        "name": {"name": "renamed"},
        "description": {"description": "Two\nlines"},
        "enabled": {"enabled": False},
        "sql": {"sql": "SELECT 2"},
        "steps": {"steps": [FIRST, SECOND]},
        "schedule": {"schedule": {"every": "week", "days": "mon", "at": "02:00"}},
        "schedule-enabled": {"schedule": {"every": "day", "at": "02:00", "enabled": False}},
        "schedule-name": {"schedule": {"every": "day", "at": "02:00", "name": "nightly"}},
        "on-demand": {"schedule": None},
        "database": {"database": "master"},
        "owner": {"owner": "reporter"},
        "category": {"category": "Nightly loads"},
        "notify": {"notify": "On call"},
        "event-log": {"notify": {"eventLog": "always"}},
        "step-name": _step(name="only"),
        "retries": _step(retries=3),
        "retry-delay": _step(retryDelay="2 hours"),
        "on-success": _step(onSuccess="fail"),
        "on-failure": _step(onFailure="succeed"),
        "output-file": _step(outputFile="D:\\logs\\job.txt", appendOutput=True),
        "output-in-history": _step(outputInHistory=True),
        "log-to-table": _step(logToTable="append"),
        "subsystem": _step(subsystem="CmdExec", successCode=3, proxy="Files", priority=-1),
    }

    @classmethod
    @contextmanager
    def start(cls, **options):
        if cls.real_server():
            yield None
            return
        options = {
            "databases": ("Warehouse", "WarehouseDev"),
            "operators": ("On call",),
            "proxies": ("Files",),
            "target_servers": ("EAST", "WEST", "NORTH"),
        } | options
        with SqlServerSimulator(**options) as server:
            server.add_login("reporter", "reporter", roles=("SQLAgentUserRole",))
            yield server

    def __init__(self, server):
        super().__init__(server)
        # Both drivers trust what OpenSSL trusts, so the default `tls: verify` is what the suite runs on.
        self.environment = (
            {"TEST_SQLSERVER_PASSWORD": server.sa_password, "SSL_CERT_FILE": str(server.ca_file)} if server else {}
        )
        self.settings = self.real_server() or {
            "platform": "sqlserver",
            "host": "localhost",
            "port": server.port,
            "user": "sa",
            "passwordEnv": "TEST_SQLSERVER_PASSWORD",
            "driver": str(self.driver),
        }
        self.password = {**os.environ, **self.environment}[self.settings["passwordEnv"]]
        self.connection = server.connect(driver=FREETDS_DRIVER) if server else self._connect_to_real_server()

    def _connect_to_real_server(self):
        return pyodbc.connect(
            driver=str(MICROSOFT_DRIVER),
            server=f"{self.settings['host']},{self.settings.get('port', 1433)}",
            uid=self.settings["user"],
            pwd="{" + self.password.replace("}", "}}") + "}",
            TrustServerCertificate="no" if self.settings.get("tls", "verify") == "verify" else "yes",
            autocommit=True,
        )

    def query(self, sql, *values):
        cursor, rows = self.connection.execute(sql, *values), []
        while True:
            if cursor.description:
                rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
            if not cursor.nextset():
                return rows

    def call(self, procedure, job=None, /, **arguments):
        arguments = ({"job_name": self.prefix + job} if job else {}) | arguments
        return self.query(
            f"EXEC msdb.dbo.{procedure} {', '.join(f'@{key} = ?' for key in arguments)}", *arguments.values()
        )

    def row(self, name):
        (row,) = self.query("SELECT * FROM msdb.dbo.sysjobs WHERE name = ?", self.prefix + name)
        return row

    def steps(self, name):
        return self.query(
            "SELECT * FROM msdb.dbo.sysjobsteps WHERE job_id = ? ORDER BY step_id", self.row(name)["job_id"]
        )

    def schedules(self, name):
        return self.query(
            "SELECT s.* FROM msdb.dbo.sysschedules AS s JOIN msdb.dbo.sysjobschedules AS j"
            " ON j.schedule_id = s.schedule_id WHERE j.job_id = ? ORDER BY s.schedule_id",
            self.row(name)["job_id"],
        )

    def all_schedules(self):
        return {row["schedule_id"]: row for row in self.query("SELECT * FROM msdb.dbo.sysschedules")}

    def jobs(self):
        jobs = {}
        for row in self.query("SELECT * FROM msdb.dbo.sysjobs WHERE name LIKE ?", self.prefix + "%"):
            name = row["name"].removeprefix(self.prefix)
            steps = self.steps(name)
            servers = self.query("SELECT server_id FROM msdb.dbo.sysjobservers WHERE job_id = ?", row["job_id"])
            rows = [_lasting(each) for each in (row, *steps, *self.schedules(name), *servers)]
            sql = next((step["command"] for step in steps if not step["step_name"].startswith("dbjobs: ")), None)
            jobs[name] = LiveJob(row["job_id"], bool(row["enabled"]), sql or "", rows)
        return jobs

    def create_by_hand(self, name):
        self.call("sp_add_job", name)
        self.call("sp_add_jobstep", name, step_name="by hand", command="SELECT 99")
        self.call("sp_add_jobschedule", name, name="by hand", freq_type=4, freq_interval=1, active_start_time=50000)
        self.call("sp_add_jobserver", name)

    def disable(self, name):
        self.call("sp_update_job", name, enabled=0)

    def edit_sql(self, name, old, new):
        self.call("sp_update_jobstep", name, step_id=1, command=self.steps(name)[0]["command"].replace(old, new))

    def reschedule(self, name):
        self.call("sp_update_schedule", schedule_id=self.schedules(name)[0]["schedule_id"], active_start_time=63000)

    def remove_mark(self, name):
        self.call("sp_update_job", name, description=self.row(name)["description"].partition("[dbjobs")[0] or " ")

    def rename(self, name, new_name):
        self.call("sp_update_job", name, new_name=self.prefix + new_name)

    def drop(self, name):
        self.call("sp_delete_job", name)

    def failing_job(self, name):
        if not self.server:
            return {"sql": "RAISERROR('boom', 16, 1)"}
        self.server.fail_runs(self.prefix + name, "boom")
        return {}

    def endless_job(self, name):
        if not self.server:
            return {"sql": "WAITFOR DELAY '01:00'"}
        self.server.hang_runs(self.prefix + name)
        return {}

    def add_past_run(self, name, days_ago, succeeded=True):
        self.needs_own_server()
        started = self.server.now() - timedelta(days=days_ago)
        for step_id in (1, 0):
            self.server.add_history(self.prefix + name, step_id, int(succeeded), started, timedelta(seconds=90))

    def run_count(self, name):
        # One statement, so that a run that ends meanwhile is counted once.
        (row,) = self.query(
            f"SELECT (SELECT COUNT(*) FROM msdb.dbo.sysjobhistory WHERE job_id = ? AND step_id = 0) + ({RUNNING}) AS n",
            *[self.row(name)["job_id"]] * 2,
        )
        return row["n"]

    def is_running(self, name):
        return bool(self.query(f"SELECT ({RUNNING}) AS n", self.row(name)["job_id"])[0]["n"])

    def create_at_random(self, name, rng, command):
        agent_natives.create_at_random(self, name, rng, command)

    def meanings(self):
        return {name: agent_natives.meaning(self, name) for name in self.jobs()}

    def create_unrepresentable(self, name):
        self.create_by_hand(name)
        self.call("sp_update_job", name, delete_level=1)
        return "deletesItself"

    def refusing(self, numbers, passing=False):
        return self.server.failing_calls(numbers, as_deadlocks=passing)

    @contextmanager
    def refusing_kind(self, kind):
        with self.server.failing_procedure(kind) as called:
            yield called

    @contextmanager
    def trouble(self, name):
        self.needs_own_server()
        with ExitStack() as undo:
            match name:
                case "wrong password":
                    undo.enter_context(mock.patch.dict(self.environment, TEST_SQLSERVER_PASSWORD="wrong"))
                    yield Trouble("Login failed for user 'sa'", "the password in TEST_SQLSERVER_PASSWORD")
                case "host down":
                    # Microsoft's driver keeps trying until the time is up.
                    undo.enter_context(mock.patch("pulumi_dbjobs.core.odbc.CONNECT_TIMEOUT_SECONDS", 1))
                    closed = undo.enter_context(port_that_refuses())
                    yield Trouble("cannot connect", "Check `host` and `port`", {"port": closed})
                case "untrusted certificate":
                    stranger = undo.enter_context(SqlServerSimulator())
                    undo.enter_context(mock.patch.dict(self.environment, TEST_SQLSERVER_PASSWORD=stranger.sa_password))
                    yield Trouble("certificate", "`tls: trust`", {"port": stranger.port})
                case "missing driver":
                    yield Trouble("Can't open lib", "Install Microsoft's ODBC Driver 18", {"driver": "No such driver"})
                case "missing right":
                    self.server.add_login("visitor", self.password, roles=())
                    yield Trouble("denied|may not use Agent", "SQLAgentUserRole", {"user": "visitor"})
                case "scheduler off":
                    self.server.stop_agent()
                    undo.callback(self.server.start_agent)
                    yield Trouble("Agent is not running", "Start it in", stops_up=False)

    def pass_time(self):
        if self.server:
            self.server.advance(timedelta(days=40))


class FreeTdsBackend(SqlServerBackend):
    driver = FREETDS_DRIVER


def _lasting(row):
    passing = ("date_created", "date_modified", "version_number", "step_uid", "schedule_uid", "schedule_id")
    return {key: value for key, value in row.items() if key not in passing}
