"""The scheduler's objects, and what each attribute may hold."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

from .values import Ora, Timestamp, is_expression, last_date, parse_name, require, schedules_in_calendar, shown

DEFAULT_CLASS = ("SYS", "DEFAULT_JOB_CLASS")
DATABASE_WIDE = ("class", "window", "agent")
JOB_TYPES = ("PLSQL_BLOCK", "STORED_PROCEDURE", "EXECUTABLE", "CHAIN", "EXTERNAL_SCRIPT", "SQL_SCRIPT", "BACKUP_SCRIPT")
EVENTS = ("STARTED", "SUCCEEDED", "FAILED", "BROKEN", "COMPLETED", "STOPPED", "SCH_LIM_REACHED", "DISABLED")
EVENTS += ("CHAIN_STALLED", "OVER_MAX_DUR")
LEVELS = {32: "OFF", 64: "RUNS", 128: "FAILED RUNS", 256: "FULL"}
SESSION_NLS = {"NLS_LANGUAGE": "AMERICAN", "NLS_TERRITORY": "AMERICA", "NLS_DATE_FORMAT": "DD-MON-RR"}


class Names(tuple):
    """An attribute that names an object of one of these kinds."""


@dataclass(frozen=True)
class EventSpec:
    condition: str | None
    source: tuple
    agent: str | None
    is_watcher: bool


_TIMING = {"start_date": Timestamp, "repeat_interval": str, "end_date": Timestamp}
JOB_FLAGS = (
    {"auto_drop": True, "store_output": True, "instance_stickiness": True}
    | dict.fromkeys(
        ("restart_on_failure", "restart_on_recovery", "stop_on_window_close", "allow_runs_in_restricted_mode"), False
    )
    | {"fail_on_script_error": False, "restartable": False}
)
ATTRIBUTES = {
    "job": _TIMING
    | dict.fromkeys(JOB_FLAGS, bool)
    | {
        "job_type": JOB_TYPES,
        "job_action": str,
        "number_of_arguments": range(256),
        "program_name": Names(["program"]),
        "schedule_name": Names(["schedule", "window", "group"]),
        "job_class": Names(["class"]),
        "credential_name": Names(["credential"]),
        "connect_credential_name": Names(["credential"]),
        "destination_name": Names(["destination", "agent", "group"]),
        "job_priority": range(1, 6),
        "max_runs": range(1, 1_000_001),
        "max_failures": range(1, 1_000_001),
        "max_run_duration": timedelta,
        "schedule_limit": timedelta,
        "logging_level": range(32, 257),
        "raise_events": range(1024),
        "instance_id": range(1, 100),
        "database_role": ("PRIMARY", "LOGICAL STANDBY"),
        # DBMS_METADATA's DDL for a job sets it with SET_ATTRIBUTE.
        "nls_env": str,
        "follow_default_timezone": bool,
        "parallel_instances": bool,
        "job_weight": range(1, 1_000_001),
        "event_spec": EventSpec,
    },
    "program": {
        "program_type": tuple(each for each in JOB_TYPES if each != "CHAIN"),
        "program_action": str,
        "number_of_arguments": range(256),
        "detached": bool,
        "max_runs": range(1, 1_000_001),
        "max_failures": range(1, 1_000_001),
        "max_run_duration": timedelta,
        "schedule_limit": timedelta,
    },
    "schedule": _TIMING | {"event_spec": EventSpec},
    "class": {"resource_consumer_group": str, "service": str, "logging_level": range(32, 257)}
    | {"log_history": range(1_000_001)},
    "window": _TIMING
    | {"schedule_name": Names(["schedule"]), "resource_plan": str, "duration": timedelta}
    | {"window_priority": ("LOW", "HIGH")},
    "group": {},
    "chain": {"evaluation_interval": timedelta},
    "destination": {"agent": Names(["agent"]), "connect_info": str},
    "agent": {},
    "queue": {},
    "watcher": {},
    "credential": dict.fromkeys(("username", "password", "database_role", "windows_domain"), str),
}
_EXCLUSIVE = {
    "schedule_name": (*_TIMING, "event_spec"),
    "event_spec": ("repeat_interval",),
    "program_name": ("job_type", "job_action", "number_of_arguments"),
}
# Oracle's catsch.sql gives a lightweight job no column for these.
NOT_FOR_LIGHTWEIGHT = ("job_priority", "max_runs", "max_failures", "schedule_limit", "max_run_duration", "job_weight")
NOT_FOR_LIGHTWEIGHT += ("nls_env", "destination_name", "credential_name", "comments")


@dataclass
class Thing:
    kind: str
    key: tuple
    id: int
    values: dict = field(default_factory=dict)
    enabled: bool = False
    state: str = "DISABLED"
    running: bool = False
    """For a window, open."""
    deferred_drop: bool = False
    style: str = "REGULAR"
    run_count: int = 0
    failure_count: int = 0
    last_start: Timestamp | None = None
    arguments: dict = field(default_factory=dict)
    steps: dict = field(default_factory=dict)
    members: set = field(default_factory=set)
    notifications: dict = field(default_factory=dict)

    def __getitem__(self, attribute):
        return self.values.get(attribute)


class Store:
    def __init__(self):
        self.things, self.rules, self.ids = {}, {}, count(70_000)
        self.offset = timedelta(0)
        self.email_server, self.default_timezone = True, "Etc/UTC"
        self.log, self.scripted = [], {}
        """Ended runs; and by name, the error that a job's runs end with, or None if they never end."""
        self.started = []
        """The jobs that ran because they were enabled, and not because their time had come."""
        self.procedures, self.synonyms = {}, {}
        """The parameters' names by owner, package and procedure; and by each synonym, the name that it stands for."""
        self.job_queue_processes, self.scheduler_disabled = 40, False
        self.cipher = None
        """What sessions report of native encryption."""
        self.class_grants = {("DEPLOY", "ANY")}
        """Who has EXECUTE on which class."""
        self.add("class", DEFAULT_CLASS, {"logging_level": 64}, "SYS")

    @property
    def now(self):
        return datetime.now(UTC) + self.offset

    def find(self, name, schema, *kinds):
        key = parse_name(name, "SYS" if kinds and set(kinds) <= set(DATABASE_WIDE) else schema)
        require(key in self.things, 27476, f"{shown(key)} does not exist")
        require(not kinds or self.things[key].kind in kinds, 27475, f"{shown(key)} must be a {' or '.join(kinds)}")
        return self.things[key]

    def add(self, kind, key, values, schema):
        require(key not in self.things, 27477, f"{shown(key)} already exists")
        thing = Thing(kind, key, next(self.ids), enabled=kind in ("window", "group", "destination", "credential"))
        if kind == "job":
            thing.values = JOB_FLAGS | {"job_class": DEFAULT_CLASS, "job_priority": 3, "logging_level": 32}
            thing.values["job_weight"] = 1
        if kind in ("job", "program"):
            thing.values["nls_env"] = " ".join(f"{name}='{value}'" for name, value in SESSION_NLS.items())
        for attribute, value in values.items():
            if value is not None:
                self.assign(thing, attribute, value, schema)
        self.things[key] = thing
        return thing

    def assign(self, thing, attribute, value, schema):
        allowed = (ATTRIBUTES[thing.kind] | {"comments": str}).get(attribute)
        require(allowed, 27469, f"{attribute} is not a valid {thing.kind} attribute")
        is_light = thing.style == "LIGHTWEIGHT" and attribute in NOT_FOR_LIGHTWEIGHT
        require(not is_light, 27494, "operation not permitted on lightweight jobs")
        if attribute == "parallel_instances" and value:
            require(self.things.get(thing["schedule_name"], thing)["event_spec"], 27465, "only for event jobs")
        if value is not None:
            value = self._checked(attribute, allowed, value, schema)
            if attribute == "repeat_interval" and not (thing.kind == "job" and is_expression(value)):
                for name in schedules_in_calendar(value):
                    self.find(name, schema, "schedule")
            for single, others in _EXCLUSIVE.items():
                rivals = others if attribute == single else [single] if attribute in others else []
                require(
                    all(thing[each] is None for each in rivals), 27488, f"unable to set {attribute}: {rivals} is set"
                )
        if attribute == "job_class" and value not in (None, DEFAULT_CLASS):
            may_use = {(thing.key[0], value), (thing.key[0], "ANY")} & self.class_grants
            require(may_use, 27486, "insufficient privileges")
        if attribute == "job_action" and value and thing["job_type"] == "CHAIN":
            value = shown(parse_name(value, schema))
        if attribute == "number_of_arguments":
            require(max(thing.arguments, default=0) <= (value or 0) or thing["program_name"], 27465, "arguments remain")
        if (thing.kind, attribute) == ("job", "max_run_duration") and value:
            thing.values["raise_events"] = (thing["raise_events"] or 0) | 512
        thing.values[attribute] = value

    def _checked(self, attribute, allowed, value, schema):
        invalid = f"invalid value {value} for attribute {attribute.upper()}"
        if isinstance(allowed, Names):
            return self.find(value, schema, *allowed).key
        if isinstance(allowed, range):
            require(not isinstance(value, bool) and int(value) in allowed, 27465, invalid)
            return int(value)
        if isinstance(allowed, tuple):
            require(value in allowed, 27465, invalid)
            return value
        require(isinstance(value, allowed), 27467, f"invalid datatype for {attribute} value")
        require(allowed is not str or len(value.encode()) <= 4000, 16612, f'string value too long for "{attribute}"')
        return value

    def event_spec(self, condition, queue_spec, schema):
        name, _, agent = queue_spec.partition(",")
        source = self.find(name, schema, "queue", "watcher")
        return EventSpec(condition, source.key, agent.strip().upper() or None, source.kind == "watcher")

    def is_over(self, thing):
        source = self.things.get(thing["schedule_name"], thing)
        end, last = source["end_date"], last_date(source["repeat_interval"])
        return bool(end and end.moment < self.now) or bool(last and last < self.now.date())

    def enable(self, thing):
        if thing.enabled:
            return
        require(thing.kind not in ("schedule", "class"), 27475, f"{shown(thing.key)} cannot be enabled")
        require(not self.is_over(thing), 27483, f"{shown(thing.key)} has an invalid END_DATE")
        if thing.kind == "program":
            require(len(thing.arguments) == (thing["number_of_arguments"] or 0), 27456, "not all arguments are defined")
        if thing.kind == "job":
            self._check_job(thing)
            thing.run_count = thing.failure_count = 0
            if self._is_due_at_once(thing):
                self.started.append(thing.key[1])
            if is_expression(thing["repeat_interval"]):
                thing.values["next_run_date"] = thing["start_date"]
        thing.enabled, thing.state = True, "SCHEDULED"

    def _check_job(self, job):
        program = self.things.get(job["program_name"])
        require(program or (job["job_type"] and job["job_action"]), 27465, "the job has no action")
        require(not program or program.enabled, 27367, "the job's program is disabled")
        if job["job_type"] == "CHAIN":
            self.find(job["job_action"], job.key[0], "chain")
        require(
            job["job_type"] not in ("PLSQL_BLOCK", "CHAIN") or not job["number_of_arguments"], 27465, "no arguments"
        )
        for position in range(1, ((program or job)["number_of_arguments"] or 0) + 1):
            defined = program.arguments[position] if program else {}
            given = position in job.arguments or "default_value" in defined or "metadata_attribute" in defined
            require(given, 27457, f"argument {position} of job {shown(job.key)} has no value")

    def _is_due_at_once(self, job):
        if source := self.things.get(job["schedule_name"]):
            return source.running or any(
                thing.running and shown(key) in source.members for key, thing in self.things.items()
            )
        # With an expression, the start date is the first run itself.
        waits = job["event_spec"] or (job["repeat_interval"] and not is_expression(job["repeat_interval"]))
        return not waits and (not job["start_date"] or job["start_date"].moment <= self.now)

    def disable(self, thing, force):
        if thing.enabled:
            require(force or not thing.running, 27478, f"job {shown(thing.key)} is running")
            require(force or not self.dependants(thing), 27479, f"other objects depend on {shown(thing.key)}")
            thing.enabled, thing.state = False, "DISABLED"

    def dependants(self, thing):
        if thing.kind in ("destination", "job"):
            return []
        return [
            other
            for other in self.things.values()
            if thing.key in other.values.values()
            or (other["job_type"], other["job_action"]) == ("CHAIN", shown(thing.key))
        ]

    def drop(self, thing, force=False):
        if (dependants := self.dependants(thing)) and not force:
            raise Ora(27479, f"Cannot drop {shown(thing.key)} because other objects depend on it")
        for other in dependants:
            other.enabled = False
        for group in self.things.values():
            group.members = {member for member in group.members if not member.endswith(shown(thing.key))}
        self.rules = {key: rule for key, rule in self.rules.items() if rule["chain"] != thing.key}
        del self.things[thing.key]

    def add_log(self, job, status, started, errors=None, step=None):
        # As on RAC, where each instance draws from a range of its own, ids are not in the order of time.
        log_id = next(self.ids) + len(self.log) % 2 * 1_000_000
        took = timedelta(seconds=10 if step else 90)
        dates = {"actual_start_date": Timestamp(started, "UTC"), "log_date": Timestamp(started + took, "UTC")}
        entry = {"log_id": log_id, "job": job.key, "job_subname": step, "status": status, "errors": errors}
        self.log.append(entry | dates | {"run_duration": took})

    def error_of(self, job):
        """What a run ends with; None if it never ends. Of PL/SQL, only what keeps a block from compiling is known."""
        action = self.things.get(job["program_name"], job)
        code = action["job_action"] or action["program_action"] or ""
        code = re.sub(r"(?s)'[^']*'|/\*.*?\*/|--[^\n]*\n", lambda found: "\n" * found[0].endswith("\n"), code)
        # The scheduler's own code follows on the action's last line.
        if "PLSQL_BLOCK" in action.values.values() and re.search(r"(?im)--|^\s*/\s*$|^\s*set\s+serveroutput", code):
            return "ORA-06550: PLS-00103"
        return self.scripted.get(job.key[1], "")

    def end_run(self, job, failed=False):
        job.running, job.last_start = False, Timestamp(self.now, "UTC")
        self.add_log(job, "FAILED" if failed else "SUCCEEDED", self.now, self.error_of(job) or None)
        job.run_count += 1
        job.failure_count = job.failure_count + 1 if failed else 0
        if job.deferred_drop:
            self.drop(job)
        elif job["max_failures"] and job.failure_count >= job["max_failures"]:
            self.finish(job, "BROKEN")
        elif job["max_runs"] and job.run_count >= job["max_runs"]:
            self.finish(job, "COMPLETED")

    def finish(self, thing, state):
        thing.enabled, thing.state = False, state
        if thing["auto_drop"]:
            self.drop(thing)

    def advance(self, time):
        self.offset += time
        for thing in list(self.things.values()):
            if thing.enabled and self.is_over(thing):
                self.finish(thing, "COMPLETED")
