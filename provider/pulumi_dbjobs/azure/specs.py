"""What users declare for Elastic Jobs, and the definitions that it becomes."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ..core.errors import Refused
from ..core.model import Model
from ..core.platform import Definition, Fields
from ..core.specs import JobSpec, Name, OneOrMore, Spec, StepSpec, Text, refers_to
from ..schedule import Duration


class Reference(Model):
    """Something under the same agent. Written out, it names one that this stack does not declare."""

    name: Name
    """Its name on the agent."""

    @model_validator(mode="before")
    @classmethod
    def _of_declaration(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.keys() != {"name"}:
            raise Refused("cannot be declared here; declare it on its own, or give only the `name` of an existing one")
        return {"name": value.server_name} if isinstance(value, Spec) else value


GroupReference = Annotated[Reference | None, refers_to("targetGroups")]
CredentialReference = Annotated[Reference | None, refers_to("credentials")]


class Agent(Spec):
    """The agent that the server entry points at, for a stack that makes its own."""

    database: Name
    """The job database, which must exist on the agent's logical server. It cannot change."""
    location: Name
    """The region of the agent's logical server. It cannot change."""
    tier: Literal["JA100", "JA200", "JA400", "JA800"] = "JA100"
    """The service tier; its number is how many targets the agent works on at once."""
    identity: Name | None = None
    """The resource id of the user-assigned managed identity that signs in to all targets, in place of credentials."""
    tags: dict[str, Text] = Field(default_factory=dict)
    """All of the agent's Azure tags, but for `dbjobs`, which holds the ownership mark."""


class Credential(Spec):
    """A SQL login that the agent uses on its targets."""

    username: Name
    """The login's name."""
    password: Annotated[Text, Field(min_length=1, repr=False)]
    """The login's password, stored as a secret. Azure never gives it back, so a change made elsewhere goes unseen."""


class Target(Model):
    """A server, a pool, a database or a shard map in a target group."""

    server: Name
    """A logical server. Alone, it stands for all its databases at the time of each run."""
    database: Name | None = None
    """One database on that server; with `shardMap`, the shard map manager."""
    pool: Name | None = None
    """An elastic pool on that server, which stands for all its databases."""
    shard_map: Name | None = None
    """A shard map in `database`, which stands for all its shards."""
    credential: CredentialReference = None
    """The login that lists the databases of a server, pool or shard map; by default the group's."""


class TargetGroup(Spec):
    """The databases that a step runs in."""

    include: OneOrMore[Target]
    """Servers, pools, databases and shard maps, in any order."""
    exclude: OneOrMore[Target] = Field(default_factory=list)
    """Servers, pools, databases and shard maps to leave out of what is included."""
    credential: CredentialReference = None
    """The login that lists the databases of servers, pools and shard maps. Leave it out with a managed identity."""


class OutputTable(Model):
    """A table that collects a step's results."""

    server: Name
    """The logical server that holds the table."""
    database: Name
    """The database that holds the table."""
    schema_name: Name = "dbo"
    """The table's schema."""
    table: Name
    """The table's name. It is created at the first run if it is missing."""
    credential: CredentialReference = None
    """The login that writes to the table; by default the step's."""


class Step(StepSpec):
    """T-SQL that runs in every database of a target group."""

    targets: GroupReference = None
    """The target group that the step runs in; by default the job's."""
    credential: CredentialReference = None
    """The login that runs the step; by default the job's."""
    timeout: Duration = timedelta(hours=12)
    """How long the step may take; by default 12 hours. Azure may count it from the job's start, so allow for the
    steps before it."""
    retries: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Further tries after a failure."""
    retry_delay: Duration = timedelta(seconds=1)
    """The wait before the first retry; by default 1 second."""
    max_retry_delay: Duration | None = None
    """The longest wait between tries; by default 2 minutes, or `retryDelay` if that is longer."""
    backoff: Annotated[float, Field(ge=1, le=1e38)] = 2.0
    """Each wait between tries is this many times the one before."""
    output: OutputTable | None = None
    """A table that collects the first result set from every target."""


class Job(JobSpec):
    """An elastic job with its steps and its one schedule."""

    steps: list[Step] = Field(default_factory=list)
    """Run in order, stopping at the first failure. `[]` makes a job with no steps."""
    targets: GroupReference = None
    """The target group of steps that name none."""
    credential: CredentialReference = None
    """The login of steps that name none. Leave it out with a managed identity."""


class AgentDefinition(Definition):
    database: str
    location: str
    tier: str
    identity: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)


class CredentialDefinition(Definition):
    username: str
    password: Annotated[str, Field(repr=False)]


class MemberDefinition(Model):
    server: str
    database: str | None = None
    pool: str | None = None
    shard_map: str | None = None
    credential: str | None = None
    excluded: bool = False

    @property
    def place(self) -> tuple[str, ...]:
        return tuple((part or "").casefold() for part in (self.server, self.database, self.pool, self.shard_map))


class TargetGroupDefinition(Definition):
    members: list[MemberDefinition]


class OutputDefinition(Model):
    server: str
    database: str
    schema_name: str
    table: str
    credential: str | None = None


class StepDefinition(Model):
    name: str
    sql: str
    targets: str
    credential: str | None = None
    timeout_seconds: int = 43200
    retries: int = 0
    retry_delay_seconds: int = 1
    max_retry_delay_seconds: int = 120
    backoff: float = 2.0
    output: OutputDefinition | None = None

    @property
    def credentials(self) -> tuple[str | None, str | None]:
        return self.credential, self.output.credential if self.output else None


class JobDefinition(Definition):
    description: str = ""
    enabled: bool
    steps: list[StepDefinition]
    schedule: list[Fields] = Field(default_factory=list)
    """At most one item: `Timing.entry()`, `summary`, and `enabled` if that is false."""
