"""What users declare for Job Scheduler, and the definitions that it becomes."""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from ..core.errors import Refused
from ..core.model import Model
from ..core.platform import Definition, Fields
from ..core.server import DatabaseServerSpec
from ..core.specs import JobSpec, Name, NamedSchedule, OneOrMore, Spec, refers_to
from ..core.text import suggest
from ..schedule import Duration, Schedule
from .layout import TABLES

IDENTIFIER = r"[^\W\d][\w$#]*"


def _identifier(text: str) -> str:
    if not re.fullmatch(IDENTIFIER, text):
        raise Refused("should be an ASE identifier: a letter or '_', then letters, digits, '_', '$' or '#'")
    return text


Identifier = Annotated[str, AfterValidator(_identifier)]


class Server(DatabaseServerSpec):
    driver: str | None = None
    """An ODBC driver's name or path; by default SAP's, or else FreeTDS."""
    ca_file: str | None = None
    """The certificates that SAP's driver verifies the server with."""
    encrypt_password: bool = True
    """Encrypts the password at sign-in, even with `tls: off`. Turn it off only for a server that cannot do that."""
    columns: dict[str, Identifier] = Field(default_factory=dict)
    """This server's name for a column of sybmgmtdb that was not found, or `none`, as in `{sched_days: sched_dow}`."""

    default_port: ClassVar[int] = 5000

    @model_validator(mode="after")
    def _complete_sign_in(self) -> Self:
        if not self.user or (self.password is None and self.password_env is None):
            raise Refused("give `user` and `passwordEnv` (or `password`)", "user")
        if self.tls == "trust":
            raise Refused(
                "no ASE driver is known to use TLS without checking the certificate; "
                "use `verify` with the server's own certificate as `caFile`, or `off`",
                "tls",
            )
        ours = [name for table in TABLES for name in (table.name, *table.columns.values())]
        for name in self.columns:
            if name not in ours:
                raise Refused(f"'{name}' is no table or column that we read{suggest(name, ours)}", "columns")
        return self


class TargetGroup(Spec):
    """Servers that a job runs on, with a scheduled job each."""

    servers: OneOrMore[Identifier]
    """The target servers' names in the scheduler's sysservers. The order does not matter."""


class SharedSchedule(NamedSchedule):
    """A schedule that several jobs can use."""

    native: str | None = None
    """Job Scheduler's own options for the same runs, such as `repeats=3day,starttime=02:00`, sent as they are."""


class ScheduledJob(Model):
    """One scheduled job, for a job whose scheduled jobs have names or settings of their own."""

    name: Name
    """The scheduled job's name on the server."""
    schedule: Annotated[Schedule, refers_to("schedules")]
    """The shared schedule that it runs on."""
    server: Identifier | None = None
    """Its target server, as sysservers names it; by default the scheduler's own."""
    enabled: bool = True
    """Whether it starts runs, while the job is enabled."""
    timeout: Duration | None = None
    """How long a run may take, in whole minutes; by default the job's."""
    properties: OneOrMore[Identifier] = Field(default_factory=list)
    """The scheduled job's `sjproperties`, such as `only_at_starttime`."""


class Job(JobSpec):
    """A job, its own schedules, and a scheduled job for each schedule and target server."""

    database: Identifier | None = None
    """The database that the SQL starts in; by default the login's default database."""
    timeout: Duration | None = None
    """How long a run may take, in whole minutes; by default there is no limit."""
    targets: Annotated[TargetGroup | None, refers_to("targetGroups")] = None
    """A target group; by default the job runs on the scheduler's own server."""
    scheduled_jobs: list[ScheduledJob] = Field(default_factory=list)
    """In place of `schedule` and `targets`: each scheduled job, with its name, schedule, server and settings."""
    properties: OneOrMore[Identifier] = Field(default_factory=list)
    """The job's `jproperties`, such as `shared`; by default they are left as they are."""

    @model_validator(mode="after")
    def _schedules_of_scheduled_jobs(self) -> Self:
        if self.scheduled_jobs:
            if self.model_fields_set & {"schedule", "targets"} and (self.schedule or self.targets):
                raise Refused("takes the place of `schedule` and `targets`; remove it, or those", "scheduledJobs")
            # The model is frozen for its users. This is what `dbjobs next` and the calendar show.
            running = {each.schedule.name: each.schedule for each in self.scheduled_jobs if each.enabled}
            self.__dict__["schedule"] = list(running.values())
        return self

    @model_validator(mode="before")
    @classmethod
    def _no_steps(cls, values: Any) -> Any:
        if isinstance(values, dict) and "steps" in values:
            raise Refused(
                "Job Scheduler has no steps or retries; put the statements into one `sql` or `file`, "
                "and check @@error between them",
                "steps",
            )
        return values


class Command(Model):
    sql: str


class JobDefinition(Definition):
    description: str = ""
    enabled: bool
    database: str | None = None
    timeout: int | str | None = None
    """In minutes; or as it is stored, if we did not write it."""
    steps: tuple[Command]
    schedule: list[Fields]
    """One item per scheduled job: `name` and `timing` for the job's own schedule, or `uses` for a shared one;
    `summary`; and where they apply `server`, `until` (no run comes later) and `enabled: false`."""
    scheduled_jobs: list[Fields] = Field(default_factory=list)
    """For the items of `schedule` that were declared one by one: their `uses` and `server`, a `name`, and perhaps
    `timeout` and `properties`."""
    properties: str = ""
    """Joined by colons; or as they are stored, if we did not write them."""


class ScheduleDefinition(Definition):
    description: str = ""
    schedule: list[Fields]
    """One item per schedule on the server: `timing`, `summary`, and perhaps `until`."""
