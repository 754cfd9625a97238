"""The DBA's hands reach the simulator directly: its encodings are made up, so this backend suits no real server."""

import re
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import ClassVar
from unittest import mock

from pulumi_dbjobs.ase.layout import NO_TIMEOUT_MINUTES
from pulumi_dbjobs.ase.text import SCRATCH
from tests.simulators.ase import OTHER, USUAL, AseSimulator
from tests.simulators.ase.procedures import HISTORY, JOBS, LINKS, SCHEDULES, Refusal
from tests.simulators.ase.session import SqlError
from tests.support import ase_natives
from tests.support.backend import Backend, LiveJob, Trouble, port_that_refuses

DAILY = {"every": "day", "at": "02:00"}


class AseBackend(Backend):
    platform = "ase"
    encoding = USUAL
    plain_job: ClassVar = {"sql": "SELECT 1", "schedule": DAILY}
    rejected_by_server: ClassVar = {"targets": {"name": "far", "servers": ["no_such_server"]}}
    field_changes: ClassVar = {
        "name": {"name": "renamed"},
        "description": {"description": "Two,\nlines"},
        "enabled": {"enabled": False},
        "sql": {"sql": "SELECT 2"},
        "database": {"database": "orders"},
        "timeout": {"timeout": "2 hours"},
        "schedule": {"schedule": {"every": "week", "days": "mon", "at": "02:00"}},
        "schedule-dates": {"schedule": {"every": "month", "days": [1, "last"], "at": "02:00", "end": "2090-01-01"}},
        "schedule-repeats": {"schedule": {"every": "10 minutes", "between": "22:00-02:00"}},
        "schedule-enabled": {"schedule": DAILY | {"enabled": False}},
        "schedule-name": {"schedule": DAILY | {"name": "nightly"}},
        "on-demand": {"schedule": None},
        "targets": {"targets": {"name": "both", "servers": ["EAST", "WEST"]}},
    }
    kinds_that_enable = ("sp_sjobcontrol sjname enable",)
    longest_sql = 20_000
    lacks = ("purge", "running a job that was never enabled")

    @classmethod
    def start(cls):
        return AseSimulator(cls.encoding, target_servers=("EAST", "WEST"))

    @classmethod
    def real_server(cls):
        return None

    def __init__(self, server):
        super().__init__(server)
        self.password = server.password
        self.environment = {"TEST_ASE_PASSWORD": server.password}
        self.settings = {
            "platform": "ase",
            "host": "127.0.0.1",
            "port": server.port,
            "user": "deploy",
            "passwordEnv": "TEST_ASE_PASSWORD",
            "driver": "FreeTDS",
            "tls": "off",
        }

    def __exit__(self, *_):
        self.server.intercept, self.server.clock_offset = None, timedelta()
        with self.server.lock:
            self.server.storage.delete(HISTORY)
        for table, key in ((LINKS, ""), (JOBS, "jname="), (SCHEDULES, "sname=")):
            for row in self.server.find(table):
                self.server.by_hand("sp_sjobdrop", f"{key}{row['id']}", "all_users")

    @contextmanager
    def refusing(self, numbers, passing=False):
        calls = []

        def refuse():
            calls.append(None)
            if len(calls) - 1 in numbers:
                raise SqlError(*(1205, "Your command met a deadlock.") if passing else (1105, "The log is full."))

        with mock.patch.object(self.server, "before_statement", refuse):
            yield lambda: len(calls)

    @contextmanager
    def refusing_kind(self, kind):
        """A kind is a procedure, what it is called for, and its action or the first setting that it changes."""
        sent = []

        def intercept(procedure, arguments, run):
            table = re.match(r"(jname|sname)=|", arguments["name"])[1] or "sjname"
            action = re.match(r"\w*", arguments.get("option", ""))[0]
            detail = [] if procedure in ("sp_sjobcreate", "sp_sjobdrop") else [action]
            sent.append(" ".join((procedure, table, *detail)))
            if sent[-1] == kind:
                raise Refusal("Permission denied.", 19084)
            return run(**arguments)

        with mock.patch.object(self.server, "intercept", intercept):
            yield sent

    @contextmanager
    def trouble(self, name):
        with ExitStack() as during:
            match name:
                case "wrong password":
                    during.enter_context(mock.patch.dict(self.environment, TEST_ASE_PASSWORD="wrong"))
                    yield Trouble("cannot connect", "the password in TEST_ASE_PASSWORD")
                case "host down":
                    closed = during.enter_context(port_that_refuses())
                    yield Trouble("cannot connect", "the server is up", {"port": closed})
                case "untrusted certificate":
                    # Only SAP's driver, which is not at hand, gets as far as a certificate.
                    yield Trouble("FreeTDS has no TLS", "SAP's driver with `caFile`", {"tls": "verify"})
                case "missing driver":
                    yield Trouble("Can't open lib", "Install SAP's ASE ODBC driver", {"driver": "No Such Driver"})
                case "missing right":
                    yield Trouble("permission denied", "needs js_user_role", {"user": "guest"})
                case "scheduler off":
                    self._switch_scheduler(0)
                    during.callback(self._switch_scheduler, 1)
                    yield Trouble("is off", "sp_configure 'enable job scheduler', 1", stops_up=False)

    def _switch_scheduler(self, value):
        with self.server.lock:
            self.server.storage.db.execute("update sysconfigures set value = ?", [value])

    def settings_for(self, stack):
        return super().settings_for(stack) | {"tls": "off"}

    def row(self, name):
        (row,) = self.server.find(JOBS, name=self.prefix + name)
        return row

    def links(self, name):
        return sorted(self.server.find(LINKS, job_id=self.row(name)["id"]), key=lambda link: link["name"])

    def schedules(self, name):
        return [self.server.find(SCHEDULES, id=link["sched_id"])[0] for link in self.links(name)]

    def jobs(self):
        jobs = {}
        for row in self.server.find(JOBS):
            if row["name"].startswith(SCRATCH):
                continue
            name, command = row["name"].removeprefix(self.prefix), self.server.command(row["id"])
            links = self.links(name)
            sql = re.sub(r"\Ause \w+\ngo\n.*syb_quit\(\)\ngo\n", "", command).removesuffix("\n")
            rows = [command.removesuffix("\n"), *map(_lasting, (row, *links, *self.schedules(name)))]
            jobs[name] = LiveJob(row["id"], any(link["enabled"] for link in links), sql, rows)
        return jobs

    def what_runs(self, job):
        """Names and descriptions change no run, and the scheduled jobs for several targets come on one at a time."""
        command, row, *rest = job.rows
        links, schedules = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        runs = {
            repr((link["server"] in ("EAST", "WEST"), link["timeout"], link["properties"], _without_labels(schedule)))
            for link, schedule in zip(links, schedules, strict=True)
            if link["enabled"]
        }
        return command, _without_labels(row), sorted(runs)

    def create_by_hand(self, name):
        name, call = self.prefix + name, self.server.by_hand
        call("sp_sjobcreate", f"jname={name}", "jcmd=SELECT 99")
        if not self.server.find(SCHEDULES, name=f"{name} by hand"):
            call("sp_sjobcreate", f"sname={name} by hand", "repeats=10minute,starttime=00:01, endtime=23:59")
        call("sp_sjobcreate", f"{name} scheduled", f"server=SIMULATOR, jname={name}, sname={name} by hand")

    def create_at_random(self, name, rng, command):
        ase_natives.create_at_random(self, name, rng, command)

    def meanings(self):
        return ase_natives.meanings(self)

    def create_unrepresentable(self, name):
        self.server.by_hand("sp_sjobcreate", f"jname={self.prefix}{name}", "jcmd=SELECT 99,jdesc=" + "long" * 30)
        return "description"

    def disable(self, name):
        for link in self.links(name):
            self.server.by_hand("sp_sjobcontrol", str(link["id"]), "disable")

    def edit_sql(self, name, old, new):
        command = self.server.command(self.row(name)["id"])
        self.server.by_hand("sp_sjobcmd", f"jname={self.prefix}{name}", "drop")
        self.server.by_hand("sp_sjobcmd", f"jname={self.prefix}{name}", "add", command.replace(old, new))

    def reschedule(self, name):
        self.server.by_hand("sp_sjobmodify", f"sname={self.schedules(name)[0]['id']}", "days=Sunday")

    def remove_mark(self, name):
        self.server.by_hand("sp_sjobmodify", f"jname={self.prefix}{name}", "jdesc=")

    def rename(self, name, new_name):
        self.server.by_hand("sp_sjobmodify", f"jname={self.prefix}{name}", f"jname={self.prefix}{new_name}")

    def drop(self, name):
        for link in self.links(name):
            self.server.by_hand("sp_sjobdrop", str(link["id"]), "all_users")
        self.server.by_hand("sp_sjobdrop", f"jname={self.prefix}{name}", "all_users")

    def endless_job(self, name):
        self.server.endless.add(self.prefix + name)
        return {}

    def add_past_run(self, name, days_ago, succeeded=True, **columns):
        started = self.server.now() - timedelta(days=days_ago)
        times = {"jobstart": started.isoformat(), "jobend": (started + timedelta(seconds=90)).isoformat()}
        run = {"sjobid": self.links(name)[0]["id"], "state": "C2", "exit_code": 1 if succeeded else 2}
        with self.server.lock:
            self.server.storage.insert(HISTORY, **run | times | columns)

    def runs(self, name):
        return [run for link in self.links(name) for run in self.server.find(HISTORY, sjobid=link["id"])]

    def run_count(self, name):
        return len(self.runs(name))

    def is_running(self, name):
        return any(run["jobend"] is None for run in self.runs(name))

    def pass_time(self):
        self.server.clock_offset += timedelta(days=40)


class OtherEncodingBackend(AseBackend):
    encoding = OTHER


def _lasting(row):
    """No timeout is NULL at first, and 0 or years once it was cleared; no description becomes a blank."""
    nothing = (None, 0, " ", OTHER.timeout(NO_TIMEOUT_MINUTES))
    return {key: "" if value in nothing else value for key, value in row.items() if key not in ("id", "sched_id")}


def _without_labels(row):
    return {key: value for key, value in row.items() if key not in ("name", "description")}
