"""The Python API for SQL Server Agent. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict, Unpack

from pulumi import Input, ResourceOptions

from ..engine.resources import BaseResource, BaseServer
from ..engine.shared_args import NamedScheduleArgs, ScheduleArgs
from .platform import PLATFORM

__all__ = [
    "Alert",
    "AlertArgs",
    "Job",
    "JobArgs",
    "NamedScheduleArgs",
    "NotificationArgs",
    "NotifyArgs",
    "Operator",
    "OperatorArgs",
    "Proxy",
    "ProxyArgs",
    "RecipientArgs",
    "Schedule",
    "ScheduleArgs",
    "Server",
    "ServerArgs",
    "SsisArgs",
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
    """The database to sign in to. Only a contained availability group needs another."""
    authentication: Input[
        Literal[
            "sql",
            "windows",
            "entraPassword",
            "entraServicePrincipal",
            "entraManagedIdentity",
            "entraIntegrated",
            "entraInteractive",
        ]
    ]
    """How to sign in. `windows` uses the account that runs Pulumi."""
    driver: Input[str] | None
    """An ODBC driver's name or path; by default Microsoft's newest, or else FreeTDS."""
    strict_tls: Input[bool]
    """Start TLS before anything else (TDS 8.0), for a server that forces strict encryption."""
    hosting: Input[Literal["windows", "linux", "managedInstance", "rds"]] | None
    """Lets a preview refuse what this kind of server cannot run. A deployment asks the server itself."""


class TargetGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    servers: Required[Input[str | Sequence[Input[str]]]]
    """Servers that are already enlisted. Their order does not matter."""


class OperatorArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    enabled: Input[bool]
    """A disabled operator is sent nothing."""
    email: Input[str] | None
    """One e-mail address, or several with `;` between them."""
    pager: Input[str] | None
    """The pager's e-mail address."""
    net_send: Input[str] | None
    """A computer or user, for net send."""
    pager_days: Input[
        Literal["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
        | Sequence[Input[Literal["sun", "mon", "tue", "wed", "thu", "fri", "sat"]]]
    ]
    """The days on which the pager is on duty."""
    weekday_pager: Input[str]
    """The pager's hours from Monday to Friday, such as `08:00-20:00`."""
    saturday_pager: Input[str]
    """The pager's hours on Saturday."""
    sunday_pager: Input[str]
    """The pager's hours on Sunday."""
    category: Input[str] | None
    """The operator's category. It is created if it is missing."""


class ProxyArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    identity: Input[str] | None
    """The account, with its domain. With `password`, it makes the credential part of the proxy."""
    password: Input[str] | None
    """The account's password. It is never read back."""
    credential: Input[str] | None
    """The credential's name; by default the proxy's. Without `identity`, one that exists and is left as it is."""
    subsystems: Required[Input[str | Sequence[Input[str]]]]
    """The kinds of step that may use it."""
    logins: Input[str | Sequence[Input[str]]]
    """Logins whose jobs may use it. A sysadmin's always may."""
    server_roles: Input[str | Sequence[Input[str]]]
    """Server roles whose members' jobs may use it."""
    msdb_roles: Input[str | Sequence[Input[str]]]
    """Roles in msdb whose members' jobs may use it."""
    description: Input[str]
    """What the proxy is for."""
    enabled: Input[bool]
    """Steps that use a disabled proxy fail."""


class NotificationArgs(TypedDict, total=False):
    operator: Required[Input[Mapping[str, Any] | str] | Operator]
    """A key under `operators`, or an operator that exists on the server."""
    when: Input[Literal["never", "success", "failure", "always"]]
    """The outcome of the job that is notified; by default `failure`."""


class NotifyArgs(TypedDict, total=False):
    email: Input[str | NotificationArgs] | Operator | None
    """An operator to e-mail: a name, or `operator` and `when`."""
    page: Input[str | NotificationArgs] | Operator | None
    """An operator to page: a name, or `operator` and `when`."""
    net_send: Input[str | NotificationArgs] | Operator | None
    """An operator to reach by net send: a name, or `operator` and `when`."""
    event_log: Input[Literal["never", "success", "failure", "always"]]
    """When to write to the Windows event log."""


class SsisArgs(TypedDict, total=False):
    folder: Required[Input[str]]
    """The folder in this server's SSIS catalog."""
    project: Required[Input[str]]
    """The project in that folder."""
    package: Required[Input[str]]
    """The package to run, with or without `.dtsx`."""
    environment: Input[str] | None
    """An environment that the project refers to."""
    environment_folder: Input[str] | None
    """The environment's folder, if that is not the project's."""
    parameters: Input[Mapping[str, Input[str]]]
    """Values by dtexec's names, such as `Region`, `$Project::Days(Int32)` or `CM.Source.ServerName`."""
    logging: Input[Literal["none", "basic", "performance", "verbose", "runtimeLineage"]]
    """How much the catalog records."""
    x86: Input[bool]
    """Use the 32-bit runtime."""


class StepArgs(TypedDict, total=False):
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    name: Input[str] | None
    """The step's name; by default `step 1`, `step 2` and so on."""
    database: Input[str] | None
    """Where a T-SQL step runs; by default the job's `database`."""
    database_user: Input[str] | None
    """The database user that a T-SQL step runs as. Needs sysadmin."""
    retries: Input[int]
    """How many more times to try after a failure."""
    retry_delay: Input[str]
    """The wait between tries, in whole minutes."""
    on_success: Input[str] | None
    """What follows a success: `next` (the default), `succeed`, `fail`, or the name of a step to go to.  Where a step
    has one of those names, write `next step`, `quit with success` or `quit with failure`. On the last step, `past
    the end` is Agent's "go to the next step", although there is none."""
    on_failure: Input[str] | None
    """What follows a failure: `fail` (the default), or anything that `onSuccess` takes."""
    proxy: Input[Mapping[str, Any] | str] | Proxy | None
    """What a step other than T-SQL runs as: a key under `proxies`, or a proxy that exists on the server."""
    output_file: Input[str] | None
    """A file on the server for the step's output. Needs sysadmin."""
    append_output: Input[bool]
    """Add to `outputFile` instead of overwriting it."""
    output_in_history: Input[bool]
    """Put the step's output into the job's history."""
    log_to_table: Input[Literal["overwrite", "append"]] | None
    """Keep the step's output in msdb, in place of the last run's or after it."""
    success_code: Input[int]
    """The exit code with which a CmdExec step has succeeded."""
    server: Input[str] | None
    """The server that an Analysis Services step talks to."""
    priority: Input[int]
    """The process's priority: -15, -1, 0, 1 or 15."""
    other_flags: Input[int]
    """Bits of msdb's `flags` that have no key here, such as 64, which gives a CmdExec step an abort event."""
    ssis: Input[SsisArgs] | None
    """A package in the SSIS catalog to run, in place of a command."""
    subsystem: Input[str]
    """The kind of step.  `TSQL`, `CmdExec`, `PowerShell`, `SSIS`, `ANALYSISQUERY`, `ANALYSISCOMMAND` or a
    replication agent."""
    command: Input[str] | None
    """Another word for `sql`, for steps that are not SQL."""
    empty: Input[bool]
    """The step is meant to have no command, or only white space."""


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
    """Run in order, stopping at the first failure unless a step says otherwise. `[]` makes a job with no steps."""
    database: Input[str] | None
    """Where T-SQL steps run, unless they name their own."""
    start_step: Input[str] | None
    """The step to begin at; by default the first."""
    owner: Input[str] | None
    """The login that owns the job; by default the one that first deploys it."""
    category: Input[str] | None
    """The job's category. It is created if it is missing, and never deleted."""
    notify: Input[str | NotifyArgs] | Operator
    """An operator to e-mail on failure, or `email`, `page`, `netSend` and `eventLog`."""
    targets: Input[TargetGroupArgs] | TargetGroup | None
    """A target group, whose servers run the job in place of this one."""
    after: Input[Mapping[str, Any] | str | Sequence[Input[Mapping[str, Any] | str] | Job]] | Job
    """Jobs that have to succeed first: keys, or `{external: <name>}` for one outside this stack."""
    wait_for: Input[str] | None
    """With a schedule, how long to wait for them before failing; by default 1 hour."""
    primary_only: Input[str] | None
    """A database: the job is skipped where that is an availability group's secondary."""


class RecipientArgs(TypedDict, total=False):
    operator: Required[Input[Mapping[str, Any] | str] | Operator]
    """A key under `operators`, or an operator that exists on the server."""
    by: Input[Literal["email", "page", "netSend"] | Sequence[Input[Literal["email", "page", "netSend"]]]]
    """`email` (the default), `page`, `netSend`, or several."""


class AlertArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    enabled: Input[bool]
    """A disabled alert does nothing."""
    severity: Input[int] | None
    """Respond to every logged error of this severity."""
    error: Input[int] | None
    """Respond to the logged error with this number, in place of `severity`."""
    database: Input[str] | None
    """Respond only to errors in this database."""
    containing: Input[str] | None
    """Respond only to errors whose text contains this."""
    notify: Input[str | RecipientArgs | Sequence[Input[str | RecipientArgs] | Operator]] | Operator
    """Operators to e-mail, or each as `operator` and `by`."""
    job: Input[Mapping[str, Any] | str] | Job | None
    """A job to start: its key, or `{external: <name>}`."""
    delay: Input[str]
    """The least time between two responses."""
    message: Input[str]
    """Text to add to each notification."""
    error_text_in: Input[Literal["email", "page", "netSend"] | Sequence[Input[Literal["email", "page", "netSend"]]]]
    """The notifications that quote the error; by default `email`."""
    category: Input[str] | None
    """The alert's category. It is created if it is missing."""


class Server(BaseServer):
    """Where SQL Server Agent runs, and how to sign in."""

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
        **args: Unpack[NamedScheduleArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class TargetGroup(BaseResource):
    """A group of target servers, on a master server."""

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


class Operator(BaseResource):
    """Someone whom jobs and alerts notify."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Operator")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[OperatorArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Proxy(BaseResource):
    """A Windows account that steps other than T-SQL can run as."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Proxy")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[ProxyArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Job(BaseResource):
    """A job with its steps and its own schedules."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Job")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Alert(BaseResource):
    """A response to errors that the server logs."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Alert")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[AlertArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)
