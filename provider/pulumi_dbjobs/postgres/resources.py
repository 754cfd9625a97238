"""The Python API for pg_cron. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Required, TypedDict, Unpack

from pulumi import Input, ResourceOptions

from ..engine.resources import BaseResource, BaseServer, Declared
from ..engine.shared_args import NamedScheduleArgs, ScheduleArgs
from .platform import PLATFORM

__all__ = [
    "Job",
    "JobArgs",
    "NamedScheduleArgs",
    "Schedule",
    "ScheduleArgs",
    "Server",
    "ServerArgs",
    "StepArgs",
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
    database: Input[str]
    """The database that holds the pg_cron extension."""
    ca_file: Input[str] | None
    """The certificates to verify the server with; by default `PGSSLROOTCERT`, or else the system's."""


class TargetGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    databases: Required[Input[str | Sequence[Input[str]]]]
    """The databases to run in. Their order does not matter."""


class StepArgs(TypedDict, total=False):
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    name: Input[str] | None
    """The step's name; by default `step 1`, `step 2` and so on."""
    retries: Input[int]
    """Only 0: pg_cron does not retry."""
    retry_delay: Input[str] | None
    """Not available: pg_cron does not retry."""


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
    steps: Input[Sequence[Input[StepArgs]]]
    """Run in order as one transaction: a failure stops the job and undoes the steps before it."""
    database: Input[str] | None
    """Where the job runs; by default the server's `database`."""
    targets: Input[TargetGroupArgs] | TargetGroup | None
    """A target group, in place of `database`."""
    owner: Input[str] | None
    """The role that runs the job; by default the one that first deploys it. Only a superuser may name another."""


class Server(BaseServer):
    """Where pg_cron runs, and how to sign in."""

    _platform = PLATFORM

    def __init__(self, resource_name: str, *, opts: ResourceOptions | None = None, **args: Unpack[ServerArgs]) -> None:
        super().__init__(resource_name, args, opts)


class Schedule(Declared):
    """A schedule that several jobs can use."""

    _platform = PLATFORM
    _declarable = PLATFORM.declarable("Schedule")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server | None = None,
        opts: ResourceOptions | None = None,
        **args: Unpack[NamedScheduleArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class TargetGroup(Declared):
    """Databases that a job runs in, with a cron entry each."""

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
    """A job's cron entries: one for each cron line and database."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Job")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)
