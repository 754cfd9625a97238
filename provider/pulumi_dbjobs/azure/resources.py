"""The Python API for Azure Elastic Jobs. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypedDict, Unpack

from pulumi import Input, ResourceOptions

from ..engine.resources import BaseResource, BaseServer, Declared
from ..engine.shared_args import NamedScheduleArgs, ScheduleArgs
from .platform import PLATFORM

__all__ = [
    "Agent",
    "AgentArgs",
    "Credential",
    "CredentialArgs",
    "Job",
    "JobArgs",
    "NamedScheduleArgs",
    "OutputTableArgs",
    "ReferenceArgs",
    "Schedule",
    "ScheduleArgs",
    "Server",
    "ServerArgs",
    "StepArgs",
    "TargetArgs",
    "TargetGroup",
    "TargetGroupArgs",
]


class ServerArgs(TypedDict, total=False):
    timezone: Input[str] | None
    """Only UTC, the clock of every agent."""
    agent: Required[Input[str]]
    """The resource id of the elastic job agent, whether this stack makes it or not."""
    sign_in: Input[Literal["default", "cli", "environment", "managedIdentity"]]
    """The azure-identity credential: its default chain, `az login`, the AZURE_* variables, or a managed identity."""
    client_id: Input[str] | None
    """With `signIn: managedIdentity`, which user-assigned identity deploys."""
    cloud: Input[Literal["public", "usGovernment", "china"]]
    """The Azure cloud that holds the agent."""
    driver: Input[str] | None
    """For `dbjobs purge`, the name or path of Microsoft's ODBC driver; by default its newest."""
    simulator_port: Input[int] | None
    """For tests: talk to a simulator on this port of 127.0.0.1, without signing in or verifying who answers."""


class AgentArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    database: Required[Input[str]]
    """The job database, which must exist on the agent's logical server. It cannot change."""
    location: Required[Input[str]]
    """The region of the agent's logical server. It cannot change."""
    tier: Input[Literal["JA100", "JA200", "JA400", "JA800"]]
    """The service tier; its number is how many targets the agent works on at once."""
    identity: Input[str] | None
    """The resource id of the user-assigned managed identity that signs in to all targets, in place of
    credentials."""
    tags: Input[Mapping[str, Input[str]]]
    """All of the agent's Azure tags, but for `dbjobs`, which holds the ownership mark."""


class CredentialArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    username: Required[Input[str]]
    """The login's name."""
    password: Required[Input[str]]
    """The login's password, stored as a secret. Azure never gives it back, so a change made elsewhere goes
    unseen."""


class ReferenceArgs(TypedDict, total=False):
    name: Required[Input[str]]
    """Its name on the agent."""


class TargetArgs(TypedDict, total=False):
    server: Required[Input[str]]
    """A logical server. Alone, it stands for all its databases at the time of each run."""
    database: Input[str] | None
    """One database on that server; with `shardMap`, the shard map manager."""
    pool: Input[str] | None
    """An elastic pool on that server, which stands for all its databases."""
    shard_map: Input[str] | None
    """A shard map in `database`, which stands for all its shards."""
    credential: Input[ReferenceArgs] | Credential | None
    """The login that lists the databases of a server, pool or shard map; by default the group's."""


class TargetGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    include: Required[Input[TargetArgs | Sequence[Input[TargetArgs]]]]
    """Servers, pools, databases and shard maps, in any order."""
    exclude: Input[TargetArgs | Sequence[Input[TargetArgs]]]
    """Servers, pools, databases and shard maps to leave out of what is included."""
    credential: Input[ReferenceArgs] | Credential | None
    """The login that lists the databases of servers, pools and shard maps. Leave it out with a managed identity."""


class OutputTableArgs(TypedDict, total=False):
    server: Required[Input[str]]
    """The logical server that holds the table."""
    database: Required[Input[str]]
    """The database that holds the table."""
    schema_name: Input[str]
    """The table's schema."""
    table: Required[Input[str]]
    """The table's name. It is created at the first run if it is missing."""
    credential: Input[ReferenceArgs] | Credential | None
    """The login that writes to the table; by default the step's."""


class StepArgs(TypedDict, total=False):
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    name: Input[str] | None
    """The step's name; by default `step 1`, `step 2` and so on."""
    targets: Input[ReferenceArgs] | TargetGroup | None
    """The target group that the step runs in; by default the job's."""
    credential: Input[ReferenceArgs] | Credential | None
    """The login that runs the step; by default the job's."""
    timeout: Input[str]
    """How long the step may take; by default 12 hours. Azure may count it from the job's start, so allow for the
    steps before it."""
    retries: Input[int]
    """Further tries after a failure."""
    retry_delay: Input[str]
    """The wait before the first retry; by default 1 second."""
    max_retry_delay: Input[str] | None
    """The longest wait between tries; by default 2 minutes, or `retryDelay` if that is longer."""
    backoff: Input[float]
    """Each wait between tries is this many times the one before."""
    output: Input[OutputTableArgs] | None
    """A table that collects the first result set from every target."""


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
    """Run in order, stopping at the first failure. `[]` makes a job with no steps."""
    targets: Input[ReferenceArgs] | TargetGroup | None
    """The target group of steps that name none."""
    credential: Input[ReferenceArgs] | Credential | None
    """The login of steps that name none. Leave it out with a managed identity."""


class Server(BaseServer):
    """Where Azure Elastic Jobs runs, and how to sign in."""

    _platform = PLATFORM

    def __init__(self, resource_name: str, *, opts: ResourceOptions | None = None, **args: Unpack[ServerArgs]) -> None:
        super().__init__(resource_name, args, opts)


class Agent(BaseResource):
    """The agent that the server entry points at, for a stack that makes its own."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Agent")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[AgentArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Credential(BaseResource):
    """A SQL login that the agent uses on its targets."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Credential")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[CredentialArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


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


class TargetGroup(BaseResource):
    """The databases that a step runs in."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("TargetGroup")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server,
        opts: ResourceOptions | None = None,
        **args: Unpack[TargetGroupArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Job(BaseResource):
    """An elastic job with its steps and its one schedule."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Job")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)
