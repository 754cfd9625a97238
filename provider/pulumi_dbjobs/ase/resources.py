"""The Python API for ASE Job Scheduler. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypedDict, Unpack

from pulumi import Input, ResourceOptions

from ..engine.resources import BaseResource, BaseServer, Declared
from ..engine.shared_args import ScheduleArgs
from .platform import PLATFORM

__all__ = [
    "Job",
    "JobArgs",
    "Schedule",
    "ScheduleArgs",
    "ScheduledJobArgs",
    "Server",
    "ServerArgs",
    "SharedScheduleArgs",
    "TargetGroup",
    "TargetGroupArgs",
]


class ServerArgs(TypedDict, total=False):
    timezone: Input[str] | None
    """The scheduler's clock; checked against the server where it can be read."""
    host: Required[Input[str]]
    """The server's name or address."""
    port: Input[int] | None
    """By default the platform's usual port."""
    user: Input[str] | None
    """The login that deploys."""
    password: Input[str] | None
    """Kept encrypted in the stack's state. Prefer `passwordEnv`."""
    password_env: Input[str] | None
    """The environment variable that holds the password; read at each use and never stored."""
    tls: Input[Literal["verify", "trust", "off"]]
    """`verify` encrypts and checks the certificate, `trust` encrypts only, `off` does neither."""
    driver: Input[str] | None
    """An ODBC driver's name or path; by default SAP's, or else FreeTDS."""
    ca_file: Input[str] | None
    """The certificates that SAP's driver verifies the server with."""
    encrypt_password: Input[bool]
    """Encrypts the password at sign-in, even with `tls: off`. Turn it off only for a server that cannot do that."""
    columns: Input[Mapping[str, Input[str]]]
    """This server's name for a column of sybmgmtdb that was not found, or `none`, as in `{sched_days:
    sched_dow}`."""


class SharedScheduleArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    every: Input[str] | None
    """How often: day, week, month, 2 weeks, 3 months; or hour, 10 minutes, 30 seconds."""
    days: Input[str | int | Sequence[Input[str | int]]] | None
    """Which days: [mon, wed] or mon-fri; [1, 15, last]; second tue or last weekday."""
    at: Input[str | Sequence[Input[str]]] | None
    """A time of day or a list of them, as in "02:00"."""
    repeat: Input[str] | None
    """An interval within the day, for an `every` of a day or longer."""
    between: Input[str | Sequence[Input[str]]] | None
    """The daily window for repeats, both ends included, as in "08:00-18:00"; it may run over midnight."""
    start: Input[str] | None
    """The first date, with or without a time; every N days, weeks or months counts from it."""
    end: Input[str] | None
    """The last date, with or without a time; a date alone includes that day."""
    once: Input[str] | None
    """One date and time, as in "2027-04-23 12:00"; if it has passed, the job does not run."""
    cron: Input[str] | None
    """Five cron fields, as in "0 2 * * *"."""
    calendar: Input[str] | None
    """A calendar string, as in FREQ=DAILY;BYHOUR=2."""
    on: Input[Literal["start", "idle"]] | None
    """An event instead of a time: start (when the scheduler starts) or idle (when the server is idle)."""
    timezone: Input[str] | None
    """An IANA or Windows zone name, or an offset; by default the server's."""
    enabled: Input[bool]
    """Whether the schedule starts runs."""
    description: Input[str] | None
    """A note for people."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    native: Input[str] | None
    """Job Scheduler's own options for the same runs, such as `repeats=3day,starttime=02:00`, sent as they are."""


class TargetGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    servers: Required[Input[str | Sequence[Input[str]]]]
    """The target servers' names in the scheduler's sysservers. The order does not matter."""


class ScheduledJobArgs(TypedDict, total=False):
    name: Required[Input[str]]
    """The scheduled job's name on the server."""
    schedule: Required[Input[ScheduleArgs] | Schedule]
    """The shared schedule that it runs on."""
    server: Input[str] | None
    """Its target server, as sysservers names it; by default the scheduler's own."""
    enabled: Input[bool]
    """Whether it starts runs, while the job is enabled."""
    timeout: Input[str] | None
    """How long a run may take, in whole minutes; by default the job's."""
    properties: Input[str | Sequence[Input[str]]]
    """The scheduled job's `sjproperties`, such as `only_at_starttime`."""


class JobArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    description: Input[str]
    """What the job is for."""
    enabled: Input[bool]
    """A disabled job stays on the server, and its schedules do not start it."""
    schedule: Input[ScheduleArgs | Sequence[Input[ScheduleArgs] | Schedule]] | Schedule
    """A named schedule, a schedule, or a list of them; none means on demand."""
    database: Input[str] | None
    """The database that the SQL starts in; by default the login's default database."""
    timeout: Input[str] | None
    """How long a run may take, in whole minutes; by default there is no limit."""
    targets: Input[TargetGroupArgs] | TargetGroup | None
    """A target group; by default the job runs on the scheduler's own server."""
    scheduled_jobs: Input[Sequence[Input[ScheduledJobArgs]]]
    """In place of `schedule` and `targets`: each scheduled job, with its name, schedule, server and settings."""
    properties: Input[str | Sequence[Input[str]]]
    """The job's `jproperties`, such as `shared`; by default they are left as they are."""


class Server(BaseServer):
    """Where ASE Job Scheduler runs, and how to sign in."""

    _platform = PLATFORM

    def __init__(self, resource_name: str, *, opts: ResourceOptions | None = None, **args: Unpack[ServerArgs]) -> None:
        super().__init__(resource_name, args, opts)


class Schedule(BaseResource):
    """A schedule that several jobs can use."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Schedule")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server,
        opts: ResourceOptions | None = None,
        **args: Unpack[SharedScheduleArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class TargetGroup(Declared):
    """Servers that a job runs on, with a scheduled job each."""

    _platform = PLATFORM
    _declarable = PLATFORM.declarable("TargetGroup")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server | None = None,
        opts: ResourceOptions | None = None,
        **args: Unpack[TargetGroupArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Job(BaseResource):
    """A job, its own schedules, and a scheduled job for each schedule and target server."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Job")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)
