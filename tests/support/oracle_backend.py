import os
import sys
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import ClassVar
from unittest import mock

import oracledb

from pulumi_dbjobs.oracle.client import connect_params
from pulumi_dbjobs.oracle.server import Server
from tests.simulators.oracle import OracleSimulator
from tests.simulators.oracle.packages import Credentials, Scheduler
from tests.simulators.oracle.simulator import ALL_RIGHTS
from tests.simulators.oracle.values import Ora
from tests.support.backend import Backend, LiveJob, Trouble, port_that_refuses
from tests.support.oracle_meanings import meanings
from tests.support.oracle_natives import RandomJob

_TIMING = (
    "repeat_interval, TO_CHAR(start_date, 'YYYY-MM-DD HH24:MI:SS TZR') AS start_date, "
    "TO_CHAR(end_date, 'YYYY-MM-DD HH24:MI:SS TZR') AS end_date"
)
_JOB = (
    f"job_name, job_type, job_action, number_of_arguments, program_name, schedule_name, {_TIMING}, job_class, enabled, "
    "auto_drop, job_priority, max_runs, max_failures, schedule_limit, max_run_duration, logging_level, raise_events, "
    "instance_id, destination, credential_name, connect_credential_name, store_output, instance_stickiness, comments, "
    "restart_on_failure, restart_on_recovery, stop_on_window_close, allow_runs_in_restricted_mode, "
    "fail_on_script_error, job_style, job_weight, restartable, event_queue_name, event_condition, file_watcher_name"
)
_FLAGS = (
    "restartOnFailure",
    "restartOnRecovery",
    "stopOnWindowClose",
    "allowRunsInRestrictedMode",
    "failOnScriptError",
)
_BINDS = dict.fromkeys(("start_date", "end_date"), "TO_TIMESTAMP_TZ({}, 'YYYY-MM-DD HH24:MI:SS.FF6 TZR')")
_OS_USER = {"existing": "os_user"}


class OracleBackend(Backend):
    platform = "oracle"
    can_rename = False
    awkward_name = "it's ?%s_[x]; :1 😀"
    odd_names = ("it's 😀", "a.b: c", "${var.x}")
    longest_sql = 2_000
    late_field = "description"
    plain_job: ClassVar = {"sql": "BEGIN NULL; END;", "schedule": {"every": "day", "at": "02:00"}}
    rejected_by_server: ClassVar = {"jobClass": {"existing": "no_such_class"}}
    wrong_settings: ClassVar = (*Backend.wrong_settings[:2], ({"host": "localhost", "tls": "off"}, "cannot connect"))
    kinds_that_enable = ("enable",)
    beyond_a_container = ("destination", "instance")
    field_changes: ClassVar = {
        "description": {"description": "Two\nlines"},
        "enabled": {"enabled": False},
        "sql": {"sql": "load(2);"},
        "steps": {"steps": [{"sql": "load(1);"}, {"sql": "load(2)"}]},
        "procedure": {"sql": None, "procedure": "sales.load", "arguments": ["it's", "", 3]},
        "executable": {"sql": None, "executable": "/usr/bin/true", "arguments": ["-v"]},
        "program": {"sql": None, "program": {"existing": "by_hand"}},
        "chain": {"sql": None, "chain": {"existing": "chain_by_hand"}},
        **{kind: {"type": kind, "credential": _OS_USER} for kind in ("externalScript", "sqlScript", "backupScript")},
        "schedule": {"schedule": {"every": "week", "days": "mon", "at": "02:00", "end": "2090-01-01"}},
        "zone": {"schedule": {"every": "day", "at": "02:00", "timezone": "Europe/Berlin"}},
        "on-demand": {"schedule": None},
        "window": {"schedule": None, "window": {"existing": "monday_window"}},
        "event": {"schedule": None, "onEvent": {"queue": "arrivals", "agent": "a"}, "parallelInstances": True},
        "file": {"schedule": None, "onEvent": {"fileWatcher": "inbox", "condition": "1 = 1", "end": "2090-01-01"}},
        "expression": {"schedule": None, "repeatExpression": "TRUNC(SYSDATE) + 2"},
        "event-schedule": {"schedule": None, "existingSchedule": "on_arrival"},
        "older": {"restartable": True, "weight": 2},
        "following": {"followDefaultTimezone": True, "autoDrop": True},
        "class": {"jobClass": {"existing": "batch"}},
        "priority": {"priority": 1},
        "limits": {"maxRuns": 5, "maxFailures": 2},
        "duration": {"maxRunDuration": "90 minutes", "events": ["failed", "broken"]},
        "lateness": {"scheduleLimit": "2 days"},
        "logging": {"logging": "failedRuns"},
        "notify": {"notify": {"to": ["b@example.com", "a@example.com"], "subject": "%job_name%"}},
        "connect": {"connectCredential": _OS_USER},
        "destination": {"destination": {"existing": "sys.host1"}},
        "instance": {"instanceId": 2, "instanceStickiness": False},
        "flags": dict.fromkeys(_FLAGS, True) | {"storeOutput": False},
    }

    @classmethod
    @contextmanager
    def start(cls):
        if cls.real_server():
            yield None
            return
        with OracleSimulator() as server:
            scheduler = Scheduler(server.store, "DEPLOY", ALL_RIGHTS)
            scheduler.create_program("by_hand", "PLSQL_BLOCK", "NULL;", enabled=True)
            scheduler.create_chain("chain_by_hand")
            scheduler.create_job_class("batch")
            scheduler.create_window("monday_window", None, timedelta(hours=4), repeat_interval="FREQ=WEEKLY;BYDAY=MON")
            Credentials(server.store, "DEPLOY", ALL_RIGHTS).create_credential("os_user", "oracle", "unused")
            server.store.add("agent", ("SYS", "HOST1"), {}, "SYS")
            server.store.add("queue", ("DEPLOY", "ARRIVALS"), {}, "DEPLOY")
            server.store.add("watcher", ("DEPLOY", "INBOX"), {}, "DEPLOY")
            scheduler.create_event_schedule("on_arrival", "arrivals")
            yield server

    def __init__(self, server):
        super().__init__(server)
        self.environment = {"TEST_ORACLE_PASSWORD": server.password} if server else {}
        self.settings = self.real_server() or {
            "platform": "oracle",
            "host": "localhost",
            "port": server.port,
            "database": "FREEPDB1",
            "user": "deploy",
            "passwordEnv": "TEST_ORACLE_PASSWORD",
            "caFile": str(server.ca_file),
        }
        self.password = {**os.environ, **self.environment}[self.settings["passwordEnv"]]
        spec = Server.model_validate({key: value for key, value in self.settings.items() if key != "platform"})
        with mock.patch.dict(os.environ, self.environment):
            self.owner, self.connection = spec.schema_name, oracledb.connect(params=connect_params(spec))
        if server:
            server.store.started.clear()
            server.store.offset = timedelta(0)

    def __exit__(self, *error):
        if self.server:
            self.server.before_call = lambda *_: None
        super().__exit__(*error)
        if self.server:
            things = self.server.store.things
            self.server.store.default_timezone = "Etc/UTC"
            for key in [key for key in things if key[1].startswith((self.prefix, "DBJOBS$"))]:
                self.server.store.drop(things[key], force=True)
            assert self.server.store.started == [], "a job ran because it was enabled"

    def query(self, sql, *values):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, values)
            return [dict(zip((each[0].lower() for each in cursor.description), row, strict=True)) for row in cursor]

    def call(self, procedure, **arguments):
        """None leaves a parameter out, and "" passes NULL."""
        arguments = {key: value for key, value in arguments.items() if value is not None}
        binds = ", ".join(
            f"{key} => {_BINDS.get(key, '{}').format(f':{number}')}" for number, key in enumerate(arguments, 1)
        )
        with self.connection.cursor() as cursor:
            cursor.execute(f"BEGIN\nDBMS_SCHEDULER.{procedure}({binds});\nEND;", list(arguments.values()))

    def full(self, name):
        return f'"{self.owner}"."{self.prefix}{name}"'

    def set(self, name, attribute, value):
        self.call("SET_ATTRIBUTE", name=self.full(name), attribute=attribute, value=value)

    def thing(self, name):
        """The simulator's own record of an object."""
        return next(thing for key, thing in self.server.store.things.items() if key[1] == self.prefix + name)

    def names(self):
        return sorted(
            key[1].removeprefix(self.prefix) for key in self.server.store.things if key[1].startswith(self.prefix)
        )

    def row(self, name):
        return self.jobs()[name].rows[0]

    def jobs(self):
        def rows(columns, view):
            return self.query(f"SELECT {columns} FROM {view} WHERE owner = :1 ORDER BY 1, 2, 3", self.owner)

        ids = {row["object_name"]: row["object_id"] for row in rows("object_name, object_id, owner", "all_objects")}
        parts = rows("job_name, argument_position, value", "all_scheduler_job_args")
        parts += rows("job_name, recipient, event, subject", "all_scheduler_notifications")
        schedules = {row["schedule_name"]: row for row in rows(f"schedule_name, {_TIMING}", "all_scheduler_schedules")}
        jobs = {}
        for row in rows(_JOB, "all_scheduler_jobs"):
            if (name := row["job_name"]).startswith(self.prefix):
                row["number_of_arguments"] = row["number_of_arguments"] or 0
                own = [row, schedules.get(row["schedule_name"]), *(part for part in parts if part["job_name"] == name)]
                # PL/SQL that lacks its last semicolon is given one.
                sql = (row["job_action"] or "").removesuffix("\n;")
                jobs[name.removeprefix(self.prefix)] = LiveJob(ids.get(name), row["enabled"] == "TRUE", sql, own)
        return jobs

    def what_runs(self, job):
        # Old mail is removed only once the job is enabled again.
        return [job.rows[0] | {"comments": None}, *(row for row in job.rows[1:] if "recipient" not in (row or ()))]

    def create_by_hand(self, name, **arguments):
        action = {} if "program_name" in arguments else {"job_type": "PLSQL_BLOCK", "job_action": "by_hand(99);"}
        timing = {"repeat_interval": "freq=daily; byhour=5", "start_date": "2020-03-04 10:11:12.0 +01:00"}
        timing = {} if "schedule_name" in arguments else timing
        self.call("CREATE_JOB", job_name=self.full(name), **{"enabled": True} | action | timing | arguments)

    def create_at_random(self, name, rng, command):
        RandomJob(self, name, rng).create(command)

    def create_unrepresentable(self, name):
        self.create_by_hand(name, program_name="by_hand", job_style="IN_MEMORY_RUNTIME")
        return "job_style"

    def meanings(self):
        return meanings(self.server.store, self.prefix)

    def disable(self, name):
        self.call("DISABLE", name=self.full(name))

    def edit_sql(self, name, old, new):
        self.set(name, "job_action", self.row(name)["job_action"].replace(old, new))

    def reschedule(self, name):
        self.set(name, "repeat_interval", "FREQ=DAILY;BYHOUR=6;BYMINUTE=30")

    def remove_mark(self, name):
        self.call("SET_ATTRIBUTE_NULL", name=self.full(name), attribute="comments")

    def drop(self, name):
        self.call("DROP_JOB", job_name=self.full(name), force=True)

    def failing_job(self, name):
        if not self.server:
            return {"sql": "RAISE_APPLICATION_ERROR(-20001, 'boom');"}
        self.server.store.scripted[self.prefix + name] = "ORA-20001: boom"
        return {}

    def endless_job(self, name):
        if not self.server:
            return {"sql": "DBMS_SESSION.SLEEP(3600);"}
        self.server.store.scripted[self.prefix + name] = None
        return {}

    def add_past_run(self, name, days_ago, succeeded=True):
        self.needs_own_server()
        started = self.server.store.now - timedelta(days=days_ago)
        self.server.store.add_log(self.thing(name), "SUCCEEDED" if succeeded else "FAILED", started)

    def _count(self, view, name):
        sql = f"SELECT log_id FROM all_scheduler_{view} WHERE owner = :1 AND job_name = :2"
        return len(self.query(sql, self.owner, self.prefix + name))

    def run_count(self, name):
        return self._count("job_run_details", name) + self.is_running(name)

    def is_running(self, name):
        return bool(self._count("running_jobs", name))

    @contextmanager
    def refusing(self, numbers, passing=False):
        calls = []

        def refuse(*_):
            calls.append(None)
            if len(calls) - 1 in numbers:
                raise Ora(60, "deadlock detected") if passing else Ora(1653, "unable to extend table")

        with mock.patch.multiple(self.server, before_call=refuse, before_read=refuse):
            yield lambda: len(calls)

    @contextmanager
    def refusing_kind(self, kind):
        sent = []

        def refuse(procedure, arguments):
            sent.append(f"{procedure} {arguments.get('attribute', '')}".strip())
            if sent[-1] == kind:
                raise Ora(1031, "insufficient privileges")

        with mock.patch.object(self.server, "before_call", refuse):
            yield sent

    @contextmanager
    def trouble(self, name):
        self.needs_own_server()
        with ExitStack() as undo:
            match name:
                case "wrong password":
                    undo.enter_context(mock.patch.dict(self.environment, TEST_ORACLE_PASSWORD="wrong"))
                    yield Trouble("ORA-01017", "the password in TEST_ORACLE_PASSWORD")
                case "host down":
                    closed = undo.enter_context(port_that_refuses())
                    yield Trouble("Connection refused", "Check `host`, `port`", {"port": closed})
                case "untrusted certificate":
                    yield Trouble("certificate verify failed", "`caFile`.*`tls: trust`", {"caFile": None})
                case "missing driver":
                    undo.callback(sys.modules.__setitem__, "oracledb", oracledb)
                    sys.modules["oracledb"] = None
                    yield Trouble("oracledb cannot be loaded", r"pip install .*\[oracle\]")
                case "missing right":
                    yield Trouble("ORA-27486|cannot create jobs", "CREATE JOB", {"user": "visitor"})
                case "scheduler off":
                    undo.enter_context(mock.patch.object(self.server.store, "job_queue_processes", 0))
                    yield Trouble("job_queue_processes is 0", "Set it to 2 or more", stops_up=False)

    def pass_time(self):
        if self.server:
            self.server.store.advance(timedelta(days=40))
