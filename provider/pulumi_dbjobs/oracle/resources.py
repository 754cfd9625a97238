"""The Python API for Oracle Scheduler. Generated from the specs by tools/generate_args.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypedDict, Unpack

from pulumi import Input, ResourceOptions

from ..engine.resources import BaseResource, BaseServer
from ..engine.shared_args import ScheduleArgs
from .platform import PLATFORM

__all__ = [
    "ArgumentArgs",
    "Chain",
    "ChainArgs",
    "ChainRuleArgs",
    "ChainStepArgs",
    "Credential",
    "CredentialArgs",
    "Destination",
    "DestinationArgs",
    "Job",
    "JobArgs",
    "JobClass",
    "JobClassArgs",
    "MemberArgs",
    "NotifyArgs",
    "OnEventArgs",
    "Program",
    "ProgramArgs",
    "ReferenceArgs",
    "RepeatExpressionArgs",
    "Schedule",
    "ScheduleArgs",
    "Server",
    "ServerArgs",
    "SharedScheduleArgs",
    "StepArgs",
    "TargetGroup",
    "TargetGroupArgs",
    "Window",
    "WindowArgs",
    "WindowGroup",
    "WindowGroupArgs",
]


class ServerArgs(TypedDict, total=False):
    timezone: Input[str] | None
    """The scheduler's clock; checked against the server where it can be read."""
    host: Input[str]
    """The server's name or address, unless `dsn` is given."""
    port: Input[int] | None
    """By default the platform's usual port."""
    user: Required[Input[str]]
    """The login that deploys; `deploy[app]` connects through a proxy."""
    password: Input[str] | None
    """Kept encrypted in the stack's state. Prefer `passwordEnv`."""
    password_env: Input[str] | None
    """The environment variable that holds the password; read at each use and never stored."""
    tls: Input[Literal["verify", "trust", "native", "off"]]
    """`verify` encrypts and checks the certificate, `trust` encrypts only, `off` does neither. `native` uses Native
    Network Encryption in place of TLS."""
    database: Input[str] | None
    """The service name, to go with `host`."""
    dsn: Input[str] | None
    """An Easy Connect string or a TNS alias, in place of `host`, `port` and `database`."""
    config_dir: Input[str] | None
    """The folder that holds tnsnames.ora; by default `wallet`, or else TNS_ADMIN."""
    wallet: Input[str] | None
    """The folder that holds ewallet.pem; in thick mode, cwallet.sso."""
    wallet_password: Input[str] | None
    """The password of `wallet`, if it has one."""
    ca_file: Input[str] | None
    """The certificates to verify the server with; by default the system's and the wallet's."""
    thick: Input[bool]
    """Connect through an installed Oracle Client. `tls: native` always does."""
    client_dir: Input[str] | None
    """On Windows and macOS, the folder of that client's libraries; by default the system looks for them."""
    owner: Input[str] | None
    """The schema that holds the jobs, and that they run as; by default the user's."""


class ReferenceArgs(TypedDict, total=False):
    existing: Required[Input[str]]
    """An object that is on the server and not declared here, as NAME or SCHEMA.NAME."""


class SharedScheduleArgs(TypedDict, total=False):
    uses_schedules: Input[ReferenceArgs | Sequence[Input[ReferenceArgs] | Schedule]] | Schedule
    """The named schedules that a `calendar` refers to. Job files find them without it."""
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


class CredentialArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    username: Required[Input[str]]
    """An operating system or database user."""
    password: Required[Input[str]]
    """That user's password, as `${secret.x}`. Oracle never shows it, so a change by hand is not seen."""
    database_role: Input[Literal["SYSDBA", "SYSOPER", "SYSDG", "SYSBACKUP"]] | None
    """The administrative privilege to connect with."""
    windows_domain: Input[str] | None
    """The domain of a Windows user."""


class DestinationArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    agent: Required[Input[str]]
    """The external destination that a Scheduler agent registered from that host."""
    connect: Required[Input[str]]
    """A TNS alias or a connect descriptor."""


class MemberArgs(TypedDict, total=False):
    destination: Input[ReferenceArgs] | Destination | None
    """Where the job runs."""
    credential: Input[ReferenceArgs] | Credential | None
    """Whom it runs as there; by default the job's."""


class TargetGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    type: Input[Literal["database", "external"]]
    """`external` groups hold agents' hosts, for scripts and executables. Only a new name can change it."""
    members: Input[Sequence[Input[str | MemberArgs]]]
    """The destinations in the group, in any order: each a name, or a mapping with a credential."""
    local: Input[bool]
    """Also run on this server."""


class ArgumentArgs(TypedDict, total=False):
    name: Input[str] | None
    """A name, by which jobs can pass it."""
    type: Input[str]
    """Its SQL type, with no length."""
    default: Input[str] | None
    """The value for jobs that pass none; it may hold a `${secret.x}`. Without one, every job must pass a value."""
    metadata: (
        Input[
            Literal[
                "job_name",
                "job_subname",
                "job_owner",
                "job_start",
                "job_scheduled_start",
                "window_start",
                "window_end",
                "event_message",
            ]
        ]
        | None
    )
    """A fact about the run that the scheduler passes, in place of a value."""


class ProgramArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    type: Input[Literal["plsqlBlock", "externalScript", "sqlScript", "backupScript"]] | None
    """What `sql` or `file` holds: PL/SQL (the default), or a shell, SQL*Plus or RMAN script."""
    procedure: Input[str] | None
    """A stored procedure to call, in place of `sql`."""
    executable: Input[str] | None
    """The full path of a program on the server, in place of `sql`."""
    max_runs: Input[int] | None
    """A job is finished after this many runs."""
    max_failures: Input[int] | None
    """A job is broken after this many failures in a row."""
    max_run_duration: Input[str] | None
    """A time such as `2 hours`. A longer run raises the event `overMaxDuration`, and is not stopped."""
    schedule_limit: Input[str] | None
    """Skip a run that cannot start within this time, from `1 minute` to `99 days`. By default it starts late."""
    arguments: Input[Sequence[Input[str | ArgumentArgs]]]
    """What it takes, in order: each a name, or a mapping for more."""
    detached: Input[bool]
    """The run goes on until something calls END_DETACHED_JOB_RUN."""


class ChainRuleArgs(TypedDict, total=False):
    condition: Required[Input[str]]
    """When the rule applies, as in `load FAILED`."""
    action: Required[Input[str]]
    """What it does, as in `START alert` or `END 1`."""
    name: Input[str] | None
    """Its name, which no other rule in the schema may have. By default one is generated."""
    description: Input[str] | None
    """Its comment. Without one, a comment on the server is left as it is."""


class ChainStepArgs(TypedDict, total=False):
    skip: Input[bool]
    """Count the step as succeeded without running it."""
    pause: Input[bool]
    """Hold the steps that wait for this one."""
    pause_before: Input[bool]
    """Hold this step before it starts."""
    restart_on_failure: Input[bool]
    """Run the step again if it fails."""
    restart_on_recovery: Input[bool]
    """Run the step again if the database went down during it."""
    name: Required[Input[str]]
    """What `after` and rules call it: letters, digits and `_`, 24 at most."""
    program: Input[ReferenceArgs] | Program | None
    """What the step runs."""
    chain: Input[ReferenceArgs] | Chain | None
    """A nested chain, in place of `program`."""
    after: Input[str | Sequence[Input[str]]]
    """The steps that must succeed first. With none, it starts with the chain."""
    credential: Input[ReferenceArgs] | Credential | None
    """Whom an external or remote step runs as."""
    destination: Input[ReferenceArgs] | Destination | None
    """Where a remote step runs."""


class ChainArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    steps: Required[Input[Sequence[Input[ChainStepArgs]]]]
    """What it runs. Their order here does not matter."""
    rules: Input[Sequence[Input[ChainRuleArgs]]]
    """Oracle's own rules, in place of `after`."""
    evaluation_interval: Input[str] | None
    """Also test the rules this often, from 1 minute to 1 day."""


class JobClassArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    consumer_group: Input[str] | None
    """The resource consumer group that its jobs run in."""
    service: Input[str] | None
    """The service that its jobs run under, in place of `consumerGroup`."""
    logging: Input[Literal["off", "failedRuns", "runs", "full"]]
    """The least that its jobs log: `off`, `failedRuns`, `runs` or `full`."""
    log_history: Input[int] | None
    """The days to keep its jobs' log; by default the scheduler's setting."""


class WindowArgs(TypedDict, total=False):
    uses_schedules: Input[ReferenceArgs | Sequence[Input[ReferenceArgs] | Schedule]] | Schedule
    """The named schedules that a `calendar` refers to. Job files find them without it."""
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    duration: Required[Input[str]]
    """How long it stays open, from 1 minute to 99 days."""
    resource_plan: Input[str] | None
    """The resource plan that is active while the window is open."""
    priority: Input[Literal["low", "high"]]
    """Of two windows that overlap, the one with the higher priority opens."""
    schedule: Required[Input[ScheduleArgs] | Schedule]
    """When it opens: a named schedule, or a schedule."""


class WindowGroupArgs(TypedDict, total=False):
    name: Input[str] | None
    """The name on the server; by default the key."""
    adopt: Input[bool | str]
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.  Where
    names may repeat, `id:<id>` says which one."""
    imported: Input[str]
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""
    description: Input[str]
    """What it is for. Oracle keeps it as the object's comments, followed by the ownership mark."""
    enabled: Input[bool]
    """A disabled one stays on the server and is not used."""
    windows: Required[Input[ReferenceArgs | Sequence[Input[ReferenceArgs] | Window]] | Window]
    """The windows in the group, in any order."""


class NotifyArgs(TypedDict, total=False):
    to: Required[Input[str | Sequence[Input[str]]]]
    """The e-mail address to send to, or a list of them."""
    on: Input[
        Literal[
            "started",
            "succeeded",
            "failed",
            "broken",
            "completed",
            "stopped",
            "scheduleLimitReached",
            "disabled",
            "chainStalled",
            "overMaxDuration",
        ]
        | Sequence[
            Input[
                Literal[
                    "started",
                    "succeeded",
                    "failed",
                    "broken",
                    "completed",
                    "stopped",
                    "scheduleLimitReached",
                    "disabled",
                    "chainStalled",
                    "overMaxDuration",
                ]
            ]
        ]
    ]
    """The events that send mail; by default failed, broken, scheduleLimitReached, chainStalled and
    overMaxDuration."""
    sender: Input[str] | None
    """The address that the mail comes from; by default the scheduler's."""
    subject: Input[str] | None
    """The mail's subject, which may hold %job_name%, %event_type% and the like."""
    body: Input[str] | None
    """The mail's text, which may hold %error_message% and the like."""
    filter: Input[str] | None
    """Send only when this condition holds, as in `:event.error_code = 600`."""


class OnEventArgs(TypedDict, total=False):
    start: Input[str] | None
    """The first date, with or without a time."""
    end: Input[str] | None
    """The last date, with or without a time; a date alone includes that day."""
    timezone: Input[str] | None
    """The zone of `start` and `end`; by default the server's."""
    queue: Input[str] | None
    """A queue that is on the server, as NAME or SCHEMA.NAME. Each message starts the job."""
    agent: Input[str] | None
    """The agent to subscribe as, for a secure queue."""
    file_watcher: Input[str] | None
    """A file watcher that is on the server, in place of `queue`. Each file that it finds starts the job."""
    condition: Input[str] | None
    """Which messages count, as in `tab.user_data.event_type = 'LOADED'`."""


class RepeatExpressionArgs(TypedDict, total=False):
    start: Input[str] | None
    """The first run. Without one that is ahead, the job first runs at the time that the expression gives."""
    end: Input[str] | None
    """The last date, with or without a time; a date alone includes that day."""
    timezone: Input[str] | None
    """The zone of `start` and `end`; by default the server's."""
    expression: Required[Input[str]]
    """PL/SQL that gives the time of the next run, as in `SYSDATE + 1/24`."""


class StepArgs(TypedDict, total=False):
    sql: Input[str] | None
    """The SQL to run."""
    file: Input[str] | None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""
    name: Input[str] | None
    """The step's name; by default `step 1`, `step 2` and so on."""
    retries: Input[int]
    """Only 0: Oracle retries whole jobs, with `restartOnFailure`."""
    retry_delay: Input[str] | None
    """Not available: Oracle sets its own delays."""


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
    type: Input[Literal["plsqlBlock", "externalScript", "sqlScript", "backupScript"]] | None
    """What `sql` or `file` holds: PL/SQL (the default), or a shell, SQL*Plus or RMAN script."""
    procedure: Input[str] | None
    """A stored procedure to call, in place of `sql`."""
    executable: Input[str] | None
    """The full path of a program on the server, in place of `sql`."""
    description: Input[str]
    """What the job is for."""
    enabled: Input[bool]
    """A disabled job stays on the server, and its schedules do not start it."""
    schedule: Input[ScheduleArgs | Sequence[Input[ScheduleArgs] | Schedule]] | Schedule
    """A named schedule, a schedule, or a list of them; none means on demand."""
    uses_schedules: Input[ReferenceArgs | Sequence[Input[ReferenceArgs] | Schedule]] | Schedule
    """The named schedules that a `calendar` refers to. Job files find them without it."""
    max_runs: Input[int] | None
    """A job is finished after this many runs."""
    max_failures: Input[int] | None
    """A job is broken after this many failures in a row."""
    max_run_duration: Input[str] | None
    """A time such as `2 hours`. A longer run raises the event `overMaxDuration`, and is not stopped."""
    schedule_limit: Input[str] | None
    """Skip a run that cannot start within this time, from `1 minute` to `99 days`. By default it starts late."""
    priority: Input[int]
    """Its place among the jobs of its class that are due together, from 1 (first) to 5."""
    weight: Input[int]
    """Oracle's `job_weight`: the number of parallel processes that the job expects to use."""
    logging: Input[Literal["off", "failedRuns", "runs", "full"]]
    """What to log beyond what its class does: `off`, `failedRuns`, `runs` or `full`."""
    restart_on_failure: Input[bool]
    """Retry a failed run, up to six times."""
    restart_on_recovery: Input[bool]
    """Run again if the database went down during a run."""
    restartable: Input[bool]
    """The older setting that means both `restartOnFailure` and `restartOnRecovery`."""
    follow_default_timezone: Input[bool]
    """Run a schedule that has no `start` or `timezone` in the scheduler's default zone, also when that changes."""
    parallel_instances: Input[bool]
    """For an event job, start a run for each event, even while another is under way."""
    store_output: Input[bool]
    """Keep a run's output in the log."""
    stop_on_window_close: Input[bool]
    """Stop a run when its window closes."""
    instance_stickiness: Input[bool]
    """On RAC, stay on the instance of the last run."""
    instance_id: Input[int] | None
    """On RAC, the instance to run on."""
    allow_runs_in_restricted_mode: Input[bool]
    """Also run while the database is restricted."""
    fail_on_script_error: Input[bool]
    """Fail a script job when its script reports an error."""
    nls_env: Input[str] | None
    """Its NLS settings, as the column NLS_ENV shows them. Without it, it keeps those of the session that created
    it."""
    auto_drop: Input[bool]
    """Let Oracle drop the job when it is finished or broken. A finished one is no drift, and is not created
    again."""
    steps: Input[Sequence[Input[StepArgs]]]
    """PL/SQL that runs in order, stopping at the first failure. Each step is committed as it ends."""
    program: Input[ReferenceArgs] | Program | None
    """A program to run, in place of `sql`."""
    chain: Input[ReferenceArgs] | Chain | None
    """A chain to run, in place of `sql`."""
    arguments: Input[Sequence[Input[str]] | Mapping[str, Input[str]]]
    """Values in order, or by name for a declared program. Any may hold a `${secret.x}`."""
    window: Input[ReferenceArgs] | Window | None
    """Run when this window opens, in place of `schedule`."""
    window_group: Input[ReferenceArgs] | WindowGroup | None
    """Run when any of these windows opens, in place of `schedule`."""
    existing_schedule: Input[str] | None
    """A named schedule that is on the server and not declared here, as NAME or SCHEMA.NAME, in place of
    `schedule`."""
    on_event: Input[str | OnEventArgs] | None
    """Run when a message or a file arrives, in place of `schedule`."""
    repeat_expression: Input[str | RepeatExpressionArgs] | None
    """Repeat at the times that a PL/SQL expression gives, in place of `schedule`."""
    style: Input[Literal["regular", "lightweight"]]
    """A lightweight job runs a `program`, and has no priority, limits or destination. Only a new name can change
    it."""
    job_class: Input[ReferenceArgs] | JobClass | None
    """The class that sets its resources and its least logging; by default DEFAULT_JOB_CLASS."""
    events: Input[
        Literal[
            "started",
            "succeeded",
            "failed",
            "broken",
            "completed",
            "stopped",
            "scheduleLimitReached",
            "disabled",
            "chainStalled",
            "overMaxDuration",
        ]
        | Sequence[
            Input[
                Literal[
                    "started",
                    "succeeded",
                    "failed",
                    "broken",
                    "completed",
                    "stopped",
                    "scheduleLimitReached",
                    "disabled",
                    "chainStalled",
                    "overMaxDuration",
                ]
            ]
        ]
    ]
    """What to raise in the scheduler's event queue, such as `failed` or `overMaxDuration`."""
    notify: Input[str | NotifyArgs] | None
    """Whom to e-mail when it is in trouble: an address, or a mapping for more."""
    credential: Input[ReferenceArgs] | Credential | None
    """Whom a script, an executable or a remote job runs as."""
    connect_credential: Input[ReferenceArgs] | Credential | None
    """The database login of a SQL*Plus or RMAN script."""
    destination: Input[ReferenceArgs] | Destination | None
    """Another database or host to run on, and not on this server."""
    targets: Input[ReferenceArgs] | TargetGroup | None
    """Run at each member of this group, in place of `destination`."""


class Server(BaseServer):
    """Where Oracle Scheduler runs, and how to sign in."""

    _platform = PLATFORM

    def __init__(self, resource_name: str, *, opts: ResourceOptions | None = None, **args: Unpack[ServerArgs]) -> None:
        super().__init__(resource_name, args, opts)


class Schedule(BaseResource):
    """A schedule that several jobs and windows can use."""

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


class Credential(BaseResource):
    """A user name and password for external and remote jobs."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Credential")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[CredentialArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Destination(BaseResource):
    """Another database that jobs can run in."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Destination")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server,
        opts: ResourceOptions | None = None,
        **args: Unpack[DestinationArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class TargetGroup(BaseResource):
    """A destination group: a job runs once at each member."""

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


class Program(BaseResource):
    """An action that jobs and chain steps can share."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Program")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[ProgramArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Chain(BaseResource):
    """Steps that wait for each other. A job runs it."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Chain")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[ChainArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class JobClass(BaseResource):
    """Resources and logging for a set of jobs. It belongs to the whole database."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("JobClass")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobClassArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Window(BaseResource):
    """A stretch of time that starts jobs and switches the resource plan. It belongs to the whole database."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Window")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[WindowArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class WindowGroup(BaseResource):
    """Windows that start the same jobs. It belongs to the whole database."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("WindowGroup")

    def __init__(
        self,
        resource_name: str,
        *,
        server: Server,
        opts: ResourceOptions | None = None,
        **args: Unpack[WindowGroupArgs],
    ) -> None:
        super().__init__(resource_name, server, args, opts)


class Job(BaseResource):
    """A scheduler job."""

    _platform = PLATFORM
    _declarable = PLATFORM.kind("Job")

    def __init__(
        self, resource_name: str, *, server: Server, opts: ResourceOptions | None = None, **args: Unpack[JobArgs]
    ) -> None:
        super().__init__(resource_name, server, args, opts)
